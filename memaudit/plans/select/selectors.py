"""Turns selectors into the writes of the selected sources, and the rows chosen outright."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from memaudit.analysis.search import matching, matching_fields
from memaudit.documents import did_you_mean
from memaudit.errors import MemauditError
from memaudit.lineage.clusters import KEY_COLUMNS
from memaudit.plans.models import Selector
from memaudit.plans.select import row_classes
from memaudit.plans.select.ids import existing
from memaudit.plans.select.request import Request, RetrofitOption
from memaudit.plans.select.sources import SourceSelectors
from memaudit.policy.schema.policy import Policy
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.mask import mask_search_term

# Gives the `memory_id`s of a cluster. Those by meaning need a model, which the caller has.
Members = Callable[[str], pl.DataFrame]

_CLUSTER_ID = re.compile(r"[a-z]+-[0-9a-f]{12}")
_LIVE = "SELECT memory_id FROM memories WHERE state = 'live'"
_HAS_A_RECORDED_SOURCE = """subject IN (
    SELECT memory_id FROM write_sources JOIN memories USING (memory_id)
    WHERE grade = 'recorded' AND decision = 'admit'
      AND (stored_sha256 = content_sha256) IS NOT false
)"""


class Resolved(NamedTuple):
    """`chosen` has a `memory_id` and the `code` of the reason for it."""

    selectors: list[Selector]
    source_writes: Relation
    page_writes: Relation
    chosen: Relation


def resolve_selectors(
    snapshot: Snapshot, request: Request, members: Members, policy: Policy | None
) -> Resolved:
    resolver = _Resolver(snapshot, members, policy)
    resolver.add(request)
    writes = resolver.sources.writes(), resolver.sources.writes_from_their_pages()
    return Resolved(resolver.selectors, *writes, resolver.chosen)


class _Resolver:
    def __init__(self, snapshot: Snapshot, members: Members, policy: Policy | None) -> None:
        self.selectors: list[Selector] = []
        self.sources = SourceSelectors(snapshot)
        self.chosen = snapshot.create("memory_id TEXT, code TEXT", "chosen")
        self._snapshot = snapshot
        self._members = members
        self._policy = policy

    def add(self, request: Request) -> None:
        by_kind: dict[str, tuple[Sequence[str], Callable[[str], str]]] = {
            "source": (request.sources, self.sources.by_hash),
            "uri": (request.uris, self.sources.by_uri),
            "host": (request.hosts, self.sources.by_host),
            "session": (request.sessions, self._session),
            "rule": (request.rules, partial(self._rule, request.include_inferred)),
            "match": (request.matches, self._match),
            "cluster": (request.clusters, self._cluster),
        }
        for kind, (values, select) in by_kind.items():
            spelled = sorted({select(value) for value in values})
            self.selectors += [Selector(kind=kind, value=value) for value in spelled]
        self._ids("memory", request.memories, ", ".join(request.memories))
        if request.ids_from:
            self._ids("ids-from", request.listed_ids, request.ids_from.name)
        if request.all_free_text:
            self._all_free_text()
        if request.before_lineage:
            self._before_lineage("No live memory is dated before the write log.")
        if request.retrofit_option:
            self._retrofit_option(request.retrofit_option)
        if self.selectors:
            return
        if not request.filters.can_stand_alone:
            raise MemauditError(
                "Say what to revoke, as with --source SHA, --match TEXT or --memory ID."
            )
        self._choose("filtered_in", _LIVE)

    def _session(self, session: str) -> str:
        wanted = f"session_id = {literal(session)}"
        rows = " UNION ".join(
            f"SELECT memory_id FROM {each} WHERE {wanted}" for each in ("writes", "memories")
        )
        self._choose("in_session", rows, f"Nothing was written in the session {session}.")
        return session

    def _rule(self, include_inferred: bool, rule_id: str) -> str:
        known = [rule.id for rule in self._scanned("--rule").rules]
        if rule_id not in known:
            raise MemauditError(f"There is no rule {rule_id}{did_you_mean(rule_id, known)}.")
        own = (
            f"FROM findings WHERE rule_id = {literal(rule_id)} AND state IS DISTINCT FROM 'residue'"
        )
        if self._snapshot.value(f"SELECT bool_and(suppressed) {own}"):
            raise MemauditError(f"Every finding of {rule_id} is suppressed, so it selects no rows.")
        own += " AND NOT suppressed"
        kinds = self._snapshot.frame(f"SELECT DISTINCT subject_kind {own}").to_series()
        if kinds.is_empty():
            raise MemauditError(f"{rule_id} found nothing in the store's rows, so selects none.")
        if rule_id == "blocked-source":  # It says no more against a row than --source would.
            self._choose("by_rule", f"SELECT subject {own} AND {_HAS_A_RECORDED_SOURCE}")
            inferred = "inferred_included" if include_inferred else "inferred_source"
            self._choose(inferred, f"SELECT subject {own} AND NOT {_HAS_A_RECORDED_SOURCE}")
        elif kinds[0] == "memory":
            self._choose("by_rule", f"SELECT subject {own}")
        elif kinds[0] in KEY_COLUMNS:
            for kind in kinds:
                self.sources.by_keys(kind, f"SELECT subject {own} AND subject_kind = '{kind}'")
        else:
            for subject in self._snapshot.frame(f"SELECT subject {own}").to_series():
                if not _CLUSTER_ID.fullmatch(subject):
                    raise MemauditError(f"{rule_id} names no rows. List them, and use --ids-from.")
                self._cluster(subject)
        return rule_id

    def _match(self, text: str) -> str:
        term = mask_search_term(text)
        in_text = matching(self._snapshot, text)
        elsewhere = matching_fields(self._snapshot, text, in_text)
        self._choose("matches_field", f"SELECT DISTINCT memory_id FROM {elsewhere}")
        rows = f"SELECT memory_id FROM {in_text} WHERE state = 'live'"
        if self._snapshot.value(f"SELECT EXISTS (FROM {elsewhere})"):
            self._choose("matches_text", rows)
            return term
        self._choose("matches_text", rows, f"No live memory contains {term!r}.")
        return term

    def _cluster(self, cluster_id: str) -> str:
        kind = cluster_id.partition("-")[0]
        if kind in KEY_COLUMNS:
            self.sources.by_cluster(kind, cluster_id)
        else:
            self._choose_listed("in_cluster", self._members(cluster_id).select("memory_id"))
        return cluster_id

    def _ids(self, kind: str, ids: Sequence[str], spelled: str) -> None:
        if ids:
            self._choose_listed("named", existing(self._snapshot, ids))
            self.selectors.append(Selector(kind=kind, value=spelled))

    def _all_free_text(self) -> None:
        policy = self._scanned("--all-free-text")
        self._choose(
            "free_text", row_classes.free_text(policy), "No live memory is in a free_text slot."
        )
        self.selectors.append(Selector(kind="all-free-text", value=_free_kinds(policy)))

    def _before_lineage(self, if_none: str | None = None) -> None:
        self._choose("before_lineage", row_classes.before_lineage(self._snapshot), if_none)
        boundary = self._snapshot.value("SELECT lineage_from()")
        self.selectors.append(
            Selector(kind="before-lineage", value=boundary.isoformat() if boundary else "none")
        )

    def _retrofit_option(self, name: RetrofitOption) -> None:
        policy = self._scanned(name)
        if name == "rescore":
            self._choose("denied", row_classes.DENIED)
            self.selectors.append(Selector(kind="denied", value=policy.version))
        elif name == "free-text":
            self._choose("unlogged_free_text", row_classes.unlogged_free_text(policy))
            self.selectors.append(Selector(kind="unlogged-free-text", value=_free_kinds(policy)))
        else:
            self._before_lineage()

    def _scanned(self, option: str) -> Policy:
        if self._policy is None:
            raise MemauditError(f"{option} needs a scan. Run `memaudit scan` on the case first.")
        return self._policy

    def _choose_listed(self, code: str, memory_ids: pl.DataFrame) -> None:
        self._snapshot.append(self.chosen, memory_ids.with_columns(code=pl.lit(code)))

    def _choose(self, code: str, memory_ids: str, if_none: str | None = None) -> None:
        insert = f"INSERT INTO {self.chosen} SELECT *, {literal(code)} FROM ({memory_ids})"
        if not self._snapshot.value(insert) and if_none:
            raise MemauditError(if_none)


def _free_kinds(policy: Policy) -> str:
    return ", ".join(row_classes.free_text_slots(policy)) or (
        "none" if policy.slots else "any kind"
    )
