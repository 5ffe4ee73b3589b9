"""Exporting relations: they take the place of nodes, so every format and safeguard applies."""

import numpy as np

from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes


def relation_network(network: Network) -> Network:
    """Return a network without edges whose nodes are the relations of `network`.

    It keeps the files and fingerprints, which an export must not overwrite.
    """
    nodes, no_ends = Nodes(np.array(network.relation_names, object)), np.empty(0, np.int32)
    edges = Edges(no_ends, no_ends, np.empty(0))
    return Network(nodes, edges, files=network.files, fingerprints=network.fingerprints)
