"""Reading a streamed table by the recipe that its sample gave, a batch of rows at a time.

Some notations are judged by a whole column: a decimal comma, the order of day and month, `NA` among
numbers. Each batch is therefore read together with rows from all over the sample. If two batches
give those rows different ids or weights, they disagree on a notation, and the file is loaded whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import polars as pl

from nodeloom.readers.checks import count_note
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows
from nodeloom.readers.streaming.streams import MAX_ROWS, NotStreamableError
from nodeloom.readers.tabular.link_table import read_links
from nodeloom.readers.tabular.table import Table, tidy_rows
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.threads import map_ahead

_N_CONTEXT_ROWS = 1000
_N_LINES_NOTED = 4
# Each thread holds a batch, and beyond these the disk and the numbering of nodes set the pace.
_MAX_THREADS = 8
# The notes of `tidy_rows`. Those on the sample give way to those on all rows.
_RECOUNTED = "repeated-header", "comment-rows"


def n_threads() -> int:
    return min(usable_cores(), _MAX_THREADS)


class _Tally(NamedTuple):
    """The number of rows of which a note says `what`, and the first of their lines."""

    what: str
    n_rows: int = 0
    lines: tuple[int, ...] = ()

    def plus(self, other: "_Tally") -> "_Tally":
        lines = (self.lines + other.lines)[:_N_LINES_NOTED]
        return _Tally(self.what, self.n_rows + other.n_rows, lines)


@dataclass(eq=False)
class _Batch(Table):
    """The rows on the lines `first` to `last`, and then the rows of context."""

    first: int = 0
    last: int = 0
    # For each note's code, what it says and on which lines.
    noted: dict[str, tuple[str, pl.Series]] = field(default_factory=dict)

    def note_rows(self, mask: pl.Series, code: str, what: str) -> None:
        lines = self.rows["line"].filter(mask)
        if len(lines := lines.filter(lines.is_between(self.first, self.last))):
            # Both ends may give the same note.
            if code in self.noted:
                lines = pl.concat([self.noted[code][1], lines]).unique().sort()
            self.noted[code] = what, lines


class BatchReader:
    """Iterates over the edge rows of a table that has a stream. Afterwards it has their `notes`."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options = table, options
        self._context = table.rows.gather_every(len(table.rows) // _N_CONTEXT_ROWS + 1)
        # The sample has the file's start and end, and so any title, header and footer.
        lines, inside = table.cells.rows["line"], table.rows["line"]
        above, below = lines.filter(lines < inside[0]), lines.filter(lines > inside[-1])
        self._extent = above[-1] + 1 if len(above) else 1, below[0] - 1 if len(below) else MAX_ROWS
        self._tallies: dict[str, _Tally] = {}
        self._notes: dict[str, Note] = {}

    @property
    def notes(self) -> tuple[Note, ...]:
        counted = (
            count_note(code, self._table.source, n_rows, what, lines)
            for code, (what, n_rows, lines) in self._tallies.items()
        )
        guessed = (note for note in self._table.notes if note.code not in _RECOUNTED)
        return *guessed, *counted, *self._notes.values()

    def __iter__(self) -> Iterator[EdgeRows]:
        cells = self._table.cells
        assert cells.stream
        first_context: pl.DataFrame | None = None
        for read in map_ahead(self._read, cells.stream.batches(cells.separator), n_threads()):
            if read:
                batch, rows, context = read
                first_context = context if first_context is None else first_context
                if _disagree(first_context, context):
                    raise NotStreamableError([cells.stream.path])
                for code, (what, lines) in batch.noted.items():
                    tally = _Tally(what, len(lines), tuple(lines[:_N_LINES_NOTED]))
                    self._tallies[code] = self._tallies.get(code, _Tally(tally.what)).plus(tally)
                for note in batch.notes:
                    self._notes.setdefault(note.code, note)
                yield rows

    def _read(
        self, split: Callable[[], pl.DataFrame]
    ) -> tuple[_Batch, EdgeRows, pl.DataFrame] | None:
        """Return a batch, its edges, and what it made of the rows of context."""
        table, line = self._table, pl.col("line")
        rows = _between(split(), *self._extent)
        if rows.is_empty():
            return None
        first, last = rows["line"][0], rows["line"][-1]
        rows = pl.concat([rows, self._context.filter(~line.is_between(first, last))])
        recipe = {entry.name: getattr(table, entry.name) for entry in fields(table)}
        batch = replace(_Batch(**recipe), rows=rows, notes=[], first=first, last=last)
        tidy = tidy_rows(batch) if table.separator else batch
        if (tidy.rows["cells"].list.len() > table.width).any():
            beyond = tidy.rows["cells"].list.slice(table.width).list.drop_nulls().list.len() > 0
            tidy.note_rows(
                beyond, "extra-cells", f"read without the cells past column {table.width}"
            )
        links = read_links(tidy, self._options).links
        assert isinstance(links, EdgeRows)
        context = links.frame.filter(line.is_in(self._context["line"].implode()))
        context = context.select("line", "end0", "end1", "weight")
        return batch, replace(links, frame=_between(links.frame, first, last)), context


def _disagree(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """True if two readings differ on a line that both have."""
    shared = other.join(one, on="line", how="semi")
    return not shared.join(one, on=one.columns, how="anti", nulls_equal=True).is_empty()


def _between(rows: pl.DataFrame, first: int, last: int) -> pl.DataFrame:
    """Return the rows on these lines, which are adjacent, without a copy."""
    is_wanted = rows["line"].is_between(first, last)
    return rows.slice(is_wanted.arg_max() or 0, int(is_wanted.sum()))
