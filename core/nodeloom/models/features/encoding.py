"""Soft bins for numbers, and SGC's encoding of node attributes."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from nodeloom.models.attributes import AttributeEncoder, parse_numbers
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Weights

# Bins are one standard deviation apart, and reach this far from the mean.
_MAX_Z_SCORE = 3
_N_BINS = 2 * _MAX_Z_SCORE + 1
# The bins of more columns than this would not fit in the usual dimension.
_MAX_BINNED = 16


def soft_bins(scores: Weights, weights: Weights | float = 1) -> csr_array:
    """Share each z-score between the two nearest of its column's bins, with the column's weight.

    >>> soft_bins(np.array([[0.25], [-9]])).toarray().tolist()
    [[0.0, 0.0, 0.0, 0.75, 0.25, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]]
    """
    n_rows, n_columns = scores.shape
    positions = (scores + _MAX_Z_SCORE).clip(0, _N_BINS - 1)
    lower = positions.astype(np.int32).clip(max=_N_BINS - 2)
    shares = np.dstack([weights * (lower + 1 - positions), weights * (positions - lower)])
    lower += _N_BINS * np.arange(n_columns, dtype=np.int32)
    offsets = 2 * n_columns * np.arange(n_rows + 1, dtype=np.int32)
    entries = shares.astype(np.float32).ravel(), np.dstack([lower, lower + 1]).ravel(), offsets
    return csr_array(entries, shape=(n_rows, _N_BINS * n_columns))


class BalancedEncoder(AttributeEncoder):
    """Gives all numbers together about the weight of one text.

    A few numeric columns are binned by rank, which tames skewed ones and survives the scaling of
    vectors to unit norm. Words count as 1 + their IDF if `by_rarity`, and otherwise alike.
    """

    def __init__(self, nodes: Nodes, by_rarity: bool) -> None:
        # A fixed seed, so that a resumed run finds the same words.
        super().__init__(nodes, np.random.default_rng(0))
        self._by_rarity = by_rarity
        binned = self._scales if len(self._scales) <= _MAX_BINNED else {}
        columns = (parse_numbers(nodes.attributes[name][self.sample]) for name in binned)
        self._sorted = [np.sort(column[~np.isnan(column)]) for column in columns]

    def _encode_numbers(self, numbers: Weights) -> csr_array:
        weight = numbers.shape[1] ** -0.5
        if not self._sorted:
            return weight * super()._encode_numbers(numbers)
        ranks = [
            (known.searchsorted(column) + known.searchsorted(column, "right")) / (2 * len(known))
            for known, column in zip(self._sorted, numbers.T, strict=True)
        ]
        return soft_bins(ndtri(np.column_stack(ranks)), weight * ~np.isnan(numbers))

    def _encode_words(self, counts: csr_array, idfs: Weights) -> csr_array:
        return super()._encode_words(counts, 1 + self._by_rarity * idfs)
