"""OpenClaw's state folder, and the places beyond it that its settings name."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.homes import is_folder, opening, subfolders
from memaudit.connectors.files.references import Resolver
from memaudit.connectors.files.settings import Settings, SettingsError
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import object_of, text_of

DAILY = re.compile(r"(?:^|/)memory/\d{4}-\d\d-\d\d[^/]*\.md$")

_SETTINGS = "openclaw.json"
_DATABASES = "agents/*/agent/openclaw-agent.sqlite"
_AGENTS = ("agents.entries.*", "agents.list.*")
_EXTRA_PATHS = [
    f"{owner}{search}.extraPaths{inner}"
    for owner in ("", "agents.defaults.", *(f"{each}." for each in _AGENTS))
    for search in ("memory.search", "memorySearch")
    for inner in ("", ".*.path")
]
# JSON5's single-quoted strings and bare keys, and what must be passed over to find them.
_JSON5 = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|'((?:[^'\\]|\\.)*+)'?|(?<![\w$])([\w$]++)(?=\s*+:)""",
    re.DOTALL,
)


def homes_at(folder: Path) -> list[Path]:
    """The folder itself, or those in it of the default and the other profiles."""
    named = (each for each in subfolders(folder) if re.fullmatch(r"\.openclaw(-.+)?", each.name))
    return list(filter(is_home, named)) or list(filter(is_home, [folder]))


def is_home(path: Path) -> bool:
    has_workspace = any(each.is_dir() for each in path.glob("workspace*"))
    marks = path.resolve().name.startswith(".openclaw") + (path / _SETTINGS).exists()
    return bool(databases_of(path)) or (
        marks + has_workspace >= 2 or (has_workspace and is_workspace(path / "workspace"))
    )


def is_workspace(path: Path) -> bool:
    has_own_file = any((path / name).exists() for name in ("SOUL.md", "DREAMS.md", "USER.md"))
    has_daily_note = any(DAILY.search(each.as_posix()) for each in path.glob("memory/*.md"))
    return path.resolve().parent.name == ".openclaw" or (has_own_file and has_daily_note)


def databases_of(home: Path) -> list[Path]:
    return [path for path in sorted(home.glob(_DATABASES)) if not path.is_symlink()]


class Home:
    """Nothing is sought outside the `given` folders. A place that is there is listed."""

    def __init__(self, root: Path, given: Sequence[Path], intake: Intake) -> None:
        self.root = root
        self._given, self._intake = given, intake
        self._settings = self._read_settings()
        default = self._places("agents.defaults.workspace", [root]) or [root / "workspace"]
        self._default, self._own = default[0], dict(self._workspaces_by_agent())
        agents = (path.parents[1].name for path in databases_of(root))
        found = [*sorted(root.glob("workspace*")), self._default, *self._own.values()]
        found += map(self.workspace_of, agents)
        self.workspaces = list(filter(is_folder, dict.fromkeys(found)))
        bases = self.workspaces or [self._default]
        self.extra_paths = [path for keys in _EXTRA_PATHS for path in self._places(keys, bases)]
        self.skill_folders = self._places("skills.load.extraDirs", bases)

    def workspace_of(self, agent: str) -> Path:
        implied = filter(is_folder, (self._default / agent, self.root / f"workspace-{agent}"))
        return self._own.get(agent) or next(implied, self._default)

    def _read_settings(self) -> Settings:
        path = self.root / _SETTINGS
        text = opening(path, MAX_RECORD_BYTES).decode("utf-8-sig", "replace")
        try:
            settings = Settings(_SETTINGS, _JSON5.sub(_as_json, text).encode())
            for keys in (*_EXTRA_PATHS, *_AGENTS, "skills.load.extraDirs"):
                settings.strings_at(keys)
            gap = "it includes other settings" if "$include" in text else ""
        except SettingsError as error:
            settings, gap = Settings(_SETTINGS, b""), str(error)
        if gap or path.is_symlink():
            reason = f"{gap or 'it is a link'}, so the folders that it names are not known"
            self._intake.unread(path.absolute(), reason, loadable=True)
        return settings

    def _workspaces_by_agent(self) -> Iterator[tuple[str, Path]]:
        for entry in (entry for keys in _AGENTS for entry in self._settings.at(keys)):
            agent = object_of(entry.value)
            for path in self._resolved(text_of(agent.get("workspace")), [self.root]):
                yield text_of(agent.get("id")) or entry.name, path

    def _places(self, keys: str, bases: list[Path]) -> list[Path]:
        written = self._settings.strings_at(keys)
        return [path for each in written for path in self._resolved(each, bases)]

    def _resolved(self, written: str, bases: list[Path]) -> list[Path]:
        for folder in self._given if written else ():
            origin = self.root if self.root.is_relative_to(folder) else folder
            resolver = Resolver(folder, lambda path: self.root.parent == path)
            if places := resolver.places(f"{written}/", origin / _SETTINGS, bases):
                return list(filter(os.path.lexists, places))
        if written:
            reason = f"{_SETTINGS} names it, but it is outside the given folders"
            self._intake.unread(written, reason, loadable=True)
        return []


def _as_json(token: re.Match[str]) -> str:
    text = token[2] if token[1] is None else re.sub(r"\\(.)", r"\1", token[1])
    return token[0] if text is None else json.dumps(text)
