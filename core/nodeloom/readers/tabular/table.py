"""A table of text with its header and column roles, and how it is found among a file's cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.checks import count_note, source_note
from nodeloom.readers.column_names import looks_like_header, split_words
from nodeloom.readers.questions import Question, Reading, TablePreview
from nodeloom.readers.recipe import (
    REPEATABLE_ROLES,
    Column,
    Layout,
    NamesOf,
    TableRecipe,
    TableRole,
)
from nodeloom.readers.tabular.cells import MISSING, Cells, is_number
from nodeloom.readers.tabular.header import HeaderDetector, Row, first_line_of_totals, has_units
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt

_ROWS_SHOWN, _COLUMNS_SHOWN = 12, 200
# The entries of a recipe that a table keeps as they are.
_ENTRIES = ("role", "layout", "relation", "directed", "node_type", "names_of")


class NoColumnError(ReadError):
    """A table lacks the `column` that the user chose."""

    def __init__(self, message: str, column: Column = "") -> None:
        super().__init__(message)
        self.column = column


@dataclass(eq=False)
class Table:
    """Rows of text, with an empty `header` if there is none, and the recipe for reading them.

    The recipe's entries are as in `TableRecipe`, but with columns by index. Guessing fills in those
    that are not stated. `notes` and `questions` are shared with copies made by `replace`.
    """

    cells: Cells
    rows: pl.DataFrame
    header: tuple[str, ...] = ()
    width: int = 0
    role: TableRole | None = None
    layout: Layout | None = None
    relation: str | None = None
    directed: bool | None = None
    node_type: str | None = None
    names_of: NamesOf | None = None
    roles: dict[int, str] = field(default_factory=dict)
    types: dict[int, str] | None = None
    lists: dict[int, str] | None = None
    names: dict[int, str] = field(default_factory=dict)
    stated_separator: str | None = None
    dialect: str = ""
    # The row that gave the header, as it stands in a text file.
    header_row: Row = field(default_factory=list)
    # The user gave it as the table of labels.
    is_labels: bool = False
    notes: list[Note] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def state(self, recipe: TableRecipe) -> None:
        """Take on what a recipe states. Raises `NoColumnError` for a column that is not here."""
        vars(self).update({key: v for key in _ENTRIES if (v := getattr(recipe, key)) is not None})
        self.stated_separator = recipe.separator or self.stated_separator
        roles = self._by_index(recipe.columns)
        taken = set(roles.values()) - set(REPEATABLE_ROLES)
        self.roles = {at: role for at, role in self.roles.items() if role not in taken} | roles
        self.names |= self._by_index(recipe.names)
        self.types = self.types if recipe.types is None else self._by_index(recipe.types)
        self.lists = self.lists if recipe.lists is None else self._by_index(recipe.lists)

    def _by_index(self, entries: Mapping[Column, str]) -> dict[int, str]:
        return {self.find(column): text for column, text in entries.items()}

    def key(self, index: int) -> Column:
        """Return what a recipe calls a column: its header if that is distinct, else its number."""
        is_list = self.layout in ("neighbours", "members")
        name = self.header[index] if index < len(self.header) and not is_list else ""
        return name if self._distinct_names.get(name.lower()) == index else index + 1

    @cached_property
    def _distinct_names(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        for at, name in enumerate(map(str.lower, self.header)):
            found[name] = None if name in found or name.isdecimal() or not name else at
        return found

    def part(self, **entries: Any) -> TableRecipe:
        """Return a recipe for this table that states only `entries`, with columns by index."""
        for name, value in entries.items():
            if isinstance(value, dict):
                entries[name] = {self.key(at): value[at] for at in sorted(value)}
        return TableRecipe(self.source, **entries)

    def recipe(self) -> TableRecipe:
        """Return all that is stated or guessed."""
        if self.role == "ignored":
            return self.part(role=self.role)
        # Thousands of features need no line each: they are attributes unless stated otherwise.
        listed = self.width <= _COLUMNS_SHOWN
        return self.part(
            **{key: getattr(self, key) for key in _ENTRIES},
            header=bool(self.header)
            if self.header or self.layout in (None, "edges", "matrix")
            else None,
            columns={at: role for at, role in self.roles.items() if listed or role != "attribute"},
            separator=self.stated_separator,
            types=self.types,
            lists=self.lists,
            names=self.names,
        )

    @property
    def source(self) -> str:
        return self.cells.source

    @property
    def n_rows(self) -> int:
        """The number of rows. That of a stream may include blank lines and comments."""
        stream, n_skipped = self.cells.stream, len(self.cells.rows) - len(self.rows)
        return stream.n_rows - n_skipped if stream else len(self.rows)

    @property
    def separator(self) -> str:
        return self.cells.separator

    @property
    def words(self) -> list[str]:
        """The words in the name of the file or sheet."""
        return split_words(re.sub(r"^.* \[(.*)\]$|(?<!^out)\.\w+$", r"\1", self.source))

    @property
    def is_named(self) -> bool:
        """False without a header, and for one such as pandas' `0,1,2` or R's `V1,V2,V3`."""
        names = self.header[self.width > 3 and self.name(0).lower() == "id" :]
        return not all(re.fullmatch(r"(?i)([VX]|col(umn)?[_ ]?)?\d*", name) for name in names)

    @property
    def konect(self) -> str | None:
        """The kind of network that a KONECT file declares: sym, asym or bip."""
        declared = re.match(r"%\s*(sym|asym|bip)\b", "".join(self.cells.comments[:1]), re.I)
        return declared[1].lower() if declared else None

    @property
    def ends(self) -> list[int]:
        """The columns of the source and the target, or of the members."""
        roles = sorted(self.roles.items())
        return [at for end in ("source", "target", "member") for at, role in roles if role == end]

    def column_with(self, role: str) -> int | None:
        return next((column for column in self.roles if self.roles[column] == role), None)

    def column(self, index: int) -> pl.Series:
        return self.rows["cells"].list.get(index, null_on_oob=True)

    def name(self, index: int) -> str:
        """Return a column's header, or else its number."""
        return self.header[index] if self.header and self.header[index] else f"column {index + 1}"

    def attribute(self, index: int) -> str:
        """Return the name of the attribute that a column becomes."""
        return self.names.get(index) or self.name(index)

    def sample(self, index: int) -> pl.Series:
        """Return a column's non-empty cells in about a thousand evenly spaced rows."""
        return self._sampled.list.get(index, null_on_oob=True).drop_nulls()

    @cached_property
    def _sampled(self) -> pl.Series:
        return self.spread(1000)

    def spread(self, n_rows: int) -> pl.Series:
        """Return the cells of about so many evenly spaced rows."""
        # Chunk by chunk, since polars would first copy all chunks into one.
        cells, step = self.rows["cells"], len(self.rows) // n_rows + 1
        return pl.concat([chunk.gather_every(step) for chunk in cells.get_chunks()] or [cells])

    def fraction_known(self, index: int, known: pl.Series) -> float:
        """Estimate the fraction of a column's distinct values that are in `known`."""
        values = self.sample(index).unique()
        return known.filter(known.is_in(values.implode())).n_unique() / max(len(values), 1)

    def find_all(self, values: pl.Series, columns: Sequence[int]) -> pl.Series:
        """Return those of `values` that occur in some columns. This reads through any stream."""
        stream, missing = self.cells.stream, values.drop_nulls().unique()
        batches = stream.batches(self.separator) if stream else iter(())
        for split in chain([lambda: self.rows], batches):
            if missing.is_empty():
                break
            batch = replace(self, rows=split())
            for cells in map(batch.column, columns):
                found = cells.filter(cells.is_in(missing.implode()))
                missing = missing.filter(~missing.is_in(found.implode()))
            if stream:
                stream.report(1)
        return values.filter(~values.is_in(missing.implode()))

    def all_match(self, index: int, pattern: str) -> bool:
        """True if all sampled cells of a column that are not missing match a pattern."""
        cells = self.sample(index)
        cells = cells.filter(~cells.is_in(MISSING))
        return len(cells) > 0 and cells.str.contains(pattern).all()

    def is_blank(self, index: int) -> bool:
        return self.sample(index).is_empty() and not self.column(index).count()

    def holds_numbers(self, index: int) -> bool:
        """True if at least half of a column's cells are numbers, in any notation."""
        cells = self.sample(index)
        return cells.str.contains(r"^[-+−.]*\d[-+\d.,eE\s]*$|^[iI]nf$").sum() * 2 >= len(cells)

    def counts_rows(self, index: int) -> bool:
        """True if a column holds strictly increasing integers, as row numbers do."""
        numbers = self.column(index).cast(pl.Int64, strict=False)
        return not numbers.has_nulls() and (numbers.diff() > 0).all()

    def find_optional(self, column: Column | None) -> int | None:
        """Return the index of a column that the user chose by header or by number, if it exists."""
        if column is None:
            return None
        choice, names = str(column).lower(), [name.lower() for name in self.header]
        if choice in names and not (isinstance(column, int) and column <= self.width):
            return names.index(choice)
        return int(choice) - 1 if choice.isdecimal() and 1 <= int(choice) <= self.width else None

    def find(self, column: Column) -> int:
        """Like `find_optional`, but raise `NoColumnError` for a column that the table lacks."""
        if (index := self.find_optional(column)) is not None:
            return index
        known = ", ".join(self.header[:20]) or f"a number from 1 to {self.width}"
        message = f"{self.source} has no column {excerpt(str(column))}. Choose from: {known}."
        raise NoColumnError(message, column)

    def location(self, mask: pl.Series) -> str:
        """Return the file and the line of the first row in `mask`, for an error message."""
        return f"{self.source}, line {self.rows['line'].filter(mask)[0]}"

    def add_note(self, code: str, text: str) -> None:
        self.notes.append(source_note(code, self.source, text))

    def ask(self, code: str, text: str, *readings: Reading, blocks: bool = True) -> None:
        """Record a doubt about a guess. One that `blocks` lists every likely reading.

        Otherwise `readings` are only the alternatives to the guess.
        """
        self.questions.append(Question(source_note(code, self.source, text), readings, blocks))

    def reading(self, text: str, **entries: Any) -> Reading:
        return Reading(text, (self.part(**entries),))

    def note_rows(self, mask: pl.Series, code: str, what: str) -> None:
        """Note the number and the lines of the rows in `mask`. `what` says what became of them."""
        if mask.any():
            lines = self.rows["line"].filter(mask)
            self.notes.append(count_note(code, self.source, len(lines), what, lines[:4].to_list()))

    def drop_rows(self, mask: pl.Series, code: str, what: str) -> "Table":
        """Note the rows in `mask`, and return the table without them."""
        self.note_rows(mask, code, what)
        return replace(self, rows=self.rows.filter(~mask)) if mask.any() else self

    def preview(self) -> TablePreview:
        top, width = self.rows.head(_ROWS_SHOWN), min(self.width, _COLUMNS_SHOWN)
        return TablePreview(
            self.recipe(),
            tuple(map(self.key, range(width))),
            self.header[:width],
            tuple(top["line"]),
            tuple(map(tuple, top["cells"].list.head(width).to_list())),
            self.n_rows,
            self.dialect,
        )


