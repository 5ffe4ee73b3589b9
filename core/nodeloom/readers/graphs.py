"""Reading a networkx graph."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from nodeloom.errors import ReadError, SettingsError, WeightError
from nodeloom.network.network import Network
from nodeloom.readers.assemble import EdgeRows, NodeRows, assemble
from nodeloom.readers.node_table import label_column, read_nodes
from nodeloom.readers.numbers import MOST_WEIGHT
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.table import read_table
from nodeloom.wording import excerpt


def read_graph(graph: Any, labels: Path | None, options: ReadOptions) -> Network:
    """Read any of networkx's graph classes. Nodes keep their order, and ids are `str(node)`."""
    if options.kind or options.header is not None or options.chooses_ends:
        raise SettingsError("kind, header and end columns apply to files only. Leave them out.")
    names = {node: str(node) for node in graph}
    ids = pl.Series(list(names.values()), dtype=pl.String)
    if ids.n_unique() < len(ids):
        name = Counter(names.values()).most_common(1)[0][0]
        raise ReadError(f"Several nodes are written {excerpt(name)} as text. Rename all but one.")

    edges = list(graph.edges(data=options.weight_column or "weight"))
    if options.weight_column and edges and all(weight is None for *_, weight in edges):
        raise ReadError(
            f"No edge has the attribute {excerpt(str(options.weight_column))}. Name one that does."
        )
    frame = pl.DataFrame(
        {
            "end0": [names[source] for source, _, _ in edges],
            "end1": [names[target] for _, target, _ in edges],
            "weight": [_weight(*edge) if options.weighted else 1.0 for edge in edges],
        },
        schema={"end0": pl.String, "end1": pl.String, "weight": pl.Float64},
    ).with_columns(one_way=graph.is_directed())
    if options.directed and not graph.is_directed():
        raise ReadError("An undirected graph has no direction to keep. Pass graph.to_directed().")

    records = [data for _, data in graph.nodes(data=True)]
    attributes = pl.DataFrame(
        pl.Series(str(key), [_text(data.get(key)) for data in records], pl.String)
        for key in dict.fromkeys(key for data in records for key in data)
    )
    label = None if labels or not options.label_column else str(options.label_column)
    if label and label not in attributes:
        raise ReadError(f"No node has the attribute {excerpt(label)}. Name one that does.")
    tables = [NodeRows("the graph", ids, attributes, label or label_column(attributes, len(ids)))]
    if labels:
        given = read_nodes(read_table(labels), options.label_column, ids)
        tables = [tables[0].outranked_by(given), given]
    network = assemble([EdgeRows(frame)], tables, options.directed, first=ids)
    return replace(network, files=(labels.absolute(),) if labels else ())


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _weight(source: object, target: object, written: Any) -> float:
    try:
        weight = 1.0 if written is None else float(written)
    except (TypeError, ValueError):
        weight = math.nan
    if not abs(weight) <= MOST_WEIGHT:
        raise WeightError(
            f"The edge ({source}, {target}) has the weight {excerpt(str(written))}, which is not a "
            "finite number. Mend it, or pass weighted=False."
        )
    return weight
