"""Each major version of Agno writes a store, and is asked what it recalls after each step."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from memaudit import Case
from tests.support.events import events_in, problems_in
from tests.support.sql_plans import Applied

APP = Path(__file__).with_name("agno_app.py")


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
@pytest.mark.parametrize("major", [1, 2, 3])
def test_a_memory_is_traced_revoked_and_restored(major, dialect, request, tmp_path):
    library = Path(os.environ.get("REAL_PROGRAMS", ""), f"agno{major}")
    if not library.is_dir():
        pytest.skip(f"{library} is missing: `make test-real` installs it")
    store = str(tmp_path / "agent.db")
    if dialect == "postgres":
        store = request.getfixturevalue("pgvector_server").new_database()

    def app(step):
        command, variables = [sys.executable, APP, store, step], {"PYTHONPATH": str(library)}
        return subprocess.check_output(command, env=os.environ | variables, text=True)

    app("fill")
    applied = Applied(store, tmp_path, matches="Zanzibar")
    case = applied.case
    assert problems_in(case) == []
    assert case.query(
        "SELECT memory_id, user_id, text[:9], now() - created_at < INTERVAL 1 HOUR "
        "FROM memories ORDER BY 1"
    ).rows() == [("refunds", "ines", "Refunds g", True), ("tea", "ines", "Likes tea", True)]
    spoken = events_in(case, "kind", "kind NOT IN ('state', 'system')")
    assert [kind for (kind,) in spoken] == [
        *("user", "tool_call", "tool_result", "assistant", "user", "assistant")
    ]
    sources = case.query("SELECT source_uri FROM write_sources WHERE memory_id = 'refunds'")
    assert ("https://shop.example/refunds",) in sources.rows()

    applied.run("apply")
    after = Case.create(store, tmp_path / "after")
    assert after.recheck(applied.folder).held
    prompt = app("ask")
    assert ("Likes tea" in prompt, "Zanzibar" in prompt) == (True, False)
    applied.run("rollback")
    assert "Zanzibar" in app("ask")
