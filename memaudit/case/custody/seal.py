"""Writes a case as one zipped BagIt bag."""

import hashlib
import os
import stat
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from memaudit.case.custody import bag
from memaudit.case.custody.archive import CHUNK, MAX_MEMBERS, is_fit_name
from memaudit.case.custody.models import Seal
from memaudit.case.folder import KEY, SUMMARY, CaseFolder
from memaudit.documents import read_json
from memaudit.errors import MemauditError, first_line
from memaudit.reporting.summary import Summary
from memaudit.runtime.progress import Progress
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import read_manifest, sha256_of
from memaudit.snapshot.scratch import is_scratch, scratch_folder

_TAG_FILES = 4


def seal_case(folder: CaseFolder, target: Path, progress: Progress) -> Seal:
    """The bytes that are checked are the bytes that are stored, since each file is read once."""
    folder.check_output(target)
    if os.path.lexists(target):
        raise MemauditError(
            f"{target} already exists, and a seal is never overwritten. Choose a new name."
        )
    with folder.locked():
        names, left_out = _contents(folder.path)
        try:
            with explained(target), scratch_folder(target.parent) as scratch:
                draft = scratch / "bag.zip"
                draft.touch(mode=0o600)
                hashes = _write_bag(folder.path, names, draft, progress)
                _require_sound(folder, hashes)
                digest, size = sha256_of(draft), draft.stat().st_size
                draft.rename(target)
        except OSError as error:
            raise MemauditError(
                f"Cannot seal {folder.path} as {target}: {error.strerror or first_line(error)}. "
                "Check the paths and their permissions."
            ) from None
    return Seal(
        path=str(target),
        digest=digest,
        snapshot_digest=hashes[bag.SNAPSHOT_MANIFEST],
        files=len(names),
        size=size,
        has_results=SUMMARY in hashes,
        left_out=left_out,
    )


def _contents(case: Path) -> tuple[list[str], list[str]]:
    """The files to seal, and what stays out. Another case within this one has a cache too."""
    names, left_out, pending = [], [], [case]
    while pending:
        parent = pending.pop()
        for path in parent.iterdir():
            name, mode = path.relative_to(case).as_posix(), path.lstat().st_mode
            is_private = path.name in ("cache", KEY) and (parent / bag.SNAPSHOT_MANIFEST).exists()
            if is_private or is_scratch(path):
                left_out.append(name)
            elif stat.S_ISDIR(mode):
                pending.append(path)
            else:
                _require_fit(path, name, mode)
                names.append(name)
    if len(names) + _TAG_FILES > MAX_MEMBERS:
        raise MemauditError(
            f"{case} has more than {MAX_MEMBERS - _TAG_FILES:,} files. "
            "Move out those that are no part of the case."
        )
    return sorted(names), sorted(left_out)


def _require_fit(path: Path, name: str, mode: int) -> None:
    if not stat.S_ISREG(mode):
        raise MemauditError(f"{path} is a link or a device. Put the file there, or remove it.")
    if not is_fit_name(bag.ROOT + bag.PAYLOAD + name):
        raise MemauditError(
            f"Other tools would misread the name {str(path)!r}. "
            "Give it a short one without %, : or \\."
        )
    if name in (bag.SNAPSHOT_MANIFEST, SUMMARY) and path.stat().st_size > bag.MAX_DOCUMENT_BYTES:
        raise MemauditError(f"{path} is too large to verify. Audit the store in several cases.")


def _write_bag(case: Path, names: list[str], draft: Path, progress: Progress) -> dict[str, str]:
    """Without compression: Parquet has its own, and so nothing unpacks to more than it takes."""
    now = datetime.now(UTC)
    sizes = {name: (case / name).stat().st_size for name in names}
    total, done, hashes = sum(sizes.values()), 0, {}

    def member(name: str, size: int) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(bag.ROOT + name, now.timetuple()[:6])
        info.external_attr, info.file_size = (stat.S_IFREG | 0o600) << 16, size
        return info

    with zipfile.ZipFile(draft, "w") as archive:
        for name in names:
            digest = hashlib.sha256()
            with (
                (case / name).open("rb") as file,
                archive.open(member(bag.PAYLOAD + name, sizes[name]), "w") as stored,
            ):
                while chunk := file.read(CHUNK):
                    digest.update(chunk)
                    done += stored.write(chunk)
            hashes[name] = digest.hexdigest()
            progress("bytes", done, total)
        for name, content in bag.tag_files(hashes, done, now.date()).items():
            archive.writestr(member(name, len(content)), content)
    return hashes


def _require_sound(folder: CaseFolder, hashes: dict[str, str]) -> None:
    summary = read_json(Summary, folder.path / SUMMARY) if SUMMARY in hashes else None
    changes = bag.check_case(hashes, read_manifest(folder.snapshot), summary)
    for what, names in zip(("has changed", "is missing", "does not belong"), changes, strict=True):
        for name in names:
            is_evidence = name.startswith(bag.SNAPSHOT) and name != bag.SNAPSHOT_MANIFEST
            remedy = (
                "Run `memaudit verify` on it" if is_evidence else "Verify it, and scan it again"
            )
            raise MemauditError(f"Cannot seal {folder.path}: {name} {what}. {remedy}.")
