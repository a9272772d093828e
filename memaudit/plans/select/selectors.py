"""Turns selectors into a condition on sources, and a table of rows that were chosen outright."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from memaudit.analysis.search import matching
from memaudit.documents import did_you_mean
from memaudit.errors import MemauditError
from memaudit.lineage.clusters import KEY_COLUMNS, cluster_id_sql
from memaudit.plans.models import Selector
from memaudit.plans.select import row_classes
from memaudit.plans.select.ids import existing, read_ids
from memaudit.plans.select.request import Request, Sweep
from memaudit.policy.schema.policy import Policy
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.display import refang
from memaudit.text.mask import mask_search_term

# Gives the `memory_id`s of a cluster. Those by meaning need a model, which the caller has.
Members = Callable[[str], pl.DataFrame]

_CLUSTER_ID = re.compile(r"[a-z]+-[0-9a-f]{12}")
_LIVE = "SELECT memory_id FROM memories WHERE state = 'live'"


class Selection:
    """`policy` is that of the last scan, if the request needs one and there was one."""

    def __init__(self, snapshot: Snapshot, members: Members, policy: Policy | None) -> None:
        self.selectors: list[Selector] = []
        self._snapshot = snapshot
        self._members = members
        self._policy = policy
        self._source_tests: list[str] = []
        snapshot.db.execute("CREATE OR REPLACE TABLE chosen (memory_id TEXT, code TEXT)")

    @property
    def is_selected_source(self) -> str:
        """SQL over `write_sources`."""
        return f"coalesce({' OR '.join(self._source_tests) or 'false'}, false)"

    def add(self, request: Request) -> None:
        by_kind: dict[str, tuple[Sequence[str], Callable[[str], str]]] = {
            "source": (request.sources, self._source),
            "uri": (request.uris, self._uri),
            "host": (request.hosts, self._host),
            "session": (request.sessions, self._session),
            "rule": (request.rules, self._rule),
            "match": (request.matches, self._match),
            "cluster": (request.clusters, self._cluster),
        }
        for kind, (values, select) in by_kind.items():
            spelled = sorted({select(value) for value in values})
            self.selectors += [Selector(kind=kind, value=value) for value in spelled]
        self._ids("memory", request.memories, ", ".join(request.memories))
        if request.ids_from:
            self._ids("ids-from", read_ids(request.ids_from), request.ids_from.name)
        if request.all_free_text:
            self._all_free_text()
        if request.before_lineage:
            self._before_lineage("No live memory is dated before the write log.")
        if request.sweep:
            self._sweep(request.sweep)
        if self.selectors:
            return
        if not request.filters.can_stand_alone:
            raise MemauditError(
                "Say what to revoke, as with --source SHA, --match TEXT or --memory ID."
            )
        self._choose("filtered_in", _LIVE)

    def _source(self, given: str) -> str:
        prefix = given.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{1,64}", prefix):
            raise MemauditError(f"--source takes a SHA-256 in hex, or its start, not {given!r}.")
        self._require_sources()
        found = self._snapshot.frame(
            "SELECT DISTINCT source_sha256 FROM write_sources "
            "WHERE prefix(source_sha256, $prefix) ORDER BY 1 LIMIT 4",
            prefix=prefix,
        ).to_series()
        if found.is_empty():
            raise MemauditError(
                f"No source has a hash that starts {prefix}. See `memaudit clusters`."
            )
        if len(found) > 1:
            choices = ", ".join(digest[: len(prefix) + 8] for digest in found)
            raise MemauditError(
                f"Several sources start {prefix} ({choices}, ...). Give more digits."
            )
        self._source_tests.append(f"source_sha256 = {literal(found[0])}")
        return str(found[0])

    def _uri(self, given: str) -> str:
        uri = refang(given.strip())
        self._fetched(f"is_at(source_uri, page, {literal(uri)})", uri, "uri")
        return uri

    def _host(self, given: str) -> str:
        host = refang(given.strip()).lower().rstrip(".")
        self._fetched(f"host = {literal(host)}", host, "host")
        return host

    def _session(self, session: str) -> str:
        wanted = f"session_id = {literal(session)}"
        rows = " UNION ".join(
            f"SELECT memory_id FROM {each} WHERE {wanted}" for each in ("writes", "memories")
        )
        self._choose("in_session", rows, f"Nothing was written in the session {session}.")
        return session

    def _rule(self, rule_id: str) -> str:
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
        if kinds[0] == "memory":
            self._choose("by_rule", f"SELECT subject {own}")
        elif kinds[0] in KEY_COLUMNS:
            self._source_tests.append(f"{KEY_COLUMNS[kinds[0]]} IN (SELECT subject {own})")
        else:
            for subject in self._snapshot.frame(f"SELECT subject {own}").to_series():
                if not _CLUSTER_ID.fullmatch(subject):
                    raise MemauditError(f"{rule_id} names no rows. List them, and use --ids-from.")
                self._cluster(subject)
        return rule_id

    def _match(self, text: str) -> str:
        term = mask_search_term(text)
        rows = f"SELECT memory_id FROM {matching(self._snapshot, text)} WHERE state = 'live'"
        self._choose("matches_text", rows, f"No live memory contains {term!r}.")
        return term

    def _cluster(self, cluster_id: str) -> str:
        kind = cluster_id.partition("-")[0]
        if kind in KEY_COLUMNS:
            self._fetched(f"{cluster_id_sql(kind)} = {literal(cluster_id)}", cluster_id, kind)
        else:
            self._snapshot.load("_listed", self._members(cluster_id).select("memory_id"))
            self._choose("in_cluster", "FROM _listed")
        return cluster_id

    def _ids(self, kind: str, ids: Sequence[str], spelled: str) -> None:
        if ids:
            self._snapshot.load("_listed", existing(self._snapshot, ids))
            self._choose("named", "FROM _listed")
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

    def _sweep(self, name: Sweep) -> None:
        policy = self._scanned(name)
        if name == "rescore":
            self._choose("denied", row_classes.DENIED)
            self.selectors.append(Selector(kind="denied", value=policy.version))
        elif name == "free-text":
            self._choose("unlogged_free_text", row_classes.unlogged_free_text(policy))
            self.selectors.append(Selector(kind="unlogged-free-text", value=_free_kinds(policy)))
        else:
            self._before_lineage()

    def _fetched(self, test: str, what: str, by: str) -> None:
        self._require_sources()
        if not self._snapshot.value(f"SELECT EXISTS (FROM write_sources WHERE {test})"):
            raise MemauditError(f"No write came from {what}. See `memaudit clusters --by {by}`.")
        self._source_tests.append(test)

    def _require_sources(self) -> None:
        if not self._snapshot.manifest.supplies("writes", "sources"):
            raise MemauditError("This store records no sources. Select by text, with --match.")

    def _scanned(self, option: str) -> Policy:
        if self._policy is None:
            raise MemauditError(f"{option} needs a scan. Run `memaudit scan` on the case first.")
        return self._policy

    def _choose(self, code: str, memory_ids: str, if_none: str | None = None) -> None:
        insert = f"INSERT INTO chosen SELECT *, {literal(code)} FROM ({memory_ids})"
        if not self._snapshot.value(insert) and if_none:
            raise MemauditError(if_none)


def _free_kinds(policy: Policy) -> str:
    return ", ".join(row_classes.free_text_slots(policy)) or (
        "none" if policy.slots else "any kind"
    )
