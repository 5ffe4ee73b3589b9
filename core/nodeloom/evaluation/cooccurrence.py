"""The baseline for hyperedges, which needs no training."""

import numpy as np

from nodeloom.arrays import Weights
from nodeloom.network.network import Hyperedges, Network
from nodeloom.network.sets import incidence, member_pairs, pair_matrix, sets_of

# Small enough only to break ties, and large enough to outweigh rounding.
_TIE = 1e-9


def cooccurrence(network: Network, sets: Hyperedges) -> Weights:
    """Score each set by the mean of log(1 + x) over its pairs, which share x rows of the network.

    Ties go to the set whose members have the higher mean of log(1 + degree).
    """
    known, n_nodes = sets_of(network), network.n_nodes
    repeats = np.abs(np.sign(known.weights) if network.weighted else known.weights)
    rows, first, second = member_pairs(known)
    counts = pair_matrix(first, second, repeats[rows], n_nodes)
    rows, first, second = member_pairs(sets)
    shared = np.log1p(counts[np.minimum(first, second), np.maximum(first, second)])
    degrees = np.log1p(repeats @ incidence(known, n_nodes))
    ties = incidence(sets, n_nodes) @ degrees / sets.sizes
    scores: Weights = np.bincount(rows, shared) / np.bincount(rows) + _TIE * ties
    return scores.round(13)
