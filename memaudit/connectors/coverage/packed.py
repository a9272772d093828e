"""Text that a store keeps as bytes: compressed, or in no known encoding."""

import lzma
from io import BytesIO

import polars as pl
import pyarrow as pa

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
# Bytes are spelled as in `columns.as_text`. An embedding starts like none of these, and has no
# long run of printable ones.
_WORTH_OPENING = rf"^\\x(?:{'|'.join(_CODECS)}|(?:..)*?(?:[2-7][0-9a-f]){{20}})"
_BYTES = r"^\\x(?:[0-9a-f]{2})+$"


def opened(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`values` with bytes turned into their text or null, and the positions of any too large."""
    is_bytes = values.str.contains(_BYTES).fill_null(False)
    too_large = pl.Series(dtype=pl.UInt32)
    if not is_bytes.any():
        return values, too_large
    at = (is_bytes & values.str.contains(_WORTH_OPENING)).arg_true()
    texts = pl.Series([_text_of(each[2:]) for each in values.gather(at)], dtype=pl.String)
    values = values.clone().set(is_bytes, None).scatter(at, texts)
    return values, at.filter(texts.is_null())


def _text_of(spelled: str) -> str | None:
    raw = bytes.fromhex(spelled)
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
