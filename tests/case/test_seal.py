"""A sealed case: what is in it, that other tools read it, and that no change or attack passes."""

import json
import random
import shutil
import stat
import struct
import subprocess
import tempfile
import zipfile
from pathlib import Path

import bagit
import pytest

import memaudit
from memaudit import Case, MemauditError
from tests.releases.kept import FIRST
from tests.support import require_program
from tests.support.bags import ROOT, members_of, relisted, sha256, zipped
from tests.support.cli import error_of, memaudit_json
from tests.support.cli import memaudit as run

PART = "snapshot/memories/part-00000.parquet"


@pytest.fixture
def case(tmp_path):
    return shutil.copytree(FIRST / "case", tmp_path / "case")


@pytest.fixture(scope="module")
def seal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sealed")
    case = shutil.copytree(FIRST / "case", folder / "case")
    (case / "papers").mkdir()
    (case / "papers/Prüfung 1.html").write_text("A report.")
    return Case(case).seal(folder / "case.zip")


@pytest.fixture
def members(seal):
    return members_of(seal.path)


def test_standard_tools_check_it(seal, tmp_path):
    require_program("unzip")
    require_program("sha256sum")
    assert subprocess.check_output(["sha256sum", seal.path], text=True).split()[0] == seal.digest
    subprocess.run(["unzip", "-q", seal.path, "-d", tmp_path], check=True)
    manifests = ["tagmanifest-sha256.txt", "manifest-sha256.txt"]
    checked = subprocess.check_output(["sha256sum", "-c", *manifests], cwd=tmp_path / ROOT)
    assert checked.count(b": OK") == seal.files + 3
    assert bagit.Bag(str(tmp_path / ROOT)).validate()
    assert Case(tmp_path / ROOT / "data").verify(seal.snapshot_digest).ok


def test_the_cache_and_the_key_stay_out(case, tmp_path):
    digest = Case(case).digest
    Case(case).report(case / "redacted.html", redact=True)
    shutil.copytree(case, tmp_path / "inner")
    (tmp_path / "inner").rename(case / "inner")
    sealed = memaudit_json("seal", case, "-o", tmp_path / "case.zip")
    assert sealed["left_out"] == ["cache", "inner/cache", "inner/redaction.key", "redaction.key"]
    names = set(members_of(sealed["path"]))
    assert not [name for name in names if "cache" in name or "key" in name]
    assert {"data/redacted.html", "data/activity.jsonl", "data/summary.json"} <= names
    assert sealed["snapshot_digest"] == digest == Case(case).digest
    assert Path(sealed["path"]).stat().st_mode & 0o077 == 0
    assert "never overwritten" in error_of("seal", case, "-o", sealed["path"])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda case: (case / PART).write_bytes(b"x"), f"{PART} has changed"),
        (lambda case: (case / PART).unlink(), f"{PART} is missing"),
        (lambda case: (case / "snapshot/more").touch(), "snapshot/more does not belong"),
        (
            lambda case: (case / "findings.parquet").write_bytes(b"x"),
            "findings.parquet has changed",
        ),
        (lambda case: (case / "summary.json").unlink(), "findings.parquet does not belong"),
        (lambda case: (case / "link").symlink_to(case / PART), "is a link"),
        (lambda case: (case / "100%.html").touch(), "would misread the name"),
    ],
)
def test_a_case_that_does_not_verify_is_not_sealed(case, spoil, said):
    spoil(case)
    assert said in error_of("seal", case, "-o", case.parent / "case.zip")
    assert list(case.parent.iterdir()) == [case]


def test_a_changed_byte_in_any_member_is_named(seal, members, tmp_path):
    for name, content in members.items():
        changed = members | {name: content[:5] + bytes([content[5] ^ 1]) + content[6:]}
        result = memaudit.verify(zipped(tmp_path / "changed.zip", changed))
        assert not result.ok, name
        assert name in result.changed or name == "tagmanifest-sha256.txt"


def test_any_changed_byte_of_the_file_fails_its_digest(seal, tmp_path):
    whole, path = Path(seal.path).read_bytes(), tmp_path / "changed.zip"
    places = [0, 10, 31, *random.Random(0).sample(range(len(whole)), 9), *range(-700, 0, 23)]
    for at in places:
        changed = bytearray(whole)
        changed[at] ^= 0x10
        path.write_bytes(changed)
        assert not memaudit.verify(path, seal.digest).ok, at
    for changed in (whole + b"\0", b"\0" + whole, whole[:-1], b""):
        path.write_bytes(changed)
        assert run("verify", path, "--digest", seal.digest).exit_code == 1


def test_added_removed_renamed_and_repeated_members_are_named(members, tmp_path):
    def changes(members, *more):
        result = memaudit.verify(zipped(tmp_path / "changed.zip", members, *more))
        return result.ok, result.missing, result.added

    log = "data/activity.jsonl"
    fewer = {name: each for name, each in members.items() if name != log}
    assert changes(members) == (True, [], [])
    assert changes(fewer) == (False, [log], [])
    assert changes(fewer | {"data/old.jsonl": members[log]}) == (False, [log], ["data/old.jsonl"])
    assert changes(members, (ROOT + log, members[log])) == (False, [], [log])
    assert changes(members | {"fetch.txt": b""}) == (False, [], ["fetch.txt"])
    assert changes(members, ("beside.txt", b"")) == (False, [], ["beside.txt"])


