"""Derived forms of a network: star and clique expansions, adjacency matrices, and prefixes."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.network.hyperedges import hyperedges_of, member_pairs, pair_matrix
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils.notes import Note

# Imported late, so that listing the models does not load scipy.
if TYPE_CHECKING:
    from scipy.sparse import csr_array


def as_plain(network: Network) -> tuple[Edges, int, list[Note]]:
    """Return untyped edges, the number of nodes that they span, and notes on what was dropped.

    A hypergraph gives its star expansion, whose centres are numbered after the network's nodes.
    """
    links = network.links
    if isinstance(links, Hyperedges):
        sizes = links.sizes
        n_nodes = network.n_nodes + len(sizes)
        centres = np.repeat(np.arange(network.n_nodes, n_nodes, dtype=np.int32), sizes)
        stars = Edges(links.members, centres, np.repeat(links.weights, sizes))
        note = Note("star-expansion", "Each hyperedge is trained as a star around an extra node.")
        return stars, n_nodes, [note]
    note = Note("types-ignored", "Node types and relations are ignored in training.")
    notes = [note] if network.kind == "typed" else []
    return replace(links, relations=None), network.n_nodes, notes


def clique_expansion(network: Network) -> Network:
    """Link each hyperedge's members in pairs. A member's edges sum to the hyperedge's weight."""
    hyperedges = hyperedges_of(network)
    rows, first, second = member_pairs(hyperedges)
    n_pairs = np.bincount(rows, minlength=network.n_edges).clip(1)
    pair_weights = hyperedges.weights * hyperedges.sizes / (2 * n_pairs)
    pairs = pair_matrix(first, second, pair_weights[rows], network.n_nodes).tocoo()
    ends = (end.astype(np.int32) for end in pairs.coords)
    return replace(network, links=Edges(next(ends), next(ends), pairs.data))


def adjacency_matrix(edges: Edges, n_nodes: int) -> "csr_array":
    """Return the adjacency matrix, a row for each source, scaled so that its maximum is 1.

    No weight may be negative. Edges of weight zero are left out.
    """
    scale = edges.weights.max(initial=0) or 1
    return weight_matrix(replace(edges, weights=edges.weights / scale), n_nodes)


def weight_matrix(edges: Edges, n_nodes: int) -> "csr_array":
    """Return the adjacency matrix with unscaled weights. It is symmetric for undirected edges."""
    from scipy.sparse import csr_array

    edges.check_fits("A matrix of", 30 if edges.directed else 64)
    sources, targets, weights = edges.sources, edges.targets, edges.weights
    if not edges.directed:
        back = sources != targets
        sources, targets = np.r_[sources, targets[back]], np.r_[targets, sources[back]]
        weights = np.r_[weights, weights[back]]
    matrix = csr_array((weights, (sources, targets)), shape=(n_nodes, n_nodes))
    matrix.eliminate_zeros()
    return matrix


def prefix_nodes(nodes: Nodes, n_nodes: int) -> Nodes:
    """Return the first `n_nodes` nodes, with their attributes and labels."""
    types = nodes.types and replace(nodes.types, codes=nodes.types.codes[:n_nodes]).in_use()
    attributes = {name: values[:n_nodes] for name, values in nodes.attributes.items()}
    labels = nodes.labels and nodes.labels.subset(nodes.labels.nodes < n_nodes)
    return Nodes(nodes.ids[:n_nodes], types, attributes, labels)


def prefix_network(network: Network, n_nodes: int, n_edges: int) -> Network:
    """Return a network as it was before it grew. New nodes and edges always follow the old."""
    if (n_nodes, n_edges) == (network.n_nodes, network.n_edges):
        return network
    links = network.links.subset(np.arange(n_edges))
    return replace(network, nodes=prefix_nodes(network.nodes, n_nodes), links=links)
