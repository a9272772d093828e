"""Draws the `fields` table from the memories: every string of a record besides its plain text.

JSON is opened a level at a time for a whole batch, so JSON inside a string is just one more level.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from memaudit.connectors.coverage import packed
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.records import MAX_DEPTH
from memaudit.snapshot.schema import TABLES, TEXT_FIELD

_LABELS = ("user_id", "tenant_id", "session_id", "kind", "revoked_reason")
_OF_THE_MEMORY = [name for name in TABLES["fields"].names if name not in ("field", "text")]
COLUMNS = sorted(
    {*_OF_THE_MEMORY, *_LABELS, "container", "native_key", "text", "text_bytes", "extra"}
)
CLOSED = "a value that cannot be decoded, or that is over the limits once unpacked"
# A shorter value is not worth telling from an embedding.
VECTOR_BYTES = 1024

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+ ?(?:Z|UTC|[+-][0-9:]+)?)?"
_NUMBER = r"[+-]?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?"
_DIGEST = r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}"
_EMBEDDING = r"[\[{][-+0-9.eE,\s\[\]]*[\]}]"
_IN_A_VECTOR = "-+0123456789.eE, []"
_SAYS_NOTHING = rf"^(?:|true|false|null|{_NUMBER}|{_UUID}|{_TIME}|{_DIGEST}|{_EMBEDDING})$"
# Short words and numbers, joined without spaces. No rule can match one, and ids are mostly such.
_WORD = rf"(?:{_UUID}|[0-9a-f]{{1,16}}|(?:[A-Z]?[a-z]{{1,16}}){{1,4}}[0-9]{{0,12}}|[A-Z]{{1,12}})"
_NAME = rf"^[_.$@]*(?:{_DIGEST}|{_WORD}(?:[._:/#-]+{_WORD}){{0,7}})_*$"
# Only its key shows that such a value is a credential, so the two stay on one line.
_CREDENTIAL = r"(?i)(?:password|passwd|pwd|secret|api.?key|(?:access|secret|private).?key|token)$"
# A search index's stems of the text, without words such as "not". No agent is shown them.
_STEMS = r"(?i)^text_?lemmatized$"
_JSON = r'^\s*(?:\{\s*["\x27]|\[|")'
# A paragraph in quotes is prose, unless it has escapes.
_PACKED_TEXT = r'(?s)^(?:\s*(?:\{\s*["\x27]|\[|".*\\)|\\x)'
_ESCAPES = {r"\n": "\n", r"\r": "\n", r"\t": "\t", r"\"": '"', r"\/": "/"}
_UNDECODED_SHARE, _UNDECODED_LENGTH = 0.3, 16
_MOST_SEARCHED_BYTES = 2**22

_MEMBERS = """
CASE WHEN json_valid(v) THEN CASE left(v, 1)
    WHEN '{' THEN {'key': json_keys(v), 'value': json_extract_string(v, '$.*')}
    WHEN '[' THEN {'key': NULL, 'value': json_extract_string(v, '$[*]')}
    ELSE {'key': NULL, 'value': [v ->> '$']} END END
"""
_ROW, _FIELD, _VALUE, _KEY = map(pl.col, ("row", "field", "value", "key"))


class Fields(NamedTuple):
    """`rows` have the `row` of their memory too. `closed` has the `container` and `field` of each
    value that could not be opened.
    """

    rows: pl.DataFrame
    closed: pl.DataFrame


def fields_of(memories: pl.DataFrame) -> Fields:
    """`memories` has the COLUMNS."""
    memories = memories.with_row_index("row")
    closed: list[pl.DataFrame] = []
    found = pl.concat(_strings(_starts(memories), closed)).unique(maintain_order=True)
    is_repeat = _repeats_text(found, memories["text"])
    # A plain owner, kind or state is no more a field for having been read from the metadata.
    labels = memories.select(*_LABELS, "state")[found["row"]]
    is_label = labels.select(pl.any_horizontal(pl.all() == found["value"])).to_series()
    is_repeat |= is_label & found["value"].str.contains(_NAME)
    found = found.filter(~is_repeat.fill_null(False)).sort("row", maintain_order=True)
    rows = memories.select("row", *_OF_THE_MEMORY)[found["row"]].with_columns(
        field=found["field"], text=found["value"]
    )
    unopened = pl.concat([*closed, _undecoded(memories, found)]).unique()
    containers = memories["container"].gather(unopened["row"])
    return Fields(rows, unopened.select("field", container=containers))


def _repeats_text(found: pl.DataFrame, texts: pl.Series) -> pl.Series:
    """Many systems keep the text, or lines of it, a second time in the document it came from."""
    text, line = pl.col("text"), "\n" + _VALUE + "\n"
    # Gathering shares the bytes. Any change to them afterwards would copy a text for each string.
    found = found.with_columns(text=("\n" + texts + "\n").gather(found["row"]))
    # A repeat that is missed is only scanned twice. Polars would search a text under a null too.
    is_cheap = pl.len().over("row") * text.str.len_bytes().cast(pl.UInt64) <= _MOST_SEARCHED_BYTES
    is_within = pl.when(is_cheap).then(text).otherwise(pl.lit("")).str.contains(line, literal=True)
    return found.select(is_within | (text == line)).to_series()


def without_vectors(cells: pl.Series) -> pl.Series:
    """A struct of bytes, with null for each embedding. Under a credential's name there is none."""
    return columns.as_struct(
        (each if re.search(_CREDENTIAL, name) else _if_worded(each)).alias(name)
        for name, each in columns.members(cells).items()
    )


