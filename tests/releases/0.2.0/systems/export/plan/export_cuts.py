"""Takes rows out of an export whose bytes are those of the snapshot.

A row is the `nth` of the `of` records that begin at one `position`: a line, or in Parquet a
record's number. If the count differs here, the file is refused.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memaudit.plans.scripts import spans
else:
    import spans

Row = dict[str, Any]

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_DECLARED_DELIMITER = re.compile(r'(?i)"?sep=([^\r\n\0"\x80-\U0010ffff])"?[,;\t]*[\r\n]')
_PREAMBLE = re.compile(r"(?:\s*+(?://|#|```)[^\n]*+\n)++(?=\s*[\[{])")
_SAMPLE = 2**18

# What the snapshot went by, in telling an object that holds tables from a record.
_TABLE = re.compile(r"\[\s*+[{\]]", re.ASCII)
_TEXT_KEYS = {"text", "content", "memory", "memory_id", "body", "fact"}
_MAX_WRAPPERS, _MAX_MEMBERS = 3, 200


def without(raw: bytes, encoding: str | None, form: str, rows: list[Row]) -> bytes:
    if form == "parquet":
        return _parquet(raw, rows)
    text = spans.decode(raw, encoding)
    general = {"jsonl": _json_lines, "json": _json, "csv": _delimited, "tsv": _delimited}
    remove = general.get(form) or import_module(f"{form}_layout").without
    return text.with_body(remove(text.body, rows))


def not_found(row: Row) -> spans.RefusalError:
    return spans.RefusalError(f"{row['memory_id']!a} could not be told from the records around it")


def _delimited(text: str, rows: list[Row]) -> str:
    unquoted = re.sub(_QUOTED, "", text[:_SAMPLE])
    is_old_mac = len(re.findall(r"\r(?![\r\n])", unquoted)) > unquoted.count("\n")
    newline = "\r" if is_old_mac or ("\r" in unquoted and "\n" not in unquoted) else "\n"
    lines = spans.Lines(text, newline)
    declared = _DECLARED_DELIMITER.match(text)
    patterns = [_row_pattern(each, newline) for each in (declared[1] if declared else ",\t;|")]
    found = []
    for row in rows:
        start, end = lines.span(row["position"], row["position"])
        # A wrong delimiter misses the quotes, and ends the row early. None can reach the next row.
        limit = lines.start(row["next"]) if row["next"] else len(text)
        matches = (pattern.match(text, start, limit) for pattern in patterns)
        found.append((start, max([end, *(each.end() for each in matches if each)])))
    return spans.cut_lines(text, found)


def _row_pattern(delimiter: str, newline: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    end = r"\r*+(?:\n|\Z)" if newline == "\n" else r"(?:\r|\Z)"
    quoted = rf' *(?:{_QUOTED} *|"(?:[^"\\\r\n]|\\.)*+")(?={mark}|{end})'
    cell = rf"(?>{quoted}|[^{mark}{newline}]*)"
    return re.compile(rf"\ufeff?{cell}(?:{mark}{cell})*+{end}")


def _json_lines(text: str, rows: list[Row]) -> str:
    lines = spans.Lines(text, "\n" if "\n" in text else "\r")
    by_line = defaultdict(list)
    for row in rows:
        by_line[row["position"]].append(row)
    found = []
    for number, own in by_line.items():
        start, end = lines.span(number, number)
        objects = spans.objects_in(text[start:end])
        if len(objects) != own[0]["of"]:
            raise not_found(own[0])
        found += spans.without_objects(text[start:end], start, [objects[row["nth"]] for row in own])
    return spans.cut_lines(text, found)


def _json(text: str, rows: list[Row]) -> str:
    found: list[spans.Span] = []
    for table in {row["table"] for row in rows}:
        lists: list[list[spans.Span]] = []
        by_line = defaultdict(list)
        line, counted = 1, 0
        for values in _lists(text, table):
            lists.append([])
            is_of_strings = False
            for number, value in enumerate(values):
                is_string = text[value.start] == '"'
                is_of_strings |= is_string and not number
                line, counted = line + text.count("\n", counted, value.start), value.start
                lists[-1].append((value.start, value.end))
                if isinstance(value.parsed, dict) or (is_string and is_of_strings):
                    by_line[line].append((len(lists) - 1, number))
        dropped = defaultdict(set)
        for row in (row for row in rows if row["table"] == table):
            if len(by_line[row["position"]]) != row["of"]:
                raise not_found(row)
            which, number = by_line[row["position"]][row["nth"]]
            dropped[which].add(number)
        for which, numbers in dropped.items():
            found += spans.with_separators(lists[which], numbers)
    return spans.cut(text, found)


def _lists(text: str, table: str) -> Iterator[Iterator[spans.Value]]:
    """The table's runs of records, and those that are under no key, in the order of the file."""
    preamble = _PREAMBLE.match(text)
    at = spans.skip_gap(text, preamble.end() if preamble else 0)
    while at < len(text):
        whole = spans.value_at(text, at)
        if text[at] == "[":
            yield spans.values_from(text, at + 1)
        elif _holds_tables(text, at, _MAX_WRAPPERS):
            for name, start in _tables(text, at, _MAX_WRAPPERS):
                if _as_in_snapshot(name) == table:
                    yield spans.values_from(text, start + 1)
        elif whole and isinstance(whole.parsed, dict):
            yield iter([whole])
        if not whole:
            return
        at = spans.skip_gap(text, whole.end)


