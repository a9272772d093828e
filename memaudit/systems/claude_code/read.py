"""Claude Code: its memory, the instruction files it loads, and the history in its transcripts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from memaudit.connectors.files.entries import Record, paths_of
from memaudit.connectors.files.folder import TextFile
from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.files.loaded import LoadedFiles
from memaudit.connectors.history.git.history import by_layout, with_git_history
from memaudit.connectors.history.transcripts import History
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import Recipe
from memaudit.snapshot.recipes import FileRecipe
from memaudit.systems.claude_code import memory_files
from memaudit.systems.claude_code.layout import Layout, layouts_in
from memaudit.systems.claude_code.loaded import Loaded
from memaudit.systems.claude_code.recipe import TopicRecipe
from memaudit.systems.claude_code.steps import Context
from memaudit.systems.claude_code.transcripts import Transcripts
from memaudit.text.wording import some_of


def claim(places: Sequence[Place]) -> list[Place]:
    return [
        place.workspace.place(path)
        for place in places
        if place.folder
        for layout in layouts_in(place.folder)
        for path in layout.claimed()
    ]


def read(places: Sequence[Place], intake: Intake) -> None:
    roots = list(dict.fromkeys(map(_given_folder, places)))
    history, workspace = History(intake), places[0].workspace
    for root in roots:
        folder = AgentFolder(root, roots, intake, workspace.credentials)
        layouts = layouts_in(root) or [
            layout
            for place in places
            if place.folder and place.folder.is_relative_to(root)
            for layout in layouts_in(place.folder)
        ]
        files = LoadedFiles(folder, workspace, intake)
        loaded = [(layout, Loaded(layout, folder, files, intake)) for layout in layouts]
        live = history.note_live(
            record
            for layout, own in loaded
            for record in chain(_memories(layout, folder, intake), own.records())
        )
        intake.add_records("memories", with_git_history(live, folder, intake, _split))
        has_memories = bool(folder.hashed)
        transcripts = sum(
            Transcripts(Context(layout, own.rule, folder, history, intake.recipes), intake).read()
            for layout, own in loaded
        )
        if not has_memories:
            absent = f"{root} has Claude Code's folders, but no memory or instruction file"
            if not (intake.stores or transcripts):
                raise MemauditError(
                    f"{absent} that can be read. Give the home of the user who ran it, "
                    "or the folder that its memory was moved to."
                )
            intake.notices.append(f"{absent}.")
        if not transcripts:
            intake.not_supplied.append("Claude Code's transcripts")
        if not any(layout.home for layout in layouts):
            intake.not_supplied.append("instruction files outside the given folder")
        else:
            intake.notices.append(
                "Of the files outside .claude, only those that agents load were read. "
                "To audit other notes, give their folder."
            )
        intake.stores += files.stores("claude-code", root) or [folder.as_store("claude-code")]
    history.flush()
    intake.not_supplied += ["a write log", "writes made by hand or through the shell"]


def _given_folder(place: Place) -> Path:
    """Only parts of a home are claimed, but names are relative to the folder that was given."""
    assert place.path is not None
    known = place.workspace.places
    around = [path for path in place.path.parents if path.resolve() in known]
    return around[-1] if around else place.path


def _split(file: TextFile, recipe: Recipe) -> Iterable[Record]:
    is_topic = TopicRecipe.describes(recipe)
    return memory_files.records(file, "topic") if is_topic else by_layout(file, recipe)


def _memories(layout: Layout, folder: AgentFolder, intake: Intake) -> Iterator[Record]:
    unlisted = []
    for memory in layout.memory_folders():
        paths = (path for path in folder.files(memory) if folder.name(path) not in intake.recipes)
        files = {path: file for path in paths if (file := folder.text(path))}
        index = files.get(memory / memory_files.INDEX)
        listed = memory_files.linked_from(index.content) if index else set()
        index_options = memory_files.index_options(index) if index else {}
        for path, file in files.items():
            kind = "index" if file is index else "topic"
            link = path.relative_to(memory).as_posix()
            is_listed = link in listed
            recipe = FileRecipe(layout="blocks", **paths_of(path))
            if kind == "topic":
                recipe = TopicRecipe(
                    layout="whole",
                    index=str((memory / memory_files.INDEX).absolute()),
                    front_matter_lines=list(memory_files.added_front_matter(file)),
                    **paths_of(path),
                    **index_options.get(link, {}),
                )
                unlisted += [] if is_listed else [file.name]
            intake.recipes[file.name] = recipe.stored()
            for record in memory_files.records(file, kind):
                if record["kind"] == "topic":
                    record["extra"]["in_index"] = is_listed
                yield record | {"scope": "user"}
    if unlisted:
        intake.notices.append(f"Topic files that no index line links to: {some_of(unlisted)}.")
