"""Detecting the rows around a table's data: titles, the header, a row of units, and totals."""

import math
import re
from collections.abc import Callable
from itertools import zip_longest
from statistics import mode
from typing import TypeAlias, cast

import polars as pl

from nodeloom.readers.column_names import (
    Role,
    end_columns,
    has_role,
    is_column_word,
    looks_like_header,
    paired_columns,
)
from nodeloom.readers.tabular.cells import DATE, Cells, is_number

_TOTAL = r"(?i)(grand )?(totals?|sum):?"
# A dash or a unit in brackets, which cannot be a column name.
_BARE_UNIT = r"[-–—%#]+|[(\[<][^()\[\]<>]{0,12}[)\]>]"
# Those, or the name of a data type as polars and databases print it.
_UNIT = (
    rf"(?i:{_BARE_UNIT}|ids?|names?|text|str(ing)?|varchar|int(eger)?(32|64)?|[if](32|64)"
    r"|float(32|64)?|double|number|count|units?)"
)
_LONE_ROLES: tuple[Role, ...] = ("id", "type", "label")
_MIN_NUMBERS = 5
_MAX_FOOTER_ROWS = 5
_MAX_TITLE_ROWS = 20
# A row that data would resemble this seldom is a header, and this seldom may be one.
_UNLIKELY, _DOUBTFUL = 0.012, 0.25

Row: TypeAlias = list[str | None]


def has_units(cells: pl.Series) -> bool:
    """True if the first row below the header holds units or data types rather than data."""
    if len(cells) < 3:
        return False
    row, below = cells.head(1).to_list()[0], cells.slice(1, 1000)
    given = {at: cell for at, cell in enumerate(row[:100]) if cell}
    if any(map(is_number, given.values())):
        return False
    columns = {at: below.list.get(at, null_on_oob=True).drop_nulls() for at in given}
    if any(columns[at].is_in(list(given.values())).any() for at in given):
        return False

    def is_unit(at: int) -> bool:
        if re.fullmatch(_UNIT, given[at]):
            return not columns[at].str.contains(f"^({_UNIT})$").any()
        # Above numbers any word counts as a unit, unless it may be a lone node or a bad weight.
        over_numbers = len(columns[at]) >= _MIN_NUMBERS and all(map(is_number, columns[at]))
        return over_numbers and (len(given) > 1 or not any(row[:2]))

    return bool(given) and all(map(is_unit, given))


def first_line_of_totals(rows: pl.DataFrame) -> int | None:
    """Return the line of a spreadsheet's row of totals, which footnotes may follow."""
    for back, (line, row) in enumerate(rows.tail(_MAX_FOOTER_ROWS).reverse().iter_rows(), 1):
        is_named = re.fullmatch(_TOTAL, next(filter(None, row), ""))
        if len(row) > 1 and row[1]:
            return line if is_named and _has_a_sum(row, rows["cells"][:-back]) else None
        if len(row) > 2 and is_named:
            return int(line)
    return None


def _has_a_sum(row: list[str | None], above: pl.Series) -> bool:
    """True if a number in `row` is its column's sum. Otherwise "Total" is the name of a node."""
    numbers = pl.Series(row[:100], dtype=pl.String).cast(pl.Float64, strict=False)
    if len(above) < 2 or numbers.count() != sum(map(bool, row[:100])) - 1:
        return False
    return any(
        math.isclose(number, above.list.get(at, null_on_oob=True).cast(float, strict=False).sum())
        for at, number in enumerate(numbers)
        if number
    )


