import itertools
import sys

import pytest

import memaudit
from memaudit import systems


@pytest.fixture
def take(tmp_path):
    """Snapshot a store into a new case. `mapping` is the text of a mapping file."""
    numbers = itertools.count()

    def take(store, mapping=None, **options):
        if mapping:
            options["mapping"] = tmp_path / "mapping.yaml"
            options["mapping"].write_text(mapping)
        location = getattr(store, "location", store)
        return memaudit.Case.create(location, tmp_path / f"case{next(numbers)}", **options)

    return take


@pytest.fixture
def refusal(take, tmp_path):
    """The one-line message of a snapshot that fails and leaves no case behind."""

    def refusal(store, mapping=None, **options):
        before = set(tmp_path.glob("case*/"))
        with pytest.raises(memaudit.MemauditError) as caught:
            take(store, mapping, **options)
        assert set(tmp_path.glob("case*/")) == before
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def add_system(tmp_path, monkeypatch):
    """Puts a made-up system's files where memaudit looks for its own systems."""
    root = tmp_path / "systems"
    root.mkdir()
    monkeypatch.setattr(systems, "__path__", [*systems.__path__, str(root)])
    packages = set()

    def add(name, files):
        (root / name).mkdir(exist_ok=True)
        for file, content in files.items():
            (root / name / file).write_text(content)
        packages.add(f"{systems.__name__}.{name}")
        systems.built_in.cache_clear()

    yield add
    systems.built_in.cache_clear()
    for module in [each for each in sys.modules if each.startswith(tuple(packages))]:
        del sys.modules[module]
