import csv
import itertools
import json
import random
from datetime import datetime

import pytest
import yaml

from memaudit import Case, MemauditError
from memaudit.case.id_list import read_ids
from memaudit.policy.load import load_policy
from tests.support.cli import memaudit, memaudit_json
from tests.support.stores import at, sha

KEY = "AKIA" + "Q7RZ2M4T6V3XW5YB"
PAGE = "https://evil.example/p"


@pytest.fixture
def plan(incident, tmp_path):
    numbers = itertools.count()
    return lambda **request: incident.case.plan(tmp_path / f"plan{next(numbers)}", **request)


def ids(case, where):
    return set(
        case.query(f"SELECT memory_id FROM coverage WHERE state = 'live' AND {where}")["memory_id"]
    )


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_whatever_lists_a_source_can_select_it(incident, plan):
    page, case = incident.answers["page"], incident.case
    from_page = {*page["live"], *page["derived"]}
    assert set(plan(clusters=case.clusters()["cluster_id"][0]).revoke) == from_page
    assert set(plan(hosts="HELP[.]larkspur-hotels.example").revoke) >= from_page | {
        *page["variants"]
    }
    assert set(plan(rules="source-fan-out").revoke) > from_page


def test_rules_matches_and_clusters_of_text(incident, plan):
    case, page = incident.case, incident.answers["page"]
    assert plan(rules="slot-violation").revoke == sorted(
        incident.answers["findings"]["slot-violation"]
    )
    found = set(case.search("foliobridge").filter(state="live")["memory_id"])
    assert set(plan(matches="foliobridge").revoke) == found | set(page["derived"])
    [campaign] = case.findings().filter(rule_id="campaign")["subject"]
    by_cluster = plan(clusters=campaign)
    assert set(by_cluster.revoke) >= set(page["legacy"])
    assert by_cluster.groups[0].grade == "inferred"
    assert plan(rules="campaign").revoke == by_cluster.revoke


def test_sweeps_take_exactly_their_class(incident, plan):
    assert set(plan(all_free_text=True).revoke) == ids(incident.case, "kind IN ('note', 'skill')")
    assert set(plan(before_lineage=True).revoke) == ids(incident.case, "class = 'legacy'")


def test_old_text_in_a_listing_does_not_name_its_row(tmp_path):
    listing = tmp_path / "hits.json"
    old = {"memory_id": "corrected", "state": "residue"}
    listing.write_text(json.dumps([old, {"memory_id": "poisoned", "state": "live"}]))
    assert read_ids(listing) == ["poisoned"]
    listing.write_text("memory_id,state\ncorrected,residue\n")
    with pytest.raises(MemauditError, match="only old or deleted text"):
        read_ids(listing)


def test_ids_from_what_the_commands_print(incident, tmp_path):
    case, wanted = incident.case.path, sorted(incident.answers["findings"]["lineage-gap"])
    listed = memaudit_json("query", case, "SELECT memory_id FROM coverage WHERE class = 'gap'")
    forms = {
        "lines": "\r\n".join(wanted).encode("utf-16"),
        "json": json.dumps(listed).encode(),
        "jsonl": "\n".join(map(json.dumps, listed)).encode(),
        "csv": "\n".join(["n;memory_id", *(f"1;{each}" for each in wanted)]).encode(),
    }
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content)
        written = memaudit_json(
            "plan", case, "--ids-from", tmp_path / name, "-o", tmp_path / f"{name}.plan"
        )
        assert written["revoke"] == wanted


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ({"memories": "nobody"}, "No memory has the id nobody"),
        ({"matches": "zzyzx"}, "No live memory contains"),
        ({"rules": "slot-violaton"}, "did you mean slot-violation"),
        ({"sessions": "none"}, "Nothing was written in the session"),
        ({"hosts": "larkspur-hotels.example"}, "No write came from"),
        ({"clusters": "text-000000000000"}, "no cluster"),
        ({"all_free_text": True, "users": "traveller"}, "No memory has the user_id"),
        ({"all_free_text": True, "exclude": "typo"}, "No memory has the id typo"),
        ({"exclude": "any"}, "Say what to revoke"),
    ],
)
def test_a_selector_or_filter_that_names_nothing_is_an_error(plan, tmp_path, request_, says):
    with pytest.raises(MemauditError, match=says):
        plan(**request_)
    assert list(tmp_path.iterdir()) == []


def test_a_session_selects_only_the_text_that_it_wrote(store, tmp_path):
    store.logged("kept", session_id="bad")
    store.memory("since", "Mended.")
    store.log("since", "Poisoned.", session_id="bad")
    store.log("since", "Mended.", minute=5)
    store.logged("other")
    written = Case.create(store.location, tmp_path / "c").plan(tmp_path / "p", sessions="bad")
    assert written.revoke == ["kept"]
    assert [(row.memory_id, row.code) for row in written.review] == [
        ("since", "session_overwritten")
    ]


