"""Reading a table as edges: which columns are the ends, the weight, the relation and the types."""

import re
from dataclasses import dataclass

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.assemble import EdgeRows, typed_keys
from nodeloom.readers.numbers import read_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.roles import Role, column_for, names_both_ends
from nodeloom.readers.table import Table
from nodeloom.wording import excerpt

_CHOOSE = "Add a header such as source,target,weight, or choose the source and target columns."
_DIRECTIONS = ["directed", "undirected", "mutual"]


@dataclass(frozen=True)
class _Columns:
    ends: list[int]
    types: list[int]
    weight: int | None
    relation: int | None
    direction: int | None


def read_edges(table: Table, options: ReadOptions) -> EdgeRows:
    """Read one edge or hyperedge from each row."""
    if table.rows.is_empty():
        raise ReadError(f"{table.path.name} has no edges. Add one a row, such as: alice,bob")
    if table.width < 2:
        raise ReadError(
            f"{table.path.name} has only one column. An edge needs two, set apart by a comma, a "
            "semicolon, a tab or a space."
        )
    konect = re.match(r"%\s*(sym|asym|bip)\b", table.comments[0] if table.comments else "")
    declared = konect[1] if konect else None
    kind = options.kind or ("typed" if declared == "bip" else None)
    columns = _choose_columns(table, options, declared is not None)

    ends = _whole_numbers([table.column(column) for column in columns.ends])
    if columns.types and kind != "plain":
        types = [table.column(column) for column in columns.types]
        for end, end_type in zip(ends, types, strict=True):
            if (untyped := end.is_not_null() & end_type.is_null()).any():
                raise ReadError(f"{table.place(untyped)}: a node has no type. Fill it in.")
        ends = list(map(typed_keys, types, ends))
    elif kind in ("typed", "hyper"):
        ends = list(map(typed_keys, map(table.name, columns.ends), ends))
    frame = pl.DataFrame({f"end{index}": end for index, end in enumerate(ends)})
    n_ends = frame.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    table.note(n_ends == 0, "without a node skipped")
    if kind != "hyper":
        table.note(n_ends == 1, "with one end read as a node without an edge")

    weight = pl.lit(1.0) if columns.weight is None else read_weights(table, columns.weight)
    frame = frame.with_columns(weight=weight)
    related = columns.relation is not None and kind != "plain"
    if related and columns.relation is not None:
        frame = frame.with_columns(relation=table.column(columns.relation).fill_null(""))

    one_way: pl.Series | pl.Expr = pl.lit(None, pl.Boolean)
    if columns.direction is not None:
        one_way = table.column(columns.direction).str.to_lowercase() == "directed"
    elif declared or (related and not columns.types):
        one_way = pl.lit(declared in ("asym", None))
    typed = kind in ("typed", "hyper") or (bool(columns.types) and kind != "plain")
    return EdgeRows(frame.with_columns(one_way=one_way).filter(n_ends > 0), typed, kind == "hyper")


def _whole_numbers(ends: list[pl.Series]) -> list[pl.Series]:
    """Read `7.0` as `7` where one end has the point, which pandas gives a column with gaps."""

    def all_like(end: pl.Series, form: str) -> bool:
        return end.head(100).str.contains(form).all() and end.str.contains(form).all()

    pointed = [all_like(end, r"^-?\d+\.0$") for end in ends]
    if any(pointed) and any(end.count() and all_like(end, r"^-?\d+$") for end in ends):
        return [
            end.str.strip_suffix(".0") if cut else end
            for end, cut in zip(ends, pointed, strict=True)
        ]
    return ends


