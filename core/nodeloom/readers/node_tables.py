"""Joining the tables of nodes, features and names to the links that have been read."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.series import split_keys
from nodeloom.readers.column_names import column_for, has_role
from nodeloom.readers.guessing.class_column import with_label
from nodeloom.readers.guessing.node_columns import (
    ask_about_namesakes,
    check_join,
    guess_node_columns,
    guess_node_type,
    with_header,
)
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import Column
from nodeloom.readers.rows import NodeRows, RawNetwork, ids_in, keys_in
from nodeloom.readers.tabular.node_table import UnrelatedError, read_nodes
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.notes import Note

_MOSTLY_UNKNOWN = 0.2


def join_node_tables(
    tables: list[Table],
    parts: list[RawNetwork],
    late_nodes: Sequence[Callable[[pl.Series], list[NodeRows]]],
    options: ReadOptions,
) -> tuple[list[NodeRows], list[Note]]:
    """Read the tables that describe nodes, and choose the classes. Updates both lists in place."""
    label, notes = options.label_column, []
    places = [at for at, table in enumerate(tables) if _describes_nodes(table)]
    if not (places or late_nodes):
        if label and not any(part.nodes for part in parts):
            raise ReadError("A label column was chosen, but there is no label table. Add one.")
        _label_declared_nodes(parts, label, None)
        return [], []

    known = ids_in(parts)
    for at in places:
        if options.header is None or tables[at].is_labels:
            tables[at] = with_header(tables[at], known)
    # Only one table need have the label column. It is read last, so its classes win.
    described = [tables[at] for at in places]
    with_column = {t for t in described if str(label).lower() in map(str.lower, t.header)}
    with_column = with_column or {table for table in described if table.role == "nodes"}
    unstated = [table for table in described if not (table.roles or table.is_labels)]
    nodes = [rows for read in late_nodes for rows in read(known)]
    for table in sorted(described, key=lambda table: bool(label) and table in with_column):
        try:
            column = label if table in with_column else None
            nodes.append(_read(table, column, parts, known, nodes, options))
        except UnrelatedError:
            if not table.cells.found:
                raise
            table.role = "ignored"
        else:
            notes += table.notes
    links = [table for table in tables if table.role == "edges"]
    if len(parts) == len(links) == 1 and not parts[0].links.typed and not options.kind:
        ask_about_namesakes([table for table in unstated if table.role == "nodes"], links[0])
    nodes = [_with_class_names(rows, tables) for rows in nodes]
    if nodes and any(table.is_labels for table in described):
        nodes = [*(rows.without_label_clash(nodes[-1]) for rows in nodes[:-1]), nodes[-1]]
    labelled = [rows for rows in nodes if rows.label]
    _label_declared_nodes(parts, None, labelled[-1] if labelled else None)
    return nodes, notes


def _describes_nodes(table: Table) -> bool:
    return table.role in ("nodes", "features", "names") and table.names_of in (None, "nodes")


def _read(
    table: Table,
    label: Column | None,
    parts: Sequence[RawNetwork],
    known: pl.Series,
    earlier: Sequence[NodeRows],
    options: ReadOptions,
) -> NodeRows:
    typed, is_stated = parts[0].links.typed, table.column_with("id") is not None
    if not (table.header or table.is_labels or table.roles):
        table.add_note("node-table", "read as a table of nodes")
    nodes = split_keys(keys_in(parts).unique(maintain_order=True)) if typed else None
    if nodes is None:
        wants_types = options.kind == "typed"
    else:
        # A column called type that has none of the network's types is an attribute.
        column = column_for("type", table.header)
        wants_types = column is not None and table.fraction_known(column, nodes["type"]) > 0
    guess_node_columns(table, label, known, wants_types)
    if nodes is not None:
        guess_node_type(table, nodes)
        known = nodes.filter(type=table.node_type)["id"] if table.node_type else known
    elif table.dialect:
        table.node_type = None
    id_column = table.column_with("id")
    if id_column is not None and not is_stated and _is_in_order(table, id_column, known):
        table.roles[id_column], id_column = "attribute", None
    rows = read_nodes(table, _in_order(table, known, earlier) if id_column is None else None)
    if typed and not rows.gives_types:
        rows = replace(rows, attributes=rows.attributes.rename({"type": "own type"}, strict=False))
    if id_column is not None and table.fraction_known(id_column, known) < _MOSTLY_UNKNOWN:
        rows = replace(rows, ids=_as_known(rows.ids, known, [p.nodes for p in parts if p.nodes]))
        if table.cells.found and not table.dialect and not rows.ids.is_in(known.implode()).any():
            raise UnrelatedError
        if not (is_stated or table.is_labels):
            check_join(table, rows.ids, known)
    return rows


def _is_in_order(table: Table, id_column: int, known: pl.Series) -> bool:
    """True for names beside edges that count its rows, as d3 and networkD3 have them."""
    has_names = has_role("text", table.name(id_column)) and not table.holds_numbers(id_column)
    is_unmatched = has_names and not table.fraction_known(id_column, known)
    return is_unmatched and _in_order(table, known, ()) is not None


def _in_order(table: Table, known: pl.Series, earlier: Sequence[NodeRows]) -> pl.Series | None:
    """Return the nodes that a table without ids lists: numbered ones, or a lone list of names."""
    numbers = known.drop_nulls().cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    first, n_rows = int(numbers.min(initial=2)), len(table.rows)
    n_unlinked = n_rows - (int(numbers.max(initial=-1)) + 1 - first)
    # A dialect counts from 0, and may end in nodes without edges.
    if table.dialect and first >= 0 and n_rows > numbers.max(initial=0):
        first, n_unlinked = 0, 0
    if first in (0, 1) and n_unlinked == 0:
        return pl.int_range(first, first + n_rows, eager=True).cast(pl.String)
    lists = (rows.ids for rows in earlier if not rows.attributes.width and len(rows.ids) == n_rows)
    return next(lists, None)


def _as_known(ids: pl.Series, known: pl.Series, declared: Sequence[NodeRows]) -> pl.Series:
    """Translate ids that match no node: `7.0` for `7`, or the names that a graph file gives."""
    if ids.is_in(known.implode()).any():
        return ids
    if ids.str.contains(r"^\d+\.0$").all():
        return ids.str.strip_suffix(".0")
    for nodes in declared:
        for names in nodes.attributes.select(pl.col(pl.String)):
            if names.is_unique().all() and 2 * ids.is_in(names.implode()).sum() > len(ids):
                return ids.replace(names, nodes.ids)
    return ids


def relation_names(
    tables: Sequence[Table], parts: Sequence[RawNetwork], options: ReadOptions
) -> dict[str, str]:
    """Return the name of each relation that a dictionary or the options rename."""
    frames = (part.links.frame for part in parts)
    columns = [frame["relation"] for frame in frames if "relation" in frame]
    names = dict(options.relation_names)
    for table in tables:
        if table.role == "names" and table.names_of == "relations" and columns:
            names |= _dictionary(table, pl.concat(columns))
    return names


def _with_class_names(rows: NodeRows, tables: Sequence[Table]) -> NodeRows:
    for table in tables:
        if table.role == "names" and table.names_of == "classes" and rows.label:
            classes = rows.attributes[rows.label]
            names = _dictionary(table, classes.explode())
            renamed = (
                classes.list.eval(pl.element().replace(names))
                if classes.dtype == pl.List
                else classes.replace(names)
            )
            rows = replace(rows, attributes=rows.attributes.with_columns(renamed))
    return rows


def _dictionary(table: Table, used: pl.Series) -> dict[str, str]:
    """Map the values in use to their names. Names that are only numbers are no gain."""
    guess_node_columns(table, None, used, wants_types=False)
    ids, names = table.column_with("id"), table.column_with("attribute")
    if ids is None or names is None:
        raise ReadError(
            f"{table.source} is no dictionary. It needs a column of ids, and one of names."
        )
    pairs = pl.DataFrame({"id": table.column(ids), "name": table.column(names)}).drop_nulls()
    return {} if table.holds_numbers(names) else dict(pairs.iter_rows())


def _label_declared_nodes(
    parts: list[RawNetwork], label: Column | None, table: NodeRows | None
) -> None:
    """Choose each graph file's label attribute, and keep it apart from that of a node `table`."""
    for index, part in enumerate(parts):
        if part.nodes:
            nodes = with_label(part.nodes, label, part.links.typed or part.nodes.gives_types)
            parts[index] = replace(part, nodes=nodes.without_label_clash(table) if table else nodes)
