"""Reads CSV and TSV. Arrow is given only well-formed rows, so a stray quote shifts no others."""

import codecs
import mmap
import re

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, POSITION, TOO_LARGE
from memaudit.connectors.drivers.exports.csv_sniff import QUOTED, Layout
from memaudit.connectors.drivers.exports.export import (
    BATCH_BYTES,
    BATCH_ROWS,
    Export,
    distinct_names,
)
from memaudit.connectors.drivers.exports.text_file import chunks, release_pages

_OPEN_QUOTE = "a quote is not closed"
_SWALLOWED = "a quoted value spans lines that look like rows: check for a stray quote"


def read(data: mmap.mmap, start: int, layout: Layout, table: str, export: Export) -> None:
    _Reader(data, layout, table, export).read(start)


class _Reader:
    def __init__(self, data: mmap.mmap, layout: Layout, table: str, export: Export) -> None:
        self._data, self._layout, self._table, self._export = data, layout, table, export
        self._dialect = layout.dialect
        given = [name.decode(errors="replace") for name in layout.names]
        self._names = distinct_names(given)
        self._padding = self._dialect.delimiter * (layout.usual_width - len(given))
        self._sound_rows = self._well_formed_pattern()
        # Stands in for a line that holds no record, so that lines can be counted in bulk.
        self._empty_row = self._written([b""] * len(given))
        self._batch = bytearray()
        self._line = self._first_line = 1
        self._repeated_headers = 0
        export.declare(table, self._names)
        if copies := [
            new for old, new in zip(given, self._names, strict=True) if old and old != new
        ]:
            export.notices.append(f"repeated column names were read as {', '.join(copies)}.")

    def read(self, start: int) -> None:
        data, at = self._data, start + self._layout.header.end
        self._note_titles(start)
        self._line = self._first_line = 1 + data[:at].count(self._dialect.newline)
        while at < len(data):
            if sound := self._sound_rows.match(data, at, at + BATCH_BYTES):
                self._add(sound[0])
                at = sound.end()
            else:
                at = self._read_irregular_row(at)
            if len(self._batch) >= BATCH_BYTES // 2 or self._line - self._first_line >= BATCH_ROWS:
                self._flush()
        self._flush()
        if self._repeated_headers:
            self._export.notices.append(f"repeats of the header skipped: {self._repeated_headers}.")

    def _note_titles(self, start: int) -> None:
        if titles := self._layout.titles:
            first, end = start + titles[0].start, start + titles[-1].end
            line = 1 + self._data[:first].count(self._dialect.newline)
            self._export.unparsed(line, first, self._data[first:end], "title rows")
            self._export.notices.append(f"title rows skipped above the header: {len(titles)}.")

    def _well_formed_pattern(self) -> re.Pattern[bytes]:
        delimiter = re.escape(self._dialect.delimiter)
        bare = rb'(?!["%b])[^%b\r\n]*+' % (b" " * self._dialect.is_padded, delimiter)
        cell = rb"(?:%b|%b)" % (QUOTED, bare)
        cells = delimiter.join([cell] * len(self._names)) + re.escape(self._padding)
        row = rb"(?![\r\n]|\xef\xbb\xbf)%b%b" % (cells, self._dialect.line_end)
        return re.compile(rb"(?:%b){1,%d}" % (row, BATCH_ROWS))

    def _read_irregular_row(self, start: int) -> int:
        """Keep or reject the record at `start`, and return the offset of the next."""
        data, count = self._data, len(self._names)
        has_bom = data[start : start + 3] == codecs.BOM_UTF8
        row = self._dialect.row(data, start + 3 * has_bom)
        end = self._dialect.next_line(data, start)
        if row is None:
            return self._lose_unparsable(start, end)
        if not any(cell.strip(b" \t\x1a") for cell in row.cells):
            self._skip(data[start : row.end].count(self._dialect.newline))
            return row.end
        is_header = [cell.strip() for cell in row.cells[:count]] == self._layout.names
        if (is_header or len(row.cells) in self._layout.widths) and not any(row.cells[count:]):
            self._add(self._written(row.cells[:count]))
            return row.end
        # Only its first line is given up: a stray quote may have run on into sound rows.
        self._lose(start, end, f"the row has {len(row.cells)} cells and the header {count}")
        return end

    def _lose_unparsable(self, start: int, end: int) -> int:
        whole = self._end_if_well_formed(start)
        is_large = max(whole, end) - start > MAX_RECORD_BYTES
        end = max(whole, end) if is_large else end
        self._lose(start, end, TOO_LARGE if is_large else _OPEN_QUOTE)
        return end

    def _end_if_well_formed(self, start: int) -> int:
        """The end offset of the record if it is well-formed, however large."""
        pattern = self._sound_rows.pattern.rpartition(b"{")[0]
        found = re.compile(pattern).match(self._data, start)
        return found.end() if found else start

    def _lose(self, start: int, end: int, reason: str) -> None:
        self._export.problem(self._table, self._line, start, reason)
        lines = 0
        for offset, chunk in chunks(self._data, start, end):
            self._export.unparsed(self._line, offset, chunk.rstrip(b"\r\n"))
            lines += chunk.count(self._dialect.newline, 0, BATCH_BYTES)
        self._skip(lines)

    def _skip(self, lines: int) -> None:
        if lines > 1:
            self._flush()
            self._line = self._first_line = self._line + lines
        else:
            self._add(self._empty_row)

    def _written(self, cells: list[bytes]) -> bytes:
        quoted = (b'"%b"' % cell.replace(b'"', b'""') for cell in cells)
        return self._dialect.delimiter.join(quoted) + self._padding + self._dialect.newline

    def _add(self, rows: bytes) -> None:
        self._batch += rows
        self._line += rows.count(self._dialect.newline)

    def _flush(self) -> None:
        if not self._batch:
            return
        rows = self._parse()
        lines = self._line_numbers(rows)
        is_filled, is_header = pa.scalar(False), pa.scalar(True)
        for cells, name in zip(rows.columns, self._layout.header.cells, strict=False):
            is_filled = pc.or_(is_filled, pc.is_valid(cells))
            is_same = pc.is_in(cells, pa.array([name or None, name.strip() or None], pa.binary()))
            is_header = pc.and_(is_header, is_same)
        if len(self._names) == 1:
            is_header = pa.repeat(False, len(rows))
        self._repeated_headers += pc.sum(is_header).as_py()
        rows = rows.append_column(POSITION, lines.to_arrow())
        self._export.keep(self._table, rows.filter(pc.and_not(is_filled, is_header)))
        self._batch, self._first_line = bytearray(), self._line
        release_pages(self._data)

    def _parse(self) -> pa.Table:
        numbers = [str(number) for number in range(self._layout.usual_width)]
        kept = numbers[: len(self._names)]
        rows = csv.read_csv(
            pa.BufferReader(self._batch),
            csv.ReadOptions(column_names=numbers, block_size=len(self._batch) + 1),
            csv.ParseOptions(delimiter=self._dialect.delimiter.decode(), newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(kept, pa.binary()),
                include_columns=kept,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return rows.rename_columns(self._names)

    def _line_numbers(self, rows: pa.Table) -> pl.Series:
        lines = pl.int_range(self._first_line, self._first_line + len(rows), eager=True)
        if len(rows) == self._line - self._first_line:
            return lines
        breaks = [_counts(cells, self._dialect.newline) for cells in rows.columns]
        inside = sum(breaks[1:], breaks[0])
        lines += inside.cum_sum() - inside
        if (between := len(self._names) - 1) > 1:
            for cells, count in zip(rows.columns, breaks, strict=True):
                if count.max():
                    as_rows = _counts(cells, self._dialect.delimiter) == count * between
                    for line in lines.filter(as_rows & (count > 0)):
                        self._export.problem(self._table, line, None, _SWALLOWED, "notice")
        return lines


def _counts(cells: pa.ChunkedArray, part: bytes) -> pl.Series:
    return pl.Series(pc.count_substring(cells, part)).fill_null(0).cast(pl.Int64)