def test_rewritten_manifests_do_not_hide_changed_evidence(members, tmp_path):
    forged = zipped(tmp_path / "forged.zip", relisted(members | {f"data/{PART}": b"x"}))
    assert memaudit.verify(forged).changed == [f"data/{PART}"]


def test_a_bag_that_was_zipped_again_is_consistent_and_has_another_digest(seal, members, tmp_path):
    again = zipped(tmp_path / "again.zip", members, (ROOT, b""), compression=zipfile.ZIP_DEFLATED)
    assert memaudit.verify(again).ok
    assert not memaudit.verify(again, seal.digest).ok


def test_the_snapshots_digest_is_not_taken_for_the_seals(seal):
    result = run("verify", seal.path, "--digest", seal.snapshot_digest)
    assert (result.exit_code, "digest of its snapshot" in result.stdout) == (1, True)
    assert memaudit.verify(seal.path, f" {seal.digest.upper()}\n").ok


def test_a_later_format_is_refused(members, tmp_path):
    info = members["bag-info.txt"].replace(b"Format: 1", b"Format: 2")
    later = zipped(tmp_path / "later.zip", relisted(members | {"bag-info.txt": info}))
    assert "format 2. Upgrade" in error_of("verify", later)


@pytest.mark.parametrize("kept", sorted(FIRST.glob("systems/*/case")), ids=lambda p: p.parent.name)
def test_a_released_case_is_sealed_and_verifies(kept, tmp_path):
    seal = Case(shutil.copytree(kept, tmp_path / "case")).seal(tmp_path / "case.zip")
    assert memaudit.verify(seal.path, seal.digest).ok
    assert (
        seal.snapshot_digest == json.loads((kept / "summary.json").read_text())["snapshot_digest"]
    )


def member(name, **fields):
    info = zipfile.ZipInfo(ROOT + name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def with_last_entry(path, offset, value):
    """Overwrites four bytes of the directory's last entry."""
    raw = bytearray(path.read_bytes())
    struct.pack_into("<I", raw, raw.rindex(b"PK\1\2") + offset, value)
    path.write_bytes(raw)
    return path


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Why an archive is refused, once it is known that nothing was written."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path / "tmp")

    def refusal(path):
        with pytest.raises(MemauditError) as error:
            memaudit.verify(path, sha256(path.read_bytes()), reperform=True)
        assert sorted(tmp_path.rglob("*")) == sorted([path, tmp_path / "tmp"])
        return str(error.value)

    return refusal


@pytest.mark.parametrize(
    "name", [ROOT + "data/snapshot/../../../../x", "{}/x", "C:/x", ROOT + "..\\x", ROOT + ".. /x"]
)
def test_a_name_that_leads_out_is_refused(members, refusal, tmp_path, name):
    path = zipped(tmp_path / "hostile.zip", members, (name.format(tmp_path), b"x"))
    assert "unsafe name" in refusal(path)


def test_links_and_bombs_are_refused(members, refusal, tmp_path):
    path = tmp_path / "hostile.zip"
    link = member("data/link", external_attr=(stat.S_IFLNK | 0o777) << 16)
    assert "is a link" in refusal(zipped(path, members, (link, b"..")))
    bzip2 = member("data/x", compress_type=zipfile.ZIP_BZIP2)
    assert "another method" in refusal(zipped(path, members, (bzip2, b"x")))
    bomb = member("data/x", compress_type=zipfile.ZIP_DEFLATED)
    assert "10 times its size" in refusal(zipped(path, members, (bomb, bytes(70 * 2**20))))


def test_false_sizes_and_overlaps_are_refused(members, refusal, tmp_path):
    path, unpacked_size, local_header = tmp_path / "hostile.zip", 24, 42
    assert "false size" in refusal(with_last_entry(zipped(path, members), unpacked_size, 1))
    assert "overlap" in refusal(with_last_entry(zipped(path, members), local_header, 0))
    assert "overlap" in refusal(with_last_entry(zipped(path, members), local_header, 2**31))


def test_a_member_that_unpacks_to_more_than_it_says_has_changed(members, tmp_path):
    bomb = member("data/activity.jsonl", compress_type=zipfile.ZIP_DEFLATED)
    log = members.pop("data/activity.jsonl")
    path = zipped(tmp_path / "hostile.zip", members, (bomb, log + bytes(2**22)))
    result = memaudit.verify(with_last_entry(path, 24, len(log)), reperform=True)
    assert (result.changed, result.reperformance) == (["data/activity.jsonl"], None)


@pytest.mark.parametrize(("count", "length"), [(10_001, 5), (150, 60_000)])
def test_a_long_directory_is_refused(refusal, tmp_path, count, length):
    names = {f"{number:0{length}}": b"" for number in range(count)}
    assert "than 10,000 members" in refusal(zipped(tmp_path / "hostile.zip", names))


def test_another_file_is_no_sealed_case(refusal, tmp_path):
    (tmp_path / "other").write_text("Hello")
    assert "not a zip file" in refusal(tmp_path / "other")
    assert "no BagIt bag" in refusal(zipped(tmp_path / "other", {"a.txt": b""}))
