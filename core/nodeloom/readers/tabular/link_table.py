"""Reading a table of edges or hyperedges by its recipe. Nothing here guesses."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.series import KEY_SEPARATOR, split_keys, text_series, typed_keys
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import KEPT, EdgeRows, HyperedgeRows, NodeRows, RawNetwork
from nodeloom.readers.tabular.cells import MISSING
from nodeloom.readers.tabular.node_table import read_nodes
from nodeloom.readers.tabular.table import Table
from nodeloom.readers.tabular.values import edge_times, read_directions, read_weights, split_lists
from nodeloom.utils.text import excerpt

# What people write in a matrix, other than weights.
MATRIX_MARKS = dict.fromkeys([*MISSING, "FALSE", "False", "false", "inf", "Inf", "INF", "∞"], "0")
MATRIX_MARKS |= dict.fromkeys(["TRUE", "True", "true", "x", "X"], "1")
_CELLS = pl.col("cells")


def read_links(table: Table, options: ReadOptions) -> RawNetwork:
    """Return the table's links, with the nodes that it declares."""
    nodes: NodeRows | None = None
    links: EdgeRows | HyperedgeRows
    if table.layout == "members":
        frame = table.rows.select("line", members=_CELLS.list.drop_nulls(), weight=1.0)
        links = HyperedgeRows(frame)
    elif table.role == "hyperedges":
        links = _hyperedges(table, options)
    else:
        read = {"matrix": _matrix, "neighbours": _neighbours}.get(table.layout or "", _edges)
        links, nodes = read(table, options)
        stated = {"one_way": pl.lit(table.directed, pl.Boolean)}
        stated |= {"relation": pl.lit(table.relation)} if table.relation else {}
        absent = {name: value for name, value in stated.items() if name not in links.frame}
        links = replace(links, frame=links.frame.with_columns(**absent))
    return RawNetwork(table.source, links, nodes, tuple(table.notes))


def _edges(table: Table, options: ReadOptions) -> tuple[EdgeRows, NodeRows | None]:
    nodes = []
    if (ids := table.column_with("id")) is not None:
        nodes.append(read_nodes(replace(table, rows=table.rows.filter(_has(table, ids)))))
        table = replace(table, rows=table.rows.filter(~_has(table, ids) | _has(table, *table.ends)))
    ends = _ids(table)
    n_ends = ends[0].is_not_null().cast(pl.UInt8) + ends[1].is_not_null().cast(pl.UInt8)
    table.note_rows(n_ends == 0, "empty-rows", "without a node skipped")
    table.note_rows(n_ends == 1, "single-node-rows", "with one end read as a node without an edge")
    types = _end_types(table, ends)

    frame = table.rows.select("line", weight=_weights(table, options, n_ends > 1))
    if (times := edge_times(table, options)) is not None:
        frame = frame.with_columns(time=times)
    for at, role in table.roles.items():
        if role == "relation":
            frame = frame.with_columns(relation=table.column(at).fill_null(""))
        elif role == "direction":
            frame = frame.with_columns(one_way=read_directions(table, at))
        elif role == "keep":
            frame = frame.with_columns(table.column(at).alias(KEPT + table.attribute(at)))
    for side, (at, end) in enumerate(zip(table.ends, ends, strict=True)):
        nodes += _described_ends(table, table.roles[at], end, types[side])
        frame = frame.with_columns(_keys(table, at, end, types[side]).alias(f"end{side}"))
    frame = frame if n_ends.min() else frame.filter(n_ends > 0)
    for name in ("end0", "end1"):
        frame = frame.explode(name, empty_as_null=True) if frame[name].dtype == pl.List else frame
    return EdgeRows(frame, types[0] is not None), _joined(nodes)


