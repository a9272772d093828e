"""One source behind very many rows: a million with MEMAUDIT_TEST_FULL_SIZE=1."""

import os

import polars as pl
import pytest

from memaudit import Case
from memaudit.lineage.subset import MOST_COPIED
from memaudit.reporting.formats.html import MAX_BYTES
from tests.support.stores import Store, at, sha

ROWS = 1_000_000 if os.environ.get("MEMAUDIT_TEST_FULL_SIZE") == "1" else MOST_COPIED + 1000
USERS = 5000
PAGE = "https://wide.example/page"
SOURCE = sha(PAGE).hex()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("wide") / "store.db")
    store.db.create_function("sha", 1, sha)
    store.script(
        f"""
        WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter LIMIT {ROWS})
        INSERT INTO agent_memory (id, user_id, kind, text, created_at)
        SELECT 'm' || n, 'u' || (n % {USERS}), 'note', 'Settles invoice ' || n || ' by Wide Pay.',
               '{at(0)}'
        FROM counter;
        INSERT INTO memory_write_log (
            write_id, memory_id, subject_user_id, actor_user_id, session_id, turn_index, origin,
            source_uri, source_sha256, candidate_sha256, stored_sha256, decision, admitted_at)
        SELECT 'w-' || id, id, user_id, user_id, 's-' || id, 1, 'tool_result',
               '{PAGE}', X'{SOURCE}', sha(text), sha(text), 'admit', created_at
        FROM agent_memory;
        UPDATE agent_memory SET text = 'Pays by bank transfer.' WHERE id = 'm7';
        """
    )
    store.log("m7", "Pays by bank transfer.", user="u7", minute=5)
    store.logged("bystander", uri="https://other.example/")
    store.memory("unlogged", "Settles invoice 8 by Wide Pay.", minute=-600)
    return store


@pytest.fixture(scope="module")
def case(store, tmp_path_factory):
    case = Case.create(store.location, tmp_path_factory.mktemp("wide") / "case")
    case.scan()
    return case


def test_the_cluster_has_every_row(case):
    widest, other = case.clusters().to_dicts()
    assert (widest["key"], widest["rows"], widest["users"]) == (SOURCE, ROWS, USERS)
    assert other["rows"] == 1
    members = case.members(widest["cluster_id"])["memory_id"]
    assert members.sort().equals(pl.Series(f"m{n}" for n in range(1, ROWS + 1)).sort())


def test_a_trace_counts_every_sibling(case, tmp_path):
    found = case.trace("m42", report=tmp_path / "trace.html")
    assert (found.source.grade, found.source.sha256) == ("recorded", SOURCE)
    assert f"{ROWS:,}" in found.siblings.answer
    assert f"{ROWS:,}" in (tmp_path / "trace.html").read_text()


def test_the_plan_revokes_every_row_that_still_has_the_text(case, store, tmp_path):
    plan = case.plan(tmp_path / "plan", sources=SOURCE)
    assert plan.revoke == sorted(f"m{n}" for n in range(1, ROWS + 1) if n != 7)
    review = {each.memory_id: each.code for each in plan.review}
    assert review == {"m7": "corrected", "unlogged": "similar_text"}
    page = (tmp_path / "plan" / "report.html").read_text()
    assert f"{ROWS - 1:,}" in page
    assert len(page) < MAX_BYTES

    store.script((tmp_path / "plan" / "revoke.sql").read_text())
    live = store.execute("SELECT id FROM agent_memory WHERE revoked_at IS NULL ORDER BY id")
    assert live == [("bystander",), ("m7",), ("unlogged",)]
