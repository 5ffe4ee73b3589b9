"""Parsing weights and times, in the many notations that people and programs use."""

from collections.abc import Callable, Sequence

import polars as pl

from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.categorical import factorize
from nodeloom.readers.checks import MAX_WEIGHT, name_list
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.tabular.cells import MISSING
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt

_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
# In 1,234 or 1.234, the mark may be a thousands separator or a decimal point.
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# ISO formats are tried first, since the regular expression is several times slower.
_ISO = ("%Y-%m-%d", *(f"%Y-%m-%d{mark}%H:%M:%S%.f{zone}" for mark in "T " for zone in ("", "%#z")))
_TIME_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?<date>.+?)"
    r"(?:(?:T|,? +)(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:\.\d+)?))?"
    r" *(?<half>[ap]m)? *(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?"
    r"(?: \([a-z]+\))?)?$"
)
_UNAMBIGUOUS_DATES = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y")
# A column uses one of these orders throughout, and its dates together must show which.
_DATE_ORDERS = (("%d-%m-%Y", "%d-%m-%y"), ("%m-%d-%Y", "%m-%d-%y"), ("%y-%m-%d",))
_DIRECTED = (
    "directed|orienté|dirigé|dirigid[oa]|direcionad[oa]|gerichtet|orientato|ориентированн.+|有向的?"
)
DIRECTION_WORD = rf"(?i)^((un|no[nt]?|não|не)?[ -]?({_DIRECTED})|mutual|[无無]向的?)$"
DIRECTION = rf"{DIRECTION_WORD}|^(true|false|yes|no|[01])$"
_TIME_ADVICE = "Write it like 2024-03-31 or 2024-03-31 14:05, or as a number."


def without_missing(raw: pl.Series) -> pl.Series:
    """Turn NaN, and markers such as `NA` and `-`, into null."""
    if raw.dtype != pl.String:
        return raw.fill_nan(None) if raw.dtype.is_float() else raw
    missing = raw.is_in(MISSING).fill_null(False)
    return raw.set(missing, None) if missing.any() else raw


def read_weights(table: Table, column: int, wanted: pl.Series | bool = True) -> pl.Series:
    """Parse a column as finite weights. A missing one is 1, with a note in `wanted` rows."""
    raw = without_missing(table.column(column))
    weights = raw.cast(pl.Float64, strict=False)
    if weights.null_count() > raw.null_count() or table.separator == ";":
        weights = _normalise_numbers(table, raw).cast(pl.Float64, strict=False)
    lines = table.rows["line"]
    _check_weights(raw, weights, lambda row: f"{table.source}, line {lines[row]}", "file")
    table.note_rows(raw.is_null() & wanted, "missing-weights", "without a weight given 1")
    return weights.fill_null(1.0)


def split_lists(cells: pl.Series, separator: str) -> pl.Series:
    """Split cells such as `a; b` or `['a', 'b']`. An empty cell gives an empty list."""
    cells = cells.fill_null("")
    if (is_bracketed := cells.str.contains(r"^[\[{].*[\]}]$")).any():
        bare = cells.str.replace_all(r"""^[\[{] *['"]?|['"]? *[\]}]$""", "")
        cells = bare.str.replace_all(r"""['"], *['"]""", separator).zip_with(is_bracketed, cells)
    item = pl.element().str.strip_chars()
    return cells.str.split(separator).list.eval(item.filter(item != ""))


def read_directions(table: Table, column: int) -> pl.Series:
    """Return whether each row is directed, from Gephi's words for it. Null if the cell is empty."""
    words = table.column(column)
    if (unknown := ~words.str.contains(DIRECTION).fill_null(True)).any():
        raise ReadError(
            f"{table.location(unknown)}: {excerpt(words.filter(unknown)[0].lower())} is no "
            "direction. Write directed or undirected."
        )
    return words.str.contains(f"(?i)^({_DIRECTED}|true|yes|1)$")


def chosen_weight(source: str, names: Sequence[str], options: ReadOptions) -> str | None:
    """Return the attribute in `names` that the user chose as the weight. Raise if it is absent."""
    if options.weight_column is None or not options.weighted:
        return None
    wanted = str(options.weight_column)
    for name in (wanted, *(name for name in names if name.lower() == wanted.lower())):
        if name in names:
            return name
    advice = f"Name one of: {name_list(names)}." if names else "They have none; leave it out."
    raise ReadError(f"{source}: no edge has the attribute {excerpt(wanted)}. {advice}")


def parse_weights(raw: pl.Series, where: Callable[[int], str]) -> pl.Series:
    """Parse text or numbers as finite weights, 1 where missing. `where` gives a row's location."""
    raw = without_missing(raw)
    weights = to_numbers(raw)
    _check_weights(raw, weights, where, "network")
    return weights.fill_null(1.0).alias("weight")


def to_numbers(raw: pl.Series) -> pl.Series:
    """Cast text or numbers to Float64. Text that is no number becomes null."""
    if raw.dtype != pl.String:
        return raw.cast(pl.Float64)
    numbers = raw.cast(pl.Float64, strict=False)
    if numbers.null_count() == raw.null_count():
        return numbers
    # Also accept padding and booleans, as Python's float() does.
    plain = raw.str.strip_chars().replace({"True": "1", "False": "0"})
    return plain.cast(pl.Float64, strict=False)


def _check_weights(
    raw: pl.Series, weights: pl.Series, where: Callable[[int], str], noun: str
) -> None:
    """Raise for a `raw` value that gave no finite weight. `where` gives a row's location."""
    bad = raw.is_not_null() & ~(weights.abs() <= MAX_WEIGHT).fill_null(False)
    if bad.any():
        row = bad.arg_true()[0]
        cause = "is too large" if abs(weights[row] or 0) > MAX_WEIGHT else "is not a number"
        raise WeightError(
            f"{where(row)}: the weight {excerpt(str(raw[row]))} {cause}. Mend it, or open the "
            f"{noun} as unweighted."
        )


