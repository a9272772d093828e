import polars as pl

from memaudit.snapshot.reader import scan_parts
from memaudit.snapshot.schema import TABLES


def test_a_part_from_another_release_is_read_with_the_current_columns(tmp_path):
    part = tmp_path / "part[1].parquet"
    pl.DataFrame({"memory_id": ["a"], "text": ["Tea."], "unknown": [1]}).write_parquet(part)
    rows = scan_parts("memories", [part]).collect()
    assert rows.columns == TABLES["memories"].names
    assert rows.select("memory_id", "text", "scope").rows() == [("a", "Tea.", None)]
