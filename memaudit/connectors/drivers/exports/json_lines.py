"""Reads JSON Lines. A damaged line costs that line alone."""

import re
from itertools import accumulate
from mmap import mmap

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.drivers.exports.export import BATCH_BYTES
from memaudit.connectors.drivers.exports.json_records import Records, is_object
from memaudit.connectors.drivers.exports.text_file import release_pages

_SAMPLE_LINES = 20
_OPENS_A_DOCUMENT = re.compile(rb'\s*(?:\[\s*[{"\]]|\{\s*?[\r\n]|\{[^\r\n]*\[[ \t]*+[\r\n]\s*+\{)')


def is_json_lines(sample: bytes) -> bool:
    lines = [line for line in sample.splitlines() if line.strip()][:_SAMPLE_LINES]
    if len(lines) < 2:
        return False
    if is_object(lines[0]):
        return True
    whole = [line for line in lines if is_object(line) and not line.rstrip().endswith(b",")]
    if _OPENS_A_DOCUMENT.match(sample) and len(whole) < max(2, len(lines) // 2):
        return False
    return bool(whole) if lines[0].startswith(b'{"') else 2 * len(whole) >= len(lines)


def read(data: mmap, start: int, table: str, records: Records) -> None:
    records.export.declare(table)
    is_old_mac = data.find(b"\n") < 0
    newline = b"\r" if is_old_mac else b"\n"
    line = 1 + data[:start].count(newline)
    while start < len(data):
        end = data.rfind(newline, start, start + BATCH_BYTES) + 1
        end = end or data.find(newline, start) + 1 or len(data)
        if end - start > MAX_RECORD_BYTES + 2:
            records.lose(table, data, start, end, line, TOO_LARGE)
            line += 1
        else:
            raws = data[start : end - (data[end - 1 : end] == newline)].split(newline)
            offsets = list(accumulate((len(raw) + 1 for raw in raws), initial=start))
            records.add(table, raws, range(line, line + len(raws)), offsets)
            line += len(raws)
        start = end
        release_pages(data)
