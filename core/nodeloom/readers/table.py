"""Finding the table in a file's cells: past any title, with or without a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.cells import Cells, is_number, read_cells
from nodeloom.readers.roles import names_both_ends, sounds_like_header
from nodeloom.wording import count, excerpt

_TOP = 20
_Row = list[str | None]


@dataclass(frozen=True)
class Table:
    """Rows of text. `header` is empty if there is none, and `notes` grow as the table is read."""

    path: Path
    rows: pl.DataFrame
    header: tuple[str, ...]
    width: int
    separator: str
    comments: tuple[str, ...]
    notes: list[str]

    def column(self, index: int) -> pl.Series:
        return self.rows["cells"].list.get(index, null_on_oob=True)

    def name(self, index: int) -> str:
        """Return a column's header, or else its number."""
        return self.header[index] if self.header and self.header[index] else f"column {index + 1}"

    def find(self, choice: str) -> int:
        """Return the column that a user chose by its header or its number."""
        names = [name.lower() for name in self.header]
        if choice.lower() in names:
            return names.index(choice.lower())
        if choice.isdecimal() and 1 <= int(choice) <= self.width:
            return int(choice) - 1
        known = ", ".join(self.header[:20]) or f"a number from 1 to {self.width}"
        raise ReadError(f"{self.path.name} has no column {excerpt(choice)}. Choose from: {known}.")

    def place(self, rows: pl.Series) -> str:
        """Name the file, and the line of the first row marked true."""
        return f"{self.path.name}, line {self.rows['line'].filter(rows)[0]}"

    def note(self, rows: pl.Series, what: str) -> None:
        """Note how many rows are marked true, and where; `what` says what became of them."""
        lines = self.rows["line"].filter(rows)
        if len(lines):
            listed = ", ".join(map(str, lines.head(3))) + (", ..." if len(lines) > 3 else "")
            where = f"line{'s' * (len(lines) > 1)} {listed}"
            self.notes.append(f"{self.path.name}: {count(len(lines), 'row')} {what} ({where}).")

    def without(self, rows: pl.Series, what: str) -> "Table":
        """Note the rows marked true, and return the table without them."""
        self.note(rows, what)
        return replace(self, rows=self.rows.filter(~rows)) if rows.any() else self


def read_table(path: Path, has_header: bool | None = None) -> Table:
    """Read a table. With `has_header=None`, the first rows show whether there is one."""
    cells = read_cells(path)
    table = Table(path, cells.rows, (), 0, cells.separator, cells.comments, [])
    top: list[_Row] = cells.rows["cells"].head(10 * _TOP).to_list()
    start, named = _find_start(table, top, has_header)
    table = table.without(table.rows["line"] < table.rows["line"][start], "above the table skipped")
    header = _trimmed(top[start]) if named else []
    if named:
        table = replace(table, rows=table.rows.slice(1))
        header[0] = header[0] and header[0].lstrip("#%")
        table = table.without(_repeats(table, header), "repeating the header skipped")
    table = _without_comments(table, len(header))

    filled = table.rows["cells"].list.eval(pl.element().is_not_null().arg_true().max()).list.first()
    widths = filled + 1
    width = len(header) or int(widths.to_numpy().max(initial=0))
    # R leaves the column of row names out of the header.
    if header and len(widths) and (widths == width + 1).all() and _counts_rows(table.column(0)):
        header, width = [None, *header], width + 1
    if (widths > width).any():
        raise ReadError(
            f"{table.place(widths > width)}: there are more cells than the header's {width}. "
            "Put quotes around a name that holds the separator, or name every column."
        )
    if not header and has_header is None:
        header = _header_in_comments(cells, width)
    return replace(table, header=tuple(name or "" for name in header), width=width)


