"""The files that an instruction imports, or that a setting names. None is sought outside."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

SCRIPT_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd"),
    *(".py", ".js", ".cjs", ".mjs", ".ts", ".rb", ".pl"),
)

_CODE = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s#]){1,1000})")
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\}|(?:[A-Za-z]:)?/(?:home|Users)/[^/]+|/root)/")
_VARIABLE = re.compile(r"\$(?:\w+|\{\w+\})/")
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?/")
# `@/components/Button` is a common way to name source code in prose.
_PROSE = re.compile(r"(?i)\.(?:md|mdc|markdown|txt)\Z")


def imports_in(content: bytes) -> Iterator[str]:
    """Each `@path` outside code."""
    for written in _IMPORT.findall(_CODE.sub(" ", content.decode(errors="replace"))):
        path = written.replace("\\ ", " ").rstrip(".,;:!?)*_")
        if path and (not path.startswith("/") or _HOME.match(path) or _PROSE.search(path)):
            yield path


def scripts_in(command: str) -> Iterator[str]:
    """The words that may name a script: those with a script's ending, and paths with no ending."""
    for word in re.split(r"[\s;|&<>=()`]+", re.sub(r"[\"']", "", command)):
        is_bare = "/" in word and "." not in word.rpartition("/")[2]
        if "://" not in word and len(word) < 1000 and (is_bare or word.endswith(SCRIPT_ENDINGS)):
            yield word


class Resolver:
    """Paths were written on a machine that the given folder may be a copy from."""

    def __init__(self, root: Path, is_home: Callable[[Path], bool]) -> None:
        self._root, self._is_home = root, is_home
        self._real = root.resolve()

    def places(self, written: str, origin: Path, bases: Iterable[Path]) -> list[Path]:
        """Where in the given folder it may be. Empty if it points outside."""
        path = written.replace("\\", "/").replace("\0", "")
        if _ABSOLUTE.match(path) and Path(path).is_relative_to(self._real):
            found = [self._root / Path(path).relative_to(self._real)]
        elif home := _HOME.match(path):
            found = self._in_home(path[home.end() :], origin)
        elif _ABSOLUTE.match(path):
            found = []
        else:
            variable = _VARIABLE.match(path)
            found = [base / (path[variable.end() :] if variable else path) for base in bases]
        relative = (Path(os.path.relpath(each, self._root)) for each in found)
        return [self._root / each for each in relative if each.parts[:1] != ("..",)]

    def _in_home(self, rest: str, origin: Path) -> list[Path]:
        for folder in origin.relative_to(self._root).parents:
            if self._is_home(self._root / folder):
                return [self._root / folder / rest]
        # The given folder may be a part of the home, such as an agent's folder or a project.
        _, found, below = f"/{rest}".partition(f"/{self._real.name}/")
        return [self._root / below] if found else []