def list_table(cells: Cells, has_header: bool | None) -> Table:
    """Return a table of ragged rows, such as an adjacency list, without any title or header."""
    table = _without_comments(Table(cells, cells.rows), has_names=False)
    top = table.rows["cells"].head(200).list.drop_nulls().to_list()
    items = [{*re.split(r"[,;|] *", ",".join(row))} for row in top]
    has_words = [not all(is_number(item.rstrip(":")) for item in row) for row in items]
    ends_in_numbers = has_words and not any(has_words[len(has_words) // 2 :])
    n_above = has_words.index(False) if ends_in_numbers else 0
    if cells.header is not None:
        n_above = 0
    elif has_header is not None:
        n_above = max(n_above, 1) * has_header
    elif len(top) > 1 and not n_above:
        uses = Counter(chain(*items))
        is_apart = [all(uses[item] == 1 for item in row) for row in items]
        is_only_one = len(top) > 20 and len(items[0]) == 2 and sum(is_apart) == 1 and has_words[0]
        n_above = is_apart[0] and (is_only_one or looks_like_header(top[0]))
    above = pl.int_range(len(table.rows), eager=True) < int(n_above)
    table = table.drop_rows(above, "rows-above-table", "above the table skipped")
    return replace(table, width=_max_width(table.rows))


def find_table(cells: Cells, has_header: bool | None, header_row: int | None = None) -> Table:
    """Locate the table and its header in `cells`. With `has_header=None`, detect the header."""
    if cells.header is not None:
        return Table(cells, cells.rows, cells.header, len(cells.header) or _max_width(cells.rows))
    detector = HeaderDetector(cells)
    # A recipe says that there is a header also where it stands in a comment.
    if has_header and detector.header_in_comments(len(detector.rows[0])):
        has_header = None
    start, has_names = detector.start(has_header) if header_row is None else (header_row, True)
    table = Table(cells, cells.rows)
    lines = table.rows["line"]
    table.note_rows(lines < lines[start], "rows-above-table", "above the table skipped")
    table = replace(table, rows=table.rows.slice(start + has_names))
    header: Row = []
    if has_names:
        header = detector.rows[start]
        table = _without_repeated_header(replace(table, header_row=header))
        header = [header[0] and header[0].lstrip("#%"), *header[1:]]
    table = _without_units_and_totals(_without_comments(table, has_names), has_names)

    n_cells = table.rows["cells"].list.len()
    # R leaves the column of row names out of the header.
    is_short = has_names and len(n_cells) and (n_cells == len(header) + 1).all()
    if is_short and (table.counts_rows(0) or header == list(table.column(0)[: len(header) + 1])):
        header = [None, *header]
        text = "the header is one cell short, so the first column is read as row names"
        table.add_note("row-names", text)
    if len(header) > 3 and not (header[0] or header[-1] or table.column(len(header) - 1).count()):
        # Each line of a matrix may end with a separator.
        header = header[:-1]
    width = len(header) or int(n_cells.to_numpy().max(initial=0))
    if has_names:
        _check_width(table, n_cells, width)
    while not has_names and width and table.is_blank(width - 1):
        width -= 1
    if not has_names and has_header is None:
        header = detector.header_in_comments(width)
        as_header = table.reading("it names the columns", header=True)
        if not header and detector.may_be_header(start):
            text = f"line {lines[start]} may be a header, since its words occur nowhere else"
            table.ask("maybe-header", text, as_header, table.reading("it is data", header=False))
        elif not header and detector.may_number_columns(start):
            text = f"line {lines[start]} is read as data, but may be pandas' header of numbers"
            table.ask("maybe-header", text, as_header, blocks=False)
    return replace(table, header=tuple(name or "" for name in header), width=width)


def tidy_rows(table: Table) -> Table:
    """Treat further rows of a text file as `find_table` treated those that it saw."""
    if not table.header_row:
        return _without_comments(table, has_names=False)
    table = _without_comments(_without_repeated_header(table), has_names=True)
    _check_width(table, table.rows["cells"].list.len(), table.width)
    return table


def _without_repeated_header(table: Table) -> Table:
    first, second, third = (*table.header_row, None, None)[:3]
    if not (repeats := table.column(0).eq_missing(first)).any():
        return table
    repeats &= table.column(1).eq_missing(second) & table.column(2).eq_missing(third)
    return table.drop_rows(repeats, "repeated-header", "repeating the header skipped")


def _check_width(table: Table, n_cells: pl.Series, width: int) -> None:
    if (n_cells > width).any():
        beyond = table.rows["cells"].list.slice(width).list.drop_nulls().list.len() > 0
        if beyond.any():
            raise ReadError(
                f"{table.location(beyond)}: there are more cells than the header's {width}. "
                "Put quotes around a name that holds the separator, or name every column."
            )


def _max_width(rows: pl.DataFrame) -> int:
    return int(rows["cells"].list.len().to_numpy().max(initial=0))


def _without_comments(table: Table, has_names: bool) -> Table:
    """Drop rows such as `#word`, unless they have the usual width and ids may start that way."""
    like_comment = table.column(0).str.contains("^[#%]").fill_null(False)
    if not like_comment.any():
        return table
    in_second = table.column(1).str.contains("^[#%]")
    are_names = like_comment.all() or in_second.any() or (has_names and table.separator != " ")
    n_cells = table.rows["cells"].list.len()
    fits = n_cells == n_cells.mode().min()
    # `# 1 Dad,ann` is data if ann is a node, but `# bob,ann` is a row that was commented out.
    others = table.rows["cells"].filter(~like_comment).list.head(2).explode().implode()
    rest = table.column(0).str.strip_chars_start("#% ")
    is_name = table.column(1).is_in(others) & ~rest.is_in(others)
    is_data = is_name.fill_null(False) | ~table.column(0).str.contains(r"^[#%]\s").fill_null(False)
    is_comment = like_comment & ~(fits & are_names & is_data)
    return table.drop_rows(is_comment, "comment-rows", "starting with # or % skipped as comments")


def _without_units_and_totals(table: Table, has_names: bool) -> Table:
    lines = table.rows["line"]
    if has_names and has_units(table.rows["cells"]):
        table.note_rows(lines == lines[0], "units-row", "of units or data types skipped")
        table = replace(table, rows=table.rows.slice(1))
    if (line := first_line_of_totals(table.rows)) is not None:
        is_total = table.rows["line"] >= line
        table = table.drop_rows(is_total, "total-rows", "of totals or footnotes skipped")
    return table
