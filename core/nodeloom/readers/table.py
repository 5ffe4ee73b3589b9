"""Finding the table in a file's cells: past any title, with or without a header."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.cells import read_cells
from nodeloom.readers.header import Row, Top
from nodeloom.wording import count, excerpt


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

    def sample(self, index: int) -> pl.Series:
        """Return the filled cells of a column in about a thousand rows from all over the table."""
        cells = self.rows["cells"].gather_every(len(self.rows) // 1000 + 1)
        return cells.list.get(index, null_on_oob=True).drop_nulls()

    def share_known(self, index: int, known: pl.Series) -> float:
        """Estimate the share of a column's distinct values that are among `known`."""
        values = self.sample(index).unique()
        return known.filter(known.is_in(values.implode())).n_unique() / max(len(values), 1)

    def counts_rows(self, index: int) -> bool:
        """Say whether a column holds whole numbers that only rise, as row numbers do."""
        numbers = self.column(index).cast(pl.Int64, strict=False)
        return not numbers.has_nulls() and (numbers.diff() > 0).all()

    def find(self, column: str | int) -> int:
        """Return the column that a user chose by its header or its number."""
        choice = str(column)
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

    def remark(self, text: str) -> None:
        self.notes.append(f"{self.path.name}: {text}.")

    def note(self, rows: pl.Series, what: str) -> None:
        """Note how many rows are marked true, and where; `what` says what became of them."""
        lines = self.rows["line"].filter(rows)
        if len(lines):
            listed = ", ".join(map(str, lines.head(3))) + (", ..." if len(lines) > 3 else "")
            where = f"line{'s' * (len(lines) > 1)} {listed}"
            self.remark(f"{count(len(lines), 'row')} {what} ({where})")

    def without(self, rows: pl.Series, what: str) -> "Table":
        """Note the rows marked true, and return the table without them."""
        self.note(rows, what)
        return replace(self, rows=self.rows.filter(~rows)) if rows.any() else self


def read_table(path: Path, has_header: bool | None = None) -> Table:
    """Read a table. With `has_header=None`, the first rows show whether there is one."""
    cells = read_cells(path)
    top = Top(cells)
    start, named = top.start(has_header)
    table = Table(path, cells.rows, (), 0, cells.separator, cells.comments, [])
    lines = table.rows["line"]
    table = table.without(lines < lines[start], "above the table skipped")
    header: Row = []
    if named:
        header = top.rows[start]
        table = replace(table, rows=table.rows.slice(1))
        first, second = (*header, None)[:2]
        repeats = table.column(0).eq_missing(first) & table.column(1).eq_missing(second)
        table = table.without(repeats, "repeating the header skipped")
        header = [first and first.lstrip("#%"), *header[1:]]
    table = _without_total(_without_comments(table, named))

    n_cells = table.rows["cells"].list.len()
    # R leaves the column of row names out of the header.
    if named and len(n_cells) and (n_cells == len(header) + 1).all() and table.counts_rows(0):
        header = [None, *header]
    width = len(header) or int(n_cells.to_numpy().max(initial=0))
    if named and (n_cells > width).any():
        beyond = table.rows["cells"].list.slice(width).list.drop_nulls().list.len() > 0
        if beyond.any():
            raise ReadError(
                f"{table.place(beyond)}: there are more cells than the header's {width}. "
                "Put quotes around a name that holds the separator, or name every column."
            )
    while not named and width and table.column(width - 1).count() == 0:
        width -= 1
    if not named and has_header is None:
        header = top.header_in_comments(width)
        if not header and top.may_be_header(start):
            table.remark(
                f"line {lines[start]} is read as data, though its names occur nowhere else"
            )
    return replace(table, header=tuple(name or "" for name in header), width=width)


def _without_comments(table: Table, named: bool) -> Table:
    """Drop rows like `#word`, unless they fit the table and its names can start that way."""
    marked, second_marked = (
        table.column(column).str.contains("^[#%]").fill_null(False) for column in (0, 1)
    )
    if not marked.any():
        return table
    are_names = marked.all() or second_marked.any() or (named and table.separator != " ")
    n_cells = table.rows["cells"].list.len()
    fits = n_cells == n_cells.mode().min()
    return table.without(marked & ~(fits & are_names), "starting with # or % skipped as comments")


def _without_total(table: Table) -> Table:
    """Drop a spreadsheet's last row of sums."""
    last: Row = table.rows["cells"][-1].to_list() if len(table.rows) else []
    if (
        len(last) > 2
        and not last[1]
        and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", last[0] or "")
    ):
        return table.without(table.rows["line"] == table.rows["line"][-1], "of totals skipped")
    return table
