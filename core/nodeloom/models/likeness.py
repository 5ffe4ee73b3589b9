"""Scoring links by degree, and for a model without a scorer of its own, by its vectors too."""

from functools import lru_cache

import numpy as np

from nodeloom.arrays import Floats, Indices, Offsets
from nodeloom.models.scoring import Trained
from nodeloom.network.by_relation import by_relation
from nodeloom.network.network import Hyperedges, Network
from nodeloom.network.sets import incidence, sets_of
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
        network = trained.network
        self._degrees = DegreeScorer(network)
        self._vectors = _sharpened(trained.vectors, 2 * network.n_edges / network.n_nodes)

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        likeness: Floats = np.einsum("ij,ij->i", self._vectors[sources], self._vectors[targets])
        return likeness + self._degrees.pairs(sources, targets, relation)

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._degrees.table(sources, targets, relation)
        scores += self._vectors[sources] @ self._vectors[targets].T
        return scores


class MeanPairScorer:
    """The mean of the likeness score over a set's pairs of members, in time linear in its size.

    The products of all pairs add up to (|Σv|² − Σ|v|²) / 2.
    """

    def __init__(self, trained: Trained) -> None:
        degrees = np.bincount(sets_of(trained.network).members, minlength=len(trained.vectors))
        self._vectors = vectors = _sharpened(trained.vectors, degrees.mean())
        self._squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
        self._degrees: Floats = np.log1p(degrees, dtype=np.float32)

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        held = incidence(
            Hyperedges(offsets, members, np.ones(len(offsets) - 1)), len(self._squares)
        )
        sums = held @ self._vectors
        products = np.einsum("ij,ij->i", sums, sums) - held @ self._squares
        return _mean_pair(products, held @ self._degrees, np.diff(offsets))

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        total = self._vectors[members].sum(axis=0)
        products = total @ total - self._squares[members].sum()
        products += 2 * (self._vectors[candidates] @ total)
        degrees = self._degrees[members].sum() + self._degrees[candidates]
        return _mean_pair(products, degrees, len(members) + 1)


def _sharpened(vectors: Floats, mean_degree: float) -> Floats:
    """Centre the vectors, and give each the root of s as its length, so that a product has s."""
    centre = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    scaled: Floats = scale_to_unit(np, vectors - centre)
    scaled *= (_SHARPNESS / max(mean_degree, 1) ** 0.5) ** 0.5
    return scaled


def _mean_pair(products: Floats, degrees: Floats, sizes: Offsets | int) -> Floats:
    """`products` is the sum over ordered pairs, and `degrees` that over the members."""
    means = products / np.maximum(sizes * (sizes - 1), 1) + 2 * degrees / sizes
    return means.astype(np.float32)
