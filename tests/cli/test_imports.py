"""A command loads only the libraries that it uses."""

import subprocess
import sys

import pytest

from memaudit import audit
from tests.support.stores import Store

DATA_LIBRARIES = {"duckdb", "polars", "pyarrow", "numpy", "pydantic", "yaml", "re2", "rich"}
FOR_WRITING = {"jinja2", "adbc_driver_manager"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "memaudit", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_no_data_library():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & (DATA_LIBRARIES | FOR_WRITING)


def test_an_audit_leaves_pandas_unloaded_but_within_reach(store, tmp_path):
    pytest.importorskip("pandas")
    store.logged("m1", uri="https://tea.example/")
    script = """
import sys
from memaudit.cli import main
try:
    main()
finally:
    loaded = "pandas" in sys.modules
    import pyarrow
    print(loaded, pyarrow.table({"n": [7]}).to_pandas()["n"][0])
"""
    command = [sys.executable, "-c", script, "audit", store.location, "-o", tmp_path / "case"]
    assert subprocess.check_output(command, text=True).endswith("\nFalse 7\n")


def test_a_question_imports_no_driver_and_no_renderer(tmp_path):
    store = Store(tmp_path / "store.db")
    store.logged("m1", uri="https://tea.example/")
    case = tmp_path / "case"
    audit(store.location, case)
    for command in (["trace", case, "m1"], ["search", case, "tea"]):
        modules = imported_by(*command)
        assert "duckdb" in modules
        assert not modules & FOR_WRITING
