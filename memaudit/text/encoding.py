"""Which Unicode form a file is saved in."""

from functools import lru_cache

_FORMS = (
    *("utf-8", "utf-8-sig"),
    *("utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
# A file is judged by its first bytes. Further in, damage or planted NULs would have a say.
_BOM_BYTES, _HEADER_BYTES = 4, 16


def encoding_of(raw: bytes, *, needs_bom: bool = False) -> str:
    """A codec's name. Free text `needs_bom` to count as UTF-16 or UTF-32; a table has a header."""
    return _detect(raw[: _BOM_BYTES if needs_bom else _HEADER_BYTES])


@lru_cache(maxsize=1024)
def _detect(head: bytes) -> str:
    import chardet

    found = chardet.detect(
        head, include_encodings=_FORMS, no_match_encoding="utf-8", compat_names=False
    )
    return found["encoding"] or "utf-8"
