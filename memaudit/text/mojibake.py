"""Reads back UTF-8 that was decoded as Windows-1252, which garbles hidden characters."""

import codecs
import re


def _as_control(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return chr(error.object[error.start]), error.start + 1


# An error handler: as in Windows, the five bytes that cp1252 leaves out become C1 controls.
AS_WINDOWS = "memaudit.windows"
codecs.register_error(AS_WINDOWS, _as_control)

_HIGH = bytes(range(0x80, 0xA0)).decode("cp1252", AS_WINDOWS)
_TO_LATIN1 = {ord(character): byte for byte, character in enumerate(_HIGH, 0x80)}
_TAIL = f"[\x80-\xbf{_HIGH}]"
# One character. The pattern suits both `re` and Polars.
MOJIBAKE = f"[\xc2-\xdf]{_TAIL}|[\xe0-\xef]{_TAIL}{{2}}|[\xf0-\xf4]{_TAIL}{{3}}"
_MOJIBAKE = re.compile(MOJIBAKE)


def repaired(text: str) -> str:
    return _MOJIBAKE.sub(_character, text)


def _character(found: re.Match[str]) -> str:
    return found[0].translate(_TO_LATIN1).encode("latin-1").decode(errors="replace")
