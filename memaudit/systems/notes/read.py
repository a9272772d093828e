"""Any folder of notes, or one such file: Markdown, text, handoffs, AGENTS.md, editor rules."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record, read_file
from memaudit.connectors.files.folder import Folder
from memaudit.connectors.files.loaded import LoadedFiles
from memaudit.connectors.files.references import imports_in
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.manifest import Store
from memaudit.store.file_rules import NOTE
from memaudit.systems.notes import SYSTEM


def claim(places: Sequence[Place]) -> list[Place]:
    return [
        place for place in places if place.is_given and place.path and _has_notes(place, place.path)
    ]


def read(places: Sequence[Place], intake: Intake) -> None:
    paths = [place.path for place in places if place.path]
    roots = [path if path.is_dir() else path.resolve().parent for path in paths]
    common = os.path.commonpath([root.resolve() for root in roots])
    for place, path, root in zip(places, paths, roots, strict=True):
        # Two folders may each have a MEMORY.md, so what tells them apart is part of the name.
        prefix = "".join(f"{part}/" for part in root.resolve().relative_to(common).parts)
        folder = Folder(root, intake, prefix=prefix, leave=_left(place, path))
        files = LoadedFiles(folder, place.workspace, intake)
        if path.is_dir():
            records = _records(place, folder, files, intake)
        else:
            kind = SYSTEM.kind_of(path, path.parent) or NOTE
            records = _alone(path.resolve(), kind, folder, intake)
        intake.add_records("memories", with_git_history(records, folder, intake))
        intake.stores += files.stores("notes", path)
    if not intake.stores:
        location = str(paths[0].absolute())
        intake.stores.append(Store(location=location, system="notes", driver="files"))
    intake.not_supplied.append("a write log")


def _alone(path: Path, kind: str, folder: Folder, intake: Intake) -> Iterator[Record]:
    """What it imports was not given."""
    for record in read_file(folder, intake, path, kind):
        for written in imports_in(record["text"]) if kind == "instructions" else ():
            if "/" in written or written.endswith(".md"):
                reason = f"{path.name} imports it: give their folder"
                intake.unread(written, reason, loadable=True)
        yield record


def _records(place: Place, folder: Folder, files: LoadedFiles, intake: Intake) -> Iterator[Record]:
    """From the files that agents load and, in a folder of notes, from all other prose."""
    yield from files.read(files.find(folder.root))
    if not _is_only_notes(place, folder.root):
        return
    notes = []
    for path in folder.walk(globs=place.workspace.file_rules.with_notes):
        if path.is_symlink() and path.is_dir():
            if not files.leads_to_any(path):
                folder.is_safe(path)  # One that stays inside is read under its real name.
        elif fit := files.fit(path):
            notes.append((path, fit))
        else:
            folder.skip(path, "a link, device, pipe or socket was not opened", "notice")
    yield from files.read_plainly(notes)


def _has_notes(place: Place, path: Path) -> bool:
    workspace = place.workspace
    if not path.is_dir():
        is_free = path.is_file() and path.resolve() not in workspace.conversations
        return is_free and SYSTEM.kind_of(path, path.parent) is not None
    if workspace.is_home(path) and path.resolve() / ".claude" in workspace.claimed:
        return False  # That connector reads all of a home, as its transcripts name the files.
    rules, top = workspace.file_rules, path.resolve().name
    globs = rules.with_notes if _is_only_notes(place, path) else rules.loaded
    files = workspace.tree.walk(path, globs, leave=_left(place, path))
    return any(globs.fits(f"{top}/{each.relative_to(path).as_posix()}") for each in files)


def _taken(place: Place, path: Path) -> frozenset[Path]:
    """What other connectors read in this folder."""
    return frozenset(place.workspace.claimed - {path.resolve()})


def _left(place: Place, path: Path) -> frozenset[Path]:
    return _taken(place, path) | place.workspace.conversations


def _is_only_notes(place: Place, path: Path) -> bool:
    """Beside a database or an agent's home, a README is no memory. Beside a CLAUDE.md it may be."""
    if place.workspace.is_home(path):
        return False
    inside = (each for each in _taken(place, path) if each.is_relative_to(path.resolve()))
    return all(
        each.suffix == ".md" or (each.name == ".claude" and not (each / "projects").exists())
        for each in inside
    )
