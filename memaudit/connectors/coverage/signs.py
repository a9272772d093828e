"""Tells the unread files and tables that an agent may load from the rest.

An audit that is always incomplete gets ignored, so it takes a sign: a name, or a column of text.
"""

import os
import re
from collections.abc import Iterable
from enum import IntEnum

import pyarrow as pa
import pyarrow.parquet as pq

from memaudit.store import usual_names

EXPORT = "it looks like an export of memories: give it as a STORE"
ARCHIVE = "an archive may hold memories: unpack it, or give it as a STORE"
DATABASE = "a database that may hold memories: give it as a STORE"

# Only files with these endings are looked at twice.
SUSPECT = re.compile(
    r"(?i)\.(?:(?P<table>csv|tsv|json|jsonl|ndjson|parquet|pq)(?:\.(?:gz|bz2|zst))?"
    r"|(?P<archive>zip|tar|tgz|7z|rar|gz|bz2|xz|zst|zstd)"
    r"|(?P<opaque>xlsx|xls|ods|sql|dump|pkl|pickle|yaml|yml|xml|bak)"
    r"|(?P<database>db|sqlite3?|duckdb))\Z"
)
_FOR_MEMORIES = re.compile(r"(?i)memories|(?<![a-z])(?:memory|facts)(?![a-z])")
_ONLY_FOR_MEMORIES = re.compile(r"(?i)memories|(?<![a-z])memory[\d_-]*(?:export|dump|backup|\.)")
_SAMPLES = re.compile(
    r"(?i)(?:^|[_.-])(?:tests?|testdata|specs?|fixtures?|examples?|samples?|demos?|mocks?"
    r"|bench(?:marks?)?|evals?|evaluation|docs?|locales?|i18n|cookbooks?)(?:$|[_.-])"
)
_BUILD_FILES = frozenset(
    {
        *("pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod", "Cargo.toml"),
        *("pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "mix.exs"),
        *("CMakeLists.txt", "Makefile", "Package.swift", "pubspec.yaml"),
    }
)
_TEXT = frozenset(usual_names.TEXT.split())
_ANY_TEXT = _TEXT | set(usual_names.WEAK_TEXT.split()) | {"observations"}
_OWNER = frozenset(usual_names.FIELDS["memories"]["user_id"].split())
_JSON_KEY = re.compile(r'"([\w -]{1,40})"\s*:\s*["\[]')
_HEAD_BYTES, _HEADER_LINES = 16_384, 3


class Setting(IntEnum):
    """What a folder is for. The later the setting, the more it takes to suspect a file in it."""

    NOTES = 0
    PROGRAM = 1  # Source code, or a program's own folder.
    SAMPLES = 2  # The tests, examples and docs of a program.

    def of_folder(self, name: str, file_names: Iterable[str]) -> "Setting":
        if self and _SAMPLES.search(name):
            return Setting.SAMPLES
        is_program = name.startswith(".") or not _BUILD_FILES.isdisjoint(file_names)
        return max(self, Setting.PROGRAM) if is_program else self


def why_loadable(
    path: str, ending: re.Match[str], setting: Setting, *, is_near: bool
) -> str | None:
    """`is_near` says that the file lies beside one that was read, or at the top."""
    folder, name = os.path.split(path)
    if setting is Setting.SAMPLES or (setting and _SAMPLES.search(name)) or name in _BUILD_FILES:
        return None
    among_notes = setting is Setting.NOTES
    is_named = bool(_ONLY_FOR_MEMORIES.search(name))
    is_hinted = bool(_FOR_MEMORIES.search(f"{folder.rpartition(os.sep)[2]}/{name}"))
    if ending["archive"]:
        return ARCHIVE if is_named or (among_notes and (is_near or is_hinted)) else None
    if ending["database"]:
        return DATABASE if is_named else None
    if ending["opaque"]:
        is_workbook = ending["opaque"].lower() == "xlsx" and is_hinted
        return EXPORT if among_notes and (is_named or is_workbook) else None
    if among_notes and is_named:
        return EXPORT
    if not (among_notes or is_hinted or is_near):
        return None
    names = _column_names(path, ending["table"].lower())
    if is_named or (is_hinted and among_notes):
        return EXPORT if names & _ANY_TEXT else None
    return EXPORT if names & _TEXT and (among_notes or is_hinted or names & _OWNER) else None


def may_hold_memories(table: str, columns: Iterable[str]) -> bool:
    has_text = not _ANY_TEXT.isdisjoint(map(usual_names.folded, columns))
    is_index = usual_names.SEARCH_INDEX.search(table)
    return has_text and not is_index and bool(_FOR_MEMORIES.search(table))


def _column_names(path: str, layout: str) -> set[str]:
    """Folded, and as far as the file's first bytes show them."""
    try:
        if layout in ("parquet", "pq"):
            return set(map(usual_names.folded, pq.read_schema(path).names))
        with pa.input_stream(path) as stream:
            head = stream.read(_HEAD_BYTES).replace(b"\0", b"").decode(errors="ignore")
    except (OSError, pa.ArrowException, UnicodeError):
        return set(_TEXT)  # What cannot be opened cannot be cleared.
    if "json" in layout:
        return set(map(usual_names.folded, _JSON_KEY.findall(head)))
    header = ",".join(head.splitlines()[:_HEADER_LINES])
    return set(map(usual_names.folded, re.split(r"[,;|\t]", header)))
