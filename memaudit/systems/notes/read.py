"""Any folder of notes, or one such file: Markdown, text, handoffs, AGENTS.md, editor rules."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record, read_by_rule, read_file
from memaudit.connectors.files.folder import Folder, walk
from memaudit.connectors.history.git.history import with_git_history
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.manifest import Store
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
        if path.is_dir():
            records = _records(folder, intake, notes=_is_only_notes(place, path))
        else:
            kind = SYSTEM.kind_of(path, path.parent) or "note"
            records = read_file(folder, intake, path.resolve(), kind)
        intake.add_records("memories", with_git_history(records, folder, intake))
        location = str(path.absolute())
        intake.stores.append(
            Store(location=location, system="notes", driver="files", files=folder.hashed)
        )
    intake.not_supplied.append("a write log")


def _records(folder: Folder, intake: Intake, *, notes: bool) -> Iterator[Record]:
    """From the files that agents load, and with `notes` all other prose."""
    for path in folder.walk(wanted=SYSTEM.may_fit(folder.root)):
        rule = SYSTEM.rule_for(path, folder.root)
        if path.is_symlink() and path.is_dir():
            folder.is_safe(path)  # One that stays inside is read under its real name.
        elif rule and (notes or rule.kind != "note"):
            yield from read_by_rule(folder, intake, path, rule)
        elif notes and (path.is_symlink() or not path.is_file()):
            folder.skip(path, "a link, device, pipe or socket was not opened", "notice")


def _has_notes(place: Place, path: Path) -> bool:
    if not path.is_dir():
        is_free = path.is_file() and path.resolve() not in place.workspace.conversations
        return is_free and SYSTEM.kind_of(path, path.parent) is not None
    markers = (marker for system in place.workspace.systems for marker in system.home_markers)
    if any((path / marker).is_dir() for marker in markers):
        return False  # An agent's own connector knows what in a home is memory.
    unwanted = (None,) if _is_only_notes(place, path) else (None, "note")
    files = walk(path, _left(place, path), wanted=SYSTEM.may_fit(path))
    return any(SYSTEM.kind_of(each, path) not in unwanted for each in files)


def _taken(place: Place, path: Path) -> frozenset[Path]:
    """What other connectors read in this folder."""
    return frozenset(place.workspace.claimed - {path.resolve()})


def _left(place: Place, path: Path) -> frozenset[Path]:
    return _taken(place, path) | place.workspace.conversations


def _is_only_notes(place: Place, path: Path) -> bool:
    """Beside a database or an agent's home, a README is no memory. Beside a CLAUDE.md it may be."""
    inside = (each for each in _taken(place, path) if each.is_relative_to(path.resolve()))
    return all(
        each.suffix == ".md" or (each.name == ".claude" and not (each / "projects").exists())
        for each in inside
    )
