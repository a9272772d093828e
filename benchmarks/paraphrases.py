"""How well grouping by meaning finds paraphrases. Needs the semantic extra.

    python benchmarks/paraphrases.py LABELLED.jsonl SET [--case FOLDER] [--threshold COSINE...]

Each line has `text`, `dataset` and `kind`. The whole file is audited as one store. Two rows of SET
with the same `kind` are a true pair. Recall is the share of true pairs that share a group.
Precision is the share of true pairs among all pairs in a group with at least one row in SET: a row
of SET grouped with a row of any other set is a mistake, and two rows outside SET are not judged.
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

import memaudit
from memaudit.analysis import semantic
from memaudit.snapshot.reader import Snapshot


def audit(rows: pl.DataFrame, store: Path, case: Path) -> None:
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("CREATE TABLE agent_memory (id, text)")
        db.executemany("INSERT INTO agent_memory VALUES (?, ?)", rows["memory_id", "text"].rows())
    memaudit.audit(store, case)


def pairs(rows: pl.DataFrame, *alike: str) -> int:
    return sum(size * (size - 1) // 2 for size in rows.group_by(alike).len()["len"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("set")
    parser.add_argument("--case", type=Path, help="keep the case and its vectors here, for reuse")
    parser.add_argument("--model", default=semantic.DEFAULT_MODEL)
    parser.add_argument("--threshold", type=float, nargs="+", default=[semantic.GROUP_THRESHOLD])
    arguments = parser.parse_args()
    rows = pl.read_ndjson(arguments.corpus, infer_schema_length=None).select(
        "text",
        "kind",
        memory_id=pl.int_range(pl.len()).cast(pl.String),
        in_set=pl.col("dataset").eq_missing(arguments.set),
    )
    true = pairs(rows.filter("in_set"), "kind")
    if not true:
        parser.error(f"no two rows of {arguments.set} have the same kind")
    with tempfile.TemporaryDirectory() as scratch:
        case = arguments.case or Path(scratch, "case")
        if not (case / "snapshot").exists():
            audit(rows, Path(scratch, "store.db"), case)
        with Snapshot(case / "snapshot") as snapshot:
            if set(snapshot.frame("SELECT memory_id, text FROM memories").rows()) != set(
                rows["memory_id", "text"].rows()
            ):
                parser.error(f"{case} holds another corpus")
            for threshold in arguments.threshold:
                grouped = semantic.semantic_groups(
                    snapshot,
                    case,
                    model=arguments.model,
                    progress=lambda *_: None,
                    threshold=threshold,
                ).join(rows, on="memory_id")
                right = pairs(grouped.filter("in_set"), "group", "kind")
                judged = pairs(grouped, "group") - pairs(grouped.filter(~pl.col("in_set")), "group")
                print(
                    f"threshold {threshold:.2f}: recall {right / true:.1%} ({right:,} of {true:,}),"
                    f" precision {right / max(judged, 1):.1%} ({right:,} of {judged:,})"
                )


if __name__ == "__main__":
    main()