def _normalise_numbers(table: Table, raw: pl.Series) -> pl.Series:
    """Rewrite numbers with a decimal point and no grouping. The whole column shows the locale."""
    text = raw.str.normalize("NFKC").str.replace("−", "-")
    text = text.str.replace_all(r"(\d)[\s'’](\d{3})", "$1$2")
    is_ambiguous = text.str.contains(_AMBIGUOUS)
    clear = text.filter(~is_ambiguous)
    comma_groups = clear.str.contains(_COMMA_GROUPS)
    point_groups = clear.str.contains(_POINT_GROUPS)
    decimal_comma = (point_groups | (clear.str.contains(r"\d,\d") & ~comma_groups)).any()
    decimal_point = (comma_groups | (clear.str.contains(r"\d\.\d") & ~point_groups)).any()
    unsettled = (is_ambiguous & text.str.contains(",")).fill_null(False)
    # Semicolon-separated files often come from locales in which a point groups thousands.
    if table.separator == ";" and clear.count():
        unsettled = is_ambiguous.fill_null(False)
    if decimal_comma == decimal_point and unsettled.any():
        raise WeightError(
            f"{table.location(unsettled)}: in the weight {excerpt(raw.filter(unsettled)[0])}, the "
            "mark may set off thousands or decimals. Write it as 1234 or as 1.2340, or open the "
            "file as unweighted."
        )
    mark = "." if decimal_comma and not decimal_point else ","
    is_grouped = text.str.contains(_POINT_GROUPS if mark == "." else _COMMA_GROUPS).fill_null(False)
    ungrouped = text.str.replace_all(mark, "", literal=True).zip_with(is_grouped, text)
    return ungrouped.str.replace(",", ".")


def edge_times(table: Table, options: ReadOptions) -> pl.Series | None:
    """Return the time column as numbers that order the edges, if there is one.

    Training needs no times, so a parse error is only noted unless the user chose the column.
    """
    column = table.column_with("time")
    if column is None:
        return None
    try:
        times = _parse_times(table, table.column(column))
    except ReadError as error:
        if options.time_column is not None:
            raise
        table.notes.append(Note("times-dropped", f"{error} Until then, the edges have no times."))
        return None
    return times if times.count() else None


def _parse_times(table: Table, raw: pl.Series) -> pl.Series:
    """Return numbers as they are, and dates as seconds since 1970. The default zone is UTC."""
    raw = without_missing(raw)
    numbers = raw.cast(pl.Float64, strict=False)
    if numbers.is_finite().sum() == raw.count():
        return numbers
    for pattern in _ISO:
        if _seconds(raw.drop_nulls().head(20), pattern).has_nulls():
            continue
        if (seconds := _seconds(raw, pattern)).count() == raw.count():
            return seconds

    def refuse(text: str, problem: str) -> ReadError:
        where = table.location(raw.eq_missing(text))
        return ReadError(f"{where}: the time {excerpt(text)} {problem}. {_TIME_ADVICE}")

    texts, rows = factorize(raw)
    candidates = _parse_in_all_orders(texts)
    best = max(candidates, key=pl.Series.count)
    if best.has_nulls():
        # If most values are numbers, report the one that is not.
        are_numbers = texts.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        bad = ~are_numbers if are_numbers.sum() > best.count() else best.is_null()
        raise refuse(texts.filter(bad)[0], "is no date or number like the others")
    for other in candidates:
        if not other.has_nulls() and (differs := other != best).any():
            problem = "is ambiguous: no date in its column shows the order of day, month and year"
            raise refuse(texts.filter(differs)[0], problem)
    # A missing time has the code -1, which picks the appended null.
    return best.extend_constant(None, 1).gather(rows)


def _parse_in_all_orders(texts: pl.Series) -> list[pl.Series]:
    """Parse the texts once for each order of day, month and year. A misfit becomes null."""
    parts = texts.str.extract_groups(_TIME_PARTS).struct.unnest()
    # Many timestamps share a date, so parse each distinct date once.
    days, day = factorize(parts["date"].fill_null(""))
    dates = (
        days.str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        .str.replace_all(r"[-/., ]+", "-")
        .str.replace(r"^(\d{4}-\d\d?)$", "${1}-1")
        .str.replace(r"^([A-Za-z]+-\d{4})$", "1-$1")
    )

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = (part("hour") % 12 + 12 * (half == "pm").cast(pl.Int8)).fill_null(part("hour"))
    zone_sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    zone = zone_sign * (60 * part("hours") + part("minutes"))
    clock = parts.select(60 * (60 * hour + part("minute") - zone) + part("second")).to_series()
    # Every locale that separates dates with dots puts the day first.
    orders = _DATE_ORDERS[:1] if days.str.contains(r"^\d+\.\d+\.").all() else _DATE_ORDERS
    unambiguous = [_seconds(dates, form) for form in _UNAMBIGUOUS_DATES]
    attempts = ([*unambiguous, *(_seconds(dates, form) for form in order)] for order in orders)
    return [pl.select(pl.coalesce(forms)).to_series().gather(day) + clock for forms in attempts]


def _seconds(texts: pl.Series, pattern: str) -> pl.Series:
    moments = texts.str.to_datetime(pattern, time_unit="ms", strict=False)
    # %Y would accept the 3 of 3/4/21 as a year.
    return (moments.dt.epoch("ms") / 1000).set((moments.dt.year() < 1000).fill_null(True), None)
