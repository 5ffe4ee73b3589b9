"""Merging duplicate edges in scratch files, in place, with the result that `merge_edges` gives.

Rows are hashed by their two ends into buckets that fit in memory, so duplicates share a bucket.
Each block of rows is first sorted by bucket, which makes a bucket one run of rows in each block.
The buckets are merged one by one. Last, each block is put back in order, less its merged rows.
"""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.links import Edges, Repeats
from nodeloom.network.merge import merge_edges
from nodeloom.network.nodes import Categories
from nodeloom.readers.streaming.batches import n_threads
from nodeloom.readers.streaming.streams import Report
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Offsets, concat_ranges, random_keys
from nodeloom.utils.memory import check_free
from nodeloom.utils.threads import map_ahead

BUCKET_ROWS = 1 << 19
# Buckets are numbered in 16 bits, which numpy sorts by radix. One more is for unused rows.
_MAX_BUCKETS = 1 << 15
_MERGING_BYTES_PER_ROW = 150
# Enough for the lines that a note names, also where a line gives several rows.
_N_FIRST_ROWS = 64


class RowTally:
    """Counts some rows of each source, and keeps the `first` few. Sources end at `stops`."""

    def __init__(self, stops: Sequence[int]) -> None:
        self._stops = np.array(stops)
        self.counts, self.first = np.zeros(len(stops), np.int64), np.empty(0, np.int64)

    def add(self, rows: Offsets) -> None:
        self.counts += np.bincount(self._source_of(rows), minlength=len(self.counts))
        rows = np.sort(np.r_[self.first, rows])
        sources = self._source_of(rows)
        self.first = rows[np.arange(len(rows)) - sources.searchsorted(sources) < _N_FIRST_ROWS]

    def _source_of(self, rows: Offsets) -> Offsets:
        return self._stops.searchsorted(rows, "right")


class _Bucket(NamedTuple):
    """The `merged` edges of a bucket, and the places in the sorted blocks of its rows by fate."""

    merged: Edges
    kept: Offsets
    repeated: Offsets
    reversed: Offsets
    rare: Offsets


