"""Scoring links by what skip-gram trains, uᵢ·cⱼ, rather than by the finished vectors."""

import numpy as np

from nodeloom.arrays import Floats, Indices, Offsets, blocks, row_dots, row_squares
from nodeloom.models.likeness import DegreeScorer, row_products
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
        vertex, context = tables["vertex"], tables["context"]
        self._rows = _trained_rows(trained, len(vertex))
        # The source's table and the target's, for each product in the mean.
        self._ways = [(vertex, context), (context, vertex)][: 1 if trained.network.directed else 2]

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = _DEGREE_WEIGHT * self._degrees.pairs(sources, targets, relation)
        left, right = self._rows[sources], self._rows[targets]
        for first, second in self._ways:
            scores += row_dots(first[left], second[right]) / len(self._ways)
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = _DEGREE_WEIGHT * self._degrees.table(sources, targets, relation)
        left, right = self._rows[sources], self._rows[targets]
        for first, second in self._ways:
            if len(left) <= len(right):
                scores += row_products(first[left], second, right) / len(self._ways)
            else:
                scores += row_products(second[right], first, left).T / len(self._ways)
        return scores


def _trained_rows(trained: Trained, n_trained: int) -> Offsets:
    """Return each node's row of the parameters.

    A node that was added later has none, and takes that of the most alike trained node of its type.
    """
    vectors, types = trained.vectors, trained.network.nodes.type_codes
    rows, size = np.arange(len(vectors)), max(1, _MOST_COSINES // n_trained)
    known = vectors[:n_trained]
    lengths = np.sqrt(row_squares(known)).clip(1e-20)
    for new in blocks(len(rows), size, start=n_trained):
        cosines = vectors[new] @ known.T / lengths
        cosines /= np.linalg.norm(vectors[new], axis=1, keepdims=True).clip(1e-20)
        # More than a cosine's range, so that another type serves only where there is no choice.
        rows[new] = (cosines + 3 * (types[new, None] == types[:n_trained])).argmax(axis=1)
    return rows
