"""Checks a sealed case: the file against its digest, and its members against each other."""

import io
import json
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from memaudit.case.custody import archive, bag
from memaudit.case.custody.archive import RefusedError
from memaudit.case.custody.models import Verified
from memaudit.case.folder import SUMMARY
from memaudit.documents import D, validate
from memaudit.errors import MemauditError
from memaudit.reporting.summary import Summary
from memaudit.snapshot.manifest import Manifest, sha256_of


def verify_sealed(path: Path, expected_digest: str | None) -> Verified:
    """An archive that cannot be read is an error, unless the digest already shows it changed."""
    expected = None if expected_digest is None else expected_digest.strip().lower()
    changes, hashes, faults = bag.Changes([], [], []), {}, []
    with ThreadPoolExecutor(1) as pool:
        hashing = pool.submit(sha256_of, path)
        try:
            with archive.opened(path) as opened:
                sealed = _Bag(path, opened)
                changes, hashes = sealed.check(), sealed.hashes
        except MemauditError as error:
            if expected is None or expected == hashing.result():
                raise
            faults.append(str(error))
        digest = hashing.result()
    snapshot_digest = hashes.get(bag.PAYLOAD + bag.SNAPSHOT_MANIFEST)
    if expected not in (None, digest):
        is_mixed_up = expected == snapshot_digest
        hint = " That is the digest of its snapshot: give the one that `seal` printed."
        faults.insert(0, "The file does not have the given digest." + hint * is_mixed_up)
    return Verified(
        ok=not (faults or any(changes)),
        digest=digest,
        checked=len(hashes),
        **changes._asdict(),
        sealed=True,
        digest_checked=expected is not None,
        snapshot_digest=snapshot_digest,
        faults=faults,
    )


class _Bag:
    """Names are relative to the bag's root, whatever that folder is called."""

    def __init__(self, path: Path, opened: zipfile.ZipFile) -> None:
        self._path, self._archive = path, opened
        self.root = root_of(path, opened)
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._strays: list[str] = []
        for each in opened.infolist():
            name = each.filename.removeprefix(self.root)
            if each.is_dir():
                continue
            if name in self._members or not each.filename.startswith(self.root):
                self._strays.append(name)
            else:
                self._members[name] = each
        self.hashes: dict[str, str | None] = {}

    def check(self) -> bag.Changes:
        self.hashes = {
            name: archive.hash_member(self._archive, each) for name, each in self._members.items()
        }
        changes = self._check_bag()
        if any(changes):
            return changes
        if (found := bag.format_of(self._read(bag.INFO))) != bag.FORMAT:
            if found is None:
                raise RefusedError(self._path, "it is a bag that `memaudit seal` did not make")
            raise MemauditError(f"{self._path} is a seal of format {found}. Upgrade memaudit.")
        return self._check_case()

    def _check_bag(self) -> bag.Changes:
        expected: dict[str, str] = {}
        for name in (bag.PAYLOAD_MANIFEST, bag.TAG_MANIFEST):
            if name not in self.hashes:
                return bag.Changes([], [name], [])
            listed, of_payload = bag.parse_listing(self._read(name)), name == bag.PAYLOAD_MANIFEST
            if not listed or any(each.startswith(bag.PAYLOAD) != of_payload for each in listed):
                return bag.Changes([name], [], [])
            expected |= listed
        found = {name: each for name, each in self.hashes.items() if name != bag.TAG_MANIFEST}
        changed, missing, added = bag.compare(expected, found)
        return bag.Changes(changed, missing, sorted({*added, *self._strays}))

    def _check_case(self) -> bag.Changes:
        """A forger who rewrote the bag's manifests may have left the case's own hashes."""
        found = {
            name.removeprefix(bag.PAYLOAD): each
            for name, each in self.hashes.items()
            if name.startswith(bag.PAYLOAD)
        }
        manifest = self._document(Manifest, bag.SNAPSHOT_MANIFEST)
        summary = self._document(Summary, SUMMARY) if SUMMARY in found else None
        changes = bag.check_case(found, manifest, summary)
        return bag.Changes(*([bag.PAYLOAD + name for name in names] for names in changes))

    def _document(self, model: type[D], name: str) -> D:
        try:
            content = json.loads(self._read(bag.PAYLOAD + name))
        except (ValueError, RecursionError):
            raise RefusedError(self._path, f"its {name} is damaged") from None
        return validate(model, content, self._path / name)

    def _read(self, name: str) -> bytes:
        """Nothing, if it is damaged."""
        if name not in self._members:
            raise RefusedError(self._path, f"it has no {name}")
        if self._members[name].file_size > bag.MAX_DOCUMENT_BYTES:
            raise RefusedError(self._path, f"its {name} is over {bag.MAX_DOCUMENT_BYTES >> 20} MiB")
        content = io.BytesIO()
        is_whole = archive.hash_member(self._archive, self._members[name], content)
        return content.getvalue() if is_whole else b""


def root_of(path: Path, opened: zipfile.ZipFile) -> str:
    """The folder that has the most tag files, with its slash. A bag may be zipped from within."""
    tags = (bag.DECLARATION, bag.INFO, bag.PAYLOAD_MANIFEST, bag.TAG_MANIFEST)
    roots = Counter(
        name.removesuffix(PurePosixPath(name).name)
        for name in opened.namelist()
        if name.count("/") <= 1 and PurePosixPath(name).name in tags
    )
    if not roots:
        raise RefusedError(path, "it holds no BagIt bag")
    return roots.most_common(1)[0][0]
