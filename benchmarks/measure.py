"""Runs a command in a process of its own, and measures it."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

MEMAUDIT = (sys.executable, "-m", "memaudit")

_FETCH_SQLITE = """
import sqlite3, sys
for uri in sys.argv[1:]:
    db = sqlite3.connect(uri + "?immutable=1", uri=True)
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        rows = db.execute(f'SELECT * FROM "{table}"')
        while rows.fetchmany(10000):
            pass
"""
_PARSE_LINES = """
import json, sys
for path in sys.argv[1:]:
    for line in open(path, "rb"):
        json.loads(line)
"""
_FETCH_POSTGRES = """
import psycopg, sys
db = psycopg.connect(sys.argv[1])
tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema")
for (table,) in tables.fetchall():
    with db.cursor("rows") as rows:
        rows.execute(f'SELECT * FROM "{table}"')
        while rows.fetchmany(10000):
            pass
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def run(*command: object, statuses: Sequence[int] = (0,)) -> Usage:
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{command} exited with {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)


def audit(*arguments: object) -> Usage:
    """A whole audit, into a case that is thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        return run(*MEMAUDIT, "audit", *arguments, "-o", f"{scratch}/case", statuses=(0, 1))


def parse_lines(*files: Path) -> Usage:
    return run(sys.executable, "-c", _PARSE_LINES, *files)


def fetch_sqlite(*stores: Path) -> Usage:
    """Every row of every table, and nothing done with them."""
    return run(sys.executable, "-c", _FETCH_SQLITE, *(each.resolve().as_uri() for each in stores))


def fetch_postgres(url: str) -> Usage:
    return run(sys.executable, "-c", _FETCH_POSTGRES, url)


def typical(runs: Sequence[Usage]) -> Usage:
    """The median times, and the worst peak."""
    seconds, cpu_seconds, peaks = zip(*runs, strict=True)
    return Usage(median(seconds), median(cpu_seconds), max(peaks))


def use_two_cores() -> str:
    """Pin this process and its children where the system allows, and describe the machine."""
    if not hasattr(os, "sched_setaffinity"):
        return f"{platform.processor()}, {os.cpu_count()} cores"
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {len(os.sched_getaffinity(0))} cores"
