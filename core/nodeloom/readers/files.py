"""Opening several files as one network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from nodeloom.errors import OnlyNodesError, ReadError
from nodeloom.network.network import Network
from nodeloom.readers.assemble import assemble
from nodeloom.readers.edge_list import read_edges
from nodeloom.readers.node_table import read_nodes
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.sorting import is_node_table, main_edge_list
from nodeloom.readers.table import Table, read_table


def read_files(
    paths: Sequence[Path], labels: Path | None, options: ReadOptions, beside: Network | None = None
) -> Network:
    """Read edge lists and node tables, in any order. `labels` is a node table whatever it holds.

    Raises `OnlyNodesError` if there are no edges, or a lone file describes the nodes of `beside`.
    """
    paths = list({path.resolve(): path for path in paths if path != labels}.values())
    tables = [read_table(path, options.header) for path in paths]
    told = options.chooses_ends or (options.kind and len(tables) == 1)
    main = tables[0] if tables and told else main_edge_list(tables)
    if main is None or (beside and len(tables) == 1 and _describes(main, beside)):
        names = " and ".join(path.name for path in [*paths, *filter(None, [labels])]) or "no file"
        raise OnlyNodesError(
            f"There are nodes but no edges in {names}. Open an edge list too; if this is one, name "
            "its columns source and target."
        )

    edge_tables, edges, node_tables = [main], [read_edges(main, options)], []
    known = edges[0].ids()
    for table in tables:
        if table is main:
            continue
        if (main.header and table.header == main.header) or not is_node_table(table, known):
            table.remark("read as more edges")
            edge_tables.append(table)
            edges.append(read_edges(table, options))
        else:
            if not table.header:
                table.remark("read as a table of nodes")
            node_tables.append(table)
    if labels:
        node_tables.append(read_table(labels))
    if options.label_column and not node_tables:
        raise ReadError("A label column was chosen, but there is no label table. Add one.")

    known = pl.concat([known, *(rows.ids() for rows in edges[1:])])
    nodes = [read_nodes(table, options.label_column, known) for table in node_tables]
    if labels:
        nodes = [*(rows.outranked_by(nodes[-1]) for rows in nodes[:-1]), nodes[-1]]
    network = assemble(edges, nodes, options.directed)
    notes = [note for table in edge_tables + node_tables for note in table.notes]
    files = tuple(table.path.absolute() for table in edge_tables + node_tables)
    return replace(network, notes=(*notes, *network.notes), files=files)


def _describes(table: Table, network: Network) -> bool:
    known = pl.Series(network.nodes.ids.tolist(), dtype=pl.String)
    return table.share_known(0, known) >= 0.5 and is_node_table(table, known)
