"""Where Claude Code's files are, from whichever of its folders was given."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.folder import as_utf8
from memaudit.connectors.files.homes import is_file, is_folder, opening, subfolders
from memaudit.connectors.files.settings import Settings, SettingsError
from memaudit.systems.claude_code.memory_files import INDEX

_OPENING_BYTES = 2**18
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_INSTRUCTION_FOLDERS = ("rules", "commands", "agents", "output-styles")
_OTHER_SYSTEMS = (".hermes", ".openclaw")
# Transcripts, earlier copies of files, and plug-ins that are on offer but not installed.
_NOT_LOADED = ("projects", "file-history", "plugins/marketplaces")
_USUAL_HOME = re.compile(r"(?:(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root)(?=/)")
_MEMORY_PATH = re.compile(r"(.*)/projects/([^/]+)/memory/(.+)")


@dataclass
class Layout:
    """`home` holds `config` (.claude), which holds `projects`. Only what was given is set.

    A source project counts as a home.
    """

    top: Path
    home: Path | None = None
    config: Path | None = None
    projects: list[Path] = field(default_factory=list)
    memory: Path | None = None
    is_source_project: bool = False
    # Transcripts name paths on the machine that wrote them, which this folder may be a copy from.
    former_home: str | None = None
    # Agents' memory, and that which a setting has moved.
    more_memory: list[Path] = field(default_factory=list)

    def claimed(self) -> list[Path]:
        beside = [self.home / name for name in _INSTRUCTIONS] if self.home else []
        return [self.top, *filter(is_file, beside)]

    def memory_folders(self) -> list[Path]:
        folders = [self.memory] if self.memory else [each / "memory" for each in self.projects]
        return list(dict.fromkeys([*folders, *self.more_memory]))

    def left_out(self) -> set[Path]:
        """The real paths of the folders in which no file is loaded for its name."""
        paths = [self.config / name for name in _NOT_LOADED] if self.config else []
        paths += [self.home / name for name in _OTHER_SYSTEMS] if self.home else []
        return {Path(os.path.realpath(path)) for path in paths}

    def memory_kind(self, path: Path) -> str | None:
        """It need not exist."""
        for folder in self.memory_folders():
            if path.parts[: len(folder.parts)] == folder.parts:
                return "index" if path == folder / INDEX else "topic"
        return None

    def learn_home(self, recorded: str) -> None:
        home, found, _ = _slashed(recorded).partition("/.claude/projects/")
        self.former_home = home if found else self.former_home

    def local(self, recorded: str) -> Path | None:
        """Where a path that a transcript names would be in the given folder."""
        path = _slashed(recorded)
        if "\0" in path or ".." in path.split("/"):
            return None
        if (memory := _MEMORY_PATH.fullmatch(path)) and not memory[3].startswith("/"):
            for project in self.projects:
                # One project's folder may have been renamed when it was copied.
                is_renamed = project == self.top and not project.name.startswith("-")
                if project.name == memory[2] or (is_renamed and memory[1].endswith("/.claude")):
                    return project / "memory" / memory[3]
        usual = _USUAL_HOME.match(path)
        here = self.home.absolute().as_posix() if self.home else None
        for home in (here, self.former_home, usual[0] if usual else None):
            if home and path.startswith(f"{home}/"):
                first, *rest = path[len(home) + 1 :].split("/")
                if first == ".claude" and self.config:
                    return self.config.joinpath(*rest)
                return self.home.joinpath(first, *rest) if self.home else None
        return None


def moved_memory(settings: Path) -> Iterator[str]:
    with suppress(SettingsError):  # It is listed when the file's records are read.
        content = as_utf8(opening(settings.resolve(), MAX_RECORD_BYTES))
        yield from Settings(settings.name, content).strings_at("autoMemoryDirectory")


def layouts_in(folder: Path) -> list[Layout]:
    config = folder / ".claude"
    if _is_config(config) or (is_folder(config) and is_file(folder / ".claude.json")):
        return [_home(folder)]
    if is_folder(config) and (_has_instructions(config) or _has_any(folder, _INSTRUCTIONS)):
        return [Layout(config, folder, config, is_source_project=True)]
    if _is_config(folder) or (folder.resolve().name == ".claude" and _has_instructions(folder)):
        return [Layout(folder, config=folder, projects=subfolders(folder / "projects"))]
    if _is_project(folder):
        return [Layout(folder, projects=[folder])]
    if _is_memory(folder):
        return [Layout(folder, memory=folder)]
    inside = subfolders(folder)
    if any(map(_is_project, inside)):
        return [Layout(folder, projects=inside)]
    return [_home(home) for home in inside if _is_config(home / ".claude")]


def _home(home: Path) -> Layout:
    config = home / ".claude"
    return Layout(config, home, config, subfolders(config / "projects"))


def _is_config(folder: Path) -> bool:
    if folder.name == ".claude":
        return is_folder(folder / "projects")
    return any(map(_is_project, subfolders(folder / "projects")))


def _is_project(folder: Path) -> bool:
    """Notes can look like this too, so a transcript or the program's own naming must confirm it."""
    starts = (opening(path, _OPENING_BYTES) for path in folder.glob("*-*-*-*-*.jsonl"))
    if any(b'"parentUuid"' in start and b'"sessionId"' in start for start in starts):
        return True
    return _is_slug(folder) and is_folder(folder / "memory")


def _is_memory(folder: Path) -> bool:
    if folder.resolve().name == "memory" and _is_slug(folder.resolve().parent):
        return True
    starts = (opening(path, 4096) for path in folder.glob("*.md"))
    return any(start.startswith(b"---") and b" originSessionId: " in start for start in starts)


def _is_slug(folder: Path) -> bool:
    return re.fullmatch(r"(?:[A-Za-z]-)?-[\w-]+", folder.resolve().name) is not None


def _has_instructions(config: Path) -> bool:
    others = ("skills", "agent-memory", "agent-memory-local", "settings.json")
    return _has_any(config, (*_INSTRUCTIONS, *_INSTRUCTION_FOLDERS, *others))


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _slashed(path: str) -> str:
    """JSON can spell a lone surrogate, which no file name can."""
    return re.sub(r"[/\\]+", "/", path).encode(errors="replace").decode()
