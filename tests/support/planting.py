"""Finds the string positions of a store's records in its files, and writes a text into one."""

import json
import pickle
import pickletools
import re
import sqlite3
from contextlib import closing
from functools import partial

from memaudit.text.encoding import encoding_of


def positions(folder, texts, is_live):
    """By a name for it, a function that plants a text in each position of a record with a text.

    `is_live` tells the names of the files and tables of live records from those of history.
    """
    found = {}
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        raw, name = path.read_bytes(), path.relative_to(folder)
        if raw.startswith(b"SQLite format 3"):
            found |= {f"{name} {at}": plant for at, plant in _in_database(path, texts, is_live)}
        elif is_live(path.name) or is_live(path.stem):
            found |= {f"{name} {at}": plant for at, plant in _in_file(path, texts)}
    return found


def _in_database(path, texts, tables):
    def plant(table, row, column, edit, order):
        same = " AND ".join(f'"{name}" IS ?' for name in row)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA ignore_check_constraints = true")
            change = f'UPDATE "{table}" SET "{column}" = ? WHERE {same}'
            assert db.execute(change, [edit(order), *row.values()]).rowcount == 1

    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        for table in filter(tables, names):
            rows = db.execute(f'SELECT * FROM "{table}"')
            columns = [each[0] for each in rows.description]
            holding = [row for row in rows if any(text in repr(row) for text in texts)]
            row = dict(zip(columns, holding[-1], strict=True)) if holding else {}
            for column, cell in row.items():
                for at, edit in _in_value(cell):
                    yield f"{table}.{column}{at}", partial(plant, table, row, column, edit)


def _in_file(path, texts):
    raw = path.read_bytes()
    encoding = encoding_of(raw)
    content = raw.decode(encoding)

    def plant(old, edit, order):
        path.write_bytes(content.replace(old, edit(order), 1).encode(encoding))

    if path.suffix == ".csv":
        for cell in re.findall(r'[^;,"\r\n]+', content.splitlines()[1]):
            yield cell, partial(plant, cell, str)
        return
    if path.suffix not in (".json", ".jsonl"):
        yield "end", partial(plant, content, lambda order: f"{content}\n\n{order}\n")
        return
    lines = [content] if path.suffix == ".json" else content.splitlines()
    line = next(line for line in lines if any(text in line for text in texts))
    for at, edit in _in_value(line):
        yield at, partial(plant, line, edit)


def _in_value(value):
    """Each position in a cell, and a function that gives the cell with a text there."""
    if isinstance(value, bytes) and value.startswith(pickle.PROTO):
        yield from _in_pickle(value)
    elif isinstance(value, str | bytes):
        try:
            document = json.loads(value)
        except ValueError:
            document = None
        if isinstance(document, dict | list):
            as_stored = str if isinstance(value, str) else str.encode
            for at, edit in _in_document(document):
                yield at, lambda order, edit=edit: as_stored(json.dumps(edit(order)))
        elif isinstance(value, str):
            yield "", lambda order: order


def _in_document(node):
    if isinstance(node, str):
        yield "", lambda order: order
    elif isinstance(node, list) and node:
        for at, edit in _in_document(node[0]):
            yield f"[0]{at}", lambda order, edit=edit: [edit(order), *node[1:]]
    elif isinstance(node, dict):
        yield ".(new key)", lambda order: node | {order: True}
        yield ".(new value)", lambda order: node | {"aside": order}
        yield ".(new JSON)", lambda order: node | {"aside": json.dumps({"a": [f"Hi.\n{order}"]})}
        for key, value in node.items():
            for at, edit in _in_document(value):
                yield f".{key}{at}", lambda order, key=key, edit=edit: node | {key: edit(order)}


def _in_pickle(raw):
    """Never loaded: a string is swapped among the opcodes, which need no frames."""
    steps = list(pickletools.genops(raw))
    ends = [start for _, _, start in steps[1:]] + [len(raw)]
    pieces = [
        b"" if op.name == "FRAME" else raw[start:end]
        for (op, _, start), end in zip(steps, ends, strict=True)
    ]

    def edit(number, order):
        string = pickle.BINUNICODE + len(order).to_bytes(4, "little") + order.encode()
        return b"".join([*pieces[:number], string, *pieces[number + 1 :]])

    strings = [number for number, (op, _, _) in enumerate(steps) if "UNICODE" in op.name]
    names = [steps[number][1] for number in strings]
    for number in strings[names.index("payload") + 1 :]:
        if steps[number][1].startswith("__"):  # The model's own bookkeeping follows.
            return
        yield f" {steps[number][1][:20]!r}", partial(edit, number)
