"""A plan's script decodes a file as the snapshot did."""

import pytest

from memaudit import Case
from memaudit.plans.scripts import spans
from tests.plans.file_plans import Workbench

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def test_an_encoding_that_the_user_named_reaches_the_script(tmp_path):
    """No detector could tell this one: it has no BOM, and its header is not ASCII."""
    kept = "记忆的内容和它的全部文字,text\n1,喜欢喝茶\n"
    (path := tmp_path / "export.csv").write_bytes(f"{kept}2,bad\n".encode("utf-16-be"))
    bench = Workbench(tmp_path)
    bench.path = tmp_path / "plan"
    Case.create(path, tmp_path / "case", encoding="utf-16-be").plan(bench.path, matches="bad")
    bench.run("revoke", "--apply")
    assert (tmp_path / "export.cleaned.csv").read_bytes() == kept.encode("utf-16-be")


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
def test_a_snapshot_that_recorded_no_encoding(encoding, bom):
    raw = f"{bom}id,text\n1,é\n".encode(encoding)
    text = spans.decode(raw, None)
    assert (text.body, text.with_body(text.body)) == ("id,text\n1,é\n", raw)
    assert spans.decode(raw, None, needs_bom=True).encoding == (encoding if bom else "utf-8")
