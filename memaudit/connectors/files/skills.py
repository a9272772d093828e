"""Which files make up a skill."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from memaudit.connectors.files.folder import Folder
from memaudit.connectors.files.homes import is_file, opening
from memaudit.connectors.files.references import SCRIPT_ENDINGS, scripts_in

MAX_FILES = 2000

_MANIFESTS = ("SKILL.md", "skill.md", "Skill.md")
_STANDARD_FOLDERS = ("scripts", "references", "assets")
_NAME = re.compile(rb"(?m)^name:[ \t]*[\"']?([^\s\"']+)")
_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from ([\w.]+) )?import ([\w., ]+)")
_FILE_NAME = re.compile(r"(?<![\w-])[\w-]++(?:\.[\w-]++)+")
_OPENING_BYTES = 2**18


def is_manifest(path: Path) -> bool:
    return path.name in _MANIFESTS


def manifest_of(path: Path, root: Path) -> Path | None:
    """The nearest SKILL.md beside or above a skill's file."""
    for folder in path.parents:
        if found := next(filter(is_file, (folder / name for name in _MANIFESTS)), None):
            return found
        if folder == root or folder.name.lower() == "skills":
            break
    return None


def files_of(manifest: Path, folder: Folder) -> list[Path]:
    """All of its folder, unless the manifest merely lies there, as it may among downloads."""
    home, text = manifest.parent, opening(manifest.resolve(), _OPENING_BYTES)
    paths = list(folder.walk(home))
    named = _NAME.search(text)
    above = [part.lower() for part in (folder.root.resolve() / home.relative_to(folder.root)).parts]
    is_named = named and named[1].decode(errors="replace").lower() == above[-1]
    if is_named or "skills" in above[-3:-1]:
        return paths
    names = set(_FILE_NAME.findall(text.decode(errors="replace")))
    own = {
        path
        for path in paths
        if path == manifest
        or path.name in names
        or path.relative_to(home).parts[0] in _STANDARD_FOLDERS
    }
    # A payload can sit one step away, in a script that only another script names.
    scripts = {path for path in paths if path.name.endswith(SCRIPT_ENDINGS)}
    reached = own & scripts
    while reached:
        named_paths = {each for script in reached for each in _named_by(script, home)}
        reached = (scripts - own) & named_paths
        own |= reached
    return [path for path in paths if path in own]


def _named_by(script: Path, home: Path) -> set[Path]:
    """By their paths from the script or the skill, since a plan must spare a namesake elsewhere."""
    text = opening(script, _OPENING_BYTES).decode(errors="replace")
    names = set(_python_imports(text))
    for word in scripts_in(text.replace(",", " ")):
        if word.endswith(SCRIPT_ENDINGS):
            # It may start with a variable that stands for either folder.
            steps = word.split("/")
            names.update("/".join(steps[start:]) for start in range(len(steps)))
        elif word.startswith(("./", "../")):
            names.update(word + ending for ending in SCRIPT_ENDINGS)
    return {Path(os.path.normpath(base / name)) for base in (script.parent, home) for name in names}


def _python_imports(text: str) -> Iterator[str]:
    for package, listed in _PYTHON_IMPORT.findall(text):
        for name in ("", *(each.split()[0] for each in listed.split(",") if each.strip())):
            module = f"{package}.{name}".strip(".").replace(".", "/")
            yield from (f"{module}.py", f"{module}/__init__.py")
