import duckdb
import pytest

import memaudit
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import single_select, tables_in


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELEC 1",
        "SELECT 1; SELECT 2",
        "SELECT 1\0; SELECT 2",
        "SELECT '\udce9'",
        "COPY (SELECT 1) TO '{part}'",
        "WITH x AS (COPY (SELECT 1) TO '{part}') SELECT 1",
        "WITH x AS (DELETE FROM residue RETURNING 1) FROM x",
        "SET enable_external_access = true",
        pytest.param("SELECT " + "1 + " * 800 + "1", id="deep"),
        "DROP VIEW memories",
        "ATTACH '{outside}.db'",
        "FROM read_text('{outside}')",
        "SELECT (FROM READ_CSV('{outside}'))",
        "FROM query('SELECT 1')",
        "FROM '{outside}'",
    ],
)
def test_anything_but_one_select_of_the_case_is_refused(case, tmp_path, sql):
    outside = tmp_path / "outside.csv"
    outside.write_text("a\n1\n")
    part = case.path / "snapshot" / case.manifest.parts[0].path
    with pytest.raises(memaudit.MemauditError):
        case.query(sql.format(part=part, outside=outside))
    assert case.verify().ok


def test_ordinary_selects_pass(original):
    for sql, expected in {
        "SELECT 'é;' || 'COPY'; -- done;": "é;COPY",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT 2 FROM n) SELECT max(i) FROM n": 2,
        "SELECT s.uri FROM writes, unnest(sources) t(s)": "https://a.example/x",
    }.items():
        assert original.query(sql).item() == expected
    assert single_select("SELECT 'é';").strip() == "SELECT 'é'"


def test_the_connection_itself_is_locked(case, tmp_path):
    (tmp_path / "outside.txt").write_text("x")
    with Snapshot(case.path / "snapshot") as snapshot:
        for sql in (
            "SET enable_external_access = true",
            "SET memory_limit = '1TB'",
            f"FROM read_text('{tmp_path}/outside.txt')",
            f"COPY (SELECT 1) TO '{case.path}/snapshot/manifest.json'",
            f"COPY (SELECT 1) TO '{case.path}/snapshot/memories/new.parquet'",
        ):
            with pytest.raises(duckdb.Error):
                snapshot.db.execute(sql)
    assert case.verify().ok


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ('SELECT * FROM main."Memories", writes w JOIN hosts USING (x);', "memories writes hosts"),
        ("WITH a AS (FROM writes) SELECT (SELECT 1 FROM recalls) FROM a", "a writes recalls"),
        ("DESCRIBE duplicates", "duplicates"),
        ("SELECT 'FROM hosts' AS writes FROM range(3) -- JOIN recalls", ""),
    ],
)
def test_tables_come_from_the_parse_tree(sql, tables):
    assert tables_in(sql) == set(tables.split())
