"""Core numbers and clustering coefficients, as networkx defines them."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from nodeloom.measures.centrality import index_arrays
from nodeloom.measures.graphs import pair_edges, tie_matrix
from nodeloom.measures.traversal_numba import peel_cores
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Weights
from nodeloom.utils.progress import scaled
from nodeloom.utils.threads import iter_blocks

# Bounds the memory of a block of a sparse product.
_WEDGES_PER_BLOCK = 1 << 22


def core_numbers(network: Network) -> Indices:
    """Ignore weights and loops. A pair that is linked in both directions counts twice."""
    edges = pair_edges(network)
    pairs = tie_matrix(replace(edges, weights=(~edges.is_loop).astype(float)), network.n_nodes)
    pairs.data[:] = 1
    if edges.directed:
        pairs = pairs + pairs.T
    indptr, indices = index_arrays(pairs)
    repeats = pairs.data.astype(np.int64)
    return peel_cores(np.r_[0, repeats.cumsum()][indptr], indices.repeat(repeats))


def clustering(network: Network, threads: int) -> Generator[float, None, Weights]:
    """Return the share of a node's possible triangles that exist.

    A triangle counts by the geometric mean of its weights, relative to the largest weight (Onnela
    et al. 2005), and once for each choice of directions (Fagiolo 2007).
    """
    edges = pair_edges(network)
    ties = tie_matrix(edges, network.n_nodes)
    ties.data = np.cbrt(ties.data / ties.data.max(initial=0))
    ties.data[_rows(ties) == ties.indices] = 0
    ties.eliminate_zeros()
    yield 0.0
    both_ways = ties + ties.T if edges.directed else ties
    n_neighbours = np.diff(both_ways.indptr).astype(np.int64)
    if edges.directed:
        degrees = np.diff(ties.indptr) + np.bincount(ties.indices, minlength=network.n_nodes)
        n_possible = degrees * (degrees - 1) - 2 * (degrees - n_neighbours)
    else:
        n_possible = n_neighbours * (n_neighbours - 1) // 2
    triangles = yield from _triangles(both_ways, threads)
    triangles /= n_possible.clip(1)
    return triangles


def _triangles(ties: csr_array, threads: int) -> Generator[float, None, Weights]:
    """Sum the product of each triangle's weights at its corners. Overwrites the symmetric `ties`.

    Each edge is kept only towards its end of higher degree, so that hubs do not make the products
    quadratic. A triangle is then a → b, b → c and a → c.
    """
    degrees = np.diff(ties.indptr).astype(np.int64)
    ranks = degrees * len(degrees) + np.arange(len(degrees))
    ties.data[ranks.repeat(degrees) > ranks[ties.indices]] = 0
    ties.eliminate_zeros()
    at_a, at_c = yield from scaled(_closed_wedges(ties, ties, threads), 0, 0.5)
    at_b, _ = yield from scaled(_closed_wedges(ties.T.tocsr(), ties, threads), 0.5, 0.5)
    return at_a + at_b + at_c


def _closed_wedges(
    first: csr_array, upward: csr_array, threads: int
) -> Generator[float, None, tuple[Weights, Weights]]:
    """Return the row sums and the column sums of `(first @ upward) * upward`."""
    n_nodes = upward.shape[0]
    wedges = np.r_[0, np.diff(upward.indptr)[first.indices].cumsum(dtype=np.int64)][first.indptr]
    cuts = np.unique(np.r_[0, wedges.searchsorted(np.arange(0, wedges[-1], _WEDGES_PER_BLOCK))])
    cuts = np.r_[cuts, n_nodes]

    def close(block: slice) -> tuple[slice, csr_array]:
        rows = slice(cuts[block.start], cuts[block.stop])
        return rows, (first[rows] @ upward) * upward[rows]

    row_sums, column_sums = np.zeros(n_nodes), np.zeros(n_nodes)
    for rows, closed in iter_blocks(close, len(cuts) - 1, 1, threads):
        row_sums[rows] = closed.sum(axis=1)
        column_sums += closed.sum(axis=0)
        yield rows.stop / n_nodes
    return row_sums, column_sums


def _rows(matrix: csr_array) -> Indices:
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))
