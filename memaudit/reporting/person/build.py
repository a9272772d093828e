"""The report on one person's data: what is held, where it came from, and each place checked."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from memaudit.reporting.person.models import Item, PersonReport, Place, Status
from memaudit.reporting.person.search import PersonRecords
from memaudit.reporting.redaction.snapshot import is_redacted
from memaudit.reporting.summary import Summary
from memaudit.reporting.unread import UnreadPlace, named
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import identifier, literals
from memaudit.text.columns import mask_column
from memaudit.text.mask import mask, mask_all
from memaudit.text.wording import counted

ITEMS_PER_PLACE = 100
_BATCH_ROWS = 20_000
_UNREAD_LISTED = 20

# Each place's title, the table that must have rows for it to be checked, and what is sought.
_IN_THE_STORE = {
    "memories": ("Memories", "memories", "Live, revoked and expired rows."),
    "residue": ("Old and deleted text", "residue", "Under their id, or a memory id of theirs."),
    "quarantine": ("Quarantine", "residue", "Text that waits for a decision."),
    "log": ("Write log and history", "writes", "Entries with them as subject or actor."),
    "sessions": ("Sessions", "sessions", "Their conversations."),
    "events": ("Conversation events", "events", "Turns, tool calls and state of their sessions."),
    "recalls": ("Recalls", "recalls", "Into their sessions, or of their memories."),
    "payloads": ("Source payloads", "payloads", "Read for their writes, or naming their id."),
    "derived": ("Derived rows", "derivations", "Made from their memories, at any remove."),
    "mentions": ("Mentions elsewhere", None, "Their id as a whole word in other rows or metadata."),
    "unreadable": ("Unreadable records", None, "Their id in what could be read of them."),
}
_OUT_OF_REACH = {
    "backups": ("Backups and replicas", "With exports, database logs and free pages on disk."),
    "vectors": ("Vectors and search indexes", "An embedding can outlast its row."),
    "plan_backups": ("What plans saved", "Their backup tables and files keep the removed rows."),
    "earlier_cases": ("Earlier cases and reports", "Each snapshot is a full copy of the store."),
}
_COLUMNS = ", ".join(map(identifier, Item.model_fields))
_ORDER = f"""list_position({literals(_IN_THE_STORE)}, place), link = 'mention', text IS NULL,
             "at", {_COLUMNS}"""


def build_person(snapshot: Snapshot, summary: Summary, records: PersonRecords) -> PersonReport:
    """The report has the first items of each place. `item_batches` gives them all."""
    person, manifest = snapshot.row(f"FROM {records.totals}"), snapshot.manifest
    found = _counts(snapshot, records.items, "place", "true")
    in_store = list(_store_places(manifest, summary, person, found))
    states = _counts(
        snapshot, records.items, "state", "place = 'memories' AND link <> 'tenant_unknown'"
    )
    origins = _counts(
        snapshot,
        records.items,
        "if(sources > 0, source_grade, origin_grade)",
        "place = 'memories' AND origin_grade NOT NULL",
    )
    links = _counts(snapshot, records.items, "link", "true")
    first_items = item_batches(snapshot, records, ITEMS_PER_PLACE)
    return PersonReport(
        verdict=_verdict(in_store, sum(states.values())) + _beside(_loadable(summary)),
        warnings=list(_warnings(manifest, summary, person, links)),
        user_id=mask(person["user_id"]),
        tenant_id=mask_all(person["tenant_id"]),
        states=states,
        origins=origins,
        places=[
            *in_store,
            *map(_unread_place, summary.unread[:_UNREAD_LISTED]),
            *_case_places(person, in_store),
            *(
                Place(place=name, title=title, status="not_checked", note=note)
                for name, (title, note) in _OUT_OF_REACH.items()
            ),
        ],
        items=[Item(**row) for batch in first_items for row in batch.to_dicts()],
        not_supplied=mask_all(summary.not_supplied),
        unread=summary.unread,
        redacted=is_redacted(summary),
        acquired_at=manifest.started_at,
        ticket=mask_all(manifest.ticket),
        snapshot_digest=summary.snapshot_digest,
        policy_version=summary.policy_version,
        policy_sha256=summary.policy_sha256,
        tool_version=summary.tool_version,
    )


def person_rows(
    snapshot: Snapshot, records: PersonRecords, report: PersonReport
) -> Iterator[pl.DataFrame]:
    """Batches with the same columns: a `record` for each place, then one for every item."""
    places = pl.DataFrame(
        [place.model_dump() for place in report.places], schema_overrides={"found": pl.Int64}
    ).select(pl.lit("place").alias("record"), pl.all())
    no_items = snapshot.frame(f"SELECT {_COLUMNS} FROM {records.items} LIMIT 0")
    about = {
        "user_id": pl.lit(report.user_id),
        "tenant_id": pl.lit(report.tenant_id, pl.String),
    }
    yield pl.concat([places, no_items], how="diagonal").with_columns(**about)
    for batch in item_batches(snapshot, records):
        items = batch.with_columns(record=pl.lit("item"))
        yield pl.concat([places.clear(), items], how="diagonal").with_columns(**about)


def item_batches(
    snapshot: Snapshot, records: PersonRecords, limit: int | None = None
) -> Iterator[pl.DataFrame]:
    """Masked, and in order of place. `limit` bounds the items of each place."""
    first = f"QUALIFY row_number() OVER (PARTITION BY place ORDER BY {_ORDER}) <= {limit}"
    query = f"SELECT {_COLUMNS} FROM {records.items} {'' if limit is None else first}"
    for batch in snapshot.batches(f"{query} ORDER BY {_ORDER}", _BATCH_ROWS):
        yield batch.with_columns(mask_column(each) for each in batch if each.dtype == pl.String)


def _counts(snapshot: Snapshot, items: Relation, key: str, where: str) -> dict[Any, int]:
    query = f"SELECT {key}, count(*) FROM {items} WHERE {where} GROUP BY 1 ORDER BY 1"
    return dict(snapshot.frame(query).rows())


def _status(found: int, not_ruled_out: int = 0) -> Status:
    return "found" if found else "inconclusive" if not_ruled_out else "not_found"


def _store_places(
    manifest: Manifest, summary: Summary, person: dict[str, Any], found: dict[str, int]
) -> Iterator[Place]:
    supplied = {
        # A memory layer's history can be read without the vector store that has its memories.
        "memories": not any(each.endswith(" vector store") for each in summary.not_supplied),
        "residue": manifest.rows("residue") > person["quarantined"],
        "quarantine": person["quarantined"] > 0,
    }
    for name, (title, table, sought) in _IN_THE_STORE.items():
        items = found.get(name, 0)
        if not (items or supplied.get(name, table is None or manifest.rows(table) > 0)):
            yield Place(
                place=name, title=title, status="not_checked", note="The store supplied none."
            )
            continue
        unowned = person.get(f"ownerless_{name}", 0)
        doubt = f"{counted(unowned, 'record')} with no owner cannot be ruled out."
        if name == "unreadable":
            unowned = summary.problems.unreadable
            doubt = f"{counted(unowned, 'record')} not read in full cannot be ruled out."
        unread = _loadable(summary) if name in ("memories", "mentions") else []
        notes = (sought, unowned and doubt, unread and "What was not read may hold more.")
        yield Place(
            place=name,
            title=title,
            status=_status(items, unowned + len(unread)),
            found=items,
            not_ruled_out=unowned,
            note=" ".join(note for note in notes if isinstance(note, str)),
        )


def _loadable(summary: Summary) -> list[UnreadPlace]:
    """Accepted or not: a policy's leave to skip a place does not take a person out of it."""
    return [each for each in summary.unread if each.loadable]


