import csv
import io
import json

import pytest

import memaudit
from memaudit.errors import MemauditError
from memaudit.reporting.person.build import ITEMS_PER_PLACE, build_person
from memaudit.reporting.person.search import find_person
from tests.support.stores import Store, at, sha

AWS_KEY = f"AKIA{'Q7ZP' * 4}"


def audited(store, folder, **options):
    store.db.close()
    memaudit.audit(store.location, folder / "case", **options)
    return memaudit.Case(folder / "case")


def written(case, form, **options):
    stream = io.BytesIO()
    case.report(stream, kind="person", format=form, **options)
    return stream.getvalue().decode()


def links(report, place):
    items = [each for each in report.items if each.place == place]
    return sorted((each.memory_id or each.session_id or "", each.link) for each in items)


def statuses(report):
    return {each.place: each.status for each in report.places}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("person")
    store = Store(folder / "memory.db")
    store.script("ALTER TABLE agent_memory ADD COLUMN notes text")
    store.logged("page", "Flies with Acme.", user="u1", uri="https://a.example/p", body="page")
    store.logged("said", f"My key is {AWS_KEY}", user="u1", session_id="talk")
    store.memory("old", "Likes tea.", user="u1", revoked_at=at(5))
    store.memory("changed", "Not what was logged.", user="u1")
    store.log("changed", "What was logged.", user="u1", uri="https://b.example/")
    store.logged("for-other", "PRIVATE one", user="u2", actor_user_id="u1")
    store.memory("names", "PRIVATE: ask (U1) first", user="u2")
    store.memory("in-metadata", "PRIVATE two", user="u2", notes="shared with\nu1")
    store.memory("in-chinese", "PRIVATE 用户u1的", user="u2")
    store.memory("lookalike", "PRIVATE u12 and menu1", user="u12")
    store.memory("target", "PRIVATE three", user=None)
    store.log("target", "Refused.", user="u1", decision="reject")
    store.memory("digest", "PRIVATE four", user="u2")
    store.memory("digest2", "PRIVATE five", user="u2")
    store.insert("memory_derivations", parent_id="page", child_id="digest")
    store.insert("memory_derivations", parent_id="digest", child_id="digest2")
    store.insert("memory_derivations", parent_id="digest2", child_id="digest")
    store.insert("sessions", session_id="talk", user_id="u1")
    store.insert("sessions", session_id="other", user_id="u12")
    store.insert("source_payloads", source_sha256=sha("page"), body=b"PRIVATE page")
    store.insert("source_payloads", source_sha256=sha("x"), body=b"PRIVATE \xff\nu1")
    for number in range(ITEMS_PER_PLACE + 20):
        store.memory(f"many{number}", f"Note {number}.", user="many")
    recalls = folder / "recalls.jsonl"
    recalls.write_text(json.dumps({"at": at(9), "session_id": "other", "memory_ids": ["page"]}))
    return audited(store, folder, recalls=recalls)


@pytest.fixture(scope="module")
def report(case):
    return case.report(kind="person", user="u1")


def test_holds_every_state_and_grades_each_origin(report):
    memories = {each.memory_id: each for each in report.items if each.place == "memories"}
    assert report.states == {"live": 3, "revoked": 1}
    page, said = memories["page"], memories["said"]
    assert (page.source_uri, page.source_grade) == ("https://a.example/p", "recorded")
    assert (said.origin, said.origin_grade) == ("user_turn", "recorded")
    for unknown in (memories["old"], memories["changed"]):
        assert (unknown.origin_grade, unknown.source_uri) == ("unknown", None)


def test_follows_them_into_every_table(report):
    assert ("for-other", "actor") in links(report, "log")
    assert ("target", "subject") in links(report, "log")
    assert links(report, "sessions") == [("talk", "owner")]
    assert links(report, "derived") == [("digest", "their_memory"), ("digest2", "their_memory")]
    assert {each.link for each in report.items if each.place == "payloads"} == {
        "their_source",
        "mention",
    }
    [recall] = [each for each in report.items if each.place == "recalls"]
    assert (recall.memory_id, recall.session_id) == ("page", None)


