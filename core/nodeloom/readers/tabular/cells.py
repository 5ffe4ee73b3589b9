"""Splitting a text file into cells: detecting the separator, quotes and comments."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from nodeloom.errors import EmptyError
from nodeloom.readers.inputs import InputFile

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The check after the third number distinguishes a date from an IP address.
DATE = (
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}($|[\sT,])"
    rf"|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(\d\d)?\b)"
)
# Common markers for a missing value.
MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N", "-"]
MISSING += ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "?"]
PADDING = " \t\n\x00\x1a\u00a0\u200b\u3000\ufeff"
_SAMPLE = 200
_N_THREADS = 4
_NUMBER = r"[-+]?(\d++[.,]?\d*+|\.\d++)([eE][-+]?\d++)?"
# Excel's `sep=;` line counts as a comment, since the separator is detected anyway. So do the
# horizontal rules and row counts of Markdown tables and database shells.
_COMMENT = (
    r"^\s*([#%]([\s#%!*=-]|$)|%(sym|asym|bip)\b|//\s|```"
    r"|(\"?sep=.\"?|[|+: ]*[-=]{3}[-=|+: ]*|\(\d+ rows?\))\s*$)"
)
# networkx ends each row with a dictionary of attributes.
_ATTRIBUTES = r"\{('[^\n]*)?\}$"
_WEIGHT_ATTRIBUTE = r"\{.*'weight': (?:np\.\w+\()?([^,})]+).*\}$"
_RELATION_ATTRIBUTE = r"\{'(?:relation|relationship|type|kind)': '([^'\"]+)'\}$"
_TUPLE = r"^\s*[(\[]([^()\[\]]*,[^()\[\]]*)[)\]],?\s*$"
_ARROW = r" *(-+>|→) *| +-- +"
# MovieLens's separator. This must not match IPv6 addresses or ids such as `Gene::7`.
_DOUBLE_COLONS = r"^\d+::(\d+::|.*\D::)"
_TEXT = pl.col("text")
_UNCLOSED = "a quoted cell is not closed before the next separator"
_CLOSE_IT = 'Close it, and write a quote inside a name as "".'


class RowStream(Protocol):
    """All rows of a file that is too large to load. `n_rows` counts blanks and comments too."""

    path: Path
    n_rows: int
    # Takes the fraction of the file that has been sampled, and may raise to cancel.
    report: Callable[[float], None]

    def batches(self, separator: str) -> Iterator[Callable[[], pl.DataFrame]]:
        """Yield, in order, functions that return some rows like `Cells.rows`, on any thread."""


@dataclass(frozen=True)
class Cells:
    """A table as strings. `rows` has the columns `line` and `cells`, a list with null for empty.

    Rows that start with `#word` or `%word` are kept here, since they may be names or comments.
    `separator` is empty for a source that is not text. `header` is None unless the source declares
    one, as a data frame does. `found` marks a source that was in a folder, archive or workbook
    rather than named by the user, and so may be unrelated. `in_memory` marks a data frame, and
    `folder` is the name of the folder that a file is in. With a `stream`, `rows` are a sample.
    """

    source: str
    rows: pl.DataFrame
    separator: str = ""
    comments: tuple[str, ...] = ()
    header: tuple[str, ...] | None = None
    found: bool = False
    in_memory: bool = False
    folder: str = ""
    stream: RowStream | None = None


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text) is not None


def read_cells(file: InputFile, separator: str | None = None) -> Cells:
    """Read a file whose cells are separated by tabs, semicolons, commas, bars or spaces."""
    chunks, remarks = _lines(file)
    is_leading = remarks["line"] < chunks[0]["line"][0]
    last = pl.concat(chunks[-2:])["text"].tail(_SAMPLE)
    chunks = [chunk.with_columns(_normalise_syntax(last)) for chunk in chunks]
    separator = separator or _detect_separator(pl.concat(chunks)["text"], file.name)
    if separator == " ":
        chunks = [_single_spaced(chunk) for chunk in chunks]
    else:
        chunks = _with_false_comments(chunks, remarks.filter(~is_leading), separator)
    may_quote = not (separator == "\t" and file.literal_quotes)
    quoted = may_quote and _uses_quotes(file, pl.concat(chunks), separator)
    if quoted:
        chunks = _without_r_missing(chunks, separator)
    done: list[pl.DataFrame] = []
    # Release each chunk once it is split, so that lines and cells are never both in memory.
    with ThreadPoolExecutor(_N_THREADS) as pool:
        while chunks:
            file.report(0.5 + len(done) / (len(done) + len(chunks)) / 2)
            if quoted:
                done += _split_quoted(file, chunks, separator)
            else:
                done += pool.map(_split, chunks[:_N_THREADS], repeat(separator))
                del chunks[:_N_THREADS]
    rows = pl.concat(done)
    if rows.is_empty():
        raise EmptyError(f"{file.name} has only empty cells. It needs one edge a row.")
    return Cells(file.name, rows, separator, tuple(remarks["text"].head(_SAMPLE)))


def has_literal_quotes(file: InputFile) -> bool:
    """True if some cells between tabs start with a quote, and yet the quotes are part of names."""
    content = pl.concat(_lines(file)[0])
    return content["text"].str.contains(r'(^|\t) *"').any() and not _uses_quotes(
        file, content, "\t"
    )


def strip_cells(rows: pl.DataFrame, padding: str = PADDING) -> pl.DataFrame:
    """Strip each cell, turn empty cells into null, and drop rows that are entirely empty."""
    cell = pl.element().str.strip_chars(padding)
    rows = rows.with_columns(pl.col("cells").list.eval(pl.when(cell != "").then(cell)))
    return rows.filter(pl.col("cells").list.eval(pl.element().is_not_null()).list.any())


def _lines(file: InputFile) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """Return chunks of numbered lines without blanks and comments, and the comments."""

    def numbered(text: str, first_line: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        lines = pl.Series("text", [text]).str.split("\n").explode().to_frame()
        lines = lines.with_row_index("line", offset=first_line)
        is_skipped = lines["text"].str.contains(rf"{_COMMENT}|^\s*$")
        return lines.filter(~is_skipped), lines.filter(is_skipped).filter(_TEXT.str.contains(r"\S"))

    futures, next_line = [], 1
    with ThreadPoolExecutor(1) as pool:
        for text, fraction in file.pieces():
            file.report(fraction / 2)
            futures.append(pool.submit(numbered, text, next_line))
            next_line += text.count("\n")
            # Decoding outruns splitting, and would otherwise queue up the whole text.
            wait(futures[-3:-2])
    chunks = [future.result()[0] for future in futures if len(future.result()[0])]
    if not chunks:
        raise EmptyError(f"{file.name} is empty. It needs one edge a row, such as: alice,bob")
    return chunks, pl.concat(future.result()[1] for future in futures)


def _with_false_comments(
    chunks: list[pl.DataFrame], remarks: pl.DataFrame, separator: str
) -> list[pl.DataFrame]:
    """Put back the lines within a quoted cell, and rows such as `# 1 Dad,ann` for `find_table`."""
    if remarks.is_empty():
        return chunks
    lines = pl.concat([*chunks, remarks]).sort("line")
    is_remark = pl.col("line").is_in(remarks["line"].implode())
    is_odd = _TEXT.str.count_matches('"', literal=True) % 2 == 1
    # A line that leaves a cell open counts until the next line that has an odd number of quotes.
    opens = ~is_remark & _TEXT.str.contains(rf'(^|[{separator}])"[^"]*(""[^"]*)*$')
    in_cell = pl.when(is_odd).then(opens).forward_fill().shift().fill_null(False)
    may_be_row = _TEXT.str.contains(rf'^[#%] [^"]*[{separator}][^"]*$')
    kept = lines.filter(~is_remark | in_cell | may_be_row)
    return [kept] if len(kept) > len(lines) - len(remarks) else chunks


def _normalise_syntax(last: pl.Series) -> pl.Expr:
    """Rewrite `a: b, c`, `1::2`, `(a, b)`, `a -> b` or networkx's dictionaries as plain rows.

    The syntax is detected from the file's `last` lines, since the first may be a title or a header.
    """
    heads = last.str.extract(r"^([^\s,:]+):( [^:\t]*)?$")
    if heads.count() == heads.n_unique() == len(last) > 2 and last.str.contains(",").any():
        return _TEXT.str.replace(":", "\t")
    # Where names have spaces, columns may be lined up with two or more.
    n_gaps = last.str.strip_chars().str.count_matches("  +")
    is_lined_up = (
        n_gaps.n_unique() == 1 and n_gaps[0] and not last.str.contains(r"[\t,;|#{>]").any()
    )
    if is_lined_up and last.str.contains(r"\pL \pL").any():
        return _TEXT.str.strip_chars().str.replace_all("  +", "\t")
    last = last.tail(3)
    if last.str.contains(_DOUBLE_COLONS).all():
        return _TEXT.str.replace_all("::", "\t", literal=True)
    if last.str.contains(_RELATION_ATTRIBUTE).all():
        return _TEXT.str.replace(_RELATION_ATTRIBUTE, '"$1"').str.replace(_ATTRIBUTES, '""')
    if last.str.contains(_ATTRIBUTES).all():
        return _TEXT.str.replace(_WEIGHT_ATTRIBUTE, "$1").str.replace(_ATTRIBUTES, "1")
    if last.str.contains(_TUPLE).all():
        return _TEXT.str.replace(_TUPLE, "$1").str.replace_all(r"'([^',]*)'", "$1")
    if last.str.contains(_ARROW).all() and not last.str.contains("[,\t]").any():
        return _TEXT.str.replace(_ARROW, "\t")
    return _TEXT


def _single_spaced(chunk: pl.DataFrame) -> pl.DataFrame:
    if not chunk["text"].str.contains(r"\t| [ #]|^\s|\s$").any():
        return chunk
    spaced = _TEXT.str.replace_all("\t", " ", literal=True).str.strip_chars()
    return chunk.with_columns(spaced.str.replace_all(r"  +", " ").str.replace(r" # .*", ""))


def _split(chunk: pl.DataFrame, separator: str) -> pl.DataFrame:
    rows = chunk.select("line", cells=_TEXT.str.split(separator))
    boundary = f"[{separator}{PADDING}]"
    untidy = chunk["text"].str.contains(
        f"^$|^{boundary}|{boundary}$|[{separator}]{boundary}|{boundary}[{separator}]"
    )
    return strip_cells(rows) if untidy.any() else rows


def _uses_quotes(file: InputFile, content: pl.DataFrame, separator: str) -> bool:
    """Detect CSV quoting. In TSV, which is often unquoted, a name may start with a quoted word."""
    quoted = content.filter(_TEXT.str.contains('"', literal=True))
    lines = quoted["text"]
    if not lines.str.contains(rf'(^|[{separator}]) *"').any():
        return False
    if separator == "\t" and lines.str.contains(r'(^|\t)"[^"\t]*" *[^"\t ]').any():
        return False
    # A cell that spans lines leaves one of them short. If each is a full row, the quotes are stray.
    odd = quoted.filter(_TEXT.str.count_matches('"', literal=True) % 2 == 1)
    opening = odd.filter(_TEXT.str.contains(rf'(^|[{separator}])"[^"]*$'))
    if separator == " " and len(odd):
        return len(quoted) * 2 > len(content)
    width = _TEXT.str.replace_all(r'"[^"]*"', "").str.count_matches(separator, literal=True)
    usual = content.head(_SAMPLE).select(width.mode().max()).item()
    if opening.is_empty() or not (usual and odd.select((width == usual).all()).item()):
        return True
    if separator == "\t":
        return False
    raise file.error(opening["line"][0], _UNCLOSED, _CLOSE_IT)


def _without_r_missing(chunks: list[pl.DataFrame], separator: str) -> list[pl.DataFrame]:
    """If all text is quoted, as R writes it, treat an unquoted NA as an empty cell."""
    cell = rf'("([^"]|"")*"|[-+.\d][^"{separator}]*|NA|TRUE|FALSE|)'
    fits = _TEXT.str.contains(f"^{cell}([{separator}]{cell})*$")
    if not chunks[0].head(_SAMPLE).select(fits.all()).item():
        return chunks
    emptied = pl.when(fits).then(_TEXT.str.replace_all(r'"([^"]*)"|\bNA\b', '"$1"'))
    return [
        chunk.with_columns(emptied.otherwise(_TEXT))
        if chunk["text"].str.contains(rf"(^|[{separator}])NA([{separator}]|$)").any()
        else chunk
        for chunk in chunks
    ]


def _detect_separator(lines: pl.Series, name: str) -> str:
    """Choose the separator that gives most lines the same number of cells, or else a space."""
    if name.lower().endswith(".sif") and lines.str.contains("\t").any():
        return "\t"
    sample = [*lines.head(_SAMPLE), *lines.slice(_SAMPLE).tail(_SAMPLE)]
    sample = [line for line in sample if line[:1] not in "#%"] or sample
    sample = [re.sub(r'"[^"]*"', "x", line[:10_000]) for line in sample]
    words = [line.split() for line in sample]

    def score(separator: str) -> float:
        counts = Counter(line.count(separator) for line in sample)
        commonest = max((n_lines for number, n_lines in counts.items() if number), default=0)
        # Rows may omit trailing cells, so any line that has the separator counts too.
        return (len(sample) - counts[0] + commonest / len(sample)) / (len(sample) + 1)

    best = max("\t;,|", key=score)
    # Spaces may be the separator despite tabs or decimal commas: `1 2<tab>0.5`, `a b 0,5`.
    numbers_only = all(is_number(word) and word[-1] != "," for row in words for word in row)
    same_count = len({len(row) for row in words}) == 1 and len(words[0]) > 1
    tabless = any("\t" not in line for line in sample)
    spaced_numbers = numbers_only and any(" " in line.strip() for line in sample)
    if best == "\t" and (spaced_numbers or (same_count and tabless)):
        return " "
    if best == "," and all(
        len(row) > 2 and "," not in row[0] + row[1] and is_number(row[2])
        for row in words[1:] or words
    ):
        return " "
    # In an adjacency or hyperedge list, most rows may be a single id.
    lone_ids = all(re.fullmatch(r"[\d,;\t]+", line) for line in sample)
    return best if score(best) >= 0.5 or (lone_ids and score(best)) else " "


def _split_quoted(
    file: InputFile, chunks: list[pl.DataFrame], separator: str
) -> list[pl.DataFrame]:
    """Pop and split the first chunk, or all chunks if a quoted cell may span lines."""
    chunk = chunks.pop(0)
    # Fast path for lines whose quotes can simply be removed.
    cell = f'("[^"{separator}]*"|[^"{separator}]*)'
    simple = chunk["text"].str.contains(f"^{cell}([{separator}]{cell})*$")
    plain = chunk.filter(simple).with_columns(_TEXT.str.replace_all('"', "", literal=True))
    if simple.all():
        return [_split(plain, separator)]
    if (chunk["text"].str.count_matches('"', literal=True) % 2 == 1).any():
        rest = pl.concat([chunk, *chunks])
        chunks.clear()
        return list(_quoted_rows(file, rest, separator))
    parts = [_split(plain, separator), *_quoted_rows(file, chunk.filter(~simple), separator)]
    return [pl.concat(parts).sort("line")]


def _quoted_rows(file: InputFile, content: pl.DataFrame, separator: str) -> Iterator[pl.DataFrame]:
    """Split lines with the `csv` module, which unlike polars accepts quotes in unquoted cells."""
    numbers = content["line"].to_numpy()
    texts = content["text"].str.strip_chars_end()
    if separator != " " and texts.str.contains('" ', literal=True).any():
        # Spaces may pad a quoted cell on either side.
        texts = texts.str.replace_all(rf'((^|[{separator}]) *"[^"]*") +', "$1")
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
    reader = csv.reader(texts + "\n", delimiter=separator, skipinitialspace=True, strict=True)
    stops = [0]

    def rows() -> Iterator[list[str]]:
        try:
            for cells in reader:
                stops.append(reader.line_num)
                yield cells
        except csv.Error:
            raise file.error(numbers[stops[-1]], _UNCLOSED, _CLOSE_IT) from None

    all_rows = rows()
    while chunk := list(islice(all_rows, 10_000)):
        file.report(0.5)
        lines = np.repeat(numbers[stops[:-1]], [len(row) for row in chunk])
        del stops[:-1]
        cells = pl.Series(list(chain.from_iterable(chunk)), dtype=pl.String)
        flat = pl.DataFrame({"line": lines, "cells": cells})
        yield strip_cells(flat.group_by("line", maintain_order=True).agg("cells"))
