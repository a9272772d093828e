"""Where a container's file is, and the scripts that work on whole files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import SCRIPTS, Rendered, script_files, source_of
from memaudit.snapshot.manifest import HashedFile, Manifest
from memaudit.text.wording import counted

_LAUNCHER = '''"""{says} A dry run without --apply. The work is done in {module}.py."""

import sys

sys.dont_write_bytecode = True

from {module} import main

sys.exit(main(undo={undo}))
'''


class Located(NamedTuple):
    """No link may lead out of `root`."""

    path: PurePath
    root: PurePath
    hashed: HashedFile
    system: str
    layout: str
    # The module that cuts a system's own layout. It goes into the plan as LAYOUT_layout.py.
    script: Path | None = None


class Locator:
    def __init__(self, manifest: Manifest) -> None:
        self._alone = {each.location: each for each in manifest.stores if len(each.files) == 1}
        self._by_name: dict[str, dict[str, tuple[HashedFile, str]]] = {}
        for store in manifest.stores:
            for file in store.files if store.driver == "files" else []:
                self._by_name.setdefault(file.path, {})[store.location] = file, store.system

    def alone(self, location: str, layout: str, real: str | None = None) -> Located | None:
        """A file that is a store by itself."""
        if not (store := self._alone.get(location)):
            return None
        path = PurePath(real or location)
        return Located(path, path.parent, store.files[0], store.system, layout)

    def in_folder(self, name: str, path: str, layout: str) -> Located | None:
        """None if two stores have a file of this name, since their records cannot be told apart."""
        if len(found := self._by_name.get(name, {})) != 1:
            return None
        [(location, (hashed, system))] = found.items()
        file, root = PurePath(path), PurePath(location)
        return Located(file, root if root in file.parents else file.parent, hashed, system, layout)


def position_of(locator: str) -> int:
    """The number at its end."""
    return int(locator[len(locator.rstrip("0123456789")) :])


def whole_file_scripts(
    modules: tuple[str, ...],
    plan_id: str,
    files: Mapping[str, Located],
    targets: Iterable[dict[str, Any]],
) -> dict[str, str]:
    """The first of `modules` has the `main`."""
    folder = os.path.commonpath([file.root for file in files.values()])
    described = {
        name: {
            "path": file.path.relative_to(folder).as_posix(),
            "inside": file.root.relative_to(folder).as_posix(),
            "sha256": file.hashed.sha256,
            "encoding": file.hashed.encoding,
            "cr_ends_lines": file.hashed.cr_ends_lines,
            "layout": file.layout,
        }
        for name, file in files.items()
    }
    main = modules[0]
    settings = {"system": main.replace("_", "-"), "location": folder, "files": described}
    scripts = script_files(SCRIPTS / f"{main}.py", plan_id, settings, targets)
    for module in (*modules, "whole_files", "spans"):
        scripts[f"{module}.py"] = source_of(SCRIPTS / f"{module}.py")
    own = {file.layout: file.script for file in files.values() if file.script}
    scripts |= {f"{layout}_layout.py": source_of(script) for layout, script in own.items()}
    return scripts | {
        "revoke.py": _LAUNCHER.format(says="Carries out the plan.", module=main, undo=False),
        "rollback.py": _LAUNCHER.format(says="Undoes revoke.py.", module=main, undo=True),
    }


def by_hand(rows: int) -> Rendered:
    warning = (
        f"No script covers {counted(rows, 'record')}: the snapshot does not tie them to one file. "
        "Take a snapshot of each store on its own, and plan again."
    )
    return Rendered(
        Method(does="Nothing by itself.", rows=rows, warnings=[warning] if rows else [])
    )
