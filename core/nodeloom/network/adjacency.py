"""Adjacency look-ups on a network: degrees, and the edges and neighbours of each relation."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Offsets, concat_ranges, group_rows, in_sorted

_degrees: WeakKeyDictionary[Edges | Hyperedges, Indices] = WeakKeyDictionary()


def degrees(network: Network) -> Indices:
    """Return each node's degree: its edges in and out, or its hyperedges. The result is cached."""
    links = network.links
    if (cached := _degrees.get(links)) is None or len(cached) != network.n_nodes:
        cached = _degrees[links] = links.sum_at_nodes(None, network.n_nodes).astype(np.int32)
    return cached


def out_in_degrees(
    sources: Indices, targets: Indices, n_nodes: int, directed: bool
) -> tuple[Offsets, Offsets]:
    """Return each node's out-degree and in-degree. If undirected, both are its degree."""
    out, into = (scratch.bincount(end, None, n_nodes) for end in (sources, targets))
    return (out, into) if directed else (out + into, out + into)


def edges_of(network: Network) -> Edges:
    """Return the edges, or refuse a hypergraph."""
    if not isinstance(network.links, Edges):
        raise SettingsError(
            "This needs edges, and the network is a hypergraph. If its rows are pairs or triples "
            "of a relation, read it as plain or typed."
        )
    return network.links


def nodes_by_type(nodes: Nodes) -> list[Indices]:
    """List the nodes of each type. Nodes without types are one group."""
    codes = nodes.type_codes
    return [rows.astype(np.int32) for rows in group_rows(codes, int(codes.max(initial=0)) + 1)]


class RelationIndex:
    """One relation's edges as sorted keys, which are built on first use.

    Unlike CSR, this needs no memory for each node, so hundreds of relations stay cheap.
    """

    def __init__(self, edges: Edges, rows: Offsets, n_nodes: int) -> None:
        self._edges, self._rows, self._n_nodes = edges, rows, n_nodes

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def ends(self) -> tuple[Indices, Indices]:
        return self._edges.sources[self._rows], self._edges.targets[self._rows]

    def degrees(self) -> tuple[Offsets, Offsets]:
        return out_in_degrees(*self.ends, self._n_nodes, self._edges.directed)

    def has(self, sources: Indices, targets: Indices) -> NDArray[np.bool_]:
        """Mark the pairs that are edges."""
        return in_sorted(self._key(sources, targets), self._forward)

    def neighbours(self, nodes: Indices, backward: bool = False) -> tuple[Offsets, Offsets]:
        """Return (index into `nodes`, neighbour) for their out-edges, or if `backward` in-edges."""
        keys = self._backward if backward and self._edges.directed else self._forward
        starts, stops = (np.searchsorted(keys, self._key(nodes + step, 0)) for step in (0, 1))
        owners = np.repeat(np.arange(len(nodes)), stops - starts)
        return owners, keys[concat_ranges(starts, stops - starts)] % self._n_nodes

    @cached_property
    def _forward(self) -> Offsets:
        keys = self._key(*self.ends)
        return np.sort(keys if self._edges.directed else np.r_[keys, self._key(*self.ends[::-1])])

    @cached_property
    def _backward(self) -> Offsets:
        return np.sort(self._key(*self.ends[::-1]))

    def _key(self, first: Indices, second: Indices | int) -> Offsets:
        return first.astype(np.int64) * self._n_nodes + second


def index_relations(network: Network) -> list[RelationIndex]:
    """Return an index for each relation code. A network without relations has one for all edges."""
    edges = edges_of(network)
    edges.check_fits("An index of", 56)
    groups = group_rows(edges.codes, len(network.relation_names))
    return [RelationIndex(edges, rows, network.n_nodes) for rows in groups]