def _choose_columns(table: Table, options: ReadOptions, konect: bool) -> _Columns:
    def chosen(role: Role, choice: str | None = None) -> int | None:
        return table.find(choice) if choice else column_for(role, table.header)

    source, target = (
        chosen("source", options.source_column),
        chosen("target", options.target_column),
    )
    if not (options.source_column or options.target_column or names_both_ends(table.header)):
        source = target = None
    weight, relation = chosen("weight", options.weight_column), chosen("relation")
    types = [
        column for column in (chosen("source_type"), chosen("target_type")) if column is not None
    ]
    direction = chosen("direction")
    if direction is not None:
        words = table.column(direction).drop_nulls().str.to_lowercase()
        direction = direction if words.is_in(_DIRECTIONS).all() else None

    taken = {source, target, weight, relation, direction, *types}
    free = [
        column
        for column in range(table.width)
        if column not in taken and _has_contents(table, column)
    ]
    if options.kind == "hyper":
        ends = sorted({source, target, relation, *free} - {None}, key=lambda column: column or 0)
        members = [column for column in ends if column is not None]
        return _Columns(members, [], weight if options.weighted else None, None, None)
    if source is None or target is None:
        _refuse_other_shapes(table, konect or bool(options.source_column or options.target_column))
        if len(free) < (source is None) + (target is None):
            raise ReadError(f"{table.path.name} has no two columns of nodes. {_CHOOSE}")
        source = free.pop(0) if source is None else source
        target = free.pop(0) if target is None else target
        if table.header and not (options.source_column and options.target_column):
            names = f"{excerpt(table.name(source))} and {excerpt(table.name(target))}"
            table.notes.append(f"{table.path.name}: {names} are read as the ends of each edge.")
    if source == target:
        raise ReadError(f"{table.path.name}: source and target are one column. Choose two.")
    if not table.header and weight is None and free and free[0] == 2 and options.weighted:
        weight = _unnamed_weight(table, free, bool(options.source_column or options.target_column))
    if free:
        unused = ", ".join(table.name(column) for column in free[:5]) + (
            ", ..." if free[5:] else ""
        )
        table.notes.append(f"{table.path.name}: not used: {unused}.")
    weight = weight if options.weighted else None
    return _Columns([source, target], types if len(types) == 2 else [], weight, relation, direction)


def _has_contents(table: Table, column: int) -> bool:
    """Say whether a column is neither empty nor the unnamed row numbers of a data frame."""
    if table.header and column == 0 and not table.header[0] and table.width > 2:
        return False
    return table.rows["cells"].head(1000).list.get(column, null_on_oob=True).count() > 0 or (
        table.column(column).count() > 0
    )


def _unnamed_weight(table: Table, free: list[int], ends_chosen: bool) -> int | None:
    """Take a third column without a name as the weight, unless it holds times or words."""
    cells = table.column(2).drop_nulls().head(1000)
    numbers = cells.cast(pl.Float64, strict=False)
    unix_times = cells.str.contains(r"^(\d{9,10}|1\d{12})$").all() and (numbers > 3e8).all()
    if unix_times or cells.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}").all():
        return None
    if cells.str.contains(r"^[-+−.]*\d[-+\d.,eE\s]*$").sum() * 2 < len(cells):
        if ends_chosen:
            return None
        raise ReadError(
            f"{table.place(table.column(2).is_not_null())}: the third cell, {excerpt(cells[0])}, "
            f"is no weight, so it is unclear which two cells are the nodes. {_CHOOSE}"
        )
    return free.pop(0)


def _refuse_other_shapes(table: Table, ends_known: bool) -> None:
    """Refuse adjacency lists and matrices, whose first two columns would pass for edges."""
    if ends_known:
        return
    if table.width > 3 and list(table.header[1:]) == table.column(0).head(table.width).to_list():
        raise ReadError(f"{table.path.name} is an adjacency matrix. Save it with one edge a row.")
    if table.header:
        return
    sizes = table.rows["cells"].list.drop_nulls().list.len()
    if table.width > 4 or (table.width == 4 and sizes.n_unique() > 1):
        raise ReadError(
            f"{table.place(sizes == sizes.max())}: a row of {sizes.max()!s} cells is no edge; this "
            f"may be a matrix, an adjacency list or a list of hyperedges. {_CHOOSE}"
        )
