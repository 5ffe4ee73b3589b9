"""Parquet: the plain table, or the one for Embedding Atlas, with a map and nearest nodes."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
import pyarrow.parquet

from nodeloom.exporters.blocks import write_blocks
from nodeloom.exporters.columns import UNSAFE_FOR_ARROW, vector_names
from nodeloom.exporters.context import ExportContext
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.knn_graph import knn_graph
from nodeloom.utils.progress import chain_progress

# With the node itself, this makes the 15 that Atlas finds when it lays out a map of its own.
_N_NEIGHBOURS = 14


def write_parquet(context: ExportContext) -> Iterator[float]:
    columns = context.columns(vector_names(context.dim), UNSAFE_FOR_ARROW).typed()
    return _write(context, lambda rows: columns[rows].table(context.vectors[rows]))


def write_atlas(context: ExportContext) -> Iterator[float]:
    """Given `--x` and `--y`, Atlas ignores `--vector`, and takes nearest nodes from a column."""
    columns = context.columns(("vector", "x", "y", "neighbors"), UNSAFE_FOR_ARROW).typed()
    graph: tuple[Indices, Floats]

    def search() -> Iterator[float]:
        nonlocal graph
        vectors, components = context.vectors, context.components
        graph = yield from knn_graph(vectors, _N_NEIGHBOURS, components, usable_cores())

    def table(rows: slice) -> dict[str, pl.Series]:
        x, y = map(pl.Series, context.positions[rows].T)
        neighbours = _atlas_neighbours(*graph, rows)
        vectors = _lists(context.vectors[rows].astype(np.float32, copy=False))
        return columns[rows].around({"vector": vectors, "x": x, "y": y, "neighbors": neighbours})

    return chain_progress((9, search()), (1, _write(context, table)))


def _atlas_neighbours(neighbours: Indices, distances: Floats, rows: slice) -> pl.Series:
    """Return structs of row numbers and distances, with the node itself first, as Atlas has them.

    Its `--pagerank` needs lists of one length, so the node itself also pads a list that is
    too short. Atlas shows no node as its own neighbour.
    """
    first = ((0, 0), (1, 0))
    ids = np.pad(neighbours[rows], first, constant_values=-1)
    padded = np.pad(distances[rows], first)
    nodes = np.arange(rows.start, rows.stop, dtype=np.int32)[:, None]
    fields = {"ids": np.where(ids < 0, nodes, ids), "distances": np.where(ids < 0, 0, padded)}
    return pl.DataFrame({name: _lists(values) for name, values in fields.items()}).to_struct()


def _lists(rows: Floats | Indices) -> pl.Series:
    return pl.Series(rows.ravel()).reshape(rows.shape).arr.to_list()


def _write(
    context: ExportContext, table: Callable[[slice], dict[str, pl.Series]]
) -> Iterator[float]:
    """pyarrow writes a row group at a time, where polars would want the whole table."""

    def row_group(rows: slice) -> pyarrow.Table:
        return pl.DataFrame(table(rows)).to_arrow()

    empty = pl.DataFrame(table(slice(0, 0)))
    # Vectors neither repeat nor compress, and trying takes most of the time.
    compressible = [name for name, kind in empty.schema.items() if kind in (pl.String, pl.Int64)]
    with pyarrow.parquet.ParquetWriter(
        context.file,
        empty.to_arrow().schema,
        use_dictionary=compressible,
        compression=dict.fromkeys(compressible, "snappy"),
    ) as writer:
        # Blocks of four times the usual size, since small row groups are slow to read.
        n_rows, width = len(context.vectors), context.dim // 4
        yield from write_blocks(writer.write_table, row_group, n_rows, width)
