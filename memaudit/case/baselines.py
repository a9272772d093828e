"""An earlier scan to compare with. It needs no snapshot, but the log is best compared with one."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from memaudit.case.folder import FINDINGS, SUMMARY, CaseFolder
from memaudit.documents import Document, FormatOne, read_json
from memaudit.errors import MemauditError
from memaudit.lineage.boundary import removed_entries
from memaudit.lineage.boundary.log_progress import LogMark
from memaudit.policy.schema.retention import kept_since
from memaudit.reporting.summary import Summary
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.recipes import TableRecipe
from memaudit.snapshot.verify import verify
from memaudit.text.mask import mask
from memaudit.text.urls import is_url, without_credentials
from memaudit.text.wording import when

STAMP_KEY = "memaudit.stamp"

_COMPARED = [
    *("finding_id", "rule_id", "severity", "subject_kind", "subject", "state"),
    *("suppressed", "reported_rows", "reported_users"),
]
_WITNESS = "left(sha256(memory_id || content_sha256), 16)"
_WITNESSES = f"""
SELECT {_WITNESS} FROM (
    SELECT memory_id, content_sha256 FROM memories WHERE content_sha256 NOT NULL
    ORDER BY content_sha256, memory_id LIMIT 64
) ORDER BY 1
"""


class Stamp(Document):
    """What a later scan must know of the snapshot. It is kept in the findings' metadata.

    `witnesses` are hashes of a few rows, by which the store is known under another path.
    """

    format: FormatOne = 1
    taken_at: datetime
    locations: list[str]
    witnesses: list[str]
    log: LogMark
    tally: list[removed_entries.Span] = []


def stamp_of(snapshot: Snapshot, log: LogMark) -> Stamp:
    return Stamp(
        taken_at=snapshot.manifest.started_at,
        locations=_locations(snapshot),
        witnesses=snapshot.frame(_WITNESSES).to_series().to_list(),
        log=log,
        tally=removed_entries.tally_log(snapshot),
    )


class Baseline(NamedTuple):
    path: Path
    summary: Summary
    stamp: Stamp
    findings: pa.Table

    def doubts_before(self, stores: Sequence[str]) -> list[str]:
        """What can be said from the names of the stores, before they are read."""
        is_same = any(_overlap(store, was) for store in stores for was in self.stamp.locations)
        return [] if is_same else [self._elsewhere]

    def check_against(self, snapshot: Snapshot) -> list[str]:
        """Refuses a baseline that cannot speak for this snapshot. Returns any doubts."""
        self.require_before(snapshot.manifest.started_at)
        if set(self.stamp.locations) & set(_locations(snapshot)):
            return []
        has_witness = snapshot.value(
            f"SELECT EXISTS (FROM memories WHERE list_contains($rows::VARCHAR[], {_WITNESS}))",
            rows=self.stamp.witnesses,
        )
        if self.stamp.witnesses and not has_witness:
            raise MemauditError(
                f"The baseline {self.path} is of another store ({self._stores}): none of its "
                "sampled rows is in this one. Scan this case with another baseline, or none."
            )
        return [self._elsewhere]

    def removed_from(self, snapshot: Snapshot, ttl_days: float | None) -> Relation | None:
        """The entries of its log that the `snapshot` lacks. None if it had no log."""
        if not self.stamp.log.entries:
            return None
        purge, folder = _purge(snapshot.manifest, ttl_days), CaseFolder(self.path).snapshot
        if not folder.exists():
            first_at = self.summary.boundary.first_logged_write
            spans = self.stamp.tally or removed_entries.spans_of(snapshot, self.stamp.log, first_at)
            return removed_entries.compare_counts(snapshot, spans, purge)
        checked = verify(folder, self.summary.snapshot_digest)
        if altered := checked.changed + checked.missing:
            raise MemauditError(
                f"The baseline's {folder / altered[0]} has changed. Scan with another baseline."
            )
        with Snapshot(folder) as earlier:
            entries = removed_entries.entries_of(earlier, snapshot.manifest)
        return removed_entries.compare_entries(snapshot, earlier.manifest, entries, purge)

    def require_before(self, instant: datetime) -> None:
        if self.stamp.taken_at > instant:
            raise MemauditError(
                f"The baseline {self.path} ({when(self.stamp.taken_at)}) is later than this "
                f"snapshot ({when(instant)}). Give the earlier case as --baseline."
            )

    @property
    def _stores(self) -> str:
        return ", ".join(self.stamp.locations)

    @property
    def _elsewhere(self) -> str:
        return "The baseline was read from another place. Check that it is of the same store."


def load_baseline(path: Path, case: Path) -> Baseline:
    if path.resolve() == case.resolve():
        raise MemauditError(f"{case} cannot be its own baseline. Give an earlier case.")
    if not path.is_dir():
        raise MemauditError(
            f"The baseline {path} is not a folder. Give an earlier case, or on a first run none."
        )
    if not (path / SUMMARY).exists():
        raise MemauditError(
            f"The baseline {path} has no {SUMMARY}. Give a case that has been scanned."
        )
    summary = read_json(Summary, path / SUMMARY)
    damaged = MemauditError(
        f"The baseline's {path / FINDINGS} does not belong with its {SUMMARY}. "
        "Scan that case again, or give another."
    )
    # Read once, so that what is compared is what was hashed.
    content = (path / FINDINGS).read_bytes() if (path / FINDINGS).is_file() else b""
    if hashlib.sha256(content).hexdigest() != summary.findings_sha256:
        raise damaged
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        stamp = Stamp.model_validate_json((file.metadata.metadata or {})[STAMP_KEY.encode()])
        baseline = Baseline(path, summary, stamp, file.read(_COMPARED))
    except (pa.ArrowException, KeyError, ValidationError):
        raise damaged from None
    if len(baseline.findings) != summary.counts.findings + summary.counts.suppressed:
        raise damaged
    baseline.require_before(datetime.now(UTC))
    return baseline


def _purge(manifest: Manifest, ttl_days: float | None) -> removed_entries.Purge:
    """Ages count from the snapshot's own time, which no --as-of changes."""
    from memaudit.retrofit.sql.base import can_spell_ids

    tables = map(TableRecipe.of, filter(TableRecipe.describes, manifest.recipes.values()))
    logs = [
        (recipe, recipe.mapped.sections["writes"])
        for recipe in tables
        if recipe.mapped and "writes" in recipe.mapped.sections
    ]
    return removed_entries.Purge(
        surely_before=kept_since(manifest.started_at, ttl_days),
        perhaps_before=kept_since(manifest.started_at, ttl_days or 0),
        takes_named=all(can_spell_ids(recipe.keys) for recipe, _ in logs),
        erasure_deletes=any("rule_hits" not in log.columns for _, log in logs),
    )


def _locations(snapshot: Snapshot) -> list[str]:
    return [mask(store.location) for store in snapshot.manifest.stores]


def _overlap(store: str, location: str) -> bool:
    """A store given as a folder is recorded as the files in it, and the other way round."""
    if is_url(store):
        return mask(without_credentials(store)).partition("?")[0] == location.partition("?")[0]
    given, was = Path(store).resolve(), Path(location).resolve()
    return given.is_relative_to(was) or was.is_relative_to(given)
