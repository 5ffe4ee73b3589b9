"""Weights, as people write numbers."""

from collections.abc import Callable

import polars as pl

from nodeloom.errors import WeightError
from nodeloom.readers.limits import MOST_WEIGHT
from nodeloom.readers.table import Table
from nodeloom.wording import excerpt

_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_OPEN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def read_weights(table: Table, column: int, wanted: pl.Series | bool = True) -> pl.Series:
    """Return a column as finite numbers. An empty cell counts 1, and is noted where `wanted`."""
    written = table.column(column)
    weights = written.cast(pl.Float64, strict=False)
    if weights.null_count() > written.null_count() or table.separator == ";":
        weights = _plain_digits(table, written).cast(pl.Float64, strict=False)
    lines = table.rows["line"]
    check_weights(written, weights, lambda row: f"{table.source}, line {lines[row]}", "file")
    table.note(written.is_null() & wanted, "without a weight given 1")
    return weights.fill_null(1.0)


def check_weights(
    written: pl.Series, weights: pl.Series, where: Callable[[int], str], source: str
) -> None:
    """Refuse what was `written` but gave no finite weight. `where` names a row's place."""
    bad = written.is_not_null() & ~(weights.abs() <= MOST_WEIGHT).fill_null(False)
    if bad.any():
        row = bad.arg_true()[0]
        cause = "is too large" if abs(weights[row] or 0) > MOST_WEIGHT else "is not a number"
        raise WeightError(
            f"{where(row)}: the weight {excerpt(str(written[row]))} {cause}. Mend it, or open the "
            f"{source} as unweighted."
        )


def _plain_digits(table: Table, written: pl.Series) -> pl.Series:
    """Rewrite numbers with a decimal point and no grouping, going by the column as a whole."""
    text = (
        written.str.normalize("NFKC")
        .str.replace("−", "-")
        .str.replace_all(r"(\d)[\s'’](\d{3})", "$1$2")
    )
    is_open = text.str.contains(_OPEN)
    telling = text.filter(~is_open)
    comma_groups, point_groups = (
        telling.str.contains(form) for form in (_COMMA_GROUPS, _POINT_GROUPS)
    )
    decimal_comma = (point_groups | (telling.str.contains(r"\d,\d") & ~comma_groups)).any()
    decimal_point = (comma_groups | (telling.str.contains(r"\d\.\d") & ~point_groups)).any()
    unsettled = (is_open & text.str.contains(",")).fill_null(False)
    # Where semicolons separate, a point among whole numbers may well group thousands.
    if table.separator == ";" and telling.count():
        unsettled = is_open.fill_null(False)
    if decimal_comma == decimal_point and unsettled.any():
        raise WeightError(
            f"{table.place(unsettled)}: in the weight {excerpt(written.filter(unsettled)[0])}, the "
            "mark may set off thousands or decimals. Write it as 1234 or as 1.2340, or open the "
            "file as unweighted."
        )
    grouping, form = (
        (".", _POINT_GROUPS) if decimal_comma and not decimal_point else (",", _COMMA_GROUPS)
    )
    ungrouped = text.str.replace_all(grouping, "", literal=True)
    return ungrouped.zip_with(text.str.contains(form).fill_null(False), text).str.replace(",", ".")
