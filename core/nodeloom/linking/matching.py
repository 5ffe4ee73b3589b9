"""Finding the nodes and relations of other edges in a network."""

import numpy as np
import polars as pl

from nodeloom.arrays import Indices
from nodeloom.errors import ReadError
from nodeloom.network.by_relation import edges_of
from nodeloom.network.network import Network
from nodeloom.readers.known import node_keys

UNKNOWN = -1


def places(texts: pl.Series, known: pl.Series) -> Indices:
    """Return where each text stands among the distinct `known`, or `UNKNOWN`."""
    found = texts.cast(pl.Enum(known), strict=False).to_physical()
    return found.cast(pl.Int32).fill_null(UNKNOWN).to_numpy()


def matched(network: Network, other: Network) -> tuple[Indices, Indices, Indices]:
    """Return the sources, targets and relations of `other`'s edges, numbered as in `network`."""
    edges = edges_of(other)
    rows = places(node_keys(other.nodes), node_keys(network.nodes))
    if other.relations and network.relations:
        names = places(pl.Series(other.relation_names), pl.Series(network.relation_names))
        relations = names[edges.codes]
    elif len(network.relation_names) == 1:
        relations = np.zeros_like(edges.sources)
    else:
        raise ReadError("The network names the relation of each edge. Add a relation column.")
    return rows[edges.sources], rows[edges.targets], relations
