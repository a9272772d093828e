"""What no script of an erasure does, as steps for a person. Nothing is left out in silence."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from memaudit.plans.erasure.person import Person
from memaudit.plans.models import ManualStep, Place
from memaudit.snapshot.homes import homes, is_in
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask, mask_all
from memaudit.text.wording import counted, some_of

CASE_HOLDS_THEM = (
    "This case still holds all their data, and so do earlier cases, their reports and earlier "
    "plans. This plan has their ids. Delete all of these once the recheck holds, unless the law "
    "has you keep them."
)
NO_ROLLBACK = "An erasure has no rollback, and keeps no copy."

# What a kind of store does not keep at all, as against a part of it that was left out.
_NEVER_KEPT = re.compile(
    r"a write log|history|sessions|derivations .*|the bytes of sources|writes made .*|users .*"
    r"|.*keeps none\)"
)
# A part that no snapshot can show to exist, or not to.
_PERHAPS = re.compile(r"if one is configured|outside the given folder|personal skills")
_ON_DISK = {
    "sqlite": "Text that was deleted earlier, or by a script, may lie in free pages. With the "
    "application stopped, run VACUUM and then PRAGMA wal_checkpoint(TRUNCATE). That can renumber "
    "a table with no INTEGER PRIMARY KEY: rebuild a full-text index of one.",
    "postgres": "PostgreSQL keeps deleted rows in its files until VACUUM FULL, samples of them "
    "in its statistics until ANALYZE, and both in its write-ahead log and archives.",
    "mysql": "The server keeps deleted rows in its files until OPTIMIZE TABLE, and in its binary "
    "logs until they are purged.",
}
_NOUNS = {
    "memories": "memory",
    "writes": "history record",
    "events": "conversation step",
    "sessions": "session",
    "recalls": "recall",
    "payloads": "source",
}


def is_never_kept(part: str) -> bool:
    return bool(_NEVER_KEPT.fullmatch(part))


def parts_left_out(manifest: Manifest, *, perhaps: bool = False) -> list[str]:
    """Those that the store surely has, or else those that it `perhaps` has."""
    return [
        mask(each)
        for each in manifest.not_supplied
        if not is_never_kept(each) and bool(_PERHAPS.search(each)) == perhaps
    ]


def by_hand(
    snapshot: Snapshot, person: Person, reached: Collection[str], containers: Collection[str]
) -> Iterator[ManualStep]:
    """The scripts reach these places, and these `containers` of memories."""
    sessions = snapshot.frame(f"FROM {person.session_ids} ORDER BY 1")["session_id"].to_list()
    rows = snapshot.rows(
        f"""
        SELECT kind, coalesce(place, kind) AS place, count(*) AS records, kept_as,
               list_sort(list_distinct(list(session_id))) AS sessions,
               list_sort(list_distinct(list(locator))) AS locators,
               session_id NOT NULL AND session_id NOT IN (FROM {person.session_ids}) AS is_shared
        FROM {person.records} GROUP BY ALL ORDER BY ALL
        """
    )
    for row in mask_all(rows):
        kind, place = row["kind"], row["place"]
        found = counted(row["records"], _NOUNS.get(kind, "record"))
        if row["is_shared"]:
            does = f"Others took part in these conversations. Remove their {found} or more."
        elif place in containers if kind == "memories" else _is_reached(row, reached):
            continue
        else:
            does = f"Remove {found} of theirs."
        yield ManualStep(place=place, does=does, sessions=row["sessions"], locators=row["locators"])
    named = [row["place"] for row in rows]
    for store in _other_records(snapshot.manifest, person, snapshot):
        if not any(is_in(place, store) or store.endswith(f"/{place}") for place in named):
            yield ManualStep(
                place=mask(store),
                does="Remove every record of their conversations and memories. Keep the file, so "
                "that the recheck can read it.",
                sessions=mask_all(sessions),
            )


def _is_reached(found: Mapping[str, Any], reached: Collection[str]) -> bool:
    table = found["place"].rpartition(" ")[2]  # A locator may name the file first.
    return any(name in reached for name in (found["place"], found["kept_as"], table))


def _other_records(manifest: Manifest, person: Person, snapshot: Snapshot) -> list[str]:
    """Stores of conversations or recalls. A step that two records have is known by one locator."""
    has_any = f"""
        SELECT EXISTS (FROM {person.records} WHERE kind = 'events')
            OR EXISTS (FROM recalls WHERE memory_id IN (FROM {person.memory_ids}))"""
    if not snapshot.value(has_any):
        return []
    keyed = {each.location for each in manifest.catalogs if each.tables}
    with_memories = set(homes(manifest).rows_by_key("location"))
    systems = {each.system for each in manifest.stores if each.location in with_memories}
    return list(
        dict.fromkeys(
            store.location
            for store in manifest.stores
            if store.location not in keyed | with_memories and store.system not in systems
        )
    )


def unseen(manifest: Manifest, ownerless: list[Place]) -> Iterator[ManualStep]:
    """Places in which memaudit cannot tell what is theirs."""
    for found in ownerless:
        does = (
            f"Read the {counted(found.records, 'record')} with no owner, and remove any of theirs."
        )
        yield ManualStep(place=found.place, does=does)
    for part in parts_left_out(manifest):
        yield ManualStep(place=part, does="This was not supplied. Add it, and plan again.")
    for part in parts_left_out(manifest, perhaps=True):
        yield ManualStep(place=part, does="This was not read. Remove whatever is theirs in it.")
    for each in manifest.unread:
        if each.loadable:
            yield ManualStep(place=mask(each.place), does=f"This was not read: {each.reason}.")
    for catalog in manifest.catalogs:
        for name in catalog.unread_backups:
            does = (
                "This backup of an earlier plan could not be read. Drop it, or plan as its owner."
            )
            yield ManualStep(place=mask(f"{catalog.location}: {name}"), does=does)
    if others := not_read(manifest):
        names = some_of(dict.fromkeys(re.split("/|: ", each)[-1] for each in others))
        does = f"memaudit does not read these, so search them yourself: {names}."
        yield ManualStep(place="Other tables and files", does=does, locators=others)
    if lost := sum(table.seen - table.rows for table in manifest.tables.values()):
        does = f"{counted(lost, 'record')} could not be read, and may be theirs. Query `problems`."
        yield ManualStep(place="Damaged records", does=does)


def not_read(manifest: Manifest) -> list[str]:
    """What no agent is known to load, and no script sees to."""
    known, shadows = set(), []
    for each in manifest.catalogs:
        names = [*(table.name for table in each.tables), *each.unread_backups]
        known |= {f"{each.location}: {name}" for name in names}
        shadows += [f"{each.location}: {t.name}_" for t in each.tables if t.holds == "full_text"]
    return [
        mask(each.place)
        for each in manifest.unread
        if not (each.loadable or each.place in known or each.place.startswith(tuple(shadows)))
    ]


def afterwards(manifest: Manifest) -> Iterator[ManualStep]:
    """What no snapshot can show."""
    for catalog in manifest.catalogs:
        yield ManualStep(place=mask(catalog.location), does=_ON_DISK[catalog.dialect])
    if any(not recipe.options.get("relations") for recipe in manifest.recipes.values()):
        yield ManualStep(
            place="~/.local/state/memaudit/*.jsonl",
            does="The scripts of earlier plans save what they remove here, or under XDG_STATE_HOME "
            "or at --saved, on the machine that ran them. Delete the files that have this person.",
        )
    yield ManualStep(
        place="Backups, replicas, exports, caches, git history, journals and vector index files",
        does="Erase them there too, or erase them again after any restore.",
    )