def _find_start(table: Table, top: list[_Row], has_header: bool | None) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    usual = mode(_n_filled(row) for row in reversed(top))
    if has_header is not False:
        for index, row in enumerate(top[:_TOP]):
            fits = table.separator != " " or _n_filled(row) <= max(
                map(_n_filled, top[index + 1 :]), default=9
            )
            alone = not any(
                map(
                    sounds_like_header,
                    (other for other in top[index + 1 : index + 2] if other != row),
                )
            )
            if fits and alone and sounds_like_header(row) and not _recurs(table, index, row):
                return index, True
            if (
                _n_filled(row) == usual
                and any(cell and is_number(cell) for cell in row[:2])
                and index > 3
            ):
                break

    body = top[len(top) // 2 :]
    numeric = [column for column in range(usual) if all(_number_at(row, column) for row in body)]
    for index, row in enumerate(top[:_TOP]):
        words = not any(cell and is_number(cell) for cell in row)
        following = top[index + 1] if index + 1 < len(top) else None
        if following is None or _recurs(table, index, row):
            return index, bool(has_header)
        if (row[0] or "").startswith(("#", "%")) and not (following[0] or "").startswith(
            ("#", "%")
        ):
            continue
        if _n_filled(row) < min(2, usual):
            continue
        if (
            table.separator == " "
            and _n_filled(row) != usual
            and not _number_at(row, 2)
            and (numeric or _n_filled(row) > usual)
        ):
            continue
        if has_header is not None:
            return index, has_header
        if numeric and not all(_number_at(following, column) for column in numeric) and words:
            continue
        # pandas and R leave the first header cell empty, above the row numbers.
        unnamed_index = (
            row[0] is None and following[0] is not None and len(row) > 2 and all(row[1:])
        )
        return index, bool(numeric and words) or unnamed_index
    return 0, bool(has_header)


def _recurs(table: Table, index: int, row: _Row) -> bool:
    """Say whether one of a row's first two cells names a node further down, as no header would."""
    names = [cell for cell in row[:2] if cell and not is_number(cell)]
    below = table.rows["cells"].slice(index + 1, 100_000)
    ends = [below.list.get(column, null_on_oob=True) for column in (0, 1)]
    same_row = ends[0].eq_missing(row[0]) & ends[1].eq_missing(row[1] if len(row) > 1 else None)
    return any(end.filter(~same_row).is_in(names).any() for end in ends)


def _without_comments(table: Table, header_width: int) -> Table:
    """Drop rows like `#word`, unless they fit the table and its names can start that way."""
    marked = table.column(0).str.contains("^[#%]").fill_null(False)
    if not marked.any():
        return table
    lengths = table.rows["cells"].list.len()
    are_names = (
        marked.all()
        or table.column(1).filter(~marked | marked).str.contains("^[#%]").any()
        or (header_width > 0 and table.separator != " ")
    )
    fits = lengths == lengths.mode().max()
    return table.without(marked & ~(fits & are_names), "starting with # or % skipped as comments")


def _header_in_comments(cells: Cells, width: int) -> _Row:
    """Find a header such as SNAP's `# FromNodeId ToNodeId`."""
    for comment in cells.comments:
        names: _Row = re.split(r"[\s,;|]+", comment.strip("#%/ \t"))
        if len(names) == width and names_both_ends(names):
            return names
    return []


def _repeats(table: Table, header: _Row) -> pl.Series:
    second = header[1] if len(header) > 1 else None
    return table.column(0).eq_missing(header[0]) & table.column(1).eq_missing(second)


def _counts_rows(column: pl.Series) -> bool:
    return (
        column.cast(pl.Int64, strict=False).diff().slice(1).eq_missing(1).all() and column[0] == "1"
    )


def _number_at(row: Sequence[str | None], column: int) -> bool:
    return column < len(row) and is_number(row[column] or "")


def _n_filled(row: _Row) -> int:
    return sum(cell is not None for cell in row)


def _trimmed(row: _Row) -> _Row:
    return row[: max(index for index, cell in enumerate(row) if cell) + 1]
