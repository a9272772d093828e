"""A third party's renderer, found through a real entry point, and the script that it renders."""

import sys

import pytest

import memaudit
from tests.plans.file_plans import Workbench
from tests.systems.fixtures.files import write

CONNECTOR = """
from pathlib import Path

from memaudit.connectors.sdk import Recipe, Store
from memaudit.plans.sdk import scripted


def claim(places):
    return [place for place in places if place.folder and (place.folder / "CARDS").exists()]


def read(places, intake):
    for place in places:
        location = str(place.folder)
        cards = [
            {"memory_id": card.name, "text": card.read_bytes(), "container": location}
            | {"native_id": card.name}
            for card in sorted(place.folder.glob("*.card"))
        ]
        intake.add_records("memories", cards)
        intake.recipes[location] = Recipe(kind="cards", options={"location": location})
        intake.stores.append(Store(location=location, system="cards", driver="folder"))


def render(job):
    for container, recipe in job.recipes.items():
        box = job.only([container])
        yield scripted(
            box,
            Path(__file__).with_name("cards_script.py"),
            system="cards",
            settings=recipe.options,
            targets=box.targets.select("memory_id", "content_sha256").iter_rows(named=True),
            does="Takes each card out of its box.",
            leaves=["The card index."],
        )


RENDERERS = {"cards": render}
"""
SCRIPT = """
import hashlib, pathlib, sys


class Store:
    def __init__(self, settings):
        self.box = pathlib.Path(settings["store"] or settings["location"])

    def inspect(self, target):
        raw = (self.box / target["memory_id"]).read_bytes()
        is_same = hashlib.sha256(raw).hexdigest() == target["content_sha256"]
        return {"text": raw.decode()} if is_same else "changed since the snapshot"

    def revoke(self, target, saved):
        (self.box / target["memory_id"]).unlink()

    def obstacle(self, target, saved):
        return "in use" if (self.box / target["memory_id"]).exists() else None

    def restore(self, target, saved):
        (self.box / target["memory_id"]).write_text(saved["text"])


if __name__ == "__main__":
    import runner

    sys.exit(runner.main(Store))
"""
CARDS = {"CARDS": "", "a.card": "bad", "b.card": "Likes tea."}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(more=""):
        files = {
            "cards_connector.py": CONNECTOR + more,
            "cards_script.py": SCRIPT,
            "cards-1.dist-info/METADATA": "Name: cards\nVersion: 1",
            "cards-1.dist-info/entry_points.txt": "[memaudit.connectors]\ncards=cards_connector",
        }
        write(tmp_path / "site", files)
        write(tmp_path / "box", CARDS)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return tmp_path / "box"

    yield install
    sys.modules.pop("cards_connector", None)


def test_its_script_revokes_and_rolls_back(install, tmp_path):
    box, bench = install(), Workbench(tmp_path)
    plan = bench.plan(box, matches="bad")
    assert [each.does for each in plan.methods] == ["Takes each card out of its box."]
    assert "The card index." in plan.out_of_reach

    assert "1 to revoke" in bench.run("revoke", python=["-S"])
    assert "1 revoked" in bench.run("revoke", "--apply", python=["-S"])
    assert bench.records(box) == {"b.card": "Likes tea."}
    assert bench.latest.recheck(bench.path).held
    assert "1 restored" in bench.run("rollback", "--apply", python=["-S"])
    assert {path.name: path.read_text() for path in box.iterdir()} == CARDS


def test_without_the_plug_in_the_plan_lists_the_ids(install, tmp_path, monkeypatch):
    case = memaudit.Case.create(install(), tmp_path / "case")
    monkeypatch.undo()
    plan = case.plan(tmp_path / "plan", matches="bad")
    assert (plan.revoke, [each.apply for each in plan.methods]) == (["a.card"], [None])
    assert "through the store's own interface" in plan.warnings[0]


@pytest.mark.parametrize(
    ("renderer", "says"),
    [("lambda job: 1 / 0", "division by zero"), ("lambda job: []", "covers 0 of 1")],
)
def test_a_faulty_renderer_is_named_and_leaves_no_plan(install, tmp_path, renderer, says):
    box = install(f"RENDERERS = {{'cards': {renderer}}}")
    case = memaudit.Case.create(box, tmp_path / "case")
    with pytest.raises(memaudit.MemauditError, match=f"cards_connector.*{says}"):
        case.plan(tmp_path / "plan", matches="bad")
    assert not (tmp_path / "plan").exists()
