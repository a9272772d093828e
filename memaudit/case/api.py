"""The public API. Each method is one command, and returns what its `--json` prints.

A method imports the layers that only it needs, since loading all takes longer than most queries.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, overload

import memaudit.preload  # noqa: F401
from memaudit.analysis.search import Scope
from memaudit.case import stages
from memaudit.case.arguments import StrPath, as_path, as_stores, as_strings, in_utc
from memaudit.case.custody.activity import logged, logs_calls
from memaudit.case.explore import listings
from memaudit.case.explore.query import run_query
from memaudit.case.explore.semantic import SemanticSearch
from memaudit.case.folder import CaseFolder, refuse_to_overwrite
from memaudit.case.integrity import require_intact, verifying
from memaudit.case.report.request import Kind, ReportRequest
from memaudit.case.scan import scan_case, scan_request
from memaudit.case.selecting import as_request
from memaudit.errors import MemauditError
from memaudit.lineage.boundary.compute import Boundary, find_boundary
from memaudit.reporting.formats import Format, format_of
from memaudit.snapshot.manifest import MANIFEST, Manifest, read_manifest, sha256_of

if TYPE_CHECKING:
    import polars as pl

    from memaudit.case.arguments import Stores
    from memaudit.case.custody.models import Seal, Verified
    from memaudit.case.report.write import Report
    from memaudit.connectors.ingest.times import DateOrder
    from memaudit.lineage.trace.models import SharedTrace, Trace
    from memaudit.plans.models import Plan
    from memaudit.plans.recheck.models import Recheck
    from memaudit.policy.schema.suppression import Suppression
    from memaudit.reporting.incident.models import AuditReport
    from memaudit.reporting.summary import Summary
    from memaudit.retrofit.options_models import Retrofit
    from memaudit.runtime.progress import Progress

Target = StrPath | BinaryIO | None

Ids = list[str] | tuple[str, ...]


def silent(label: str, done: int, total: int | None) -> None:
    pass


@logs_calls
class Case:
    """A folder with a snapshot of one store, and what has been found in it."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._folder = CaseFolder(self.path)
        self.manifest: Manifest = read_manifest(self._folder.snapshot)
        self.digest = sha256_of(self._folder.snapshot / MANIFEST)

    def __repr__(self) -> str:
        return f"Case({str(self.path)!r})"

    @classmethod
    @logged
    def create(
        cls,
        stores: Stores,
        path: StrPath,
        *,
        mapping: StrPath | None = None,
        timezone: str | None = None,
        date_order: DateOrder | None = None,
        encoding: str | None = None,
        recalls: StrPath | None = None,
        registry: StrPath | None = None,
        ticket: str | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Snapshot a store, or the parts of one, into a new case."""
        from memaudit.connectors.acquire import Options, acquire
        from memaudit.lineage.evidence import load_registry
        from memaudit.lineage.link.run import link
        from memaudit.systems import built_in

        folder = CaseFolder(Path(path))
        declared = None if registry is None else load_registry(registry)
        options = Options(
            built_in(),
            link,
            as_path(mapping),
            timezone,
            date_order,
            ticket,
            encoding,
            as_path(recalls),
            declared,
        )
        with folder.creating() as scratch:
            acquire(as_stores(stores), folder.snapshot, scratch, options, progress)
        return cls(path)

    def verify(
        self, digest: str | None = None, *, reperform: bool = False, progress: Progress = silent
    ) -> Verified:
        """Check the snapshot against its manifest, and the manifest against `digest` if given.

        That leaves out the results. `reperform` scans a copy of the case again, and compares them.
        """
        from memaudit.case.custody.verify import verify_case

        return verify_case(self.path, digest, progress, reperform=reperform)

    def seal(self, path: StrPath, *, progress: Progress = silent) -> Seal:
        """Write the case as one new file, with one digest. `memaudit.verify` checks that file."""
        from memaudit.case.custody.seal import seal_case

        return seal_case(self._folder, Path(path), progress)

    def scan(
        self,
        policy: StrPath | None = None,
        *,
        lineage_from: datetime | None = None,
        as_of: datetime | None = None,
        baseline: StrPath | None = None,
        classifier: bool | StrPath = False,
        harmful_labels: Sequence[str] = (),
        classifier_threshold: float | None = None,
        progress: Progress = silent,
    ) -> Summary:
        """Re-score the snapshot, replacing the results of any earlier scan.

        With `baseline`, an earlier case of the store, the findings that it lacks are marked new.
        `classifier` adds a model's opinion: memaudit's own if True, else a name or a folder.
        """
        request = scan_request(
            self.path,
            policy,
            lineage_from,
            as_of,
            baseline,
            classifier,
            harmful_labels,
            classifier_threshold,
        )
        require_intact(self._folder)
        return scan_case(self._folder, request, progress)

    def findings(self) -> pl.DataFrame:
        return self.query("FROM findings", show_secrets=True)  # They are stored masked.

    def suppress(
        self, finding_id: str, *, policy: StrPath, reason: str, owner: str, expires: date
    ) -> Suppression:
        """Add or renew an entry in the policy's suppressions file. The next scan applies it."""
        from memaudit.case.suppress import suppress

        return suppress(
            self._folder, finding_id, Path(policy), reason=reason, owner=owner, expires=expires
        )

    def boundary(self, lineage_from: datetime | None = None) -> Boundary:
        """That of the last scan, if there was one and `lineage_from` is not given."""
        if self._folder.is_scanned and lineage_from is None:
            with self._folder.locked():
                return self._folder.results()[0].boundary
        with stages.opened(self._folder) as snapshot:
            return find_boundary(snapshot, in_utc(lineage_from))

    def clusters(
        self,
        by: str = "source",
        *,
        limit: int | None = None,
        model: str | None = None,
        everything: bool = False,
        show_secrets: bool = False,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """Populations by source, uri, host, text or meaning, widest first."""
        with stages.opened(self._folder) as snapshot:
            if by == "meaning":
                semantic = SemanticSearch(snapshot, self.path, model, everything, progress)
                found = semantic.clusters(limit)
            else:
                found = listings.list_clusters(snapshot, by, limit)
        return listings.masked(found, show_secrets)

    def members(
        self,
        cluster_id: str,
        *,
        limit: int | None = None,
        model: str | None = None,
        everything: bool = False,
        show_secrets: bool = False,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """The rows of one cluster, or of one grouped finding, oldest first."""
        with stages.opened(self._folder) as snapshot:
            semantic = SemanticSearch(snapshot, self.path, model, everything, progress)
            return listings.list_members(
                snapshot, semantic.members(cluster_id), limit, show_secrets
            )

    def search(
        self,
        text: str,
        *,
        similar: bool = False,
        user: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
        model: str | None = None,
        everything: bool = False,
        show_secrets: bool = False,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """Where `text` occurs, or with `similar`, the memories that mean the same."""
        scope = Scope(user, in_utc(since), in_utc(until))
        if similar and any(scope):
            raise MemauditError("--user, --since and --until do not go with --similar.")
        with stages.opened(self._folder) as snapshot:
            if not similar:
                return listings.list_matches(snapshot, text, scope, limit, show_secrets)
            semantic = SemanticSearch(snapshot, self.path, model, everything, progress)
            found = semantic.similar(text, limit)
        return listings.masked(found, show_secrets)

    def explain(
        self,
        text: str,
        *,
        question: str | None = None,
        user: str | None = None,
        at: datetime | None = None,
        similar: bool = False,
        model: str | None = None,
        limit: int = 10,
        show_secrets: bool = False,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """The memories behind something that the agent said or did, best first."""
        from memaudit.case.explore.explain import explain_answer

        with stages.opened(self._folder) as snapshot:
            semantic = (
                SemanticSearch(snapshot, self.path, model, False, progress) if similar else None
            )
            return explain_answer(
                snapshot,
                text,
                question,
                user,
                in_utc(at),
                limit=limit,
                semantic=semantic,
                show_secrets=show_secrets,
            )

    def sweep(
        self,
        indicators: StrPath,
        *others: Case | StrPath,
        show_secrets: bool = False,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """Where the indicators of a file occur, in this case and the `others`.

        Whatever could not be searched, or searched for, is named in a warning.
        """
        from memaudit.case.explore.sweep import sweep_cases

        cases = [each.path if isinstance(each, Case) else Path(each) for each in (self, *others)]
        found = sweep_cases(cases, Path(indicators), progress, show_secrets=show_secrets)
        for gap in found.gaps:
            warnings.warn(gap, stacklevel=3)
        return found.hits

    def query(self, sql: str, *, show_secrets: bool = False) -> pl.DataFrame:
        """Run one SELECT over the snapshot's tables, the lineage views and the findings."""
        with stages.queryable(self._folder, sql) as snapshot:
            return run_query(snapshot, sql, show_secrets=show_secrets)

    @overload
    def trace(
        self, memory_id: str, *, report: StrPath | None = None, show_secrets: bool = False
    ) -> Trace: ...

    @overload
    def trace(
        self, memory_id: Ids, *, report: StrPath | None = None, show_secrets: bool = False
    ) -> SharedTrace: ...

    def trace(
        self, memory_id: str | Ids, *, report: StrPath | None = None, show_secrets: bool = False
    ) -> Trace | SharedTrace:
        """Attribute one memory, or a list of them by the sources that their conversations share.

        With `report`, also write the trace there as HTML.
        """
        from memaudit.case.explore.trace import trace_memories, trace_memory

        page = as_path(report)
        if isinstance(memory_id, str):
            return trace_memory(self._folder, memory_id, page, show_secrets=show_secrets)
        return trace_memories(self._folder, list(memory_id), page, show_secrets=show_secrets)

    def timeline(
        self,
        path: Target = None,
        *,
        format: str | None = None,
        after: Case | StrPath | None = None,
        limit: int | None = None,
        model: str | None = None,
        everything: bool = False,
        show_secrets: bool = False,
        **selectors: Any,
    ) -> pl.DataFrame:
        """The first `limit` events of the rows that `plan` would cover, or of the whole case.

        With `path`, a file or a binary stream, all of them are written there.
        """
        from memaudit.case.explore.timeline import timeline_of

        later = after if isinstance(after, Case | None) else Case(after)
        return timeline_of(
            self._folder,
            as_request(**selectors),
            lambda snapshot: SemanticSearch(snapshot, self.path, model, everything, silent).members,
            after=later._folder if later else None,
            output=Path(path) if isinstance(path, str | os.PathLike) else path,
            format=format,
            limit=limit,
            show_secrets=show_secrets,
        )

    def plan(
        self,
        path: StrPath,
        *,
        sources: str | Sequence[str] = (),
        uris: str | Sequence[str] = (),
        hosts: str | Sequence[str] = (),
        sessions: str | Sequence[str] = (),
        rules: str | Sequence[str] = (),
        memories: str | Sequence[str] = (),
        ids_from: StrPath | None = None,
        matches: str | Sequence[str] = (),
        clusters: str | Sequence[str] = (),
        all_free_text: bool = False,
        before_lineage: bool = False,
        users: str | Sequence[str] = (),
        tenants: str | Sequence[str] = (),
        since: datetime | None = None,
        until: datetime | None = None,
        exclude: str | Sequence[str] = (),
        delete: bool = False,
        erase: bool = False,
        include_inferred: bool = False,
        model: str | None = None,
        everything: bool = False,
    ) -> Plan:
        """Write a revocation plan into the new folder `path`. Nothing is run.

        With `erase`, it removes the one person in `users` from every place, and has no rollback.
        """
        folder = Path(path)
        self._folder.check_output(folder)
        refuse_to_overwrite(folder, "a plan")
        with verifying(self._folder):
            from memaudit.case.plan import write_erasure, write_plan

        request = as_request(
            sources=sources,
            uris=uris,
            hosts=hosts,
            sessions=sessions,
            rules=rules,
            memories=memories,
            matches=matches,
            clusters=clusters,
            ids_from=ids_from,
            all_free_text=all_free_text,
            before_lineage=before_lineage,
            users=users,
            tenants=tenants,
            since=since,
            until=until,
            exclude=exclude,
            delete=delete,
            include_inferred=include_inferred,
        )
        if erase:
            return write_erasure(self._folder, folder, request)
        return write_plan(
            self._folder,
            folder,
            request,
            lambda snapshot: SemanticSearch(snapshot, self.path, model, everything, silent).members,
        )

    def recheck(
        self, plan: StrPath, *, accept_removals: bool = False, accept_review: bool = False
    ) -> Recheck:
        """Did the plan in the folder `plan` hold in this, a later snapshot of its store?"""
        from memaudit.case.plan import recheck_plan

        require_intact(self._folder)
        return recheck_plan(
            self._folder, Path(plan), accept_removals=accept_removals, accept_review=accept_review
        )

    def diff(self, later: Case | StrPath, *, show_secrets: bool = False) -> pl.DataFrame:
        """The memories that were added, changed, removed or returned from this case to `later`."""
        from memaudit.analysis.diff import compare

        later = later if isinstance(later, Case) else Case(later)
        require_intact(self._folder)
        require_intact(later._folder)
        with stages.masking(self._folder, later._folder):
            return compare(self._folder.snapshot, later._folder.snapshot, show_secrets=show_secrets)

    def retrofit(
        self,
        path: StrPath,
        *,
        lineage_from: datetime | None = None,
        ttl_days: float | None = None,
        delete: bool = False,
        progress: Progress = silent,
    ) -> Retrofit:
        """Write a migration and three plans for the old rows into the new folder `path`."""
        from memaudit.case.retrofit import write_retrofit

        require_intact(self._folder)
        return write_retrofit(
            self._folder,
            Path(path),
            lineage_from=in_utc(lineage_from),
            ttl_days=ttl_days,
            delete=delete,
            progress=progress,
        )

    @overload
    def report(
        self, path: Target = None, *, kind: Literal["incident"] = "incident", **options: Any
    ) -> AuditReport: ...

    @overload
    def report(self, path: Target = None, *, kind: Kind, **options: Any) -> Report: ...

    def report(  # type: ignore[misc]  # The overloads leave the options to this signature.
        self,
        path: Target = None,
        *,
        kind: Kind = "incident",
        format: Format | None = None,
        user: str | None = None,
        tenant: str | None = None,
        plans: StrPath | Sequence[StrPath] = (),
        after: Case | StrPath | None = None,
        accept_removals: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
        seed: int | None = None,
        sample: int | None = None,
        redact: bool = False,
        key: StrPath | None = None,
        show_secrets: bool = False,
    ) -> Report:
        """A report of the last scan. With `path`, a file or a binary stream, it is written there.

        Without `format`, the file's extension decides, and failing that it is HTML. The `response`
        report is of one plan of this case, which it rechecks on the later case `after`. What a
        format had to cut is named in a warning.
        """
        from memaudit.case.report.write import write_report

        target = Path(path) if isinstance(path, str | os.PathLike) else path
        request = ReportRequest(
            kind=kind,
            format=format_of(target, format) if isinstance(target, Path) else format or "html",
            user=user,
            tenant=tenant,
            plans=[Path(each) for each in as_strings(plans)],
            after=after.path if isinstance(after, Case) else as_path(after),
            accept_removals=accept_removals,
            since=in_utc(since),
            until=in_utc(until),
            seed=seed,
            sample=sample,
            redact=redact,
            key=as_path(key),
            show_secrets=show_secrets,
        )
        return write_report(self._folder, request, target)

    def lookup(
        self, pseudonyms: str | Sequence[str], *, key: StrPath | None = None
    ) -> pl.DataFrame:
        """Each `pseudonym` of a redacted report, with the `value` that it stands for."""
        from memaudit.case.report.pseudonyms import look_up_pseudonyms

        return look_up_pseudonyms(self._folder, " ".join(as_strings(pseudonyms)), as_path(key))
