"""Telling edge lists from node tables, among files that are opened together."""

import re
from collections.abc import Sequence

import polars as pl

from nodeloom.readers.roles import column_for, end_columns
from nodeloom.readers.table import Table

_NODE_WORDS = {
    *("label", "labels", "class", "classes", "category", "categories", "group", "groups"),
    *("community", "communities", "membership", "attributes", "nodes", "vertices"),
}


def main_edge_list(tables: Sequence[Table]) -> Table | None:
    """Return the table that is most surely an edge list, unless all say that they hold nodes."""

    def sureness(table: Table) -> tuple[bool, bool, bool, int]:
        called_edges = re.search("edge|link", table.path.stem, re.IGNORECASE) is not None
        named_ends = end_columns(table.header) is not None
        return named_ends, not _hints_at_nodes(table), called_edges, len(table.rows)

    return max((each for each in tables if not _declares_nodes(each)), key=sureness, default=None)


def is_node_table(table: Table, known: pl.Series) -> bool:
    """Say whether a table describes the nodes whose ids are `known`, or else holds more edges."""
    if table.width < 2 or _declares_nodes(table):
        return True
    if end_columns(table.header):
        return False
    if column_for("label", table.header) == 0:
        return table.share_known(1, known) >= 0.5
    n_ids, n_values = table.column(0).n_unique(), table.column(1).n_unique()
    ids_known, values_known = (table.share_known(column, known) >= 0.5 for column in (0, 1))
    if n_values * 2 > n_ids:
        # Too many values for classes: they are names if they are no nodes, and if a hint says so.
        return ids_known and not values_known and _hints_at_nodes(table)
    # Numbered classes pass for known nodes, so then only the shape tells.
    one_row_a_node = n_ids >= 0.7 * len(table.rows) and n_values * 3 <= n_ids
    return _hints_at_nodes(table) or (ids_known and (one_row_a_node or not values_known))


def _declares_nodes(table: Table) -> bool:
    has = [column_for(role, table.header) is not None for role in ("id", "label")]
    return all(has) and not end_columns(table.header)


def _hints_at_nodes(table: Table) -> bool:
    words = re.split(r"[\W_\d]+", table.path.stem.lower())
    return (
        table.width < 2
        or column_for("id", table.header) == 0
        or column_for("label", table.header) is not None
        or not _NODE_WORDS.isdisjoint(words)
    )
