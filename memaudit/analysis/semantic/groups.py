"""Average-linkage grouping over a nearest-neighbour index.

Two groups join only if the mean cosine between their texts reaches the threshold, so a text that
resembles both cannot bridge two subjects. That mean is the dot product of the groups' mean
vectors, so one index serves for texts and for groups, and no step looks at all pairs.
"""

from collections.abc import Iterator

import numpy as np
from usearch.index import Index

from memaudit.analysis.semantic.vectors import Matrix
from memaudit.runtime.progress import Progress

_NEIGHBOURS = 10
_STEP = 4096


def leaders(vectors: Matrix, threshold: float, progress: Progress) -> Matrix:
    """For each unit vector, the lowest row of its group. Overwrites `vectors`."""
    groups = _Groups(vectors)
    rows = np.arange(len(vectors))
    # A group larger than a list of neighbours may come out of one round in pieces.
    while len(rows) > 1:
        for one, other in _close_pairs(groups.means, rows, threshold, progress):
            groups.join_if_close(one, other, threshold)
        remaining = np.flatnonzero(groups.sizes)
        if len(remaining) == len(rows):
            break
        rows = remaining
    return np.array([groups.leader(row) for row in range(len(vectors))], np.int64)


class _Groups:
    def __init__(self, vectors: Matrix) -> None:
        self.means = vectors
        self.sizes = [1] * len(vectors)
        self._parents = list(range(len(vectors)))

    def leader(self, row: int) -> int:
        parents = self._parents
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    def join_if_close(self, one: int, other: int, threshold: float) -> None:
        kept, joined = sorted((self.leader(one), self.leader(other)))
        if kept == joined or self.means[kept] @ self.means[joined] < threshold:
            return
        size = self.sizes[kept] + self.sizes[joined]
        self.means[kept] += (self.means[joined] - self.means[kept]) * (self.sizes[joined] / size)
        self.sizes[kept], self.sizes[joined] = size, 0
        self._parents[joined] = kept


def _close_pairs(
    means: Matrix, rows: Matrix, threshold: float, progress: Progress
) -> Iterator[tuple[int, int]]:
    """Neighbours among `rows`, closest first."""
    index = Index(ndim=means.shape[1], metric="ip", dtype="f32")
    steps = [rows[start : start + _STEP] for start in range(0, len(rows), _STEP)]
    for step in steps:
        progress("Indexing", len(index), len(rows))
        index.add(step, means[step], threads=1)  # With more, the graph differs from run to run.
    progress("Indexing", len(rows), len(rows))
    pairs, distances = [], []
    for number, step in enumerate(steps):
        progress("Grouping", number * _STEP, len(rows))
        # The answer to a single vector has another shape, and a spare query avoids it.
        found = index.search(means[np.append(step, step[0])], _NEIGHBOURS + 1)
        filled = np.arange(found.keys.shape[1]) < found.counts[:-1, None]
        asked, rank = np.nonzero(filled & (found.distances[:-1] <= 1 - threshold))
        pairs.append(np.column_stack([step[asked], found.keys[asked, rank].astype(np.int64)]))
        distances.append(found.distances[asked, rank])
    progress("Grouping", len(rows), len(rows))
    del index
    ordered = np.concatenate(pairs)[np.argsort(np.concatenate(distances), kind="stable")]
    for start in range(0, len(ordered), _STEP):
        yield from ordered[start : start + _STEP].tolist()
