"""Reading a table as nodes, with their labels and other attributes."""

import re

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.assemble import NodeRows
from nodeloom.readers.roles import column_for, columns_for, names_both_ends
from nodeloom.readers.table import Table

_FILE_NAMES = r"label|class|categor|group|communit|membership|attrib|(^|[\W_])(nodes|vertices)"
_MOST_UNNAMED_CLASSES = 50


def is_node_table(table: Table, beside_others: bool) -> bool:
    """Tell a table of nodes from an edge list, by its header, its file's name or its shape."""
    if names_both_ends(table.header):
        return False
    id_column = column_for("id", table.header)
    if id_column is not None and column_for("label", table.header) is not None:
        return True
    if not beside_others or re.search(r"edge|link", table.path.stem, re.IGNORECASE):
        return False
    if id_column == 0 or table.width == 1 or re.search(_FILE_NAMES, table.path.stem, re.IGNORECASE):
        return True
    n_rows = len(table.rows)
    return (
        table.column(0).n_unique() == n_rows and table.column(1).n_unique() ** 2 <= 4 * n_rows > 40
    )


def read_nodes(table: Table, label: str | None) -> NodeRows:
    """Read a node a row. A node may have several rows, one for each of its labels."""
    named = [column for column in range(table.width) if not table.header or table.header[column]]
    if table.rows.is_empty():
        raise ReadError(f"{table.path.name} lists no nodes. Add one a row, such as: alice,staff")
    id_column = column_for("id", table.header) or named[0]
    table = table.without(table.column(id_column).is_null(), "without an id skipped")
    columns = [column for column in named if column != id_column]
    if not table.header and table.separator == " " and label is None and len(columns) > 1:
        # `node class class ...`, as embedding papers publish their labels.
        rows = table.rows.select(
            id=pl.col("cells").list.first(), label=pl.col("cells").list.slice(1)
        )
        rows = rows.explode("label")
        return NodeRows(table.path.name, rows["id"], rows.select("label"), "label")

    names = {column: table.name(column) for column in columns}
    if not table.header and len(columns) == 1:
        names = {columns[0]: "label"}
    for column, name in names.items():
        if list(names.values()).count(name) > 1:
            names[column] = f"{name} {column + 1}"
    attributes = pl.DataFrame({name: table.column(column) for column, name in names.items()})
    ids = table.column(id_column)
    chosen = names.get(table.find(label)) if label else label_column(attributes, ids.n_unique())
    return NodeRows(table.path.name, ids, attributes, chosen)


def label_column(attributes: pl.DataFrame, n_nodes: int) -> str | None:
    """Choose the attribute that holds classes: one named so, or else one with few values.

    Gephi's `Label` holds a name for each node, which is why a column of repeats comes first.
    """
    names = attributes.columns
    sizes = {name: attributes[name].drop_nulls().n_unique() for name in names}
    repeating = [name for name in names if 0 < sizes[name] < min(n_nodes, attributes[name].count())]
    named = [names[column] for column in columns_for("label", names)]
    candidates = [
        *(name for name in named if name in repeating and sizes[name] * 2 <= n_nodes),
        *(name for name in repeating if 1 < sizes[name] <= _MOST_UNNAMED_CLASSES),
        *(
            name
            for name in named or names[: len(names) == 1]
            if 0 < sizes[name] <= _MOST_UNNAMED_CLASSES
        ),
    ]
    return next(iter(candidates), None)
