"""What the agents in one layout load, other products' files among it."""

from collections.abc import Iterator
from pathlib import Path

from memaudit.connectors.files.entries import Record
from memaudit.connectors.files.homes import AgentFolder, is_folder, subfolders
from memaudit.connectors.files.loaded import LoadedFiles
from memaudit.connectors.ingest.intake import Intake
from memaudit.store.file_rules import NOTE, FileRule, Fit
from memaudit.systems.claude_code.layout import Layout, moved_memory
from memaudit.text.globs import Globs

_AGENT_MEMORY = ("agent-memory", "agent-memory-local")
_IN_AGENT_MEMORY = Globs(f".claude/{name}/**" for name in _AGENT_MEMORY)
_SETTINGS = ("settings.json", "settings.local.json")


class Loaded:
    """Finds the files at once, and tells the layout of the further folders of memory."""

    def __init__(
        self, layout: Layout, folder: AgentFolder, files: LoadedFiles, intake: Intake
    ) -> None:
        self._layout, self._folder, self._files, self._intake = layout, folder, files, intake
        self._left = layout.left_out()
        self._found = list(self._find())
        layout.more_memory = [*self._agent_memory(), *self._moved_memory()]

    def records(self) -> Iterator[Record]:
        config, is_users = self._layout.config, not self._layout.is_source_project
        own = f"{self._folder.name(config)}/".removeprefix("./") if config and is_users else None
        for record in self._files.read(self._found):
            is_own = own is not None and record["container"].startswith(own)
            yield record | {"scope": "user"} if is_own else record

    def rule(self, path: Path) -> FileRule | None:
        """For a file that a transcript names. It need not exist."""
        config = self._layout.config
        if self._left.intersection(path.resolve().parents):
            return None
        name = None
        if config and path.is_relative_to(config):  # A copy of it may have another name.
            name = f".claude/{path.relative_to(config).as_posix()}"
        fit = self._files.fit(path, name)
        return fit.rule if fit and fit.rule.kind != NOTE else None

    def _find(self) -> Iterator[tuple[Path, Fit]]:
        config, home = self._layout.config, self._layout.home
        if config:
            yield from self._files.find(config, ".claude", self._left)
        if config and home:
            yield from self._files.find(home, leave={*self._left, config.resolve()})

    def _agent_memory(self) -> list[Path]:
        configs = [self._layout.config] if self._layout.config else []
        if home := self._layout.home:
            for path in self._intake.tree.walk(home, _IN_AGENT_MEMORY, leave=self._left):
                above = path.relative_to(home).parents
                configs += [home / each for each in above if each.name == ".claude"]
        return [
            agent
            for config in dict.fromkeys(configs)
            for name in _AGENT_MEMORY
            for agent in subfolders(config / name)
        ]

    def _moved_memory(self) -> Iterator[Path]:
        for path, fit in self._found:
            if fit.system != "claude-code" or path.name not in _SETTINGS:
                continue
            for written in moved_memory(path) if self._folder.is_plain_file(path) else ():
                places = self._files.resolver.places(f"{written}/", path, [path.parent.parent])
                # Every file in it becomes a record, so it must not be the home itself.
                if places and not path.is_relative_to(places[0]):
                    yield from filter(is_folder, places)
                else:
                    reason = f"{self._folder.name(path)} moves the memory there: give it as a STORE"
                    self._intake.unread(written, reason, loadable=True)
