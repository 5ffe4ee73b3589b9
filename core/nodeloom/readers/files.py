"""Opening several files as one network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nodeloom.errors import OnlyNodesError, ReadError
from nodeloom.network.network import Network
from nodeloom.readers.assemble import assemble
from nodeloom.readers.edge_list import read_edges
from nodeloom.readers.node_table import is_node_table, read_nodes
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.table import Table, read_table


def read_files(paths: Sequence[Path], labels: Path | None, options: ReadOptions) -> Network:
    """Read edge lists and node tables, in any order. `labels` is a node table whatever it holds."""
    paths = list({path.resolve(): path for path in paths if path != labels}.values())
    edge_tables: list[Table] = []
    node_tables: list[Table] = []
    for index, path in enumerate(paths):
        table = read_table(path, options.header)
        ends_chosen = index == 0 and (options.source_column or options.target_column)
        is_nodes = not ends_chosen and is_node_table(table, beside_others=len(paths) > 1)
        (node_tables if is_nodes else edge_tables).append(table)
    if labels:
        node_tables.append(read_table(labels))
    if not edge_tables:
        names = " and ".join(table.path.name for table in node_tables) or "nothing"
        raise OnlyNodesError(
            f"There are nodes but no edges in {names}. Open an edge list too; if this is one, name "
            "its columns source and target."
        )
    if options.label_column and not node_tables:
        raise ReadError("A label column was chosen, but there is no label table. Add one.")

    network = assemble(
        [read_edges(table, options) for table in edge_tables],
        [read_nodes(table, options.label_column) for table in node_tables],
        options.directed,
    )
    notes = [note for table in edge_tables + node_tables for note in table.notes]
    notes += [
        f"{table.path.name} is read as a table of nodes."
        for table in node_tables
        if not table.header and table.path != labels
    ]
    files = tuple(table.path.absolute() for table in edge_tables + node_tables)
    return replace(network, notes=(*notes, *network.notes), files=files)