def _holds_tables(text: str, start: int, depth: int) -> bool:
    if not depth or not text.startswith("{", start):
        return False
    has_records = has_empty_list = has_string = False
    for number, (key, at) in enumerate(spans.members(text, start)):
        is_string = text.startswith('"', at)
        if (is_string and key.lower() in _TEXT_KEYS) or number > _MAX_MEMBERS:
            return False
        has_string |= is_string
        if opening := _TABLE.match(text, at):
            has_records |= opening[0].endswith("{")
            has_empty_list |= opening[0].endswith("]") and depth == _MAX_WRAPPERS
        else:
            has_records = has_records or _holds_tables(text, at, depth - 1)
    return has_records or (has_empty_list and not has_string)


def _tables(text: str, start: int, depth: int) -> Iterator[tuple[str, int]]:
    """A table's name is the keys that lead to it, joined by dots."""
    for key, at in spans.members(text, start):
        if _TABLE.match(text, at):
            yield key, at
        elif _holds_tables(text, at, depth - 1):
            yield from ((f"{key}.{name}", inner) for name, inner in _tables(text, at, depth - 1))


def _as_in_snapshot(name: str) -> str:
    name = name.encode(errors="backslashreplace").decode()
    return name.replace("\x00", "\\x00").replace("\x01", "\\x01")


def _parquet(raw: bytes, rows: list[Row]) -> bytes:
    pa = pyarrow("Parquet")
    import pyarrow.parquet as pq

    source, sink = pq.ParquetFile(pa.BufferReader(raw)), pa.BufferOutputStream()
    dropped, first = sorted({row["position"] - 1 for row in rows}, reverse=True), 0
    with pq.ParquetWriter(sink, source.schema_arrow) as writer:
        for number in range(source.num_row_groups):
            group, kept, at = source.read_row_group(number), [], 0
            while dropped and dropped[-1] < first + len(group):
                row = dropped.pop() - first
                kept.append(group.slice(at, row - at))
                at = row + 1
            writer.write_table(pa.concat_tables([*kept, group.slice(at)]))
            first += len(group)
    return bytes(sink.getvalue())


def pyarrow(needed_for: str) -> Any:
    try:
        import pyarrow as pa
    except ImportError:
        raise spans.RefusalError(
            f"{needed_for} needs pyarrow. Install it, or use the Python that memaudit runs on"
        ) from None
    return pa
