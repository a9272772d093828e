"""The hosts that live memories name in their text, encoded text included."""

import polars as pl

from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text import links
from memaudit.text.columns import mask_column
from memaudit.text.decode import ENCODED
from memaudit.text.fold import FOLDABLE
from memaudit.text.mask import MASK_PREFIX
from memaudit.text.variants_column import with_variants

_BATCH_ROWS = 30_000
_MAY_NAME_HOST = rf"://|[A-Za-z0-9]\.[A-Za-z0-9]|{FOLDABLE}|{ENCODED}"
_CANDIDATES = f"""
SELECT memory_id, text FROM memories
WHERE state = 'live' AND regexp_matches(text, {literal(_MAY_NAME_HOST)})
"""


def hosts_in(text: str, link: str = links.LINK) -> str:
    host = f"rtrim(lower(regexp_extract(link, {literal(links.HOST_OF_LINK)}, 1)), '.')"
    return f"list_transform(regexp_extract_all({text}, {literal(link)}), lambda link: {host})"


def without_secrets(texts: pl.Series) -> pl.Series:
    """Masked with one ordinary word, so that a link with a password in it is still a link.

    Whatever is cut from a text or put in lower case must come from this: no mask would know it.
    """
    mask = pl.escape_regex(MASK_PREFIX) + r"[^\]]*\]"
    return mask_column(texts).str.replace_all(mask, "masked")


def named_hosts(snapshot: Snapshot) -> Relation:
    """`cluster_id`, `key` (the host) and `memory_id`."""
    hosts = snapshot.create("cluster_id TEXT, key TEXT, memory_id TEXT", "named_hosts")
    with snapshot.temporary(_CANDIDATES, "may_name_host") as candidates:
        for rows in snapshot.batches(f"FROM {candidates}", _BATCH_ROWS):
            variants = with_variants(rows)
            masked = variants.with_columns(without_secrets(variants["text"]))
            with snapshot.temporary(masked, "variants") as batch:
                snapshot.append(hosts, _hosts_named_in(batch))
    return hosts


def _hosts_named_in(texts: Relation) -> str:
    return f"""
    SELECT DISTINCT 'named-' || left(sha256(host), 12) AS cluster_id, host AS key, memory_id
    FROM (SELECT memory_id, unnest({hosts_in("text")}) AS host FROM {texts}) WHERE host <> ''
    """
