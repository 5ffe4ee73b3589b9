"""What a table's values say about its columns: their kind, and how two columns of ids relate."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from nodeloom.readers.tabular.cells import DATE, MISSING
from nodeloom.readers.tabular.table import Table
from nodeloom.readers.tabular.values import split_lists
from nodeloom.utils.arrays import Offsets

# A date, a time of day, or a Unix time in seconds or milliseconds between 1989 and 2033.
_TIME = rf"^{DATE}" + r"|^\d\d?:\d\d(:\d\d)?$|^([6-9]\d{8}|1\d{9})(\d{3}|\.\d+)?$"
_INTEGER = r"^\d{1,18}(\.0)?$|^\d\.\d{18}e\+\d\d$"
_NUMBER = r"^[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?%?$"
_SPREAD_ROWS = 20_000
# Below this many rows, a pattern in the values may be chance.
FEW_ROWS = 20


def holds_times(table: Table, column: int) -> bool:
    return table.all_match(column, _TIME)


def holds_integers(table: Table, column: int) -> bool:
    return table.all_match(column, _INTEGER)


def holds_quantities(table: Table, column: int) -> bool:
    """True for numbers of which some are fractions or negative, as ids are not."""
    is_numeric = table.all_match(column, _NUMBER)
    return is_numeric and not table.all_match(column, rf"{_INTEGER}|^\d+$|^-(1|\d{(9,)})$|E\+\d\d$")


def is_categorical(table: Table, column: int) -> bool:
    """True if a column's values repeat, or are too few to tell."""
    values = table.sample(column)
    return len(values) > 0 and (len(values) < FEW_ROWS or values.n_unique() < 0.9 * len(values))


def is_key(table: Table, column: int) -> bool:
    """True if each row has a value of its own."""
    sample = table.sample(column)
    return sample.n_unique() == len(sample) and table.column(column).head(200_000).is_unique().all()


class Overlaps:
    """Compares the sets of values in a table's columns, on rows from all over the table."""

    def __init__(self, table: Table) -> None:
        rows = table.spread(_SPREAD_ROWS)

        @cache
        def distinct(column: int) -> pl.Series:
            values = rows.list.get(column, null_on_oob=True).drop_nulls().unique()
            return values.filter(~values.is_in(MISSING)).str.strip_suffix(".0")

        self.distinct = distinct

    def size(self, column: int) -> int:
        return len(self.distinct(column))

    def n_shared(self, one: int, other: int) -> int:
        return int(self.distinct(one).is_in(self.distinct(other).implode()).sum())

    def jaccard(self, one: int, other: int) -> float:
        n_shared = self.n_shared(one, other)
        return n_shared / max(self.size(one) + self.size(other) - n_shared, 1)

    def is_dense(self, column: int) -> bool:
        """True for numbers that fill their range, and so match other numbers by chance."""
        numbers = self.distinct(column).cast(pl.Int64, strict=False).drop_nulls().to_numpy()
        return len(numbers) * 2 > self.size(column) and 50 * len(numbers) > np.ptp(numbers)


@dataclass(frozen=True)
class Numbering:
    """Whether two columns of integers number the same nodes, or each its own.

    `restarts` says that each fills a range from 0 or 1, and that the two differ in length, and
    `may_restart` that they differ so, and would have numbers in common anyway.
    `is_shared` says that rows avoid, or mirror, each other's numbers as only one numbering would,
    and `is_ordered` that the same end is always the smaller, as in half of a matrix.
    """

    restarts: bool
    may_restart: bool
    is_shared: bool
    is_ordered: bool


def numbered_ends(table: Table, rows: pl.Series) -> tuple[Offsets, Offsets]:
    """Return the sources and the targets in some of a table's rows, where both are integers."""
    if table.layout == "neighbours":
        ends = pl.DataFrame({"a": rows.list.first(), "b": rows.list.slice(1)}).explode("b")
    else:
        ends = pl.DataFrame({str(at): rows.list.get(at, null_on_oob=True) for at in table.ends})
    sources, targets = ends.cast(pl.Int64, strict=False).drop_nulls()
    return sources.to_numpy(), targets.to_numpy()


def numbering(table: Table) -> Numbering:
    sources, targets = numbered_ends(table, table.rows["cells"])
    size = int(max(sources.max(initial=0), targets.max(initial=0))) + 1
    if (
        len(sources) == 0
        or min(sources.min(), targets.min()) < 0
        or size > 1000 * len(sources) + 10**6
    ):
        return Numbering(False, False, False, False)
    degrees = [np.bincount(ids, minlength=size) for ids in (sources, targets)]
    # Between two numberings, a row such as `7,7` occurs by chance, and `8,7` is no mirror of `7,8`.
    n_loops = int((sources == targets).sum())
    expected = float(np.minimum(degrees[0] * (degrees[1] / len(sources)), 1).sum())
    others = np.flatnonzero(sources != targets)[:: len(sources) // 2000 + 1]
    mirrors = pl.Series(targets[others] * size + sources[others])
    keys = pl.Series(sources * size + targets)
    n_mirrored = keys.filter(keys.is_in(mirrors.implode())).n_unique()
    density = len(sources) / np.count_nonzero(degrees[0]) / np.count_nonzero(degrees[1])
    is_ordered = len(others) > FEW_ROWS and len(set(sources[others] < targets[others])) == 1
    is_shared = (n_loops == 0 and expected > 5) or n_mirrored > len(others) * (
        0.2 + 3 * density
    ) + 2
    lengths = [int(ids.max()) + 1 - int(ids.min()) for ids in (sources, targets)]
    filled = min(np.count_nonzero(d) / n for d, n in zip(degrees, lengths, strict=True))
    start, differ = max(sources.min(), targets.min()), min(lengths) < 0.9 * max(lengths)
    may_restart = differ and expected > 0
    return Numbering(
        bool(differ and filled >= 0.9 and start <= 1),
        bool(may_restart),
        bool(is_shared),
        is_ordered,
    )


def list_separator(table: Table, column: int, nodes: pl.Series | None = None) -> str | None:
    """Return the separator if a column's cells are lists: of `nodes`, or of items that recur."""
    cells = table.sample(column)
    for separator in ";|,":
        lists = cells.filter(cells.str.contains(separator, literal=True))
        if lists.is_empty():
            continue
        if nodes is not None:
            listed = split_lists(lists, separator).explode().unique()
            are_nodes = listed.is_in(nodes.implode()).sum() * 2 > len(listed)
            is_list = (
                are_nodes
                and len(listed) > 1
                and (len(lists) > 1 or len(listed) > 2 or separator != ",")
                and not lists.is_in(nodes.implode()).any()
            )
        else:
            items = split_lists(cells.unique(), separator).explode()
            # Commas also occur in names such as "Oak, red", but then hardly ever twice.
            n_sure = lists.str.contains(r"^\[|,.*," if separator == "," else "").sum()
            # The items of a list also occur in other places than their own, unlike parts of an id.
            firsts = split_lists(cells, separator).list.first()
            later = split_lists(lists, separator).list.slice(1).explode()
            is_list = n_sure * 10 > len(cells) and items.is_duplicated().any()
            is_list &= later.is_in(firsts.implode()).any()
        if is_list:
            return separator
    return None
