"""Which columns of an edge list are the ends, the weight, the relation and the types."""

from dataclasses import dataclass

from nodeloom.errors import ReadError
from nodeloom.readers.cells import DATE
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.roles import column_for, end_columns, name_two_kinds
from nodeloom.readers.table import Table
from nodeloom.wording import excerpt

_CHOOSE = "Add a header such as source,target,weight, or choose the source and target columns."
_DIRECTIONS = ["directed", "undirected", "mutual"]
# A date, or the seconds or milliseconds from 1970 to a day between 1989 and 2033.
_TIME = rf"^{DATE}" + r"|^([6-9]\d{8}|1\d{9})(\d{3})?$"


@dataclass(frozen=True)
class EdgeColumns:
    ends: list[int]
    types: list[int]
    weight: int | None
    relation: int | None
    direction: int | None


def choose_columns(table: Table, options: ReadOptions, is_konect: bool) -> EdgeColumns:
    """Go by the user's choices, then by the header, then by position; note what is assumed."""
    header = table.header
    source, target = end_columns(header) or (None, None)
    source = table.find(options.source_column) if options.source_column else source
    target = table.find(options.target_column) if options.target_column else target
    weight = (
        table.find(options.weight_column) if options.weight_column else column_for("weight", header)
    )
    relation, direction = column_for("relation", header), _direction_column(table)
    type_columns = column_for("source_type", header), column_for("target_type", header)
    types = [column for column in type_columns if column is not None and None not in type_columns]

    taken = {source, target, weight, relation, direction, *types}
    free = [
        column
        for column in range(table.width)
        if column not in taken and _has_contents(table, column)
    ]
    if options.kind == "hyper":
        members = [
            column for column in range(table.width) if column in (source, target, relation, *free)
        ]
        return EdgeColumns(members, [], weight if options.weighted else None, None, None)

    if source is None or target is None:
        if not (is_konect or options.chooses_ends):
            _refuse_other_shapes(table)
        source, target = _ends_by_position(table, free, source, target)
    if source == target:
        raise ReadError(f"{table.path.name}: source and target are one column. Choose two.")
    if not (options.kind or types) and name_two_kinds(table.name(source), table.name(target)):
        table.remark("an id in both columns is one node; read two kinds (typed) to keep them apart")
    third_is_free = {source, target} == {0, 1} and 2 in free
    if not header and weight is None and options.weighted and third_is_free:
        weight = _unnamed_weight(table, options)
    if unused := [table.name(column) for column in free if column not in (source, target, weight)]:
        table.remark(f"not used: {', '.join(unused[:5])}{', ...' if unused[5:] else ''}")
    weight = weight if options.weighted else None
    return EdgeColumns([source, target], types, weight, relation, direction)


def _direction_column(table: Table) -> int | None:
    """Find Gephi's `Type` column, whose name alone could mean anything."""
    column = column_for("direction", table.header)
    if column is None or not table.column(column).str.to_lowercase().is_in(_DIRECTIONS).all():
        return None
    return column


def _has_contents(table: Table, column: int) -> bool:
    """Say whether a column is neither empty nor the unnamed row numbers of a data frame."""
    if table.width > 2 and column == 0 and table.header[:1] in (("",), ("Unnamed: 0",)):
        return False
    return len(table.sample(column)) > 0 or table.column(column).count() > 0


def _ends_by_position(
    table: Table, free: list[int], source: int | None, target: int | None
) -> tuple[int, int]:
    """Take the first free columns, passing over times and row numbers if there are others."""
    n_wanted = (source is None) + (target is None)
    if len(free) < n_wanted:
        raise ReadError(f"{table.path.name} has no two columns of nodes. {_CHOOSE}")
    first = free[0]
    times = _holds_times(table, first) and not all(_holds_times(table, each) for each in free[:2])
    row_numbers = bool(table.header) and table.counts_rows(first) and len(table.rows) > 2
    candidates = free[1:] if len(free) > n_wanted and (times or row_numbers) else list(free)
    source = candidates.pop(0) if source is None else source
    target = candidates.pop(0) if target is None else target
    if table.header or (source, target) != (0, 1):
        names = f"{excerpt(table.name(source))} and {excerpt(table.name(target))}"
        table.remark(f"{names} are read as the ends of each edge")
    return source, target


def _holds_times(table: Table, column: int) -> bool:
    return table.sample(column).str.contains(_TIME).all()


def _unnamed_weight(table: Table, options: ReadOptions) -> int | None:
    """Take a third column without a name as the weight, unless it holds times or words."""
    cells = table.sample(2)
    if _holds_times(table, 2):
        return None
    if cells.str.contains(r"^[-+−.]*\d[-+\d.,eE\s]*$").sum() * 2 >= len(cells):
        table.remark("column 3 is read as weights")
        return 2
    if options.chooses_ends:
        return None
    raise ReadError(
        f"{table.place(table.column(2).is_not_null())}: the third cell, {excerpt(cells[0])}, "
        f"is no weight, so it is unclear which two cells are the nodes. {_CHOOSE}"
    )


def _refuse_other_shapes(table: Table) -> None:
    """Refuse adjacency lists and matrices, whose first two columns would pass for edges."""
    if table.width > 3 and list(table.header[1:]) == table.column(0).head(table.width).to_list():
        raise ReadError(f"{table.path.name} is an adjacency matrix. Save it with one edge a row.")
    if table.header or table.width < 4:
        return
    sizes = table.rows["cells"].list.drop_nulls().list.len()
    if table.width > 4 or sizes.n_unique() > 1:
        raise ReadError(
            f"{table.place(sizes == sizes.max())}: a row of {sizes.max()!s} cells is no edge; this "
            f"may be a matrix, an adjacency list or a list of hyperedges. {_CHOOSE}"
        )
