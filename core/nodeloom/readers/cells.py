"""Cutting a text file into cells: its separator, quotes, comments and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.text import read_text

MOST_COLUMNS = 10_000
DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
_SAMPLE = 200
_PADDING = " \t\n\x00\x1a\u00a0\u200b\u3000\ufeff"
_NUMBER = r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?"
# networkx ends each row with a dictionary of attributes.
_ATTRIBUTES = r"\{('[^\n]*)?\}$"
_WEIGHT_ATTRIBUTE = r"\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}$"
_TUPLE = r"^\s*[(\[]([^()\[\]]*,[^()\[\]]*)[)\]],?\s*$"
_ARROW = r" *(-+>|→) *| +-- +"


@dataclass(frozen=True)
class Cells:
    """`rows` has a `line` number and a `cells` list for each row. An empty cell is null.

    A row that starts with `#word` or `%word` is kept here, as it may be a name or a comment.
    """

    path: Path
    rows: pl.DataFrame
    separator: str
    comments: tuple[str, ...]


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text) is not None


def read_cells(path: Path) -> Cells:
    """Read a file whose cells are set apart by tabs, semicolons, commas, bars or spaces."""
    text = pl.col("text")
    lines = pl.Series("text", [read_text(path)]).str.split("\n").explode().to_frame()
    lines = lines.with_row_index("line", offset=1)
    # Excel's `sep=;` line is as good as a comment: the separator shows in the rows.
    comment = text.str.contains(r"^\s*([#%]([\s#%!*=-]|$)|//\s|```)|^\"?sep=.\"?\s*$")
    comments = tuple(lines.head(_SAMPLE).filter(comment)["text"])
    content = lines.filter(~comment & text.str.contains(r"\S"))
    if content.is_empty():
        raise ReadError(f"{path.name} is empty. It needs one edge a row, such as: alice,bob")
    content = _as_plain_rows(content)
    separator = _separator(content["text"])
    if separator == " ":
        spaced = text.str.replace_all("\t", " ", literal=True).str.strip_chars()
        content = content.with_columns(
            spaced.str.replace_all(r"  +", " ").str.replace(r" # .*", "")
        )
    if _uses_quotes(content["text"], separator):
        rows = pl.concat(_quoted_rows(path, content, separator))
    else:
        rows = content.select("line", cells=text.str.split(separator))
    cell = pl.element().str.strip_chars(_PADDING)
    rows = rows.with_columns(pl.col("cells").list.eval(pl.when(cell != "").then(cell)))
    rows = rows.filter(pl.col("cells").list.eval(pl.element().is_not_null()).list.any())
    if rows.is_empty():
        raise ReadError(f"{path.name} has only empty cells. It needs one edge a row.")
    if len(too_wide := rows.filter(pl.col("cells").list.len() > MOST_COLUMNS)):
        raise ReadError(
            f"{path.name}, line {too_wide['line'][0]}: over the limit of {MOST_COLUMNS:,} columns. "
            "Write one edge a row."
        )
    return Cells(path, rows, separator, comments)


def _as_plain_rows(content: pl.DataFrame) -> pl.DataFrame:
    """Rewrite edges that were printed from Python or drawn with arrows, going by the last rows."""
    text, last = pl.col("text"), content["text"].tail(3)
    if last.str.contains(_ATTRIBUTES).all():
        text = text.str.replace(_WEIGHT_ATTRIBUTE, "$1").str.replace(_ATTRIBUTES, "1")
    elif last.str.contains(_TUPLE).all():
        text = text.str.replace(_TUPLE, "$1").str.replace_all(r"'([^',]*)'", "$1")
    elif last.str.contains(_ARROW).all() and not last.str.contains("[,\t]").any():
        text = text.str.replace(_ARROW, "\t")
    return content.with_columns(text)


def _uses_quotes(lines: pl.Series, separator: str) -> bool:
    """Between tabs, many programs never quote, and a name may open with a quoted word."""
    if not lines.str.contains(rf'(^|[{separator}]) *"').any():
        return False
    return separator != "\t" or not lines.str.contains(r'(^|\t)"[^"\t]*" *[^"\t ]').any()


def _separator(lines: pl.Series) -> str:
    """Choose the mark that cuts most lines into equally many cells, or for want of one a space."""
    sample = [*lines.head(_SAMPLE), *lines.slice(_SAMPLE).tail(_SAMPLE)]
    sample = [line for line in sample if line[0] not in "#%"] or sample
    sample = [re.sub(r'"[^"]*"', "x", line) for line in sample]
    words = [line.split() for line in sample]

    def share(mark: str) -> float:
        counts = Counter(line.count(mark) for line in sample)
        commonest = max((n_lines for n_marks, n_lines in counts.items() if n_marks), default=0)
        # Rows may leave out their last cells, so merely having the mark counts too.
        return (len(sample) - counts[0] + commonest / len(sample)) / (len(sample) + 1)

    best = max("\t;,|", key=share)
    # Spaces, among tabs or beside decimal commas: `1 2<tab>0.5`, `a b 0,5`.
    numbers_only = all(is_number(word) for row in words for word in row)
    same_count = len({len(row) for row in words}) == 1 and len(words[0]) > 1
    tabless = any("\t" not in line for line in sample)
    spaced_numbers = numbers_only and any(" " in line.strip() for line in sample)
    if best == "\t" and same_count and (tabless or spaced_numbers):
        return " "
    if best == "," and all(
        len(row) > 2 and "," not in row[0] + row[1] and is_number(row[2])
        for row in words[1:] or words
    ):
        return " "
    return best if share(best) >= 0.5 else " "


def _quoted_rows(path: Path, content: pl.DataFrame, separator: str) -> Iterator[pl.DataFrame]:
    """Cut lines with the `csv` module, which unlike polars takes a quote inside a bare cell."""
    numbers = content["line"].to_numpy()
    texts = content["text"].str.strip_chars_end()
    if separator != " ":
        # Spaces may pad a quoted cell on either side.
        texts = texts.str.replace_all(rf'((^|[{separator}]) *"[^"]*") +', "$1")
    lines = (line + "\n" for line in texts)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        start = 0
        try:
            for cells in reader:
                yield int(numbers[start]), cells
                start = reader.line_num
        except csv.Error:
            raise ReadError(
                f"{path.name}, line {numbers[start]}: a quoted cell is not closed before the next "
                'separator. Close it, and write a quote inside a name as "".'
            ) from None

    rows = numbered()
    while chunk := list(islice(rows, 10_000)):
        line_numbers, cells = zip(*chunk, strict=True)
        flat = pl.DataFrame(
            {
                "line": np.repeat(np.array(line_numbers, np.uint32), [len(row) for row in cells]),
                "cells": pl.Series(list(chain.from_iterable(cells)), dtype=pl.String),
            }
        )
        yield flat.group_by("line", maintain_order=True).agg("cells")
