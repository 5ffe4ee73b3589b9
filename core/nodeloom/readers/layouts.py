"""Tables that have no edge a row: lists of neighbours or members, SIF, and matrices."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.edge_columns import CHOOSE, holds_times
from nodeloom.readers.numbers import read_weights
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
    if _has_margins(table):
        return "matrix"
    if table.header:
        return "edges"
    rows = table.rows.head(100_000).select(_CELLS.list.drop_nulls())
    sizes = rows["cells"].list.len()
    n_sizes, most = sizes.n_unique(), int(sizes.to_numpy().max())
    if options.kind == "hyper":
        return "members" if n_sizes > 1 else "edges"
    if n_sizes == 1 and most == len(table.rows) > 2 and _is_matrix(table):
        table.ask("the table is read as an adjacency matrix")
        return "matrix"
    if most < 3 or (n_sizes == 1 and (most < 5 or holds_times(table, 0))):
        return "edges"

    ends, later = (
        rows["cells"].list.slice(*span).explode().drop_nulls() for span in ((0, 2), (2,))
    )
    are_nodes = later.unique().is_in(ends.implode()).sum() * 2 >= later.n_unique()
    are_nodes |= later.is_duplicated().mean() == 1 and n_sizes > 3
    numbers = table.holds_numbers(2)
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


def read_members(table: Table) -> MemberRows:
    return MemberRows(table.rows.select("line", members=_CELLS.list.drop_nulls(), weight=1.0))


def read_neighbours(table: Table, options: ReadOptions) -> EdgeRows:
    """Read a node and its neighbours from each row; in SIF, a relation stands between them."""
    rows = table.rows.with_columns(_CELLS.list.drop_nulls())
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


def read_matrix(table: Table, options: ReadOptions) -> tuple[EdgeRows, pl.Series]:
    """Return the cells that are not zero, and the keys of all rows and columns."""
    n_rows, named = len(table.rows), bool(table.header)
    names = pl.Series(np.arange(max(n_rows, table.width))).cast(pl.String)
    sources = table.column(0) if named else names[:n_rows]
    targets = pl.Series(table.header[1:], dtype=pl.String) if named else names[: table.width]
    typed = options.kind == "typed" or set(sources) != set(targets)
    if typed:
        sources, targets = typed_keys("row", sources), typed_keys("column", targets)
    cells = table.rows.select("line", row=pl.int_range(n_rows), cells=_CELLS.list.slice(int(named)))
    cells = cells.explode("cells").with_columns(column=pl.int_range(pl.len()).over("row"))
    cells = cells.filter(_CELLS.is_not_null() & ~_CELLS.is_in(["0", "-", "NA"]))
    weights = read_weights(replace(table, rows=cells.with_columns(pl.concat_list("cells"))), 0)
    frame = cells.select(
        "line",
        end0=sources.gather(cells["row"]),
        end1=targets.gather(cells["column"]),
        weight=weights,
    ).filter(pl.col("weight") != 0)
    back = frame.select(end0="end1", end1="end0", weight="weight")
    one_way = not typed and len(frame.join(back, on=back.columns, how="anti")) > 0
    return EdgeRows(frame.with_columns(one_way=one_way), typed), pl.concat([sources, targets])


def _has_margins(table: Table) -> bool:
    """Say whether the first row and the first column name the same nodes."""
    top = table.header[1:]
    return len(top) == len(table.rows) > 1 and set(top) == set(table.column(0))


def _is_matrix(table: Table) -> bool:
    cells = table.rows["cells"].head(1000).explode().cast(pl.Float64, strict=False)
    return not cells.has_nulls() and (table.width > 4 or set(cells) == {0, 1})
