"""Streams the vectors of passages, from the cache or the model, and reduces them by text."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from memaudit.analysis.semantic.cache import VectorCache, key_of
from memaudit.analysis.semantic.model import Encoder, Passages, encode_with
from memaudit.analysis.semantic.notices import notify
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import spread
from memaudit.runtime.progress import Progress
from memaudit.snapshot.failures import explained
from memaudit.snapshot.reader import cache_folder
from memaudit.snapshot.scratch import scratch_folder
from memaudit.text.wording import counted, duration

Matrix: TypeAlias = Any  # A NumPy array, whose types are only there with the extra.
Batch: TypeAlias = tuple[Matrix, Matrix]  # Text numbers, and the vector of a passage of each.

_PASSAGES_A_PART = 512  # The most work that a kill can lose.
_TIMED_PASSAGES = 32
_SCORES = pl.Schema({"text_number": pl.UInt32, "score": pl.Float64})


def embed(
    passages: pl.DataFrame, encoder: Encoder, case: Path, progress: Progress
) -> Iterator[Batch]:
    """Every distinct row of `passages` once, in no promised order."""
    cache = VectorCache(case, encoder.fingerprint, encoder.width)
    distinct = (
        passages.group_by("passage")
        .agg(pl.col("text_number").unique())
        .with_columns(key=pl.col("passage").map_elements(key_of, return_dtype=pl.String))
        .sort("key")
    )
    owners = distinct["text_number"]
    done = np.zeros(len(distinct), bool)
    for part in cache.parts() if len(distinct) else []:
        keys, vectors = cache.read(part)
        stored = pl.Series(keys, dtype=pl.String)
        rows = distinct["key"].search_sorted(stored).clip(upper_bound=len(distinct) - 1).to_numpy()
        useful = (distinct["key"].gather(rows) == stored).to_numpy() & ~done[rows]
        done[rows[useful]] = True
        yield _for_each_owner(owners.gather(rows[useful]), vectors[useful])
    missing = distinct.filter(~done)
    if missing.is_empty():
        return
    _estimate(missing, int(done.sum()), encoder, cache)
    # Passages of one length need no padding. With the longest first, workers finish together.
    missing = missing.sort(pl.col("passage").str.len_bytes(), "key", descending=[True, False])
    batches = list(missing.iter_slices(_PASSAGES_A_PART))
    encode = partial(encode_with, encoder.name, encoder.fingerprint, kind=type(encoder))
    with (
        _as_parts(batches, case) as parts,
        closing(spread(encode, parts, case, threads=1)) as encoded,
    ):
        for number, batch in enumerate(batches):
            progress(encoder.activity, number * _PASSAGES_A_PART, len(missing))
            vectors = next(encoded)
            cache.add(batch["key"].to_list(), vectors)
            yield _for_each_owner(batch["text_number"], vectors)
    progress(encoder.activity, len(missing), len(missing))


def best_scores(batches: Iterable[Batch], wanted: Matrix, floor: float) -> pl.DataFrame:
    """Each text's best cosine with any of `wanted`. For one query, a scan beats any index."""
    found = [_SCORES.to_frame()]
    for numbers, vectors in batches:
        cosines = (vectors.astype(float) @ wanted.astype(float).T).max(axis=1)
        scores = cosines.clip(max=1).round(3)
        close = scores >= floor
        found.append(pl.DataFrame([numbers[close], scores[close]], _SCORES, orient="col"))
    return pl.concat(found).group_by("text_number").max()


def whole_texts(batches: Iterable[Batch], count: int, width: int) -> Matrix:
    """A unit vector for each text: the mean direction of its passages."""
    # These sums are exact, so that the order of the batches cannot change a group.
    sums = np.zeros((count, width), np.float32)
    for numbers, vectors in batches:
        np.add.at(sums, numbers, np.round(vectors.astype(np.float32) * 1024))
    sums /= np.sqrt(np.einsum("ij,ij->i", sums, sums)).clip(min=1)[:, None]
    return sums


@contextmanager
def _as_parts(batches: list[pl.DataFrame], case: Path) -> Iterator[Iterator[Passages]]:
    """Workers read Parquet parts from the case, so that no text passes through the scheduler."""
    cache = cache_folder(case.resolve()) if budget().dask else None
    if cache is None:
        yield (batch["passage"].to_list() for batch in batches)
        return
    with scratch_folder(cache) as folder:
        yield (_written(batch, folder / f"part-{n:05d}.parquet") for n, batch in enumerate(batches))


def _written(batch: pl.DataFrame, part: Path) -> Path:
    with explained(part.parent):
        batch.select("passage").write_parquet(part)
    return part


def _for_each_owner(owners: pl.Series, vectors: Matrix) -> Batch:
    repeats = owners.list.len().to_numpy().astype(np.intp)
    return owners.explode().drop_nulls().to_numpy(), np.repeat(vectors, repeats, axis=0)


def _estimate(missing: pl.DataFrame, cached: int, encoder: Encoder, cache: VectorCache) -> None:
    """Time a few passages on this machine. In the order of their hashes, they are a fair sample."""
    sample = missing["passage"].head(_TIMED_PASSAGES)
    by_length = sorted(sample, key=len)
    started = time.perf_counter()
    for start in range(0, len(by_length), 8):
        encoder.encode(by_length[start : start + 8])
    estimate = duration(max((time.perf_counter() - started) * len(missing) / len(sample), 1))
    notify(
        f"{encoder.activity} {counted(len(missing), 'passage')}"
        + (f" ({cached:,} more are cached)" if cached else "")
        + f": about {estimate}{' on one machine like this' if budget().dask else ''}. "
        + (
            "If stopped, the next run resumes."
            if cache.is_writable
            else "The case is read-only, so the next run starts again."
        )
    )
