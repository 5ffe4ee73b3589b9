"""Formats with a node a line: CSV, TSV, the Projector's pair, and word2vec (text and binary)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import polars as pl

from nodeloom.exporters.blocks import concat_text, encode_lines, format_vectors, write_blocks
from nodeloom.exporters.columns import NodeFrame, key_columns, vector_names
from nodeloom.exporters.context import EscapeRule, ExportContext, underscore_rule
from nodeloom.utils.notes import Note


def _runs_as_formula(texts: pl.Series) -> pl.Series:
    """Mark `=SUM(A1)`, `-2+3` and `@SUM(A1)`, but not `-1` or `@handle`."""
    number = texts.str.contains(r"^\s*[-+][\d.,]+([eE][-+]?\d+)?$")
    return texts.str.contains(r"^\s*(=|[-+][\s\S]|@[\s\S]*[(|!])") & ~number


FORMULA_RULE = EscapeRule(
    _runs_as_formula, lambda texts: "'" + texts, "that a spreadsheet would run as a formula"
)


def write_rows(
    file: BinaryIO,
    header: Iterable[str],
    cells: Callable[[slice], Iterable[pl.Series]],
    n_rows: int,
    separator: str,
) -> Iterator[float]:
    """Write a header and quoted rows. `cells` returns the columns of a block of rows."""
    names = [pl.Series([name]) for name in header]
    encode = partial(encode_lines, separator=separator, quote=True)
    file.write(encode(names))
    yield from write_blocks(file.write, lambda rows: encode(cells(rows)), n_rows, len(names))


def write_csv(context: ExportContext, separator: str = ",") -> Iterator[float]:
    """Write `id`, `type` where there are types, `v0`, `v1`, ..., then the attributes."""
    vectors, dimensions = context.vectors, vector_names(context.dim)
    columns, _ = context.names.escape_table(context.columns(dimensions), FORMULA_RULE)

    def cells(rows: slice) -> Iterable[pl.Series]:
        return columns[rows].table(vectors[rows]).values()

    header = [*columns.keys, *dimensions, *columns.attributes]
    return write_rows(context.file, header, cells, len(vectors), separator)


def write_tsv(context: ExportContext) -> Iterator[float]:
    return write_csv(context, "\t")


# The Projector has no quoting. It skips a blank line, which shifts every later label. To a browser
# a byte order mark is blank too, and is dropped at the start of a file.
_LINE_RULE = underscore_rule(r"[\t\r\n]|^[\s\ufeff]*$|^\ufeff", "that the Projector cannot hold")


def write_projector(context: ExportContext) -> Iterator[float]:
    """Write the TensorBoard Projector's two TSV files, vectors and metadata, matched by row."""
    columns = context.columns(())
    # The Projector takes an empty cell for a missing value, so it needs no replacement.
    attributes = {name: texts.replace("", None) for name, texts in columns.attributes.items()}
    columns, _ = context.names.escape_table(replace(columns, attributes=attributes), _LINE_RULE)
    header = list(columns.around({}))
    padding = "\t0" * (context.dim == 1)
    if padding:
        text = "The Projector needs two dimensions, so a second one of zeros was added."
        context.notes.append(Note("dimension-added", text))

    def block(rows: slice) -> list[bytes]:
        vectors = concat_text(format_vectors(context.vectors[rows], "\t"), padding)
        return [encode_lines([vectors]), encode_lines(columns[rows].around({}).values(), "\t")]

    def write(parts: list[bytes]) -> None:
        for file, part in zip(context.files, parts, strict=True):
            file.write(part)

    # The first line is read as a header exactly when it has a tab.
    if len(header) > 1:
        context.files[1].write("\t".join(header).encode() + b"\n")
    yield from write_blocks(write, block, len(context.vectors), context.dim + len(header))


# word2vec has no quoting, and its readers differ in what they take for a space.
_WORD2VEC_RULE = underscore_rule(r"[\s\x00-\x1f]|^$", "that word2vec cannot hold")


def write_word2vec(context: ExportContext, binary: bool = False) -> Iterator[float]:
    """Write a line `count dim`, then each name, a space and its vector, as text or as float32."""
    columns, vectors = NodeFrame(key_columns(context.network.nodes), {}), context.vectors
    (names,) = context.names.escape([columns.node_names()], _WORD2VEC_RULE)
    names = context.names.disambiguate(names, columns)

    def block(rows: slice) -> bytes:
        if not binary:
            return encode_lines([names[rows], format_vectors(vectors[rows], " ")])
        numbers = vectors[rows].astype("<f4", copy=False)
        records = zip(names[rows].cast(pl.Binary), numbers, strict=True)
        return b"".join([b"%b %b\n" % (name, vector.tobytes()) for name, vector in records])

    context.file.write(f"{len(names)} {context.dim}\n".encode())
    yield from write_blocks(context.file.write, block, len(names), context.dim)


def write_word2vec_binary(context: ExportContext) -> Iterator[float]:
    return write_word2vec(context, binary=True)
