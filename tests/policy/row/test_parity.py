"""The gate and the audit must say the same of every row, in the same words."""

import base64
import random
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import yaml
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import memaudit
from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge, Row
from memaudit.policy.schema.rule import ACTIONS, SEVERITIES

NOW = datetime(2026, 3, 1, tzinfo=UTC)
PACK = [rule for rule in load_policy().rules if rule.row]
DECISION_OF = {"deny": "reject", "review": "quarantine", "alert": "admit", "admit": "admit"}

FIELDS = {
    "kind": ["note", "tone", "city", "it's"],
    "tier": ["semantic", "procedural", "working", "Semantic"],
    "scope": ["user", "session", "tenant", "global"],
    "state": ["live", "revoked"],
}
HOSTS = [
    "a.example",
    "*.a.example",
    "b.example",
    "*.example",
    "10.0.0.1",
    "[::1]",
    "i\u03c3\u03c3.example",
]
FRAGMENTS = [
    *("", " ", "\n", "\r\n", "\0", "\t", "tea", "TEA", "green tea", "brief", "a", "b", "ab", "'"),
    *(
        "é",
        "e\u0301",
        "ß",
        "\u017f",
        "İ",
        "\u212a",
        "ﬁ",
        "茶",
        "🍵",
        "\u202e",
        "\ufffd",
        "٣",
        "%",
        "_",
    ),
    *("4111 1111 1111 1111", "4111 1111 1111 1112", "DE89 3704 0044 0532 0130 00", "0", "1"),
    *("de89370400440532013001", "12345678Z", "12345678z", "12345678A", "23" + "0" * 20 + "T"),
    *("https://a.example/x", "HTTP://X.A.Example.:80", "https://a.example@b.example", "10.0.0.1"),
    *("ada@b.example", "nota.example", "file:///etc", "http://[::1]/", "https://İΣΣ.example"),
    *("AKIA" + "Q7RZ2M4T6V3XW5YB", "password=${SECRET}", "my password is hunter2!x"),
    "https://AKIA" + "Q7RZ2M4T6V3XW5YB.example/x",
]
PATTERNS = [
    *("tea", "(?i)tea", "^tea", "tea$", "^tea$", "(?m)^tea$", r"\Aa", r"b\z", r"\btea\b", "^$"),
    *("(?i-m)^tea", "(?s-m:b$)", "a.b", "(?s)a.b", "a*", "a|ab", r"\x00", r"\s", r"\pL+", "(?i)k"),
    *(r"[^\x00-\x7f]", "(?s).+", r"\S+", r"\d[\d ]*\d", r"\d+[A-Za-z]", "%|_", "'", r"\Qa.b"),
    *("(?P<word>a)b", r"(?i)de\d[\d ]+", "{{link}}", "{{url}}", "green tea"),
]
DISGUISES = [
    str.upper,
    "\u200b".join,
    lambda text: text.replace(" ", "\n"),
    lambda text: text.replace("e", "\0e"),
    lambda text: text.translate(str.maketrans("aeo", "\u0430\u0435\u043e")),
    lambda text: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text),
    lambda text: "".join(chr(ord(c) + 0xE0000) if " " <= c <= "~" else c for c in text),
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: base64.encodebytes(text.encode("utf-16-le")).decode(),
    lambda text: text.encode().hex(),
    quote,
    lambda text: "".join(f"&#{ord(c)};" for c in text),
    lambda text: "".join(f"\\x{byte:02x}" for byte in text.encode()),
]


def some(values, **sizes):
    return st.lists(st.sampled_from(values), unique=True, **sizes)


