"""Reading a table as nodes, with their labels and other attributes."""

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.assemble import NodeRows
from nodeloom.readers.roles import column_for, columns_for
from nodeloom.readers.table import Table
from nodeloom.wording import excerpt

_MOST_UNNAMED_CLASSES = 50


def read_nodes(table: Table, label: str | int | None, known: pl.Series) -> NodeRows:
    """Read a node a row; a node may have a row for each label. `known` are the network's ids."""
    if table.rows.is_empty():
        raise ReadError(f"{table.path.name} lists no nodes. Add one a row, such as: alice,staff")
    columns = [column for column in range(table.width) if not table.header or table.header[column]]
    id_column = _id_column(table, columns, known)
    columns.remove(id_column)
    table = table.without(table.column(id_column).is_null(), "without an id skipped")
    if not table.header and table.separator == " " and label is None and id_column == 0 and columns:
        return _spaced_labels(table)

    names = {column: table.name(column) for column in columns}
    if not table.header and len(columns) == 1:
        names = {columns[0]: "label"}
    for column, name in names.items():
        if list(names.values()).count(name) > 1:
            names[column] = f"{name} {column + 1}"
    attributes = pl.DataFrame({name: table.column(column) for column, name in names.items()})
    ids = table.column(id_column)
    chosen = names.get(table.find(label)) if label else label_column(attributes, ids.n_unique())
    if chosen is None:
        table.remark("no column holds classes")
    elif len(columns) > 1 and not label:
        table.remark(f"the classes are read from {excerpt(chosen)}")
    return NodeRows(table.path.name, ids, attributes, chosen)


def label_column(attributes: pl.DataFrame, n_nodes: int) -> str | None:
    """Choose the attribute that holds classes: one named so, or else one with few values.

    Gephi's `Label` holds a name for each node, which is why a column of repeats comes first.
    """
    names = attributes.columns
    sizes = {name: attributes[name].drop_nulls().n_unique() for name in names}
    few = [name for name in names if 0 < sizes[name] <= _MOST_UNNAMED_CLASSES]
    repeating = [name for name in names if 0 < sizes[name] < min(n_nodes, attributes[name].count())]
    likely = names if len(names) == 1 else [names[column] for column in columns_for("label", names)]
    candidates = [
        *(name for name in likely if name in repeating and sizes[name] * 2 <= n_nodes),
        *(name for name in repeating if name in few and sizes[name] > 1),
        *(name for name in likely if name in few or name in repeating),
    ]
    return next(iter(candidates), None)


def _id_column(table: Table, columns: list[int], known: pl.Series) -> int:
    """Take the column that is named so, or the first, unless another names far more nodes."""
    usual = column_for("id", table.header) or columns[0]

    def n_named(column: int) -> float:
        share = table.share_known(column, known)
        # A few numbered classes may be known ids by chance.
        if column != usual and table.sample(column).n_unique() * 2 <= len(table.sample(column)):
            return 0
        return share * table.sample(column).n_unique() * (2 if column == usual else 1)

    return max([usual, *columns[:20]], key=n_named)


def _spaced_labels(table: Table) -> NodeRows:
    """Read `node 3 7 ...` as several classes, as papers publish them, and `node Mr. Hi` as one."""
    rest = table.rows["cells"].list.slice(1).alias("label")
    rows = pl.DataFrame({"id": table.column(0), "label": rest}).explode("label")
    if not rows["label"].str.contains(r"^\d+$").all():
        joined = rest.list.join(" ").replace("", None)
        rows = pl.DataFrame({"id": table.column(0), "label": joined})
    return NodeRows(table.path.name, rows["id"], rows.select("label"), "label")