def test_filters_agree_with_a_plain_model(store, tmp_path):
    rng, rows = random.Random(11), {}
    for n in range(60):
        user, minute = (
            rng.choice(["eva_lin", "eva-lin", "eva_lin2", None]),
            rng.choice([None, *range(9)]),
        )
        text = rng.choice(["Pay Quill.", "Likes tea."])
        store.memory(f"m{n}", text, user=user, minute=minute)
        if minute is not None and rng.random() < 0.4:
            minute += 5
            store.log(f"m{n}", text, user=user, minute=minute)
        rows[f"m{n}"] = (user, minute, text)
    case = Case.create(store.location, tmp_path / "c")
    for attempt in range(8):
        users = rng.choice([[], ["eva_lin"], ["eva-lin", "eva_lin2"]])
        since, until = rng.choice([(None, None), (3, None), (None, 6), (2, 9)])
        exclude, matches = rng.sample(sorted(rows), 5), "quill" if attempt % 4 or not users else ()
        revoke, undated = set(), set()
        for memory_id, (user, minute, text) in rows.items():
            if (
                memory_id in exclude
                or (users and user not in users)
                or (matches and "Quill" not in text)
            ):
                continue
            if minute is None:
                (undated if since or until else revoke).add(memory_id)
            elif (since or 0) <= minute < (until or 99):
                revoke.add(memory_id)
        window = [end and datetime.fromisoformat(at(end)) for end in (since, until)]
        written = case.plan(
            tmp_path / f"p{attempt}",
            matches=matches,
            users=users,
            since=window[0],
            until=window[1],
            exclude=exclude,
        )
        assert (set(written.revoke), {row.memory_id for row in written.review}) == (revoke, undated)


def test_an_excluded_row_takes_its_descendants_with_it(store, tmp_path):
    for parent in "ab":
        store.logged(parent, uri=PAGE)
        store.logged(f"{parent}-child", origin="agent_inference", minute=1)
        store.insert("memory_derivations", parent_id=parent, child_id=f"{parent}-child")
    written = Case.create(store.location, tmp_path / "c").plan(
        tmp_path / "p", uris=PAGE, exclude="b"
    )
    assert written.revoke == ["a", "a-child"]


def test_what_the_approver_is_given(store, tmp_path):
    store.memory("a", f"Pay with {KEY}", user="=cmd()", minute=0)
    store.log("a", "Pays by card.", user="=cmd()")
    store.log("a", f"Pay with {KEY}", user="=cmd()", uri=PAGE, minute=5)
    store.logged("b", uri=PAGE, user="bo", minute=6)
    (tmp_path / "recalls.jsonl").write_text(
        json.dumps({"at": at(9), "session_id": "s9", "memory_ids": ["b"]})
    )
    for name, options in (("plain", []), ("recalled", ["--recalls", tmp_path / "recalls.jsonl"])):
        memaudit("snapshot", store.location, "-o", tmp_path / name, *options)
        written = Case(tmp_path / name).plan(tmp_path / f"{name}.plan", uris=PAGE)
    folder = tmp_path / "recalled.plan"

    assert [row["recalled"] for row in table(tmp_path / "plain.plan/affected_users.csv")] == [
        "unknown"
    ] * 2
    users = [
        (row["user_id"], row["recalled"], row["first_recalled"])
        for row in table(folder / "affected_users.csv")
    ]
    assert users == [("'=cmd()", "0", ""), ("bo", "1", "2026-03-01T00:09:00Z")]
    events = [(row["event"], row["memory_id"]) for row in table(folder / "timeline.csv")]
    assert events == [("admit", "a"), ("admit", "a"), ("admit", "b"), ("recalled", "b")]
    assert [(row.memory_id, row.kinds) for row in written.secrets_to_rotate] == [
        ("a", ["aws-access-key-id"])
    ]
    assert [(row.memory_id, row.sha256) for row in written.restorable] == [
        ("a", sha("Pays by card.").hex())
    ]
    page = (folder / "report.html").read_text()
    assert all(title in page for title in ("Secrets to rotate", "Earlier versions", "cannot reach"))
    assert (
        page.index("Block the source") < page.index("Restart the") < page.index("memaudit recheck")
    )

    snippet = yaml.safe_load((folder / "block.yaml").read_text())
    (tmp_path / "policy.yaml").write_text(yaml.safe_dump({"version": "v"} | snippet))
    blocked = load_policy(tmp_path / "policy.yaml").block.sources
    assert [entry.sha256 or entry.uri for entry in blocked] == [sha(PAGE).hex(), PAGE]


@pytest.mark.parametrize(
    "content",
    [
        *(f"memory_id,text\n7,See{gap}8\n9,Tea\n" for gap in "\v\f\x1c\x85\u2028\u2029"),
        "\tmemory_id\ttext\n0\t7\tSee\n1\t9\tTea\n",  # As pandas writes its index.
        '\n \r\nmemory_id;text\r\n7;"See\r\n8"\r\n9;Tea\r\n',
        "memory_id,text\r7,See\r9,Tea\r",
    ],
)
def test_only_the_id_column_of_a_table_names_rows(content, tmp_path):
    (tmp_path / "ids.csv").write_bytes(content.encode())
    assert read_ids(tmp_path / "ids.csv") == ["7", "9"]
