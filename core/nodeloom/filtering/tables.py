"""What conditions need of a table, be it that of the nodes or of the edges."""

from typing import TypeAlias

from nodeloom.columns.catalogue import column_names, find_column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.filtering.edge_columns import EdgeColumns
from nodeloom.network.filter import TIME, Subject

Table: TypeAlias = NodeColumns | EdgeColumns


def table_of(columns: NodeColumns, subject: Subject, by_occurrence: bool = False) -> Table:
    return columns if subject == "nodes" else EdgeColumns(columns.network, by_occurrence)


def count_rows(table: Table) -> int:
    if isinstance(table, NodeColumns):
        return table.network.n_nodes
    return table.network.n_edges if table.edges is None else len(table.edges)


def holds_dates(table: Table, key: str) -> bool:
    holds_times = key == (TIME if isinstance(table, EdgeColumns) else "first_seen")
    return holds_times and table.network.links.dated


def names_of(table: Table) -> dict[str, str]:
    """Return the columns' names by key, including those that only a run could give."""
    return column_names(table.network) if isinstance(table, NodeColumns) else table.names


def find_key(table: Table, name: str) -> str:
    """Return the key for a name among `names_of`, or raise an error."""
    return find_column(table.network, name) if isinstance(table, NodeColumns) else table.find(name)