class HeaderDetector:
    """Finds where a table starts, by comparing a file's first rows with those further down."""

    def __init__(self, cells: Cells) -> None:
        self._all_rows, self._comments = cells.rows["cells"], cells.comments
        self._spaced = cells.separator == " "
        self._sampled_lines = cells.rows["line"] if cells.stream else None
        self.rows: list[Row] = cells.rows["cells"].head(10 * _MAX_TITLE_ROWS).to_list()
        body = self.rows[len(self.rows) // 2 :]
        self._usual_size = mode(_n_filled(row) for row in reversed(body))
        self._largest_size = max(map(_n_filled, body))
        self._numeric = [
            column
            for column in range(self._usual_size)
            if all(_is_numeric(row, column) for row in body)
        ]

    def start(self, has_header: bool | None) -> tuple[int, bool]:
        """Return the index of the table's first row, and whether that row is a header."""
        candidates = range(min(len(self.rows), _MAX_TITLE_ROWS))
        if has_header is not False:
            if matrix_headers := [index for index in candidates if self._is_matrix_header(index)]:
                return matrix_headers[0], True
            for index in candidates:
                if self._names_ends(index):
                    return index, True
                if all(_is_numeric(self.rows[index], column) for column in (0, 1)):
                    break
        start = next((index for index in candidates if not self._is_title(index)), 0)
        return start, self._is_header(start) if has_header is None else has_header

    def may_be_header(self, index: int) -> bool:
        """True if a row's words occur nowhere else, which is unusual for the rows below it."""
        # A later word, such as `friend`, may be a relation.
        is_named = any(at == 0 or len(self.rows[index]) == 2 for at in self._named_columns(index))
        return is_named or self._chance_of_data(index) < _DOUBTFUL

    def _named_columns(self, index: int) -> list[int]:
        """Return where a row looks like a column's name in a way that no cell below it does."""
        row, *below = (row[:20] for row in self.rows[index : index + _MAX_TITLE_ROWS])
        has_numbers = any(_is_numeric(row, at) for at in range(len(row)))
        if not below or has_numbers or None in row[1:] or self._recurs(index):
            return []
        signs: list[Callable[[str], bool]] = [is_column_word]
        if len(below) > 2:
            signs += [str.islower, lambda cell: "_" in cell]
        return [
            at
            for at, (name, *cells) in enumerate(zip_longest(row, *below))
            if any(sign(name or "") and not any(map(sign, filter(None, cells))) for sign in signs)
        ]

    def _chance_of_data(self, index: int) -> float:
        """Estimate how often a row of data would stand out as much as this row of words does.

        That is the fraction of rows below which, like it, have no value that recurs, or have no
        digit where it has none. A header shares neither values nor their form with its columns.
        """
        row, below = self.rows[index], self._all_rows.slice(index + 1, 20_000)
        given = [at for at, cell in enumerate(row[:20]) if cell]
        if len(below) < 4 or len(given) < 2 or self._recurs(index):
            return 1
        if all(_is_numeric(cells, at) for at in given[:2] for cells in (row, self.rows[-1])):
            return 1
        columns = [below.list.get(at, null_on_oob=True) for at in given]
        if any((column == row[at]).any() for at, column in zip(given, columns, strict=True)):
            return 1
        are_new = pl.concat(columns[:2]).is_unique()
        is_alike = are_new[: len(below)] & are_new[len(below) :]
        for at, column in zip(given, columns, strict=True):
            is_alike &= column.is_not_null()
            if column.count() * 2 > len(column):
                is_alike &= column.is_unique()
                if not re.search(r"\d", row[at] or ""):
                    is_alike &= ~column.str.contains(r"\d").fill_null(False)
        return (int(is_alike.sum()) + 0.5) / (len(below) + 1)

    def may_number_columns(self, index: int) -> bool:
        """True for a row such as `0,1` if no other row has a node 0."""
        return _counts_up(self.rows[index]) and bool(self._min_id(index))

    def header_in_comments(self, width: int) -> Row:
        """Find a header such as SNAP's `# FromNodeId ToNodeId`."""
        for comment in self._comments:
            names: Row = re.split(r"[\s,;|]+", comment.strip("#%/ \t"))
            if len(names) == width and end_columns(names):
                return names
            names = [*comment.strip("#%/ \t").split("\t")]
            if len(names) == width > 1 and looks_like_header(names):
                return names
        return []

    def _is_matrix_header(self, index: int) -> bool:
        """True if a row lists the same names as the first column below it."""
        row, below = self.rows[index], self._all_rows.slice(index + 1)
        # Each line may end with a separator.
        row = row if row[-1] else row[:-1]
        if len(below) < 3 or len(row) - len(below) not in (0, 1, 2, 3):
            return False
        # A symmetric matrix without names has the same numbers along the top and down the side.
        if len(row) > len(below) and _is_numeric(row, 0):
            return False
        names = below.list.first().to_list()
        # A node and its neighbours may list all other nodes too, but has more of them below it.
        words = {
            name for name in (row[0], *names) if name and len(name) > 1 and not is_number(name)
        }
        if not words.isdisjoint(self._next_row(index)[-len(names) :]):
            return False
        return row[-len(names) :] == names and len(set(names)) == len(names)

    def _names_ends(self, index: int) -> bool:
        row = self.rows[index]
        # If spaces separate, a title such as "Links from source to target" also has both words.
        fits = not self._spaced or _n_filled(row) <= self._largest_size
        return fits and end_columns(row) is not None and self._differs_from_data(index)

    def _is_title(self, index: int) -> bool:
        row, following = self.rows[index], self._next_row(index)
        names_a_column = len(row) == 2 and self._has_empty_corner(index)
        if not following or names_a_column or self._recurs(index):
            return False
        if _n_filled(row) < min(2, self._usual_size) or self._gives_counts(index):
            return True
        if _starts_like_comment(row) and not _starts_like_comment(following):
            return self._spaced or _n_filled(row) < self._usual_size or not self._is_header(index)
        if self._spaced and _n_filled(row) > self._largest_size:
            return not _is_numeric(row, 2)
        # A header is directly followed by numbers in the numeric columns; a title is not.
        off_size = self._spaced and _n_filled(row) != self._usual_size
        names_next = not any(_is_numeric(following, column) for column in self._numeric)
        # The first row below a header may have a word such as n/a in place of its number.
        if _n_filled(row) >= self._usual_size and not end_columns(following):
            names_next &= not (looks_like_header(row) and self._differs_from_data(index))
            names_next &= not self._recurs(index + 1)
        no_edge = not any(_is_numeric(row, column) for column in self._numeric if column < 2)
        return bool(self._numeric) and no_edge and (names_next or (off_size and 0 in self._numeric))

    def _gives_counts(self, index: int) -> bool:
        """True if a row holds the numbers of nodes and of edges that follow it."""
        row, below = self.rows[index], self._all_rows.slice(index + 1)
        lines = self._sampled_lines
        n_below = len(below) if lines is None else lines[-1] - lines[index]
        # A matrix's size line gives the number of nodes twice, for rows and columns.
        if row not in ([row[0]] * n + [str(n_below)] for n in (1, 2)):
            return False
        if len(below) < 4 and len(row) >= self._usual_size:
            return False
        ids = below.list.head(2).explode().cast(pl.Int64, strict=False).drop_nulls().to_numpy()
        if lines is not None and row[0] and row[0].isdecimal():
            # A sample may lack the largest id.
            return int(row[0]) >= int(ids.max(initial=0))
        return row[0] in (str(ids.max(initial=0)), str(ids.max(initial=0) + 1))

    def _has_empty_corner(self, index: int) -> bool:
        """True if the first cell is empty, as pandas and R leave it above the row names."""
        row, following = self.rows[index], self._next_row(index)
        if row[0] or not (all(row[1:]) and following and following[0]):
            return False
        if len(row) > 2:
            return True
        is_data = _is_numeric(row, 1) or self._recurs(index)
        return len(following) == 2 and not (is_data or looks_like_header(following))

    def _is_header(self, index: int) -> bool:
        row, following = self.rows[index], self._next_row(index)
        if self._has_empty_corner(index):
            return True
        # pandas writes the header 0,1,2 for a frame without column names.
        if _counts_up(row) and following:
            below = self.rows[index + 1 :]
            # It writes every weight with a decimal point, which that header lacks.
            if len(row) > 2 and len(below) > 4 and all("." in str(other[-1]) for other in below):
                return True
            is_matrix = len(row) == len(self._all_rows) - index - 1 > 4
            if is_matrix or not any(_is_numeric(other, end) for other in below for end in (0, 1)):
                return True
            # If this row were data, the ids below would include 1 or 2 (or, with weights, 0).
            min_id = self._min_id(index)
            return min_id is not None and min_id > (2 if len(row) == 2 else 0)
        only_words = not any(_is_numeric(row, column) for column in range(len(row)))
        above_numbers = any(column < len(row) and row[column] for column in self._numeric)
        lone_id = self._usual_size == 1 and any(has_role(r, row[0] or "") for r in _LONE_ROLES)
        has_evidence = above_numbers or lone_id or looks_like_header(row)
        has_evidence |= len(row) > 3 and bool(paired_columns(row))
        has_evidence |= len(self._named_columns(index)) > 1
        if only_words and has_evidence and self._differs_from_data(index):
            return True
        # Columns such as `2019` have a header that is a number.
        stands_out = self._chance_of_data(index) < _UNLIKELY
        stands_out |= len(row) > 3 and (row[0] or "").lower() == "id"
        may_be_names = only_words or above_numbers or len(row) > 3
        return stands_out and may_be_names and not self._is_alike(index)

    def _min_id(self, index: int) -> int | None:
        """Return the smallest id below a row, or None if pandas cannot have written the table."""
        below, width = self._all_rows.slice(index + 1), len(self.rows[index])
        if self._spaced or len(below) < 5 or (below.list.len() != width).any() or width < 2:
            return None
        if any("0" in row[:2] for row in self.rows[index + 1 :]):
            return 0
        ends = pl.concat([below.list.get(column) for column in (0, 1)])
        return cast(int | None, ends.cast(pl.Int64, strict=False).min())

    def _differs_from_data(self, index: int) -> bool:
        """False for a row that resembles the next, such as `user1,user2` above `user3,user4`."""
        row, following = self.rows[index], self._next_row(index)
        # Below a header, words such as user and item may be data, and so may `node1,node2`.
        names_next = end_columns(following) if end_columns(row) else looks_like_header(following)
        names_next = names_next and not any(is_number(cell or "") for cell in following)
        if names_next and end_columns(row):
            below = self.rows.index(following, index)
            names_next = not (self._is_alike(below) or self._recurs(below) or following[0] is None)
        return not (self._is_alike(index) or names_next or self._recurs(index))

    def _is_alike(self, index: int) -> bool:
        rows = self.rows[index], self._next_row(index)
        return len({re.sub(r"\d", "", str(row[:2])) for row in rows}) == 1

    def _next_row(self, index: int) -> Row:
        """Return the next row that differs from this one, skipping a row of units."""
        rows = [row for row in self.rows[index:] if row != self.rows[index]]
        if len(rows) > 1 and _only_units(rows[0]) and not _only_units(rows[1]):
            return rows[1]
        return rows[0] if rows else []

    def _recurs(self, index: int) -> bool:
        """True if either of a row's first two words is a node further down. A header's never is."""
        first, second = (*self.rows[index], None)[:2]
        names = [cell for cell in (first, second) if cell and not is_number(cell)]
        below = self._all_rows.slice(index + 1, 100_000)
        ends = [below.list.get(column, null_on_oob=True) for column in (0, 1)]
        other_rows = ~(ends[0].eq_missing(first) & ends[1].eq_missing(second))
        nodes = pl.concat([end.filter(other_rows) for end in ends])
        # A list of neighbours may have a colon after each first id.
        return nodes.is_in([*names, *(f"{name}:" for name in names)]).any()


def _is_numeric(row: Row, column: int) -> bool:
    """True if a cell holds a number or a date."""
    cell = (row[column] if column < len(row) else None) or ""
    return is_number(cell) or re.match(DATE, cell) is not None


def _counts_up(row: Row) -> bool:
    return row == [str(column) for column in range(len(row))]


def _only_units(row: Row) -> bool:
    return all(re.fullmatch(_BARE_UNIT, cell) for cell in row if cell)


def _n_filled(row: Row) -> int:
    return sum(cell is not None for cell in row)


def _starts_like_comment(row: Row) -> bool:
    return (row[0] or "").startswith(("#", "%"))
