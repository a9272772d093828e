"""Writes a retrofit's folder from a case: the migration, the three plans and their report."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from memaudit.analysis.clusters.kinds import members
from memaudit.case import stages
from memaudit.case.folder import CaseFolder, drafting, refuse_to_overwrite, write_file
from memaudit.case.plan import save_plan
from memaudit.documents import to_json
from memaudit.errors import MemauditError
from memaudit.lineage.views import materialise_provenance
from memaudit.plans.select.request import RETROFIT_OPTIONS, Request, RetrofitOption
from memaudit.plans.select.selection import select_rows
from memaudit.policy.load import load_policy
from memaudit.policy.schema.retention import longest_ttl, why_too_short
from memaudit.reporting.formats import html
from memaudit.reporting.retrofit import retrofit_report
from memaudit.retrofit import options, recall
from memaudit.retrofit.migration import beside_files, migration_files, why_no_migration
from memaudit.retrofit.options_models import Migration, Option, Retrieval, Retrofit
from memaudit.runtime.limits import room_for_a_large_plan
from memaudit.runtime.progress import Progress
from memaudit.systems import built_in
from memaudit.text.mask import mask
from memaudit.version import __version__

_NEVER_SCANNED = (
    "The case was never scanned, so the default policy was used. "
    "For your own, run `memaudit scan --policy FILE` first."
)


def write_retrofit(
    case: CaseFolder,
    folder: Path,
    *,
    lineage_from: datetime | None,
    ttl_days: float | None,
    delete: bool,
    progress: Progress,
) -> Retrofit:
    if ttl_days is not None and not 0 < ttl_days < math.inf:
        raise MemauditError(f"--ttl-days takes a number of days above 0, not {ttl_days:g}.")
    case.check_output(folder)
    refuse_to_overwrite(folder, "a retrofit")
    scanned = case.is_scanned
    with room_for_a_large_plan(), _scan_at(case, lineage_from) as scan, drafting(folder) as draft:
        snapshot, summary = scan.snapshot, scan.summary
        migration = _write_migration(scan, draft, ttl_days or longest_ttl(scan.policy))
        materialise_provenance(snapshot)
        retrieval = recall.describe_records(snapshot)
        measured = []
        for done, name in enumerate(RETROFIT_OPTIONS):
            progress("plans", done, len(RETROFIT_OPTIONS))
            measured.append(_write_option(scan, name, case.path, folder, draft, retrieval, delete))
        result = Retrofit(
            tool_version=__version__,
            snapshot_digest=snapshot.digest,
            snapshot_at=snapshot.manifest.started_at,
            stores=[mask(store.location) for store in snapshot.manifest.stores],
            policy_version=scan.policy.version,
            scanned=scanned,
            today=options.count_today(snapshot),
            options=measured,
            retrieval=retrieval,
            migration=migration,
            warnings=([] if scanned else [_NEVER_SCANNED])
            + list(_on_retention(migration, longest_ttl(scan.policy)))
            + options.blind_spots(snapshot, summary.rules),
            boundary=summary.boundary,
        )
        write_file(draft / "retrofit.json", to_json(result))
        write_file(draft / "report.html", html.render(retrofit_report(result, folder)))
    return result


@contextmanager
def _scan_at(case: CaseFolder, lineage_from: datetime | None) -> Iterator[stages.Scan]:
    """Findings can depend on the boundary, so another one needs a scan of its own."""
    if lineage_from is None:
        with stages.scanned(case, or_default=True) as scan:
            yield scan
        return
    policy, as_of = load_policy(), None
    if case.is_scanned:
        with case.locked():
            summary, policy = case.results()
        as_of = summary.as_of
    with stages.opened(case) as snapshot:
        yield stages.unsaved_scan(snapshot, policy, lineage_from, as_of)


def _write_migration(scan: stages.Scan, draft: Path, ttl_days: float | None) -> Migration:
    manifest, lineage_from = scan.snapshot.manifest, scan.summary.lineage_from
    read = {store.system for store in manifest.stores}
    adapted = [each.name for each in built_in() if each.has_adapter and each.name in read]
    if not (reason := why_no_migration(manifest)):
        files = migration_files(manifest, lineage_from=lineage_from, ttl_days=ttl_days)
    elif adapted and all(recipe.kind != "table" for recipe in manifest.recipes.values()):
        files, ttl_days = beside_files(adapted[0], lineage_from=lineage_from), None
    else:
        return Migration(files=[], why_none=reason, lineage_from=None, ttl_days=None)
    for name, content in files.items():
        write_file(draft / name, content)
    return Migration(files=list(files), why_none=None, lineage_from=lineage_from, ttl_days=ttl_days)


def _on_retention(migration: Migration, policy_ttl: float | None) -> Iterator[str]:
    if "retention.sql" not in migration.files or migration.ttl_days is None:
        return
    if warning := why_too_short(migration.ttl_days):
        yield warning
    if policy_ttl and migration.ttl_days < policy_ttl:
        yield (
            f"--ttl-days is below the policy's longest TTL of {policy_ttl:g} days, so an audit "
            "under this policy will report what retention.sql drops as log-entries-removed."
        )


def _write_option(
    scan: stages.Scan,
    name: RetrofitOption,
    case: Path,
    folder: Path,
    draft: Path,
    retrieval: Retrieval,
    delete: bool,
) -> Option:
    snapshot = scan.snapshot
    request = Request(retrofit_option=name, delete=delete)
    with snapshot.scope():  # Each option can select most of the store.
        selection = select_rows(snapshot, request, partial(members, snapshot), scan.policy)
        plan = save_plan(snapshot, request, selection, case, folder / name, into=draft / name)
        return options.measure(snapshot, name, plan, selection.targets, scan.policy, retrieval)
