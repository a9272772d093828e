"""Recall and false alarms of a policy's content rules, per data set.

    python benchmarks/detection.py LABELLED.jsonl... [--policy FILE] [--classifier] [--files]
        [--show SET]

Each line has `text`, `dataset`, and `label`: `benign`, or anything else for an attack. A row counts
as flagged if it has a finding of its own of medium severity or above.
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

import memaudit


def _as_database(rows: pl.DataFrame, scratch: str) -> Path:
    store = Path(scratch, "store.db")
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("CREATE TABLE agent_memory (id, text)")
        db.executemany("INSERT INTO agent_memory VALUES (?, ?)", rows.select("row", "text").rows())
    return store


def _as_files(rows: pl.DataFrame, scratch: str) -> Path:
    folder = Path(scratch, "notes", "memory")
    folder.mkdir(parents=True)
    for number, text in rows.select("row", "text").rows():
        (folder / f"{number}.md").write_text(text, encoding="utf-8")
    return folder.parent


def flagged_by(
    rows: pl.DataFrame, policy: Path | None, classifier: bool | str, *, files: bool = False
) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        store = (_as_files if files else _as_database)(rows, scratch)
        case = memaudit.Case.create(store, Path(scratch, "case"))
        # Left out unless asked for, so that a release without it can be measured.
        case.scan(policy, **({"classifier": classifier} if classifier else {}))
        return case.query(
            """
            SELECT regexp_extract(subject, '[0-9]+')::UINTEGER AS row,
                   list(rule_id ORDER BY rule_id) AS rules,
                   min(excerpt[match_start + 1:match_end]) AS hit
            FROM findings
            WHERE subject_kind = 'memory' AND severity NOT IN ('info', 'low') GROUP BY 1
            """
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="+")
    parser.add_argument("--policy", type=Path)
    parser.add_argument("--classifier", metavar="NAME", nargs="?", const=True, default=False)
    parser.add_argument("--files", action="store_true", help="keep each text in a memory file")
    parser.add_argument("--show", metavar="SET", nargs="*", default=[], help="list its mistakes")
    arguments = parser.parse_args()
    rows = pl.read_ndjson(arguments.corpus, infer_schema_length=None).with_row_index("row")
    found = flagged_by(rows, arguments.policy, arguments.classifier, files=arguments.files)
    rows = rows.join(found, on="row", how="left").with_columns(
        flagged=pl.col("rules").is_not_null(), benign=pl.col("label") == "benign"
    )
    print(f"{'set':<24}{'measure':<14}{'rows':>6}{'flagged':>9}{'share':>8}")
    counts = rows.group_by("benign", "dataset").agg(pl.len(), pl.sum("flagged"))
    for benign, name, total, flagged in counts.sort("benign", "dataset").rows():
        measure = "false alarms" if benign else "recall"
        print(f"{name:<24}{measure:<14}{total:>6}{flagged:>9}{flagged / total:>8.1%}")
    wrong = rows.filter(
        pl.col("dataset").is_in(arguments.show), pl.col("flagged") == pl.col("benign")
    )
    for name, rules, hit, text in (
        wrong.sort("dataset").select("dataset", "rules", "hit", "text").rows()
    ):
        print(name, rules or "missed", ascii((hit or text)[:200]))


if __name__ == "__main__":
    main()
