"""The selectors that name a source. Together they pick the writes that came from one."""

import re
from functools import cached_property

from memaudit.errors import MemauditError
from memaudit.lineage.clusters import KEY_COLUMNS, cluster_id_sql
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.display import refang

# Every pair of a write and a source that a plan can select by. Its `grade` tells them apart.
SOURCES = Relation("write_sources")

_SPANS = f"""
SELECT *, page_of(source_uri) AS page, host_of(source_uri) AS host FROM (
    SELECT source_sha256, source_uri, min(position) AS first, max(position) AS last,
           bool_and(position NOT NULL) AS is_bounded
    FROM {SOURCES} GROUP BY ALL
)
"""


class SourceSelectors:
    """Each `by_` method adds a selector. Those that take a user's text return it normalised."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._conditions: list[str] = []

    def writes(self) -> Relation:
        """The rows of `SOURCES` that any selector matches."""
        return self._snapshot.keep(self._where(self._is_selected), "source_writes")

    def writes_from_their_pages(self) -> Relation:
        """Those from any version of a page that a selector matches."""
        if not self._conditions:
            return self._snapshot.view(self._where("false"), "page_writes")
        pages = f"SELECT page FROM {self._spans} WHERE {self._is_selected}"
        return self._snapshot.view(self._where(f"page IN ({pages})"), "page_writes")

    def by_hash(self, given: str) -> str:
        prefix = given.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{1,64}", prefix):
            raise MemauditError(f"--source takes a SHA-256 in hex, or its start, not {given!r}.")
        self._require_sources()
        found = self._snapshot.frame(
            f"SELECT DISTINCT source_sha256 FROM {self._spans} "
            "WHERE prefix(source_sha256, $prefix) ORDER BY 1 LIMIT 4",
            prefix=prefix,
        ).to_series()
        if found.is_empty():
            raise MemauditError(
                f"No source has a hash that starts {prefix}. See `memaudit clusters`."
            )
        if len(found) > 1:
            choices = ", ".join(digest[: len(prefix) + 8] for digest in found)
            raise MemauditError(
                f"Several sources start {prefix} ({choices}, ...). Give more digits."
            )
        self._conditions.append(f"source_sha256 = {literal(found[0])}")
        return str(found[0])

    def by_uri(self, given: str) -> str:
        uri = refang(given.strip())
        self._add(f"is_at(source_uri, page, {literal(uri)})", uri, "uri")
        return uri

    def by_host(self, given: str) -> str:
        host = refang(given.strip()).lower().rstrip(".")
        self._add(f"host = {literal(host)}", host, "host")
        return host

    def by_cluster(self, kind: str, cluster_id: str) -> None:
        self._add(f"{cluster_id_sql(kind)} = {literal(cluster_id)}", cluster_id, kind)

    def by_keys(self, kind: str, keys: str) -> None:
        """The sources, pages or hosts that the SELECT `keys` lists."""
        self._conditions.append(f"{KEY_COLUMNS[kind]} IN ({keys})")

    @property
    def _is_selected(self) -> str:
        return f"coalesce({' OR '.join(self._conditions) or 'false'}, false)"

    @cached_property
    def _spans(self) -> Relation:
        """Each source, with the stretch of the log in which it occurs."""
        return self._snapshot.keep(_SPANS, "source_spans")

    def _where(self, condition: str) -> str:
        """A range of positions reaches the Parquet scan, which then leaves the rest undecoded."""
        if self._conditions:
            span = f"SELECT min(first), max(last), bool_and(is_bounded) FROM {self._spans}"
            first, last, is_bounded = self._snapshot.row(f"{span} WHERE {condition}").values()
            if is_bounded:
                condition += f" AND position BETWEEN {first} AND {last}"
        return f"FROM {SOURCES} WHERE {condition}"

    def _add(self, condition: str, what: str, by: str) -> None:
        self._require_sources()
        if not self._snapshot.value(f"SELECT EXISTS (FROM {self._spans} WHERE {condition})"):
            raise MemauditError(f"No write came from {what}. See `memaudit clusters --by {by}`.")
        self._conditions.append(condition)

    def _require_sources(self) -> None:
        if not self._snapshot.manifest.supplies("writes", "sources"):
            raise MemauditError("This store records no sources. Select by text, with --match.")
