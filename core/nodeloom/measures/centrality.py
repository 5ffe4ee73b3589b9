"""PageRank and betweenness, as networkx defines them."""

from collections.abc import Generator

import numpy as np
from scipy.sparse import csr_array

from nodeloom.measures.graphs import LengthGraph, pair_edges, tie_matrix
from nodeloom.measures.traversal_numba import sum_dependencies
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Offsets, Weights
from nodeloom.utils.progress import scaled
from nodeloom.utils.threads import iter_blocks

_DAMPING = 0.85
# Of the sum of all changes in a step. Each step shrinks that by at least the damping factor.
_TOLERANCE = 1e-10
# A search costs its arcs, and with a heap this many more for each row. Beyond the rows that the
# CPU's cache holds, each of them gets slower.
_HEAP_COST, _CACHED_ROWS = 13, 25_000
# Betweenness is exact up to this total cost, and beyond it samples as many sources as that buys.
_BUDGET = 4_000_000_000
_MIN_SOURCES = 32
_COST_PER_CALL = 20_000_000


def pagerank(network: Network) -> Generator[float, None, Weights]:
    """Run the power iteration. A node without out-edges passes its rank to all nodes evenly."""
    n_nodes = network.n_nodes
    ties = tie_matrix(pair_edges(network), n_nodes)
    strengths = ties.sum(axis=1)
    ties.data /= np.repeat(strengths, np.diff(ties.indptr))
    ranks, change = np.full(n_nodes, 1 / n_nodes), 1.0
    while change > _TOLERANCE:
        yield max(np.log(change) / np.log(_TOLERANCE), 0.0)
        walked = _DAMPING * (ranks @ ties)
        walked += (1 - walked.sum()) / n_nodes
        ranks, change = walked, np.abs(walked - ranks).sum()
    return ranks


def betweenness(
    graph: LengthGraph, threads: int, budget: int = _BUDGET
) -> Generator[float, None, tuple[Weights, int | None]]:
    """Return the share of all pairs' shortest paths through each node, and any sample's size.

    A sample searches forward from some nodes and backward from others. Each search credits a node
    by how far along a path it lies, so the two kinds sum to an unbiased estimate, and the
    neighbours of a sampled node are not overrated.
    """
    n_nodes = graph.n_nodes
    n_affordable = max(budget // _search_cost(graph), _MIN_SOURCES)
    n_pairs = max((n_nodes - 1) * (n_nodes - 2), 1)
    if len(sources := _sources(graph)) <= n_affordable:
        return (yield from _dependencies(graph, sources, False, threads)) / n_pairs, None
    rng, estimate, n_sampled = np.random.default_rng(0), np.zeros(n_nodes), 0
    for half, direction in enumerate((graph, graph.reversed())):
        sources = _sources(direction)
        sample = rng.choice(sources, min(n_affordable // 2, len(sources)), replace=False)
        sums = yield from scaled(_dependencies(direction, sample, True, threads), half / 2, 0.5)
        estimate += sums * (len(sources) / len(sample) / n_pairs)
        n_sampled += len(sample)
    return estimate.clip(max=1), n_sampled


def kernel_arrays(graph: LengthGraph) -> tuple[Offsets, Indices, Weights]:
    """Return a graph as the kernels take it."""
    return *index_arrays(graph.lengths), np.empty(0) if graph.is_uniform else graph.lengths.data


def index_arrays(matrix: csr_array) -> tuple[Offsets, Indices]:
    """scipy chooses the index types by size, and each combination would be compiled anew."""
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)


def _sources(graph: LengthGraph) -> Indices:
    return np.flatnonzero(np.diff(graph.lengths.indptr[: graph.n_nodes + 1])).astype(np.int32)


def _search_cost(graph: LengthGraph) -> int:
    n_rows = graph.lengths.shape[0]
    steps = graph.lengths.nnz + n_rows * (1 if graph.is_uniform else 1 + _HEAP_COST)
    return int(steps * max(n_rows / _CACHED_ROWS, 1) ** 0.5)


def _dependencies(
    graph: LengthGraph, sources: Indices, is_scaled: bool, threads: int
) -> Generator[float, None, Weights]:
    arrays, totals = kernel_arrays(graph), np.zeros(graph.n_nodes)

    def search(block: slice) -> tuple[int, Weights]:
        return block.stop, sum_dependencies(*arrays, sources[block], graph.n_nodes, is_scaled)

    size = max(_COST_PER_CALL // _search_cost(graph), 1)
    for n_done, sums in iter_blocks(search, len(sources), size, threads):
        totals += sums[: graph.n_nodes]
        yield n_done / len(sources)
    return totals
