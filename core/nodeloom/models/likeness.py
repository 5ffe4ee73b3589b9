"""Scoring links by degree, and for a model without a scorer of its own, by its vectors too."""

from functools import lru_cache

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.models.scoring import Trained
from nodeloom.network.by_relation import by_relation
from nodeloom.network.network import Network
from nodeloom.training.backend import scale_to_unit

_SHARPNESS = 24


class DegreeScorer:
    """log(1 + degree) of each end, within the relation: the baseline that needs no training."""

    def __init__(self, network: Network) -> None:
        self._relations = by_relation(network)
        # Few are kept, since each is as long as the node table.
        self._terms = lru_cache(8)(self._log_degrees)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        out, into = self._terms(relation)
        return out[sources] + into[targets]

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        out, into = self._terms(relation)
        return out[sources, None] + into[targets]

    def _log_degrees(self, relation: int) -> tuple[Floats, Floats]:
        out, into = self._relations[relation].degrees()
        return np.log1p(out, dtype=np.float32), np.log1p(into, dtype=np.float32)


class LikenessScorer:
    """s × the cosine of the centred vectors, plus the degree term that they leave out.

    s = 24 / √(mean degree): the more edges a node has, the more its degree says about it.
    """

    def __init__(self, trained: Trained) -> None:
        network, vectors = trained.network, trained.vectors
        self._degrees = DegreeScorer(network)
        centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        sharpness = _SHARPNESS / max(2 * network.n_edges / network.n_nodes, 1) ** 0.5
        # Each end carries the root of s, so that a product has it once.
        self._vectors: Floats = scale_to_unit(np, vectors - centre)
        self._vectors *= sharpness**0.5

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        likeness: Floats = np.einsum("ij,ij->i", self._vectors[sources], self._vectors[targets])
        return likeness + self._degrees.pairs(sources, targets, relation)

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._degrees.table(sources, targets, relation)
        scores += self._vectors[sources] @ self._vectors[targets].T
        return scores
