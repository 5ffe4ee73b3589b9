"""The tables from which skip-gram samples: edges, random walks, negatives and the Huffman tree.

`sampling_numba` and `sampling_torch` draw from these same flat arrays.

Walks start at each node in turn, follow edges by weight, and stop at a sink. Having come from t to
v, a node2vec walk takes the edge (v, x) in proportion to its weight times

    1/p if x is t,    1 if there is an edge (t, x),    1/q otherwise.

This is rejection sampling: an edge is proposed by weight and accepted by that factor. If 1/p is the
largest factor, the return edge is treated as an outlier, so that it does not raise the envelope for
all others. At extreme p and q nearly every proposal may fail. The step is then sampled directly, by
scanning the neighbours of whichever of t and v has fewer, so that a hub costs no more than its
neighbour. Both methods give the same distribution.

A pair's target is a uniformly drawn position on a walk. Its source is uniform within a radius of 1
to `window` steps, and the radius is drawn in proportion to its size. As with word2vec's dynamic
window, a source d steps away then has the weight window + 1 − d.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.training.alias import UNIFORM_TABLE, AliasTable, alias_table
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights

if TYPE_CHECKING:
    from torch import Tensor

Array = TypeVar("Array", Indices, "Tensor")

NOISE_POWER = 0.75
# Edge probabilities are fixed-point: integer sums are exact, also on GPUs without float64.
_FIXED_POINT_ONE = 2**36
_MAX_POSITIONS = 1 << 25
# The power iteration stops once further steps would move less than this fraction of the visits.
_VISITS_TOLERANCE = 0.02
_MIN_DEGREE = 1e-280
# Relative to the mean. Without a floor, ever rarer nodes would get ever longer Huffman codes.
_MIN_FREQUENCY = 0.01
_MAX_DEPTH = 1000


class PairTables(NamedTuple):
    """A CSR adjacency structure with alias tables over it.

    An edge is drawn by weight in two stages: a source by weighted degree, then one of its
    neighbours. `second_hop` is each source's probability of taking one more step. The edge table is
    empty if all weights are equal, and `second_hop` if it would be all zero.
    """

    sources: AliasTable
    offsets: Offsets
    neighbours: Indices
    edges: AliasTable
    second_hop: Floats
    noise: AliasTable


def pair_tables(
    adjacency: csr_array, expand_below: int, visits: Weights | None = None
) -> PairTables:
    """Build the tables for an adjacency matrix of positive weights.

    As in LINE, a node i with fewer than `expand_below` neighbours also gains its second neighbours
    j, with weight Σₖ wᵢₖ wₖⱼ / dₖ. These weights sum to i's degree and are the distribution of a
    two-step walk, so i is drawn twice as often and half of its pairs take a second hop. That avoids
    the matrix product, which is quadratic in a hub's degree.

    Negatives are drawn by weighted in-degree to the power of `NOISE_POWER`. For walks, their
    expected `visits` replace both in-degrees and out-degrees.
    """
    offsets = adjacency.indptr.astype(np.int64)
    weights = adjacency.data
    is_listed = scratch.is_constant(weights)
    n_neighbours = _count_distinct(adjacency) if is_listed else np.diff(offsets)
    expands = (n_neighbours > 0) & (n_neighbours < expand_below)
    sources = alias_table(out_degrees(adjacency) * (1 + expands) if visits is None else visits)
    is_uniform = is_listed or weights.min() == weights.max()
    edges = UNIFORM_TABLE if is_uniform else alias_table(weights, offsets)
    noise = alias_table((_in_degrees(adjacency) if visits is None else visits) ** NOISE_POWER)
    neighbours = adjacency.indices.astype(np.int32, copy=False)
    second_hop = (expands / 2 if expands.any() else np.empty(0)).astype(np.float32)
    return PairTables(sources, offsets, neighbours, edges, second_hop, noise)


def out_degrees(adjacency: csr_array) -> Weights:
    """Sum each row. scipy would make a full array of the constant that `large_graph` stores."""
    is_listed = scratch.is_constant(adjacency.data)
    return np.diff(adjacency.indptr) * adjacency.data[0] if is_listed else adjacency.sum(axis=1)


def _in_degrees(adjacency: csr_array) -> Weights:
    if scratch.is_constant(adjacency.data):
        return scratch.bincount(adjacency.indices, None, adjacency.shape[1]) * adjacency.data[0]
    return adjacency.sum(axis=0)


def _count_distinct(adjacency: csr_array) -> Offsets:
    """Count the neighbours in each sorted row that may list one several times."""
    offsets, sizes = adjacency.indptr, np.diff(adjacency.indptr).astype(np.int64)
    for entries in scratch.row_blocks(adjacency.nnz):
        columns = adjacency.indices[entries.start : entries.stop + 1]
        repeats = (entries.start + 1 + np.flatnonzero(columns[1:] == columns[:-1])).astype(
            offsets.dtype
        )
        rows = offsets.searchsorted(repeats, "right") - 1
        np.subtract.at(sizes, rows[offsets[rows] < repeats], 1)
    return sizes


class WalkConfig(NamedTuple):
    """`length` counts nodes. `inv_p` and `inv_q` are node2vec's 1/p and 1/q."""

    length: int
    window: int
    inv_p: float = 1.0
    inv_q: float = 1.0


