"""Turns the locator of a record into a file of the store, and a line of that file."""

from pathlib import PureWindowsPath
from urllib.parse import quote

import polars as pl

from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.recipes import ExportRecipe
from memaudit.text.mask import mask

_LOCATOR = r"(?s)^(?<place>.*(?::| line | row | record ))(?<number>\d+)(?:, byte \d+)?$"
# An export in one of these formats numbers its rows by the line on which they start.
_LINED_FORMATS = ("csv", "tsv", "json", "jsonl")
_SCHEMA = pl.Schema({"place": pl.String, "uri": pl.String, "counts_lines": pl.Boolean})


class FilePlaces:
    """Only a file that the manifest lists is ever named, whatever a locator looks like."""

    def __init__(self, manifest: Manifest) -> None:
        uris = {
            file.path: uri
            for store in manifest.stores
            for file in store.files
            if (uri := _relative_uri(file.path))
        }
        places = {
            name + joint: (uri, joint != " record ")
            for name, uri in uris.items()
            for joint in (":", " line ", " record ")
        }
        for table, recipe in manifest.recipes.items():
            if not ExportRecipe.describes(recipe):
                continue
            export = ExportRecipe.of(recipe)
            for name in (export.path.rpartition("/")[2], PureWindowsPath(export.path).name):
                if name in uris:
                    places[f"{table} row "] = (uris[name], export.format in _LINED_FORMATS)
        rows = [(place, *file) for place, file in places.items()]
        self._places = pl.DataFrame(rows, _SCHEMA, orient="row")

    def of(self, findings: pl.DataFrame) -> pl.DataFrame:
        """`uri` and `line` for each finding, null where unknown."""
        # An index remembers where a text once was. Another text is on that line now.
        has_moved = (pl.col("state") == "residue") & pl.col("place").str.ends_with(":")
        number = pl.col("number").cast(pl.Int64, strict=False)
        is_line = pl.col("counts_lines") & ~has_moved.fill_null(False) & (number > 0)
        return (
            findings.select("state", pl.col("locator").str.extract_groups(_LOCATOR))
            .unnest("locator")
            .join(self._places, on="place", how="left", maintain_order="left")
            .select("uri", line=pl.when(is_line).then(number))
        )


def _relative_uri(name: str) -> str | None:
    if mask(name) != name or name.startswith("/") or ".." in name.split("/"):
        return None
    return quote(name, errors="surrogateescape")