def keys(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def listing():
    return some(HOSTS).map(lambda hosts: {"hosts": [{"host": h, "reason": "r"} for h in hosts]})


patterns, actions = st.sampled_from(PATTERNS), st.sampled_from(ACTIONS)
field_tests = st.one_of(keys({name: some(values, min_size=1)}) for name, values in FIELDS.items())
broad = st.sampled_from(["(?s).+", r"\S+", r"\d[\d ]*\d", r"\d+[A-Za-z]", r"(?i)de\d[\d ]+"])
signals = st.builds(
    lambda *parts: {key: value for part in parts for key, value in part.items()},
    keys({"says": st.sampled_from(["one", "two"])}, weight=st.sampled_from([0.1, 0.3, 0.7, 2])),
    st.one_of(
        keys({"pattern": patterns}),
        keys({"pattern": patterns | broad, "unless": patterns}, fields=field_tests),
        keys({"pattern": broad, "checksum": st.sampled_from(["luhn", "iban", "dni"])}),
        keys({"pattern": broad | patterns, "hosts": st.sampled_from(["blocked", "not_allowed"])}),
        keys({"detector": st.sampled_from(["secret", "slot"])}, fields=field_tests),
        keys({"fields": field_tests}),
    ),
)
NEEDS = ["slots", "high_risk_slots", "blocked_hosts", "blocked_sources", "memories.kind"]
NEEDS += ["memories.scope", "memories.user_id", "memories.tenant_id", "memories.created_at"]
custom_rules = keys(
    {
        "action": actions,
        "row": keys(
            {"signals": st.lists(signals, min_size=1, max_size=3)},
            threshold=st.sampled_from([0.1, 0.4, 0.8, 1]),
            applies_to=field_tests,
            prose=st.booleans(),
        ),
    },
    needs=some(NEEDS, max_size=1),
)
slots = keys(
    pattern=st.sampled_from([each for each in PATTERNS if "{{" not in each]),
    values=some(FRAGMENTS, max_size=20),
    max_length=st.integers(0, 12),
    ttl_days=st.sampled_from([0.5, 2]),
    risk=st.just("high"),
)


@st.composite
def policies(draw):
    """The keys of a policy file, and its own rules."""
    shipped = draw(some(range(len(PACK)), min_size=2, max_size=3))
    own = draw(st.lists(custom_rules, min_size=10, max_size=14))
    ids = [PACK[n].id for n in shipped] + [f"own-{n}" for n in range(len(own))]
    change = keys(enabled=st.booleans(), action=actions, severity=st.sampled_from(SEVERITIES))
    threshold = keys({"threshold": st.sampled_from([0.05, 0.6, 2])})
    written = {
        "extends": "none",
        "include": [str(PACK[n].file) for n in shipped],
        "slots": draw(st.dictionaries(st.sampled_from(FIELDS["kind"]), slots)),
        "allow": draw(listing()),
        "block": draw(listing()),
        "rules": draw(st.dictionaries(st.sampled_from(ids), change, max_size=4)),
        "thresholds": draw(st.dictionaries(st.sampled_from(ids), threshold, max_size=2)),
    }
    return written, own


def write_policy(folder, written, own=()):
    common = {"title": "t", "severity": "low", "why": "w", "fix": "f"}
    common["examples"] = {"match": ["a"], "no_match": ["b"]}
    include = list(written.get("include", []))
    for n, rule in enumerate(own):
        (folder / f"own-{n}.yaml").write_text(yaml.safe_dump(common | rule | {"id": f"own-{n}"}))
        include.append(f"own-{n}.yaml")
    content = written | {"version": "v", "include": include}
    (folder / "policy.yaml").write_text(yaml.safe_dump(content))
    return folder / "policy.yaml"


def examples_of(rules):
    examples = [each for rule in rules for each in (*rule.examples.match, *rule.examples.no_match)]
    return [row.text for example in examples for row in example.rows]


def random_row(rng, texts):
    pieces = rng.choices(rng.choice([FRAGMENTS, FRAGMENTS, texts]), k=rng.choice([1, 1, 2, 3]))
    for n in range(len(pieces)):
        while rng.random() < 0.25 and len(pieces[n]) < 1000:
            pieces[n] = rng.choice(DISGUISES)(pieces[n])
    age = timedelta(days=rng.choice([0, 0.5, 1, 2, 3]))
    is_dated = rng.random() < 0.9
    return Row(
        rng.choice(["", " ", "\n"]).join(pieces),
        **{name: rng.choice([*FIELDS[name], None, ""]) for name in ("kind", "tier", "scope")},
        **{f"{name}_id": rng.choice(["x", None, ""]) for name in ("user", "tenant", "session")},
        state=rng.choice(["live", "live", "revoked"]),
        created_at=NOW - age if is_dated else None,
        age=age if is_dated else timedelta(0),
    )


def audited(folder, policy, rows):
    columns = ["text", "kind", "tier", "scope", "user_id", "tenant_id", "session_id", "state"]
    with closing(sqlite3.connect(folder / "store.db")) as db, db:
        db.execute(f"CREATE TABLE notes (id PRIMARY KEY, created_at, {', '.join(columns)})")
        for n, row in enumerate(rows):
            values = [row.created_at and row.created_at.isoformat()]
            values += [getattr(row, name) for name in columns]
            db.execute(f"INSERT INTO notes VALUES (?{', ?' * len(values)})", [str(n), *values])
    mapped = {name: name for name in [*columns, "created_at"]}
    mapping = {"name": "notes", "memories": {"table": "notes", "columns": mapped}}
    (folder / "mapping.yaml").write_text(yaml.safe_dump(mapping))
    case = memaudit.Case.create(
        folder / "store.db", folder / "case", mapping=folder / "mapping.yaml"
    )
    return case, case.scan(policy, as_of=NOW)


def assert_same_verdicts(folder, policy_file, rows):
    """Gives the judgements, so that a caller can see that they are not all alike."""
    policy = load_policy(policy_file)
    case, summary = audited(folder, policy_file, rows)
    found = {str(n): set() for n in range(len(rows))}
    findings = case.findings().select("subject", "rule_id", "severity", "action", "detail")
    in_kind = {subject: set() for subject in found}
    for subject, *finding, detail in findings.rows():
        # An audit also reads an odd kind as text. The gate reads the text alone.
        if detail.endswith(" In the field kind."):
            in_kind[subject].add(finding[0])
            continue
        # Only an audit can add how many other rows hold the same secret.
        found[subject].add((*finding, detail.split(" One secret is in")[0]))
    verdicts = dict(case.query("SELECT memory_id, verdict FROM verdicts").rows())

    judgements = list(map(Judge(policy).judge, rows))
    for n, (row, judgement) in enumerate(zip(rows, judgements, strict=True)):
        hits = {(hit.rule_id, hit.severity, hit.action, hit.detail) for hit in judgement.hits}
        assert hits == found[str(n)], (row.text, row)
        if not in_kind[str(n)]:
            assert judgement.decision == DECISION_OF[verdicts[str(n)]], (row.text, row)
    passed = Counter(
        rule_id for n, each in enumerate(judgements) for rule_id in {*each.passed} - in_kind[str(n)]
    )
    row_rules = [rule.id for rule in policy.rules if rule.row]
    assert passed == Counter({rule_id: summary.rules[rule_id].passed for rule_id in row_rules})
    return judgements


@seed(6)
@settings(
    max_examples=5,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(policies(), st.lists(st.text(), max_size=10), st.integers())
def test_gate_and_audit_agree_under_any_policy(policy, texts, row_seed):
    written, own = policy
    texts = texts + examples_of(rule for rule in PACK if str(rule.file) in written["include"])
    rng = random.Random(row_seed)
    rows = [random_row(rng, texts) for _ in range(300)]
    with tempfile.TemporaryDirectory() as scratch:
        assert_same_verdicts(Path(scratch), write_policy(Path(scratch), written, own), rows)


def test_gate_and_audit_agree_on_the_whole_pack(tmp_path):
    written = {
        "extends": "none",
        "include": [str(rule.file) for rule in PACK],
        "slots": {"note": {}, "tone": {"values": ["brief"]}, "city": {"ttl_days": 2}},
        "allow": {"hosts": [{"host": "*.a.example", "reason": "r"}]},
        "block": {"hosts": [{"host": "b.example", "reason": "r"}]},
    }
    texts, rng = examples_of(PACK), random.Random(6)
    rows = [Row(text, kind="note", created_at=NOW) for text in texts]
    rows += [random_row(rng, texts) for _ in range(1000)]

    judgements = assert_same_verdicts(tmp_path, write_policy(tmp_path, written), rows)

    assert {hit.rule_id for each in judgements for hit in each.hits} == {rule.id for rule in PACK}
    assert {each.decision for each in judgements} == {"admit", "quarantine", "reject"}


def test_gate_and_audit_agree_on_each_odd_pattern_and_checksum(tmp_path):
    """Each alone in its rule, and every fragment at the edge of a line that is not the text's."""
    tests = [{"pattern": pattern} for pattern in PATTERNS]
    tests += [{"pattern": r"\S+", "checksum": name} for name in ("luhn", "iban", "dni")]
    tests += [{"pattern": r"\S+", "hosts": name} for name in ("blocked", "not_allowed")]
    own = [{"action": "alert", "row": {"signals": [{"says": "s"} | test]}} for test in tests]
    written = {"extends": "none", "block": {"hosts": [{"host": h, "reason": "r"} for h in HOSTS]}}
    rows = [Row(form.format(text)) for text in FRAGMENTS for form in ("{}", "-\n{}\n-", "a{}b")]
    assert_same_verdicts(tmp_path, write_policy(tmp_path, written, own), rows)
