"""What `sweep` prints for a person."""

from collections import Counter

import polars as pl

from memaudit.case.explore.sweep import Sweep
from memaudit.cli.terminal import heading, say, table
from memaudit.text.display import defang_host
from memaudit.text.wording import counted

_INDICATORS = 30
_HITS_OF_EACH = 5


def print_sweep(found: Sweep) -> None:
    hits = found.hits
    kinds = Counter(each.kind for each in found.indicators)
    wanted = counted(len(found.indicators), "indicator")
    wanted += f" ({', '.join(f'{kind}: {number:,}' for kind, number in kinds.items())})"
    cases = counted(len(found.swept), "case")
    if hits.is_empty():
        say(f"No hit for {wanted} in {cases}.", "bold")
    else:
        groups = hits.partition_by("indicator", "kind")
        say(
            f"Found {len(groups):,} of {wanted}, in {hits['case'].n_unique():,} of {cases}.", "bold"
        )
        for rows in groups[:_INDICATORS]:
            _print_indicator(rows)
        say()
        if len(groups) > _INDICATORS:
            say(f"These are the first {_INDICATORS}.", "dim")
        say("--json lists every hit, and `plan CASE --ids-from` takes that list.", "dim")
    if found.gaps:
        say("The sweep is incomplete: what it could not search is named below.", "bold yellow")


def _print_indicator(hits: pl.DataFrame) -> None:
    value, kind = hits.select("indicator", "kind").row(0)
    is_clickable = kind in ("host", "email", "ip", "url") and "://" not in value
    places = ", ".join(f"{place}: {number:,}" for place, number in Counter(hits["place"]).items())
    heading(f"{defang_host(value) if is_clickable else value}  ({places})")
    # Each case and place gets a line before any gets a second.
    turn = pl.int_range(pl.len()).over("case", "place")
    shown = hits.sort(turn, maintain_order=True).head(_HITS_OF_EACH)
    name = pl.coalesce(
        pl.when(pl.col("place") != "residue").then("memory_id"), "session_id", "uri", "locator"
    )
    place = pl.concat_str("place", "detail", separator=": ", ignore_nulls=True)
    table(shown.select("case", place, name, "user_id", "excerpt").rows())
    if len(hits) > len(shown):
        others = hits["case"].unique().sort().to_list()
        where = f", in {', '.join(others)}" if len(others) > shown["case"].n_unique() else ""
        say(f"and {len(hits) - len(shown):,} more{where}", "dim", indent=2)
