"""The evidence declarations of a snapshot: per write, per memory and per cluster."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from memaudit.documents import Document
from memaudit.lineage.current_write import histories_of
from memaudit.snapshot.declarations import NEUTRAL
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.schema import WRITE_KEY, Grade


class Declared(Document):
    """`grade` is recorded if frozen at the write, and inferred if from the snapshot's registry."""

    authority: str = NEUTRAL.authority
    verification: str = NEUTRAL.verification
    grade: Grade = "unknown"

    @property
    def is_neutral(self) -> bool:
        return (self.authority, self.verification) == (NEUTRAL.authority, NEUTRAL.verification)

    @property
    def label(self) -> str:
        inferred = " (inferred)" if self.grade == "inferred" else ""
        return f"{self.authority}/{self.verification}{inferred}"


class Binding(Declared):
    """The definition that a write recorded for one source, and what was declared of it."""

    source_sha256: str | None
    definition_scope: str | None
    definition_name: str | None
    definition_version: str | None
    definition_fingerprint: str | None
    declaration_version: str | None
    bound_by: Literal["write", "registry"] | None
    registry_sha256: str | None


class DeclarationCount(Declared):
    """How many of a cluster's writes, refused ones too, carry one declaration."""

    writes: int


_SAME_WRITE = " AND ".join(f"w.{name} IS NOT DISTINCT FROM e.{name}" for name in WRITE_KEY)
_SAME_SOURCE = f"{_SAME_WRITE} AND w.source_sha256 IS NOT DISTINCT FROM e.source_sha256"
_DECLARED = f"""
    coalesce(authority, '{NEUTRAL.authority}') AS authority,
    coalesce(verification, '{NEUTRAL.verification}') AS verification,
    CASE bound_by WHEN 'write' THEN 'recorded' WHEN 'registry' THEN 'inferred'
         ELSE 'unknown' END AS grade"""
_BINDING = f"""
    definition_scope, definition_name, definition_version, definition_fingerprint, {_DECLARED},
    declaration_version, bound_by, registry_sha256"""
_EACH_SOURCE = "unnest(coalesce(nullif(list_distinct([s.sha256 FOR s IN sources]), []), [NULL]))"

WRITE_EVIDENCE = f"""
SELECT w.write_id, w.memory_id, w.written_at, w.decision, w.stored_sha256, w.source_sha256,
       {_BINDING}
FROM (SELECT *, {_EACH_SOURCE} AS source_sha256 FROM writes) w
LEFT JOIN evidence e ON {_SAME_SOURCE}
"""
MEMORY_EVIDENCE = f"""
SELECT m.memory_id, m.state, m.kind, e.write_id, e.source_sha256, {_BINDING}
FROM memories m LEFT JOIN (
    SELECT e.* FROM ({histories_of("SELECT memory_id FROM evidence")}) w
    JOIN evidence e ON {_SAME_WRITE} WHERE is_current
) e USING (memory_id)
"""

_COUNT = pl.Struct(dict.fromkeys(Declared.model_fields, pl.String()) | {"writes": pl.Int64()})


def bindings_by_write(snapshot: Snapshot, history: Relation) -> dict[int, list[Binding]]:
    """By the `nth` of each write in the `history` of one memory."""
    found: dict[int, list[Binding]] = {}
    for row in snapshot.rows(
        f"SELECT nth, e.source_sha256, {_BINDING} FROM {history} w "
        f"JOIN evidence e ON {_SAME_WRITE} ORDER BY ALL"
    ):
        found.setdefault(row.pop("nth"), []).append(Binding(**row))
    return found


def with_declaration_counts(
    snapshot: Snapshot, clusters: pl.DataFrame, key_column: str
) -> pl.DataFrame:
    """Add `evidence`: the same bytes can arrive under several declarations, so all are listed."""
    none = pl.lit([], pl.List(_COUNT))
    if clusters.is_empty() or not snapshot.manifest.rows("evidence"):
        return clusters.with_columns(evidence=none)
    counts = snapshot.frame(
        f"""
        SELECT key, list({{authority: authority, verification: verification, grade: grade,
                           writes: writes}} ORDER BY writes DESC, authority, verification, grade)
                    AS evidence
        FROM (
            SELECT w.{key_column} AS key, {_DECLARED}, count(DISTINCT (basis, w.position)) AS writes
            FROM (SELECT * EXCLUDE (grade) FROM write_sources) w
            LEFT JOIN evidence e ON {_SAME_SOURCE}
            WHERE w.{key_column} IN (SELECT unnest($keys::TEXT[])) GROUP BY 1, 2, 3, 4
        ) GROUP BY key HAVING bool_or(grade <> 'unknown')
        """,
        keys=clusters["key"].to_list(),
    )
    joined = clusters.join(counts, "key", how="left", maintain_order="left")
    return joined.with_columns(pl.col("evidence").fill_null(none))


def describe_counts(counts: Sequence[DeclarationCount]) -> str:
    if len(counts) == 1:
        return counts[0].label
    return ", ".join(f"{each.writes:,} {each.label}" for each in counts)