def _hyperedges(table: Table, options: ReadOptions) -> HyperedgeRows:
    ids = _ids(table)
    types = _end_types(table, ids)
    keys = (_keys(table, *column) for column in zip(table.ends, ids, types, strict=True))
    members = pl.select(pl.concat_list(map(pl.lit, keys)).list.drop_nulls()).to_series()
    has_members = members.list.len() > 0
    table.note_rows(~has_members, "empty-rows", "without a node skipped")
    frame = table.rows.select("line", weight=_weights(table, options, has_members), members=members)
    if (times := edge_times(table, options)) is not None:
        frame = frame.with_columns(time=times)
    if (group := table.column_with("group")) is not None:
        if (ungrouped := has_members & table.column(group).is_null()).any():
            raise ReadError(f"{table.location(ungrouped)}: a member has no group. Fill it in.")
        frame = frame.with_columns(group=table.column(group)).filter(has_members).explode("members")
        groups = frame.group_by("group", maintain_order=True)
        earliest = pl.col("^time$").min()
        frame = groups.agg(pl.first("line"), pl.mean("weight"), earliest, "members").drop("group")
    elif not has_members.all():
        frame = frame.filter(has_members)
    return HyperedgeRows(frame, types[0] is not None)


def _has(table: Table, *columns: int) -> pl.Expr:
    return pl.any_horizontal(pl.lit(table.column(at)).is_not_null() for at in columns)


def _weights(table: Table, options: ReadOptions, wanted: pl.Series) -> pl.Series | float:
    column = table.column_with("weight")
    return read_weights(table, column, wanted) if column is not None and options.weighted else 1.0


def _ids(table: Table) -> list[pl.Series]:
    """Return the columns of ids. Among numbers `NA` is missing, but among names it is Namibia."""
    columns = []
    for at in table.ends:
        ids, sample = table.column(at), table.sample(at)
        if len(rounded := sample.filter(sample.str.contains(r"^\d([.,]\d{1,5})?E\+\d\d$"))):
            table.add_note(
                "rounded-ids",
                f"ids such as {rounded[0]} are read as text, but look like numbers that a "
                "spreadsheet has rounded; if so, format their column as text and save it again",
            )
        if (missing := ids.is_in(MISSING).fill_null(False)).any():
            others, word = ids.filter(~missing).drop_nulls(), ids.filter(missing)[0]
            are_numbered = len(others) > 1 and others.str.contains(r"^\d+(\.0)?$").all()
            if are_numbered or (table.dialect and word == "-") or _marks_gaps(table, word, others):
                what = f"with {excerpt(word)} for an id read as having an empty cell"
                table.note_rows(missing, "missing-ids", what)
                ids = ids.set(missing, None)
            else:
                what = (
                    f"with {excerpt(word)} read as naming a node; if it marks a gap, empty the cell"
                )
                table.note_rows(missing, "maybe-missing-ids", what)
        columns.append(ids)
    return normalise_integer_ids(columns)


def _marks_gaps(table: Table, word: str, ids: pl.Series) -> bool:
    """True if a table writes `word` for the gaps in its other columns, and its ids are no codes."""
    others = (table.sample(at) for at in range(min(table.width, 100)) if at not in table.ends)
    are_codes = (ids.str.len_chars() <= len(word)).sum() * 2 > len(ids)
    return table.width > 4 and not are_codes and any(word in cells for cells in others)


def normalise_integer_ids(ends: list[pl.Series]) -> list[pl.Series]:
    """Read `7.0` as `7` if only some columns have the point, as pandas writes those with gaps."""

    def all_like(end: pl.Series, pattern: str) -> bool:
        return end.head(100).str.contains(pattern).all() and end.str.contains(pattern).all()

    # numpy.savetxt writes every number like 7.000000000000000000e+00.
    if all(all_like(end, r"^\d\.\d{18}e\+\d\d$") for end in ends):
        return [end.cast(pl.Float64).cast(pl.String).str.strip_suffix(".0") for end in ends]
    has_point = [all_like(end, r"^-?\d+\.0$") for end in ends]
    if any(has_point) and any(end.count() and all_like(end, r"^-?\d+$") for end in ends):
        return [end.str.strip_suffix(".0") if has_point[at] else end for at, end in enumerate(ends)]
    return ends


