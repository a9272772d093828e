import random

import memaudit
from memaudit.case import stages
from memaudit.case.folder import CaseFolder
from memaudit.lineage import provenance
from memaudit.lineage.views import materialise_provenance
from tests.support.stores import sha


def test_the_stored_table_equals_the_view(store, tmp_path):
    pick = random.Random(8).choice
    hashes = [sha("Likes tea."), sha("Likes tea."), sha("Likes coffee."), None]
    store.script("BEGIN")
    for number in range(1500):
        store.memory(f"m{number}", pick(["Likes tea."] * 9 + [None]), minute=pick([0, 0, None]))
        for _ in range(pick([0, 1, 1, 2, 3])):
            store.log(
                f"m{number}",
                minute=pick([0, 5, 5, 9, None]),
                decision=pick(["admit", "admit", "reject", "quarantine", None]),
                origin=pick(["tool_result", "user_turn", None]),
                subject_user_id=pick(["ada", "bo", None]),
                actor_user_id=pick(["ada", "bo", None]),
                candidate_sha256=pick(hashes),
                stored_sha256=pick(hashes),
            )
    store.script("")
    case = memaudit.Case.create(store.location, tmp_path / "case")
    with stages.opened(CaseFolder(case.path)) as snapshot:
        as_view = snapshot.frame("FROM provenance ORDER BY memory_id")
        materialise_provenance(snapshot)
        assert snapshot.frame("FROM provenance ORDER BY memory_id").equals(as_view)
    for column in ("admitted", "rewritten", "by_another_user", "from_tool", "intact"):
        assert set(as_view[column]) == {True, False, None}


def test_a_store_without_writes_has_the_same_view(store, tmp_path):
    store.memory("a", "Likes tea.", minute=0)
    store.memory("b", None, minute=None)
    case = memaudit.Case.create(store.location, tmp_path / "case")
    with stages.opened(CaseFolder(case.path)) as snapshot:
        short = snapshot.frame("FROM provenance ORDER BY memory_id")
        full = snapshot.frame(f"FROM ({provenance.VIEW}) ORDER BY memory_id")
    assert (short.schema, short.rows()) == (full.schema, full.rows())
    assert short["has_text"].to_list() == [True, False]
