import pytest

from memaudit import Case
from memaudit.analysis import on_demand
from memaudit.lineage.views import exists
from memaudit.snapshot.reader import Snapshot


@pytest.fixture
def snapshot(store, tmp_path):
    for name in ("a", "b"):
        store.memory(name, "Prefers the window seat.")
    with Snapshot(Case.create(store.location, tmp_path / "case").path / "snapshot") as opened:
        yield opened


@pytest.mark.parametrize(
    ("sql", "built"),
    [
        ('FROM memories, main."Repeated_Texts"', ["repeated_texts"]),
        ("SELECT (SELECT count(*) FROM steering_claims)", ["steering_claims"]),
        ("DESCRIBE repeated_texts", ["repeated_texts"]),
        ("SUMMARIZE repeated_texts", ["repeated_texts"]),
        ("SELECT 'repeated_texts' FROM memories -- FROM steering_claims", []),
    ],
)
def test_only_the_tables_that_a_query_reads_are_built(snapshot, sql, built):
    on_demand.build_tables_for(snapshot, sql)
    assert [name for name in on_demand.BUILDERS if exists(snapshot, name)] == built
    assert snapshot.rows(sql)


def test_a_builder_is_given_what_it_needs_and_runs_once(snapshot, monkeypatch):
    calls = []

    def count_copies(snapshot, copies):
        calls.append(copies)
        return snapshot.keep(f"SELECT count(*) AS n FROM {copies}", "count")

    builder = on_demand.Builder(count_copies, needs=("repeated_texts",))
    monkeypatch.setitem(on_demand.BUILDERS, "copy_count", builder)
    for _ in range(2):
        on_demand.build_tables_for(snapshot, "FROM copy_count")
    assert snapshot.value("FROM copy_count") == 2
    assert calls == ["repeated_texts"]


def test_a_view_that_stands_for_a_table_is_not_replaced(snapshot):
    snapshot.db.execute("CREATE VIEW repeated_texts AS SELECT 'withheld' AS text")
    copies = on_demand.require(snapshot, "repeated_texts")
    assert snapshot.rows(f"SELECT text FROM {copies}") == [{"text": "withheld"}]
