"""Finds many indicators in many texts: one Aho-Corasick pass, then boundaries on its hits."""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

import polars as pl

from memaudit.analysis.sweep.indicators import DEFANGED, Indicator, networks, refanged
from memaudit.text.fold import fold
from memaudit.text.urls import split_uri
from memaudit.text.variants_column import with_variants

# What can go on with a name. Chinese and Japanese put no space around one.
_IN_NAME = r"\x000-9\p{Latin}\p{Cyrillic}\p{Greek}"
_OPENS = rf"(?:^|[^{_IN_NAME}_-])[_-]*"
_OPENS_WHOLE = rf"(?:^|[^{_IN_NAME}_.+-]|\.\.)[_.+-]*"
_CLOSES = rf"[_.@-]*(?:$|[^{_IN_NAME}_.@-])|\.\.|--\s"
# By kind, what must stand before and after. A subdomain may precede a host, and no other name.
_BOUNDS = {
    "host": (_OPENS, _CLOSES),
    "url": (rf"{_OPENS_WHOLE}(?:www\.)?", _CLOSES),
    "email": (_OPENS_WHOLE, _CLOSES),
    "hash": ("^|[^0-9a-f]", "$|[^0-9a-f]"),
}
_JSON_ESCAPES = {r"\\": "\\", r"\"": '"', r"\/": "/", r"\n": " ", r"\r": " ", r"\t": " "}
_MAY_BE_ESCAPED = r"\\|[\[({] ?(?:[.@:]|dot|at) ?[\])}]"
_HAS_ADDRESS = r"[0-9]\.[0-9]+\.[0-9]+\.[0-9]|::|(?::[0-9a-f]{1,4}){7}"
_ADDRESSES = (r"[0-9a-z]+(?:\.[0-9a-z]+){3,}", r"[0-9a-f]*(?::[0-9a-f]*){2,8}")
_FOUND = {"stored": pl.String, "number": pl.Int64, "needle": pl.String}


class Matcher:
    """An indicator goes by its `number`, which is its place in `indicators`."""

    def __init__(self, indicators: Sequence[Indicator]) -> None:
        needles = [
            (number, each.kind, needle)
            for number, each in enumerate(indicators)
            for needle in set(_needles(each))
        ]
        schema = {"number": pl.Int64, "kind": pl.String, "needle": pl.String}
        self._needles = pl.DataFrame(needles, schema, orient="row").with_columns(
            needle=_plain(pl.col("needle"))
        )
        self._all = pl.lit(self._needles["needle"].unique().implode())
        # By IP version and the number of bits that are free, the indicators of each prefix.
        self._networks: dict[tuple[int, int], dict[int, list[int]]] = defaultdict(dict)
        for number, each in enumerate(indicators):
            for network in networks(each.value) if each.kind == "ip" else ():
                free = network.max_prefixlen - network.prefixlen
                prefixes = self._networks[network.version, free]
                prefixes.setdefault(int(network.network_address) >> free, []).append(number)

    def find(self, texts: pl.Series) -> pl.DataFrame:
        """A row for each `stored` text and `number`, with the `needle` that was found."""
        distinct = texts.drop_nulls().unique()
        rows = with_variants(pl.DataFrame({"stored": distinct, "text": distinct}))
        rows = rows.select("stored", text=_plain(pl.col("text")))
        rows = pl.concat([rows, _unescaped(rows)])
        found = pl.concat([self._names_and_phrases(rows), self._addresses(rows)])
        return found.group_by("stored", "number").agg(pl.col("needle").min())

    def _names_and_phrases(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._needles.is_empty():
            return pl.DataFrame(schema=_FOUND)
        text = pl.col("text")
        hits = (
            rows.with_columns(needle=text.str.extract_many(self._all, overlapping=True))
            .filter(pl.col("needle").list.len() > 0)
            .with_columns(pl.col("needle").list.unique())
            .explode("needle", empty_as_null=False)
            .join(self._needles, on="needle")
        )
        # With a mark in the needle's place, one pattern serves all the indicators of a kind.
        marked = pl.col("text").str.replace_all("\0", " ", literal=True).str.split(pl.col("needle"))
        verified = [hits.filter(kind="phrase")]
        for kind, (before, after) in _BOUNDS.items():
            stands_alone = marked.list.join("\0").str.contains(rf"(?:{before})\x00(?:{after})")
            verified.append(hits.filter(kind=kind).filter(stands_alone))
        return pl.concat(verified).select(*_FOUND)

    def _addresses(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One address has many spellings, and a range has none, so they are compared as numbers."""
        if not self._networks:
            return pl.DataFrame(schema=_FOUND)
        text = pl.col("text")
        words = (
            rows.filter(text.str.contains(_HAS_ADDRESS))
            .select("stored", needle=pl.concat_list(map(text.str.extract_all, _ADDRESSES)))
            .explode("needle", empty_as_null=False)
        )
        pairs = [(n, word) for word in words["needle"].unique() for n in self._holding(word)]
        listed = pl.DataFrame(pairs, {"number": pl.Int64, "needle": pl.String}, orient="row")
        return words.join(listed, on="needle").select(*_FOUND)

    def _holding(self, word: str) -> Iterator[int]:
        with suppress(ValueError):
            address = ipaddress.ip_address(re.sub(r"^:(?!:)|(?<!:):$", "", word))
            for (version, free), prefixes in self._networks.items():
                if version == address.version:
                    yield from prefixes.get(int(address) >> free, ())


def _plain(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ")


def _unescaped(rows: pl.DataFrame) -> pl.DataFrame:
    """Calls and results are JSON, and a store may hold a link defanged."""
    text = pl.col("text").str.replace_many(_JSON_ESCAPES, leftmost=True)
    for pattern, plain in DEFANGED.items():
        text = text.str.replace_all(pattern, plain)
    return rows.filter(pl.col("text").str.contains(_MAY_BE_ESCAPED)).with_columns(_plain(text))


def _needles(indicator: Indicator) -> Iterator[str]:
    """A name is not folded: a look-alike domain would become the one that it imitates."""
    value, kind = indicator
    if kind == "phrase":
        yield from (form for each in (value, refanged(value)) for form in (each, fold(each)))
    elif kind == "url":
        _, page, query = split_uri(value if "://" in value else f"http://{value}")
        address = page.partition("://")[2].removeprefix("www.")
        address = f"{address}?{query}" if query else address.rstrip("/")
        yield from filter(None, (address, unquote(address)))
    elif kind != "ip":
        yield value
    if kind == "host" and (not value.isascii() or "xn--" in value):
        with suppress(UnicodeError):
            yield value.encode("idna").decode()
            yield value.encode("idna").decode("idna")
