"""Times the gate's decisions under the default pack: alone, in SQLite, and in PostgreSQL.

Usage: python benchmarks/gate_speed.py TEXTS.jsonl [--postgres URL_OF_AN_EMPTY_DATABASE]
"""

import argparse
import json
import multiprocessing
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from uuid import uuid4

from measure import MEMAUDIT, run, use_two_cores

from memaudit.gate import Candidate, Gate, Provenance

MAX_CHECK_MS, MAX_SUBMIT_MS = 0.5, 5.0
WRITERS, WRITES_EACH, PAGES, MIN_THROUGHPUT = 32, 100, 50, 0.25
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


def checking() -> Callable[[str], object]:
    gate, said = Gate(), Provenance(origin="user_turn")
    return lambda text: gate.check(Candidate(text=text, user_id="ada", provenance=said))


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


def concurrent_writes(url: str, texts: Sequence[str], gate: Gate | None) -> float:
    """Commits a second, from a process for each writer. All cite the same few pages."""
    import psycopg

    forks = multiprocessing.get_context("fork")
    barrier = forks.Barrier(WRITERS + 1, timeout=300)

    def write(db: psycopg.Connection, nth: int) -> None:
        key, text, page = uuid4().hex, texts[nth % len(texts)], b"page %d" % (nth % PAGES)
        if gate:
            source = Provenance(origin="tool_result", source=page)
            gate.record(db, Candidate(text=text, user_id="ada", key=key, provenance=source))
        kind = "logged" if gate else "bare"
        db.execute("INSERT INTO agent_memory VALUES (%s, 'ada', %s, %s)", [key, kind, text])
        db.commit()

    def writer(first: int) -> None:
        with psycopg.connect(url) as db:
            write(db, first)
            barrier.wait()
            for nth in range(first, first + WRITES_EACH):
                write(db, nth)
            barrier.wait()

    writers = [forks.Process(target=writer, args=[n * WRITES_EACH]) for n in range(WRITERS)]
    for each in writers:
        each.start()
    barrier.wait()
    started = time.perf_counter()
    barrier.wait()  # A writer that fails, as in a deadlock, never arrives.
    seconds = time.perf_counter() - started
    for each in writers:
        each.join()
    return WRITERS * WRITES_EACH / seconds


def throughput(url: str, texts: Sequence[str]) -> float:
    import psycopg

    with psycopg.connect(url, autocommit=True) as db, tempfile.TemporaryDirectory() as scratch:
        db.execute(LEGACY.replace("PRAGMA journal_mode = WAL;", ""))
        run(*MEMAUDIT, "snapshot", url, "-o", f"{scratch}/case")
        run(*MEMAUDIT, "retrofit", f"{scratch}/case", "-o", f"{scratch}/retrofit")
        db.execute(Path(scratch, "retrofit/migrate.sql").read_text())
        gate = Gate(mode="shadow")  # So that every text is written, as in the bare run.
        for text in texts:  # Patterns are compiled once, and not in each process.
            gate.check(Candidate(text=text, provenance=Provenance(origin="user_turn")))
        bare, logged = (concurrent_writes(url, texts, each) for each in (None, gate))
        [(unlogged,)] = db.execute(
            "SELECT count(*) FROM agent_memory WHERE kind = 'logged' "
            "AND id NOT IN (SELECT memory_id FROM memory_write_log)"
        )
    print(f"{WRITERS} writers, commits a second: {bare:,.0f} bare, {logged:,.0f} logged.")
    print(f"Ratio: {logged / bare:.2f}. Unlogged rows: {unlogged}.")
    return 0 if unlogged else logged / bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="JSON Lines, each with a `text`")
    parser.add_argument("--postgres", metavar="URL", help="an empty database")
    options = parser.parse_args()
    with options.texts.open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    joined = "\n".join(texts)
    long = [joined[at : at + LONG_CHARACTERS] for at in range(0, len(joined), LONG_CHARACTERS)]
    print(f"{use_two_cores()}. Median text: {median(map(len, texts)):.0f} characters.")
    headings = "".join(f"{each:>9}" for each in ("First", "Median", "p99", "CPU"))
    print(f"{'Milliseconds':<26}{'Texts':>7}{headings}")
    check = report("Check", checking(), texts)
    report("Check, 5,000 characters", checking(), long)
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store.db")
        with closing(sqlite3.connect(store)) as db:
            # The commit is the caller's, and its time is the disk's.
            submit = submitting(db, migrate(db, store))
            whole = report("Submit", submit, texts, between=db.commit)
    kept = throughput(options.postgres, texts) if options.postgres else 1
    if check >= MAX_CHECK_MS or whole >= MAX_SUBMIT_MS or kept < MIN_THROUGHPUT:
        sys.exit("A figure misses its target.")


if __name__ == "__main__":
    main()
