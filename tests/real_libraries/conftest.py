"""Tests on stores that the real libraries write: `make test-real`.

PGVECTOR_BIN names the bin folder of a PostgreSQL that has the vector extension. PowerContext and
LangGraph's SQLite index need a Python that can load SQLite extensions (`make PYTHON=...`).
"""

import os
from pathlib import Path

import pytest

from tests.support import postgres

_TELEMETRY_OFF = {
    "MEM0_TELEMETRY": "False",
    "AGNO_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
}
_HOMES = ("HOME", "MEM0_DIR", "POWERCONTEXT_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip fails, or a connector could part from its system unnoticed."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]
    return report


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Libraries read these on import, which is why the builders import them late."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _TELEMETRY_OFF.items():
            patch.setenv(name, value)
        for name in _HOMES:
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session")
def pgvector_server():
    if not (programs := os.environ.get("PGVECTOR_BIN")):
        pytest.skip("set PGVECTOR_BIN to the bin folder of a PostgreSQL that has pgvector")
    with postgres.running(Path(programs)) as server:
        yield server
