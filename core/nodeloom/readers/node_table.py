"""Reading a table as nodes, with their labels and other attributes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.cells import is_number
from nodeloom.readers.options import Column
from nodeloom.readers.roles import column_for, columns_for, end_type
from nodeloom.readers.rows import NodeRows
from nodeloom.readers.table import Table, find_table
from nodeloom.wording import excerpt

_MOST_UNNAMED_CLASSES = 50
# So few rows need show no repeats.
_FEW_ROWS = 10
_MEASURE = r"(?i)([xyz]+|pos|position|weight|size|degree)( \d+)?"


class UnrelatedError(ReadError):
    """A table says nothing about the network's nodes."""


def read_nodes(
    table: Table, label: Column | None, known: pl.Series, typed: bool, named: bool
) -> NodeRows:
    """Read a node a row; a node may have a row for each label.

    `known` are the network's ids. A table that the user `named` is expected to hold classes.
    """
    if table.rows.is_empty():
        raise UnrelatedError(f"{table.source} lists no nodes. Add one a row, such as: alice,staff")
    if table.width == 1 and table.column(0).n_unique() * 2 <= len(table.rows):
        return _by_position(table, known, table.find(label) == 0 if label else named)
    columns = [column for column in range(table.width) if not table.header or table.header[column]]
    id_column = find_id_column(table, columns, known)
    columns = [column for column in columns if column != id_column]
    table = table.without(table.column(id_column).is_null(), "without an id skipped")
    spaced = not table.header and table.separator == " " and label is None and id_column == 0
    if spaced and columns and (len(columns) < 4 or table.column(columns[-1]).has_nulls()):
        return _spaced_labels(table)

    names = {column: table.name(column) for column in columns}
    if not table.header and len(columns) == 1:
        names = {columns[0]: "label"}
    uses = Counter(names.values())
    names = {at: name if uses[name] == 1 else f"{name} {at + 1}" for at, name in names.items()}
    attributes = pl.DataFrame({name: table.column(column) for column, name in names.items()})
    ids = table.column(id_column).alias(end_type(table.name(id_column)) or "")
    # A spreadsheet or pandas may have given every id a point.
    if ids.str.contains(r"^\d+\.0$").all() and not table.share_known(id_column, known):
        ids = ids.str.strip_suffix(".0")
    chosen = (
        names.get(table.find(label)) if label else _label_column(attributes, typed, wanted=True)
    )
    if chosen is None:
        table.remark("no column holds classes")
    elif len(columns) > 1 and not label:
        table.remark(f"the classes are read from {excerpt(chosen)}")
    return NodeRows(table.source, ids, attributes, chosen)


def with_header(table: Table, known: pl.Series) -> Table:
    """Take a first row of words for a header if it names no node, and the rows below it do."""
    if table.header or table.cells.header is not None or len(table.rows) < 5:
        return table
    first, *below = table.rows["cells"].head(200).to_list()
    words = set(first) - {None}
    if any(map(is_number, words)) or not words.isdisjoint(chain(*below)):
        return table
    if known.is_in(list(words)).any() or table.share_known(0, known) < 0.8:
        return table
    table = find_table(table.cells, has_header=True)
    table.remark("the first row is read as a header, since it names no node")
    return table


def with_label(nodes: NodeRows, label: Column | None, typed: bool) -> NodeRows:
    """Choose which attribute of a document's nodes holds their classes."""
    if label is None:
        return replace(
            nodes, label=nodes.label or _label_column(nodes.attributes, typed, wanted=False)
        )
    for name in nodes.attributes.columns:
        if name.lower() == str(label).lower():
            return replace(nodes, label=name)
    known = ", ".join(nodes.attributes.columns[:20]) or "none"
    raise ReadError(f"No node has the attribute {excerpt(str(label))}. There are: {known}.")


def by_name(rows: NodeRows, known: pl.Series, declared: Sequence[NodeRows]) -> NodeRows:
    """Where a document numbers its nodes, let a table name them by their labels."""
    if not declared or rows.ids.is_in(known.implode()).any():
        return rows
    for nodes in declared:
        for names in nodes.attributes.select(pl.col(pl.String)):
            if names.is_unique().all() and rows.ids.is_in(names.implode()).sum() * 2 > len(
                rows.ids
            ):
                return replace(rows, ids=rows.ids.replace(names, nodes.ids))
    return rows