def test_a_mention_is_a_whole_word(report):
    assert [name for name, _ in links(report, "mentions")] == ["in-chinese", "in-metadata", "names"]


@pytest.mark.parametrize("form", ["html", "md", "json", "jsonl", "csv"])
def test_shows_no_secret_and_no_text_of_others(case, form):
    output = written(case, form, user="u1")
    assert "Flies with Acme" in output
    assert case.digest in output
    assert not [word for word in ("PRIVATE", AWS_KEY, "erased") if word in output]


def test_a_place_that_was_not_supplied_is_not_checked(case):
    report = case.report(kind="person", user="U1 ")
    found = statuses(report)
    assert found["residue"] == found["quarantine"] == found["backups"] == "not_checked"
    assert (found["log"], found["memories"]) == ("not_found", "inconclusive")
    assert "not found in these" in report.verdict
    assert "misspelt" in report.warnings[0]


def test_pages_are_bounded_and_machine_formats_are_not(case):
    everything = ITEMS_PER_PLACE + 20
    assert f"{ITEMS_PER_PLACE} of {everything}" in written(case, "html", user="many")
    assert len(json.loads(written(case, "json", user="many"))["items"]) == everything
    rows = csv.DictReader(io.StringIO(written(case, "csv", user="many")))
    assert sum(row["record"] == "item" for row in rows) == everything


@pytest.mark.parametrize("user", ["", " ", "\udcff"])
def test_refuses_an_id_that_no_store_has(case, user):
    with pytest.raises(MemauditError, match="--user is blank or not UTF-8"):
        case.report(kind="person", user=user)


def test_an_id_is_never_sql_or_a_pattern(case):
    assert not case.report(kind="person", user="u.' OR '{x}'='\\E(\0").items


def test_tenants_are_not_mixed(store, tmp_path):
    store.script("ALTER TABLE agent_memory ADD COLUMN tenant_id text")
    store.memory("a", "Ours.", user="u1", tenant_id="acme")
    store.memory("b", "PRIVATE u1", user="u1", tenant_id="bolt")
    store.memory("c", "PRIVATE", user="u1")
    store.log("b", "PRIVATE u1", user="u1")
    case = audited(store, tmp_path)
    with pytest.raises(MemauditError, match=r"2 tenants \(acme, bolt\).*--tenant"):
        case.report(kind="person", user="u1")
    report = case.report(kind="person", user="u1", tenant="acme")
    assert [(each.memory_id, each.link, each.text) for each in report.items] == [
        ("a", "owner", "Ours."),
        ("c", "tenant_unknown", None),
    ]
    assert "1 other tenant" in report.warnings[0]


def test_what_is_left_after_a_deletion(store, tmp_path):
    """Residue is put in by hand, since each system leaves only some of these kinds."""
    from memaudit.case import stages
    from memaudit.case.folder import CaseFolder

    store.log("gone", "Was theirs.", user="u1")
    store.log("reused", "Theirs once.", user="u1")
    store.logged("reused", "PRIVATE", user="u2", minute=5)
    with stages.scanned(CaseFolder(audited(store, tmp_path).path)) as scan:
        scan.snapshot.db.execute(
            """
            INSERT INTO residue (memory_id, place, text, user_id) VALUES
                ('gone', 'history', 'Was theirs.', NULL), ('reused', 'history', 'PRIVATE', NULL),
                (NULL, 'history', 'Whose?', NULL), (NULL, 'memory_quarantine', 'Held.', 'u1')
            """
        )
        report = build_person(scan.snapshot, scan.summary, find_person(scan.snapshot, "u1"))
    left = [(each.place, each.memory_id, each.text) for each in report.items if each.place != "log"]
    assert left == [
        ("residue", "gone", "Was theirs."),
        ("residue", "reused", None),
        ("quarantine", None, "Held."),
    ]
    assert [each.not_ruled_out for each in report.places if each.place == "residue"] == [1]
    assert report.verdict.startswith("No memory was found for this user id, but")