def _end_types(table: Table, ends: Sequence[pl.Series]) -> list[pl.Series | str | None]:
    """Return the node type of each column of ids, which is None in an untyped table."""
    types: list[pl.Series | str | None] = []
    for at, end in zip(table.ends, ends, strict=True):
        if (column := table.column_with(f"{table.roles[at]}_type")) is not None:
            if (untyped := end.is_not_null() & table.column(column).is_null()).any():
                raise ReadError(f"{table.location(untyped)}: a node has no type. Fill it in.")
            types.append(table.column(column))
        elif table.types and at in table.types:
            types.append(table.types[at])
    if 0 < len(types) < len(ends):
        raise ReadError(f"{table.source}: only one end has a type column, or a type. Give all one.")
    return types or [None] * len(ends)


def _keys(table: Table, column: int, ids: pl.Series, types: pl.Series | str | None) -> pl.Series:
    """Return the node key in each cell, or a list of them."""
    if not (separator := (table.lists or {}).get(column)):
        return ids if types is None else typed_keys(types, ids)
    lists = split_lists(ids, separator)
    if isinstance(types, pl.Series):
        raise ReadError(f"{table.source}: a list of nodes needs one type, not a column of types.")
    return lists if types is None else lists.list.eval(types + KEY_SEPARATOR + pl.element())


def _described_ends(
    table: Table, end: str, ids: pl.Series, types: pl.Series | str | None
) -> list[NodeRows]:
    """Return the attributes that an edge list gives its sources, or its targets."""
    columns = [at for at, role in table.roles.items() if role == f"{end}_attribute"]
    if not columns:
        return []
    cells = {table.attribute(at): table.column(at).replace("-", None) for at in columns}
    rows = NodeRows(table.source, ids, pl.DataFrame(cells))
    if types is not None:
        rows = rows.with_types(types)
    first = pl.DataFrame([ids.alias(KEY_SEPARATOR), *rows.attributes]).unique(maintain_order=True)
    first = first.drop_nulls(KEY_SEPARATOR)
    return [replace(rows, ids=first[KEY_SEPARATOR], attributes=first.drop(KEY_SEPARATOR))]


def _joined(parts: Sequence[NodeRows]) -> NodeRows | None:
    if not parts:
        return None
    attributes = pl.concat([part.attributes for part in parts], how="diagonal_relaxed")
    return replace(parts[0], ids=pl.concat(part.ids for part in parts), attributes=attributes)


def _neighbours(table: Table, options: ReadOptions) -> tuple[EdgeRows, None]:
    """Read a node and its neighbours from each row. In SIF, the second cell is the relation."""
    rows = table.rows.with_columns(_CELLS.list.drop_nulls())
    if separator := (table.lists or {}).get(1):
        listed = split_lists(table.column(1), separator)
        rows = rows.with_columns(cells=pl.concat_list(pl.lit(table.column(0)), pl.lit(listed)))
    columns = {"end0": _CELLS.list.first().str.strip_suffix(":"), "end1": _CELLS.list.slice(1)}
    if table.column_with("relation") == 1:
        if (short := rows["cells"].list.len() == 2).any():
            raise ReadError(
                f"{table.location(short)}: a SIF row has a source, a relation and targets, but "
                "this one has two cells. Add the missing one."
            )
        relation = _CELLS.list.get(1, null_on_oob=True)
        columns = {"end0": _CELLS.list.first(), "relation": relation, "end1": _CELLS.list.slice(2)}
    links = EdgeRows(rows.select("line", **columns, weight=1.0).explode("end1", empty_as_null=True))
    return links.with_types(*_side_types(table)) if table.types else links, None


