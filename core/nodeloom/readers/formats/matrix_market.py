"""Matrix Market files.

scipy's reader is not used: its errors have no line numbers, and it stops at a comment among the
entries.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nodeloom.errors import WeightError
from nodeloom.readers.formats import numbered
from nodeloom.readers.formats.numbered import MatrixShape, word
from nodeloom.readers.formats.weights import without_unknown_cells
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.utils.text import at_lines, count

_BANNER = re.compile(
    r"\W*matrixmarket[ \t]+matrix[ \t]+(coordinate|array)"
    r"[ \t]+(real|double|float|complex|pattern|(?:unsigned-)?integer)"
    r"(?:[ \t]+(general|symmetric|skew-symmetric|hermitian|[au]n?symmetric))?[ \t]*$",
    re.MULTILINE,
)


def read_matrix_market(file: InputFile, options: ReadOptions) -> RawNetwork:
    if not (banner := _BANNER.match(file.head.lower().replace("\xa0", " "))):
        advice = "Write it like: %%MatrixMarket matrix coordinate real general"
        raise file.error(1, "the banner names no known kind of matrix", advice)
    rows = numbered.read_words(file)
    # Some collections comment the sizes out, so that the file also reads as an edge list.
    sizes = re.search(rf"(?m)^%[ \t]*\d+[ \t]+\d+[ \t]+{len(rows)}[ \t]*$", file.head)
    if sizes and len(rows) and not _starts_with_sizes(rows) and banner[1] == "coordinate":
        line = file.head.count("\n", 0, sizes.start()) + 1
        rows = pl.concat(
            [pl.DataFrame([(line, sizes[0][1:].split())], rows.schema, orient="row"), rows]
        )
    return _read(file, rows, options, banner.groups(""))


def _starts_with_sizes(rows: pl.DataFrame) -> bool:
    return len(rows) > 0 and rows.row(0)[1][2:] == [str(len(rows) - 1)]


def try_without_banner(file: InputFile, options: ReadOptions) -> RawNetwork | None:
    """Read a .mtx file that lacks its banner, but only if its first line's sizes are exact."""
    rows = numbered.read_words(file)
    if not _starts_with_sizes(rows):
        return None
    text = f"line {rows['line'][0]} is read as a matrix's sizes, not as an edge"
    file.add_note("format-guessed", text)
    return _read(file, rows, options, ("coordinate", "real", ""))


def _read(
    file: InputFile, rows: pl.DataFrame, options: ReadOptions, banner: Sequence[str]
) -> RawNetwork:
    layout, field, symmetry = banner
    if field == "complex" and options.weighted:
        raise WeightError(
            f"{file.name}, line 1: the values are complex. Open the file as unweighted."
        )
    is_triangle = symmetry in ("symmetric", "skew-symmetric", "hermitian")
    is_skew = symmetry == "skew-symmetric"

    if rows.is_empty():
        raise file.truncation_error(None, "it has no line of sizes")
    line, words = rows.row(0)
    is_sparse = layout == "coordinate"
    expected = "the numbers of rows and columns" + ", and of entries" * is_sparse
    sizes = numbered.header_counts(file, line, words, (3 if is_sparse else 2,), expected)
    shape = MatrixShape(*sizes[:2])
    file.check_node_count(line, shape.n_nodes, len(rows))
    if is_triangle and shape.is_bipartite:
        raise file.error(line, f"a {symmetry} matrix must be square")
    if is_sparse:
        entries = _coordinates(file, rows[1:], shape, sizes[2], field != "pattern")
    else:
        cells = _array(file, rows[1:], shape, is_triangle, is_skew)
        entries = without_unknown_cells(file, cells)

    is_zero = entries["weight"].cast(pl.Float64, strict=False).eq_missing(0) & (field != "complex")
    zeros, entries = entries.filter(is_zero)["line"], entries.filter(~is_zero)
    entries = entries.with_columns(numbered.line_weights(file, entries, options))
    if is_triangle and (is_skew or options.directed):
        entries = numbered.with_mirrors(entries, -1 if is_skew else 1)
    one_way = (is_skew or not (is_triangle or shape.is_bipartite)) if symmetry else None
    if len(zeros) and is_sparse:
        n_zeros = count(len(zeros), "entry", "entries")
        file.add_note("zero-entries", f"{n_zeros} of 0 skipped{at_lines(zeros[:4].to_list())}")
    links = shape.edges(entries, one_way)
    return RawNetwork(file.name, links, shape.nodes(file.name), tuple(file.notes))


def _coordinates(
    file: InputFile, rows: pl.DataFrame, shape: MatrixShape, n_entries: int, has_values: bool
) -> pl.DataFrame:
    _check_count(file, rows, n_entries)
    # Some collections declare the field `pattern`, but give values anyway.
    entries = rows.select("line", end0=word(0), end1=word(1), weight=word(2))
    bare = entries["weight"].is_null()
    if has_values and bare.any() and not bare.all():
        raise file.error(entries["line"].filter(bare)[0], "this entry has no value")
    return entries.with_columns(
        numbered.node_numbers(file, entries, "end0", shape.n_rows),
        numbered.node_numbers(file, entries, "end1", shape.n_columns),
    )


def _array(
    file: InputFile, rows: pl.DataFrame, shape: MatrixShape, is_triangle: bool, is_skew: bool
) -> pl.DataFrame:
    """Read the `array` layout: column-major values, only the lower triangle if symmetric."""
    side = max(shape.n_rows - is_skew, 0)
    n_values = side * (side + 1) // 2 if is_triangle else shape.n_rows * shape.n_columns
    _check_count(file, rows, n_values)
    if is_triangle:
        j, i = np.triu_indices(shape.n_rows, int(is_skew))
    else:
        j, i = np.divmod(np.arange(n_values), max(shape.n_rows, 1))
    return rows.select("line", end0=pl.Series(i + 1), end1=pl.Series(j + 1), weight=word(0))


def _check_count(file: InputFile, rows: pl.DataFrame, n_entries: int) -> None:
    if len(rows) < n_entries:
        last = rows["line"][-1] if len(rows) else None
        raise file.truncation_error(last, f"it has {len(rows):,} of its {n_entries:,} entries")
    if len(rows) > n_entries:
        cause = f"there are {len(rows):,} entries, but {n_entries:,} are declared"
        raise file.error(rows["line"][n_entries], cause, "Mend the line of sizes.")
