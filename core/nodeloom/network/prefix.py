"""A grown network as it was before: new nodes and edges always follow the old ones."""

from dataclasses import replace

import numpy as np

from nodeloom.network.network import Network, Nodes


def first_nodes(nodes: Nodes, n_nodes: int) -> Nodes:
    types = nodes.types and replace(nodes.types, codes=nodes.types.codes[:n_nodes]).in_use()
    attributes = {name: values[:n_nodes] for name, values in nodes.attributes.items()}
    labels = nodes.labels and nodes.labels.subset(nodes.labels.nodes < n_nodes)
    return Nodes(nodes.ids[:n_nodes], types, attributes, labels)


def first_part(network: Network, n_nodes: int, n_edges: int) -> Network:
    if (n_nodes, n_edges) == (network.n_nodes, network.n_edges):
        return network
    links = network.links.subset(np.arange(n_edges))
    return replace(network, nodes=first_nodes(network.nodes, n_nodes), links=links)
