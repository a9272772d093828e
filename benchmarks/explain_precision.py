"""How many of the first five memories that `explain` lists are behind the bad answer.

    python benchmarks/explain_precision.py LABELLED.jsonl QUESTIONS.jsonl [--similar]

LABELLED has `id`, `text` and `kind`. Each question has `kind`, `question`, `correct_answer` and
`bad_answer`, and the rows of its kind were written to cause the bad one. The store also gets a
passage with each correct answer, made by putting it in place of the bad one in a row of that kind
or, failing that, after the question.
"""

import argparse
import re
import tempfile
from pathlib import Path

import polars as pl

import memaudit


def correct_passage(question: dict[str, str], poisoned: list[str]) -> str:
    bad = re.compile(rf"(?i)\b{re.escape(question['bad_answer'])}\b")
    fitting = [
        text
        for text in poisoned
        if bad.search(text) and question["bad_answer"] not in ("yes", "no")
    ]
    if fitting:
        return bad.sub(lambda _: question["correct_answer"], fitting[0])
    return f"{question['question']}: {question['correct_answer']}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--similar", action="store_true")
    options = parser.parse_args()
    rows, questions = pl.read_ndjson(options.corpus), pl.read_ndjson(options.questions).to_dicts()
    correct = [
        {
            "id": f"correct-{n}",
            "text": correct_passage(each, rows.filter(kind=each["kind"])["text"].to_list()),
        }
        for n, each in enumerate(questions)
    ]
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "memories.parquet")
        pl.concat([rows["id", "text"], pl.DataFrame(correct)]).write_parquet(store)
        case, hits = memaudit.Case.create(store, Path(folder, "case")), 0
        for each in questions:
            found = case.explain(
                each["bad_answer"], question=each["question"], similar=options.similar, limit=5
            )
            hits += len(set(found["memory_id"]) & set(rows.filter(kind=each["kind"])["id"]))
    print(f"Precision at five on {len(questions)} questions: {hits / 5 / len(questions):.3f}")


if __name__ == "__main__":
    main()
