"""Conversions of one column at a time, from a store's bytes to the snapshot's types."""

import hashlib
import re
from collections.abc import Iterable

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.connectors.ingest.records import MAX_DEPTH, is_too_deep
from memaudit.snapshot import sql

# From here, hashlib's use of the processor's SHA instructions pays for a call on each value.
_LONG_BYTES = 256
# Group 1 is sound: an escaped backslash, or a pair of surrogates.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
# As RFC 3629 defines it. No library here says which of a column's values are not.
_UTF8 = (
    r"\A(?:[\x00-\x7f]|(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]"
    r"|(?:[\xe1-\xec\xee\xef]|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]"
    r")[\x80-\xbf])*\z"
)


def evaluate(expression: str, values: pl.Series, timezone: str = "UTC") -> pl.Series:
    """Apply DuckDB SQL, in which `v` is the value, for what Polars cannot do itself."""
    with sql.calculator() as db:
        if timezone != "UTC":
            db.execute(f"SET SESSION TimeZone = {sql.literal(timezone)}")
        rows = db.from_arrow(pa.table({"v": values.to_arrow()}))
        return pl.Series(values.name, rows.select(expression).to_arrow_table().column(0))


def as_text(values: pl.Series) -> pl.Series:
    r"""UTF-8 as it is. Other bytes become \x and their hex, which loses nothing.

    A struct becomes a JSON object of such texts.
    """
    if isinstance(values.dtype, pl.Struct):
        texts = as_struct(as_text(each).alias(name) for name, each in members(values).items())
        return texts.struct.json_encode().alias(values.name)
    try:
        return values.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        is_text = is_utf8(values.to_arrow())
        text = pl.when(is_text).then(values).cast(pl.String)
        spelled = "\\x" + values.bin.encode("hex")
        if is_text.any():
            spelled = pl.select(pl.coalesce(text, spelled)).to_series()
        return spelled.alias(values.name)


def as_struct(members: Iterable[pl.Series]) -> pl.Series:
    """With no expression, in which Polars would take a name such as `*` or `^a$` for a pattern."""
    return pl.DataFrame(list(members)).to_struct()


def members(cells: pl.Series) -> dict[str, pl.Series]:
    """Of a struct. Each is renamed, for the same reason."""
    return {each.name: each.alias("member") for each in cells.struct.unnest().get_columns()}


def is_utf8(raw: pa.Array) -> pl.Series:
    return pl.Series(pc.match_substring_regex(raw, _UTF8))


def as_content(values: pl.Series) -> pl.DataFrame:
    """`text`, `text_bytes` (only where they are not UTF-8) and the hash of the true bytes."""
    try:
        text = values.cast(pl.String)
        raw = pl.repeat(None, len(values), dtype=pl.Binary, eager=True)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        # Neither library can decode with U+FFFD, and such batches are rare.
        decoded = [None if value is None else value.decode(errors="replace") for value in values]
        text = pl.Series(decoded, dtype=pl.String)
        raw = pl.select(pl.when(text.cast(pl.Binary) != values).then(values)).to_series()
    digest = _sha256(values.cast(pl.Binary))
    return pl.DataFrame({"text": text, "text_bytes": raw, "content_sha256": digest})


def _sha256(values: pl.Series) -> pl.Series:
    if values.bin.size().cast(pl.Int64).sum() <= _LONG_BYTES * len(values):
        return evaluate("sha256(v)", values)
    digests = [None if each is None else hashlib.sha256(each).hexdigest() for each in values]
    return pl.Series(digests, dtype=pl.String)


def as_sha256(values: pl.Series) -> pl.Series:
    """Lower-case hex, from 32 bytes or from hex in either case. Null from anything else."""
    values = values.cast(pl.Binary)
    is_raw = values.bin.size() == 32
    as_hex = values if is_raw.all() else values.clone().set(~is_raw.fill_null(True), None)
    as_hex = as_hex.bin.encode("hex")
    # 32 printable characters are text, such as an MD5 in hex, and not 32 random bytes.
    is_raw &= ~as_hex.str.contains("^(?:[2-7][0-9a-f])+$")
    if is_raw.all():
        return as_hex
    spelled = as_text(values).str.to_lowercase()
    spelled = spelled.str.extract(r"^\s*(?:sha-?256[:-]|\\x|0x)?([0-9a-f]{64})\s*$")
    return as_hex.zip_with(is_raw.fill_null(False), spelled)


def as_integer(values: pl.Series) -> pl.Series:
    if values.dtype.is_integer():
        return values.cast(pl.Int64)
    return as_text(values).str.strip_chars().str.strip_suffix(".0").cast(pl.Int64, strict=False)


def in_utc(times: pl.Expr) -> pl.Expr:
    """For a system that writes UTC without saying so, whatever `--timezone` is."""
    return times.str.replace(r"^(\d{4}-\d\d-\d\d[ T][\d:.]+)$", "${1}Z")


def blank_to_null(values: pl.Series) -> pl.Series:
    is_blank = values.cast(pl.Binary).bin.size() == 0
    return values.clone().set(is_blank.fill_null(False), None) if is_blank.any() else values


def too_deep(values: pl.Series) -> pl.Series:
    """The positions of JSON documents that are nested beyond the limit."""
    long = (values.cast(pl.Binary).bin.size() > MAX_DEPTH).arg_true()
    text = as_json(values.gather(long))
    is_suspect = text.str.count_matches(r"[\[{]") > MAX_DEPTH
    is_deep = [is_too_deep(each.encode()) for each in text.filter(is_suspect)]
    return long.filter(is_suspect).filter(pl.Series(is_deep, dtype=pl.Boolean))


def unwrapped(bodies: pl.Series, digests: pl.Series) -> pl.Series:
    """Decodes payloads that an export wrote as hex or base64, where the hash confirms it."""
    expected = as_sha256(digests)
    spelled = as_text(bodies).str.strip_prefix("\\x").str.strip_prefix("0x")
    for decoded in (
        spelled.str.decode("hex", strict=False),
        as_text(bodies).str.decode("base64", strict=False),
    ):
        is_proven = (evaluate("sha256(v)", decoded) == expected).fill_null(False)
        bodies = decoded.zip_with(is_proven, bodies)
    return bodies


def json_path(values: pl.Series, path: str) -> pl.Series:
    extract = f"CASE WHEN json_valid(v) THEN json_extract_string(v, {sql.literal(path)}) END"
    return evaluate(extract, as_json(values))


def as_json(values: pl.Series) -> pl.Series:
    """DuckDB refuses a whole document for one bad byte or lone surrogate. They become U+FFFD."""
    try:
        text = values.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        text = as_content(values)["text"]
    suspects = text.str.contains(r"\\u[dD][89a-fA-F]").arg_true()
    if suspects.is_empty():
        return text
    mended = [_ESCAPE.sub(lambda m: m[1] or r"\ufffd", each) for each in text.gather(suspects)]
    return text.clone().scatter(suspects, mended)
