"""Reading a table of nodes, features or names by its recipe. Nothing here guesses."""

from collections import Counter

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.rows import NodeRows
from nodeloom.readers.tabular.table import Table
from nodeloom.readers.tabular.values import split_lists


class UnrelatedError(ReadError):
    """A table does not describe the network's nodes."""


def read_nodes(table: Table, in_order: pl.Series | None = None) -> NodeRows:
    """Read one node a row. A node may have several rows, one for each label.

    A table without a column of ids has a row for each of the nodes `in_order`.
    """
    if (id_column := table.column_with("id")) is not None:
        has_no_id = table.column(id_column).is_null()
        table = table.drop_rows(has_no_id, "missing-ids", "without an id skipped")
        ids = table.column(id_column)
    elif in_order is not None and len(in_order) == len(table.rows):
        ids = in_order
        table.add_note("ids-from-position", f"the rows are read as the nodes from {ids[0]} on")
    elif table.width == 1 and table.column_with("label") is not None:
        raise UnrelatedError(
            f"{table.source} has only the column of classes, and not one row for each numbered "
            "node. Add a column of ids, or choose another label column."
        )
    else:
        raise UnrelatedError(
            f"{table.source} has rows of values, but not one for each numbered node. Add a column "
            "of ids."
        )
    columns = [at for at in sorted(table.roles) if table.roles[at] in ("label", "attribute")]
    uses = Counter(map(table.attribute, columns))
    names = {at: table.attribute(at) for at in columns}
    names = {at: name if uses[name] == 1 else f"{name} {at + 1}" for at, name in names.items()}
    attributes = pl.DataFrame({name: node_values(table, at) for at, name in names.items()})
    label = table.column_with("label")
    rows = NodeRows(table.source, ids, attributes, None if label is None else names[label])
    if (types := table.column_with("type")) is not None:
        values = node_values(table, types)
        # Of several types, as Neo4j and KGX allow, the first counts.
        return rows.with_types(values.list.first() if values.dtype == pl.List else values)
    return rows.with_types(table.node_type) if table.node_type else rows


def node_values(table: Table, column: int) -> pl.Series:
    """Return a column as texts, or as lists of them. A ragged table has only one."""
    cells = table.column(column)
    if table.layout == "neighbours" and column == 1:
        cells = table.rows["cells"].list.slice(1).list.join(" ").replace("", None)
    separator = (table.lists or {}).get(column)
    return split_lists(cells, separator) if separator else cells
