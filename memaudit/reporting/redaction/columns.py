"""The allow-list of a redacted report: the tables and columns that it may see, and in what form.

A column that is not named here is null, and a table that is not named here is gone.
"""

from collections.abc import Iterable
from typing import get_args

from memaudit.policy.schema.rule import ACTIONS, SEVERITIES, SubjectKind
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import TABLES, Grade
from memaudit.snapshot.sql import identifier, literals
from memaudit.store.write_log import SHADOW_MARK, Authority, Verification

REDACTED = "[redacted]"

# SQL for what stands in for a column, which is `{0}`.
_KEPT = "{0}"
_WITHHELD = f"if({{0}} IS NULL, NULL, '{REDACTED}')"


def _pseudonym(kind: str) -> str:
    return f"_pseudonym('{kind}', {{0}})"


def _one_of(*words: Iterable[str]) -> str:
    """A store can put anything in a label, so only the words that memaudit knows are kept."""
    known = literals(word for each in words for word in each)
    return f"if(list_contains({known}, {{0}}), {{0}}, {_pseudonym('label')})"


def _words(text: str) -> str:
    return _one_of(text.split())


_STATES = "live revoked expired residue absent admit reject quarantine lost partial notice"
_GRADE = _one_of(get_args(Grade))
_SLOT = f"if(_is_slot({{0}}), {{0}}, {_pseudonym('label')})"
_VERSION = f"if(_is_safe_version({{0}}), {{0}}, {_pseudonym('label')})"
_SOURCES = f"""[{{{{
    sha256: _pseudonym('hash', s.sha256), uri: _uri(s.uri), size: s.size,
    tool_name: _pseudonym('label', s.tool_name), tool_call_id: _pseudonym('call', s.tool_call_id),
    grade: {_GRADE.format("s.grade")}, reason: {_WITHHELD.format("s.reason")}, weak: s.weak
}}}} FOR s IN {{0}}]"""
# A finding on a whole container has that as its subject, or `memories` if it has no name.
_GROUP = f"if({{0}} = 'memories', {{0}}, {_pseudonym('group')})"
_SUBJECT = f"""CASE subject_kind WHEN 'memory' THEN {_pseudonym("memory")}
    WHEN 'source' THEN {_pseudonym("hash")} WHEN 'uri' THEN _uri({{0}})
    WHEN 'host' THEN {_pseudonym("host")} ELSE {_GROUP} END"""
# Controls ask whether a refusal gave any reason, and whether shadow mode waived one.
_RULE_HITS = f"""CASE WHEN trim({{0}}) IN ('', '[]', '{{{{}}}}', 'null') THEN trim({{0}})
    WHEN contains({{0}}, '"{SHADOW_MARK}:') THEN '["{SHADOW_MARK}:{REDACTED}"]'
    ELSE {_WITHHELD} END"""

# The columns that hold each kind of value. A name means the same in every table.
_PSEUDONYMS = {
    "user": "user_id subject_user_id actor_user_id",
    "tenant": "tenant_id",
    "session": "session_id",
    "memory": "memory_id parent_id child_id",
    "write": "write_id",
    "call": "tool_call_id",
    "host": "host",
    "hash": "content_sha256 candidate_sha256 stored_sha256 source_sha256 body_sha256",
    "locator": "locator",
    "finding": "finding_id",
    "owner": "suppression_owner",
    "label": """tool_name extractor_model prompt_version retrieved_by definition_scope
        definition_name definition_fingerprint""",
}

_FORMS = {
    **{_pseudonym(kind): names for kind, names in _PSEUDONYMS.items()},
    _WITHHELD: "text revoked_reason classifier suppression_reason",
    _RULE_HITS: "rule_hits",
    "[_pseudonym('memory', id) FOR id IN {0}]": "led_to",
    _GROUP: "container cluster_id",
    "_uri({0})": "source_uri page uri",
    _SLOT: "kind slot",
    _VERSION: "policy_version admitted_under definition_version declaration_version",
    _GRADE: "grade origin_grade source_grade",
    _words(f"{_STATES} log session derivation"): "state decision effect",
    _words("log history transcript git"): "basis",
    _words("add insert create update delete erased"): "operation",
    _words("user_turn tool_result agent_inference"): "origin",
    _words("user session tenant agent project global"): "scope",
    _words("semantic episodic procedural working structured"): "tier",
    _words("write registry"): "bound_by",
    _words("attributed legacy gap undated"): "class",
    _one_of(get_args(Authority)): "authority",
    _one_of(get_args(Verification)): "verification",
    _one_of(SEVERITIES): "severity",
    _one_of(ACTIONS, ["admit", "not_assessed", "suppressed"]): "action verdict",
    _one_of(get_args(SubjectKind)): "subject_kind",
    _one_of(TABLES): "table_name",
    _KEPT: """created_at updated_at expires_at revoked_at written_at started_at ended_at at
        recalled_at lineage_from first_logged_at sequence position turn_index retrieval
        has_text logged admitted rewritten by_another_user from_tool intact allowed blocked
        rule_id rule_ids registry_sha256 group_rows group_users reported_rows reported_users
        suppressed suppression_expires is_new weak""",
}
_COLUMNS = {name: form for form, names in _FORMS.items() for name in names.split()}


def _kept(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), _KEPT)


# Each table, with the columns that only it has.
RELATIONS: dict[str, dict[str, str]] = {
    "memories": {},
    "writes": {"sources": _SOURCES},
    "evidence": {},
    "derivations": {},
    "sessions": {},
    "events": {"kind": _words("user assistant system tool_call tool_result state")},
    "links": {
        "kind": _words("tool_result user memory"),
        "support": _words("words association weak"),
        **_kept("rank source_sequence score shared_words total_words p_value"),
    },
    "payloads": {},
    "recalls": {},
    "residue": {"place": _words("memory_quarantine pending git transcript backup")},
    "declared": {},
    "problems": {"reason": _pseudonym("reason")},
    "findings": {"subject": _SUBJECT},
    "verdicts": {},
    "provenance": {},
    "coverage": {},
    "write_sources": {},
    "sources": {},
    "write_evidence": {},
    "memory_evidence": {},
    "slots": _kept("name risk free_text"),
    "steering_claims": {"name": _WITHHELD, **_kept("elsewhere")},
    "incident_memories": _kept("disposition is_derived"),
    "incident_events": {
        "stage": _KEPT,
        "kind": _words(
            """fetched fetched_by admit write created updated recalled reply tool_call memory
            revoked deleted"""
        ),
    },
    "person_items": {
        **_kept("place link sources"),
        "kind": f"if(place = 'events', {{0}}, {_SLOT})",
    },
    "person_totals": _kept(
        """other_tenants ownerless_memories ownerless_residue ownerless_quarantine ownerless_log
        ownerless_sessions ownerless_events quarantined findings vector_files"""
    ),
}


def columns_of(snapshot: Snapshot, relation: str) -> list[tuple[str, str]]:
    """The name and the SQL type of each."""
    result = snapshot.db.sql(f"FROM {relation}")
    return list(zip(result.columns, map(str, result.types), strict=True))


def form_of(relation: str, column: str) -> str | None:
    """SQL for what stands in for the column, if it is on the list."""
    form = RELATIONS[relation].get(column) or _COLUMNS.get(column)
    return form and form.format(identifier(column))
