"""Scoring hyperedges by how often their members occur together."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.network.hyperedges import hyperedges_of, incidence, member_pairs, pair_matrix
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Offsets, Weights, concat_ranges

# Small enough only to break ties, and large enough to outweigh rounding.
_TIE_BREAK, _DIGITS = 1e-9, 13


class Cooccurrence:
    """The mean of log(1 + x) over a set's pairs, where x rows of the network have both members.

    Ties go to the set whose members have the higher mean of log(1 + degree). That takes double
    precision. `counts` holds x, and is symmetric.
    """

    def __init__(self, network: Network) -> None:
        known, n_nodes = hyperedges_of(network), network.n_nodes
        repeats = np.abs(np.sign(known.weights) if network.weighted else known.weights)
        rows, first, second = member_pairs(known)
        upper = pair_matrix(first, second, repeats[rows], n_nodes)
        self.counts = csr_array(upper + upper.T)
        self._degrees = np.log1p(repeats @ incidence(known, n_nodes))

    def sets(self, offsets: Offsets, members: Indices) -> Weights:
        sets = Hyperedges(offsets, members, np.ones(len(offsets) - 1))
        rows, first, second = member_pairs(sets)
        shared = np.log1p(self.counts[first, second]) if len(rows) else np.empty(0)
        n_sets = len(sets.weights)
        means = np.bincount(rows, shared, n_sets) / np.bincount(rows, minlength=n_sets).clip(1)
        scores: Weights = means + _TIE_BREAK * sets.reduce(np.add, self._degrees) / sets.sizes
        return scores.round(_DIGITS)

    def completions(self, members: Indices, candidates: Indices) -> Weights:
        """Take the mean over the pairs that each candidate would add."""
        starts = self.counts.indptr[members]
        entries = concat_ranges(starts, self.counts.indptr[members + 1] - starts)
        logs = np.log1p(self.counts.data[entries]) / len(members)
        means = np.bincount(self.counts.indices[entries], logs, len(self._degrees))
        scores: Weights = means[candidates] + _TIE_BREAK * self._degrees[candidates]
        return scores.round(_DIGITS)
