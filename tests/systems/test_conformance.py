"""What holds for every memory system. A new one joins by adding a module to `fixtures`."""

import pkgutil
from collections import Counter
from importlib import import_module

import pytest

import memaudit
from memaudit.snapshot.homes import homes
from memaudit.systems import built_in
from tests.support.cli import memaudit as run
from tests.systems import fixtures

BUILDERS = {
    name.removeprefix("sample_"): builder
    for module in pkgutil.iter_modules(fixtures.__path__)
    for name, builder in vars(import_module(f"{fixtures.__name__}.{module.name}")).items()
    if name.startswith("sample_") and callable(builder)
}
TIERS = {"working", "semantic", "episodic", "structured"}
SCOPES = {"session", "user", "task", "tenant", None}


def state_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_every_system_has_a_sample():
    packages = [system.package.rpartition(".")[2] for system in built_in()]
    assert [each for each in packages if not any(name.startswith(each) for name in BUILDERS)] == []


@pytest.mark.parametrize("name", BUILDERS)
def test_conformance(name, tmp_path, request):
    folder = tmp_path / "store"
    folder.mkdir()
    sample = BUILDERS[name](folder, request)
    before = state_of(folder)

    result = run("audit", *sample.stores, "-o", tmp_path / "case")
    assert result.exit_code in (0, 1), result.output
    assert f"({sample.system}, " in result.stdout
    assert state_of(folder) == before

    case = memaudit.Case(tmp_path / "case")
    columns = list(sample.live[0])
    live = case.query(
        f"SELECT {', '.join(columns)} FROM memories WHERE state = 'live' AND ({sample.only})",
        show_secrets=True,
    )
    assert Counter(live.rows()) == Counter(
        tuple(row[each] for each in columns) for row in sample.live
    )

    memories = case.query("FROM memories", show_secrets=True)
    assert memories["memory_id"].is_unique().all()
    assert not memories["locator"].has_nulls()
    assert set(memories["tier"]) <= TIERS
    assert set(memories["scope"]) <= SCOPES
    assert set(memories["container"]) <= case.manifest.recipes.keys()
    assert set(memories["container"]) <= set(homes(case.manifest)["container"])

    residue = case.query("SELECT text FROM residue", show_secrets=True)["text"]
    assert [
        text for text in sample.residue if not residue.str.contains(text, literal=True).any()
    ] == []
    excerpts = case.findings()["excerpt"]
    assert [
        text for text in sample.flagged if not excerpts.str.contains(text, literal=True).any()
    ] == []
    first = memories.sort("memory_id").row(0, named=True)
    assert case.trace(first["memory_id"], show_secrets=True).memory.text == first["text"]

    again = memaudit.Case.create(sample.stores, tmp_path / "again")
    assert set(again.query("SELECT memory_id FROM memories")["memory_id"]) == set(
        memories["memory_id"]
    )

    if sample.main_file:
        whole = sample.main_file.read_bytes()
        sample.main_file.write_bytes(whole[: len(whole) * 2 // 3 + 1])
        assert run("snapshot", *sample.stores, "-o", tmp_path / "torn").exit_code in (2, 3)