class RowMerger:
    """Overwrites the arrays of `rows`. A row with an end of -1 is no edge."""

    def __init__(self, rows: Edges, n_nodes: int, stops: Sequence[int]) -> None:
        self._edges, self._n_nodes, self._stops = rows, n_nodes, stops
        self._blocks = scratch.row_blocks(n_rows := len(rows.sources))
        self._n_buckets = min(1 << (n_rows // BUCKET_ROWS).bit_length(), _MAX_BUCKETS)
        self._node_hashes = random_keys(n_nodes + 1).astype(np.uint16)
        # For each place in a sorted block, the row of the block that is there; -1 once dropped.
        self._order = scratch.empty(n_rows, np.int32)
        self._relations_used = np.zeros(len(rows.relations.names) if rows.relations else 0, bool)
        self.repeated, self.reversed, self.n_rare = RowTally(stops), RowTally(stops), 0

    def drop_lighter(self, min_weight: float) -> RowTally:
        tally = RowTally(self._stops)
        for block in self._blocks:
            light = block.start + np.flatnonzero(self._edges.weights[block] < min_weight)
            self._edges.sources[light] = -1
            tally.add(light)
        return tally

    def forget_weights(self) -> None:
        self._edges = replace(self._edges, weights=scratch.constant(1, len(self._order)))

    def count_negative(self) -> int:
        """Count the negative weights: of the rows, or after `merge` of the edges."""
        return self._edges.count_negative()

    def merge(self, min_weight: float | None, report: Report) -> Edges:
        """Return the distinct edges, without those that end up lighter than `min_weight`."""
        sizes = np.empty((len(self._blocks), self._n_buckets + 1), np.int64)
        for at, counts in enumerate(map_ahead(self._sort_block, self._blocks, n_threads())):
            sizes[at] = counts
            report(0.3 * at / len(sizes))
        starts = (sizes.cumsum() - sizes.ravel()).reshape(sizes.shape)
        n_largest = int(sizes[:, :-1].sum(axis=0).max())
        work, cure = f"Merging {n_largest:,} repeats", "Add them up to weights first"
        check_free(n_largest * _MERGING_BYTES_PER_ROW, work, cure)

        def merge_bucket(at: int) -> _Bucket:
            return self._merge_bucket(concat_ranges(starts[:, at], sizes[:, at]), min_weight)

        timed = [scratch.Column(dtype) for dtype in (np.int64, np.float64, np.float64, np.bool_)]
        for at, bucket in enumerate(map_ahead(merge_bucket, range(self._n_buckets), n_threads())):
            self._write_back(bucket)
            if repeats := bucket.merged.repeats:
                repeats = replace(repeats, edges=self._rows_at(bucket.kept[repeats.edges]))
                for column, values in zip(timed, astuple(repeats), strict=True):
                    column.append(values)
            report(0.3 + 0.5 * at / self._n_buckets)
        self._compact(timed, lambda done: report(0.8 + 0.2 * done))
        if self._edges.relations and sizes[:, -1].any():
            self._drop_unused_relations(self._edges.relations)
        scratch.release(*self._columns())
        return self._edges

    def _columns(self) -> list[NDArray[Any]]:
        """Return the arrays that have a value of their own for each row."""
        edges = self._edges
        columns = *edges.ends, edges.weights, edges.times, edges.codes if edges.relations else None
        return [c for c in columns if c is not None and not scratch.is_constant(c)]

    def _sort_block(self, block: slice) -> Offsets:
        """Sort a block by bucket, and return the size of each."""
        sources, targets = (ends[block] for ends in self._edges.ends)
        buckets = (self._node_hashes[sources] + self._node_hashes[targets]) & (self._n_buckets - 1)
        buckets[(sources | targets) < 0] = self._n_buckets
        order, sizes = (
            np.argsort(buckets, kind="stable"),
            np.bincount(buckets, None, self._n_buckets + 1),
        )
        for column in self._columns():
            column[block] = column[block][order]
        order[len(order) - sizes[-1] :] = -1
        self._order[block] = order
        return sizes

    def _merge_bucket(self, places: Offsets, min_weight: float | None) -> _Bucket:
        merged, repeats, reversals = merge_edges(self._edges.subset(places), self._n_nodes)
        kept, rare = np.delete(places, np.r_[repeats, reversals]), places[:0]
        if merged.relations:
            self._relations_used[merged.codes] = True
        if min_weight is not None:
            is_kept = merged.weights >= min_weight
            merged, kept, rare = merged.subset(is_kept), kept[is_kept], kept[~is_kept]
        return _Bucket(merged, kept, places[repeats], places[reversals], rare)

    def _write_back(self, bucket: _Bucket) -> None:
        weights, merged = self._edges.weights, bucket.merged
        self.repeated.add(self._rows_at(bucket.repeated))
        self.reversed.add(self._rows_at(bucket.reversed))
        self.n_rare += len(bucket.rare)
        self._order[np.r_[bucket.repeated, bucket.reversed, bucket.rare]] = -1
        if len(bucket.repeated) + len(bucket.reversed) == 0:
            return
        if not scratch.is_constant(weights):
            weights[bucket.kept] = merged.weights
        elif (merged.weights != 1).any():
            own = scratch.apply(np.copy, weights)
            own[bucket.kept] = merged.weights
            self._edges = replace(self._edges, weights=own)
        if self._edges.times is not None:
            self._edges.times[bucket.kept] = merged.times

    def _rows_at(self, places: Offsets) -> Offsets:
        rows: Offsets = places - places % scratch.BLOCK_ROWS + self._order[places]
        return rows

    def _compact(self, timed: Sequence[scratch.Column], report: Report) -> None:
        """Restore the order of the rows that are left, and close the gaps between them."""
        columns, edges, n_edges, firsts = self._columns(), self._edges, 0, []

        def restore(block: slice) -> list[NDArray[Any]]:
            order = self._order[block]
            # Dropped rows all land in a spare last entry.
            places = np.full(len(order) + 1, -1, np.int32)
            places[order] = np.arange(len(order), dtype=np.int32)
            is_kept = places[:-1] >= 0
            if timed[0].size:
                order[:] = np.cumsum(is_kept) - 1
            places = places[:-1][is_kept]
            return [column[block].take(places) for column in columns]

        for at, restored in enumerate(map_ahead(restore, self._blocks, n_threads())):
            firsts.append(n_edges)
            n_edges += len(restored[0])
            for column, values in zip(columns, restored, strict=True):
                column[firsts[-1] : n_edges] = values
            report(at / len(self._blocks))
        self._edges = edges.subset(slice(n_edges))
        if scratch.is_constant(edges.weights):
            self._edges = replace(self._edges, weights=scratch.constant(1, n_edges))
        if edges.times is not None and n_edges:
            rows, *others = (column.finish() for column in timed)
            first_edges = np.array(firsts)

            def edges_of(part: Offsets) -> Offsets:
                found: Offsets = first_edges[part // scratch.BLOCK_ROWS] + self._order[part]
                return found

            repeats = Repeats(scratch.apply(edges_of, rows), *others)
            self._edges = replace(self._edges, repeats=repeats)

    def _drop_unused_relations(self, relations: Categories) -> None:
        used = self._relations_used
        new_codes = np.cumsum(used, dtype=np.int32) - 1
        for codes in scratch.parts(relations.codes):
            codes[:] = new_codes[codes]
        names = tuple(relations.names[code] for code in np.flatnonzero(used))
        self._edges = replace(self._edges, relations=Categories(names, relations.codes))
