"""The files that put a write log beside a store's memory table."""

from datetime import datetime

from memaudit.errors import MemauditError
from memaudit.retrofit.mapping_file import mapping_file
from memaudit.retrofit.revision import revision_file
from memaudit.retrofit.sql import SCRIPTS
from memaudit.retrofit.sql.base import beside_file
from memaudit.retrofit.target import Target, find_target
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.mapped import Mapped, MappedSection, SeenTable
from memaudit.snapshot.recipes import TableRecipe

_LONGEST_TTL_DAYS = 36_500


def migration_files(
    manifest: Manifest, *, lineage_from: datetime | None, ttl_days: float | None
) -> dict[str, str]:
    """By file name. Without `lineage_from`, the boundary is the moment the migration runs."""
    if ttl_days is not None and not 0 <= ttl_days <= _LONGEST_TTL_DAYS:
        raise MemauditError(f"The TTL must be between 0 and {_LONGEST_TTL_DAYS:,} days.")
    target = find_target(manifest)
    scripts = SCRIPTS[target.recipe.dialect](target, ttl_days)
    files = {"migrate.sql": scripts.migrate(lineage_from)}
    if not scripts.why_no_enforcement():
        files |= {"enforce.sql": scripts.enforce(), "unenforce.sql": scripts.unenforce()}
    if grants := scripts.grants():
        files["grants.sql"] = grants
    if not target.mapped.namesakes:  # A downgrade must not drop what was there before.
        files["alembic_revision.py"] = revision_file(
            scripts.revision(lineage_from), scripts.downgrade()
        )
    return files | {
        "retention.sql": scripts.retention(),
        "mapping.yaml": mapping_file(target, manifest.assumed_timezone),
    }


def beside_files(system: str, *, lineage_from: datetime | None) -> dict[str, str]:
    """For a store that cannot hold a log: the same tables, in either database, with no memories."""
    nowhere = MappedSection(table=SeenTable(name=system, path=[], columns={}), columns={})
    files = {}
    for dialect in ("sqlite", "postgres"):
        recipe = TableRecipe(dialect=dialect, table=[system])
        scripts = SCRIPTS[dialect](Target(recipe, Mapped(sections={"memories": nowhere})), None)
        files[beside_file(dialect)] = scripts.migrate(lineage_from)
        if grants := scripts.grants():
            files["grants.sql"] = grants
    return files


def why_no_migration(manifest: Manifest) -> str | None:
    try:
        migration_files(manifest, lineage_from=None, ttl_days=None)
    except MemauditError as reason:
        return str(reason)
    return None
