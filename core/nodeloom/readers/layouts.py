"""Tables that have no edge a row: telling them apart, and reading the lists among them."""

import re

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.edge_columns import CHOOSE, holds_times
from nodeloom.readers.matrix_table import has_margins, looks_like_matrix
from nodeloom.readers.options import Layout, ReadOptions
from nodeloom.readers.rows import EdgeRows, MemberRows, typed_keys
from nodeloom.readers.table import Table

_CELLS = pl.col("cells")
_UNSTATED = {"weight": pl.lit(1.0), "one_way": pl.lit(None, pl.Boolean)}


def layout_by_name(source: str, options: ReadOptions) -> Layout | None:
    """Return the layout that the user chose, or that the file's name declares."""
    if options.layout or options.chooses_ends:
        return options.layout
    if re.search(r"(?i)\.(adjlist|adj|sif)$", source):
        return "neighbours"
    named_so = re.search(r"(?i)^hyperedges.*\.txt$", source)
    return "members" if named_so and options.kind in (None, "hyper") else None


def layout_by_contents(table: Table, options: ReadOptions) -> Layout:
    """Tell lists and matrices, whose first two columns would pass for edges, from an edge list."""
    if table.konect or options.columns or options.skip_columns or table.rows.is_empty():
        return "edges"
    if has_margins(table):
        return "matrix"
    if options.kind != "hyper" and looks_like_matrix(table):
        table.ask("the table is read as an adjacency matrix")
        return "matrix"
    if options.kind != "hyper" and _lists_in_cells(table):
        table.ask("each row is read as a node and a list of its neighbours")
        return "neighbours"
    if table.header:
        return "edges"
    rows = table.rows.head(100_000).select(_CELLS.list.drop_nulls())
    sizes = rows["cells"].list.len()
    n_sizes, most = sizes.n_unique(), int(sizes.to_numpy().max())
    if options.kind == "hyper":
        return "members" if n_sizes > 1 else "edges"
    if most < 3 or (n_sizes == 1 and (most < 5 or holds_times(table, 0))):
        return "edges"

    ends, later = (
        rows["cells"].list.slice(*span).explode().drop_nulls() for span in ((0, 2), (2,))
    )
    are_nodes = later.unique().is_in(ends.implode()).sum() * 2 >= later.n_unique()
    are_nodes |= later.is_duplicated().mean() == 1 and n_sizes > 3
    # Unlike weights that are whole numbers, third members are about as varied as the others.
    varied = n_sizes > 1 and later.n_unique() * 2 > ends.n_unique() > 20
    numbers = table.holds_numbers(2) and not (varied and (sizes == 2).sum() * 10 > len(sizes))
    firsts_once = table.column(0).n_unique() == len(table.rows)
    whole = later.str.contains(r"^\d+$").all() and ends.str.contains(r"^\d+$").all()
    # Some rows of an edge list may lack their weight, or their time.
    if most <= 3 + (not firsts_once) and not (are_nodes and (not numbers or most == 4)):
        return "edges"
    if not (are_nodes or (whole and n_sizes > 2)) or (n_sizes == 1 and not firsts_once):
        raise ReadError(
            f"{table.place(table.rows['cells'].list.len() >= most)}: a row of {most} cells is no "
            f"edge. {CHOOSE} Or say that the rows list neighbours or members."
        )
    if firsts_once:
        table.ask("each row is read as a node and its neighbours, rather than as a hyperedge")
        return "neighbours"
    table.ask("each row is read as the members of a hyperedge")
    return "members"


def _lists_in_cells(table: Table) -> bool:
    """Say whether the second of two columns has cells like `bob, eve`, whose pieces are nodes."""
    if table.width != 2:
        return False
    cells = table.sample(1)
    lists = cells.filter(cells.str.contains("[,;|]"))
    if len(lists) * 10 <= len(cells):
        return False
    nodes = table.column(0).implode()
    pieces = _pieces(lists).explode().unique()
    return pieces.is_in(nodes).sum() * 2 >= len(pieces) and not lists.is_in(nodes).any()


def _pieces(cells: pl.Series) -> pl.Series:
    """Split `a, b`, `a;b`, `a|b` and `['a', 'b']`."""
    return cells.str.extract_all(r"[^,;|\[\]'\s]([^,;|]*[^,;|\[\]'\s])?")


def read_members(table: Table) -> MemberRows:
    return MemberRows(table.rows.select("line", members=_CELLS.list.drop_nulls(), weight=1.0))


def read_neighbours(table: Table, options: ReadOptions) -> EdgeRows:
    """Read a node and its neighbours from each row; in SIF, a relation stands between them."""
    rows = table.rows.with_columns(_CELLS.list.drop_nulls())
    if _lists_in_cells(table):
        listed = _pieces(table.column(1).fill_null(""))
        rows = rows.with_columns(cells=pl.concat_list(pl.lit(table.column(0)), pl.lit(listed)))
    columns = {"end0": _CELLS.list.first().str.strip_suffix(":"), "end1": _CELLS.list.slice(1)}
    if table.source.lower().endswith(".sif"):
        if (short := rows["cells"].list.len() == 2).any():
            raise ReadError(
                f"{table.place(short)}: a SIF row has a source, a relation and targets, but this "
                "one has two cells. Add the missing one."
            )
        relation = _CELLS.list.get(1, null_on_oob=True)
        columns = {"end0": _CELLS.list.first(), "relation": relation, "end1": _CELLS.list.slice(2)}
    frame = rows.select("line", **columns, **_UNSTATED).explode("end1", empty_as_null=True)
    typed = options.kind == "typed" and "relation" not in frame
    if typed:
        frame = frame.with_columns(
            end0=typed_keys("node", frame["end0"]), end1=typed_keys("neighbour", frame["end1"])
        )
    return EdgeRows(frame, typed)