def _if_worded(values: pl.Series) -> pl.Series:
    long = (values.bin.size() >= VECTOR_BYTES).arg_true()
    if long.is_empty():
        return values
    raw = values.gather(long).to_arrow()
    # Trimming is four times as fast as a regex, and stops at the first letter.
    rest = pc.ascii_ltrim(raw.view(pa.large_string()), _IN_A_VECTOR)
    is_list = pl.Series(pc.starts_with(raw, "[")) & pl.Series(pc.ends_with(raw, "]"))
    is_vector = is_list & pl.Series(pc.equal(pc.binary_length(rest), 0))
    if not is_vector.all() and not (is_text := columns.is_utf8(raw)).all():
        is_vector |= ~is_text & ~packed.may_hold_text(raw)
    return values.clone().scatter(long.filter(is_vector), None) if is_vector.any() else values


def _starts(memories: pl.DataFrame) -> pl.DataFrame:
    def values(field: str, value: pl.Expr, wanted: pl.Expr) -> pl.DataFrame:
        return (
            memories.lazy().filter(wanted).select(_ROW, field=pl.lit(field), value=value).collect()
        )

    text, raw = pl.col("text"), pl.col("text_bytes")
    keys = (
        memories.select(_ROW, "container", field=pl.lit("key"), value="native_key")
        .explode("value")
        .filter(_VALUE.struct.field("type") == "text")
        .with_columns(_VALUE.struct.field("value"))
        .filter(~_VALUE.str.contains(_NAME))
        # A file's name is in the key of all its entries, and is scanned with the first.
        .filter((pl.col("container") != _VALUE).fill_null(True) | _VALUE.is_first_distinct())
        .drop("container")
    )
    labels = [values(name, pl.col(name), ~pl.col(name).str.contains(_NAME)) for name in _LABELS]
    has_no_key = pl.col("native_key").is_null() & ~pl.col("memory_id").str.contains(_NAME)
    return pl.concat(
        [
            values(TEXT_FIELD, text, text.str.contains(_PACKED_TEXT)),
            values(TEXT_FIELD, "\\x" + raw.bin.encode("hex"), raw.is_not_null()),
            values("", pl.col("extra"), pl.col("extra").is_not_null()),
            values("key", pl.col("memory_id"), has_no_key),
            keys,
            *labels,
        ]
    )


def _strings(level: pl.DataFrame, closed: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The `row`, `field` and `value` of each string in `level`, however deep."""
    for _ in range(MAX_DEPTH + 2):
        if level.is_empty():
            yield level
            return
        values, too_large = packed.opened(level["value"])
        closed.append(level[too_large].drop("value"))
        level = level.with_columns(values).filter(~_VALUE.str.contains(_SAYS_NOTHING))
        is_json = level["value"].str.contains(_JSON)
        yield level.filter(~is_json)
        documents = level.filter(is_json)
        # `extra` may be a level deeper than any document in it.
        deep = columns.too_deep(documents["value"].set(documents["field"] == "", None))
        closed.append(documents[deep].drop("value"))
        documents = documents.filter(~pl.int_range(pl.len()).is_in(deep.to_list()))
        if documents.is_empty():
            return
        trimmed = columns.as_json(documents["value"]).str.strip_chars_start(" \t\r\n")
        members = columns.evaluate(_MEMBERS, trimmed)
        # Cut short, or written by Python's repr: its line breaks are escaped all the same.
        yield documents.filter(members.is_null()).with_columns(_VALUE.str.replace_many(_ESCAPES))
        keys, level = _members(documents.drop("value").hstack(members.struct.unnest()))
        yield keys
    closed.append(level.drop("value"))


def _members(documents: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The strings that keys give, and the next level."""
    items = documents.filter(_KEY.is_null()).drop("key").explode("value")
    pairs = documents.filter(_KEY.list.len() > 0).explode("key", "value")
    is_stems = _KEY.str.contains(_STEMS) & ~_VALUE.str.contains("[A-Z]").fill_null(False)
    pairs = pairs.filter(~is_stems).with_columns(is_name=_KEY.str.contains(_NAME))
    is_credential = _KEY.str.contains(_CREDENTIAL) & ~_VALUE.str.contains(r"^(?:[\[{]|$)")
    keys = pairs.filter(~pl.col("is_name")).select(_ROW, field=_below(pl.lit("(key)")), value=_KEY)
    is_short = _KEY.str.contains(r"^[\w .:$@-]{1,32}$")
    path = _below(pl.when(is_short).then(_KEY).otherwise(pl.lit("…")))
    labelled = pairs.filter(is_credential).select(_ROW, field=path, value=_KEY + ": " + _VALUE)
    rest = pairs.filter(~is_credential | _VALUE.str.contains(r"\s")).select(_ROW, path, _VALUE)
    return pl.concat([keys, labelled]), pl.concat([items, rest])


def _below(name: pl.Expr) -> pl.Expr:
    """A path stops growing where it has become too long to help."""
    is_long = _FIELD.str.len_bytes() > 100
    joined = pl.when(_FIELD == "").then(name).when(is_long).then(_FIELD)
    return joined.otherwise(_FIELD + "." + name).alias("field")


def _undecoded(memories: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Texts that are bytes of which no words could be made: encrypted, or in another encoding."""
    text = pl.col("text")
    length = text.str.len_chars()
    is_noise = text.str.count_matches(r"[\x{FFFD}\x00-\x08]") > _UNDECODED_SHARE * length
    noise = memories.filter(pl.col("text_bytes").is_not_null()).select(_ROW, text)
    noise = noise.filter(is_noise, length >= _UNDECODED_LENGTH)
    unpacked = found.filter(_FIELD.str.starts_with(TEXT_FIELD)).select(_ROW, text=_VALUE)
    legible = unpacked.join(noise, on="row", how="semi").filter(~is_noise)
    return noise.join(legible, on="row", how="anti").select(_ROW, field=pl.lit(TEXT_FIELD))
