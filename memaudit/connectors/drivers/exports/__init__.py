"""CSV, TSV, JSON, JSON Lines, Parquet and Excel exports. The content tells the format."""

from contextlib import ExitStack
from pathlib import Path

from memaudit.connectors.drivers.exports import csv_sniff, delimited, json_document, json_lines
from memaudit.connectors.drivers.exports.archives import unpack
from memaudit.connectors.drivers.exports.csv_sniff import FindLayout
from memaudit.connectors.drivers.exports.export import Export
from memaudit.connectors.drivers.exports.json_records import Records
from memaudit.connectors.drivers.exports.parquet import is_parquet, read_parquet
from memaudit.connectors.drivers.exports.text_file import Utf8File
from memaudit.connectors.drivers.exports.workbook import is_workbook, read_workbook

__all__ = ["Export", "open_export"]


def open_export(
    path: Path,
    scratch: Path,
    encoding: str | None = None,
    find_layout: FindLayout = csv_sniff.find_layout,
) -> Export | None:
    """None if the content is not a table. The file must stay until the export is closed."""
    if not path.is_file():
        return None
    with ExitStack() as unless_opened:
        export = Export(path, scratch)
        unless_opened.callback(export.close)
        if not _parse_into(export, path, encoding, find_layout):
            return None
        export.seal()
        export.check_unchanged()
        unless_opened.pop_all()
        return export


def _parse_into(export: Export, path: Path, encoding: str | None, find_layout: FindLayout) -> bool:
    if is_workbook(path):
        return read_workbook(path, export, find_layout)
    plain, name = unpack(path, export.folder)
    table = name.stem or "export"
    if is_parquet(plain):
        read_parquet(plain, table, export)
        return True
    source = Utf8File(plain, export, encoding)
    if name.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        source.skip_preamble()
    if json_lines.is_json_lines(source.sample):
        export.driver = "jsonl"
        with source.mapped() as data, Records(export) as records:
            json_lines.read(data, source.start, table, records)
    elif json_document.is_json(source.sample):
        export.driver = "json"
        with source.mapped() as data, Records(export) as records:
            json_document.read(data, source.start, table, records)
    elif find_layout(source.sample, name.suffix):
        source.assume_code_page_unless_utf8()
        if not (layout := find_layout(source.sample, name.suffix)):
            return False
        export.driver = "tsv" if layout.dialect.delimiter == b"\t" else "csv"
        with source.mapped() as data:
            delimited.read(data, source.start, layout, table, export)
    else:
        return False
    if (zeros := source.first_zero_run()) is not None:
        export.problem(
            table, None, zeros, "a run of zero bytes may have replaced records", "partial"
        )
    if source.is_truncated:
        export.problem(table, None, None, "the file ends in the middle of a character", "partial")
    return True
