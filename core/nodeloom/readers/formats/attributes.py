"""The named values of nodes or edges, gathered one at a time and given back as columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from nodeloom.readers.limits import MOST_COLUMNS
from nodeloom.wording import count

# Columns have a cell for every node, so very many rare attributes would take quadratic memory.
_FREE_CELLS = 10_000_000
_CELLS_PER_VALUE = 20
_COLLECTIONS = (list, tuple, set, frozenset)


class Attributes:
    """Values by name and row. `defaults` stand in where a row has no value."""

    def __init__(self) -> None:
        self.defaults: dict[str, str] = {}
        self._columns: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._columns, *self.defaults]))

    def add(self, row: int, name: str, value: object) -> None:
        """Note a value, or a list of them. A name that a row gives twice makes a list."""
        if value is not None and not (isinstance(value, str) and not value):
            rows, values = self._columns[name]
            rows.append(row)
            values.append(value)

    def update(self, row: int, values: Mapping[Any, Any], but: Iterable[str] = ()) -> None:
        for name, value in values.items():
            if name not in but:
                self.add(row, str(name), value)

    def column(self, name: str, n_rows: int) -> pl.Series:
        """Return text for each row, or lists of text if some row has several values."""
        rows, values = self._columns.get(name, ([], []))
        cells: list[Any] = [self.defaults.get(name)] * n_rows
        if len(set(rows)) == len(rows) and not any(map(_is_several, values)):
            for row, value in zip(rows, values, strict=True):
                cells[row] = str(value)
            return pl.Series(name, cells, pl.String)
        lists: list[list[str]] = [[] for _ in cells]
        for row, value in zip(rows, values, strict=True):
            items = value if _is_several(value) else [value]
            lists[row] += [str(item) for item in items if item is not None]
        default = [self.defaults[name]] if name in self.defaults else []
        return text_lists(name, [each or default for each in lists])

    def text(self, name: str, n_rows: int) -> pl.Series:
        """Return one text for each row."""
        values = self.column(name, n_rows)
        return values.list.join("; ") if values.dtype == pl.List else values

    def frame(self, n_rows: int) -> tuple[pl.DataFrame, list[str]]:
        """Return all columns, and a remark if there were too many to keep."""
        sizes = {name: len(self._columns.get(name, ((), ()))[0]) for name in self.names}
        most = (_FREE_CELLS + _CELLS_PER_VALUE * sum(sizes.values())) // max(n_rows, 1)
        kept = set(sorted(sizes, key=lambda name: -sizes[name])[: min(most, MOST_COLUMNS)])
        frame = pl.DataFrame({name: self.column(name, n_rows) for name in sizes if name in kept})
        n_dropped = len(sizes) - len(kept)
        return frame, [f"{count(n_dropped, 'rare node attribute')} left out"] * bool(n_dropped)


def text_lists(name: str, lists: Sequence[Sequence[str]]) -> pl.Series:
    """Build a column of lists by way of a flat one, which polars does many times faster."""
    if not lists:
        return pl.Series(name, dtype=pl.List(pl.String))
    sizes = pl.Series([len(each) for each in lists], dtype=pl.Int64)
    flat = pl.Series([text for each in lists for text in each], dtype=pl.String)
    rows = pl.DataFrame({"start": sizes.cum_sum() - sizes, "size": sizes})
    pieces = pl.lit(flat).implode().list.slice("start", "size")
    return rows.with_columns(pieces.alias(name))[name]


def _is_several(value: object) -> bool:
    """Say whether this is a set of values; a position or a vector is one value."""
    return isinstance(value, _COLLECTIONS) and not any(isinstance(each, float) for each in value)
