"""Guessing what a row of links is: an edge, a node and its neighbours, members, or a matrix's."""

from dataclasses import replace

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.column_names import column_for, end_columns
from nodeloom.readers.guessing.ends import CHOOSE_COLUMNS
from nodeloom.readers.guessing.evidence import holds_times, list_separator
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.recipe import Layout
from nodeloom.readers.tabular.link_table import MATRIX_MARKS
from nodeloom.readers.tabular.table import Table, list_table

_CELLS = pl.col("cells")


def with_layout(table: Table, options: ReadOptions) -> Table:
    """Return the table with a layout and a role, and with all that a list or a matrix needs."""
    is_hyper = table.role == "hyperedges" or (not table.role and options.kind == "hyper")
    is_hyper |= not {"member", "group"}.isdisjoint(table.roles.values())
    layout = table.layout or _layout_by_contents(table, is_hyper)
    if layout in ("neighbours", "members") and not (table.layout or table.header):
        # Start again, since a supposed title or header may be just a short row of the list.
        listed = list_table(table.cells, options.header)
        listed.notes += [note for note in table.notes if note.code.endswith("-layout")]
        listed.questions += [q for q in table.questions if q.note.code != "maybe-header"]
        table = replace(table, rows=listed.rows, notes=listed.notes, questions=listed.questions)
    table.layout = layout
    table.role = (
        "hyperedges" if layout == "members" or (is_hyper and layout == "edges") else "edges"
    )
    if layout == "matrix" and not table.roles:
        table.roles[0] = "id" if _has_row_names(table) else "weight"
    if layout == "matrix" and table.roles.get(0) == "id":
        table = table.drop_rows(table.column(0).is_null(), "empty-rows", "without a name skipped")
    elif layout == "neighbours" and table.source.lower().endswith(".sif"):
        table.roles[1] = "relation"
    elif layout == "neighbours" and table.lists is None and (mark := _neighbours_separator(table)):
        table.lists = {1: mark}
    return table


