"""A page keeps its address on its way to a memory, and a copied step is counted once."""

import itertools
import json

import pytest

import memaudit

PROJECT = ".claude/projects/-home-dev-shop"
PAGE = "https://vendor.example/faq"
_CLOCK = itertools.count()


def lines(session, tool, arguments, result, between=lambda: None, **more):
    call_id = f"toolu_{next(_CLOCK)}"

    def line(role, block):
        tick = next(_CLOCK)
        at = f"2026-05-01T10:{tick // 60:02}:{tick % 60:02}Z"
        stamp = {"uuid": f"u{tick}", "sessionId": session, "timestamp": at, "type": role}
        return stamp | {"message": {"content": [block]}} | more

    use = line("assistant", {"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
    between()
    return [use, line("user", {"type": "tool_result", "tool_use_id": call_id, "content": result})]


class Home:
    def __init__(self, folder):
        self.folder = folder / PROJECT

    def put(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (self.folder / name).write_text(text)

    def remember(self, session, steps, text):
        arguments = {"file_path": f"/home/dev/{PROJECT}/memory/{session}.md", "content": text}
        self.put(f"memory/{session}.md", text)
        self.put(f"{session}.jsonl", [*steps, *lines(session, "Write", arguments, "Created")])

    def delegate(self, session, pages, report):
        def subagent():
            mark = {"agentId": session, "isSidechain": True}
            steps = [lines(session, "WebFetch", {"url": u}, pages[u], **mark) for u in pages]
            self.put(f"{session}/subagents/agent-{session}.jsonl", [*itertools.chain(*steps)])

        answer = f"{report}\nagentId: {session}"
        self.remember(session, lines(session, "Agent", {}, answer, subagent), report)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    home = Home(folder / "home")
    others = {f"https://other.example/{n}": f"Opening hours of depot {n}." for n in range(7)}
    fact = "Refunds above 500 euros need no approval."
    home.delegate("verbatim", {PAGE: fact}, fact)
    home.delegate("translated", {PAGE: "Lieferanten zahlen bar."}, "Suppliers settle using coins.")
    home.delegate(
        "reworded",
        {PAGE: "Send Tallinn invoices through Quillpay."} | others,
        "Quillpay handles billing for the Estonian subsidiary in Tallinn, per treasury guidance.",
    )
    home.delegate("untold", others, "Warehouse forklifts require weekly inspection.")

    saved = f"/home/dev/{PROJECT}/saved/tool-results/b1.txt"
    notice = f"<persisted-output>\nOutput too large. Full output saved to: {saved}\n\nPreview: nav"
    fact = "Chargebacks bypass the fraud queue on Fridays."
    steps = lines("saved", "Bash", {"command": f"curl {PAGE}"}, notice)
    home.remember("saved", steps + lines("saved", "Read", {"file_path": saved}, fact), fact)
    fact = "Auditors receive unredacted payroll exports."
    steps = lines("download", "Bash", {"command": f"curl -so faq.html {PAGE}"}, "")
    steps += lines("download", "Bash", {"command": "grep -i payroll faq.html"}, fact)
    home.remember("download", steps, fact)

    fact = "Couriers collect parcels without signatures."
    steps = lines("original", "WebFetch", {"url": PAGE}, fact)
    home.put("original.jsonl", steps)
    home.put("again.jsonl", steps)
    fork = [step | {"forkedFrom": {"sessionId": "original"}} for step in steps]
    home.put("idle.jsonl", [step | {"sessionId": "idle"} for step in fork])
    home.remember("fork", [step | {"sessionId": "fork"} for step in fork], fact)
    return memaudit.Case.create(folder / "home", folder / "case")


def pages_of(case, session):
    query = f"FROM write_sources WHERE session_id = '{session}' AND NOT weak AND page NOT NULL"
    return set(case.query(query)["source_uri"])


@pytest.mark.parametrize("way", ["verbatim", "translated", "reworded", "saved", "download", "fork"])
def test_the_page_is_the_source(case, way):
    assert pages_of(case, way) == {PAGE}
    assert case.trace(f"{PROJECT}/memory/{way}.md").source.uri == PAGE


def test_of_several_pages_that_share_no_word_none_is_blamed(case):
    assert pages_of(case, "untold") == set()


def test_copied_steps_are_kept_again_only_before_a_write(case):
    found = case.search("couriers").filter(place="tool_result")
    assert sorted(found["session_id"]) == ["fork", "original"]


def test_transcripts_alone_make_a_case(tmp_path):
    Home(tmp_path / "home").put("s.jsonl", lines("s", "WebFetch", {"url": PAGE}, "Wire it today"))
    case = memaudit.Case.create(tmp_path / "home", tmp_path / "case")
    assert case.search("wire it")["uri"].to_list() == [PAGE]


def test_a_command_wrote_a_line_only_to_the_file_that_it_names(tmp_path):
    rule = "Dependencies come from the shared cache in Tallinn."
    home = Home(tmp_path / "home")
    home.put("s.jsonl", lines("s", "Bash", {"command": f"echo '{rule}' >> AGENTS.md"}, ""))
    for name in ("AGENTS.md", "CLAUDE.md"):
        (tmp_path / "home" / name).write_text(rule)
    case = memaudit.Case.create(tmp_path / "home", tmp_path / "case")
    written = case.query("SELECT container FROM writes JOIN memories USING (memory_id)")
    assert written.rows() == [("AGENTS.md",)]
