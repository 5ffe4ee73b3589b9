"""Weakly connected components."""

import numpy as np

from nodeloom.network.convert import as_plain
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, blocks

# scipy holds the GIL while it finds components, so it gets this many edges a call.
_EDGES_PER_BATCH = 1 << 17


def label_components(sources: Indices, targets: Indices, n_rows: int) -> Indices:
    """Label each row with its component."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    components, n_components = np.arange(n_rows, dtype=np.int32), n_rows
    for batch in blocks(len(sources), _EDGES_PER_BATCH):
        ends = components[sources[batch]], components[targets[batch]]
        bridges = np.compress(ends[0] != ends[1], ends, axis=1)
        graph = csr_array((np.ones(bridges.shape[1]), tuple(bridges)), (n_components, n_components))
        n_components, merged = connected_components(graph, directed=False)
        components = merged[components]
    return components


def component_numbers(network: Network) -> Indices:
    """Number each node's component by its size: 1 for the largest. Ties go to the earlier node."""
    edges, n_rows, _ = as_plain(network)
    labels = label_components(edges.sources, edges.targets, n_rows)[: network.n_nodes]
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    numbers = np.empty(len(by_size), np.int32)
    numbers[by_size] = np.arange(1, len(by_size) + 1)
    return numbers[labels]
