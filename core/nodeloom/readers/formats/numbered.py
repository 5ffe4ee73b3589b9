"""What the formats with numbered nodes share: Matrix Market, Pajek, METIS, DL and others."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from nodeloom.readers.checks import MEND
from nodeloom.readers.formats.weights import edge_weights
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, NodeRows
from nodeloom.readers.tabular.values import chosen_weight
from nodeloom.utils.text import excerpt

WORDS = pl.col("text").str.extract_all(r"\S+")


def read_lines(
    file: InputFile,
    transform: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame,
    keep: str = "^[^%#]",
) -> pl.DataFrame:
    """Return the `line` number and stripped `text` of each line that matches `keep`.

    `transform` is applied chunk by chunk, so that its work is reported and can be cancelled.
    """
    frames = [transform(pl.DataFrame(schema={"line": pl.get_index_type(), "text": pl.String}))]
    first = 1
    for chunk, fraction in file.pieces():
        texts = pl.Series("text", chunk.removesuffix("\n").split("\n"))
        texts = texts.str.strip_chars(" \t\f\v\0\xa0\ufeff\x1a")
        frame = texts.to_frame().with_row_index("line", first)
        frames.append(transform(frame.filter(pl.col("text").str.contains(keep))))
        first += len(texts)
        file.report(0.8 * fraction)
    return pl.concat(frames)


def read_words(file: InputFile) -> pl.DataFrame:
    """Return the `line` number and the `words` of every line but blanks and comments."""
    return read_lines(file, lambda frame: frame.select("line", words=WORDS))


def word(index: int) -> pl.Expr:
    return pl.col("words").list.get(index, null_on_oob=True)


def header_counts(
    file: InputFile, line: int, words: list[str], sizes: tuple[int, ...], expected: str
) -> list[int]:
    """Parse a line of counts that has one of the lengths `sizes`. An omitted count is 0."""
    if len(words) not in sizes or not all(text.isdecimal() and len(text) < 19 for text in words):
        raise file.error(line, f"{excerpt(' '.join(words))} should be {expected}")
    return list(map(int, words)) + [0] * (max(sizes) - len(words))


def node_numbers(file: InputFile, rows: pl.DataFrame, column: str, n_nodes: int) -> pl.Series:
    """Parse a column of node numbers, which must lie between 1 and `n_nodes`."""
    lines, words = rows["line"], rows[column]
    numbers = words.cast(pl.Int64, strict=False)
    bad = ~numbers.is_between(1, n_nodes).fill_null(False)
    if bad.any():
        row = bad.arg_true()[0]
        if words[row] is None:
            raise file.error(lines[row], "a node's number is missing")
        cause = f"{excerpt(words[row])} is not a node's number, from 1 to {n_nodes:,}"
        raise file.error(lines[row], cause, "Count from 1." if numbers[row] == 0 else MEND)
    return numbers


def line_weights(file: InputFile, rows: pl.DataFrame, options: ReadOptions) -> pl.Series:
    """Parse the `weight` column of a line-based format whose edges have no other attribute."""
    chosen_weight(file.name, ["weight"], options)
    if not options.weighted:
        return pl.ones(len(rows), eager=True).alias("weight")
    return edge_weights(file, rows["weight"], lambda row: file.location(rows["line"][row]))


def with_mirrors(triangle: pl.DataFrame, sign: int = 1) -> pl.DataFrame:
    """Add the other triangle of a symmetric matrix, with its weights times `sign`."""
    others = triangle.filter(pl.col("end0") != pl.col("end1"))
    mirrored = others.with_columns(end0="end1", end1="end0", weight=pl.col("weight") * sign)
    return pl.concat([triangle, mirrored])


def without_mirrors(entries: pl.DataFrame) -> pl.DataFrame:
    """Keep one triangle of the entries, if the other only repeats it."""
    values = entries.select(pl.col("^(end0|end1|weight|relation)$"))
    upper = values.filter(pl.col("end0") < pl.col("end1"))
    lower = values.with_columns(end0="end1", end1="end0").filter(pl.col("end0") < pl.col("end1"))
    is_symmetric = upper.sort(pl.all()).equals(lower.sort(pl.all()))
    return entries.filter(pl.col("end0") <= pl.col("end1")) if is_symmetric else entries


def ids(n_nodes: int, first: int = 1) -> pl.Series:
    return pl.int_range(first, first + n_nodes, eager=True).cast(pl.String).alias("id")


@dataclass(frozen=True)
class MatrixShape:
    """The nodes of an adjacency matrix. Unless it is square, rows and columns are node types."""

    n_rows: int
    n_columns: int
    first: int = 1

    @property
    def is_bipartite(self) -> bool:
        return self.n_rows != self.n_columns

    @property
    def n_nodes(self) -> int:
        return self.n_rows + self.n_columns * self.is_bipartite

    def nodes(self, source: str) -> NodeRows:
        rows = ids(self.n_rows, self.first)
        if not self.is_bipartite:
            return NodeRows(source, rows, pl.DataFrame())
        all_ids = pl.concat([rows, ids(self.n_columns, self.first)])
        types = pl.repeat("row", self.n_rows, eager=True).extend_constant("column", self.n_columns)
        return NodeRows(source, all_ids, types.to_frame("type"))

    def edges(self, entries: pl.DataFrame, one_way: bool | None) -> EdgeRows:
        """Convert `entries`: a `weight`, and the indices `end0` and `end1` from `first`."""
        frame = entries.with_columns(
            pl.col("end0", "end1").cast(pl.String), one_way=pl.lit(one_way, pl.Boolean)
        )
        return EdgeRows(frame).with_types("row", "column") if self.is_bipartite else EdgeRows(frame)
