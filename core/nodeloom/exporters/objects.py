"""Networks and vectors as objects of other libraries. Nodes are named as in `Embedding.ids`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from nodeloom.errors import ExportError
from nodeloom.exporters.columns import UNSAFE_FOR_ARROW, node_frame, vector_names
from nodeloom.network.convert import weight_matrix
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.network.series import category_series, text_series
from nodeloom.utils.arrays import Floats
from nodeloom.utils.text import unique_name

if TYPE_CHECKING:
    import networkx
    import pandas
    import scipy.sparse


def to_frames(network: Network) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a table of the edges or hyperedges, and a table of the nodes."""
    links, columns = network.links, node_frame(network.nodes, (), UNSAFE_FOR_ARROW)
    nodes = pl.DataFrame(columns.typed().around({}))
    if not isinstance(links, Edges):
        names = columns.node_names().gather(links.members)
        rows = links.to_ends(np.arange(network.n_edges))
        sets = pl.DataFrame({"row": rows, "members": names}).group_by("row", maintain_order=True)
        return sets.agg("members").select("members", weight=links.weights), nodes
    edges = {
        end + suffix: columns.keys[key].gather(rows)
        for key, suffix in (("id", ""), ("type", "_type"))
        for end, rows in (("source", links.sources), ("target", links.targets))
        if key in columns.keys
    }
    if links.relations:
        edges["relation"] = category_series(links.relations)
    frame = pl.DataFrame({**edges, "weight": links.weights})
    for name, values in links.attributes.items():
        frame = frame.with_columns(text_series(values).alias(unique_name(name, frame.columns)))
    return frame, nodes


def to_networkx(network: Network) -> "networkx.Graph":
    """Return a graph with `weight` on its edges; one with relations is a multigraph."""
    import networkx

    links, nodes = network.links, network.nodes
    if not isinstance(links, Edges):
        raise ExportError("networkx has no hyperedges. Use to_sparse or to_frames.")
    graph = getattr(networkx, "Multi" * bool(links.relations) + "Di" * links.directed + "Graph")()
    names = nodes.names()
    attributes = {**nodes.attributes, **({"type": nodes.types.texts()} if nodes.types else {})}
    for row, name in enumerate(names):
        graph.add_node(name)
        graph.nodes[name].update(
            (key, values[row]) for key, values in attributes.items() if values[row] is not None
        )
    data: list[dict[str, Any]] = [{"weight": weight} for weight in links.weights.tolist()]
    relations = {"relation": links.relations.texts()} if links.relations else {}
    for name, values in {**links.attributes, **relations}.items():
        for edge, value in zip(data, values, strict=True):
            if value is not None:
                edge.setdefault(name, value)
    graph.add_edges_from(zip(names[links.sources], names[links.targets], data, strict=True))
    return graph


def to_sparse(network: Network) -> "scipy.sparse.csr_array":
    """Return the weights as (sources, targets), or for a hypergraph as (nodes, hyperedges)."""
    from scipy.sparse import csc_array

    links = network.links
    if isinstance(links, Edges):
        return weight_matrix(links, network.n_nodes)
    weights = links.to_ends(links.weights)
    shape = network.n_nodes, network.n_edges
    return csc_array((weights, links.members, links.offsets), shape=shape).tocsr()


def polars_frame(nodes: Nodes, vectors: Floats) -> pl.DataFrame:
    columns = node_frame(nodes, vector_names(vectors.shape[1]), UNSAFE_FOR_ARROW)
    return pl.DataFrame(columns.typed().table(vectors))


def pandas_frame(nodes: Nodes, vectors: Floats) -> "pandas.DataFrame":
    import pandas
    import pyarrow

    # By default pandas casts integers with nulls to floats, which rounds large ones.
    integers = {pyarrow.int64(): pandas.Int64Dtype()}
    return polars_frame(nodes, vectors).to_arrow().to_pandas(types_mapper=integers.get)
