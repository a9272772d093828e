"""`--recalls`: which session loaded which memory."""

from contextlib import closing

import polars as pl

from memaudit.connectors.drivers.base import POSITION
from memaudit.connectors.drivers.exports import open_export
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.errors import MemauditError

_FIELDS = ("at", "session_id", "memory_ids")
_ID = r'(?:"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|-?[0-9]+)'
_LIST_OF_IDS = rf"^\s*\[\s*(?:{_ID}\s*(?:,\s*{_ID}\s*)*)?\]\s*$"


def read_recalls(place: Place, intake: Intake) -> None:
    """One row of `recalls` for each memory id on each line, or one with none."""
    unusable = MemauditError(
        f"{place.name} is not a log of recalls. "
        "--recalls takes JSON Lines with at, session_id and memory_ids."
    )
    workspace = place.workspace
    export = open_export(place.path, workspace.scratch) if place.path else None
    if export is None:
        raise unusable
    with closing(export):
        if len(export.tables) != 1:
            raise unusable
        [table] = export.tables.values()
        if not {"session_id", "memory_ids"} <= table.columns.keys():
            raise unusable
        if "at" not in table.columns:
            intake.notices.append(f"{export.name}: no recall has a time (`at`).")
        for raw in read_rows(export, table.name, _FIELDS, intake, "recalls"):
            _deliver(raw, export.name, intake)
        export.report(intake, feeds={table.name: "recalls"})
        intake.note_database(export, "recalls")


def _deliver(raw: pl.DataFrame, file: str, intake: Intake) -> None:
    rows = raw.select(
        recalled_at="at",
        retrieval=POSITION,
        session_id=columns.blank_to_null(columns.as_text(raw["session_id"])),
        ids=columns.as_text(raw["memory_ids"]),
        locator=pl.concat_str(pl.lit(f"{file} line "), POSITION),
    )
    is_list = rows["ids"].str.contains(_LIST_OF_IDS).fill_null(False)
    intake.flag("recalls", rows.filter(~is_list), "memory_ids is not a list of ids", "lost")
    rows = rows.filter(is_list)
    intake.flag(
        "recalls", rows.filter(pl.col("session_id").is_null()), "there is no session_id", "partial"
    )
    ids = rows.with_columns(pl.col("ids").str.extract_all(_ID)).explode("ids", empty_as_null=True)
    # Numbers are left as they were spelled.
    token = pl.col("ids")
    memory_id = pl.when(token.str.starts_with('"')).then(token.str.json_path_match("$"))
    intake.add("recalls", ids.with_columns(memory_id=memory_id.otherwise(token)))
