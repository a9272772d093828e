"""Time to read and link OTLP traces, against decoding each line with `json.loads`.

    python benchmarks/trace_speed.py TRACES.jsonl [STORE...] --copies 8 80

The traces are repeated under new trace, session and message ids, so no copy repeats another.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from measure import MEMAUDIT, run, use_two_cores

DECODE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
ID = re.compile(rb'(?:(?<="traceId": ")|(?<=call_)|(?=[0-9a-f]{8}-[0-9a-f]{4}-))')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("stores", type=Path, nargs="*")
    parser.add_argument("--copies", type=int, nargs="+", default=[8, 80])
    given = parser.parse_args()
    print(use_two_cores())
    pieces = ID.split(given.traces.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        traces, case = Path(scratch, "traces.jsonl"), Path(scratch, "case")
        for copies in given.copies:
            with traces.open("wb") as file:
                for copy in range(copies):
                    file.write((b"%x" % copy if copy else b"").join(pieces))
            floor = run(sys.executable, "-c", DECODE, traces)
            ours = run(*MEMAUDIT, "snapshot", *given.stores, traces, "-o", case)
            shutil.rmtree(case)
            print(
                f"{traces.stat().st_size / 1e6:.0f} MB: {ours.cpu_seconds:.1f} CPU s, "
                f"{ours.cpu_seconds / floor.cpu_seconds:.1f} times json.loads, "
                f"{ours.peak_gb:.2f} GB"
            )


if __name__ == "__main__":
    main()
