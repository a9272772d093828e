"""Semantic search and clustering, by sentence embeddings. Similarity is a lead, never attribution.

Nothing of the `semantic` extra is imported until a function here is called.
"""

from pathlib import Path

import polars as pl

from memaudit.analysis.semantic.model import DEFAULT_MODEL, load_model
from memaudit.analysis.semantic.texts import choose_texts, passages_of
from memaudit.errors import MemauditError
from memaudit.runtime.progress import Progress
from memaudit.snapshot.reader import Snapshot

__all__ = ["DEFAULT_MODEL", "cosines", "semantic_groups", "similar"]

# Cosines, chosen for the default model.
SEARCH_FLOOR = 0.35
GROUP_THRESHOLD = 0.65


def similar(
    snapshot: Snapshot,
    case_path: Path,
    text: str,
    *,
    model: str,
    limit: int | None,
    progress: Progress,
    everything: bool = False,
) -> pl.DataFrame:
    """Live rows and residue close to `text`, best first. The `text` column is not masked."""
    readable = text.encode(errors="replace").decode()
    query = passages_of(pl.DataFrame({"text": [readable]}).with_row_index("text_number"))
    if query.is_empty():
        raise MemauditError("There is nothing to search for. Give a phrase or a sentence.")
    encoder = load_model(model)
    from memaudit.analysis.semantic import vectors

    chosen = choose_texts(snapshot, case_path, residue=True, everything=everything)
    wanted = encoder.encode(query["passage"].to_list())
    passages = passages_of(chosen.texts, sentences=True)
    embedded = vectors.embed(passages, encoder, case_path, progress)
    found = (
        vectors.best_scores(embedded, wanted, SEARCH_FLOOR)
        .join(chosen.rows, on="text_number")
        .sort(-pl.col("score"), "state", "memory_id", "user_id", "text_number", nulls_last=True)
    )
    return (
        (found if limit is None else found.head(limit))
        .join(chosen.texts, on="text_number", maintain_order="left")
        .select("memory_id", "state", "score", "user_id", "text")
    )


def cosines(
    texts: pl.Series, other: str, case_path: Path, *, model: str, progress: Progress
) -> pl.Series:
    """How close each of a few texts is to `other`, in their order."""
    encoder = load_model(model)
    from memaudit.analysis.semantic import vectors

    query = passages_of(pl.DataFrame({"text": [other]}).with_row_index("text_number"))
    numbered = texts.to_frame("text").with_row_index("text_number")
    embedded = vectors.embed(passages_of(numbered), encoder, case_path, progress)
    scores = vectors.best_scores(embedded, encoder.encode(query["passage"].to_list()), 0)
    return numbered.join(scores, on="text_number", how="left", maintain_order="left")[
        "score"
    ].fill_null(0)


def semantic_groups(
    snapshot: Snapshot,
    case_path: Path,
    *,
    model: str,
    progress: Progress,
    threshold: float | None = None,
    everything: bool = False,
) -> pl.DataFrame:
    """Live rows in groups of two or more. `group` is the least SHA-256 of the group's texts."""
    threshold = GROUP_THRESHOLD if threshold is None else threshold
    if not 0 < threshold <= 1:
        raise MemauditError("The threshold is a cosine. Give one above 0 and at most 1.")
    encoder = load_model(model)
    from memaudit.analysis.semantic import groups, vectors

    chosen = choose_texts(snapshot, case_path, residue=False, everything=everything)
    embedded = vectors.embed(passages_of(chosen.texts), encoder, case_path, progress)
    whole = vectors.whole_texts(embedded, len(chosen.texts), encoder.width)
    # Texts are numbered in the order of their hashes, and a group is led by its lowest number.
    keys = chosen.texts["sha256"].gather(groups.leaders(whole, threshold, progress))
    return (
        chosen.rows.join(chosen.texts.select("text_number", group=keys), on="text_number")
        .filter(pl.len().over("group") > 1)
        .select("memory_id", "group")
        .sort("group", "memory_id")
    )
