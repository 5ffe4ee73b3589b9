"""Random walks, and the pairs that a window over them gives.

Walks start at each node in turn, follow edges by weight, and stop at a sink. Having come from t to
v, node2vec's walk takes the edge (v, x) in proportion to its weight times

    1/p if x is t,    1 if there is an edge (t, x),    1/q otherwise.

It proposes an edge by weight alone and accepts it by that factor, with the way back drawn apart
where it would raise the bar for all others. At extreme p and q nearly every proposal may fail. The
step is then drawn outright, by going through the neighbours of whichever of t and v has fewer, so
that a hub costs no more than the node beside it. Both ways give the same chances.

A pair's target is any place on a walk. Its source is one of the places within a reach of 1 to
`window` steps either way, drawn in proportion to the reach. As in word2vec, a source d steps away
then counts (window + 1 − d) times.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.arrays import Indices, Offsets, Weights
from nodeloom.samplers.pairs import PairTables, pair_tables

# Whole numbers add up exactly, also on GPUs that have no float64.
_UNITS_PER_NODE = 2**36
_MOST_PLACES = 1 << 25
# Visits are not followed further once that would move less than about this share of them.
_SETTLED = 0.02
_LEAST_TOTAL = 1e-280


class WalkRule(NamedTuple):
    """`length` counts nodes; `back` and `away` are node2vec's 1/p and 1/q."""

    length: int
    window: int
    back: float = 1.0
    away: float = 1.0


class Walks(NamedTuple):
    """What it takes to walk over `PairTables`.

    Edge e covers `bounds[e]:bounds[e + 1]` of a line of whole numbers, in proportion to its share
    of its source's weight. `bounds` is empty when the walk has no bias.
    """

    rule: WalkRule
    starts: Indices
    bounds: Offsets
    pairs_per_walk: float

    def needed_for(self, n_pairs: int) -> int:
        """Return how many walks to draw `n_pairs` from."""
        return min(math.ceil(n_pairs / self.pairs_per_walk), _MOST_PLACES // self.rule.length)


def walk_tables(
    adjacency: csr_array,
    rule: WalkRule,
    pairs_per_place: int,
    may_start: NDArray[np.bool_] | bool = True,
) -> tuple[PairTables, Walks]:
    """Build the tables for a matrix of positive weights, with a sorted row for each source.

    No corpus is kept to count nodes in, so negatives go by the visits that unbiased walks expect.
    """
    degrees = np.diff(adjacency.indptr)
    totals, is_start = adjacency.sum(axis=1), (degrees > 0) & may_start
    visits = _visits(adjacency, totals, is_start, rule.length)
    starts = np.random.default_rng(0).permutation(np.flatnonzero(is_start)).astype(np.int32)
    bounds = np.empty(0, np.int64)
    if (rule.back, rule.away) != (1, 1):
        shares = adjacency.data / np.repeat(totals, degrees)
        bounds = np.r_[0, np.ceil(shares * _UNITS_PER_NODE).clip(1).astype(np.int64).cumsum()]
    pairs_per_walk = float(pairs_per_place * visits.sum() / len(starts))
    return pair_tables(adjacency, 0, visits), Walks(rule, starts, bounds, pairs_per_walk)


def _visits(
    adjacency: csr_array, totals: Weights, is_start: NDArray[np.bool_], length: int
) -> Weights:
    """Return the visits that each node expects, from one walk out of every start."""
    onward, totals = adjacency.T, totals.clip(_LEAST_TOTAL)
    here = earlier = is_start.astype(np.float64)
    visits = here.copy()
    for n_left in reversed(range(length - 1)):
        twice_back, earlier, here = earlier, here, onward @ (here / totals)
        visits += here
        # Walks on a two-mode network settle into two states that take turns.
        if n_left * np.abs(here - twice_back).sum() < _SETTLED * here.sum():
            visits += n_left // 2 * here + (n_left + 1) // 2 * earlier
            break
    return visits
