"""Which encoding a file is saved in."""

import json


def encoding_of(raw: bytes, *, needs_bom: bool = False) -> str:
    """The Unicode form. Free text `needs_bom` to count as UTF-16 or UTF-32; a table has a header.

    Not chardet's job: it swaps the byte order of UTF-16 with few letters, such as indented JSON.
    """
    encoding = json.detect_encoding(raw)
    has_no_bom = encoding.endswith(("-le", "-be"))
    # Zeros at the start are what a crash or a log rotation left.
    return "utf-8" if has_no_bom and (needs_bom or raw.startswith(bytes(4))) else encoding


def is_cp1252(sample: bytes) -> bool:
    """Rather than UTF-8. One stray byte is enough, so the rules also read `mojibake` back."""
    import chardet

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=("utf-8", "cp1252"), compat_names=False
    )
    return found["encoding"] == "cp1252"
