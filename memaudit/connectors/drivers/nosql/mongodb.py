"""Reads MongoDB with read commands only. A collection is a table, and a document a row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memaudit.connectors.drivers.base import FAULT, Table
from memaudit.connectors.drivers.nosql.records import SAMPLED, Records, missing_extra, table_of
from memaudit.errors import MemauditError, first_line
from memaudit.store.nosql_rows import ID, Fields, mongodb_row, with_mongodb_password
from memaudit.text import urls

_SERVER_S_OWN = ("admin", "config", "local")
_ENCRYPTED = 6  # A subtype of BSON's binary.
_REMEDIES = {
    13: "Give this user the `read` role on the database, and name the database in the URL.",
    18: "Check the user, the authSource, and the password in the URL or MONGODB_PASSWORD.",
}


class MongoDB(Records):
    driver = "mongodb"

    def __init__(self, url: str) -> None:
        try:
            import pymongo
            from bson.errors import BSONError
        except ImportError:
            raise missing_extra("MongoDB", "mongodb") from None
        self._url = url
        self._faults = (pymongo.errors.PyMongoError, BSONError, OSError, ValueError)
        self.location = urls.without_credentials(url)
        self.notices = [
            "MongoDB was read document by document: what was written meanwhile may be missed."
        ]
        options: dict[str, Any] = {}
        if "serverselectiontimeoutms=" not in url.lower():
            options["serverSelectionTimeoutMS"] = 15_000
        with self._errors():
            self._client: Any = pymongo.MongoClient(
                with_mongodb_password(urls.with_escaped_password(url)),
                tz_aware=True,
                datetime_conversion="DATETIME_AUTO",
                unicode_decode_error_handler="replace",
                **options,
            )
            try:
                self.tables = {table.name: table for table in self._list_tables()}
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._client.close()

    def records(self, table: Table) -> Iterator[Fields]:
        database, collection = table.path
        with self._errors(), self._client[database][collection].find() as documents:
            for row in map(mongodb_row, documents):
                if any(getattr(value, "subtype", 0) == _ENCRYPTED for value in row.values()):
                    yield {ID: row[ID], FAULT: "the document has an encrypted field"}
                else:
                    yield row

    def _list_tables(self) -> Iterator[Table]:
        """Those of the URL's database or, if it names none, of all that the user may see."""
        named = self._client.get_default_database("admin").name
        is_named = named != "admin"
        visible = [named] if is_named else self._client.list_database_names()
        for database in sorted(each for each in visible if is_named or each not in _SERVER_S_OWN):
            # A view only repeats a collection, and no plan could change it.
            kinds = {"type": {"$ne": "view"}}
            for name in sorted(self._client[database].list_collection_names(filter=kinds)):
                if not name.startswith("system."):
                    shown = name if is_named else f"{database}.{name}"
                    yield table_of(shown, (database, name), self._sample(database, name))

    def _sample(self, database: str, name: str) -> Iterator[Fields]:
        """The oldest and the newest, since applications gain fields."""
        for direction in (1, -1):
            found = self._client[database][name].find(sort=[(ID, direction)], limit=SAMPLED // 2)
            yield from map(mongodb_row, found)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._faults as error:
            message = first_line(Exception(urls.scrub(str(error), self._url)))
            cause = message.partition(", full error")[0].partition(" (configured timeouts")[0]
            remedy = _REMEDIES.get(
                getattr(error, "code", 0), "Check the URL, and that the server is up."
            )
            raise MemauditError(
                f"Cannot read {self.location}: {cause.rstrip('.')}. {remedy}"
            ) from None