def _label_column(attributes: pl.DataFrame, typed: bool, wanted: bool) -> str | None:
    """Choose the attribute that holds classes: one named so, or else one with few values.

    Gephi's `Label` holds a name for each node, which is why values must repeat. In a table, which
    was `wanted` for its labels, a few repeats will do, and so will a lone column of any name.
    """
    names = [name for name in attributes.columns if not (typed and column_for("type", [name]) == 0)]
    cells = {name: attributes[name] for name in names}
    cells = {
        name: (each.explode() if each.dtype == pl.List else each).drop_nulls()
        for name, each in cells.items()
    }
    sizes = {name: cells[name].n_unique() for name in names}
    repeating = [name for name in names if 0 < sizes[name] < len(cells[name])]
    grouping = [name for name in repeating if 2 * sizes[name] <= len(cells[name])]
    likely = [names[column] for column in columns_for("label", names)]
    likely = names if wanted and len(names) == 1 else likely
    unnamed = [
        name
        for name in repeating
        if 1 < sizes[name] <= min(_MOST_UNNAMED_CLASSES, 0.7 * len(cells[name]))
        and not (re.fullmatch(_MEASURE, name) or _are_fractions(cells[name]))
    ]
    if len(unnamed) > 20:
        # So many are features, such as a flag for each word; classes among them are words.
        unnamed = [name for name in unnamed if cells[name].str.contains(r"[^\d.]").any()]
    candidates = [
        *(name for name in likely if name in grouping),
        *unnamed,
        *(
            name
            for name in likely
            if wanted and (name in repeating or 0 < sizes[name] <= _FEW_ROWS)
        ),
    ]
    return next(iter(candidates), None)


def _are_fractions(cells: pl.Series) -> bool:
    return cells.cast(pl.String).str.contains(r"^-?\d*\.\d*[1-9]").any()


def find_id_column(table: Table, columns: list[int], known: pl.Series) -> int:
    """Take the column that is named so, or the first, unless another names far more nodes."""
    usual = column_for("id", table.header) or next(iter(columns), 0)

    def n_named(column: int) -> float:
        share = table.share_known(column, known)
        # A few numbered classes may be known ids by chance.
        if column != usual and table.sample(column).n_unique() * 2 <= len(table.sample(column)):
            return 0
        return share * table.sample(column).n_unique() * (2 if column == usual else 1)

    # pandas and R give the column of row names no header.
    return max([usual, 0, *columns[:20]], key=n_named)


def _by_position(table: Table, known: pl.Series, named: bool) -> NodeRows:
    """Read a lone column as a value for each of the numbered nodes, as OGB publishes classes."""
    numbers = known.drop_nulls().cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    first = int(numbers.max(initial=-1)) + 1 - len(table.rows)
    if first not in (0, 1) or numbers.min(initial=2) != first:
        raise UnrelatedError(
            f"{table.source} has one column of values, but not one for each numbered node. Add a "
            "column of ids."
        )
    table.remark(f"the rows are read as the nodes from {first} up")
    ids = pl.int_range(first, first + len(table.rows), eager=True).cast(pl.String)
    name = table.name(0) if table.header else "_".join(table.words) or "label"
    values = table.column(0).to_frame(name)
    is_label = table.header or any(column_for("label", [word]) == 0 for word in name.split("_"))
    return NodeRows(table.source, ids, values, name if is_label or named else None)


def _spaced_labels(table: Table) -> NodeRows:
    """Read `node 3 7 ...` as several classes, as papers publish them, and `node Mr. Hi` as one."""
    rest = table.rows["cells"].list.slice(1).alias("label")
    rows = pl.DataFrame({"id": table.column(0), "label": rest}).explode("label")
    if not rows["label"].str.contains(r"^\d+$").all():
        joined = rest.list.join(" ").replace("", None)
        rows = pl.DataFrame({"id": table.column(0), "label": joined})
    return NodeRows(table.source, rows["id"], rows.select("label"), "label")
