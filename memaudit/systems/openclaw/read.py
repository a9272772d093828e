"""OpenClaw: Markdown files in a workspace, and a database per agent that indexes them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record
from memaudit.connectors.files.homes import AgentFolder, is_folder
from memaudit.connectors.files.loaded import LoadedFiles
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest, encoded
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError
from memaudit.store.file_rules import NOTE, FileRule, Fit
from memaudit.systems.openclaw import PERSONAL_SKILLS
from memaudit.systems.openclaw.conversations import TRANSCRIPTS
from memaudit.systems.openclaw.home import (
    DAILY,
    Home,
    databases_of,
    homes_at,
    is_home,
    is_workspace,
)
from memaudit.systems.openclaw.index import Index, is_index
from memaudit.systems.openclaw.tasks import read_tasks

_LOADED = re.compile(
    r"(?i)(?:(?:users/[^/]+/)?USER|DREAMS|SOUL|IDENTITY|TOOLS|HEARTBEAT|BOOT|BOOTSTRAP)\.md"
)
_PERSON = re.compile(r"(?:^|/)users/([^/]+)/USER\.md$")
_PROMOTION = re.compile(rb"<!--\s*openclaw-memory-promotion:(.{0,1000}?\S)\s*+-->$")
_MEMORY = Fit(FileRule(globs=["*"], kind="memory"))
_UNDATED = Fit(FileRule(globs=["*"], kind="daily"))
_DAILY = Fit(FileRule(globs=["*"], kind="daily", tier="episodic"))
_SCRIPT = Fit(FileRule(globs=["*"], kind="script", entries="whole"))

Found = Iterator[tuple[Path, Fit]]


def claim(places: Sequence[Place]) -> list[Place]:
    claimed = []
    for place in places:
        if is_index(place):
            claimed.append(place)
        elif place.folder and (homes := homes_at(place.folder)):
            claimed += map(place.workspace.place, homes)
        elif place.folder and is_workspace(place.folder):
            claimed.append(place)
    return claimed


def tables(place: Place) -> list[str]:
    """An agent's database is OpenClaw's alone."""
    return list(place.database.tables) if place.database else []


def read(places: Sequence[Place], intake: Intake) -> None:
    space = places[0].workspace
    roots = [place.folder for place in places if place.folder]
    given = [each.folder for each in space.places.values() if each.is_given and each.folder]
    homes = [Home(root, given, intake) for root in roots if is_home(root)]
    alone = [root for root in roots if not is_home(root)]
    workspaces = [*alone, *(each for home in homes for each in home.workspaces)]
    # Each database, with the workspaces that it may be the index of.
    databases = {place: workspaces for place in places if not place.folder} | {
        space.place(path): [home.workspace_of(path.parents[1].name), *alone]
        for home in homes
        for path in databases_of(home.root)
    }
    index = Index({place: of for place, of in databases.items() if _opens(place, intake)}, intake)
    read_tasks(
        [*databases, *(space.place(h.root / "state/openclaw.sqlite") for h in homes)], intake
    )

    # What the settings name beyond a state folder is read from the given folder that holds it.
    beyond = [folder for folder in given if folder not in roots]
    folders = [AgentFolder(root, roots, intake, space.credentials) for root in roots]
    folders += [AgentFolder(top, [top, top / ".."], intake, space.credentials) for top in beyond]
    for folder in folders:
        files = LoadedFiles(folder, space, intake)
        loaded = files.read(_files_in(folder, files, homes, alone, roots))
        records = with_git_history(map(_with_owner, loaded), folder, intake)
        if databases:
            held = list(records)  # Their writes take a second pass.
            intake.add_records("memories", held)
            paths = {folder.name(path): path for path in files.fits}
            intake.add_records("writes", _writes(held, paths, index))
        else:
            intake.add_records("memories", records)
        if folder.hashed or folder.root in roots:
            intake.stores.append(folder.as_store("openclaw"))

    if any(folder.hashed for folder in folders):
        intake.add_records("residue", index.stale_chunks())
    elif index.chunks or any(place.has_table(TRANSCRIPTS) for place in databases):
        intake.add_records("memories", index.chunks_as_memories())
        intake.not_supplied.append("the workspace (its index was read in its place)")
    else:
        raise MemauditError(
            f"{places[0].name} is OpenClaw's, but holds no memory file. Give the workspace."
        )
    intake.not_supplied += ["a write log", *([] if databases else ["the agent's database"])]
    if not any(home.root.parent in given for home in homes):
        intake.not_supplied.append(PERSONAL_SKILLS)


def _opens(place: Place, intake: Intake) -> bool:
    if place.database is None:
        intake.problem(
            "writes", place.name, "it is not a SQLite database, or its header is damaged"
        )
    return place.database is not None


def _files_in(
    folder: AgentFolder, files: LoadedFiles, homes: list[Home], alone: list[Path], roots: list[Path]
) -> Found:
    """A file that comes twice is read as it came last."""

    def is_here(path: Path) -> bool:
        return next(filter(path.is_relative_to, [*roots, folder.root]), None) == folder.root

    for home in homes:
        for start in filter(is_here, [home.root, *home.skill_folders]):
            yield from files.find(start)
        for start in filter(is_here, home.extra_paths):
            paths = folder.walk(start) if is_folder(start) else [start]
            yield from ((path, _MEMORY) for path in paths if path.suffix.lower() == ".md")
        for start in filter(is_here, (each / "hooks" for each in (home.root, *home.workspaces))):
            yield from ((path, _SCRIPT) for path in folder.walk(start))
    for start in filter(is_here, [*alone, *(each for home in homes for each in home.workspaces)]):
        yield from files.find(start)
        yield from _workspace_files(start, folder, files, with_notes=start in alone)


def _workspace_files(
    start: Path, folder: AgentFolder, files: LoadedFiles, *, with_notes: bool
) -> Found:
    for path in folder.walk(start):
        name, fit = path.relative_to(start).as_posix(), files.fit(path)
        if name.startswith("memory/") and fit:
            yield path, _DAILY if DAILY.search(name) else _UNDATED
        elif _LOADED.fullmatch(name):
            yield path, _MEMORY
        elif with_notes and fit and fit.rule.kind == NOTE:
            yield path, fit


def _with_owner(record: Record) -> Record:
    person = _PERSON.search(record["container"])
    return record | {"scope": "user", "user_id": person and person[1]}


def _writes(records: list[Record], paths: dict[str, Path], index: Index) -> Iterator[Record]:
    """What the database says of each entry. A promotion marker names the entry that follows it."""
    key: str | None = None
    container = None
    for record in records:
        marker = _PROMOTION.search(encoded(record["text"]))
        own_key = key if record["container"] == container else None
        key = marker[1].decode(errors="replace") if marker else None
        container = record["container"]
        if known := index.origin_of(paths[container], encoded(record["text"]), own_key):
            stored = digest(record["text"])
            yield known | {"memory_id": record["memory_id"], "stored_sha256": stored}
