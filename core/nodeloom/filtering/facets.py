"""What a control shows of its column: a histogram or the categories, with counts."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.filtering.conditions import classes_of, keys_of
from nodeloom.filtering.edge_columns import EdgeColumns
from nodeloom.filtering.tables import holds_dates, table_of
from nodeloom.network.filter import TIME, Contains, OneOf, Range, Subject
from nodeloom.network.part import Part
from nodeloom.utils.arrays import Offsets, Weights

MAX_LISTED = 1000
_MAX_BINS = 60
# So few texts are categories even if none repeats.
_FEW = 20
# Widths of bins of dates, in numpy's units, from the finest.
_CALENDAR = {
    "s": (1, 5, 15),
    "m": (1, 5, 15),
    "h": (1, 3, 6),
    "D": (1, 2, 7),
    "M": (1, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50),
}


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bin `i` runs from `lows[i]` to `highs[i]`: `totals[i]`, or `kept[i]` in the part."""

    lows: Weights
    highs: Weights
    totals: Offsets
    kept: Offsets
    dated: bool


@dataclass(frozen=True, eq=False)
class Counts:
    """The commonest `values`, each with its total and how many of those pass. None is no value."""

    values: list[str | None]
    totals: Offsets
    kept: Offsets
    n_unlisted: int


Facet: TypeAlias = Histogram | Counts

# The lows and highs of a column's bins, each row's bin, and each bin's size. One bin is for NaN.
_bins: WeakKeyDictionary[Column, tuple[Weights, Weights, NDArray[np.uint8], Offsets]]
_bins = WeakKeyDictionary()


def condition_for(
    columns: NodeColumns, subject: Subject, key: str
) -> Generator[float, None, Range | OneOf | Contains]:
    """Return an empty condition of the kind that suits a column's values."""
    table = table_of(columns, subject)
    if subject == "nodes" and not columns.is_ready(key):
        return Range(column=key)
    column = yield from table.compute(key)
    if key not in ("id", "source", "target"):
        if column.numbers is not None:
            return Range(column=key, of=subject)
        n_values = len(classes_of(table, key, column).names) - 1
        repeats = n_values <= _FEW or 2 * n_values <= column.series.count()
        if not isinstance(column.values, np.ndarray) or (repeats and n_values <= MAX_LISTED):
            return OneOf(column=key, of=subject)
    return Contains(column=key, of=subject)


def facet_of(
    condition: Range | OneOf, columns: NodeColumns, part: Part | None
) -> Generator[float, None, Facet | None]:
    """Count a condition's column in the whole and in the `part`. None if it has no numbers to bin.

    Times count each occurrence of an edge.
    """
    table = table_of(columns, condition.of, by_occurrence=condition.column == TIME)
    (key,) = keys_of(condition, table)
    column = yield from table.compute(key)
    kept = None if part is None else part.nodes
    if part and isinstance(table, EdgeColumns):
        kept = part.edges if table.edges is None else part.edges[table.edges]
        if table.edges is not None and part.repeats is not None:
            kept[len(kept) - len(part.repeats) :] &= part.repeats
    if isinstance(condition, OneOf):
        classes = classes_of(table, key, column)
        totals = classes.count()
        used = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        listed, n_unlisted = used[:MAX_LISTED], len(used[MAX_LISTED:])
        values = classes.names.gather(listed).to_list()
        return Counts(values, totals[listed], classes.count(kept)[listed], n_unlisted)
    if column not in _bins:
        if column.numbers is None or not np.isfinite(column.numbers).any():
            return None
        _bins[column] = _bin(column.numbers, holds_dates(table, key))
    lows, highs, codes, totals = _bins[column]
    passing = totals if kept is None else np.bincount(codes.compress(kept), minlength=len(totals))
    return Histogram(lows, highs, totals[:-1], passing[:-1], holds_dates(table, key))


def _bin(values: NDArray[Any], dated: bool) -> tuple[Weights, Weights, NDArray[np.uint8], Offsets]:
    is_known = np.isfinite(values)
    known = values.compress(is_known)
    are_whole = not dated and bool((known == np.rint(known)).all()) and np.abs(known).max() < 1e15
    cuts = _calendar_cuts(known.min(), known.max()) if dated else _number_cuts(known, are_whole)
    lows, highs = cuts[:-1], np.nextafter(cuts[1:], -np.inf) if dated else cuts[1:] - are_whole
    codes = np.searchsorted(cuts[1:-1], values, "right").astype(np.uint8)
    codes[~is_known] = len(lows)
    return lows, highs, codes, np.bincount(codes, minlength=len(lows) + 1)


def _number_cuts(values: NDArray[Any], are_whole: bool) -> Weights:
    """Return round cuts around all values: even, or growing where there is a long tail.

    >>> _number_cuts(np.array([1, 2, 2, 3]), True).tolist()
    [1.0, 2.0, 3.0, 4.0]
    """
    low, high = float(values.min()), float(values.max())
    positive = values.compress(values > 0)
    has_tail = low >= 0 and len(positive) and high - low > 20 * (np.median(values) - low)
    if has_tail and high > _MAX_BINS * positive.min():
        powers = np.arange(np.floor(np.log10(positive.min())), np.log10(high) + 1)[-_MAX_BINS:]
        series = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 2, 5), (1,)
        digits = next(one for one in series if len(one) * len(powers) <= _MAX_BINS)
        cuts = np.r_[0, np.outer(10**powers, digits).ravel(), 10 ** (powers[-1] + 1)]
    else:
        finest = max((high - low) / _MAX_BINS, are_whole) or abs(low) or 1
        power = 10 ** np.floor(np.log10(finest))
        step = next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= finest)
        cuts = (low // step + np.arange(-1, _MAX_BINS + 4)) * step
    # Round through text, so that 3 * 0.1 becomes 0.3.
    cuts = np.array([float(f"{cut:.15g}") for cut in cuts])
    cuts = np.unique(np.ceil(cuts) if are_whole else cuts)
    first, last = np.searchsorted(cuts, (low, high), "right")
    cuts = cuts[max(first - 1, 0) : last + 1]
    # Rounding merges the cuts between numbers that differ only past their 15th digit.
    is_covered = len(cuts) > 1 and cuts[0] <= low and high < cuts[-1]
    return cuts if is_covered else np.array([low, high + are_whole])


def _calendar_cuts(low: float, high: float) -> Weights:
    """Return cuts at the starts of years, months, days or less, around two times."""
    ends = np.floor([low, high]).astype(np.int64).astype("datetime64[s]")
    for unit, step in ((unit, step) for unit, steps in _CALENDAR.items() for step in steps):
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64) // step
        if last - first < _MAX_BINS:
            break
    cuts = (np.arange(first, last + 2) * step).astype(f"datetime64[{unit}]")
    return cuts.astype("datetime64[s]").astype(np.int64).astype(np.float64)
