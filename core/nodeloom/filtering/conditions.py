"""Which rows of a table meet one condition."""

from collections.abc import Collection, Generator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.columns.collation import fold_text
from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.exporters.columns import unicode_series
from nodeloom.filtering.expression import SqlCondition
from nodeloom.filtering.tables import Table, find_key, names_of
from nodeloom.network.filter import ColumnCondition, Contains, Expression, OneOf, Range
from nodeloom.network.nodes import Categories
from nodeloom.readers.categorical import factorize
from nodeloom.utils.arrays import Indices, Offsets


@dataclass(frozen=True, eq=False)
class Classes:
    """A column as categories: each row has `names[code]`, where the last name is null.

    Where a row may have several, `rows` says whose each of the `codes` is.
    """

    names: pl.Series
    codes: Indices
    rows: Indices | None = None

    def count(self, among: NDArray[np.bool_] | None = None) -> Offsets:
        """Count the rows that have each name: all, or those of a mask."""
        codes = self.codes
        if among is not None:
            codes = codes.compress(among if self.rows is None else among[self.rows])
        return np.bincount(codes, minlength=len(self.names))

    def mask(self, values: Collection[str | None]) -> NDArray[np.bool_]:
        """Mark the rows that have one of the `values`."""
        wanted = pl.Series(list(values), dtype=pl.String).implode()
        has = self.names.is_in(wanted, nulls_equal=True).to_numpy().take(self.codes)
        return has if self.rows is None else np.bincount(self.rows, has) > 0


_classes: WeakKeyDictionary[Column, Classes] = WeakKeyDictionary()
_folded: WeakKeyDictionary[Column, pl.Series] = WeakKeyDictionary()


def classes_of(table: Table, key: str, column: Column) -> Classes:
    """Return the categories of the table's `column` with this key. The result is cached."""
    if column not in _classes:
        values, rows, labels = column.values, None, table.network.nodes.labels
        if isinstance(table, NodeColumns) and key == "label" and labels:
            is_unlabelled = np.bincount(labels.nodes, minlength=table.network.n_nodes) == 0
            rows = np.r_[labels.nodes, np.flatnonzero(is_unlabelled)]
            padding = 0, len(rows) - len(labels.nodes)
            codes = np.pad(labels.classes.codes, padding, constant_values=-1)
            values = Categories(labels.classes.names, codes)
        if isinstance(values, Categories):
            names, codes = unicode_series(np.array(values.names, object)), values.codes
        else:
            names, codes = factorize(column.series.cast(pl.String))
        names = names.extend_constant(None, 1)
        _classes[column] = Classes(names, codes % len(names), rows)
    return _classes[column]


def keys_of(condition: ColumnCondition, table: Table) -> list[str]:
    """Return the keys of the columns that a condition reads, or raise `SettingsError`."""
    if isinstance(condition, Expression):
        return SqlCondition.parse(condition.text, table).keys
    column = condition.column
    return [column if column in names_of(table) else find_key(table, column)]


def match(condition: ColumnCondition, table: Table) -> Generator[float, None, NDArray[np.bool_]]:
    """Mark the rows that meet an active condition, yielding the fraction done."""
    if isinstance(condition, Expression):
        return (yield from SqlCondition.parse(condition.text, table).evaluate(table))
    (key,) = keys_of(condition, table)
    column = yield from table.compute(key)
    match condition:
        case Range(low=low, high=high):
            if (numbers := column.numbers) is None:
                raise SettingsError(f"{names_of(table)[key]} holds text, so it has no range.")
            is_above = numbers >= (-np.inf if low is None else low)
            return is_above if high is None else is_above & (numbers <= high)
        case OneOf(values=values):
            return classes_of(table, key, column).mask(values)
        case Contains(text=text):
            if column not in _folded:
                _folded[column] = fold_text(column.series.cast(pl.String))
            words = fold_text(pl.Series([text.encode(errors="replace").decode()])).item().split()
            found = (_folded[column].str.contains(word, literal=True) for word in words or [""])
            return pl.select(pl.all_horizontal(found)).to_series().fill_null(False).to_numpy()
