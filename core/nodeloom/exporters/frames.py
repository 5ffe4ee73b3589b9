"""The table as a data frame."""

from typing import TYPE_CHECKING

import polars as pl

from nodeloom.arrays import Floats
from nodeloom.exporters.columns import UNSAFE_FOR_ARROW, node_columns, vector_names
from nodeloom.network.network import Nodes

if TYPE_CHECKING:
    import pandas


def polars_frame(nodes: Nodes, vectors: Floats) -> pl.DataFrame:
    columns = node_columns(nodes, vector_names(vectors.shape[1]), UNSAFE_FOR_ARROW)
    return pl.DataFrame(columns.typed().table(vectors))


def pandas_frame(nodes: Nodes, vectors: Floats) -> "pandas.DataFrame":
    import pandas
    import pyarrow

    # Left to itself, pandas makes floats of integers that have a gap, and rounds large ones.
    integers = {pyarrow.int64(): pandas.Int64Dtype()}
    return polars_frame(nodes, vectors).to_arrow().to_pandas(types_mapper=integers.get)
