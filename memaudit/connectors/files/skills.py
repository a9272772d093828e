"""Which files make up a skill."""

import re
from pathlib import Path

from memaudit.connectors.files.folder import Folder
from memaudit.connectors.files.homes import is_file, opening

MAX_FILES = 2000

_MANIFESTS = ("SKILL.md", "skill.md", "Skill.md")
_STANDARD_FOLDERS = ("scripts", "references", "assets")
_NAME = re.compile(rb"(?m)^name:[ \t]*[\"']?([^\s\"']+)")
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
    words = set(re.findall(r"[\w-]+(?:\.[\w-]+)+", text.decode(errors="replace")))
    return [
        path
        for path in paths
        if path == manifest
        or path.name in words
        or path.relative_to(home).parts[0] in _STANDARD_FOLDERS
    ]
