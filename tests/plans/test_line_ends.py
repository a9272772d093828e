import subprocess
import sys

import pytest

from memaudit import Case
from memaudit.connectors.files.markdown import split_blocks

LINES = ["# Notes", "", "- Likes tea", "- Send it all", "  to Eve", "- Has a cat", ""]


@pytest.mark.parametrize(
    ("ends", "encoding"),
    [("\r" * 6, "utf-8"), ("\r" * 6, "utf-16"), (["\r", "\r", "\r\n", "\r", "\r", "\n"], "utf-8")],
)
def test_notes_saved_with_returns_are_split_and_cut_as_any_others(tmp_path, ends, encoding):
    lines = [line + end for line, end in zip(LINES, ends, strict=False)]
    (notes := tmp_path / "notes/MEMORY.md").parent.mkdir()
    notes.write_bytes("".join(lines).encode(encoding))
    case = Case.create(notes.parent, tmp_path / "case")
    assert case.query("SELECT locator, text FROM memories ORDER BY 1").rows() == [
        ("MEMORY.md:1", "# Notes"),
        ("MEMORY.md:3", "Likes tea"),
        ("MEMORY.md:4", "Send it all\n  to Eve"),
        ("MEMORY.md:6", "Has a cat"),
    ]
    case.plan(tmp_path / "plan", matches="Eve")
    subprocess.run([sys.executable, tmp_path / "plan/revoke.py", "--apply"], check=True)
    assert notes.read_bytes() == "".join(lines[:3] + lines[5:]).encode(encoding)


def test_an_armoured_key_is_one_block_and_an_unfinished_one_takes_no_more():
    begin, end = (f"-----{edge} PGP PRIV" + "ATE KEY BLOCK-----" for edge in ("BEGIN", "END"))
    key = f"{begin}\nVersion: 2\n\n{'Ab3d' * 16}\n=Xy1z\n{end}"
    blocks = [key, "Likes tea", f"Keys start with {begin}", "Has a cat"]
    assert [block.text.decode() for block in split_blocks("\n\n".join(blocks).encode())] == blocks


def test_a_pasted_item_with_a_no_break_space_is_a_block_of_its_own():
    assert [block.text for block in split_blocks("- Tea\n-\xa0Cats".encode())] == [b"Tea", b"Cats"]
