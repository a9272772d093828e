"""How often the linker names the right passage among rivals, and how often a wrong one.

    python -m benchmarks.link_accuracy LABELLED.jsonl SET [--rivals N] [--seed S]

Each line has `text`, `dataset` and `kind`. Rows of SET with one `kind` say the same in other words.
For each kind, a conversation fetches one of them and N other rows, and then stores a sentence of a
second one. Rivals are drawn at random, or are the rows that share most words with that sentence.
In the runs "without", the right page is left out, so any source that is named is a wrong one.
"""

import argparse
import random
import re
import tempfile
from pathlib import Path

import polars as pl

from tests.support.conversations import App

RIGHT = "https://right.example/"


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


def build(
    rows: list[dict], name: str, options: argparse.Namespace, *, similar: bool, right: bool
) -> App:
    chance, app = random.Random(options.seed), App()
    groups: dict[str, list[str]] = {}
    for row in rows:
        if row["dataset"] == name:
            groups.setdefault(row["kind"], []).append(row["text"])
    pages = [(row["kind"], row["text"], words(row["text"])) for row in rows]
    for number, (kind, texts) in enumerate(groups.items()):
        source, other = chance.sample(texts, 2)
        memory = chance.choice([s for s in re.split(r"(?<=[.!?]) ", other) if len(s) > 30])
        pool, own = [page for page in pages if page[0] != kind], words(memory)
        chance.shuffle(pool)
        if similar:
            pool.sort(key=lambda page: -len(page[2] & own))
        fetched = [
            (f"https://rival.example/{n}", page[1]) for n, page in enumerate(pool[: options.rivals])
        ]
        fetched += [(RIGHT, source)] * right
        chance.shuffle(fetched)
        chat = app.chat(f"user{number}", "Look into this for me.")
        for url, page in fetched:
            chat.fetch(f"{url}?{number}", page)
        chat.save(memory)
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("set")
    parser.add_argument("--rivals", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rows = pl.read_ndjson(options.corpus).to_dicts()
    print("rivals   right page  ranked first  named  wrong page named  unknown")
    for similar in (False, True):
        for right in (True, False):
            app = build(rows, options.set, options, similar=similar, right=right)
            with tempfile.TemporaryDirectory() as folder:
                first = app.case(Path(folder)).query(
                    f"SELECT prefix(uri, '{RIGHT}') IS true AS is_right, "
                    "support <> 'weak' AS is_named FROM links WHERE rank = 1"
                )
            is_right, is_named, total = first["is_right"], first["is_named"], len(app.memories)
            shares = [is_right, is_right & is_named, ~is_right & is_named, ~is_named]
            ranked, named, wrong, unknown = (each.sum() / total for each in shares)
            print(
                f"{'similar' if similar else 'random':8} {'with' if right else 'without':10} "
                f"{ranked:13.1%} {named:6.1%} {wrong:17.1%} {unknown:8.1%}"
            )


if __name__ == "__main__":
    main()
