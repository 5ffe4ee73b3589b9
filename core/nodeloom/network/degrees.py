"""Counting the links at each node."""

from weakref import WeakKeyDictionary

import numpy as np

from nodeloom.arrays import Indices, Offsets
from nodeloom.network.network import Edges, Hyperedges, Network

_degrees: WeakKeyDictionary[Edges | Hyperedges, Indices] = WeakKeyDictionary()


def degrees(network: Network) -> Indices:
    """Count the ends of edges at each node, or the hyperedges that it is in."""
    links = network.links
    if (known := _degrees.get(links)) is None or len(known) != network.n_nodes:
        ends = (links.sources, links.targets) if isinstance(links, Edges) else (links.members,)
        known = np.zeros(network.n_nodes, np.int32)
        for each in ends:
            known += np.bincount(each, minlength=network.n_nodes)
        _degrees[links] = known
    return known


def end_degrees(
    sources: Indices, targets: Indices, n_nodes: int, directed: bool
) -> tuple[Offsets, Offsets]:
    """Count each node's edges as a source and as a target; both alike if undirected."""
    out, into = (np.bincount(end, minlength=n_nodes) for end in (sources, targets))
    return (out, into) if directed else (out + into, out + into)
