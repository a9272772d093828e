"""`verify`: of a case's folder or of a sealed file, and with or without a second scan."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from memaudit.case.custody import archive, bag
from memaudit.case.custody.models import Verified
from memaudit.case.custody.sealed import root_of, verify_sealed
from memaudit.case.folder import CaseFolder
from memaudit.errors import MemauditError
from memaudit.runtime.progress import Progress
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import read_manifest
from memaudit.snapshot.scratch import scratch_folder
from memaudit.snapshot.verify import verify

# The size of each file of a case that a scan needs, and what copies one of them into a stream.
Files = tuple[Mapping[str, int], Callable[[str, IO[bytes]], object]]


def verify_case(path: Path, digest: str | None, progress: Progress, *, reperform: bool) -> Verified:
    """The scan is re-performed only on what has verified."""
    is_sealed = path.is_file()
    result = verify_sealed(path, digest) if is_sealed else _verify_folder(path, digest)
    if not (reperform and result.ok):
        return result
    from memaudit.case.custody.reperform import reperform_scan

    with scratch_folder() as copy, explained(copy):
        with _in_archive(path) if is_sealed else _in_folder(CaseFolder(path)) as files:
            _copy(files, path, copy)
        if not verify(copy / "snapshot", result.snapshot_digest).ok:
            raise MemauditError(f"{path} changed while it was read. Verify a copy of it.")
        try:
            again = reperform_scan(CaseFolder(copy), progress)
        except MemauditError as error:
            raise type(error)(str(error).replace(str(copy), str(path))) from None
    return result.model_copy(update={"ok": again.agrees, "reperformance": again})


def _verify_folder(case: Path, digest: str | None) -> Verified:
    checked = verify(case / "snapshot", digest)
    others = {each.name for each in case.iterdir()} - {"snapshot", "cache"}
    return Verified(
        **checked.model_dump(),
        sealed=False,
        digest_checked=digest is not None,
        snapshot_digest=checked.digest,
        not_covered=sorted(others),
    )


@contextmanager
def _in_folder(folder: CaseFolder) -> Iterator[Files]:
    def copy(name: str, into: IO[bytes]) -> None:
        with (folder.path / name).open("rb") as file:
            shutil.copyfileobj(file, into, archive.CHUNK)

    parts = [bag.SNAPSHOT + part.path for part in read_manifest(folder.snapshot).parts]
    with folder.locked():
        paths = {name: folder.path / name for name in (bag.SNAPSHOT_MANIFEST, *parts, *bag.RESULTS)}
        yield {name: path.stat().st_size for name, path in paths.items() if path.is_file()}, copy


@contextmanager
def _in_archive(path: Path) -> Iterator[Files]:
    with archive.opened(path) as opened:
        payload = root_of(path, opened) + bag.PAYLOAD
        members = {
            name: each
            for each in opened.infolist()
            if each.filename.startswith(payload) and not each.is_dir()
            if (name := each.filename.removeprefix(payload)).startswith(bag.SNAPSHOT)
            or name in bag.RESULTS
        }
        sizes = {name: each.file_size for name, each in members.items()}
        yield sizes, lambda name, into: archive.hash_member(opened, members[name], into)


def _copy(files: Files, case: Path, folder: Path) -> None:
    """Never the cache: whoever made the case could have put anything there."""
    sizes, copy = files
    if not sizes.keys() >= {*bag.RESULTS}:
        raise MemauditError(f"{case} has no finished scan, so there is none to re-perform.")
    needed = sum(sizes.values())
    if 2 * needed > shutil.disk_usage(folder).free:
        raise MemauditError(
            f"A copy of {case} needs {needed / 10**6:,.0f} MB, and as much to spare. "
            "Set TMPDIR to a folder with more room."
        )
    for name in sizes:
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                copy(name, file)
        except (FileExistsError, NotADirectoryError):
            raise MemauditError(f"{case} has two files in the place of {name!a}.") from None
