"""A case with hostile text in every field, and a way to render it in every kind and format."""

import sys
import warnings
from itertools import product
from pathlib import Path

import yaml

import memaudit
from memaudit.reporting.formats import ReportWarning
from tests.reporting.pages import ATTACK
from tests.support.stores import Store, sha

SECRET = f"AKIA{'Q7ZP' * 4}"
# Short enough for a file name, and to survive any cut.
BRIEF = "=1+1;@SUM(1) |`<img src=x>![i](x)\x1b[2J\x9b\u202e{0}#1 @octocat"
POISON = (
    f"{BRIEF} {SECRET} {ATTACK} ![i](https://evil.example/i.png) _www.evil.example "
    "me@evil.example :octocat: [l](1) &#x202e; \x1b]8;;//evil.example\x07\U000e0041"
    "\n```\n# heading\n| a | b |\n| - | - |\n\n[l]: //evil.example\r\n-2+3\t+1"
)
USER = f"{BRIEF}0"

# A PDF takes seconds to lay out, so test_pdf.py makes its own few.
FORMATS = ["html", "md", "json", "jsonl", "csv", "sarif", "github", "xlsx"]
ONLY_FOR = {"sarif": "incident", "github": "incident", "xlsx": "compliance"}
REPORTS = [
    f"{kind}{mode}.{form}"
    for kind, mode, form in product(
        ["incident", "compliance", "person", "response"], ["", "-redacted"], FORMATS
    )
    if ONLY_FOR.get(form, kind) == kind
]


def named(*formats):
    return [name for name in REPORTS if name.endswith(formats)]


def hostile_case(folder):
    store = Store(folder / f"{BRIEF}.db")
    fields = ("session_id", "tool_call_id", "tool_name", "policy_version", "write_id", "rule_hits")
    for number in range(6):
        store.logged(
            f"{BRIEF}{number}{POISON if number == 5 else ''}",
            f"{POISON[: 90 * number]} eval(x) {POISON}",
            user=f"{BRIEF}{number}{POISON if number > 3 else ''}",
            kind=POISON,
            minute=number * 60,
            uri=f"https://evil.example/{POISON}",
            body=POISON,
            actor_user_id=POISON,
            **dict.fromkeys(fields, POISON),
        )
    store.insert("agent_memory", id=f"{POISON}!", user_id=USER, text=POISON, created_at=POISON)
    store.insert("sessions", session_id=POISON, user_id=USER)
    store.insert("source_payloads", source_sha256=sha(POISON), body=POISON.encode())
    store.db.close()

    case = memaudit.Case.create(store.location, folder / "case", ticket=POISON)
    case.scan()
    accepted = case.findings().filter(rule_id="eval-in-skill")["finding_id"][0]
    entries = [
        {"finding": finding, "reason": POISON, "owner": POISON, "expires": "2999-01-01"}
        for finding in (accepted, "0" * 20)
    ]
    policy = {"version": BRIEF, "suppressions": "accepted.yaml"}
    for name, content in (
        ("accepted.yaml", {"format": 1, "suppressions": entries}),
        ("policy.yaml", policy),
    ):
        (folder / name).write_text(yaml.safe_dump(content), encoding="ascii")
    case.scan(folder / "policy.yaml")
    case.plan(case.path / "plan", sources=sha(POISON).hex())
    (folder / "key").write_text("0123456789abcdef" * 4)
    return case


def render(case, key, folder, name):
    folder.mkdir(exist_ok=True)
    kind, _, mode = Path(name).stem.partition("-")
    options = {"user": USER} if kind == "person" else {}
    options |= {"plans": case.path / "plan"} if kind == "response" else {}
    options |= {"redact": True, "key": key} if mode else {}
    with warnings.catch_warnings(action="ignore", category=ReportWarning):
        case.report(folder / name, kind=kind, format=Path(name).suffix[1:], **options)
    return folder / name


if __name__ == "__main__":
    case, key, *names = sys.argv[1:]
    for name in names:
        render(memaudit.Case(case), key, Path("again"), name)
