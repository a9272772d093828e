"""Writes the queries that the report both runs and prints. None holds text from the store."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from string import Template

from memaudit.errors import MemauditError
from memaudit.snapshot.sql import literal, tables_in

EXAMPLES = 3

_FOUND = """\
SELECT subject AS memory_id,
  max(if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id) AS result
FROM findings WHERE subject_kind = 'memory' AND state <> 'residue'
  AND {which} GROUP BY ALL"""

_FOUND_IN_STORE = """\
SELECT subject, if(suppressed, 'accepted: suppressed ', 'failed: ') || rule_id AS result
FROM findings WHERE subject_kind = 'store' AND {which}"""

_POPULATION = """\
SELECT name, read, copied - read AS excluded,
  (SELECT count(*) FROM problems WHERE table_name = name AND effect = 'lost') AS unreadable,
  (SELECT count(DISTINCT locator) FROM problems WHERE table_name = name AND effect = 'partial')
    AS partly_read
FROM (
  SELECT 'memories' AS name, (SELECT count(*) FROM population) AS read, count(*) AS copied
  FROM memories
  UNION ALL SELECT 'writes', (SELECT count(*) FROM entries), count(*) FROM writes
) ORDER BY name"""

# The order depends on the seed and the ids alone: not on threads, nor on the order of the rows.
_SAMPLE = """\
SELECT memory_id, user_id, population.state, population.created_at, class AS lineage
FROM population JOIN coverage USING (memory_id)
ORDER BY sha256('{seed}:' || memory_id), memory_id LIMIT {size}"""


@dataclass(frozen=True)
class Period:
    """From `since`, and before `until`. A row with no time may lie in it, so it is kept."""

    since: datetime | None
    until: datetime | None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise MemauditError("--since must come before --until.")

    @property
    def tables(self) -> dict[str, str]:
        if not (self.since or self.until):
            return {"entries": "FROM writes", "population": "FROM memories"}
        return {
            "entries": f"FROM writes WHERE written_at IS NULL\n  OR {self._holds('written_at')}",
            "population": (
                "FROM memories WHERE created_at IS NULL\n"
                f"  OR {self._holds('created_at')}\n  OR {self._holds('updated_at')}\n"
                "  OR memory_id IN (SELECT memory_id FROM entries WHERE decision = 'admit')"
            ),
        }

    def _holds(self, column: str) -> str:
        bounds = ((">=", self.since), ("<", self.until))
        return " AND ".join(f"{column} {sign} {instant(at)}" for sign, at in bounds if at)


def instant(at: datetime) -> str:
    return literal(at.astimezone(UTC).replace(tzinfo=None).isoformat(" ") + "Z")


def control_query(
    sql: str,
    period: Period,
    findings: str,
    values: Mapping[str, str],
    counted_as: str,
    *,
    distinct: bool,
) -> str:
    """`findings` says which findings count, and `counted_as` is SQL over each item's `result`.

    With `distinct`, items can share a `subject`.
    """
    tables = period.tables | {
        "found": _FOUND.format(which=findings),
        "found_in_store": _FOUND_IN_STORE.format(which=findings),
        "tested": Template(sql).substitute(values).strip(),
    }
    totals = (
        f"SELECT {counted_as},\n"
        f"  count(*) AS items, min({'DISTINCT ' * distinct}subject, {EXAMPLES}) AS examples\n"
        "FROM tested GROUP BY 1 ORDER BY 1"
    )
    return _with(tables, totals)


def population_query(period: Period) -> str:
    return _with(period.tables, _POPULATION)


def sample_query(period: Period, seed: int, size: int) -> str:
    return _with(period.tables, _SAMPLE.format(seed=seed, size=size))


def _with(tables: dict[str, str], select: str) -> str:
    """`select`, after those of `tables` that it needs. Each may read the ones before it."""
    parts: list[str] = []
    needed = tables_in(select)
    for name, body in reversed(tables.items()):
        if name in needed:
            needed |= tables_in(body)
            lines = f"\n{textwrap.indent(body, '  ')}\n" if "\n" in body else body
            parts.insert(0, f"{name} AS ({lines})")
    return f"WITH {', '.join(parts)}\n{select}"
