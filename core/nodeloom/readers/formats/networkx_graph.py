"""Reading a networkx graph."""

from collections import Counter
from typing import Any

from nodeloom.errors import ReadError
from nodeloom.readers.formats.records import Records
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import Contents
from nodeloom.wording import excerpt


def graph_contents(graph: Any, options: ReadOptions) -> Contents:
    """Read any of networkx's graph classes. Nodes keep their order, and ids are `str(node)`."""
    if options.directed and not graph.is_directed():
        raise ReadError("An undirected graph has no direction to keep. Pass graph.to_directed().")
    names = {node: str(node) for node in graph}
    if len(set(names.values())) < len(names):
        name = Counter(names.values()).most_common(1)[0][0]
        raise ReadError(f"Several nodes are written {excerpt(name)} as text. Rename all but one.")

    records = Records("the graph")
    records.directed = graph.is_directed()
    for node, values in graph.nodes(data=True):
        records.node_values.update(records.node(names[node]), values)
    for source, target, values in graph.edges(data=True):
        row = records.edge(names[source], names[target])
        for key, value in values.items():
            records.edge_values.add(row, str(key), _plain(value))
    # To networkx, only `weight` is a weight.
    return records.contents(options, guess_weight=False)


def _plain(value: Any) -> object:
    """Turn a fraction or a tensor into a float, whose text reads back as a number."""
    if isinstance(value, str | int | float):
        return value
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return value
