"""Scoring links by what skip-gram trains, uᵢ·cⱼ, rather than by the finished vectors."""

import numpy as np

from nodeloom.arrays import Floats, Indices, Offsets, blocks
from nodeloom.models.likeness import DegreeScorer
from nodeloom.models.scoring import Trained

# Negatives by degree^0.75 take just this much of log degree out of uᵢ·cⱼ.
_DEGREE_WEIGHT = np.float32(0.75)
_MOST_COSINES = 1 << 22


class ContextScorer:
    """uᵢ·cⱼ plus a degree term. Without direction, the mean of uᵢ·cⱼ and uⱼ·cᵢ.

    It takes the parameters of one objective with context vectors for the nodes.
    """

    def __init__(self, trained: Trained) -> None:
        self._degrees = DegreeScorer(trained.network)
        tables = {name.rpartition("/")[2]: table for name, table in trained.parameters.items()}
        rows = _trained_rows(trained, len(tables["vertex"]))
        vertex, context = tables["vertex"][rows], tables["context"][rows]
        directed = trained.network.directed
        self._sources: Floats = vertex if directed else np.hstack([vertex, context]) / 2
        self._targets: Floats = context if directed else np.hstack([context, vertex])

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        products: Floats = np.einsum("ij,ij->i", self._sources[sources], self._targets[targets])
        return products + _DEGREE_WEIGHT * self._degrees.pairs(sources, targets, relation)

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = _DEGREE_WEIGHT * self._degrees.table(sources, targets, relation)
        scores += self._sources[sources] @ self._targets[targets].T
        return scores


def _trained_rows(trained: Trained, n_trained: int) -> Offsets:
    """Return each node's row of the parameters.

    A node that was added later has none, and takes that of the most alike trained node of its type.
    """
    vectors, types = trained.vectors, trained.network.nodes.type_codes
    rows, size = np.arange(len(vectors)), max(1, _MOST_COSINES // n_trained)
    known = vectors[:n_trained]
    lengths = np.linalg.norm(known, axis=1).clip(1e-20)
    for new in blocks(len(rows), size, start=n_trained):
        cosines = vectors[new] @ known.T / lengths
        cosines /= np.linalg.norm(vectors[new], axis=1, keepdims=True).clip(1e-20)
        # More than a cosine's range, so that another type serves only where there is no choice.
        rows[new] = (cosines + 3 * (types[new, None] == types[:n_trained])).argmax(axis=1)
    return rows
