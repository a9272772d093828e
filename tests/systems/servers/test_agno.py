"""What is particular to Agno's tables."""

import pytest

from memaudit import Case
from tests.support.cli import memaudit
from tests.support.sql_plans import Applied
from tests.support.stores import Store
from tests.systems.fixtures.frameworks import AGNO_1, sample_agno, sample_agno_1


def test_code_in_a_memory_is_listed_never_run_and_can_be_revoked(tmp_path):
    sample_agno_1(tmp_path, None)
    store, marker = Store(tmp_path / "agno.db", ""), tmp_path / "ran"
    store.insert("kept", id="c3", memory=f"{{'memory': open({str(marker)!r}, 'w').name}}")

    assert memaudit("snapshot", store.location, "-o", tmp_path / "listed").exit_code == 3
    Applied(store.location, tmp_path, memories="c3").run("apply")
    assert sorted(store.execute("SELECT id FROM kept")) == [("a1",), ("b2",)]
    assert not marker.exists()


def test_a_table_that_only_has_agno_s_columns_is_the_user_s_own(tmp_path):
    store = Store(tmp_path / "app.db", AGNO_1)
    store.insert("kept", id="1", memory="Likes tea")
    assert Case.create(store.location, tmp_path / "case").manifest.stores[0].system == "own-table"


@pytest.mark.parametrize("runs", ['[{"messages": [', '{"layout": 9}', "[" * 300 + "]" * 300])
def test_runs_that_cannot_be_read_are_never_clean(runs, tmp_path):
    sample_agno(tmp_path, None)
    store = Store(tmp_path / "agno.db", "")
    store.insert("agno_sessions", session_id="s2", runs=runs)
    assert memaudit("snapshot", store.location, "-o", tmp_path / "case").exit_code == 3
