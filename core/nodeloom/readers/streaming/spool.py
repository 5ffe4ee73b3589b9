"""The edge rows of all sources, as columns of numbers in scratch files.

Sources, targets and relations are each numbered in order of appearance. In place of its rows, a
source leaves the distinct keys that it added. From those, `assemble` numbers the nodes and joins
the node tables exactly as it would from all rows, and then calls `merge`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nodeloom.network.links import Edges
from nodeloom.network.nodes import Categories
from nodeloom.network.series import text_series
from nodeloom.readers import assemble
from nodeloom.readers.categorical import to_categories
from nodeloom.readers.checks import count_note
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, RawNetwork
from nodeloom.readers.streaming.batches import BatchReader
from nodeloom.readers.streaming.key_index import KeyIndex
from nodeloom.readers.streaming.merging import RowMerger, RowTally
from nodeloom.readers.streaming.streams import NotStreamableError, Report
from nodeloom.readers.tabular.link_table import read_links
from nodeloom.readers.tabular.table import Table
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Offsets, run_starts
from nodeloom.utils.notes import Note

# For the two ends and the place in merging, and for each further column.
_BYTES_PER_ROW, _BYTES_PER_ROLE = 12, {"weight": 8, "time": 8, "relation": 4}


class Spool:
    """Call `read`, and then `merge`, once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._indexes = {name: KeyIndex() for name in ("end0", "end1", "relation")}
        self._codes = {name: scratch.Column(np.int32) for name in self._indexes}
        self._weights = scratch.Column(np.float64, 1)
        self._times = scratch.Column(np.float64, np.nan)
        # Lines mostly count up with the rows, so only the rows are kept at which they jump.
        self._jumps, self._jump_lines = scratch.Column(np.int64), scratch.Column(np.int64)
        self._sources: list[str] = []
        self._stops: list[int] = []
        self._relations: list[str] = []
        self._directions: set[bool | None] = set()
        self._has_relations = False
        # The rows of each table whose times proved unreadable after some had been written.
        self._timeless: list[slice] = []

    @property
    def _n_rows(self) -> int:
        return self._weights.size

    def read(
        self, graphs: Sequence[RawNetwork], tables: Sequence[Table], report: Report
    ) -> list[RawNetwork]:
        """Write the rows of all sources, and return the sources with only their new keys."""
        total = sum(table.n_rows for table in tables) + sum(len(g.links.frame) for g in graphs)
        roles = {role for table in tables for role in table.roles.values()}
        roles |= {"relation" for table in tables if table.relation}
        per_row = _BYTES_PER_ROW + sum(_BYTES_PER_ROLE.get(role, 0) for role in roles)
        scratch.check_room(total * per_row, f"Reading {total:,} rows")

        def add(source: str, batches: Iterable[EdgeRows]) -> EdgeRows:
            for rows in batches:
                self._append(rows.frame)
                report(min(self._n_rows / total, 1))
            self._sources.append(source)
            self._stops.append(self._n_rows)
            return replace(rows, frame=self._new_keys())

        def add_whole(part: RawNetwork) -> RawNetwork:
            assert isinstance(part.links, EdgeRows)
            return replace(part, links=add(part.source, [part.links]))

        def add_streamed(table: Table) -> RawNetwork:
            start, batches = self._n_rows, BatchReader(table, self._options)
            links = add(table.source, batches)
            if any(note.code == "times-dropped" for note in batches.notes):
                self._timeless.append(slice(start, self._n_rows))
            return RawNetwork(table.source, links, None, batches.notes)

        return [*map(add_whole, graphs)] + [
            add_streamed(table)
            if table.cells.stream
            else add_whole(read_links(table, self._options))
            for table in tables
        ]

    def _append(self, frame: pl.DataFrame) -> None:
        start, n_rows = self._n_rows, len(frame)
        if not n_rows:
            return
        self._directions.update(frame["one_way"].unique())
        if self._options.directed is None and {True, False} <= self._directions:
            # Each undirected edge would need a second row, after all the others.
            raise NotStreamableError
        for end in ("end0", "end1"):
            self._codes[end].append(self._indexes[end].codes(frame[end]))
        has_relations = "relation" in frame and self._options.kind != "plain"
        self._has_relations |= has_relations
        names = frame["relation"].fill_null("") if has_relations else pl.Series([""])
        self._codes["relation"].append(
            np.broadcast_to(self._indexes["relation"].codes(names), n_rows)
        )
        self._weights.append(frame["weight"].to_numpy())
        self._times.append(frame["time"].to_numpy() if "time" in frame else np.full(n_rows, np.nan))
        lines = frame["line"].fill_null(0).to_numpy() if "line" in frame else np.zeros(n_rows, int)
        jumps = run_starts(lines - np.arange(n_rows))
        self._jumps.append(start + jumps)
        self._jump_lines.append(lines[jumps])

    def _new_keys(self) -> pl.DataFrame:
        """Return the keys that the last source added, as rows whose columns are unrelated."""
        new = {name: index.take_new() for name, index in self._indexes.items()}
        self._relations.extend(new["relation"])
        n_rows = max(map(len, new.values()))
        columns = {
            name: keys.extend_constant(None, n_rows - len(keys)) for name, keys in new.items()
        }
        frame = pl.DataFrame(columns).with_columns(weight=1.0)
        return frame if self._has_relations else frame.drop("relation")

    def merge(
        self, ends: Indices, n_nodes: int, options: ReadOptions, report: Report
    ) -> assemble.Merged:
        """Implements `assemble.MergeStreamed`. The rules are those for rows in memory."""
        self._indexes.clear()
        rows, min_weight = self._rows(ends, options), options.least_weight
        weighted = not self._weights.is_usual
        merger, notes = RowMerger(rows, n_nodes, self._stops), []
        lines = self._line_finder()
        if min_weight is not None and weighted:
            light = merger.drop_lighter(min_weight)
            notes += self._notes(light, lines, *assemble.below_least_weight(min_weight))
            min_weight = None
        if not options.weighted:
            weighted = False
            merger.forget_weights()
        n_negative = merger.count_negative()
        edges = merger.merge(min_weight, report)
        notes += self._notes(merger.repeated, lines, *assemble.REPEATED)
        notes += self._notes(merger.reversed, lines, *assemble.REVERSED)
        if min_weight is not None:
            notes.append(assemble.rare_edges_note(merger.n_rare, min_weight))
        notes += assemble.negative_weight_notes(merger.count_negative(), n_negative)
        return assemble.Merged(edges, weighted, notes)

    def _rows(self, ends: Indices, options: ReadOptions) -> Edges:
        """Return the rows as edges between the network's nodes. A missing end is -1."""
        sources, targets = (
            _recoded(self._codes[name], np.r_[nodes[nodes >= 0], np.int32(-1)])
            for name, nodes in zip(("end0", "end1"), np.split(ends, 2), strict=True)
        )
        relations = None
        if self._has_relations:
            renamed = text_series(self._relations).replace(dict(options.relation_names))
            names = to_categories(renamed)
            relations = Categories(names.names, _recoded(self._codes["relation"], names.codes))
        times = None if self._times.is_usual else self._times.finish()
        if times is not None and self._timeless:
            for rows in self._timeless:
                times[rows] = np.nan
            times = None if np.isnan(np.fmax.reduce(times)) else times
        directed = True in self._directions if options.directed is None else options.directed
        return Edges(sources, targets, self._weights.finish(), directed, relations, times)

    def _line_finder(self) -> Callable[[Offsets], Offsets]:
        jumps, lines = self._jumps.finish(), self._jump_lines.finish()

        def find(rows: Offsets) -> Offsets:
            at = jumps.searchsorted(rows, "right") - 1
            found: Offsets = lines[at] + rows - jumps[at]
            return found

        return find

    def _notes(
        self, tally: RowTally, find_lines: Callable[[Offsets], Offsets], code: str, what: str
    ) -> list[Note]:
        by_source = np.split(find_lines(tally.first), tally.first.searchsorted(self._stops))
        return [
            count_note(
                code, source, int(n_rows), what, [*filter(None, dict.fromkeys(lines.tolist()))]
            )
            for source, n_rows, lines in zip(self._sources, tally.counts, by_source, strict=False)
            if n_rows
        ]


def _recoded(column: scratch.Column, new_codes: Indices) -> Indices:
    """Finish a column of codes, and replace each by its entry of `new_codes`."""
    codes = column.finish()
    if scratch.is_constant(codes):
        return scratch.apply(new_codes.take, codes)
    for part in scratch.parts(codes):
        part[:] = new_codes[part]
    return codes
