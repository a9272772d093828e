"""The files of a case: making the folder, the lock and the scan's results."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memaudit.case.custody.activity import ACTIVITY
from memaudit.documents import read_json
from memaudit.errors import MemauditError, first_line
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import CHECKED_BEFORE
from memaudit.reporting.summary import Summary
from memaudit.snapshot.failures import explained
from memaudit.snapshot.manifest import MANIFEST, sha256_of
from memaudit.snapshot.reader import cache_folder
from memaudit.snapshot.scratch import scratch_folder, undone_on_failure

FINDINGS, SUMMARY, POLICY = "findings.parquet", "summary.json", "policy.resolved.json"
KEY = "redaction.key"
_LOCK_SECONDS = 600


class CaseFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.snapshot = path / "snapshot"
        self.findings = path / FINDINGS
        self.report = path / "report.html"
        self._cache = path / "cache"
        self._lock = self._cache / "lock"
        # Tells a killed snapshot, which may be cleared away, from evidence that lost its manifest.
        self._acquiring = self._cache / "acquiring"

    @contextmanager
    def creating(self) -> Iterator[Path]:
        """Claim the folder and yield its scratch space. A failure leaves things as they were."""
        existed = self.path.exists()
        self._require_vacant()
        with explained(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._cache.mkdir(mode=0o700, exist_ok=True)
            with self._holding(0, f"Another run is writing {self.path}. Choose a new folder."):
                self._require_vacant()
                with undone_on_failure(lambda: self._clear(keep_folder=existed)):
                    self._acquiring.touch()
                    shutil.rmtree(self.snapshot, ignore_errors=True)
                    self.snapshot.mkdir(mode=0o700)
                    with scratch_folder(self._cache) as scratch:
                        yield scratch
                    self._acquiring.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep scans apart from each other and from readers. Read-only media need no lock.

        A thread that holds the lock may take it again.
        """
        if cache_folder(self.path) is None:
            yield
            return
        busy = f"Another run is using {self.path}. Wait for it to end."
        with explained(self.path), self._holding(_LOCK_SECONDS, busy):
            yield

    @contextmanager
    def replacing_results(self) -> Iterator[Path]:
        """Yield a folder in which to write a scan's three files, then swap them in."""
        if cache_folder(self.path) is None:
            raise MemauditError(
                f"{self.path} is read-only or full. Copy the case to scan it again."
            )
        with self.locked(), scratch_folder(self._cache) as draft:
            yield draft
            # They describe the scan before, so a kill must not leave them beside the new findings.
            for stale in (self.report, self.path / SUMMARY):
                stale.unlink(missing_ok=True)
            for name in (FINDINGS, POLICY, SUMMARY):
                (draft / name).replace(self.path / name)

    @property
    def is_scanned(self) -> bool:
        """Also in the middle of a swap, so that nothing falls back on the default policy then."""
        return self.findings.exists() or (self.path / SUMMARY).exists()

    def results(self) -> tuple[Summary, Policy]:
        """The summary holds the hashes of the other files, so results are never mixed."""
        if not self.is_scanned:
            raise MemauditError(f"{self.path} has not been scanned. Run `memaudit scan` on it.")
        if not (self.path / SUMMARY).exists():
            raise MemauditError(f"The last scan of {self.path} did not end. Scan the case again.")
        summary = read_json(Summary, self.path / SUMMARY)
        for name in self.mismatches(summary):
            raise MemauditError(
                f"{self.path / name} does not belong with {SUMMARY}. Scan the case again."
            )
        return summary, read_json(Policy, self.path / POLICY, CHECKED_BEFORE)

    def mismatches(self, summary: Summary) -> Iterator[str]:
        """The files that are not those which the summary was made with."""
        expected = {
            FINDINGS: summary.findings_sha256,
            POLICY: summary.policy_sha256,
            f"snapshot/{MANIFEST}": summary.snapshot_digest,
        }
        for name, digest in expected.items():
            if not (self.path / name).is_file() or sha256_of(self.path / name) != digest:
                yield name

    def check_output(self, path: Path) -> None:
        """An output must not land on the evidence, or on the results that describe it."""
        target, case = path.resolve(), self.path.resolve()
        own_files = [case / name for name in (FINDINGS, SUMMARY, POLICY, ACTIVITY)]
        if target.is_relative_to(case / "snapshot") or target in own_files:
            raise MemauditError(f"{path} is part of the case. Choose another place for the output.")

    @contextmanager
    def _holding(self, seconds: float, if_busy: str) -> Iterator[None]:
        try:
            held = FileLock(self._lock.resolve(), mode=0o600, is_singleton=True).acquire(seconds)
        except Timeout:
            raise MemauditError(if_busy) from None
        with held:
            yield

    def _require_vacant(self) -> None:
        """A snapshot that was begun and never sealed does not count."""
        if (self.snapshot / MANIFEST).exists():
            raise MemauditError(
                f"{self.path} already exists, and a case is never overwritten. "
                "Choose a new folder, or run `memaudit scan` on this one."
            )
        is_begun = self._acquiring.exists()
        ours = {self._cache, self.snapshot} if is_begun else {self._cache}
        found = {*self.path.glob("*"), *([] if is_begun else self._cache.glob("*"))}
        if not self._cache.is_dir() or found - ours - {self._lock}:
            refuse_to_overwrite(self.path, "a case")

    def _clear(self, *, keep_folder: bool) -> None:
        for made in [self.snapshot, self._cache] if keep_folder else [self.snapshot, self.path]:
            shutil.rmtree(made, ignore_errors=True)


def refuse_to_overwrite(folder: Path, what: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MemauditError(
            f"{folder} already exists, and {what} is never overwritten. Choose a new folder."
        )


def write_file(path: Path, content: str | Iterable[bytes]) -> None:
    """Whole or not at all."""
    chunks = [content.encode()] if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    final = path.resolve()
    try:
        with explained(path), scratch_folder(final.parent) as scratch:
            with (scratch / final.name).open("wb") as file:
                file.writelines(chunks)
            (scratch / final.name).replace(final)
    except OSError as error:
        raise MemauditError(
            f"Cannot write {path}: {error.strerror or first_line(error)}. "
            "Check the path and its permissions."
        ) from None


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yield an owner-only draft, which becomes `folder` only if all goes well."""
    with explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder.parent) as draft:
            yield draft
            try:
                with suppress(FileNotFoundError):
                    folder.rmdir()
                draft.rename(folder)
            except OSError:
                refuse_to_overwrite(folder, "another run's output")
                raise
