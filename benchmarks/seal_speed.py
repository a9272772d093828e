"""Times `seal` and `verify` on a case, against `sha256sum` of the same files plus start-up."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from measure import MEMAUDIT, Usage, run, typical, use_two_cores

TINY_CASE = Path(__file__).parent.parent / "tests/releases/0.1.0/case"
MOST_TIMES, MOST_GB = 3, 0.5


def seal_and_verify(case: Path, sealed: Path) -> dict[str, Usage]:
    usages = {
        "seal": run(*MEMAUDIT, "seal", case, "-o", sealed),
        "verify FILE": run(*MEMAUDIT, "verify", sealed),
        "verify CASE": run(*MEMAUDIT, "verify", case),
    }
    sealed.unlink()
    return usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="It is copied, and so left as it is.")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(use_two_cores())
    with tempfile.TemporaryDirectory() as work:
        without_cache = shutil.ignore_patterns("cache")
        case = shutil.copytree(arguments.case, Path(work, "case"), ignore=without_cache)
        tiny, sealed = shutil.copytree(TINY_CASE, Path(work, "tiny")), Path(work, "case.zip")
        files = [path for path in case.rglob("*") if path.is_file()]
        print(f"{len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:,.0f} MB")
        rounds = [
            (run("sha256sum", *files), seal_and_verify(tiny, sealed), seal_and_verify(case, sealed))
            for _ in range(arguments.runs)
        ]
    hashings, start_ups, wholes = zip(*rounds, strict=True)
    hashing, is_within = typical(hashings), True
    print(f"sha256sum: {hashing.seconds:.2f} s")
    for name in wholes[0]:
        start_up, whole = (typical([each[name] for each in runs]) for runs in (start_ups, wholes))
        times = (whole.seconds - start_up.seconds) / hashing.seconds
        cpu_times = (whole.cpu_seconds - start_up.cpu_seconds) / hashing.cpu_seconds
        print(
            f"{name}: {whole.seconds:.2f} s, which is start-up ({start_up.seconds:.2f} s) plus "
            f"{times:.2f} times sha256sum ({cpu_times:.2f} in CPU time), {whole.peak_gb:.2f} GB"
        )
        is_within &= times <= MOST_TIMES and whole.peak_gb <= MOST_GB
    sys.exit(not is_within)


if __name__ == "__main__":
    main()
