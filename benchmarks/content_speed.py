"""Rows per CPU second, recall and false alarms of the content rules, beside other scanners.

    python -m venv peers && peers/bin/pip install bastionmemory agent-memory-guard memwall mimvo
    unshare -rn python benchmarks/content_speed.py LABELLED.jsonl peers/bin/python

The corpus is as for detection.py. Each timed row is a different pair of its benign texts. The time
for memaudit runs from the Parquet files to the table of findings, with every pattern still to be
compiled. The others get texts that are in memory already, after a run to warm up.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import polars as pl
from detection import flagged_by
from measure import use_two_cores
from peers import PEERS

import memaudit
from memaudit.lineage.views import create_views
from memaudit.policy.findings.build import build_findings
from memaudit.policy.load import load_policy
from memaudit.policy.row.run import run_row_rules
from memaudit.policy.row.semantics import policy_conditions
from memaudit.snapshot.reader import Snapshot

_SAMPLE_ROWS = 200_000
_NO_TELEMETRY = {"OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}


class Measured(NamedTuple):
    version: str
    rows: int
    cpu_seconds: float
    flagged: list[int]  # Rows of the corpus.

    @property
    def speed(self) -> float:
        return self.rows / self.cpu_seconds


def natural_texts(corpus: pl.DataFrame, count: int, seed: int) -> pl.Series:
    benign = corpus.filter(label="benign")["text"].unique(maintain_order=True)
    possible = len(benign) ** 2
    # A few pairs spell the same text, hence the spare ones.
    pairs = pl.Series(random.Random(seed).sample(range(possible), min(possible, count + 1000)))
    texts = benign.gather(pairs // len(benign)) + " " + benign.gather(pairs % len(benign))
    return texts.unique(maintain_order=True).head(count)


def time_content_rules(case: Path) -> tuple[float, int]:
    """CPU seconds on all threads, and the number of findings."""
    policy = load_policy()
    unmet = {name for name, holds in policy_conditions(policy).items() if not holds}
    rules = [rule for rule in policy.rules if rule.row and unmet.isdisjoint(rule.needs)]
    with Snapshot(case / "snapshot") as snapshot:
        create_views(snapshot)
        started = time.process_time()
        outcomes = run_row_rules(snapshot, rules, policy, snapshot.manifest.started_at)
        results = build_findings(snapshot, rules, outcomes).results
        return time.process_time() - started, sum(each.matched for each in results.values())


def measure_memaudit(texts: pl.Series, corpus: pl.DataFrame, scratch: Path) -> Measured:
    texts.to_frame().with_row_index("id").write_parquet(scratch / "rows.parquet")
    case = memaudit.Case.create(scratch / "rows.parquet", scratch / "case")
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        seconds, findings = fresh.submit(time_content_rules, case.path).result()
    mean = texts.str.len_bytes().mean()
    print(f"{len(texts):,} distinct rows of {mean:.0f} bytes on average, {findings:,} findings\n")
    flagged = flagged_by(corpus, None, classifier=False)["row"].to_list()
    return Measured(memaudit.__version__, len(texts), seconds, flagged)


def measure_peer(name: str, python: Path, *files: Path) -> Measured:
    command = [python, Path(__file__).with_name("peers.py"), name, *files]
    return Measured(*json.loads(subprocess.check_output(command, env=os.environ | _NO_TELEMETRY)))


def report(measured: dict[str, Measured], corpus: pl.DataFrame) -> None:
    ours = measured["memaudit"].speed
    lines = [
        ["", *measured],
        ["version", *(each.version for each in measured.values())],
        ["rows timed", *(f"{each.rows:,}" for each in measured.values())],
        ["rows per CPU second", *(f"{each.speed:,.0f}" for each in measured.values())],
        ["memaudit's speed is", *(f"{ours / each.speed:.1f} times" for each in measured.values())],
    ]
    sets = corpus.group_by("dataset", benign=pl.col("label") == "benign").agg("row")
    for dataset, benign, rows in sets.sort("benign", "dataset").rows():
        flagged = [len(set(rows).intersection(each.flagged)) for each in measured.values()]
        title = f"{'false alarms' if benign else 'recall'}, {dataset} ({len(rows):,})"
        lines.append([title, *(f"{n:,} ({n / len(rows):.1%})" for n in flagged)])
    for title, *cells in lines:
        print(f"{title:<38}" + "".join(f"{cell:>20}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peers", type=Path, help="the Python of the other scanners' environment")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(use_two_cores())
    corpus = pl.read_ndjson(arguments.corpus, infer_schema_length=None).with_row_index("row")
    texts = natural_texts(corpus, arguments.rows, arguments.seed)
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "sample.json"), Path(scratch, "corpus.json")
        for path, column in zip(files, (texts.head(_SAMPLE_ROWS), corpus["text"]), strict=True):
            path.write_text(json.dumps(column.to_list()))
        measured = {"memaudit": measure_memaudit(texts, corpus, Path(scratch))}
        measured |= {name: measure_peer(name, arguments.peers, *files) for name in PEERS}
    report(measured, corpus)


if __name__ == "__main__":
    main()
