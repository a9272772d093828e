"""Hermes Agent: two memory files, skills, and the conversations in state.db."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.entries import Record, entry, entry_id, paths_of, read_file
from memaudit.connectors.files.folder import TextFile
from memaudit.connectors.files.homes import AgentFolder, is_file, is_folder, opening, subfolders
from memaudit.connectors.history.git.history import by_layout, with_git_history
from memaudit.connectors.history.transcripts import History, Moment
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import encoded
from memaudit.connectors.ingest.records import BadRecordError, parse_json, strings_in
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import Recipe
from memaudit.systems.hermes.memory_files import FILES, SEPARATOR, split_entries
from memaudit.systems.hermes.recipe import HermesRecipe
from memaudit.systems.hermes.state import is_state, read_state

_STATE = "state.db"


def claim(places: Sequence[Place]) -> list[Place]:
    homes = [place.workspace.place(home) for place in places for home in _homes_at(place)]
    return list(dict.fromkeys(homes))


def read(places: Sequence[Place], intake: Intake) -> None:
    found = {place.folder for place in places if place.folder}
    roots = sorted(home for home in found if not any(home in _profiles(each) for each in found))
    for root in roots:
        folder = AgentFolder(root, roots, intake, places[0].workspace.credentials)
        history = History(intake)
        homes = [root, *filter(folder.is_safe, _profiles(root))]
        live = history.note_live(
            record for home in homes for record in _records(home, folder, intake)
        )
        intake.add_records("memories", with_git_history(live, folder, intake, _split))
        if not folder.hashed:
            absent = f"{root} is a Hermes home, but has no memory file or skill that can be read."
            if not any(is_file(home / _STATE) for home in homes):
                raise MemauditError(
                    f"{absent} Give the folder that holds memories/MEMORY.md or USER.md "
                    "(see HERMES_HOME)."
                )
            intake.notices.append(absent)
        intake.stores.append(folder.as_store("hermes"))
        position = len(intake.stores) - 1
        for home in homes:
            _read_leftovers(home, folder, history, intake)
            _read_database(places[0].workspace.place(home / _STATE), home, folder, history, intake)
        history.flush()
        intake.stores[position] = folder.as_store("hermes")
    intake.not_supplied += ["a write log", "writes made by hand or through the shell"]


def _homes_at(place: Place) -> list[Path]:
    if place.path is None:
        return []
    if not place.folder:
        return [place.path.parent] if place.path.name == _STATE and is_state(place) else []
    if is_folder(place.folder / ".hermes") and _is_home(place.folder / ".hermes"):
        return [place.folder / ".hermes"]
    return [place.folder] if _is_home(place.folder) else []


def _is_home(folder: Path) -> bool:
    """Other agents have a MEMORY.md too, so it takes one of Hermes's own marks."""
    memories = _memories(folder)
    is_named = folder.resolve().name == ".hermes" or is_file(folder / _STATE)
    if is_named and is_folder(folder / "memories"):
        return True
    if folder.resolve().name == ".hermes":
        return any(os.path.lexists(folder / name) for name in ("skills", "profiles", _STATE))
    return any(
        os.path.lexists(memories / f"{name}.lock")
        or SEPARATOR.encode() in opening(memories / name, 2**16).replace(b"\r\n", b"\n")
        for name in FILES.values()
    )


def _memories(home: Path) -> Path:
    """The memories folder may be given on its own."""
    is_bare = any(is_file(home / name) for name in FILES.values())
    return home if is_bare and not os.path.lexists(home / "memories") else home / "memories"


def _profiles(home: Path) -> list[Path]:
    return subfolders(home / "profiles")


def _split(file: TextFile, recipe: Recipe) -> Iterable[Record]:
    if not HermesRecipe.describes(recipe):
        return by_layout(file, recipe)
    return (entry(file, text, line, "") for line, text in split_entries(file.content))


def _records(home: Path, folder: AgentFolder, intake: Intake) -> Iterator[Record]:
    for target, name in FILES.items():
        path = _memories(home) / name
        if not os.path.lexists(path) or (file := folder.text(path)) is None:
            continue
        lock = f"{path.absolute()}.lock"
        recipe = HermesRecipe(separator=SEPARATOR, target=target, lock=lock, **paths_of(path))
        intake.recipes[file.name] = recipe.stored()
        seen = set()
        for line, text in split_entries(file.content):
            if text in seen:
                reason = "the entry repeats an earlier one, and Hermes loads it once"
                intake.problem("memories", f"{file.name}:{line}", reason, "notice")
            else:
                yield entry(file, text, line, target, scope="user" if target == "user" else None)
            seen.add(text)
    for path in filter(os.path.lexists, (home / "SOUL.md", home / "AGENTS.md")):
        yield from read_file(folder, intake, path, "instructions")
    for path in folder.files(home / "skills"):
        # The rest is the archive, and bookkeeping such as .usage.json and the hub's catalogue.
        if not path.relative_to(home / "skills").parts[0].startswith("."):
            yield from read_file(folder, intake, path, "skill")


def _read_leftovers(home: Path, folder: AgentFolder, history: History, intake: Intake) -> None:
    """Text that is not loaded now, but is one rename or approval away from it."""
    memories = _memories(home)
    places = {memories: "backup", home / "pending": "pending", home / "skills/.archive": "archive"}
    for start, place in places.items():
        for path in folder.files(start):
            is_read = folder.name(path) in intake.recipes
            is_live = path.parent == memories and path.name in FILES.values()
            if is_read or is_live or path.suffix == ".lock" or not (file := folder.text(path)):
                continue
            moment = Moment(None, None, file.modified_at, file.name)
            if place == "backup":
                original = folder.name(path.with_name(path.name.partition(".bak")[0] or path.name))
                for line, text in split_entries(file.content):
                    where = moment._replace(locator=f"{file.name}:{line}")
                    history.old_text(entry_id(original, text), text, place, where)
                continue
            text = file.content
            if place == "pending" and path.suffix == ".json":
                try:
                    text = encoded("\n".join(strings_in(parse_json(text))))
                except BadRecordError as error:
                    intake.problem("residue", file.name, str(error), "partial")
            history.residue(text, place, moment, tier="working")


def _read_database(
    place: Place, home: Path, folder: AgentFolder, history: History, intake: Intake
) -> None:
    path = home / _STATE
    if not os.path.lexists(path):
        intake.not_supplied.append("Hermes's state.db")
    elif folder.is_safe(path):
        try:
            if not is_state(place):
                raise MemauditError("it is damaged, or lacks Hermes's sessions and messages")
        except MemauditError as error:
            intake.problem("writes", folder.name(path), str(error))
            return
        files = {target: folder.name(_memories(home) / name) for target, name in FILES.items()}
        read_state(place, folder.name(path), files, folder.name(home / "skills"), history, intake)
