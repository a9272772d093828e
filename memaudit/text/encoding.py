"""Which Unicode form a file is saved in.

Only the first four bytes count, so neither damage nor planted bytes further in have a say.
Statistical detectors do worse: chardet takes UTF-8 with one stray byte for cp1252, and swaps
the byte order of UTF-16 that has no BOM and few letters, such as indented JSON.
"""

import json


def encoding_of(raw: bytes, *, needs_bom: bool = False) -> str:
    """A codec's name. Free text `needs_bom` to count as UTF-16 or UTF-32; a table has a header."""
    encoding = json.detect_encoding(raw)
    has_no_bom = encoding.endswith(("-le", "-be"))
    # Zeros at the start are what a crash or a log rotation left.
    return "utf-8" if has_no_bom and (needs_bom or raw.startswith(bytes(4))) else encoding
