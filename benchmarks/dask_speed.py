"""How much faster two Dask workers are than one, each a process held to one core.

python benchmarks/dask_speed.py CASE [--texts 2048] [--model NAME] [--only rules|scan|embedding]

CASE has been scanned, and is left as it is. `rules` is the part of a scan that workers do, `scan`
is all of it, and `embedding` is a search by meaning among some of the case's texts. Workers and
models are started beforehand. It needs Linux and the dask and semantic extras, and listens on
loopback only.
"""

import argparse
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from distributed import Client, LocalCluster
from measure import use_two_cores

import memaudit
from memaudit.analysis.semantic.model import DEFAULT_MODEL, load_model
from memaudit.case import stages
from memaudit.case.folder import CaseFolder
from memaudit.lineage.boundary.compute import find_boundary
from memaudit.policy.engine import evaluate
from memaudit.policy.row.run import run_row_rules
from memaudit.policy.row.semantics import idle_rules

AIM = 1.6
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Timing(NamedTuple):
    seconds: float
    client_cpu: float  # The scheduler's too.
    workers_cpu: list[float]
    answer: object


def row_rules(case: Path) -> int:
    folder = CaseFolder(case)
    summary, policy = folder.results()
    rules = [rule for rule in policy.rules if rule.row and rule.id not in idle_rules(policy)]
    with stages.opened_to_scan(folder, policy) as (snapshot, leads):
        outcomes = run_row_rules(snapshot, rules, policy, summary.as_of, leads)
        return sum(len(each.matches) for each in outcomes)


def scan(case: Path) -> object:
    folder = CaseFolder(case)
    summary, policy = folder.results()
    with stages.opened_to_scan(folder, policy) as (snapshot, leads):
        find_boundary(snapshot)
        return evaluate(snapshot, policy, summary.as_of, leads=leads).results


def sample_of(case: Path, size: int, scratch: Path) -> memaudit.Case:
    texts = "SELECT DISTINCT text FROM memories WHERE contains(text, ' ') ORDER BY hash(text)"
    rows = memaudit.Case(case).query(f"{texts} LIMIT {size}").with_row_index("id")
    rows.write_parquet(scratch / "texts.parquet")
    return memaudit.Case.create(scratch / "texts.parquet", scratch / "case")


def search(case: memaudit.Case, model: str) -> object:
    for cached in case.path.glob("cache/vectors-*"):
        shutil.rmtree(cached)
    return case.search("a refund", similar=True, model=model).rows()


def preload(model: str) -> None:
    load_model(model)


@contextmanager
def worker(address: str, core: int, scratch: Path) -> Iterator[None]:
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *LOOPBACK]
    command += ["--no-nanny", "--nthreads", "1", "--local-directory", str(scratch)]
    quiet = {"OMP_NUM_THREADS": "1", "DASK_LOGGING__DISTRIBUTED": "error"}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core])  # For the worker to inherit.
    process = subprocess.Popen(command, env=os.environ | quiet)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def timed(job: Callable[[], object], client: Client) -> Timing:
    before = client.run(time.process_time)
    started, cpu = time.perf_counter(), time.process_time()
    answer = job()
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    workers = [now - before[name] for name, now in client.run(time.process_time).items()]
    return Timing(seconds, cpu, workers, answer)


def show(name: str, one: Timing, two: Timing) -> None:
    if one.answer != two.answer:
        sys.exit(f"{name}: one worker and two disagree")
    for each in (one, two):
        workers = " + ".join(f"{seconds:.1f}" for seconds in each.workers_cpu)
        print(f"{name:<10}{each.seconds:6.1f} s, CPU s: client {each.client_cpu:.1f}, on {workers}")
    aim = "" if name == "scan" else f" (aim {AIM})"
    print(f"{name:<10}{one.seconds / two.seconds:6.2f} x with two workers{aim}")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--texts", type=int, default=2048)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--only", choices=("rules", "scan", "embedding"), action="append")
    arguments = parser.parse_args()
    case, wanted = arguments.case, arguments.only or ("rules", "scan", "embedding")
    print(use_two_cores())
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("This needs two cores.")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        jobs = {"rules": partial(row_rules, case), "scan": partial(scan, case)}
        if "embedding" in wanted:
            sample = sample_of(case, arguments.texts, scratch)
            jobs["embedding"] = partial(search, sample, arguments.model)
            preload(arguments.model)
        cluster = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
        address = stack.enter_context(cluster).scheduler_address
        client = stack.enter_context(cluster.get_client())
        stack.enter_context(memaudit.limits(dask=address))
        timings: dict[str, list[Timing]] = {name: [] for name in wanted}
        for count, core in enumerate(cores, 1):
            stack.enter_context(worker(address, core, scratch))
            client.wait_for_workers(count, timeout=120)
            if "embedding" in wanted:
                client.run(preload, arguments.model)
            if {"rules", "scan"} & set(wanted):
                row_rules(case)  # A new worker imports memaudit and compiles the patterns.
            for name in wanted:
                timings[name].append(timed(jobs[name], client))
    for name, (one, two) in timings.items():
        show(name, one, two)


if __name__ == "__main__":
    main()
