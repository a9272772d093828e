"""Checks a snapshot's files against its manifest."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memaudit.documents import Document
from memaudit.errors import MemauditError
from memaudit.runtime.limits import budget
from memaudit.snapshot.manifest import MANIFEST, read_manifest, sha256_of


class Verification(Document):
    """`digest` is the hash of the manifest, which holds the hash of everything else."""

    ok: bool
    digest: str
    checked: int
    changed: list[str]
    missing: list[str]
    added: list[str]


def verify(folder: Path, expected_digest: str | None = None) -> Verification:
    expected = {part.path: part.sha256 for part in read_manifest(folder).parts}
    digest = sha256_of(folder / MANIFEST)
    present = {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }
    to_hash = sorted(name for name in expected if (folder / name).is_file())
    with ThreadPoolExecutor(budget().cores) as pool:
        hashes = pool.map(sha256_of, [folder / name for name in to_hash])
        changed = [
            name for name, found in zip(to_hash, hashes, strict=True) if found != expected[name]
        ]
    if expected_digest is not None and digest != expected_digest.strip().lower():
        changed.insert(0, MANIFEST)
    missing = sorted(expected.keys() - set(to_hash))
    added = sorted(present - expected.keys() - {MANIFEST})
    return Verification(
        ok=not (changed or missing or added),
        digest=digest,
        checked=len(to_hash) + 1,
        changed=changed,
        missing=missing,
        added=added,
    )


def verify_or_refuse(folder: Path, expected_digest: str | None = None) -> Verification:
    """Nothing is to be concluded from a snapshot that has changed. An added file is not read."""
    checked = verify(folder, expected_digest)
    if altered := checked.changed + checked.missing:
        raise MemauditError(
            f"The snapshot's {altered[0]} has changed. Run `memaudit verify` on the case."
        )
    return checked
