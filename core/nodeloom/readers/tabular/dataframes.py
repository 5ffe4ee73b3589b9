"""Converting data frames and Parquet files to cells of text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.checks import MAX_CELLS, MAX_WEIGHT
from nodeloom.readers.column_names import columns_for
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.rows import HyperedgeRows, RawNetwork
from nodeloom.readers.tabular.cells import Cells, strip_cells


def is_frame(source: object) -> bool:
    """True for a data frame of pandas, polars, Arrow or a compatible library."""
    return hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns")


def read_parquet(file: InputFile) -> Cells | RawNetwork:
    return parquet_cells(file.name, load_parquet(file))


def load_parquet(file: InputFile) -> pl.DataFrame:
    with parquet_errors(file.name):
        scan = pl.scan_parquet(io.BytesIO(file.data))
        n_cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        if n_cells > MAX_CELLS:
            raise ReadError(f"{file.name} is over the limit of {MAX_CELLS:,} cells. Open a part.")
        # Run-length encoded cells take no space in the file, but at least a byte each in memory.
        file.claim(n_cells)
        return scan.collect()


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise ReadError(f"{name} is a damaged Parquet file. Save it again.") from None


def parquet_cells(name: str, frame: pl.DataFrame) -> Cells | RawNetwork:
    # This is the column in which pandas saves an unnamed index.
    return _read_columns(name, frame.drop("__index_level_0__", strict=False).get_columns())


def read_frame(frame: Any, source: str, of_nodes: bool = False) -> Cells | RawNetwork:
    """Convert a data frame that the user passed. `of_nodes` keeps pandas' index as the ids."""
    if not hasattr(frame, "iloc"):
        return _read_columns(source, pl.DataFrame(frame).get_columns(), in_memory=True)
    columns = [_from_pandas(column).alias(str(name)) for name, column in frame.items()]
    index = frame.index
    # An unnamed integer index is just row numbers, except in a node table.
    if any(index.names) or index.dtype.kind not in "iu" or of_nodes:
        for at, name in enumerate(index.names):
            columns.insert(at, _from_pandas(index.get_level_values(at)).alias(str(name or "")))
    return _read_columns(source, columns, in_memory=True)


def _read_columns(
    source: str, columns: list[pl.Series], in_memory: bool = False
) -> Cells | RawNetwork:
    """Read a list column, alone or with weights, as hyperedges. Names 0, 1, ... are no header."""
    names = [column.name for column in columns]
    if not columns:
        raise ReadError(f"{source} has no columns. It needs one edge a row.")
    numbered = all(name.removeprefix("column_") == str(at) for at, name in enumerate(names))
    header = () if numbered else tuple(names)
    weights = columns_for("weight", names)[:1]
    others = [column for at, column in enumerate(columns) if at not in weights]
    if len(others) == 1 and others[0].dtype == pl.List:
        return _hyperedges(source, others[0], *(columns[at] for at in weights))
    texts = pl.DataFrame({str(at): _texts(column) for at, column in enumerate(columns)})
    rows = texts.select(cells=pl.concat_list(pl.all()))
    return Cells(source, rows.with_row_index("line", offset=1), header=header, in_memory=in_memory)


def read_records(
    columns: dict[str, list[Any]], lines: pl.Series, source: str
) -> Cells | RawNetwork:
    """Convert columns of Python values like a data frame, with these line numbers."""
    table = _read_columns(source, [_series(values).alias(key) for key, values in columns.items()])
    if isinstance(table, Cells):
        return replace(table, rows=strip_cells(table.rows.with_columns(line=lines)))
    return table


def _hyperedges(source: str, members: pl.Series, weights: pl.Series | float = 1.0) -> RawNetwork:
    with suppress(pl.exceptions.PolarsError):
        lists = members.cast(pl.List(pl.String)).fill_null([]).list.drop_nulls().to_frame("members")
        rows = lists.with_columns(weight=pl.lit(weights).cast(pl.Float64).fill_null(1.0))
        if (rows["weight"].abs() <= MAX_WEIGHT).all():
            return RawNetwork(source, HyperedgeRows(rows.with_row_index("line", offset=1)))
    raise ReadError(f"{source} needs a list of ids in each row, and finite numbers as weights.")


def _from_pandas(column: Any) -> pl.Series:
    """Convert without pyarrow, which pandas does not require."""
    if column.dtype.kind in "iuf" and column.to_numpy().dtype.kind != "O":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return _series(column.astype(object).where(column.notna(), None).tolist())


def _series(values: list[Any]) -> pl.Series:
    if values and all(isinstance(value, list | set | np.ndarray) for value in values):
        lists = [list(map(cell_text, value)) for value in values]
        return pl.Series(lists, dtype=pl.List(pl.String))
    return pl.Series([cell_text(value) for value in values], dtype=pl.String)


def _texts(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join("; ").replace("", None)
    try:
        return column.cast(pl.String).replace("", None)
    except pl.exceptions.PolarsError:
        return pl.Series([cell_text(value) for value in column.to_list()], dtype=pl.String)


def cell_text(value: object) -> str | None:
    """Format a value as a person would type it: 43 rather than 43.0, a list with semicolons."""
    match value:
        case None | "":
            return None
        case float():
            return str(value).removesuffix(".0")
        case list() | set():
            return "; ".join(str(cell_text(item)) for item in value) or None
    return str(value)
