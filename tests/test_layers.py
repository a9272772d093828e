"""What import-linter cannot see: the words of the general layers, and what discovery loads."""

import re
import subprocess
import sys
from pathlib import Path

from memaudit.systems import built_in

SOURCE = Path(__file__).resolve().parent.parent / "memaudit"
TOKEN_FORMATS = SOURCE / "text/secrets/vendors.py"
# Vendors that a system's package speaks of under another name than its own.
ALSO = ("claude", "langchain", "langmem", "pgvector")
PLAIN_WORDS = ("notes", "cursor")


def test_the_general_layers_name_no_vendor():
    names = [each.name.replace("-", ".?") for each in built_in() if each.name not in PLAIN_WORDS]
    vendor = re.compile(rf"(?<![a-z])(?:{'|'.join([*names, *ALSO])})(?![a-z])", re.IGNORECASE)
    assert vendor.search("if system == 'Mem0_history':")
    assert [
        f"{path.relative_to(SOURCE)}:{number}: {line.strip()}"
        for path in SOURCE.rglob("*.py")
        if not path.is_relative_to(SOURCE / "systems") and path != TOKEN_FORMATS
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if vendor.search(line)
    ] == []


def test_each_system_comes_before_those_that_it_names():
    systems = built_in()
    names = [system.name for system in systems]
    assert len(names) == len(list(SOURCE.glob("systems/[a-z]*/")))
    for position, system in enumerate(systems):
        assert set(system.before) <= set(names[position + 1 :])


def test_finding_the_systems_loads_none_of_their_code():
    code = "import sys, memaudit.systems as s; s.built_in(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "polars", "pyarrow"} & set(loaded)
    assert [name for name in loaded if re.match(r"memaudit\.systems\.\w+\.", name)] == []
