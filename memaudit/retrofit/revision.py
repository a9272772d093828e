"""The migration as an Alembic revision, which leaves the transaction to Alembic."""

import hashlib
from collections.abc import Sequence

_REVISION = '''"""Add memaudit's write log.

Copy this file into your versions folder, and set `down_revision`. So that autogenerate does not
drop these tables, pass `include_object=memaudit.gate.keep_log_tables` to `context.configure`.
"""

from alembic import op

revision = "{revision}"
down_revision = None  # What `alembic heads` printed before you copied this file.

UPGRADE = [
{upgrade}]

DOWNGRADE = [
{downgrade}]


def upgrade():
    run(UPGRADE)


def downgrade():
    """This destroys the log. Take a snapshot first."""
    run(DOWNGRADE)


def run(statements):
    for statement in statements:
        op.execute(statement.replace(":", r"\\:"))  # SQLAlchemy takes :word for a parameter.
'''


def revision_file(upgrade: Sequence[str], downgrade: Sequence[str]) -> str:
    revision = hashlib.sha256("".join(upgrade).encode()).hexdigest()[:12]
    return _REVISION.format(
        revision=revision, upgrade=_literals(upgrade), downgrade=_literals(downgrade)
    )


def _literals(statements: Sequence[str]) -> str:
    """A literal for each line, so that no name from the store can end one."""
    return "".join(
        "\n".join(f"    {line!r}" for line in statement.splitlines(keepends=True)) + ",\n"
        for statement in statements
    )
