"""The formats that programs read: the whole report as JSON, its events as JSON Lines or CSV."""

from collections.abc import Iterator

from memaudit.documents import to_json
from memaudit.reporting.formats import rows
from memaudit.reporting.formats.content import Content


def write_json(content: Content) -> Iterator[bytes]:
    if content.listing is None:
        yield to_json(content.report).encode()
        return
    field, batches = content.listing
    document = content.report.model_dump(mode="json", exclude={field})
    document[field] = []
    yield from rows.json_document(document, field, map(rows.json_objects, batches))


def write_json_lines(content: Content) -> Iterator[bytes]:
    return rows.json_lines(content.events)


def write_csv(content: Content) -> Iterator[bytes]:
    return rows.csv(content.events)
