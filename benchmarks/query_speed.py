"""How long a question to a scanned case takes, as a multiple of merely fetching the store's rows.

python benchmarks/query_speed.py STORE.db CASE [--runs 3] [--policy POLICY]

The questions are about the source with the most users. `--help` is compared with importing click.
The sweep is for 10,000 indicators of every kind, of which that source and a phrase occur.
With the case's --policy, redacted reports and a retrofit are compared with an audit, once each.
"""

import argparse
import compileall
import hashlib
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import MEMAUDIT, Usage, audit, fetch_sqlite, run, typical, use_two_cores

import memaudit

HELP_RUNS = 30
INDICATORS = 10_000
MEMORY_LIMITS_GB = (2, 1)
AIMS = {
    "plan --source": "0.25 x",
    "report --redact": "1 x",
    "the same, compliance": "1 x",
    **{f"retrofit in {size}GB": f"{size} GB" for size in MEMORY_LIMITS_GB},
}


def subjects(path: Path) -> tuple[str, str, str]:
    """The widest source, one of its live memories, and the first words of that memory."""
    case = memaudit.Case(path)
    [widest] = case.clusters(limit=1).to_dicts()
    member = case.members(widest["cluster_id"]).filter(state="live").row(0, named=True)
    return widest["key"], member["memory_id"], " ".join(member["excerpt"].split()[:4])


def write(name: str, *arguments: object) -> Usage:
    """A command whose output, of that name, is thrown away."""
    with tempfile.TemporaryDirectory() as scratch:
        return run(*MEMAUDIT, *arguments, "-o", Path(scratch, name))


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
            f"{name:<21}{usage.seconds:7.3f} s {usage.seconds / results[0].seconds:6.2f} x"
            f"{usage.cpu_seconds:8.3f} CPU s{usage.peak_gb:6.2f} GB"
            + (f"  (aim: at most {AIMS[name]})" if name in AIMS else "")
        )


def whole_store_jobs(store: Path, case: Path, policy: Path) -> dict[str, Callable[[], Usage]]:
    redacted = partial(write, "report.html", "report", case, "--redact")
    retrofit = partial(write, "retrofit", "retrofit", case, "--memory-limit")
    return {
        "audit": partial(audit, store, "--policy", policy),
        "report --redact": redacted,
        "the same, compliance": partial(redacted, "--kind", "compliance"),
        **{f"retrofit in {size}GB": partial(retrofit, f"{size}GB") for size in MEMORY_LIMITS_GB},
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("case", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--policy", type=Path)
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
        "plan --source": partial(write, "plan", "plan", case, "--source", source),
    }
    compare(questions, arguments.runs)
    if arguments.policy:
        compare(whole_store_jobs(arguments.store, case, arguments.policy), runs=1)


if __name__ == "__main__":
    main()
