"""The key of a redacted report, and the way back from a pseudonym for whoever holds it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl

from memaudit.case import stages
from memaudit.case.folder import KEY, CaseFolder
from memaudit.errors import MemauditError
from memaudit.reporting.redaction.lookup import look_up
from memaudit.systems import built_in
from memaudit.text.mask import mask_all

_SHORTEST, _LONGEST = 16, 4096
_HOW_TO_MAKE = "Make one with `openssl rand -hex 32 > FILE`."


def redaction_key(folder: CaseFolder, given: Path | None) -> bytes:
    """The key in the file `given`, or else the case's own, which is made when first needed."""
    if given is None and not (folder.path / KEY).exists():
        _make_key(folder.path / KEY)
    return _read_key(given or folder.path / KEY)


def look_up_pseudonyms(folder: CaseFolder, wanted: str, given: Path | None) -> pl.DataFrame:
    if given is None and not (folder.path / KEY).exists():
        raise MemauditError(f"{folder.path} has no key of its own. Give the report's with --key.")
    key = redaction_key(folder, given)
    with stages.scanned(folder) as scan:
        found = look_up(scan.snapshot, scan.summary, scan.policy, key, wanted, built_in())
    rows = [(name, mask_all(value)) for name, value in found.items()]
    return pl.DataFrame(rows, {"pseudonym": pl.String, "value": pl.String}, orient="row")


def _read_key(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST + 1)
    except OSError as error:
        raise MemauditError(f"Cannot read the key {path}: {error.strerror}.") from None
    key = content.rstrip(b"\r\n")  # An editor's last line break must not change every pseudonym.
    if len(key) < _SHORTEST or len(content) > _LONGEST:
        raise MemauditError(
            f"The key {path} must have {_SHORTEST} to {_LONGEST:,} bytes. {_HOW_TO_MAKE}"
        )
    return key


def _make_key(path: Path) -> None:
    """Owner-only, and whole or not at all. Of two runs at once, both use the first one's."""
    try:
        with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{KEY}.") as draft:
            draft.write(secrets.token_hex(32) + "\n")
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    except OSError as error:
        raise MemauditError(
            f"Cannot keep a key in {path.parent}: {error.strerror}. Give one with --key FILE."
        ) from None
