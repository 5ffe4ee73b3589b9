"""Nodes that a format only counts, in one set or in two."""

from dataclasses import dataclass

import polars as pl

from nodeloom.readers.rows import EdgeRows, NodeRows, typed_keys


def numbered_ids(n_nodes: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + n_nodes, eager=True).cast(pl.String).alias("id")


@dataclass(frozen=True)
class Shape:
    """A square matrix links nodes of one kind; any other links rows to columns."""

    n_rows: int
    n_columns: int
    first: int = 1

    @property
    def two_mode(self) -> bool:
        return self.n_rows != self.n_columns

    @property
    def n_nodes(self) -> int:
        return self.n_rows + self.n_columns * self.two_mode

    def nodes(self, source: str) -> NodeRows:
        rows = numbered_ids(self.n_rows, self.first)
        if not self.two_mode:
            return NodeRows(source, rows, pl.DataFrame())
        ids = pl.concat([rows, numbered_ids(self.n_columns, self.first)])
        types = pl.repeat("row", self.n_rows, eager=True).extend_constant("column", self.n_columns)
        return NodeRows(source, ids, types.to_frame("type"))

    def edges(self, entries: pl.DataFrame, one_way: bool | None) -> EdgeRows:
        """`entries` has the numbers `end0` and `end1`, counted from `first`, and a `weight`."""
        frame = entries.with_columns(
            pl.col("end0", "end1").cast(pl.String), one_way=pl.lit(one_way, pl.Boolean)
        )
        if self.two_mode:
            frame = frame.with_columns(
                end0=typed_keys("row", frame["end0"]), end1=typed_keys("column", frame["end1"])
            )
        return EdgeRows(frame, self.two_mode)
