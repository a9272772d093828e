from contextlib import suppress

from memaudit import MemauditError
from memaudit.case.id_list import read_ids
from memaudit.connectors.drivers.exports import open_export
from tests.fuzz.mutation import mutated
from tests.support.workbooks import with_part, workbook

BOOK = workbook(a=[["Title"], ["id", "text"], ["m1", "a\nb"], [(2, "00"), "=A1"]], b=[["c."]])
PARTS = ["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml", "xl/sharedStrings.xml"]


def cells_of(path):
    export = open_export(path, path.parent)
    if export is None:
        return None
    try:
        return {name: export.head(name, 9).rows() for name in export.tables}
    finally:
        export.close()


def test_a_damaged_workbook_is_refused_or_read_whole(fuzz, tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(BOOK)
    whole = cells_of(path)
    assert whole == {"a": [("m1", "a\nb"), ("02", "=A1")]}

    def check(raw):
        path.write_bytes(raw)
        with suppress(MemauditError):
            assert cells_of(path) in (whole, None) or not raw.startswith(b"PK\3\4")

    fuzz.seeded(check, lambda rng: mutated(rng, BOOK), 60)


def test_a_workbook_with_a_damaged_part_is_read_or_refused(fuzz, tmp_path):
    def check(raw):
        (tmp_path / "book.xlsx").write_bytes(raw)
        for read in (cells_of, read_ids):
            with suppress(MemauditError):
                read(tmp_path / "book.xlsx")

    def make(rng):
        return with_part(BOOK, rng.choice(PARTS), lambda xml: mutated(rng, xml))

    fuzz.seeded(check, make, 40)
