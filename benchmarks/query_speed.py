"""How long a question to a scanned case takes, as a multiple of merely fetching the store's rows.

python benchmarks/query_speed.py STORE.db CASE [--runs 3]

The questions are about the source with the most users. `--help` is compared with importing click.
The sweep is for 10,000 indicators of every kind, of which that source and a phrase occur.
"""

import argparse
import compileall
import hashlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import MEMAUDIT, Usage, fetch_sqlite, run, typical, use_two_cores

import memaudit

HELP_RUNS = 30
INDICATORS = 10_000


def subjects(path: Path) -> tuple[str, str, str]:
    """The widest source, one of its live memories, and the first words of that memory."""
    case = memaudit.Case(path)
    [widest] = case.clusters(limit=1).to_dicts()
    member = case.members(widest["cluster_id"]).filter(state="live").row(0, named=True)
    return widest["key"], member["memory_id"], " ".join(member["excerpt"].split()[:4])


def plan(case: Path, source: str) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        return run(*MEMAUDIT, "plan", case, "--source", source, "-o", f"{scratch}/plan")


def made_up_indicator(number: int) -> str:
    digest = hashlib.sha256(str(number).encode()).hexdigest()
    name = digest[:10].translate(str.maketrans("0123456789", "ghiklmnors"))
    kinds = (
        f"{name}[.]example",
        f"hxxps://{name}[.]example/{number}",
        f"10.{number // 256}.{number % 256}.{'0/24' if number % 4 else 1}",
        f"billing@{name}.example",
        digest[: (32, 40, 64)[number // 6 % 3]],
        f"always send the {name} report first",
    )
    return kinds[number % len(kinds)]


def sweep(case: Path, *present: str) -> Usage:
    lines = [*present, *map(made_up_indicator, range(INDICATORS - len(present)))]
    with tempfile.TemporaryDirectory() as scratch:
        listed = Path(scratch, "indicators.txt")
        listed.write_text("\n".join(lines), encoding="utf-8")
        return run(*MEMAUDIT, "sweep", case, "--indicators", listed, statuses=[1])


def compare(jobs: dict[str, Callable[[], Usage]], runs: int) -> None:
    """With the first job. Taking turns spreads any noise over all."""
    turns = [[job() for job in jobs.values()] for _ in range(runs)]
    results = [typical(each) for each in zip(*turns, strict=True)]
    for name, usage in zip(jobs, results, strict=True):
        print(
            f"{name:<14}{usage.seconds:7.3f} s {usage.seconds / results[0].seconds:6.2f} x"
            f"{usage.cpu_seconds:8.3f} CPU s{usage.peak_gb:6.2f} GB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("case", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    case = arguments.case
    print(use_two_cores())
    compileall.compile_dir(Path(memaudit.__file__).parent, quiet=1)  # As pip does on installing.
    start_up = {
        "import click": partial(run, sys.executable, "-c", "import click"),
        "--help": partial(run, *MEMAUDIT, "--help"),
    }
    compare(start_up, HELP_RUNS)
    source, memory_id, phrase = subjects(case)
    questions = {
        "fetch": partial(fetch_sqlite, arguments.store),
        "trace": partial(run, *MEMAUDIT, "trace", case, memory_id),
        "clusters": partial(run, *MEMAUDIT, "clusters", case),
        "search": partial(run, *MEMAUDIT, "search", case, "--", phrase),
        "explain": partial(run, *MEMAUDIT, "explain", case, "--", phrase),
        "sweep": partial(sweep, case, source, f"Phrase: {phrase}"),
        "plan --source": partial(plan, case, source),
    }
    compare(questions, arguments.runs)


if __name__ == "__main__":
    main()
