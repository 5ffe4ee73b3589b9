"""A filter in a few words, and the bounds of a range as text."""

import math

import numpy as np

from nodeloom.columns.catalogue import ATTRIBUTE
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.filtering.tables import holds_dates, names_of, table_of
from nodeloom.network.attributes import spoken_name
from nodeloom.network.filter import Around, Condition, Contains, Expression, Filter, OneOf, Range
from nodeloom.network.links import SECONDS_PER_DAY
from nodeloom.network.times import format_time, parse_time
from nodeloom.utils.text import count, excerpt, first_few

NO_VALUE = "no value"


def describe(filter: Filter, columns: NodeColumns) -> str:
    """Return the active conditions, as in "country: NO, SE; degree ≥ 3"."""
    parts = [_describe(one, columns) for one in filter.conditions if one.is_active]
    return "; ".join(parts + ["largest component"] * filter.largest_component) or "everything"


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


def _describe(condition: Condition, columns: NodeColumns) -> str:
    if isinstance(condition, Expression):
        return " ".join(condition.text.split())
    if isinstance(condition, Around):
        nodes, steps = condition.nodes, condition.steps
        is_named = len(nodes) == 1 and nodes[0] < columns.network.n_nodes
        name = (
            spoken_name(columns.network.nodes, nodes[0]) if is_named else count(len(nodes), "node")
        )
        return f"{count(steps, 'step')} around {name}" if steps else name
    table, key = table_of(columns, condition.of), condition.column
    name = names_of(table).get(key, key.removeprefix(ATTRIBUTE))
    match condition:
        case OneOf(values=values):
            return f"{name}: {first_few(values, 3, lambda v: NO_VALUE if v is None else v)}"
        case Contains(text=text):
            return f"{name} has {excerpt(text.strip())}"
        case Range():
            dated = holds_dates(table, key)
            low, high = (
                "" if bound is None else format_bound(bound, dated, is_high)
                for bound, is_high in ((condition.low, False), (condition.high, True))
            )
            if low and high:
                return f"{name} {low}" + f" to {high}" * (low != high)
            return f"{name} ≥ {low}" if low else f"{name} ≤ {high}"
