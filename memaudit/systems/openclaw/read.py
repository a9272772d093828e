"""OpenClaw: Markdown files in a workspace, and a database per agent that indexes them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record, read_file
from memaudit.connectors.files.folder import Folder
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import Store
from memaudit.systems import notes
from memaudit.systems.openclaw.index import Index, is_index

_LOADED = {"USER.md", "DREAMS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "HEARTBEAT.md", "BOOT.md"}
_DAILY = re.compile(r"(?:^|/)memory/\d{4}-\d\d-\d\d[^/]*\.md$")
_PROMOTION = re.compile(rb"<!--\s*openclaw-memory-promotion:(.{0,1000}?\S)\s*+-->$")
_DATABASES = "agents/*/agent/openclaw-agent.sqlite"


def claim(places: Sequence[Place]) -> list[Place]:
    claimed = []
    for place in places:
        if is_index(place):
            claimed.append(place)
        elif place.folder and _is_home(place.folder / ".openclaw"):
            claimed.append(place.workspace.place(place.folder / ".openclaw"))
        elif place.folder and (_is_home(place.folder) or _is_workspace(place.folder)):
            claimed.append(place)
    return claimed


def tables(place: Place) -> list[str]:
    """An agent's database is OpenClaw's alone."""
    return list(place.database.tables) if place.database else []


def read(places: Sequence[Place], intake: Intake) -> None:
    roots = [place.folder for place in places if place.folder]
    databases = [place for place in places if not place.folder]
    databases += [
        places[0].workspace.place(path)
        for root in roots
        for path in sorted(root.glob(_DATABASES))
        if not path.is_symlink()
    ]
    index = Index([place for place in dict.fromkeys(databases) if _opens(place, intake)], intake)
    files = 0
    for root in roots:
        folder = Folder(root, intake)
        records = list(with_git_history(_records(folder, intake), folder, intake))
        intake.add_records("memories", records)
        intake.add_records("writes", _writes(records, index))
        files += len(folder.hashed)
        location = str(root.absolute())
        intake.stores.append(
            Store(location=location, system="openclaw", driver="files", files=folder.hashed)
        )
    if not (files or index.chunks):
        raise MemauditError(
            f"{places[0].name} is OpenClaw's, but holds no memory file. Give the workspace."
        )
    if files:
        intake.add_records("residue", index.stale_chunks())
    else:
        intake.add_records("memories", index.chunks_as_memories())
        intake.not_supplied.append("the workspace (its index was read in its place)")
    intake.not_supplied += ["a write log", *([] if databases else ["the agent's database"])]


def _is_home(path: Path) -> bool:
    has_workspace = any(each.is_dir() for each in path.glob("workspace*"))
    is_marked = path.resolve().name == ".openclaw" or (path / "openclaw.json").exists()
    return any(path.glob(_DATABASES)) or (
        has_workspace and (is_marked or _is_workspace(path / "workspace"))
    )


def _is_workspace(path: Path) -> bool:
    has_own_file = any((path / name).exists() for name in ("SOUL.md", "DREAMS.md", "USER.md"))
    has_daily_note = any(_DAILY.search(each.as_posix()) for each in path.glob("memory/*.md"))
    return path.resolve().parent.name == ".openclaw" or (has_own_file and has_daily_note)


def _opens(place: Place, intake: Intake) -> bool:
    if place.database is None:
        intake.problem(
            "writes", place.name, "it is not a SQLite database, or its header is damaged"
        )
    return place.database is not None


def _records(folder: Folder, intake: Intake) -> Iterator[Record]:
    is_home = _is_home(folder.root)
    starts = (
        [*sorted(folder.root.glob("workspace*")), folder.root / "skills"]
        if is_home
        else [folder.root]
    )
    for start in filter(Path.is_dir, starts):
        for path in folder.walk(start):
            name = path.relative_to(start).as_posix()
            kind = notes.SYSTEM.kind_of(path, folder.root)
            if name.startswith("memory/") and kind:
                tier = "episodic" if _DAILY.search(name) else "working"
                yield from read_file(folder, intake, path, "daily", tier=tier, scope="user")
            elif name in _LOADED:
                yield from read_file(folder, intake, path, "memory", scope="user")
            elif kind and (kind != "note" or not is_home):
                yield from read_file(folder, intake, path, kind, scope="user")
            elif kind:
                folder.skip(path, "not read: OpenClaw does not load it as memory", "notice")


def _writes(records: list[Record], index: Index) -> Iterator[Record]:
    """What the database says of each entry. A promotion marker names the entry that follows it."""
    key: str | None = None
    container = None
    for record in records:
        marker = _PROMOTION.search(record["text"])
        own_key = key if record["container"] == container else None
        key = marker[1].decode(errors="replace") if marker else None
        container = record["container"]
        if known := index.origin_of(record["container"], record["text"], own_key):
            stored = digest(record["text"])
            yield known | {"memory_id": record["memory_id"], "stored_sha256": stored}
