import pytest

from memaudit import Case, MemauditError
from memaudit.case.id_list import read_ids
from tests.support.workbooks import workbook

SAVED = {
    "lines": b"m1\n\n m2 \n",
    "one column": b"memory_id\r\nm1\r\nm2\r\n",
    "quoted": b'"m1"\n"m2"\n',
    "padded lines": b"m1;\n;\nm2;\n",
    "padded column": b"To revoke,,\nMemory ID,,\nm1,,\n,,\nm2,,\n",
    "titled column": b"Chosen on Monday, by Ann\n\nmemory_id\nm1\nm2\n",
    "spelled headings": b"Memory Id,User Id\nm1,ann\nm2,bob\n",
    "empty rows": b"memory_id,user_id\nm1,ann\n,\nm2,bob\n,\n",
    "titles": b'Review;;\n;;\nid;memory_id;note\n7;m1;"a; b\nm3"\n8;m2;caf\xe9\n',
    "declared separator": b"sep=|\nuser|ID\nann|m1\nbob|m2\n",
    "utf-16": "user\tmemory_id\rann\tm1\rbob\tm2\r".encode("utf-16"),
    "array": b'["m1", "m2"]',
    "plan": b'{"format": 1, "revoke": ["m1", "m2"], "review": [{"memory_id": "m3"}]}',
    "findings": b'{"subject": "m1", "state": "live"}\n{"subject": "m2", "state": "live"}\n',
    "sheet": workbook(
        a=[["Read me"]], b=[["Review"], [], ["user", "Memory ID"], ["ann", "m1"], [], ["bob", "m2"]]
    ),
    "bare sheet": workbook(a=[["m1"], [], ["m2"]]),
    "indented sheet": workbook(a=[[], [None, "memory_id"], [None, "m1"], [None, "m2"]]),
}
REFUSED = {
    "lists no ids": b"memory_id\n",
    "an entry with no memory_id": b"id,memory_id\n7,m1\n8,\n",
    "line 3.*3 cells": b"note,memory_id\na,m1\nb,c,m2\nd,m3\ne,m4\n",
    "a quote is not closed": b'memory_id,note\nm1,"a\nm2,b\n',
    "Both memory_id and memory_id_2": b"memory_id,memory_id\nm1,m2\n",
    "ids lists no ids": b'{"revoke": [], "review": [{"memory_id": "m3"}]}',
    "no column of ids": b'[{"user": "ann"}]',
    "1.23457E.15.*rounded": b"memory_id\n1.23457E+15\n",
    "1234567890123450.*rounded": workbook(a=[["memory_id"], [1234567890123450]]),
    "in keep and in drop": workbook(keep=[["memory_id"], ["m1"]], drop=[["memory_id"], ["m2"]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_list_is_the_same_however_it_is_saved(tmp_path, form):
    (tmp_path / "ids").write_bytes(SAVED[form])
    assert read_ids(tmp_path / "ids") == ["m1", "m2"]


@pytest.mark.parametrize("cause", REFUSED)
def test_a_list_that_could_name_the_wrong_row_is_refused(tmp_path, cause):
    (tmp_path / "ids").write_bytes(REFUSED[cause])
    with pytest.raises(MemauditError, match=cause):
        read_ids(tmp_path / "ids")


def test_an_id_on_a_line_of_its_own_may_hold_a_comma(tmp_path):
    (tmp_path / "ids").write_text("Notes, old.md:4f\nNotes, new.md:9a\n")
    assert read_ids(tmp_path / "ids") == ["Notes, old.md:4f", "Notes, new.md:9a"]


def test_a_table_with_no_column_of_ids_is_told_to_name_one(tmp_path):
    (tmp_path / "m.csv").write_text("id,text\nm1,Likes tea\n")
    (tmp_path / "ids.csv").write_text("row,user\nm1,ann\n")
    case = Case.create(tmp_path / "m.csv", tmp_path / "case")
    with pytest.raises(MemauditError, match="name their column memory_id"):
        case.plan(tmp_path / "plan", ids_from=tmp_path / "ids.csv")
