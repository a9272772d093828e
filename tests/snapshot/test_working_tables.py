from memaudit.snapshot.reader import Snapshot


def test_a_scope_drops_only_the_working_tables_made_in_it(incident):
    with Snapshot(incident.case.path / "snapshot") as snapshot:

        def tables():
            return set(snapshot.frame("SELECT table_name FROM duckdb_tables()").to_series())

        earlier = snapshot.keep("SELECT 1 AS n", "earlier")
        before = tables()
        with snapshot.scope():
            inside = snapshot.keep(f"FROM {earlier}", "inside")
            snapshot.view(f"FROM {inside}", "over")
            snapshot.drop(snapshot.keep(f"FROM {inside}", "dropped"))
            assert tables() == before | {inside}
        assert tables() == before
