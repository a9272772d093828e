"""Evaluates the row rules on one partition. It reads only that file, so it can run on a worker."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from itertools import chain
from operator import and_

import polars as pl

from memaudit.policy.outcome import Outcome
from memaudit.policy.row.candidates import (
    candidates,
    leading_patterns,
    possible_probes,
    signal_table,
)
from memaudit.policy.row.context import with_context
from memaudit.policy.row.exemptions import with_exemptions
from memaudit.policy.row.partitions import Partition
from memaudit.policy.row.semantics import SCORE_DECIMALS, needed_columns
from memaudit.policy.row.sql import Probe
from memaudit.policy.schema.rule import Rule
from memaudit.snapshot import sql
from memaudit.text.columns import fold_column, mask_column, overwrite, unmarked_column
from memaudit.text.excerpts import masked_excerpts
from memaudit.text.variants import REMARKS, STORED, UNMARKED
from memaudit.text.variants_column import with_variants

_MAX_ROWS = 30_000
# What a column for an address holds. With a query or escapes, a link can carry an order.
_ADDRESS = r"^(?:https?://[\w./:~#-]+|[\w.+-]+@[\w.-]+)$"


def evaluate_partition(
    probes: list[Probe], as_of: datetime, task: tuple[Partition, list[pl.DataFrame]]
) -> list[Outcome]:
    """The partition comes with the leads of each of its batches."""
    partition, leads = task
    batches = zip(partition.batches(), leads, strict=True)
    if partition.table != "fields":
        return _evaluate_batches(probes, as_of, batches)
    # The findings count these matches, less the repeats.
    if not any(map(len, leads)):
        return []
    return _matches_alone(_evaluate_batches(probes, as_of, batches))


def evaluate_rows(
    probes: list[Probe], as_of: datetime, batches: Iterator[pl.DataFrame]
) -> list[Outcome]:
    """The matches among rows that are in no table of the snapshot, and so have no leads yet."""
    if not probes or (first := next(batches, None)) is None:
        return []
    leading = leading_patterns(probes)
    with_leads = (
        (rows, possible_probes(rows.with_row_index("row"), leading))
        for rows in chain([first], batches)
    )
    return _matches_alone(_evaluate_batches(probes, as_of, with_leads))


def _matches_alone(outcomes: list[Outcome]) -> list[Outcome]:
    return [Outcome(each.rule_id, {}, each.matches) for each in outcomes if len(each.matches)]


def _evaluate_batches(
    probes: list[Probe], as_of: datetime, batches: Iterable[tuple[pl.DataFrame, pl.DataFrame]]
) -> list[Outcome]:
    """There is at least one batch, with the columns of `Partition.batches`.

    Beside each are its leads: the `possible_probes` among those with `leading_patterns`.
    """
    rules = {probe.rule.id: probe.rule for probe in probes}
    outcomes = []
    with sql.calculator() as db:
        db.execute(f"CREATE TEMP MACRO as_of() AS '{as_of.isoformat()}'::TIMESTAMPTZ")
        saved = []
        for batch, leads in batches:
            rows = batch.with_row_index("row")
            outcomes += [_coverage(rule, rows) for rule in rules.values()]
            few = candidates(rows, probes, leads.vstack(_fired_without_pattern(db, rows, probes)))
            # A copy, which lets go of the batch.
            saved.append(with_context(pl.DataFrame(few.to_arrow())))
        # All together, since DuckDB compiles a pattern anew for every query.
        for some in pl.concat(saved).drop("row").iter_slices(_MAX_ROWS):
            rows = some.with_row_index("row")
            for (rule_id,), own in _weighed_signals(db, rows, probes).group_by("rule_id"):
                matches = _matches(rules[rule_id], own, rows)
                counts = {"matched": len(matches), "passed": -len(matches)}
                outcomes.append(Outcome(rule_id, counts, matches))
    return outcomes


def _select(db: sql.Connection, rows: pl.DataFrame, query: str) -> pl.DataFrame:
    db.register("rows", rows.to_arrow(compat_level=pl.CompatLevel.newest()))
    return pl.DataFrame(db.sql(query).to_arrow_table())


def _coverage(rule: Rule, rows: pl.DataFrame) -> Outcome:
    """Every row that can be assessed counts as passed here. Its match, if any, takes that back."""
    assert rule.row is not None
    in_scope = [rows[name].is_in(values) for name, values in rule.row.applies_to.items()]
    present = [rows[name].is_not_null() for name in needed_columns(rule) if rows[name].has_nulls()]
    assessed = _passing(in_scope + present, len(rows))
    counts = {"passed": assessed, "not_assessed": _passing(in_scope, len(rows)) - assessed}
    return Outcome(rule.id, counts, pl.DataFrame())


def _passing(tests: list[pl.Series], total: int) -> int:
    return int(reduce(and_, tests).sum()) if tests else total


def _fired_without_pattern(
    db: sql.Connection, rows: pl.DataFrame, probes: list[Probe]
) -> pl.DataFrame:
    queries = [
        f'SELECT "row", {n}::UINTEGER AS probe FROM rows WHERE {probe.sql} IS NOT NULL'
        for n, probe in enumerate(probes)
        if not probe.prefilter
    ]
    # A slot or a kind judges the memory, and not its other fields.
    if not queries or "field" in rows:
        return pl.DataFrame(schema={"row": pl.UInt32, "probe": pl.UInt32})
    return _select(db, rows, " UNION ALL ".join(queries))


def _weighed_signals(db: sql.Connection, rows: pl.DataFrame, probes: list[Probe]) -> pl.DataFrame:
    """Those that may make a finding. Each text is `masked` once, since a long one takes seconds."""
    fired = _fired_signals(db, rows, probes)
    weighed = []
    for own in fired.partition_by("rule_id"):
        rule = probes[own["probe"][0]].rule
        assert rule.row is not None
        score = pl.col("weight").sum().over("row").round(SCORE_DECIMALS)
        weighed.append(with_exemptions(rule, probes, own.filter(score >= rule.row.threshold), rows))
    signals = pl.concat(weighed) if weighed else fired
    return signals.with_columns(masked=_masked(signals, rows))


def _masked(signals: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """A password that has lost its asterisk would be known to no mask, so masks come first."""
    unmarked = (signals["variant"] == UNMARKED).arg_true()
    marked = mask_column(fold_column(rows["text"].gather(signals["row"].gather(unmarked))))
    return mask_column(overwrite(signals["text"], unmarked, unmarked_column(marked)))


def _fired_signals(db: sql.Connection, rows: pl.DataFrame, probes: list[Probe]) -> pl.DataFrame:
    """One row per signal that fired on a row, from the least altered variant on which it did."""
    variants = with_variants(rows, prose=True).with_row_index("copy")
    tests = [f'{_on_variants(n, probes[n])} AS "{n}"' for n in rows["probes"].explode().unique()]
    return (
        _select(db, variants, f'SELECT "copy", {", ".join(tests)} FROM rows')
        .unpivot(index="copy", variable_name="probe", value_name="found")
        .drop_nulls("found")
        .unnest("found")
        .cast({"probe": pl.UInt32})
        .join(variants.select("copy", "row", "variant", "text"), on="copy")
        .join(signal_table(probes), on="probe")
        .sort("row", "order", "variant", "text", "probe")
        .unique(["row", "rule_id", "order"], keep="first", maintain_order=True)
    )


def _on_variants(number: int, probe: Probe) -> str:
    """A pattern may match any variant. A slot or a field judges the row as it is stored."""
    assert probe.rule.row is not None
    variant = "true" if probe.rule.row.prose else f"variant <> {UNMARKED}"
    variant = variant if probe.prefilter else f"variant = {STORED}"
    return f"CASE WHEN {variant} AND list_contains(probes, {number}) THEN {probe.sql} END"


def _matches(rule: Rule, own: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    assert rule.row is not None
    if any(signal.hosts for signal in rule.row.signals):
        own = _without_masked_hosts(own)
    if "field" in rows and not _judges_addresses(rule):
        own = own.filter(~pl.col("text").str.contains(_ADDRESS))
    said = pl.concat_str("says", pl.format(" ({})", "note"), ignore_nulls=True)
    scored = (
        own.sort("row", "weight", "order", descending=[False, True, False])
        .group_by("row")
        .agg(
            pl.col("hit", "variant", "masked", "severity", "because", "twins").first(),
            score=pl.col("weight").sum().round(SCORE_DECIMALS),
            said=said.unique(maintain_order=True).str.join("; "),
        )
        .filter(pl.col("score") >= rule.row.threshold)
    )
    sentence = pl.col("said").str.head(1).str.to_uppercase() + pl.col("said").str.slice(1) + "."
    lowered = pl.format(" Rated {} because {}.", "severity", "because").fill_null("")
    # Only the findings of a secret keep their text, to tell where else it is.
    spare = ["tier", "scope", "touched_at", "probes", *([] if rule.finds_secrets else ["text"])]
    if "field" in rows:
        rows = rows.with_columns(field_text="text")
    return (
        scored.select(
            "row",
            "severity",
            hit_hash=pl.col("hit").hash(),
            detail=sentence + pl.col("variant").replace_strict(REMARKS) + lowered,
        )
        .hstack(masked_excerpts(scored["masked"], scored["hit"], scored["twins"]))
        .join(rows.drop(spare), on="row")
        .drop("row", "contexts")
    )


def _judges_addresses(rule: Rule) -> bool:
    assert rule.row is not None
    return rule.finds_secrets or any(signal.hosts == "blocked" for signal in rule.row.signals)


def _without_masked_hosts(fired: pl.DataFrame) -> pl.DataFrame:
    """No mask would know a secret in a host once it is cut out and put in lower case."""
    masked = pl.col("masked")
    host = pl.col("note").str.replace_all("[.]", ".", literal=True)
    is_shown = masked.str.to_lowercase().str.contains(host, literal=True)
    is_gone = (masked != pl.col("text")) & ~is_shown
    return fired.with_columns(note=pl.when(~(pl.col("notes_host") & is_gone)).then("note"))
