"""Scoring triples by one-step rules, whose confidences are counted in the network."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array, diags_array

from nodeloom.link_prediction.heuristics import SparseScorer
from nodeloom.models.scorers import DegreeScorer
from nodeloom.network.adjacency import edges_of
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, run_starts

# Added to the count of a rule's body, so that a rule seen once is not taken as certain.
_UNSEEN_CASES = 5
# Small beside a confidence, and large enough to outweigh rounding.
_TIE_BREAK = np.float32(1e-4)


class RuleCounting(SparseScorer):
    """The rules r′(x, y) ⇒ r(x, y) and r′(y, x) ⇒ r(x, y).

    A rule's confidence is the fraction of its body's triples for which its head holds too. A
    triple scores the confidence of the best rule that implies it. In `pairs` and `table`, ties go
    by degree. `confidences` is indexed by [body, head], and the inverse of the relation r has the
    code r + n_relations. An undirected relation is its own inverse.
    """

    def __init__(self, network: Network) -> None:
        super().__init__(n_nodes := network.n_nodes)
        edges, n_relations = edges_of(network), len(network.relation_names)
        edges = edges.subset((edges.weights > 0) & ~edges.is_loop)
        self._inverse = n_relations * edges.directed
        keys = np.r_[edges.sources, edges.targets].astype(np.int64) * n_nodes
        keys += np.r_[edges.targets, edges.sources]
        order = np.argsort(keys)
        codes, starts = (
            np.r_[edges.codes, edges.codes + self._inverse][order],
            run_starts(keys[order]),
        )
        # A row for each linked pair of nodes, in both orders, with the relations that link it.
        rows = np.ones(len(codes)), codes, np.r_[starts, len(codes)]
        self._pairs = csr_array(rows, shape=(len(starts), 2 * n_relations))
        first, second = np.divmod(keys[order[starts]], n_nodes)
        self._others: Indices = second.astype(np.int32)
        self._offsets = np.r_[0, np.bincount(first, minlength=n_nodes).cumsum()]
        support = self._pairs.T @ self._pairs
        sizes = support.diagonal()
        rules = diags_array(1 / (sizes + _UNSEEN_CASES)) @ (support - diags_array(sizes))
        self.confidences = csr_array(rules)
        self._of_head, self._degrees = lru_cache(8)(self._confidences_of), DegreeScorer(network)

    def reach(self, node: int, relation: int = 0, backward: bool = False) -> tuple[Indices, Floats]:
        first, last = self._offsets[node : node + 2]
        offsets = self._pairs.indptr[first : last + 1]
        bodies = self._pairs.indices[offsets[0] : offsets[-1]]
        confidences = self._of_head(relation + backward * self._inverse)[bodies]
        scores = np.maximum.reduceat(confidences, offsets[:-1] - offsets[0])
        return self._others[first:last][scores > 0], scores[scores > 0]

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        ties = self._degrees.pairs(sources, targets, relation)
        return super().pairs(sources, targets, relation) + _TIE_BREAK * ties

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = super().table(sources, targets, relation)
        scores += _TIE_BREAK * self._degrees.table(sources, targets, relation)
        return scores

    def _confidences_of(self, head: int) -> Floats:
        confidences: Floats = self.confidences[:, [head]].toarray().ravel().astype(np.float32)
        return confidences
