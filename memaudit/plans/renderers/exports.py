"""A script that writes a copy of an export without the plan's rows."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
import pyarrow.parquet as pq

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import SCRIPT_COMMANDS, Job, Rendered
from memaudit.plans.renderers.located import Located, Locator, by_hand, whole_file_scripts
from memaudit.snapshot.recipes import ExportRecipe, closest_type
from memaudit.text.display import csv_cell
from memaudit.text.mask import mask

_NOT_LIVE = (
    "This does not touch the live store that the export came from. Remove the ids in plan.json "
    "there too, or take a snapshot of that store and plan against it."
)
_STEPS = "rows_to_delete.csv"
_PYARROW = "For Parquet and zstd, the Python that runs the script needs pyarrow."


class Layout:
    """CSV, JSON, JSON Lines and Parquet. A system whose export has its own form subclasses it."""

    # A standalone module with `without(text, rows)`.
    script: ClassVar[Path | None] = None

    def name(self, recipe: ExportRecipe) -> str:
        return recipe.format

    def identify(self, recipe: ExportRecipe, native_id: object) -> dict[str, Any]:
        """What the script needs beyond a row's position."""
        return {"table": recipe.table[-1]} if recipe.format == "json" else {}


def render(layouts: Mapping[type[ExportRecipe], Layout], job: Job) -> Iterator[Rendered]:
    layouts = {ExportRecipe: Layout(), **layouts}
    locator = Locator(job.snapshot.manifest)
    sheets: dict[str, ExportRecipe] = {}
    exports: dict[str, tuple[ExportRecipe, Layout]] = {}
    located: dict[str, Located] = {}
    for name, stored in job.recipes.items():
        kind = closest_type(layouts, stored) or ExportRecipe
        recipe, layout = exports[name] = kind.of(stored), layouts[kind]
        if recipe.format == "xlsx":
            sheets[name] = recipe
        elif file := locator.alone(recipe.path, layout.name(recipe)):
            located[name] = file._replace(script=layout.script)
    rows = _positions(job, list(located))
    if len(in_sheets := _positions(job, list(sheets))):
        yield _in_workbooks(in_sheets, sheets)
    if (left := len(job.targets) - len(rows) - len(in_sheets)) or job.targets.is_empty():
        yield by_hand(left)
    if rows.is_empty():
        return
    # Several tables may share a file, which then goes by the first one's name.
    names = {file.path: name for name, file in reversed(located.items())}
    files = {name: located[name] for name in names.values()}

    def target(row: dict[str, Any]) -> dict[str, Any]:
        container, key = row.pop("container"), row.pop("native_id")
        recipe, layout = exports[container]
        return row | layout.identify(recipe, key) | {"file": names[located[container].path]}

    needs_pyarrow = any(
        file.layout == "parquet" or file.path.suffix.startswith(".zst") for file in files.values()
    )
    method = Method(
        does="Writes a copy of the export without these rows, as NAME.cleaned.EXT beside it or at "
        "--output. The original is never changed, and is refused if it has changed since the "
        "snapshot. The rollback removes the copy.",
        rows=len(rows),
        warnings=[_NOT_LIVE, *[_PYARROW] * needs_pyarrow],
        leaves=[
            "The live store that the export came from.",
            "The original export; in the copy, its other tables and any damaged records.",
        ],
        **SCRIPT_COMMANDS,
    )
    targets = map(target, rows.iter_rows(named=True))
    scripts = whole_file_scripts(("clean_export", "export_cuts"), job.plan_id, files, targets)
    yield Rendered(method, scripts)


def _in_workbooks(rows: pl.DataFrame, sheets: Mapping[str, ExportRecipe]) -> Rendered:
    """No script: rewriting a workbook would lose some of it, and shift what formulas refer to."""
    steps = rows.sort("container", "position", descending=[False, True]).select(
        workbook=pl.col("container").replace_strict({n: each.path for n, each in sheets.items()}),
        sheet=pl.col("container").replace_strict({n: each.table[-1] for n, each in sheets.items()}),
        row="position",
        memory_id="memory_id",
    )
    lines = [steps.columns, *([csv_cell(mask(str(c))) for c in row] for row in steps.iter_rows())]
    listing = io.StringIO()
    csv.writer(listing).writerows(lines)
    method = Method(
        does=f"Nothing by itself. In a copy of the workbook, delete the rows that {_STEPS} lists, "
        "in its order: from the bottom up, so that the row numbers stay right. Check each row's "
        "id first. The original is the rollback.",
        rows=len(rows),
        warnings=[_NOT_LIVE],
        leaves=["The live store that the workbook came from, and the original workbook."],
    )
    return Rendered(method, {_STEPS: listing.getvalue()})


def _positions(job: Job, containers: list[str]) -> pl.DataFrame:
    """Each target's place among the records of its file. No key is needed, and no text."""
    if not containers or job.targets.is_empty():
        return pl.DataFrame()
    # Read without DuckDB, which would not keep the records of one line in the file's order.
    names = ["memory_id", "native_id", "container", "locator"]
    parts = (pq.ParquetFile(part).read(names) for part in job.snapshot.parts("memories"))
    rows = (
        pl.concat(pl.DataFrame(part) for part in parts)
        .filter(pl.col("container").is_in(containers))
        .with_columns(position=pl.col("locator").str.extract("([0-9]+)$").cast(pl.Int64))
        .drop_nulls("position")
        .sort("container", "position", maintain_order=True)
    )
    place = "container", "position"
    return (
        rows.with_columns(
            nth=pl.int_range(pl.len()).over(place),
            of=pl.len().over(place),
            next=pl.col("position").shift(-1).over("container"),
        )
        .join(job.targets.select("memory_id"), "memory_id", "semi")
        .drop("locator")
        .sort("memory_id")
    )
