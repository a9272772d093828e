"""How long `memaudit audit` takes on stores of ordinary shapes, as a multiple of each one's floor.

python benchmarks/shape_speed.py MAKE_SHAPE.py FOLDER [--only SHAPE...] [--runs 3] [--growth]

`MAKE_SHAPE.py SHAPE N OUT` writes a store. Those that FOLDER lacks are written there first. With
--growth, each audit is also compared with that of a store a tenth its size.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measure import Usage, audit, fetch_sqlite, parse_lines, run, typical, use_two_cores

_LIBRARIES = "import click, duckdb, jinja2, polars, pyarrow.parquet, pydantic, re2, rich, yaml"
_COPY = """
import duckdb, sys
duckdb.sql("SELECT * FROM query_table($1)", params=[sys.argv[1]]).write_parquet(sys.argv[2])
"""


def import_libraries(_: Path) -> Usage:
    return run(sys.executable, "-c", _LIBRARIES)


def copy_to_parquet(store: Path) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        return run(sys.executable, "-c", _COPY, store, f"{scratch}/copy.parquet")


def fetch(store: Path) -> Usage:
    files = [store] if store.is_file() else [*store.rglob("*.db"), *store.rglob("*.sqlite")]
    return fetch_sqlite(*files)


def parse_transcripts(store: Path) -> Usage:
    return parse_lines(*store.rglob("*.jsonl"))


class Shape(NamedTuple):
    kind: str
    size: int
    suffix: str
    floor: Callable[[Path], Usage]
    aim: float


SHAPES = {
    "tiny": Shape("short", 10, ".db", import_libraries, 2.2),
    "emb_parquet": Shape("emb_parquet", 20_000, ".parquet", copy_to_parquet, 3),
    "emb_jsonl": Shape("emb_jsonl", 20_000, ".jsonl", copy_to_parquet, 1.5),
    "emb_sqlite": Shape("emb_sqlite", 50_000, ".db", fetch, 8),
    "short": Shape("short", 400_000, ".db", fetch, 7),
    "foreign": Shape("foreign", 200_000, ".db", fetch, 15),
    "langgraph": Shape("langgraph", 200_000, ".db", fetch, 15),
    "docs": Shape("docs", 20_000, ".db", fetch, 30),
    "mem0": Shape("mem0", 20_000, "", fetch, 9),
    "claude": Shape("claude", 200, "", parse_transcripts, 9),  # Megabytes.
}


def made(shape: Shape, size: int, maker: Path, folder: Path) -> Path:
    store = folder / f"{shape.kind}-{size}{shape.suffix}"
    if not store.exists():
        run(sys.executable, maker, shape.kind, size, store)
    return store


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("maker", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(use_two_cores())
    print(f"{'shape':<12}{'size':>8}{'floor s':>9}{'audit s':>9}{'ratio':>7}{'aim':>6}{'GB':>6}")
    for name in arguments.only:
        shape = SHAPES[name]
        store = made(shape, shape.size, arguments.maker, arguments.folder)
        # Taking turns spreads any noise over both.
        turns = [(shape.floor(store), audit(store)) for _ in range(arguments.runs)]
        floor, audited = map(typical, zip(*turns, strict=True))
        ratio = audited.seconds / floor.seconds
        line = (
            f"{name:<12}{shape.size:>8}{floor.seconds:>9.2f}{audited.seconds:>9.2f}{ratio:>7.1f}"
            f"{shape.aim:>6}{audited.peak_gb:>6.2f}  {'met' if ratio <= shape.aim else 'missed':<6}"
        )
        if arguments.growth:
            tenth = audit(made(shape, shape.size // 10, arguments.maker, arguments.folder))
            line += f"  {audited.seconds / tenth.seconds:.1f} x a tenth of it"
        print(line, flush=True)


if __name__ == "__main__":
    main()
