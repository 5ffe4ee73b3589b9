"""The bounds of a range as text."""

import math

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.network.links import SECONDS_PER_DAY
from nodeloom.network.times import format_time, parse_time
from nodeloom.utils.text import excerpt


def format_bound(value: float, dated: bool, is_high: bool) -> str:
    """Write a bound so that `parse_bound` reads it. A range that ends with a day names that day.

    >>> format_bound(parse_bound("2024-03-31", True, True), True, True)
    '2024-03-31'
    """
    following = math.nextafter(value, math.inf)
    if dated and is_high and following % SECONDS_PER_DAY == 0:
        return format_time(following - SECONDS_PER_DAY, True)
    return format_time(value, dated)


def parse_bound(text: str, dated: bool, is_high: bool) -> float | None:
    """Read a bound, or None for no text. A high one takes in all of its day, month or year."""
    if not (text := text.strip()):
        return None
    try:
        if dated and len(text) in (4, 7, 10) and (len(text) == 4 or text[4] == "-"):
            moment = (np.datetime64(text) + is_high).astype("datetime64[s]").astype(float)
            return math.nextafter(moment, -math.inf) if is_high else float(moment)
        value = parse_time(text) if dated else float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        kind = "date such as 2024-03-31" if dated else "number"
        raise SettingsError(f"{excerpt(text)} is no {kind}. Type one, or nothing for no limit.")
    return value
