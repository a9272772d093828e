"""Semantic search and clusters, in the shape of those by text."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from memaudit.analysis import semantic
from memaudit.analysis.clusters import kinds
from memaudit.runtime.progress import Progress
from memaudit.snapshot.reader import Snapshot


@dataclass(frozen=True)
class SemanticSearch:
    """The model is loaded only by the method that needs it."""

    snapshot: Snapshot
    case: Path
    model: str | None
    everything: bool
    progress: Progress

    def similar(self, text: str, limit: int | None) -> pl.DataFrame:
        model = self.model or semantic.DEFAULT_MODEL
        return semantic.similar(
            self.snapshot,
            self.case,
            text,
            model=model,
            limit=limit,
            progress=self.progress,
            everything=self.everything,
        )

    def cosines(self, texts: pl.Series, other: str) -> pl.Series:
        model = self.model or semantic.DEFAULT_MODEL
        return semantic.cosines(texts, other, self.case, model=model, progress=self.progress)

    def clusters(self, limit: int | None) -> pl.DataFrame:
        members = self.snapshot.keep(self._groups(), "semantic_clusters")
        return kinds.summary(self.snapshot, members, "meaning", limit)

    def members(self, cluster_id: str) -> pl.DataFrame:
        """`memory_id` and `grade`, for an id of any kind."""
        if not cluster_id.startswith("meaning-"):
            return kinds.members(self.snapshot, cluster_id)
        found = self._groups().filter(cluster_id=cluster_id)
        if found.is_empty():
            raise kinds.no_such_cluster(cluster_id)
        return found.select("memory_id", grade=pl.lit("inferred")).sort("memory_id")

    def _groups(self) -> pl.DataFrame:
        model = self.model or semantic.DEFAULT_MODEL
        groups = semantic.semantic_groups(
            self.snapshot,
            self.case,
            model=model,
            progress=self.progress,
            everything=self.everything,
        )
        # Another model draws the group differently, so its id must not pass for this one.
        with self.snapshot.temporary(groups.cast(pl.String), "semantic_groups") as table:
            return self.snapshot.frame(
                f"""
                SELECT 'meaning-' || left(sha256($model || "group"), 12) AS cluster_id,
                       NULL::VARCHAR AS key, memory_id
                FROM {table}
                """,
                model=model.removeprefix("sentence-transformers/"),
            )
