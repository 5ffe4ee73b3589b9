"""Top-k selection and exact nearest-neighbour search.

`exact_knn` searches by Euclidean distance, and `CosineIndex` answers queries about single nodes.
For the neighbours of all nodes in near-linear time, see `knn_graph.py`.
"""

from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats, Indices, blocks, squared_norms

# Few enough queries that their scores stay in the CPU cache.
_CACHE_ROWS = 128
_MAX_SCORES_HELD = 1 << 24


def top_k(scores: NDArray[np.floating], k: int) -> Indices:
    """Return the indices of the `k` largest scores along the last axis, largest first.

    Ties go to the lower index. `scores` has one or two axes, and no NaN.

    >>> top_k(np.array([[0.1, 0.9, 0.5], [0.2, 0.2, 0.2]]), 2).tolist()
    [[1, 2], [0, 1]]
    """
    k = min(max(k, 0), scores.shape[-1])
    if scores.ndim == 2:
        return _top_k_of_rows(scores, k)
    # The k-th largest of a strided sample is a lower bound that leaves few scores to sort.
    sample = scores[:: int((len(scores) / max(k, 1)) ** 0.25) + 1]
    bound = np.partition(sample, -k)[-k] if 0 < k < len(sample) else -np.inf
    indices = np.flatnonzero(scores >= bound)
    is_tied = scores[indices] == bound
    indices = np.concatenate([indices[~is_tied], indices[is_tied][:k]])
    return indices[np.argsort(-scores[indices], kind="stable")[:k]].astype(np.int32)


def _top_k_of_rows(scores: NDArray[np.floating], k: int) -> Indices:
    best = np.empty((len(scores), k), np.int32)
    if k == 0:
        return best
    is_best = scores >= np.partition(scores, -k)[:, -k, None]
    is_tied = np.count_nonzero(is_best, axis=1) > k
    for row in np.flatnonzero(is_tied):
        best[row], is_best[row] = np.sort(top_k(scores[row], k)), False
    best[~is_tied] = (np.flatnonzero(is_best) % scores.shape[1]).reshape(-1, k)
    order = np.argsort(-np.take_along_axis(scores, best, 1), kind="stable")
    return np.take_along_axis(best, order, 1)


def exact_knn(
    queries: Floats, points: Floats, k: int, exclude: Indices | None = None
) -> tuple[Indices, Floats]:
    """Return each query's `k` nearest `points` and their Euclidean distances, nearest first.

    `exclude[i]` is a point to leave out for query `i` (usually the query itself), or -1.
    """
    indices = np.empty((len(queries), k), np.int32)
    scores = np.empty((len(queries), k), np.float32)
    # With one extra column, a single product gives |q|² − |q − p|².
    left = np.hstack([queries, np.ones((len(queries), 1), np.float32)])
    right = np.vstack([2 * points.T, -squared_norms(points)])
    for part in blocks(len(queries), _CACHE_ROWS):
        block = left[part] @ right
        rows = np.arange(len(block))
        if exclude is not None:
            excludes = exclude[part] >= 0
            block[rows[excludes], exclude[part][excludes]] = -np.inf
        # For a small k, repeated argmax over a cached block is faster than `top_k`.
        for rank in range(k):
            indices[part, rank] = best = block.argmax(axis=1)
            scores[part, rank] = block[rows, best]
            block[rows, best] = -np.inf
    squares = squared_norms(queries)[:, None] - scores
    return indices, np.sqrt(np.maximum(squares, 0))


class PairFilter(Protocol):
    def mask_incomparable(self, scores: Floats, nodes: Indices, others: slice) -> None:
        """Set the scores of the (node, other) pairs that must not be neighbours to -inf."""


class Searchable(Protocol):
    @property
    def vectors(self) -> Floats: ...

    @property
    def evidence(self) -> PairFilter: ...


class CosineIndex:
    """Exact search by cosine similarity, without a normalised copy of the vectors.

    Results are limited to the nodes in the mask `among`, and to the pairs that `evidence` allows.
    A zero vector has no neighbours, and is nobody's neighbour.
    """

    def __init__(
        self,
        vectors: Floats,
        among: NDArray[np.bool_] | None = None,
        evidence: PairFilter | None = None,
    ) -> None:
        self.vectors, self.evidence = vectors, evidence
        norms = np.sqrt(squared_norms(vectors))
        self._inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        self._excluded = np.flatnonzero((norms == 0) | (False if among is None else ~among))

    @classmethod
    def of(cls, embedding: Searchable) -> Self:
        """Index an embedding, limited to the pairs of nodes that it has evidence on."""
        return cls(embedding.vectors, evidence=embedding.evidence)

    def to(self, node: int, top: int) -> tuple[Indices, Floats]:
        """Return the `top` nodes nearest to `node`, nearest first, and their cosines.

        >>> CosineIndex(np.array([[1, 0], [0, 1], [3, 0], [-1, 0]], np.float32)).to(0, 2)
        (array([2, 1], dtype=int32), array([1., 0.], dtype=float32))
        """
        return next(self.query_many(np.array([node], np.int32), top))

    def query_many(self, nodes: Indices, top: int) -> Iterator[tuple[Indices, Floats]]:
        """Yield each node's nearest nodes and their cosines, with one product for many nodes."""
        for part in blocks(len(nodes), max(_MAX_SCORES_HELD // max(len(self.vectors), 1), 1)):
            queries = nodes[part]
            cosines = (self.vectors[queries] * self._inverse_norms[queries, None]) @ self.vectors.T
            cosines *= self._inverse_norms
            cosines[:, self._excluded] = -np.inf
            cosines[self._inverse_norms[queries] == 0] = -np.inf
            cosines[np.arange(len(queries)), queries] = -np.inf
            if self.evidence:
                self.evidence.mask_incomparable(cosines, queries, slice(None))
            for row in cosines:
                best = top_k(row, top)
                best = best[np.isfinite(row[best])]
                yield best, row[best].clip(-1, 1)
