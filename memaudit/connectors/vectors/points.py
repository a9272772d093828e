"""Ids with JSON payloads, in collections: the form in which every vector store is staged."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.ingest import columns, records
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.staging import Staging
from memaudit.snapshot.recipes import CollectionRecipe, ExportRecipe

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_SURROGATE = re.compile("[\ud800-\udfff]")
_TABLES = """
-- `role` is plain, managed or auxiliary. A memory layer writes the managed collections: ids unique
-- across them, the text in `data`, the owner in `user_id`. Auxiliary ones are its bookkeeping.
-- With `has_documents`, the text is kept beside the payload.
CREATE TABLE collections (
    collection INTEGER, name TEXT, container TEXT, prefix TEXT, has_documents BOOLEAN,
    role TEXT DEFAULT 'plain', honours_expiry BOOLEAN DEFAULT false);
-- Of several rows with one id, all but the last are `superseded`.
CREATE TABLE points (
    collection INTEGER, position BIGINT, id TEXT, id_type TEXT DEFAULT 'text', payload TEXT,
    document BLOB, stored_at TEXT, changed_at TEXT, locator TEXT, superseded BOOLEAN DEFAULT false);
CREATE MACRO is_object(text) AS
    CASE WHEN json_valid(text) THEN json_type(text) = 'OBJECT' ELSE false END;
"""


@dataclass
class Collection:
    name: str
    container: str
    recipe: CollectionRecipe | ExportRecipe


class Points(Staging):
    """A collection's number is its index in `collections`."""

    def __init__(self, scratch: Path, intake: Intake) -> None:
        super().__init__(scratch, intake)
        self.intake = intake
        self.collections: list[Collection] = []
        self.db.execute(_TABLES)

    def new_collection(
        self,
        path: Sequence[str],
        recipe: CollectionRecipe | ExportRecipe,
        *,
        has_documents: bool = False,
    ) -> int:
        """`path` ends in the collection's name, and goes before the id of each of its records."""
        prefix = container = records.joined_id(*path)
        if container in self.intake.recipes:
            location = recipe.path if isinstance(recipe, ExportRecipe) else recipe.location
            container = f"{prefix} in {location}"
        self.intake.recipes[container] = recipe.stored()
        number = len(self.collections)
        self.collections.append(Collection(path[-1], container, recipe))
        self.db.execute(
            "INSERT INTO collections VALUES (?, ?, ?, ?, ?, DEFAULT, DEFAULT)",
            [number, path[-1], container, prefix, has_documents],
        )
        return number

    def add_decoded(self, collection: int, rows: Iterable[Mapping[str, Any]]) -> None:
        """`add` for rows whose `id` and `payload` are Python values."""
        for batch in records.batches(self._encodable(rows)):
            self.add(collection, batch)

    def _encodable(self, rows: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
        for row in rows:
            try:
                yield _encoded(row)
            except RecursionError:
                self.intake.problem("memories", row["locator"], records.TOO_DEEP)

    def add(self, collection: int, rows: pl.DataFrame) -> None:
        """Stage rows named as in `points`. Those over the limits are listed instead."""
        payloads = rows["payload"]
        rows = pl.DataFrame([columns.as_text(each) for each in rows.drop("payload")])
        rows = rows.with_columns(payload=payloads.cast(pl.String).fill_null("{}"))
        is_large = rows["payload"].str.len_bytes() > MAX_RECORD_BYTES
        self.intake.flag("memories", rows.filter(is_large), TOO_LARGE, "lost")
        rows = rows.filter(~is_large)
        suspects = (rows["payload"].str.count_matches(r"[\[{]") > records.MAX_DEPTH).arg_true()
        deep = [at for at in suspects if records.is_too_deep(rows["payload"][at].encode())]
        for at in deep:
            self.unparsed(rows["locator"][at], records.TOO_DEEP, rows["payload"][at])
        self.db.register("_points", rows.filter(~pl.int_range(pl.len()).is_in(deep)).to_arrow())
        self.db.execute(
            f"""
            INSERT INTO points BY NAME
            SELECT * REPLACE (
                CASE WHEN is_object(payload) THEN payload
                     WHEN json_valid(payload) THEN json_object('value', payload::JSON)
                     ELSE json_object('value', payload) END AS payload
            ), {collection} AS collection FROM _points
            """
        )

    def keep_last(self, collection: int) -> None:
        self.db.execute(
            f"""
            UPDATE points SET superseded = true WHERE collection = {collection} AND position IN (
                SELECT position FROM points WHERE collection = {collection}
                QUALIFY position < max(position) OVER (PARTITION BY id, id_type))
            """
        )

    def unparsed(self, locator: str, reason: str, text: str) -> None:
        """List a record as lost, and still have its text scanned."""
        self.intake.problem("memories", locator, reason)
        if text:
            row = {"place": "unreadable record", "text": text, "locator": locator}
            self.intake.add_records("residue", [row])

    def number(self, query: str) -> int:
        [(found,)] = self.db.execute(query).fetchall()
        return int(found or 0)


def _encoded(row: Mapping[str, Any]) -> dict[str, Any]:
    payload = _ENCODER.encode({} if row["payload"] is None else row["payload"])
    id_type = "integer" if isinstance(row["id"], int) else "text"
    return {**row, "id_type": id_type, "payload": _SURROGATE.sub("\ufffd", payload)}
