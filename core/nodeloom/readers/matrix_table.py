"""Tables that are matrices, with names along the top, down the side, both or neither."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from nodeloom.readers.numbers import read_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.roles import column_for
from nodeloom.readers.rows import EdgeRows, typed_keys
from nodeloom.readers.table import Table

_CELLS = pl.col("cells")
_NO_EDGE = ["0", "-", "NA"]


def has_margins(table: Table) -> bool:
    """Say whether the first row and the first column name the same nodes."""
    top = table.header[1:]
    return len(top) == len(table.rows) > 1 and set(top) == set(table.column(0))


def looks_like_matrix(table: Table) -> bool:
    """Say whether a table is all numbers, and such that its first two make no list of edges."""
    if min(len(table.rows), table.width) < 3 or column_for("weight", table.header[:4]) is not None:
        return False
    rows = table.rows["cells"].head(100_000 // table.width + 3)
    if not table.header and rows.list.drop_nulls().list.len().min() != table.width:
        return False
    side = _has_side(table, len(rows))
    cells = rows.list.gather(list(range(side, table.width)), null_on_oob=True).explode()
    numbers = cells.replace(_NO_EDGE, "0").fill_null("0").cast(pl.Float64, strict=False)
    if numbers.has_nulls() or table.width - side < 3:
        return False
    values = numbers.to_numpy().reshape(len(rows), -1)
    if table.width - side == len(table.rows) and not (
        values.diagonal().any() and (table.header or side or table.width < 5)
    ):
        return True
    # At most one end of an edge list is so often node 0, and neither is only ever 0 or 1.
    sparse = len(rows) > 9 and (values[:, :2] == 0).mean(axis=0).min() > 0.5
    return bool(sparse or np.isin(values, (0, 1)).all())


def read_matrix(table: Table, options: ReadOptions) -> tuple[EdgeRows, pl.Series]:
    """Return the cells that are not zero, and the keys of all rows and columns."""
    n_rows, side = len(table.rows), _has_side(table)
    n_columns = table.width - side
    names = pl.Series(np.arange(max(n_rows, table.width))).cast(pl.String)
    sources = table.column(0) if side else names[:n_rows]
    targets = pl.Series(table.header[side:], dtype=pl.String) if table.header else names[:n_columns]
    if n_rows == n_columns and not side:
        sources = targets
    elif n_rows == n_columns and (not table.header or _as_r_names(sources) == _as_r_names(targets)):
        targets = sources
    typed = options.kind == "typed" or set(sources) != set(targets)
    if typed:
        sources, targets = typed_keys("row", sources), typed_keys("column", targets)
    cells = table.rows.select("line", row=pl.int_range(n_rows), cells=_CELLS.list.slice(int(side)))
    cells = cells.explode("cells").with_columns(column=pl.int_range(pl.len()).over("row"))
    cells = cells.filter(_CELLS.is_not_null() & ~_CELLS.is_in(_NO_EDGE))
    weights = read_weights(replace(table, rows=cells.with_columns(pl.concat_list("cells"))), 0)
    frame = cells.select(
        "line",
        end0=sources.gather(cells["row"]),
        end1=targets.gather(cells["column"]),
        weight=weights,
    ).filter(pl.col("weight") != 0)
    back = frame.select(end0="end1", end1="end0", weight="weight")
    one_way = not typed and len(frame.join(back, on=back.columns, how="anti")) > 0
    return EdgeRows(frame.with_columns(one_way=one_way), typed), pl.concat([sources, targets])


def _has_side(table: Table, n_rows: int | None = None) -> bool:
    """Say whether the first column names the rows, going by the first `n_rows`."""
    if not table.header:
        return not table.holds_numbers(0)
    if not (table.header[0] and table.holds_numbers(0)):
        return True
    names = table.rows["cells"][:n_rows].list.first()
    return table.width != len(table.rows) and names.is_unique().all()


def _as_r_names(names: pl.Series) -> list[str]:
    """R writes the row `1` as the column `X1`, and `Red Oak` as `Red.Oak`."""
    return [re.sub(r"^X(?=\d)|\W", "", name or "") for name in names]
