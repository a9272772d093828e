import shutil
from pathlib import Path

import pytest

import memaudit
from tests.fuzz.mutation import mutated
from tests.releases.kept import FIRST
from tests.support.bags import members_of, relisted, zipped

RELEASED = FIRST / "case"
PARSED = ["bag-info.txt", "data/summary.json", "data/snapshot/manifest.json"]


@pytest.fixture
def seal(tmp_path):
    return memaudit.Case(shutil.copytree(RELEASED, tmp_path / "case")).seal(tmp_path / "case.zip")


def test_a_damaged_archive_verifies_only_if_its_members_are_whole(fuzz, seal, tmp_path):
    whole, members, path = Path(seal.path).read_bytes(), members_of(seal.path), tmp_path / "x.zip"
    directory = whole.index(b"PK\1\2", -4000)

    def check(raw):
        path.write_bytes(raw)
        assert memaudit.verify(path, seal.digest).ok == (raw == whole)
        assert not memaudit.verify(path).ok or members_of(path) == members

    def make(rng):
        raw = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            raw[rng.choice([rng.randrange(60), rng.randrange(directory, len(raw))])] = (
                rng.randrange(256)
            )
        return bytes(raw) if rng.random() < 0.8 else mutated(rng, whole)

    fuzz.seeded(check, make, 100)


def test_a_sound_bag_of_damaged_documents_is_judged_or_refused(fuzz, seal, tmp_path):
    members = members_of(seal.path)

    def check(changed):
        result = memaudit.verify(zipped(tmp_path / "x.zip", changed))
        manifest = "data/snapshot/manifest.json"
        assert not result.ok or changed[manifest] == members[manifest]

    def make(rng):
        name = rng.choice([*PARSED, "manifest-sha256.txt"])
        changed = members | {name: mutated(rng, members[name])}
        return relisted(changed) if name in PARSED else changed

    fuzz.seeded(check, make, 60)
