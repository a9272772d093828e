"""Lists the files under a given folder that nothing has read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from memaudit.connectors.coverage import signs
from memaudit.connectors.coverage.signs import Setting
from memaudit.connectors.coverage.tables import memory_tables
from memaudit.connectors.files.tree import VENDORED, Listing, is_unfinished_case
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.text.globs import Globs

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
        self._intake, self._workspace = intake, workspace
        self._databases = {os.path.realpath(str(each.path)): each for each in databases}
        claimed = {*workspace.claimed, *workspace.conversations}
        self._done = {*intake.files_seen, *_recorded(intake)}
        self._done |= {str(path) for path in claimed if not path.is_dir()}
        self._done |= {path + side for path in self._done for side in _SIDE_FILES}
        self._near = set(map(os.path.dirname, self._done))
        self._listed = set(map(os.path.realpath, intake.left_unread))
        self._noted = self._near | set(map(os.path.dirname, (*self._listed, *self._databases)))
        markers = [marker for each in workspace.systems for marker in each.home_markers]
        # Where a system has its own folder, its connector knows best what is loaded.
        self._homes = set(map(str, homes))
        self._homes_named = {Path(marker).parts[0] for marker in markers}
        self._agent_files = Globs(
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
        for top, count, paths in self._walk(root):
            counts[top] += count
            if counts[top] <= _NAMED:
                first.setdefault(top, []).extend(paths)
        for top, count in counts.items():
            if count > _NAMED:
                self._intake.unread(top, _OTHER, loadable=False, count=count)
            else:
                for path in sorted(first[top]):
                    self._intake.unread(path, _OTHER, loadable=False)

    def _walk(self, root: str) -> Iterator[tuple[str, int, Iterable[str]]]:
        """For each folder: the top folder that it counts under, and its ordinary unread files."""
        is_home = self._workspace.is_home(Path(root))
        pending = [(root, root, Setting.PROGRAM if is_home else Setting.NOTES, False)]
        while pending:
            folder, top, setting, is_managed = pending.pop()
            if (listing := self._listing(folder)) is None:
                continue
            name = folder.rpartition(os.sep)[2]
            is_managed |= folder in self._homes or name in self._homes_named
            if setting is not Setting.SAMPLES:
                setting = Setting.PROGRAM if is_managed else setting
                files = () if setting else listing.files
                setting = setting.of_folder("" if folder == root else name, files)
            if folder == root or folder in self._noted or self._may_matter(name, listing, setting):
                is_near = folder == root or folder in self._near
                paths = [
                    path
                    for path in _paths(listing)
                    if path not in self._done
                    and not self._is_singled_out(path, listing, setting, is_near, is_managed)
                ]
                yield top, len(paths), paths
            else:
                yield top, listing.size, _paths(listing)
            for each in reversed(listing.folders):
                if self._is_entered(each, path := f"{folder}{os.sep}{each}"):
                    pending.append((path, path if folder == root else top, setting, is_managed))

    def _may_matter(self, name: str, listing: Listing, setting: Setting) -> bool:
        """False if the names alone show that no file here has a reason of its own."""
        if setting is Setting.SAMPLES:
            return False
        names = listing.names.lower() + os.fsencode(name).lower()
        is_hinted = b"mem" in names or b"facts" in names
        return is_hinted or not setting or self._agent_files.may_name(listing.names)

    def _listing(self, folder: str) -> Listing | None:
        if folder in self._entered:  # One given folder may lie in another.
            return None
        self._entered.add(folder)
        listing = self._workspace.tree.listing(folder)
        if listing.error and folder not in self._done:
            reason = f"the folder could not be listed: {listing.error.strerror}"
            self._intake.unread(folder, reason, loadable=False)
        return listing

    def _is_entered(self, name: str, path: str) -> bool:
        if name in VENDORED:
            reason = "a folder of version control, vendored code or caches"
            self._intake.unread(path, reason, loadable=False)
        elif not self._workspace.tree.listing(path).is_case:
            return path not in self._listed
        elif not is_unfinished_case(path):
            self._intake.unread(path, "a memaudit case", loadable=False)
        return False

    def _is_singled_out(
        self, path: str, listing: Listing, setting: Setting, is_near: bool, is_managed: bool
    ) -> bool:
        """Lists a file that has a reason of its own."""
        reason, name = None, path.rpartition(os.sep)[2]
        if path in self._listed:
            return True
        if (place := self._databases.get(path)) and place.database:
            if setting is Setting.SAMPLES or not memory_tables(place.database):
                self._intake.unread(path, _UNKNOWN_DATABASE, loadable=False)
                return True
            reason = signs.DATABASE
        elif (ending := signs.SUSPECT.search(name)) and name not in listing.others:
            reason = signs.why_loadable(path, ending, setting, is_near=is_near)
        elif not is_managed and setting < Setting.SAMPLES and self._agent_files.fits(name):
            reason = _AGENT_FILE
        if reason:
            self._intake.unread(path, reason, loadable=True)
        return reason is not None


def _paths(listing: Listing) -> Iterator[str]:
    for name in (*listing.files, *listing.others):
        yield f"{listing.real}{os.sep}{name}"


def _recorded(intake: Intake) -> Iterable[str]:
    """The real paths of the stores, and of the files that each has hashed."""
    for store in intake.stores:
        location = Path(os.path.realpath(store.location))
        folder = location if os.path.isdir(location) else location.parent  # noqa: PTH112
        yield str(location)
        yield from (f"{folder}{os.sep}{os.path.normpath(file.path)}" for file in store.files)
