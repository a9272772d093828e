"""The tag files of a BagIt 1.0 bag (RFC 8493), and the chain of hashes within its payload."""

import hashlib
import re
from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from memaudit.case.folder import FINDINGS, POLICY, SUMMARY
from memaudit.reporting.summary import Summary
from memaudit.snapshot.manifest import MANIFEST, Manifest
from memaudit.version import __version__

# Not the file's own name: case.zip would then unpack into the case that it was made from.
ROOT = "sealed-case/"
PAYLOAD = "data/"
DECLARATION, INFO = "bagit.txt", "bag-info.txt"
PAYLOAD_MANIFEST, TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"
FORMAT_LABEL, FORMAT = "Memaudit-Seal-Format", "1"

SNAPSHOT = "snapshot/"
SNAPSHOT_MANIFEST = SNAPSHOT + MANIFEST
RESULTS = (FINDINGS, POLICY, SUMMARY)
# Of each file that `verify` parses, and so holds in memory.
MAX_DOCUMENT_BYTES = 64 * 2**20

# The SHA-256 of each file by its path, or None if it could not be read.
Hashes = Mapping[str, str | None]

_LINE = re.compile(r"^([0-9a-fA-F]{64})[ \t]+([^\r\n]+)\r?$", re.MULTILINE)


class Changes(NamedTuple):
    changed: list[str]
    missing: list[str]
    added: list[str]


def tag_files(payload: Mapping[str, str], size: int, today: date) -> dict[str, bytes]:
    """`payload` is relative to the case, and `size` is that of all of it."""
    info = {
        "Bag-Software-Agent": f"memaudit {__version__}",
        "Bagging-Date": today.isoformat(),
        "Payload-Oxum": f"{size}.{len(payload)}",
        FORMAT_LABEL: FORMAT,
        "Memaudit-Snapshot-Digest": payload[SNAPSHOT_MANIFEST],
    }
    tags = {
        DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        INFO: "".join(f"{label}: {value}\n" for label, value in info.items()).encode(),
        PAYLOAD_MANIFEST: _listing({PAYLOAD + name: each for name, each in payload.items()}),
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in tags.items()}
    return tags | {TAG_MANIFEST: _listing(hashes)}


def _listing(hashes: Mapping[str, str]) -> bytes:
    """Two spaces, which both BagIt and `sha256sum -c` read."""
    return "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes)).encode()


def parse_listing(content: bytes) -> dict[str, str] | None:
    """None unless each line gives the hash of another file."""
    text = content.decode(errors="replace")
    hashes = {line[2]: line[1].lower() for line in _LINE.finditer(text)}
    return hashes if len(hashes) == text.rstrip("\n").count("\n") + 1 else None


def format_of(info: bytes) -> str | None:
    found = re.search(rb"^%s: *(\w{1,9})\r?$" % FORMAT_LABEL.encode(), info, re.MULTILINE)
    return found[1].decode() if found else None


def compare(expected: Hashes, found: Hashes) -> Changes:
    return Changes(
        sorted(name for name in expected.keys() & found.keys() if found[name] != expected[name]),
        sorted(expected.keys() - found.keys()),
        sorted(found.keys() - expected.keys()),
    )


def check_case(found: Hashes, manifest: Manifest, summary: Summary | None) -> Changes:
    """Are a case's snapshot and results those that its manifest and its summary name?"""
    expected: dict[str, str | None] = {SNAPSHOT + each.path: each.sha256 for each in manifest.parts}
    expected[SNAPSHOT_MANIFEST] = summary.snapshot_digest if summary else found[SNAPSHOT_MANIFEST]
    if summary:
        expected |= {FINDINGS: summary.findings_sha256, POLICY: summary.policy_sha256}
    vouched_for = {
        name: each
        for name, each in found.items()
        if name.startswith(SNAPSHOT) or name in (FINDINGS, POLICY)
    }
    return compare(expected, vouched_for)
