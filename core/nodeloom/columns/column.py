"""One column of the node table, and its forms for sorting, filtering, showing and writing."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.nodes import Categories
from nodeloom.network.times import format_time
from nodeloom.utils.arrays import Indices, Texts
from nodeloom.utils.notes import Note

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Column:
    """A value for each node: texts (None if missing), `Categories`, or numbers (NaN if missing).

    `notes` say how the values were obtained, and `footnote` is the gist of that for a legend. The
    derived forms are cached, and take long enough on a large network to belong on a worker.
    Numbers that are `dated` are seconds since 1970, and are shown and written as dates.
    """

    values: Categories | NDArray[Any]
    notes: tuple[Note, ...] = ()
    footnote: str = ""
    dated: bool = False

    @property
    def holds_numbers(self) -> bool:
        """Whether `values` themselves are numbers. Texts may still spell some: see `numbers`."""
        return isinstance(self.values, np.ndarray) and self.values.dtype != object

    @cached_property
    def series(self) -> "pl.Series":
        """The values as they are stored, with null where missing. Attributes are text."""
        import polars as pl

        from nodeloom.exporters.columns import unicode_series

        values = self.values
        if isinstance(values, Categories):
            names = unicode_series(np.array([None, *values.names], object))
            return names.gather(values.codes + 1)
        return pl.Series(values, nan_to_null=True) if self.holds_numbers else unicode_series(values)

    @cached_property
    def numbers(self) -> NDArray[Any] | None:
        """The values as numbers, with NaN where missing; or None unless all of them are."""
        from nodeloom.columns.collation import as_numbers

        if isinstance(self.values, Categories):
            return None
        return self.values if self.holds_numbers else as_numbers(self.series)

    def order(self, descending: bool = False) -> Indices:
        """Return the nodes in the natural order of their values, with missing ones last."""
        from nodeloom.columns.collation import sort_order

        return sort_order(self.series, descending)

    def text(self, node: int) -> str:
        """Format one value for display: numbers to about four significant digits."""
        if isinstance(self.values, Categories):
            code = self.values.codes[node]
            return self.values.names[code] if code >= 0 else ""
        value = self.values[node]
        if not self.holds_numbers:
            return value or ""
        if np.isnan(value):
            return ""
        if self.dated:
            return format_time(value, dated=True)
        is_whole = abs(value) < 1e15 and (value % 1 == 0 or abs(value) >= 1000)
        return f"{value:,.0f}" if is_whole else f"{value:.4g}"

    def texts(self, rows: Indices | slice = slice(None)) -> Texts:
        """Return the values of some nodes in full, as the texts of an attribute."""
        values = self.values
        if isinstance(values, Categories):
            return Categories(values.names, values.codes[rows]).texts()
        if not self.holds_numbers:
            return values[rows]
        distinct, codes = np.unique(values[rows], return_inverse=True)
        write = partial(format_time, dated=True) if self.dated else str
        return np.array([None if np.isnan(n) else write(n) for n in distinct], object)[codes]
