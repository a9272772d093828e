"""SQL for tables in SQLite, PostgreSQL and MySQL."""

from collections.abc import Iterator

from memaudit.plans.renderers import manual
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.plans.renderers.sql import content
from memaudit.plans.renderers.sql.dialects import DIALECTS
from memaudit.plans.renderers.sql.ledger import MARKS, Ledger
from memaudit.plans.renderers.sql.move import Move
from memaudit.plans.renderers.sql.script import Script
from memaudit.plans.renderers.sql.signed import Signed
from memaudit.snapshot.recipes import SqlRecipe, TableRecipe

_SCRIPTS = {"check": "status.sql", "apply": "revoke.sql", "rollback": "rollback.sql"}


def render(job: Job) -> Iterator[Rendered]:
    for container, stored in job.recipes.items():
        recipe = TableRecipe.of(stored)
        yield from render_table(job.only([container]), recipe, _strategy(recipe, job.delete))


def render_table(job: Job, recipe: SqlRecipe, strategy: type[Script]) -> Iterator[Rendered]:
    """The scripts for one table, which holds all of the job's targets."""
    if job.erase:  # An erasure writes one script for the whole database.
        return
    number = job.next_number("sql")
    # Without the table's foreign keys, a delete could take unsaved rows along.
    is_unsafe = issubclass(strategy, Move) and recipe.relations is None
    if recipe.dialect not in DIALECTS or not content.origins(recipe) or is_unsafe:
        yield from manual.render(job)
        return
    dialect = DIALECTS[recipe.dialect](recipe)
    script = strategy(dialect, job, str(number) if number > 1 else "")
    if obstacles := sorted(set(script.obstacles())):
        yield from manual.render(job, [f"No SQL was written: {each}." for each in obstacles])
        return
    commands = {step: dialect.command(f"{{plan}}/{file}") for step, file in _SCRIPTS.items()}
    method = script.method().model_copy(
        update=commands | {"rows": job.size, "store": recipe.location}
    )
    method.warnings.extend(script.side_warnings())
    if len(script.batches) > 1:
        method.warnings.append(
            f"This plan runs as {len(script.batches):,} transactions. One that is cut short "
            "has done a part: run it again, or roll it back."
        )
    yield Rendered(method, script.files(), recipe.dialect)


def _strategy(recipe: TableRecipe, delete: bool) -> type[Script]:
    """A soft delete where the table has columns for one, else a move to backup tables."""
    marks = recipe.columns.keys() & set(MARKS)
    if delete or not marks:
        return Move
    return Signed if marks == {"revoked_at"} and "revoked_reason" in recipe.columns else Ledger
