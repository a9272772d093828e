"""Reads what the gate marks in `rule_hits`: deletes, waived refusals, outages and erasures."""

from collections import Counter

import polars as pl

from memaudit.connectors.ingest import columns
from memaudit.store.write_log import DELETE_MARK, ERASED_MARK, OUTAGE_MARK, SHADOW_MARK
from memaudit.text.wording import counted, some_of

_FIELDS = ("write_id", "subject_user_id", "rule_hits", "classifier")
# An entry that still has one of these was not erased, whatever its mark says.
_PERSONAL = ("subject_user_id", "actor_user_id", "source_uri", "candidate_sha256", "stored_sha256")
# Where a log wants a value, an erasure leaves its mark or zeros. This matches them in hex.
_PLACEHOLDER = f"^(?:{ERASED_MARK.encode().hex()}|(?:00|30|2d)+)$"
_BLANKED = (
    *_PERSONAL,
    *("memory_id", "native_id", "source_sha256", "tenant_id", "session_id", "tool_call_id"),
)
_OUTAGE_EFFECTS = {"fail": "failed", "continue": "went on unlogged"}
_RULES_NAMED = 5


class GateMarks:
    """Is shown each batch of one log."""

    def __init__(self) -> None:
        self._marked: list[pl.DataFrame] = []
        self._writes = 0
        self._erased: Counter[str | None] = Counter()

    def read(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "rule_hits" not in rows:
            return rows
        hits = rows["rule_hits"].cast(pl.Binary).bin
        is_outage = hits.contains(f'"{OUTAGE_MARK}:'.encode()).fill_null(False)
        # A write with several sources has an entry for each, and all but the first end in +N.
        is_first = pl.repeat(True, len(rows), eager=True)
        if "write_id" in rows:
            is_first = ~rows["write_id"].cast(pl.Binary).bin.contains(b"+").fill_null(False)
        self._writes += int((is_first & ~is_outage).sum())
        marked = rows.filter(is_outage | (is_first & hits.contains(f'"{SHADOW_MARK}:'.encode())))
        if len(marked):
            texts = [columns.as_text(marked[name]) for name in _FIELDS if name in marked]
            absent = {name: pl.lit(None, pl.String) for name in _FIELDS if name not in marked}
            self._marked.append(pl.DataFrame(texts).with_columns(**absent).select(_FIELDS))
        is_erased = hits.contains(f'"{ERASED_MARK}"'.encode()).fill_null(False)
        if is_erased.any():
            rows = self._blanked(rows, is_erased)
        is_delete = hits.contains(f'"{DELETE_MARK}"'.encode()).fill_null(False)
        if "operation" in rows and is_delete.any():
            return rows.with_columns(rows["operation"].cast(pl.Binary).set(is_delete, b"delete"))
        return rows

    def notices(self) -> list[str]:
        if not self._marked:
            return self._erasures()
        marked = pl.concat(self._marked)
        return [*self._cost_of_enforcing(marked), *_outages(marked), *self._erasures()]

    def _blanked(self, rows: pl.DataFrame, is_erased: pl.Series) -> pl.DataFrame:
        for name in rows.schema.keys() & _PERSONAL:
            value = rows[name].cast(pl.Binary).bin.encode("hex")
            is_erased &= value.str.contains(_PLACEHOLDER).fill_null(True)
        marks = columns.as_text(rows["rule_hits"].filter(is_erased))
        self._erased.update(marks.str.extract('"plan:([0-9a-f]{16})"'))
        operation = rows.get_column("operation", default=rows["rule_hits"].clear(len(rows)))
        return rows.with_columns(
            *(rows[name].set(is_erased, None) for name in _BLANKED if name in rows),
            operation=operation.cast(pl.Binary).set(is_erased, ERASED_MARK.encode()),
        )

    def _erasures(self) -> list[str]:
        if not self._erased:
            return []
        plans = some_of([f"{plan or 'none'} ({n:,})" for plan, n in self._erased.most_common()])
        return [
            f"Erasures have blanked {self._erased.total():,} of the log's entries. Whoever can "
            f"change the log can write that mark, so match each to a request. By plan: {plans}."
        ]

    def _cost_of_enforcing(self, marked: pl.DataFrame) -> list[str]:
        would = pl.col("rule_hits").str.extract(f'"{SHADOW_MARK}:(reject|quarantine)"')
        waived = marked.with_columns(would=would).drop_nulls("would")
        if waived.is_empty():
            return []
        rejected = int((waived["would"] == "reject").sum())
        hits = waived["rule_hits"].str.extract_all(r'"[a-z0-9-]{1,64}:(?:deny|review)"')
        rules = hits.explode(empty_as_null=True).str.extract('"(.*):').drop_nulls().value_counts()
        most = rules.sort("count", "rule_hits", descending=[True, False]).head(_RULES_NAMED)
        return [
            f"The gate ran in shadow mode. Enforcing would have rejected {rejected:,} and "
            f"quarantined {len(waived) - rejected:,} of {counted(self._writes, 'logged write')}, "
            f"for {counted(waived['subject_user_id'].drop_nulls().n_unique(), 'user')}. "
            f"Most often: {', '.join(f'{rule} ({count:,})' for rule, count in most.rows())}."
        ]


def _outages(marked: pl.DataFrame) -> list[str]:
    found = []
    for response, effect in _OUTAGE_EFFECTS.items():
        is_one = pl.col("rule_hits").str.contains(f'"{OUTAGE_MARK}:{response}"', literal=True)
        details = marked.filter(is_one)["classifier"]
        writes = int(details.str.extract(r'"writes": ?(\d{1,9})').cast(pl.Int64).sum())
        starts = details.str.extract(r'"since": ?"(\d{4}-\d\d-\d\dT\d\d:\d\d)').drop_nulls()
        if len(starts):
            first = starts.sort()[0].replace("T", " ")
            found.append(
                f"The gate could not reach the log ({counted(len(starts), 'outage')}, the first "
                f"from {first} UTC): {counted(writes, 'write')} {effect}."
            )
    return found
