"""Where Claude Code's files are, from whichever of its folders was given."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memaudit.connectors.files.folder import VENDORED
from memaudit.connectors.files.homes import AgentFolder, is_file, is_folder, opening, subfolders
from memaudit.systems import notes
from memaudit.systems.claude_code.memory_files import INDEX

_SEARCH_DEPTH = 3
_OPENING_BYTES = 2**18
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
_INSTRUCTION_FOLDERS = ("rules", "commands", "agents", "output-styles")
_OTHER_SYSTEMS = {".hermes", ".openclaw"}
_CWD = re.compile(rb'"cwd": ?"([^"]+)"')
_USUAL_HOME = re.compile(r"(?:(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root)(?=/)")
_MEMORY_PATH = re.compile(r"(.*)/projects/([^/]+)/memory/(.+)")


@dataclass
class Layout:
    """`home` holds `config` (.claude), which holds `projects`. Only what was given is set.

    A source project counts as a home that may be searched to any depth.
    """

    top: Path
    home: Path | None = None
    config: Path | None = None
    projects: list[Path] = field(default_factory=list)
    memory: Path | None = None
    is_source_project: bool = False
    # Transcripts name paths on the machine that wrote them, which this folder may be a copy from.
    former_home: str | None = None

    def claimed(self) -> list[Path]:
        beside = [self.home / name for name in _INSTRUCTIONS] if self.home else []
        return [self.top, *filter(is_file, beside)]

    def memory_folders(self) -> list[Path]:
        folders = [project / "memory" for project in self.projects]
        for name in ("agent-memory", "agent-memory-local") if self.config else ():
            folders += subfolders(self.top / name)
        return [self.memory] if self.memory else folders

    def instruction_files(self, folder: AgentFolder) -> Iterator[tuple[Path, str, str | None]]:
        """Each with its kind and scope. A file may come twice."""
        if self.config:
            scope = None if self.is_source_project else "user"
            paths = [self.config / name for name in _INSTRUCTIONS]
            for name in (*_INSTRUCTION_FOLDERS, "skills", "plugins/cache"):
                paths += folder.files(self.config / name)
            for path in filter(os.path.lexists, paths):
                if kind := self.kind(path):
                    yield path, kind, scope
        for path in dict.fromkeys(self._project_files(folder)):
            if kind := self.kind(path):
                yield path, kind, None

    def kind(self, path: Path) -> str | None:
        """What `path` is to the agent, if anything. It need not exist."""
        if self.config and path.is_relative_to(self.config):
            parts = path.relative_to(self.config).parts or ("",)
            if parts[0] in _INSTRUCTION_FOLDERS:
                return "instructions" if path.suffix.lower() == ".md" else None
            if parts[0].startswith("agent-memory"):
                return "index" if parts[2:] == (INDEX,) else "topic"
        for project in self.projects if "memory" in path.parts else ():
            if path.is_relative_to(project / "memory"):
                return "index" if path == project / "memory" / INDEX else "topic"
        root = self.home or self.top
        if _OTHER_SYSTEMS.intersection(path.relative_to(root).parts):
            return None
        kind = notes.SYSTEM.kind_of(path, root)
        return None if kind == "note" else kind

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

    def _project_files(self, folder: AgentFolder) -> Iterator[Path]:
        if self.home is None:
            return
        if self.is_source_project:
            projects = {self.home}
        else:
            projects = {*self._working_folders(), *_projects_near(self.home, _SEARCH_DEPTH)}
            projects.discard(self.home)
        above = {self.home, *(parent for project in projects for parent in project.parents)}
        for parent in sorted(above):
            if parent.is_relative_to(self.home):
                yield from filter(os.path.lexists, (parent / name for name in _INSTRUCTIONS))
        for project in sorted(projects):
            if projects.isdisjoint(project.parents):
                for path in folder.walk(project):
                    if not is_folder(path):
                        yield path
                    elif ".claude" in path.relative_to(project).parts:
                        yield from folder.files(path)

    def _working_folders(self) -> Iterator[Path]:
        for project in self.projects:
            for transcript in sorted(project.glob("*.jsonl")):
                cwd = _CWD.search(opening(transcript, _OPENING_BYTES))
                path = self.local(cwd[1].decode(errors="replace")) if cwd else None
                if path and is_folder(path) and not path.is_relative_to(self.top):
                    yield path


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
    return _has_any(config, (*_INSTRUCTIONS, *_INSTRUCTION_FOLDERS, "skills", "agent-memory"))


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _projects_near(folder: Path, depth: int) -> Iterator[Path]:
    for each in subfolders(folder) if depth else ():
        if each.name.startswith(".") or each.name in VENDORED or each.is_symlink():
            continue
        if _has_any(each, (".claude", *_INSTRUCTIONS)):
            yield each
        else:
            yield from _projects_near(each, depth - 1)


def _slashed(path: str) -> str:
    """JSON can spell a lone surrogate, which no file name can."""
    return re.sub(r"[/\\]+", "/", path).encode(errors="replace").decode()
