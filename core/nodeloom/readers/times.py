"""Times, as people write them. They become numbers that put the edges in order."""

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.cells import MISSING
from nodeloom.readers.numbering import number
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.table import Table
from nodeloom.wording import excerpt

# What programs write. These need no pattern, which is several times slower.
_ISO = ("%Y-%m-%d", *(f"%Y-%m-%d{mark}%H:%M:%S%.f{zone}" for mark in "T " for zone in ("", "%#z")))
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?<date>.+?)"
    r"(?:(?:T|,? +)(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)(?::(?<second>[0-6]\d(?:\.\d+)?))?"
    r" *(?<half>[ap]m)? *(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?"
    r"(?: \([a-z]+\))?)?$"
)
_CLEAR = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y")
# A column keeps to one of these orders, and its dates as a whole must show which.
_ORDERS = (("%d-%m-%Y", "%d-%m-%y"), ("%m-%d-%Y", "%m-%d-%y"), ("%y-%m-%d",))
_CURE = "Write it like 2024-03-31 or 2024-03-31 14:05, or as a number."


def edge_times(table: Table, options: ReadOptions) -> pl.Series | None:
    """Return the time column, if there is one.

    Training needs no times, so a fault in a column that the user did not choose is only noted.
    """
    column = table.column_with("time")
    if column is None:
        return None
    try:
        times = _read(table, table.column(column))
    except ReadError as error:
        if options.time_column is not None:
            raise
        table.notes.append(f"{error} Until then, the edges have no times.")
        return None
    return times if times.count() else None


def _read(table: Table, written: pl.Series) -> pl.Series:
    """Return numbers as they are, and dates as seconds since 1970. The default zone is UTC."""
    written = written.set(written.is_in(MISSING).fill_null(False), None)
    numbers = written.cast(pl.Float64, strict=False)
    if numbers.is_finite().sum() == written.count():
        return numbers
    for form in _ISO:
        if _seconds(written.drop_nulls().head(20), form).has_nulls():
            continue
        if (seconds := _seconds(written, form)).count() == written.count():
            return seconds

    def refuse(text: str, fault: str) -> ReadError:
        place = table.place(written.eq_missing(text))
        return ReadError(f"{place}: the time {excerpt(text)} {fault}. {_CURE}")

    texts, rows = number(written)
    readings = _readings(texts)
    best = max(readings, key=pl.Series.count)
    if best.has_nulls():
        # Among numbers, the stray word is the fault.
        are_numbers = texts.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        bad = ~are_numbers if are_numbers.sum() > best.count() else best.is_null()
        raise refuse(texts.filter(bad)[0], "is no date or number like the others")
    for other in readings:
        if not other.has_nulls() and (differs := other != best).any():
            fault = "is ambiguous: no date in its column shows the order of day, month and year"
            raise refuse(texts.filter(differs)[0], fault)
    # A missing time has the row -1.
    return best.extend_constant(None, 1).gather(rows)


def _readings(texts: pl.Series) -> list[pl.Series]:
    """Read the texts in each order of day, month and year. What does not fit one is null."""
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    # Many moments share a day, which is then parsed once.
    days, day = number(parts["date"].fill_null(""))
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
    ahead = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    zone = ahead * (60 * part("hours") + part("minutes"))
    clock = parts.select(60 * (60 * hour + part("minute") - zone) + part("second")).to_series()
    # With points, the day comes first wherever they are used.
    orders = _ORDERS[:1] if days.str.contains(r"^\d+\.\d+\.").all() else _ORDERS
    clear = [_seconds(dates, form) for form in _CLEAR]
    return [
        pl.select(pl.coalesce(*clear, *(_seconds(dates, form) for form in order)))
        .to_series()
        .gather(day)
        + clock
        for order in orders
    ]


def _seconds(texts: pl.Series, form: str) -> pl.Series:
    moments = texts.str.to_datetime(form, time_unit="ms", strict=False)
    # %Y takes the 3 of 3/4/21 for a year.
    return (moments.dt.epoch("ms") / 1000).set((moments.dt.year() < 1000).fill_null(True), None)
