"""Rows that people put around a table's data: units below the header, and totals at the foot."""

import math
import re

import polars as pl

from nodeloom.readers.cells import is_number

_TOTAL = r"(?i)(grand )?(totals?|sum):?"
# A dash or a unit in brackets, which is no column's name.
BARE_UNIT = r"[-–—%#]+|[(\[<][^()\[\]<>]{0,12}[)\]>]"
# Or the name of a data type, as polars and databases print it.
_UNIT = (
    rf"(?i:{BARE_UNIT}|ids?|names?|text|str(ing)?|varchar|int(eger)?(32|64)?|[if](32|64)"
    r"|float(32|64)?|double|number|count|units?)"
)
_FEW = 5


def has_units(cells: pl.Series) -> bool:
    """Say whether the first of the rows below a header gives units or data types, and no data."""
    if len(cells) < 3:
        return False
    row, below = cells.head(1).to_list()[0], cells.slice(1, 1000)
    given = {at: cell for at, cell in enumerate(row[:100]) if cell}
    if any(map(is_number, given.values())):
        return False
    columns = {at: below.list.get(at, null_on_oob=True).drop_nulls() for at in given}
    if any(columns[at].is_in(list(given.values())).any() for at in given):
        return False

    def is_unit(at: int) -> bool:
        if re.fullmatch(_UNIT, given[at]):
            return not columns[at].str.contains(f"^({_UNIT})$").any()
        # Any word will do over numbers, but a lone one may be a node or a faulty weight.
        over_numbers = len(columns[at]) >= _FEW and all(map(is_number, columns[at]))
        return over_numbers and (len(given) > 1 or not any(row[:2]))

    return bool(given) and all(map(is_unit, given))


def first_line_of_totals(rows: pl.DataFrame) -> int | None:
    """Find a spreadsheet's row of sums, which may have footnotes below it."""
    for back, (line, row) in enumerate(rows.tail(_FEW).reverse().iter_rows(), 1):
        is_named = re.fullmatch(_TOTAL, next(filter(None, row), ""))
        if len(row) > 1 and row[1]:
            return line if is_named and _has_a_sum(row, rows["cells"][:-back]) else None
        if len(row) > 2 and is_named:
            return int(line)
    return None


def _has_a_sum(row: list[str | None], above: pl.Series) -> bool:
    """Tell a row of sums, in which ids were added up too, from an edge of a node called Total."""
    numbers = pl.Series(row[:100], dtype=pl.String).cast(pl.Float64, strict=False)
    if len(above) < 2 or numbers.count() != sum(map(bool, row[:100])) - 1:
        return False
    return any(
        math.isclose(number, above.list.get(at, null_on_oob=True).cast(float, strict=False).sum())
        for at, number in enumerate(numbers)
        if number
    )
