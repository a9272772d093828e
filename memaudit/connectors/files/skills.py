"""Which files make up a skill."""

import re
from pathlib import Path

from memaudit.connectors.files.folder import Folder
from memaudit.connectors.files.homes import is_file, opening
from memaudit.connectors.files.references import SCRIPT_ENDINGS

MAX_FILES = 2000

_MANIFESTS = ("SKILL.md", "skill.md", "Skill.md")
_STANDARD_FOLDERS = ("scripts", "references", "assets")
_NAME = re.compile(rb"(?m)^name:[ \t]*[\"']?([^\s\"']+)")
_IMPORT = re.compile(r"""(?m)^[ \t]*(?:import|from) [\w., ]+|["']\./[\w/-]+["']""")
_WORD = re.compile(r"[\w-]+")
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
    names = _names_in(text)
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
        names = set().union(*(_names_in(opening(each, _OPENING_BYTES)) for each in reached))
        reached = {each for each in scripts - own if each.name in names}
        own |= reached
    return [path for path in paths if path in own]


def _names_in(content: bytes) -> set[str]:
    """The files that a text may mean: by their names, or as modules that it imports."""
    text = content.decode(errors="replace")
    modules = {each for found in _IMPORT.finditer(text) for each in _WORD.findall(found[0])}
    imported = {module + ending for module in modules for ending in SCRIPT_ENDINGS}
    return imported.union(_FILE_NAME.findall(text))