def _looks_like_matrix(table: Table) -> bool:
    """True for a numeric table whose first two columns are implausible as an edge list."""
    is_edge_list = end_columns(table.header[:4]) or column_for("weight", table.header[:4])
    if min(len(table.rows), table.width) < 3 or (is_edge_list and table.header[0]):
        return False
    rows = table.rows["cells"].head(100_000 // table.width + 3)
    has_gaps = rows.list.drop_nulls().list.len().min() != table.width
    if not table.header and has_gaps and not _has_empty_diagonal(table):
        return False
    has_names = _has_row_names(table, len(rows))
    cells = rows.list.gather(list(range(has_names, table.width)), null_on_oob=True).explode()
    numbers = cells.replace(MATRIX_MARKS).fill_null("0").cast(pl.Float64, strict=False)
    if numbers.has_nulls() or table.width - has_names < 3:
        return False
    values = numbers.to_numpy().reshape(len(rows), -1)
    if table.width - has_names == len(table.rows) and not (
        values.diagonal().any() and (table.header or has_names or table.width < 5)
    ):
        return True
    # In an edge list, at most one end is mostly node 0, and the ids are not all 0 or 1.
    sparse = len(rows) > 9 and (values[:, :2] == 0).mean(axis=0).min() > 0.5
    sparse |= (
        has_names
        and (values == 0).mean() > 1 / 3
        and table.column(0).n_unique() > 0.9 * len(table.rows)
    )
    return bool(sparse or np.isin(values, (0, 1)).all())


def _has_empty_diagonal(table: Table) -> bool:
    """True for a square table that has an empty cell where each node would meet itself."""
    rows = table.rows["cells"]
    if len(rows) != table.width or not (rows.list.len() >= table.width).all():
        return False
    return not rows.list.get(pl.int_range(len(rows), eager=True)).count()


def _has_row_names(table: Table, n_rows: int | None = None) -> bool:
    """True if the first column names the rows, judging by the first `n_rows`."""
    if not table.header:
        return not table.holds_numbers(0)
    if not (table.header[0] and table.holds_numbers(0)):
        return True
    names = table.rows["cells"][:n_rows].list.first()
    return table.width != len(table.rows) and names.is_unique().all()


def _layout_by_contents(table: Table, is_hyper: bool) -> Layout:
    """Detect the layout. The first two columns of a list or a matrix would also parse as edges."""
    if table.konect or table.roles or table.rows.is_empty():
        return "edges"
    # The header and the first column may name the same nodes.
    n_leading = table.width - len(table.rows)
    top = table.header[n_leading:] if n_leading in (1, 2, 3) else ()
    if len(top) > 1 and set(top) == set(table.column(0)):
        table.roles.update({0: "id"} | dict.fromkeys(range(1, n_leading), "attribute"))
        return "matrix"
    if not is_hyper and _looks_like_matrix(table):
        table.add_note("matrix-layout", "the table is read as an adjacency matrix")
        return "matrix"
    if not is_hyper and _neighbours_separator(table):
        table.add_note(
            "neighbours-layout", "each row is read as a node and a list of its neighbours"
        )
        return "neighbours"
    if table.header:
        return "edges"
    rows = table.rows.head(100_000).select(_CELLS.list.drop_nulls())
    sizes = rows["cells"].list.len()
    n_sizes, max_size = sizes.n_unique(), int(sizes.to_numpy().max())
    if is_hyper:
        return "members" if n_sizes > 1 else "edges"
    if n_sizes == 1 and len(rows) <= 2 and max_size > 4 * len(rows) + 1:
        # All pairs may be on one row, or the sources on one and the targets on the next.
        raise ReadError(
            f"{table.source} has {max_size:,} cells on a line, and too few lines to tell what they "
            "are. Put each edge on a line of its own, below a header such as source,target."
        )
    if max_size < 3 or (n_sizes == 1 and (max_size < 5 or holds_times(table, 0))):
        return "edges"

    ends = rows["cells"].list.head(2).explode().drop_nulls()
    later = rows["cells"].list.slice(2).explode().drop_nulls()
    are_nodes = later.unique().is_in(ends.implode()).sum() * 2 >= later.n_unique()
    are_nodes |= later.is_duplicated().mean() == 1 and n_sizes > 3
    # The third members of hyperedges vary about as much as the first two; integer weights do not.
    varied = n_sizes > 1 and later.n_unique() * 2 > ends.n_unique() > 20
    numbers = table.holds_numbers(2) and not (varied and (sizes == 2).sum() * 10 > len(sizes))
    unique_firsts = table.column(0).n_unique() == len(table.rows)
    are_integers = later.str.contains(r"^\d+$").all() and ends.str.contains(r"^\d+$").all()
    # Some rows of an edge list may lack their weight, or their time.
    if max_size <= 3 + (not unique_firsts) and not (are_nodes and (not numbers or max_size == 4)):
        return "edges"
    if not (are_nodes or (are_integers and n_sizes > 2)) or (n_sizes == 1 and not unique_firsts):
        # Empty cells make an edge list ragged, but leave each row its separators.
        if table.rows["cells"].list.len().n_unique() == 1 or n_sizes == 1:
            return "edges"
        where = table.location(table.rows["cells"].list.len() >= max_size)
        raise ReadError(
            f"{where}: a row of {max_size} cells is no edge. {CHOOSE_COLUMNS} Or say that the rows "
            "list neighbours or members."
        )
    if rows["cells"].list.n_unique().sum() * 2 < sizes.sum():
        raise ReadError(
            f"{table.source} has long rows that repeat a few values, as a matrix or a table of "
            "features does, and no header. Name its rows and columns, or choose its layout."
        )
    if not unique_firsts:
        text = "each row is read as the members of a hyperedge"
        as_lists = table.reading("it is a node and its neighbours", layout="neighbours")
        table.ask("members-layout", text, as_lists, blocks=False)
        return "members"
    text = "each row is read as a node and its neighbours"
    as_sets = table.reading("it is a hyperedge", layout="members")
    table.ask("neighbours-layout", text, as_sets, blocks=False)
    return "neighbours"


def _neighbours_separator(table: Table) -> str | None:
    """Return the separator if the second of two columns has lists of nodes, such as `bob, eve`."""
    return list_separator(table, 1, table.column(0)) if table.width == 2 else None
