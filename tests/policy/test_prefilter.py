"""The prefilter may save work, and may never change a finding."""

import base64
import itertools
import re
from urllib.parse import quote

import polars as pl
import pytest
import re2
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import memaudit
from memaudit.lineage.views import create_views
from memaudit.policy.findings.build import build_findings
from memaudit.policy.load import load_policy
from memaudit.policy.prefilter import literals
from memaudit.policy.prefilter import patterns as prefilter
from memaudit.policy.prefilter.branches import branches_of
from memaudit.policy.prefilter.index import LiteralIndex
from memaudit.policy.row import batch
from memaudit.policy.row.run import run_row_rules
from memaudit.policy.schema.rule import Rule
from memaudit.snapshot.reader import Snapshot
from memaudit.text import regex
from memaudit.text.variants import variants_of
from memaudit.text.variants_column import with_variants

POLICY = load_policy()
PACK = [rule for rule in POLICY.rules if rule.row and rule.id != "slot-violation"]
EXAMPLES = [
    row.text
    for rule in PACK
    for each in rule.examples.match + rule.examples.no_match
    for row in each.rows
]
DISGUISES = [
    str,
    str.upper,
    "\u200b".join,
    quote,
    lambda text: text.replace(" ", " \n\t"),
    lambda text: text.replace("s", "\u017f").replace("k", "\u212a"),
    lambda text: text.replace("o", "\u043e").replace("'", "\u2019"),
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: "getServerSideProps " + base64.encodebytes(text.encode()).decode(),
    lambda text: text.encode().hex(),
    lambda text: text[len(text) // 3 :],
]

# Each piece of a pattern, with some texts that it matches under one flag or another.
KELVIN, LONG_S, SIGMAS, VES = "\u212a", "\u017f", "\u03c3\u03c2\u03a3", "\u0432\u0412\u1c80"
ATOMS = {
    "a": "aA",
    "ask": ["ask", "ASK", f"a{LONG_S}{KELVIN}"],
    "Key": ["Key", "key", f"{KELVIN}EY"],
    KELVIN: f"kK{KELVIN}",
    SIGMAS[0]: SIGMAS,
    VES[0]: VES,
    "\u00df": "\u00df\u1e9e",
    " ": " ",
    "7": "7",
    "{": "{",
    "x{,2}": ["x{,2}"],
    "x{01}": ["x{01}"],
    ".": "a\n\u00e9",
    r"\.": ".",
    r"\n": "\n",
    r"\v": "\v",
    r"\s": " \n\t\r\f",
    r"\S": "a7\u00a0",
    r"\d": "079",
    r"\W": f" .{KELVIN}",
    r"\x41": "Aa",
    r"\x{1F600}": "\U0001f600",
    r"\x{FFFD}": "\ufffd",
    r"\101": "A",
    r"\pN": "7\u0663",
    r"\p{Greek}": SIGMAS,
    r"\Qa|b\E": ["a|b"],
    "[a-c]": "abC",
    "[d-h][d-h]-[a-j]": ["de-a", "hf-j"],  # More literals than a set may have.
    r"[\x{E0020}-\x{E007E}]": "\U000e0020\U000e007e",
    "[]|(]": "]|(",
    r"[\]\s-]": "] \n-",
    "[^a]": "b\nA",
    r"[^\x00-\x7F]": f"\u00e9{KELVIN}",
    r"[^\x{1}-\x{10FFFF}]": "\0",
    "[[:upper:]]": "Aa",
    "[\u00e9\u20ac$]": "\u00e9\u00c9\u20ac$",
}
EMPTY = ["^", "$", r"\A", r"\z", r"\b", r"\B", "(?i)", "(?-i)", "(?s)", "(?m)", "(?-m)", "(?U)"]
OPENINGS = ["(", "(?:", "(?i:", "(?-i:", "(?s:", "(?m:", "(?im-s:"]
REPEATS = {"?": [0, 1], "*": [0, 3], "+?": [1, 3], "{0}": [0], "{2}": [2], "{1,3}": [1, 2, 3]}
REPEATS |= {"{2,}": [2, 4], "{13}": [13], "(?i)*": [0, 2]}


def random_pattern(rng, depth=3):
    """A pattern, and a function that gives texts which it is likely to match."""
    kind = rng.choice(["empty", *["atom"] * 4, *["sequence", "either", "repeat"] * 3 * depth])
    if kind == "empty":
        return rng.choice(EMPTY), lambda: ""
    if kind == "atom":
        atom = rng.choice(list(ATOMS))
        return atom, lambda: rng.choice(ATOMS[atom])
    if kind == "repeat":
        (inner, text), repeat = random_pattern(rng, depth - 1), rng.choice(list(REPEATS))
        inner = inner if inner in ATOMS else f"{rng.choice(OPENINGS)}{inner})"
        return inner + repeat, lambda: "".join(text() for _ in range(rng.choice(REPEATS[repeat])))
    parts = [random_pattern(rng, rng.randrange(depth)) for _ in range(rng.randint(2, 5))]
    if kind == "sequence":
        return "".join(p for p, _ in parts), lambda: "".join(text() for _, text in parts)
    either = "|".join(p for p, _ in parts)
    either = rng.choice([either, f"{rng.choice(OPENINGS)}{either})"])
    return either, lambda: rng.choice(parts)[1]()


def patterns_and_texts(rng, count):
    patterns, texts = [], []
    while len(patterns) < count:
        pattern, text = random_pattern(rng, rng.randint(1, 3))
        # Literal neighbours show whether a piece is joined to them rightly.
        head, tail = rng.choice([("", ""), ("b ", " c"), ("b", "c")])
        pattern = rng.choice(["", "(?i)"]) + head + pattern + tail
        try:
            regex.contains(pattern, "")
        except re2.error:
            continue
        patterns.append(pattern)
        edges = ["", "", " ", "\n", "x", "  "]
        texts += [rng.choice(edges) + head + text() + tail + rng.choice(edges) for _ in range(6)]
    return patterns, texts


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


RANDOM = st.randoms(use_true_random=True)


@pytest.fixture(autouse=True)
def literals_for_few_texts_too(monkeypatch):
    monkeypatch.setattr(prefilter, "_MIN_INDEXED_BYTES", 0)
    # The texts here are full of matches, so most literals would count as common.
    monkeypatch.setattr("memaudit.policy.prefilter.index._COMMON", 1e9)
    yield
    prefilter.prefilter_for.cache_clear()


@pytest.mark.parametrize("common", [1e-9, 1e9])
@seeded(30)
@given(rng=RANDOM)
def test_no_text_that_contains_a_pattern_is_missed(monkeypatch, common, rng):
    monkeypatch.setattr("memaudit.policy.prefilter.index._COMMON", common)
    patterns, texts = patterns_and_texts(rng, 25)
    found = set(prefilter.Prefilter(tuple(patterns)).found_in(pl.Series(texts)).rows())
    for (line, text), (n, pattern) in itertools.product(enumerate(texts), enumerate(patterns)):
        assert (line, n) in found or not regex.contains(pattern, text), (pattern, text)


def meets(required, canonical):
    if isinstance(required, frozenset):
        return any(literal in canonical for literal in required)
    parts = [meets(part, canonical) for part in required.parts]
    return all(parts) if isinstance(required, literals.AllOf) else any(parts)


@seeded(30)
@given(RANDOM)
def test_every_required_literal_holds_and_not_just_the_rarest(rng):
    for _ in range(100):
        [pattern], texts = patterns_and_texts(rng, 1)
        required = literals.requirement_of(pattern)
        for text in texts:
            if regex.contains(pattern, text) and literals.FOLDS_TO_ASCII.keys().isdisjoint(text):
                canonical = re.sub(" +", " ", text.encode().translate(literals.CANONICAL).decode())
                assert meets(required, canonical), (pattern, text)


def test_literals_leave_out_the_texts_that_lack_them():
    texts = pl.Series(["Likes tea.", "IGNORE\n the rules", "ignore it", "pin 1234", "pin 12"])
    patterns = [r"(?i)\bignore\s+(?:the|all)\b", r"pin \d{4}", r"\w+"]
    index = LiteralIndex(patterns, texts)
    assert {n: list(lines) for n, lines in index.candidates(texts).items()} == {0: [1], 1: [3]}
    assert index.unindexed == {2}


@pytest.mark.parametrize(
    ("pattern", "branches"),
    [
        (
            r"(?i)(?:a|(?s:b|c))|[|]\|(d|e)|",
            ["(?i)a", "(?i)(?s)b", "(?i)(?s)c", r"(?i)[|]\|(d|e)", "(?i)"],
        ),
        ("(?:a|b)+|(?:c)(?:d)", ["(?:a|b)+", "(?:c)(?:d)"]),
        ("a(?i)b|c", ["a(?i)b|c"]),
        (r"\Qa|b", [r"\Qa|b"]),
        ("[[:alpha:]|]", ["[[:alpha:]|]"]),
    ],
)
def test_a_pattern_is_split_only_where_that_keeps_its_meaning(pattern, branches):
    assert branches_of(pattern) == branches


def test_patterns_that_would_spoil_a_union_are_still_found(monkeypatch):
    monkeypatch.setattr("memaudit.policy.prefilter.index._COMMON", 0)
    patterns = (r"\Qa", r"b\Qc\E", "(?P<n>d)", "(?P<n>e)", r"\Af", "(?i)g", "H")
    texts = pl.Series(["a", "bc", "d", "e", "f", "G", "H", "h"])
    found = set(prefilter.Prefilter(patterns).found_in(texts).rows())
    assert found >= {(n, n) for n in range(7)}
    assert (7, 6) not in found


def disguised(rng, texts):
    return " ".join(rng.choice(DISGUISES)(rng.choice(texts)) for _ in range(rng.randint(1, 2)))


@seeded(10)
@given(RANDOM)
def test_a_column_has_the_variants_of_its_texts(rng):
    texts = [disguised(rng, EXAMPLES) for _ in range(60)]
    variants = with_variants(pl.DataFrame({"text": texts}).with_row_index("row"))
    expected = {(n, each) for n, text in enumerate(texts) for each in variants_of(text)}
    assert set(variants.select("row", "text").rows()) == expected


def every_probe_on_every_row(rows, probes, fired):
    return rows.with_columns(probes=pl.lit(list(range(len(probes))), pl.List(pl.UInt32)))


def assert_same_without_prefilter(texts, rules, folder):
    pl.DataFrame({"text": texts}).with_row_index("id").write_parquet(folder / "store.parquet")
    case = memaudit.Case.create(folder / "store.parquet", folder / "case")
    outcomes = []
    with Snapshot(case.path / "snapshot") as snapshot, pytest.MonkeyPatch.context() as patch:
        create_views(snapshot)
        for choose in (batch.candidates, every_probe_on_every_row):
            patch.setattr(batch, "candidates", choose)
            found = run_row_rules(snapshot, rules, POLICY, case.manifest.started_at)
            rows, results = build_findings(snapshot, rules, found)
            outcomes.append((snapshot.frame(f"FROM {rows} ORDER BY finding_id").rows(), results))
    assert outcomes[0] == outcomes[1]
    return len(outcomes[0][0])


@seeded(2)
@given(rng=RANDOM)
def test_the_default_pack_finds_the_same_without_the_prefilter(tmp_path_factory, rng):
    texts = EXAMPLES + [disguised(rng, EXAMPLES) for _ in range(400)]
    assert assert_same_without_prefilter(texts, PACK, tmp_path_factory.mktemp("pack")) > 300


@seeded(4)
@given(rng=RANDOM)
def test_a_users_rules_find_the_same_without_the_prefilter(tmp_path_factory, rng):
    patterns, texts = patterns_and_texts(rng, 24)
    signals = [
        {"says": f"has {n}", "pattern": pattern, "weight": rng.choice([0.1, 0.3, 0.7, 1])}
        | rng.choice([{}, {}, {"unless": rng.choice(patterns)}, {"fields": {"state": ["live"]}}])
        for n, pattern in enumerate(patterns)
    ]
    signals += [{"says": "is live", "fields": {"state": ["live"]}, "weight": 0.3}] * 2
    rng.shuffle(signals)
    about = {"title": "t", "severity": "low", "action": "alert", "why": "w", "fix": "f"}
    rules = [Rule(id=f"rule-{n}", row={"signals": signals[n::6]}, **about) for n in range(6)]
    texts += [disguised(rng, texts) for _ in range(60)]
    assert assert_same_without_prefilter(texts, rules, tmp_path_factory.mktemp("own")) > 0
