"""Text that a store keeps as bytes: compressed, or in no known encoding."""

import lzma
import re
from io import BytesIO

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES

# Prose packs to a third or so. Without a ratio, many small bombs would fill the memory.
_MAX_RATIO, _ALWAYS_ALLOWED = 200, 4096
# Arrow's gzip reads zlib too.
_CODECS = {
    **dict.fromkeys(("1f8b08", "7801", "785e", "789c", "78da"), "gzip"),
    "425a68": "bz2",
    "28b52ffd": "zstd",
    "04224d18": "lz4",
    "fd377a585a00": "xz",
}
_COMPRESSED = "^(?:" + "|".join(re.sub("..", r"\\x\g<0>", start) for start in _CODECS) + ")"
_PRINTABLE = r"[\x20-\x7f]{20}"
_RUN = re.compile(f"{_PRINTABLE}[\\x20-\\x7f]*".encode())
# The high byte of a positive float32 from 0.00003 to 32 is printable, so an embedding has such
# runs by chance. No text has one of these few characters in every fourth place.
_HIGH_BYTES = b"89:;<=>?@A"
# As `columns.as_text` spells them.
_BYTES = r"^\\x(?:[0-9a-f]{2})+$"


def may_hold_text(raw: pa.Array) -> pl.Series:
    """For each of the binary values: whether it is compressed, or has a run of text."""
    has_run = pl.Series(pc.match_substring_regex(raw, _PRINTABLE))
    at = has_run.arg_true()
    is_text = [not all(map(_is_floats, _RUN.findall(raw[n].as_py()))) for n in at]
    has_run.scatter(at, pl.Series(is_text, dtype=pl.Boolean))
    return has_run | pl.Series(pc.match_substring_regex(raw, _COMPRESSED))


def _is_floats(run: bytes) -> bool:
    return any(not run[first::4].strip(_HIGH_BYTES) for first in range(4))


def opened(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`values` with bytes turned into their text or null, and the positions of any too large."""
    is_bytes = values.str.contains(_BYTES).fill_null(False)
    too_large = pl.Series(dtype=pl.UInt32)
    if not is_bytes.any():
        return values, too_large
    raw = values.filter(is_bytes).str.slice(2).str.decode("hex")
    is_worth_opening = may_hold_text(raw.to_arrow())
    at = is_bytes.arg_true().filter(is_worth_opening)
    texts = pl.Series([_text_of(each) for each in raw.filter(is_worth_opening)], dtype=pl.String)
    values = values.clone().set(is_bytes, None).scatter(at, texts)
    return values, at.filter(texts.is_null())


def _text_of(raw: bytes) -> str | None:
    spelled = raw[:8].hex()
    codec = next((name for start, name in _CODECS.items() if spelled.startswith(start)), None)
    if codec:
        limit = min(MAX_RECORD_BYTES, _ALWAYS_ALLOWED + _MAX_RATIO * len(raw))
        try:
            with lzma.open(BytesIO(raw)) if codec == "xz" else _stream(raw, codec) as stream:
                unpacked = stream.read(limit + 1)
        except (OSError, EOFError, lzma.LZMAError, pa.ArrowException):
            pass  # Other bytes may start as compressed ones do.
        else:
            return unpacked.decode(errors="replace") if len(unpacked) <= limit else None
    return raw.decode(errors="replace")


def _stream(raw: bytes, codec: str) -> pa.NativeFile:
    return pa.CompressedInputStream(pa.BufferReader(raw), codec)
