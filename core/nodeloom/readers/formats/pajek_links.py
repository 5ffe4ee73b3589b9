"""The sections of a Pajek file that hold links: as pairs, lists of neighbours or a matrix."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodeloom.readers.formats.faults import fault
from nodeloom.readers.formats.lines import WORDS, node_numbers, word
from nodeloom.readers.formats.weights import line_weights
from nodeloom.readers.options import ReadOptions

LINK_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")

# What may follow a link's ends in place of a weight: a drawing option, a time span or a comment.
_NO_WEIGHT = r"^(?i:[wcpsal]|[ahk][12]|ap|l[pcar]|lphi|fos|font)$|^[\[%#]"
_OWN_RELATION = r"^(\d+)\s*:\s*"
_COLUMNS = ("line", "end0", "end1", "weight", "one_way", "relation")


@dataclass(frozen=True)
class Section:
    """`rest` is what follows the starred word, and `rows` picks the lines below it."""

    kind: str
    rest: str
    line: int
    rows: slice


def read_links(
    name: str,
    lines: pl.DataFrame,
    sections: list[Section],
    n_nodes: int,
    n_first: int,
    options: ReadOptions,
) -> pl.DataFrame:
    """Return edge rows whose ends are numbers. `n_first` is 0 unless there are two modes."""
    rows = _rows(lines, sections)
    kind = pl.col("kind")
    pairs = rows.filter(kind.is_in(["arcs", "edges"])).with_columns(
        end0=word(0), end1=word(1), weight=pl.when(~word(2).str.contains(_NO_WEIGHT)).then(word(2))
    )
    lists = rows.filter(kind.str.ends_with("list") & (pl.col("words").list.len() > 1))
    lists = lists.with_columns(
        end0=word(0), end1=pl.col("words").list.slice(1), weight=pl.lit(None, pl.String)
    )
    # Pajek reads a neighbour with a minus sign as the same vertex.
    lists = (
        lists.select(_COLUMNS).explode("end1").with_columns(pl.col("end1").str.strip_prefix("-"))
    )
    parts = [pairs.select(_COLUMNS), lists]
    for matrix in rows.filter(kind == "matrix").partition_by("section"):
        parts.append(_matrix_links(name, matrix, n_nodes, n_first).select(_COLUMNS))
    frame = pl.concat(parts).sort("line", maintain_order=True)
    frame = frame.with_columns(
        *(node_numbers(name, frame["line"], frame[end], n_nodes) for end in ("end0", "end1")),
        line_weights(name, frame, options),
    )
    return frame if frame["relation"].count() else frame.drop("relation")


def _rows(lines: pl.DataFrame, sections: list[Section]) -> pl.DataFrame:
    """Return the `words` of all link lines, each with what its section says of it."""
    owners = np.full(len(lines), -1)
    numbers: list[str | None] = []
    titles: dict[str, str] = {}
    for index, section in enumerate(sections):
        owners[section.rows] = index
        found = re.match(r':\s*(\d+)\s*"?([^"]*)', section.rest)
        numbers.append(found[1] if found else None)
        if found and found[2]:
            titles[found[1]] = found[2]
    said = pl.DataFrame(
        {"kind": [section.kind for section in sections], "relation": numbers},
        {"kind": pl.String, "relation": pl.String},
    )
    rows = lines.filter(owners >= 0).with_columns(section=owners[owners >= 0])
    rows = rows.hstack(said[rows["section"]])
    text = pl.col("text")
    if rows["text"].str.contains(_OWN_RELATION).any():
        rows = rows.with_columns(
            text.str.replace(_OWN_RELATION, ""),
            relation=pl.coalesce(text.str.extract(_OWN_RELATION), "relation"),
        )
    return rows.with_columns(
        pl.col("relation").replace(titles),
        words=WORDS,
        one_way=~pl.col("kind").str.starts_with("edges"),
    ).drop("text")


def _matrix_links(name: str, rows: pl.DataFrame, n_nodes: int, n_first: int) -> pl.DataFrame:
    """In a two-mode matrix, the rows are the first mode and the columns the second."""
    cells = rows.explode("words").rename({"words": "weight"}).with_row_index()
    height, width = n_first or n_nodes, n_nodes - n_first
    if len(cells) != height * width:
        cause = f"the matrix has {len(cells):,} values, not {height:,} rows of {width:,}"
        raise fault(name, cells["line"][-1], cause)
    return cells.filter(pl.col("weight").cast(pl.Float64, strict=False).ne_missing(0)).with_columns(
        end0=(pl.col("index") // width + 1).cast(pl.String),
        end1=(pl.col("index") % width + 1 + n_first).cast(pl.String),
        one_way=pl.lit(not n_first),
    )
