"""mem0's records in Redis and MongoDB."""

from collections.abc import Iterator
from itertools import groupby

from memaudit.connectors.drivers.base import FAULT, Table
from memaudit.connectors.drivers.nosql.records import Records
from memaudit.connectors.ingest.json_fields import instant
from memaudit.connectors.ingest.records import TOO_DEEP, BadRecordError, parse_json
from memaudit.connectors.vectors.points import Points
from memaudit.store.nosql_rows import ID, Fields, cell
from memaudit.systems.mem0.recipe import ServerRecipe

_FIELDS = {
    "redis": {"memory_id", "hash", "memory", "metadata", "embedding"},
    "mongodb": {"embedding", "payload"},
}


def tables(server: Records) -> list[Table]:
    return [
        table
        for table in server.tables.values()
        if _FIELDS[server.driver] <= table.columns.keys()
        # In MongoDB, two such common names are not enough: there must be no others.
        and (server.driver == "redis" or len(table.columns) == 4)
    ]


def load(server: Records, points: Points) -> None:
    numbers: dict[tuple[str, ...], int] = {}
    for table in tables(server):
        server.mark_opened(table)
        for path, rows in groupby(_points(server, table, points), lambda row: row.pop("path")):
            if path not in numbers:
                recipe = ServerRecipe.model_validate(
                    {"kind": server.driver, "location": server.location}
                    | {"table": list(path), "collection": path[-1]}
                )
                name = path[-1].removeprefix("mem0:") if server.driver == "redis" else table.name
                numbers[path] = points.new_collection([name], recipe)
            points.add_decoded(numbers[path], rows)
    points.intake.notices += server.notices
    points.intake.note_database(server, "mem0")


def _points(server: Records, table: Table, points: Points) -> Iterator[Fields]:
    """In Redis a collection is all of a key but its last part, which is the id."""
    for record in server.records(table):
        locator, path, key = f"{table.name} {record[ID]}", table.path, record[ID]
        try:
            if FAULT in record:
                raise BadRecordError(record[FAULT])
            if server.driver == "redis":
                prefix, _, key = key.rpartition(":")
                path, payload = (prefix,), _redis_payload(record)
            else:
                rest = {k: v for k, v in record.items() if k not in (ID, "payload") and v}
                stored = record.get("payload")
                payload = rest | (stored if isinstance(stored, dict) else {"payload": stored})
            payload = parse_json(cell(payload) or b"")
        except (BadRecordError, RecursionError) as error:
            reason = str(error) if isinstance(error, BadRecordError) else TOO_DEEP
            points.intake.problem("memories", locator, reason)
        else:
            yield {"path": path, "id": key, "payload": payload, "locator": locator}


def _redis_payload(record: Fields) -> Fields:
    """As mem0 puts it together again, where the metadata has the last word."""
    payload = {
        "data" if name == "memory" else name: (cell(value) or b"").decode(errors="replace")
        for name, value in record.items()
        if name not in (ID, "memory_id") and value is not None
    }
    for name in payload.keys() & {"created_at", "updated_at"}:
        if payload[name] == "0":
            del payload[name]
        elif at := instant(payload[name]):
            payload[name] = at.isoformat()
    try:
        metadata = parse_json(payload.get("metadata", "{}").encode())
    except BadRecordError:
        return payload
    if not isinstance(metadata, dict):
        return payload
    payload.pop("metadata", None)
    hidden = {f"overridden_{name}": payload[name] for name in payload.keys() & metadata.keys()}
    return payload | hidden | metadata
