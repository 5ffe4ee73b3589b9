"""Link scorers that need no particular model: by degree, and by the cosine of the vectors."""

from functools import lru_cache

import numpy as np

from nodeloom.models.base import TrainedModel
from nodeloom.network.adjacency import index_relations
from nodeloom.network.hyperedges import hyperedges_of
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, blocks, row_dots, squared_norms

_INVERSE_TEMPERATURE = 24
_BLOCK_ROWS = 1 << 13


class DegreeScorer:
    """Preferential attachment, in logarithms: the sum of log(1 + degree) over the two ends.

    Degrees are counted within the relation. This is the baseline that needs no training.
    """

    def __init__(self, network: Network) -> None:
        self._relations = index_relations(network)
        # A small cache, since each entry holds two arrays of n_nodes.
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


class CosineScorer:
    """s × the cosine of the centred vectors, plus preferential attachment, which cosines omit."""

    def __init__(self, trained: TrainedModel) -> None:
        network = trained.network
        self._degrees, mean_degree = DegreeScorer(network), 2 * network.n_edges / network.n_nodes
        self._vectors = ScaledVectors(trained.vectors, _sharpness(mean_degree))

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        cosines = row_dots(self._vectors[sources], self._vectors[targets])
        return cosines + self._degrees.pairs(sources, targets, relation)

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = self._degrees.table(sources, targets, relation)
        if len(sources) <= len(targets):
            scores += self._vectors.products(self._vectors[sources], targets)
        else:
            scores += self._vectors.products(self._vectors[targets], sources).T
        return scores


class MeanPairScorer:
    """Scores a hyperedge by the mean `CosineScorer` score of its pairs of members.

    This takes linear time, because the dot products of all pairs sum to (|Σv|² − Σ|v|²) / 2.
    """

    def __init__(self, trained: TrainedModel) -> None:
        members = hyperedges_of(trained.network).members
        degrees = np.bincount(members, minlength=len(trained.vectors))
        self._vectors = ScaledVectors(trained.vectors, _sharpness(degrees.mean()))
        self._degrees: Floats = np.log1p(degrees, dtype=np.float32)

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        vectors, starts = self._vectors[members], offsets[:-1]
        products = squared_norms(np.add.reduceat(vectors, starts))
        products -= np.add.reduceat(squared_norms(vectors), starts)
        degrees = np.add.reduceat(self._degrees[members], starts)
        return _mean_pair(products, degrees, np.diff(offsets))

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        vectors = self._vectors[members]
        total = vectors.sum(axis=0, keepdims=True)
        products = 2 * self._vectors.products(total, candidates)[0]
        products += squared_norms(total) - squared_norms(vectors).sum()
        degrees = self._degrees[members].sum() + self._degrees[candidates]
        return _mean_pair(products, degrees, len(members) + 1)


def _sharpness(mean_degree: float) -> float:
    """Return the inverse temperature of cosines. In a denser network, degree tells more."""
    return float(_INVERSE_TEMPERATURE / max(mean_degree, 1) ** 0.5)


class ScaledVectors:
    """Centres and rescales the `raw` vectors lazily, so that dot(u, v) = s · cos(u, v)."""

    def __init__(self, vectors: Floats, inverse_temperature: float) -> None:
        self.raw = vectors
        # Nodes that imported vectors lack have rows of zeros, which must not shift the centre.
        n_present = max(np.count_nonzero(squared_norms(vectors)), 1)
        self.centre = (vectors.sum(axis=0, dtype=np.float64) / n_present).astype(np.float32)
        centred = (vectors[rows] - self.centre for rows in blocks(len(vectors), _BLOCK_ROWS))
        norms = np.sqrt(np.concatenate([squared_norms(block) for block in centred]))
        # A vector that equals the centre up to rounding has no direction.
        norms[norms <= 1e-5 * np.linalg.norm(self.centre)] = np.inf
        self.scales: Floats = inverse_temperature**0.5 / norms

    def __getitem__(self, nodes: Indices) -> Floats:
        vectors: Floats = self.raw[nodes] - self.centre
        vectors *= self.scales[nodes, None]
        return vectors

    def products(self, queries: Floats, nodes: Indices) -> Floats:
        """Return `queries @ self[nodes].T`, without copying those rows."""
        products = row_products(queries, self.raw, nodes)
        products -= (queries @ self.centre)[:, None]
        products *= self.scales[nodes]
        return products


def row_products(queries: Floats, table: Floats, rows: Indices | Offsets) -> Floats:
    """Return `queries @ table[rows].T`, copying at most a block of rows at a time."""
    products = np.empty((len(queries), len(rows)), np.float32)
    for block in blocks(len(rows), _BLOCK_ROWS):
        part = rows[block]
        contiguous = bool((np.diff(part) == 1).all())
        vectors = table[part[0] : part[-1] + 1] if contiguous else table[part]
        products[:, block] = queries @ vectors.T
    return products


def _mean_pair(products: Floats, degrees: Floats, sizes: Offsets | int) -> Floats:
    """`products` is summed over ordered pairs of members, and `degrees` over members."""
    means = products / np.maximum(sizes * (sizes - 1), 1) + 2 * degrees / sizes
    return means.astype(np.float32)
