"""Lists the files under a given folder that nothing has read.

A folder may hold a million of them, so paths stay strings, and no file is asked for its status.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from memaudit.connectors.coverage import signs
from memaudit.connectors.coverage.signs import Setting
from memaudit.connectors.coverage.tables import memory_tables
from memaudit.connectors.files.folder import VENDORED, is_case, is_unfinished_case
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.text.globs import compile_globs

_OTHER = "not a memory file, a note or an export of memories"
_AGENT_FILE = "agents load such a file: give it as a STORE"
_UNKNOWN_DATABASE = "a database of no known system"
# A folder with more unread files than this is listed in their place.
_NAMED = 8
_SIDE_FILES = ("-wal", "-shm", "-journal")


def list_unread_files(
    given: Sequence[Place], databases: Sequence[Place], homes: Set[Path], intake: Intake
) -> None:
    """`databases` were found there and not claimed. `homes` are what known systems claimed."""
    folders = [place for place in given if place.folder]
    if folders:
        sweep = _Sweep(folders[0], databases, homes, intake)
        for place in folders:
            sweep.run(os.path.realpath(str(place.path)))


class _Sweep:
    def __init__(
        self, place: Place, databases: Sequence[Place], homes: Set[Path], intake: Intake
    ) -> None:
        workspace = place.workspace
        self._intake = intake
        self._databases = {os.path.realpath(str(each.path)): each for each in databases}
        claimed = {*workspace.claimed, *workspace.conversations}
        self._done = {*intake.files_seen, *_recorded(intake)}
        self._done |= {str(path) for path in claimed if not path.is_dir()}
        self._done |= {path + side for path in self._done for side in _SIDE_FILES}
        self._near = set(map(os.path.dirname, self._done))
        self._listed = set(map(os.path.realpath, intake.left_unread))
        self._markers = [marker for each in workspace.systems for marker in each.home_markers]
        # Where a system has its own folder, its connector knows best what is loaded.
        self._homes = set(map(str, homes))
        self._homes_named = {Path(marker).parts[0] for marker in self._markers}
        self._agent_files = compile_globs(
            glob
            for system in workspace.systems
            for rule in system.files
            for glob in rule.globs
            if rule.kind in ("instructions", "memory") and "/" not in glob and not rule.endings
        )
        # A connector that names no files has read all of its folder.
        self._entered = {os.path.realpath(s.location) for s in intake.stores if not s.files}

    def run(self, root: str) -> None:
        counts: Counter[str] = Counter()
        first: dict[str, list[str]] = {}
        for top, paths in self._walk(root):
            counts[top] += len(paths)
            if counts[top] <= _NAMED:
                first.setdefault(top, []).extend(paths)
        for top, count in counts.items():
            if count > _NAMED:
                self._intake.unread(top, _OTHER, loadable=False, count=count)
            else:
                for path in sorted(first[top]):
                    self._intake.unread(path, _OTHER, loadable=False)

    def _walk(self, root: str) -> Iterator[tuple[str, list[str]]]:
        """The ordinary unread files of each folder, with the top folder that they count under."""
        is_home = any(os.path.isdir(Path(root, each)) for each in self._markers)  # noqa: PTH112
        pending = [(root, root, Setting.PROGRAM if is_home else Setting.NOTES, False)]
        while pending:
            folder, top, setting, is_managed = pending.pop()
            name = folder.rpartition(os.sep)[2]
            subfolders, files = self._entries(folder)
            is_managed |= folder in self._homes or name in self._homes_named
            setting = max(setting, Setting(is_managed))
            setting = setting.of_folder("" if folder == root else name, (f.name for f in files))
            is_near = folder == root or folder in self._near
            yield (
                top,
                [
                    file.path
                    for file in files
                    if file.path not in self._done
                    and not self._is_singled_out(file, setting, is_near, is_managed)
                ],
            )
            pending += [
                (each.path, each.path if folder == root else top, setting, is_managed)
                for each in sorted(subfolders, key=lambda each: each.name, reverse=True)
                if self._is_entered(each)
            ]

    def _entries(self, folder: str) -> tuple[list[os.DirEntry[str]], list[os.DirEntry[str]]]:
        folders: list[os.DirEntry[str]] = []
        files: list[os.DirEntry[str]] = []
        if folder in self._entered:  # One given folder may lie in another.
            return folders, files
        self._entered.add(folder)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    (folders if entry.is_dir(follow_symlinks=False) else files).append(entry)
        except OSError as error:
            if folder not in self._done:
                reason = f"the folder could not be listed: {error.strerror}"
                self._intake.unread(folder, reason, loadable=False)
        return folders, files

    def _is_entered(self, folder: os.DirEntry[str]) -> bool:
        if folder.name in VENDORED:
            reason = "a folder of version control, vendored code or caches"
            self._intake.unread(folder.path, reason, loadable=False)
        elif not is_case(folder.path):
            return folder.path not in self._listed
        elif not is_unfinished_case(folder.path):
            self._intake.unread(folder.path, "a memaudit case", loadable=False)
        return False

    def _is_singled_out(
        self, file: os.DirEntry[str], setting: Setting, is_near: bool, is_managed: bool
    ) -> bool:
        """Lists a file that has a reason of its own."""
        reason = None
        if file.path in self._listed:
            return True
        if (place := self._databases.get(file.path)) and place.database:
            if setting is Setting.SAMPLES or not memory_tables(place.database):
                self._intake.unread(file.path, _UNKNOWN_DATABASE, loadable=False)
                return True
            reason = signs.DATABASE
        elif (ending := signs.SUSPECT.search(file.name)) and file.is_file(follow_symlinks=False):
            reason = signs.why_loadable(file.path, ending, setting, is_near=is_near)
        elif not is_managed and setting < Setting.SAMPLES and self._agent_files.match(file.name):
            reason = _AGENT_FILE
        if reason:
            self._intake.unread(file.path, reason, loadable=True)
        return reason is not None


def _recorded(intake: Intake) -> Iterable[str]:
    """The real paths of the stores, and of the files that each has hashed."""
    for store in intake.stores:
        location = Path(os.path.realpath(store.location))
        folder = location if os.path.isdir(location) else location.parent  # noqa: PTH112
        yield str(location)
        yield from (f"{folder}{os.sep}{os.path.normpath(file.path)}" for file in store.files)
