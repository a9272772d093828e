"""Sweeps cases for indicators, and keeps count of all that a sweep could not cover."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import polars as pl

from memaudit.analysis.sweep.indicators import Indicator, Indicators
from memaudit.analysis.sweep.matcher import Matcher
from memaudit.analysis.sweep.places import PLACES, hits
from memaudit.case import stages
from memaudit.case.explore import listings
from memaudit.case.folder import CaseFolder
from memaudit.case.indicator_file import read_indicators
from memaudit.errors import MemauditError
from memaudit.reporting.unread import judged
from memaudit.runtime.progress import Progress
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column
from memaudit.text.display import show
from memaudit.text.excerpts import excerpts
from memaudit.text.mask import mask
from memaudit.text.wording import counted

_BATCH_ROWS = 30_000
_QUOTED_CHARACTERS = 100


class Sweep(NamedTuple):
    """With `gaps`, no hit does not mean clean. `notes` name what else was not searched for."""

    hits: pl.DataFrame
    indicators: list[Indicator]
    swept: list[Path]
    gaps: list[str]
    notes: list[str]


def sweep_cases(
    cases: Sequence[Path], file: Path, progress: Progress, *, show_secrets: bool
) -> Sweep:
    """A case that does not open is a gap, unless none does."""
    listed = read_indicators(file)
    indicators, failures = listed.usable, {}
    matcher = Matcher(indicators)
    found = {}
    gaps: list[str] = []
    with ExitStack() as masking:
        folders = []
        for case in {case.resolve(): case for case in cases}.values():
            try:
                masking.enter_context(stages.masking(CaseFolder(case)))
                folders.append(CaseFolder(case))
            except (MemauditError, OSError) as error:
                failures[case] = error
        for done, folder in enumerate(folders):
            progress("Sweeping", done, len(folders))
            try:
                with stages.opened(folder) as snapshot:
                    gaps += _unread(snapshot, folder)
                    parts = _hits(snapshot, folder.path, indicators, matcher, show_secrets)
                    found[folder.path] = pl.concat(parts)
            except (MemauditError, OSError) as error:
                failures[folder.path] = error
        if not found:
            raise next(iter(failures.values()))
        gaps += [f"{case} was not swept. {error}" for case, error in failures.items()]
        gaps += _unused(listed, file, is_gap=True)
        notes = [*_unused(listed, file, is_gap=False), *_headings(listed, file)]
    return Sweep(pl.concat(found.values()), indicators, list(found), gaps, notes)


def _hits(
    snapshot: Snapshot,
    case: Path,
    indicators: list[Indicator],
    matcher: Matcher,
    show_secrets: bool,
) -> Iterator[pl.DataFrame]:
    found = hits(snapshot, indicators, matcher)
    order = f'number, list_position({literals(PLACES)}, place), "at", memory_id, sequence, locator'
    values, kinds = (pl.Series(each, dtype=pl.String) for each in zip(*indicators, strict=True))
    batches = snapshot.batches(f"FROM {found} ORDER BY {order}, detail, uri", _BATCH_ROWS)
    for rows in (snapshot.frame(f"FROM {found} LIMIT 0"), *batches):
        named = values.gather(rows["number"])
        rows = rows.select(
            indicator=named if show_secrets else mask_column(named),
            kind=kinds.gather(rows["number"]),
        ).hstack(rows.drop("number", "sequence"))
        rows = rows.insert_column(2, pl.lit(str(case)).alias("case"))
        yield _masked(rows, show_secrets).with_columns(snapshot_digest=pl.lit(snapshot.digest))


def _masked(rows: pl.DataFrame, show_secrets: bool) -> pl.DataFrame:
    excerpt = rows["text"]
    if not show_secrets and len(rows):
        # A needle is in lower case, and an excerpt is cut around the words as they stand.
        start = pl.col("text").str.to_lowercase().str.splitn(pl.col("needle"), 2).struct[0]
        as_stored = pl.col("text").str.slice(
            start.str.len_chars(), pl.col("needle").str.len_chars()
        )
        excerpt = excerpts(excerpt, rows.select(as_stored.fill_null("")).to_series())["excerpt"]
        rows = rows.with_columns(mask_column(rows["detail"]))
    return listings.masked(rows.drop("needle", "text"), show_secrets).with_columns(excerpt=excerpt)


def _unread(snapshot: Snapshot, folder: CaseFolder) -> Iterator[str]:
    accepted = folder.results()[1].accept_unread if folder.is_scanned else ()
    for each in judged(snapshot.manifest.unread, accepted):
        if each.is_open:
            yield f"{folder.path} did not read {each.place}: {each.reason.rstrip('.')}."
    damaged = snapshot.value("SELECT count(*) FROM problems WHERE effect <> 'notice'")
    if damaged:
        yield f"{folder.path} could not read all of {counted(damaged, 'record')}."


def _unused(listed: Indicators, file: Path, *, is_gap: bool) -> list[str]:
    return [
        f"Not searched for, since {each.reason} ({file.name}, {mask(each.where)})"
        + (f": {show(mask(each.text), _QUOTED_CHARACTERS, one_line=True)}" if each.text else ".")
        for each in listed.unused
        if each.is_gap == is_gap
    ]


def _headings(listed: Indicators, file: Path) -> list[str]:
    lines = ", ".join(map(str, listed.headings))
    return [f"Lines of {file.name} taken as headings or comments: {lines}."] if lines else []
