"""Missing values among the edge weights of graph files."""

from collections.abc import Callable

import polars as pl

from nodeloom.readers.checks import Source
from nodeloom.readers.tabular.values import parse_weights, without_missing
from nodeloom.utils.text import count


def without_unknown_cells(source: Source, cells: pl.DataFrame) -> pl.DataFrame:
    """A full matrix has a cell for every pair, so a missing value there is no sign of an edge."""
    known = cells.filter(without_missing(cells["weight"]).is_not_null())
    if n_unknown := len(cells) - len(known):
        source.add_note("missing-cells", f"{count(n_unknown, 'missing value')} read as no edge")
    return known


def edge_weights(source: Source, raw: pl.Series, where: Callable[[int], str]) -> pl.Series:
    """Parse weights. One that is written as missing is 1, with a note. `where` locates a row."""
    if n_missing := raw.count() - without_missing(raw).count():
        source.add_note("missing-weights", f"{count(n_missing, 'missing weight')} read as 1")
    return parse_weights(raw, where)