def _matrix(table: Table, options: ReadOptions) -> tuple[EdgeRows, NodeRows]:
    """Read the non-zero cells as edges, and declare all rows and columns as nodes."""
    sources, targets = matrix_ids(table)
    if table.types:
        sources, targets = map(typed_keys, _side_types(table), (sources, targets))
    n_names = table.width - len(targets)
    cells = table.rows.with_columns(_CELLS.list.slice(n_names), row=pl.int_range(len(sources)))
    cells = cells.explode("cells").with_columns(column=pl.int_range(pl.len()).over("row"))
    cells = cells.filter(_CELLS != "0").with_columns(_CELLS.replace(MATRIX_MARKS))
    weights = read_weights(replace(table, rows=cells.with_columns(pl.concat_list("cells"))), 0)
    ends = {"end0": sources.gather(cells["row"]), "end1": targets.gather(cells["column"])}
    frame = cells.select("line", **ends, weight=weights).filter(pl.col("weight") != 0)
    if not table.types and (mark := _mark_for_no_edge(frame, len(sources))) is not None:
        table.add_note("missing-cells", f"{mark:.0f} is read as no edge")
        frame = frame.filter(pl.col("weight") != mark)
    if table.directed is None and not table.types:
        transposed = frame.select(end0="end1", end1="end0", weight="weight")
        is_asymmetric = len(frame.join(transposed, on=transposed.columns, how="anti")) > 0
        frame = frame.with_columns(one_way=is_asymmetric)
    keys = pl.concat([sources, targets])
    nodes = split_keys(keys) if table.types else keys.to_frame("id")
    for at in range(1, n_names):
        described = table.column(at).extend_constant(None, len(targets))
        nodes = nodes.with_columns(described.alias(table.attribute(at)))
    return EdgeRows(frame, bool(table.types)), NodeRows(table.source, nodes["id"], nodes.drop("id"))


def _mark_for_no_edge(cells: pl.DataFrame, n_nodes: int) -> float | None:
    """Tables of distances fill the cells of unlinked pairs with -1, or with a number like 9999."""
    weights = cells["weight"].to_numpy()
    if len(weights) < max(n_nodes * (n_nodes - 1), 1):
        return None
    low, high = float(weights.min()), float(weights.max())
    # Signs and correlations have a -1 too, but nothing above 1.
    if low == -1 and high > 1 and (weights == low).sum() == (weights < 0).sum() >= n_nodes:
        return low
    is_mark = re.fullmatch(r"9{3,}\.0", str(high)) and (weights == high).sum() >= n_nodes
    return high if is_mark else None


def matrix_ids(table: Table) -> tuple[pl.Series, pl.Series]:
    """Return the ids of a matrix's rows and columns. A first column with the role `id` has some."""
    n_rows, has_names = len(table.rows), table.column_with("id") == 0
    n_leading = has_names + list(table.roles.values()).count("attribute")
    n_columns = table.width - n_leading
    numbers = pl.Series(np.arange(max(n_rows, table.width))).cast(pl.String)
    rows = table.column(0) if has_names else numbers[:n_rows]
    columns = text_series(table.header[n_leading:]) if table.header else numbers[:n_columns]
    if n_rows == n_columns and not has_names:
        return columns, columns
    if n_rows == n_columns and (not table.header or _as_r_names(rows) == _as_r_names(columns)):
        return rows, rows
    return rows, columns


def _as_r_names(names: pl.Series) -> list[str]:
    """Normalise names for comparison: R writes `1` as the column `X1`, `Red Oak` as `Red.Oak`."""
    return [re.sub(r"^X(?=\d)|\W", "", name or "").lower() for name in names]


def _side_types(table: Table) -> tuple[str, str]:
    """In a matrix or a list of neighbours, column 2 stands for all but the first."""
    if not table.types or table.types.keys() != {0, 1}:
        raise ReadError(f"{table.source} needs a type for its columns 1 and 2, or for neither.")
    return table.types[0], table.types[1]