def _unread_place(unread: UnreadPlace) -> Place:
    loads = " An agent may load it." if unread.loadable else ""
    note = f"{unread.place}: {unread.reason}.{loads}"
    return Place(place="unread", title="Given, and not read", status="not_checked", note=note)


def _beside(unread: list[UnreadPlace]) -> str:
    return f" That leaves out {named(unread)}, which could not be searched." if unread else ""


def _case_places(person: dict[str, Any], in_store: list[Place]) -> Iterator[Place]:
    items = sum(place.found or 0 for place in in_store)
    doubts = sum(place.not_ruled_out for place in in_store)
    yield Place(
        place="snapshot",
        title="This case's snapshot",
        status=_status(items, doubts),
        found=items,
        not_ruled_out=doubts,
        note="It keeps a copy of all that is above, whatever is done to the store.",
    )
    yield Place(
        place="findings",
        title="This case's findings",
        status=_status(person["findings"]),
        found=person["findings"],
        note="Findings on their rows or with their id. Reports made from them quote the text too.",
    )
    files = person["vector_files"]
    yield Place(
        place="cache",
        title="This case's cache",
        status=_status(0, files),
        found=0,
        not_ruled_out=files,
        note=f"Embeddings in {counted(files, 'file')} name no owner. CASE/cache can be deleted."
        if files
        else "It holds no embeddings.",
    )


def _verdict(places: list[Place], memories: int) -> str:
    others = sum(place.found or 0 for place in places) - memories
    if memories:
        rest = f", and {counted(others, 'related record')}" if others else ""
        return f"The store holds {counted(memories, 'memory')} for this user id{rest}."
    if others:
        left = counted(others, "related record")
        return f"No memory was found for this user id, but the store holds {left}."
    checked = sum(place.status != "not_checked" for place in places)
    doubts = sum(place.not_ruled_out for place in places)
    caveat = f", but {counted(doubts, 'record')} cannot be ruled out" if doubts else ""
    return f"This user id was not found in these {checked} places of the store{caveat}."


def _warnings(
    manifest: Manifest, summary: Summary, person: dict[str, Any], links: dict[str, int]
) -> Iterator[str]:
    if not links.keys() - {"mention"}:
        yield (
            "No record belongs to this id. It may be misspelt: ids are matched exactly, "
            "upper and lower case included, unless they are UUIDs."
        )
    if manifest.rows("memories") and not manifest.supplies("memories", "user_id"):
        yield "The store's memories name no users, so any of them may be this person's."
    if others := person["other_tenants"]:
        yield (
            f"The same id is in {counted(others, 'other tenant')}, whose records are left out. "
            f"Records that name no tenant ({links.get('tenant_unknown', 0):,}) may be either's, "
            "and are listed by id alone."
        )
    if unlisted := summary.unread[_UNREAD_LISTED:]:
        yield f"Also not read: {named(unlisted)}. The case's summary.json lists them."
    if unreadable := summary.problems.unreadable:
        yield f"{counted(unreadable, 'record')} could not be read in full, and may be theirs."
