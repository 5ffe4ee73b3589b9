"""Parquet: the plain table, or the one for Embedding Atlas, with a list for a vector and a map."""

from collections.abc import Callable, Iterator

import polars as pl
import pyarrow.parquet

from nodeloom.exporters.blocks import write_blocks
from nodeloom.exporters.columns import UNSAFE_FOR_ARROW, vector_names
from nodeloom.exporters.job import Job


def write_table(job: Job) -> Iterator[float]:
    columns = job.columns(vector_names(job.dim), UNSAFE_FOR_ARROW).typed()
    return _write(job, lambda rows: columns[rows].table(job.vectors[rows]))


def write_atlas(job: Job) -> Iterator[float]:
    columns = job.columns(("vector", "x", "y"), UNSAFE_FOR_ARROW).typed()

    def table(rows: slice) -> dict[str, pl.Series]:
        vectors, (x, y) = job.vectors[rows], job.positions[rows].T
        lists = pl.Series(vectors, dtype=pl.Array(pl.Float32, job.dim)).arr.to_list()
        return columns[rows].around({"vector": lists, "x": pl.Series(x), "y": pl.Series(y)})

    return _write(job, table)


def _write(job: Job, table: Callable[[slice], dict[str, pl.Series]]) -> Iterator[float]:
    """pyarrow writes a row group at a time, where polars would want the whole table."""
    empty = pl.DataFrame(table(slice(0, 0)))
    # Vectors neither repeat nor compress, and trying takes most of the time.
    packed = [name for name, kind in empty.schema.items() if kind in (pl.String, pl.Int64)]
    with pyarrow.parquet.ParquetWriter(
        job.files[0],
        empty.to_arrow().schema,
        use_dictionary=packed,
        compression=dict.fromkeys(packed, "snappy"),
    ) as writer:
        # Blocks of four times the usual size, since small row groups are slow to read.
        yield from write_blocks(
            writer.write_table,
            lambda rows: pl.DataFrame(table(rows)).to_arrow(),
            len(job.vectors),
            job.dim // 4,
        )
