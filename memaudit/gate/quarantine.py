"""Serialises a quarantined candidate as type-tagged JSON, so that every value round-trips."""

import base64
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from memaudit.errors import MemauditError
from memaudit.gate.candidate import Candidate, Provenance, Quarantined
from memaudit.lineage.evidence import Definition
from memaudit.policy.row.python import Hit

FORMAT = 1

_RECORDS = (Candidate, Provenance, Definition)
_SPELLED = (datetime, date, UUID, Decimal)
_READERS: dict[str, Callable[[Any], object]] = {
    "bytes": base64.b64decode,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "UUID": UUID,
    "Decimal": Decimal,
    "tuple": tuple,
    "dict": dict,
    "Candidate": lambda pairs: Candidate(**dict(pairs)),
    "Provenance": lambda pairs: Provenance(**dict(pairs)),
    "Definition": lambda pairs: Definition(**dict(pairs)),
}


def serialise(held: Quarantined, replaces: str | None) -> str:
    """`replaces` is the hash of the text that an update would overwrite."""
    document = {
        "format": FORMAT,
        "submitted_at": held.submitted_at.isoformat(),
        "hits": [asdict(hit) for hit in held.hits],
        "replaces": replaces,
        "candidate": tagged(held.candidate),
    }
    return json.dumps(document)


def deserialise(write_id: str, text: bytes | None) -> tuple[Quarantined, str | None]:
    try:
        document = json.loads(text or b"")
        if document["format"] != FORMAT:
            raise MemauditError(
                f"The quarantined write {write_id} is not in format {FORMAT}. Upgrade memaudit."
            )
        held = Quarantined(
            write_id=write_id,
            submitted_at=datetime.fromisoformat(document["submitted_at"]),
            candidate=_untagged(document["candidate"]),
            hits=tuple(Hit(**hit) for hit in document["hits"]),
        )
        return held, document["replaces"]
    except (ValueError, LookupError, TypeError, ArithmeticError):
        raise damaged(write_id) from None


def damaged(write_id: str) -> MemauditError:
    return MemauditError(
        f"The quarantined write {write_id} was changed after it was logged. "
        "Find out by whom, then delete it from memory_quarantine."
    )


def tagged(value: Any) -> object:
    """Every JSON object is a tag, so a caller's own dict cannot pass for one."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [tagged(each) for each in value]
    if isinstance(value, tuple):
        return {"tuple": tagged(list(value))}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {"dict": [[tagged(name), tagged(each)] for name, each in value.items()]}
    for record in _RECORDS:
        if isinstance(value, record):
            pairs = [[each.name, tagged(getattr(value, each.name))] for each in fields(record)]
            return {record.__name__: pairs}
    for kind in _SPELLED:
        if isinstance(value, kind):
            return {kind.__name__: str(value)}
    raise MemauditError(
        f"A candidate cannot hold a {type(value).__name__}. "
        "Give text, numbers, bytes, times, UUIDs, or lists and dicts of them."
    )


def _untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [_untagged(each) for each in value]
    if isinstance(value, dict):
        [(tag, content)] = value.items()
        return _READERS[tag](_untagged(content))
    return value
