"""Saves, removes and restores a MongoDB document. The password is MONGODB_PASSWORD."""

from __future__ import annotations

import atexit
from contextlib import suppress
from importlib import import_module
from typing import Any

Json = dict[str, Any]


class Server:
    """`unique` are fields that no two documents of the collection may share."""

    def __init__(self, settings: Json) -> None:
        import bson.json_util
        import bson.raw_bson
        import pymongo

        self.bson, self.rows = bson, import_module("nosql_rows")
        self.client: Any = pymongo.MongoClient(
            self.rows.with_mongodb_password(settings["store"] or settings["location"]),
            tz_aware=True,
            datetime_conversion="DATETIME_AUTO",
            unicode_decode_error_handler="replace",
        )
        atexit.register(self.client.close)
        self.unique = settings.get("unique", [])
        # A rehearsal on a copy names the copy's database, and must never reach the original.
        named = self.client.get_default_database("admin").name
        self.database = None if named == "admin" else named

    def collection(self, table: list[str]) -> Any:
        """Its documents come as raw BSON, so that they go back byte for byte."""
        raw = self.client.codec_options.with_options(
            document_class=self.bson.raw_bson.RawBSONDocument
        )
        return self.client[self.database or table[0]].get_collection(table[1], raw)

    def read(self, table: list[str], row_id: str) -> tuple[Json, Json] | str:
        keys: list[Any] = [row_id]  # A row's id does not show the type that the key has.
        if self.bson.ObjectId.is_valid(row_id):
            keys.append(self.bson.ObjectId(row_id))
        with suppress(ValueError, TypeError, self.bson.errors.BSONError):
            keys.append(self.bson.json_util.loads(row_id))
        found = [
            (row, each.raw)
            for each in self.collection(table).find({"$or": [{"_id": {"$eq": k}} for k in keys]})
            for row in [self.rows.mongodb_row(self.decoded(each.raw))]
            if row["_id"] == row_id
        ]
        if len(found) != 1:
            return "several documents have this id, in other types" if found else "already gone"
        [(row, raw)] = found
        return row, {"table": table, "document": bytes(raw).hex()}

    def decoded(self, raw: bytes) -> Any:
        return self.bson.decode(raw, self.client.codec_options)

    def document(self, saved: Json) -> Any:
        options = self.collection(saved["table"]).codec_options
        return self.bson.raw_bson.RawBSONDocument(bytes.fromhex(saved["document"]), options)

    def remove(self, saved: Json) -> None:
        document = self.document(saved)
        is_same = {"$eq": ["$$ROOT", {"$literal": document}]}
        query = {"_id": {"$eq": document["_id"]}, "$expr": is_same}
        if not self.collection(saved["table"]).delete_one(query).deleted_count:
            raise RuntimeError("a record changed while the script ran")

    def obstacle(self, saved: Json) -> str | None:
        document = self.document(saved)
        for names in filter(None, (["_id"], self.unique)):
            same = {name: {"$eq": document.get(name)} for name in names}
            if self.collection(saved["table"]).find_one(same) is not None:
                return "its id is in use"
        return None

    def restore(self, saved: Json) -> None:
        self.collection(saved["table"]).insert_one(self.document(saved))
