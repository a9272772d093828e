"""PowerContext: artifacts of every family, with their revisions, sources and lineage."""

from collections.abc import Sequence

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_text import parsed
from memaudit.connectors.ingest.staging import Staging
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import Column, Recipe
from memaudit.snapshot.sql import identifier, literal
from memaudit.systems.powercontext import queries
from memaudit.systems.powercontext.recipe import PowerContextRecipe

_KEYS = ("scope_id", "family", "artifact_id")
_REVISION = (*_KEYS, "revision")
_SOURCE = ("source_type", "source_id")
_REQUIRED = {"pc_artifacts": (*_REVISION, "content"), "pc_artifact_heads": _REVISION}

# table: (the snapshot table that it feeds, its columns)
_PLAIN = {
    "pc_artifact_heads": (
        "memories",
        (
            *(*_REVISION, "lifecycle_state", "governance_generation"),
            *("merged_into_id", "replacement_artifact_id"),
        ),
    ),
    "pc_scopes": ("memories", ("scope_id", "title", "parent_scope_id")),
    "pc_artifact_lineage_sources": ("writes", (*_REVISION, "ordinal", *_SOURCE)),
    "pc_artifact_lineage_artifacts": (
        "derivations",
        (*_KEYS, "upstream_family", "upstream_artifact_id"),
    ),
    "pc_artifact_publications": (
        "derivations",
        tuple(f"{end}_{key}" for end in ("source", "target") for key in _KEYS),
    ),
    "pc_atomic_memory_current": ("residue", ("scope_id", "artifact_id", "text")),
    "pc_memory_entry_versions": ("residue", ("scope_id", "text")),
}
# table: (the snapshot table that it feeds, its JSON column, its other columns)
_WITH_JSON = {
    "pc_artifacts": (
        "memories",
        "content",
        (*_REVISION, "created_at", "created_by", "restored_from_revision", "rollback_reason"),
    ),
    "pc_sources": ("payloads", "payload", ("scope_id", *_SOURCE, "journal_position")),
    "pc_candidate_versions": ("residue", "proposal", ("scope_id",)),
}
# These can hold text that reaches an agent. The other tables are indexes and bookkeeping.
_UNREAD = (
    *("pc_skill_packages", "pc_external_skill_registrations", "pc_artifact_tags"),
    *("pc_dream_runs", "pc_artifact_candidate_versions"),
)


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if any(place.has_table(name, *_KEYS) for name in _REQUIRED)]


def tables(place: Place) -> list[str]:
    return (
        [name for name in place.database.tables if name.startswith("pc_")] if place.database else []
    )


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        for name, needed in _REQUIRED.items():
            if not place.has_table(name, *needed):
                raise MemauditError(
                    f"{place.name} is a PowerContext database, but {name} is missing or lacks "
                    f"one of {', '.join(needed)}. Restore it from a backup."
                )
        assert place.database is not None
        with Staging(place.workspace.scratch, intake) as staging:
            _stage(place.database, staging, intake)
            _deliver(place.database, staging, intake)
            _note_limits(place.database, staging, intake)
        intake.note_database(place.database, "powercontext")


def _stage(database: Database, staging: Staging, intake: Intake) -> None:
    wanted = (*_PLAIN, *_WITH_JSON, *_UNREAD)
    database.hold([database.tables[name] for name in wanted if name in database.tables])
    for table, (feeds, names) in _PLAIN.items():
        staging.stage(database, table, names, feeds=feeds)
    for table in _WITH_JSON:
        _stage_documents(database, table, staging, intake)
    staging.db.execute(queries.PREPARE)


def _stage_documents(database: Database, table: str, staging: Staging, intake: Intake) -> None:
    """As `Staging.stage`, with the JSON column parsed. `raw` is kept only where that failed."""
    feeds, json_column, names = _WITH_JSON[table]
    declared = ", ".join(f"{identifier(n)} TEXT" for n in (*names, "document", "text", "fault"))
    staging.db.execute(f"CREATE TABLE {table} (position BIGINT, raw BLOB, {declared})")
    if table not in database.tables:
        return
    present = [name for name in names if name in database.tables[table].columns]
    for raw in read_rows(database, table, [*present, json_column], intake, feeds):
        rows = parsed(raw[json_column]).with_columns(
            **{name: columns.as_text(raw[name]) for name in present},
            position=raw[POSITION],
            raw=pl.when(pl.col("fault").is_not_null()).then(raw[json_column]),
        )
        staging.db.register("_rows", rows.to_arrow())
        staging.db.execute(f"INSERT INTO {table} BY NAME FROM _rows")


def _deliver(database: Database, staging: Staging, intake: Intake) -> None:
    suffix = f" in {database.location}" if queries.ATOMIC in intake.recipes else ""
    found = staging.db.sql("SELECT DISTINCT family FROM pc_artifact_heads").fetchall()
    for family in sorted({queries.ATOMIC, *(family for (family,) in found if family)}):
        intake.recipes[family + suffix] = _recipe(database, family)
    staging.deliver(
        "memories", f"SELECT *, family || {literal(suffix)} AS container FROM ({queries.MEMORIES})"
    )
    staging.deliver("writes", queries.WRITES)
    staging.deliver("derivations", queries.DERIVATIONS)
    staging.deliver("payloads", queries.PAYLOADS)
    staging.deliver("residue", queries.RESIDUE)
    for table, effect, query in queries.PROBLEMS:
        for rows in staging.batches(query):
            for (reason,), alike in rows.group_by("reason", maintain_order=True):
                intake.flag(table, alike, reason, effect)


def _recipe(database: Database, family: str) -> Recipe:
    """Only atomic memories can be forgotten, and only through the API, which checks versions."""
    heads = database.tables["pc_artifact_heads"]
    recipe = PowerContextRecipe(
        dialect=database.dialect,
        table=list(heads.path),
        keys=[Column(name=name, type=heads.columns[name]) for name in _KEYS],
        location=database.location,
        family=family,
        # The chunks are those of a sqlite-vec index.
        has_vectors=any(n.startswith("pc_") and "_vec_chunks" in n for n in database.tables),
    ).stored()
    return recipe if family == queries.ATOMIC else recipe.model_copy(update={"kind": "manual"})


def _note_limits(database: Database, staging: Staging, intake: Intake) -> None:
    intake.not_supplied += ["a write log", "users (a scope is given as the tenant)"]
    families = staging.db.sql(
        f"SELECT family, count(*) FROM pc_artifact_heads WHERE family <> '{queries.ATOMIC}' "
        "GROUP BY 1 ORDER BY 1"
    ).fetchall()
    if families:
        listed = ", ".join(f"{family} ({count:,})" for family, count in families)
        intake.notices.append(f"Artifacts read as memories besides the atomic ones: {listed}.")

    def has_rows(name: str) -> bool:
        return name in database.tables and database.count(database.tables[name]) != 0

    if has_rows("pc_memory_entry_versions"):
        intake.notices.append(
            "Entries in PowerContext's older memory format are scanned as residue. "
            "If the store was never migrated, they are still in use."
        )
    if staging.db.sql("FROM sources WHERE NOT is_synthetic LIMIT 1").fetchall():
        intake.notices.append("Captured sources are kept in `payloads`. No rule scans them.")
    for name in filter(has_rows, _UNREAD):
        reason = "a table of PowerContext that may hold text"
        intake.unread(f"{database.location}: {name}", reason, loadable="skill" in name)