class WalkTables(NamedTuple):
    """What random walks need besides `PairTables`.

    `bounds` holds the cumulative transition probabilities of all edges in fixed point: edge e
    covers `bounds[e]:bounds[e + 1]`. It is empty for unbiased walks (p = q = 1).
    """

    config: WalkConfig
    starts: Indices
    bounds: Offsets
    pairs_per_walk: float

    def n_walks_for(self, n_pairs: int) -> int:
        """Return how many walks to draw `n_pairs` from."""
        return min(math.ceil(n_pairs / self.pairs_per_walk), _MAX_POSITIONS // self.config.length)


def walk_tables(
    adjacency: csr_array,
    config: WalkConfig,
    pairs_per_position: int,
    may_start: NDArray[np.bool_] | bool = True,
) -> tuple[PairTables, WalkTables]:
    """Build the tables for an adjacency matrix of positive weights, with sorted rows.

    No corpus of walks is stored, so node frequencies are the expected visits of unbiased walks.
    """
    n_neighbours = np.diff(adjacency.indptr)
    degrees, is_start = adjacency.sum(axis=1), (n_neighbours > 0) & may_start
    visits = _expected_visits(adjacency, degrees, is_start, config.length)
    starts = np.random.default_rng(0).permutation(np.flatnonzero(is_start)).astype(np.int32)
    bounds = np.empty(0, np.int64)
    if (config.inv_p, config.inv_q) != (1, 1):
        transition = adjacency.data / np.repeat(degrees, n_neighbours)
        bounds = np.r_[0, np.ceil(transition * _FIXED_POINT_ONE).clip(1).astype(np.int64).cumsum()]
    pairs_per_walk = float(pairs_per_position * visits.sum() / len(starts))
    return pair_tables(adjacency, 0, visits), WalkTables(config, starts, bounds, pairs_per_walk)


def _expected_visits(
    adjacency: csr_array, degrees: Weights, is_start: NDArray[np.bool_], length: int
) -> Weights:
    """Return each node's expected number of visits by one walk from every start."""
    transposed, degrees = adjacency.T, degrees.clip(_MIN_DEGREE)
    current = previous = is_start.astype(np.float64)
    visits = current.copy()
    for n_left in reversed(range(length - 1)):
        two_back, previous, current = previous, current, transposed @ (current / degrees)
        visits += current
        # On a bipartite network the distribution has period two, so compare with two steps back.
        if n_left * np.abs(current - two_back).sum() < _VISITS_TOLERANCE * current.sum():
            visits += n_left // 2 * current + (n_left + 1) // 2 * previous
            break
    return visits


def huffman_tree(visits: Weights) -> Indices:
    """Build the tree of hierarchical softmax, by Huffman's method with two queues.

    The leaves are the nodes, and the forks (inner nodes) index the context table. Row i of the
    (n_nodes, 2) result holds the parent link of leaf i, and that of fork i. A link is
    2 × fork + side, and 0 above the root; fork 0 is left unused for that.

    >>> huffman_tree(np.array([5.0, 1.0, 2.0])).tolist()
    [[5, 0], [2, 4], [3, 0]]
    """
    tree = np.zeros((len(visits), 2), np.int32)
    # A single node still needs a fork to train against.
    tree[0, 0] = 1
    visits = np.maximum(visits, _MIN_FREQUENCY * visits.mean())
    order = np.argsort(visits, kind="stable")
    leaves = deque(zip(visits[order].tolist(), order.tolist(), strict=True))
    forks: deque[tuple[float, int]] = deque()
    for fork in range(1, len(visits)):
        total = 0.0
        for side in range(2):
            is_fork = not leaves or (bool(forks) and forks[0] < leaves[0])
            weight, child = (forks if is_fork else leaves).popleft()
            tree[child, int(is_fork)] = 2 * fork + side
            total += weight
        forks.append((total, fork))
    return tree


def ancestors(tree: Array, leaves: Array, depth: int) -> Iterator[tuple[Array, Array]]:
    """Yield the forks above `leaves` level by level, with their sides: ±1, or 0 past the root."""
    links = tree[leaves, 0]
    for _ in range(depth):
        yield links >> 1, (2 * (links & 1) - 1) * (links > 0)
        links = tree[links >> 1, 1]


def tree_depth(tree: Indices) -> int:
    """Count the forks on the longest path. Raise `ValueError` if the array is not a valid tree."""
    if tree.shape[1:] == (2,) and tree[:, 0].all() and 0 <= tree.min() <= tree.max() < tree.size:
        leaves = np.arange(len(tree), dtype=np.int32)
        for depth, (_, sides) in enumerate(ancestors(tree, leaves, _MAX_DEPTH)):
            if not sides.any():
                return depth
    raise ValueError("The links do not form a tree.")
