"""The manifest, summary and policy of a redacted report. A field that is not named is dropped."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import Field

from memaudit.documents import Document
from memaudit.policy.load import load_policy
from memaudit.policy.schema.policy import Listing, Policy
from memaudit.policy.schema.rule import RowTest, Rule, Signal, StoreTest
from memaudit.policy.schema.suppression import Suppression
from memaudit.reporting.redaction.columns import REDACTED
from memaudit.reporting.redaction.keys import pseudonym
from memaudit.reporting.stores import StoreShare
from memaudit.reporting.summary import Summary
from memaudit.reporting.trend_models import Trend
from memaudit.reporting.unread import UnreadPlace
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Snapshot
from memaudit.store.system import System
from memaudit.text.wording import counted

NOTICE = (
    "This report is redacted. Text is withheld, and ids, addresses and hashes are keyed "
    "pseudonyms, in its commands too. Whoever holds the case and the key can run `memaudit lookup`."
)
# A version that is a short number or a date says nothing of anyone.
SAFE_VERSION = r"[vV]?[0-9]{1,4}(\.[0-9]{1,3}){0,3}|20[0-9]{2}-[0-9]{2}(-[0-9]{2})?(\.[0-9]{1,3})?"

_LAYOUTS_AND_DRIVERS = """tables write-log write_log sqlite postgresql mysql json jsonl csv tsv
    parquet files http combined redis mongodb"""
_NOT_SUPPLIED = {
    *("a write log", "history", "sessions", "derivations between memories", "the bytes of sources"),
    "writes made by hand or through the shell",
}

D = TypeVar("D", bound=Document)
S = TypeVar("S", bound=Suppression)


class _RedactedPolicy(Policy):
    original_sha256: str = Field(exclude=True)

    @property
    def sha256(self) -> str:
        return self.original_sha256


def _only(document: D, kept: str, **replaced: Any) -> D:
    """Not validated, since a pseudonym is no host name and no hash."""
    fields = {name: getattr(document, name) for name in kept.split()}
    return type(document).model_construct(**fields, **replaced)


class Redactor:
    """`originals` remembers what each pseudonym that it has made stands for."""

    def __init__(
        self, snapshot: Snapshot, key: bytes, policy: Policy, systems: Sequence[System]
    ) -> None:
        self._systems = systems
        self._snapshot, self._key, self._policy = snapshot, key, policy
        self._built_in = {rule.id: rule for rule in load_policy().rules}
        self.originals: dict[str, str] = {}

    def manifest(self, manifest: Manifest) -> Manifest:
        known = {*_LAYOUTS_AND_DRIVERS.split(), *(system.name for system in self._systems)}
        stores = [
            _only(
                store,
                "",
                location=self._name("store", store.location),
                system=store.system if store.system in known else self._name("label", store.system),
                driver=store.driver if store.driver in known else self._name("label", store.driver),
                files=[
                    _only(
                        file,
                        "size",
                        path=self._name("file", file.path),
                        sha256=self._name("hash", file.sha256),
                    )
                    for file in store.files
                ],
            )
            for store in manifest.stores
        ]
        return _only(
            manifest,
            "format tool_version started_at finished_at assumed_timezone tables",
            operator=self._name("owner", manifest.operator),
            ticket=self._name("ticket", manifest.ticket),
            stores=stores,
            not_supplied=self._not_supplied(manifest.not_supplied),
            notices=_notices(manifest.notices),
            recipes={},
        )

    def summary(self, summary: Summary) -> Summary:
        titles = {rule.id: self._rule(rule).title for rule in self._policy.rules}
        counts = "severity action unit status matched passed not_assessed allowed suppressed reason"
        return _only(
            summary,
            """format tool_version snapshot_digest findings_sha256 policy_version policy_sha256
            as_of lineage_from counts problems severities boundary conversations""",
            rules={
                name: _only(result, counts, title=titles.get(name, name))
                for name, result in summary.rules.items()
            },
            verdicts=[
                _only(each, "verdict rows", admitted_under=self._version(each.admitted_under))
                for each in summary.verdicts
            ],
            not_supplied=self._not_supplied(summary.not_supplied),
            notices=_notices(summary.notices),
            stores=list(map(self._share, summary.stores)),
            unread=list(map(self._unread, summary.unread)),
            suppressions=[self._suppression(use, "status rule_id") for use in summary.suppressions],
            baseline=summary.baseline and _trend(summary.baseline),
        )

    def policy(self) -> Policy:
        policy = self._policy
        return _RedactedPolicy.model_construct(
            original_sha256=policy.sha256,
            version=policy.version,
            slots={
                name: _only(slot, "max_length ttl_days risk free_text")
                for name, slot in policy.slots.items()
            },
            allow=self._listing(policy.allow),
            block=self._listing(policy.block),
            rules=[self._rule(rule) for rule in policy.rules],
            disabled=policy.disabled,
            suppressions=[self._suppression(entry) for entry in policy.suppressions],
        )

    def _name(self, kind: str, value: str | None) -> str | None:
        if value is None:
            return None
        name = pseudonym(self._key, kind, value)
        self.originals[name] = value
        return name

    def _uri(self, uri: str | None) -> str | None:
        if uri is None:
            return None
        parts = self._snapshot.row(
            "SELECT host_of($uri) AS host, page_of($uri) AS page, query_of($uri) AS query", uri=uri
        )
        for kind, value in parts.items():
            self._name(kind, value)
        name: str = self._snapshot.value("SELECT _uri($uri::TEXT)", uri=uri)
        return name

    def _version(self, version: str | None) -> str | None:
        is_safe = version == self._policy.version or re.fullmatch(SAFE_VERSION, version or "")
        return version if is_safe else self._name("label", version)

    def _not_supplied(self, things: list[str]) -> list[str | None]:
        known = _NOT_SUPPLIED.union(*(system.may_lack for system in self._systems))
        return [each if each in known else self._name("label", each) for each in things]

    def _share(self, share: StoreShare) -> StoreShare:
        name = self._name("store", share.location)
        counts = "memories live users logged linked unread findings affected worst"
        return _only(share, counts, name=name or share.name, location=name)

    def _unread(self, unread: UnreadPlace) -> UnreadPlace:
        return _only(
            unread,
            "loadable count",
            place=self._name("file", unread.place),
            reason=REDACTED,
            accepted=unread.accepted and REDACTED,
        )

    def _suppression(self, entry: S, also_kept: str = "") -> S:
        return _only(
            entry,
            f"expires rows users {also_kept}",
            finding=self._name("finding", entry.finding),
            owner=self._name("owner", entry.owner),
            reason=REDACTED,
        )

    def _listing(self, listing: Listing) -> Listing:
        sources = [
            _only(
                entry,
                "",
                sha256=self._name("hash", entry.sha256),
                uri=self._uri(entry.uri),
                host=self._name("host", entry.host),
                reason=REDACTED,
            )
            for entry in listing.sources
        ]
        hosts = [
            _only(entry, "", host=self._name("host", entry.host), reason=REDACTED)
            for entry in listing.hosts
        ]
        return _only(listing, "", sources=sources, hosts=hosts)

    def _rule(self, rule: Rule) -> Rule:
        """A rule of one's own may name a host or a person. Only what memaudit ships is kept."""
        store = rule.store and StoreTest(
            subject=rule.store.subject, parameters=rule.store.parameters, sql=REDACTED
        )
        row = rule.row and RowTest(
            threshold=1, signals=[Signal(says=REDACTED, weight=1, pattern="redacted")]
        )
        stand_ins = {"title": rule.id, "why": REDACTED, "fix": REDACTED, "store": store, "row": row}
        shipped = self._built_in.get(rule.id)
        as_shipped = {
            name: value
            for name, value in rule
            if shipped and name != "file" and getattr(shipped, name) == value
        }
        own = {name: getattr(rule, name) for name in ("id", "severity", "action", "needs")}
        if rule.classifier:
            model = {"model": REDACTED, "fingerprint": REDACTED, "labels": []}
            own["classifier"] = _only(rule.classifier, "threshold", **model)
        return _only(rule, "", **stand_ins | as_shipped | own)


def _notices(notices: list[str]) -> list[str]:
    withheld = f"Withheld: {counted(len(notices), 'notice')} on how the store was read."
    return [NOTICE, *([withheld] if notices else [])]


def _trend(trend: Trend) -> Trend:
    """A doubt about the baseline may name either store."""
    warnings = [
        each
        if each.startswith(("No longer assessed: ", "The policy has changed "))
        else "A doubt about the baseline is withheld. The plain report has it."
        for each in trend.warnings
    ]
    kept = "snapshot_digest policy_sha256 total severities rules history"
    return _only(trend, kept, warnings=warnings)
