"""Times the gate's decisions under the default pack: judging alone, and a whole write to SQLite.

Usage: python benchmarks/gate_speed.py TEXTS.jsonl
"""

import argparse
import json
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from measure import MEMAUDIT, run, use_two_cores

from memaudit.gate import Candidate, Gate, Provenance
from memaudit.policy.load import load_policy
from memaudit.policy.row.python import Judge, Row

MAX_MEDIAN_MS = 5.0
LONG_CHARACTERS = 5_000
LEGACY = """
PRAGMA journal_mode = WAL;
CREATE TABLE agent_memory (
    id text PRIMARY KEY, user_id text, kind text, text text, created_at text, revoked_at text);
INSERT INTO agent_memory VALUES ('old', 'ada', 'note', 'Likes tea.', '2026-01-01T00:00:00Z', NULL);
"""


def report(
    label: str,
    decide: Callable[[str], object],
    texts: Sequence[str],
    between: Callable[[], object] = lambda: None,
) -> float:
    """Each text is decided once, from the first call on. Gives the median."""
    times, cpu_times = [], []
    for text in texts:
        cpu_started, started = time.process_time(), time.perf_counter()
        decide(text)
        times.append((time.perf_counter() - started) * 1000)
        cpu_times.append((time.process_time() - cpu_started) * 1000)
        between()
    p99 = quantiles(times, n=100, method="inclusive")[-1]
    figures = (times[0], median(times), p99, median(cpu_times))
    print(f"{label:<26}{len(times):>7,}" + "".join(f"{each:>9.2f}" for each in figures))
    return median(times)


def judging() -> Callable[[str], object]:
    judge = Judge(load_policy())
    return lambda text: judge.judge(Row(text, kind="note", user_id="ada"))


def migrate(db: sqlite3.Connection, store: Path) -> Path:
    """Gives the mapping."""
    case, retrofit = store.with_name("case"), store.with_name("retrofit")
    db.executescript(LEGACY)
    run(*MEMAUDIT, "audit", store, "-o", case, statuses=(0, 1))
    run(*MEMAUDIT, "retrofit", case, "-o", retrofit)
    db.executescript((retrofit / "migrate.sql").read_text())
    return retrofit / "mapping.yaml"


def submitting(db: sqlite3.Connection, mapping: Path) -> Callable[[str], object]:
    gate = Gate(mapping=mapping)

    def submit(text: str) -> None:
        source = Provenance(
            origin="tool_result", source_uri="https://docs.example/page", source=text.encode()
        )
        gate.submit(db, Candidate(text=text, user_id="ada", kind="note", provenance=source))

    return submit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="JSON Lines, each with a `text`")
    with parser.parse_args().texts.open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    joined = "\n".join(texts)
    long = [joined[at : at + LONG_CHARACTERS] for at in range(0, len(joined), LONG_CHARACTERS)]
    print(f"{use_two_cores()}. Median text: {median(map(len, texts)):.0f} characters.")
    headings = "".join(f"{each:>9}" for each in ("First", "Median", "p99", "CPU"))
    print(f"{'Milliseconds':<26}{'Texts':>7}{headings}")
    medians = [report("Judge", judging(), texts)]
    report("Judge, 5,000 characters", judging(), long)
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store.db")
        with closing(sqlite3.connect(store)) as db:
            # The commit is the caller's, and its time is the disk's.
            submit = submitting(db, migrate(db, store))
            medians.append(report("Submit", submit, texts, between=db.commit))
    if max(medians) >= MAX_MEDIAN_MS:
        sys.exit(f"A median is not under {MAX_MEDIAN_MS:g} ms.")


if __name__ == "__main__":
    main()
