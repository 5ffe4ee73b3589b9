"""Merging duplicate rows into distinct edges or hyperedges."""

from dataclasses import astuple, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.links import Edges, Hyperedges, Repeats
from nodeloom.utils.arrays import Offsets, Weights, random_keys, run_starts

L = TypeVar("L", Edges, Hyperedges)
_PRIME = 1_000_003


def merge_edges(rows: Edges, n_nodes: int) -> tuple[Edges, Offsets, Offsets]:
    """Merge duplicate edges. Also return the rows that repeated an edge, and that reversed one.

    Duplicates in one direction add up. Where an undirected pair is given both ways, the heavier
    direction counts, so that listing every edge twice doubles nothing. Rows at different times are
    different events, and add up whichever way they are written. The earliest time is kept.
    """
    if len(rows.weights) == 0:
        return rows, np.empty(0, np.int64), np.empty(0, np.int64)
    relations = rows.relations
    flipped = (rows.sources > rows.targets) & (not rows.directed)
    keys = relations.codes.astype(np.int64) if relations else np.zeros(len(flipped), np.int64)
    ends = rows.sources, rows.targets
    for end in ends if rows.directed else (np.minimum(*ends), np.maximum(*ends)):
        keys *= n_nodes
        keys += end
    order = _duplicate_candidates(keys)
    if rows.times is not None and flipped[order].any():
        moments = keys[order], np.nan_to_num(rows.times[order], nan=np.inf)
        flipped[order] = _is_mirror(*moments, rows.weights[order], flipped[order])
    keys = 2 * keys[order] + flipped[order]
    by_key = np.argsort(keys)
    order, keys = order[by_key], keys[by_key]

    arcs = run_starts(keys)
    arc_rows, weights = np.minimum.reduceat(order, arcs), np.add.reduceat(rows.weights[order], arcs)
    pairs = run_starts(keys[arcs] >> 1)
    pair_rows = np.minimum.reduceat(arc_rows, pairs)
    highest, lowest = np.maximum.reduceat(weights, pairs), np.minimum.reduceat(weights, pairs)
    merged = replace(rows, weights=rows.weights.copy())
    merged.weights[pair_rows] = _heavier(highest, lowest)
    merged = _with_merged_times(merged, rows, order, arcs[pairs], pair_rows, flipped)
    kept = np.ones(len(flipped), bool)
    kept[order] = False
    kept[pair_rows] = True
    repeats = np.setdiff1d(order, arc_rows, assume_unique=True)
    return merged.subset(kept), repeats, arc_rows[~kept[arc_rows]]


def _is_mirror(
    pairs: Offsets, times: Weights, weights: Weights, flipped: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark the rows that give a pair the lighter way round, of those at the same time."""
    order, moment = np.lexsort((times, pairs)), np.empty(len(pairs), np.int64)
    pairs, times = pairs[order], times[order]
    moment[order] = np.cumsum(np.r_[0, (pairs[1:] != pairs[:-1]) | (times[1:] != times[:-1])])
    ways = np.abs(np.bincount(2 * moment + flipped, weights, 2 * len(moment))).reshape(-1, 2)
    is_mirror: NDArray[np.bool_] = flipped != (ways[:, 1] > ways[:, 0])[moment]
    return is_mirror


def _with_merged_times(
    merged: L, rows: L, order: Offsets, starts: Offsets, kept: Offsets, flipped: NDArray[np.bool_]
) -> L:
    """Give each `kept` row its duplicates' times. In `order`, those begin at `starts`."""
    if rows.times is None:
        return merged
    times = rows.times.copy()
    times[kept] = np.fmin.reduceat(times[order], starts)
    sizes = np.diff(starts, append=len(order))
    spread = (np.fmax.reduceat(rows.times[order], starts) > times[kept]).repeat(sizes)
    timed, links = order[spread], kept.repeat(sizes)[spread]
    # A row without a time gets its link's earliest.
    row_times = np.fmax(rows.times[timed], times[links])
    repeats = Repeats(links, row_times, rows.weights[timed], flipped[timed])
    return replace(merged, times=times, repeats=repeats)


def weights_until(edges: Edges | Hyperedges, moment: float) -> Weights:
    """Return each edge's weight from only those of its rows that are no later than `moment`."""
    weights, repeats = edges.weights.copy(), edges.repeats
    if repeats:
        repeated, edge = np.unique(repeats.edges, return_inverse=True)
        so_far = repeats.weights * (repeats.times <= moment)
        ways = np.bincount(2 * edge + repeats.flipped, so_far, 2 * len(repeated)).reshape(-1, 2)
        weights[repeated] = _heavier(ways.max(axis=1), ways.min(axis=1))
    return weights


def with_added_repeats(links: L, old: L, added: L) -> L:
    """Give `links`, which are the `old` edges and then the `added` ones, the repeats of both."""
    if old.repeats is None and old.times is not None:
        return replace(links, repeats=None)
    new_index = len(old.weights) + np.arange(len(added.weights))
    parts = filter(None, [old.repeats, added.repeats and added.repeats.renumbered(new_index)])
    columns = [np.concatenate(arrays) for arrays in zip(*map(astuple, parts), strict=True)]
    return replace(links, repeats=Repeats(*columns) if columns else None)


def merge_hyperedges(rows: Hyperedges) -> tuple[Hyperedges, Offsets]:
    """Merge duplicate hyperedges, adding their weights. Also return the rows that repeated one.

    No row may be empty. Sets are compared by a 128-bit Zobrist hash.
    """
    n_rows, n_nodes = len(rows.weights), int(rows.members.max(initial=0)) + 1
    keys = np.sort(np.repeat(np.arange(n_rows), rows.sizes) * n_nodes + rows.members)
    row, members = np.divmod(keys[run_starts(keys)], n_nodes)
    starts = run_starts(row)
    bits = random_keys(2 * n_nodes).reshape(2, n_nodes)
    sums = np.stack([np.add.reduceat(half[members], starts) for half in bits])
    order = np.lexsort(sums)
    sets = np.flatnonzero(np.r_[n_rows > 0, np.diff(sums[:, order]).any(axis=0)])
    weights = np.zeros(n_rows)
    weights[order[sets]] = np.add.reduceat(rows.weights[order], sets)
    distinct = Hyperedges(np.r_[starts, len(row)], members.astype(np.int32), weights, rows.directed)
    distinct = _with_merged_times(distinct, rows, order, sets, order[sets], np.zeros(n_rows, bool))
    return distinct.subset(np.sort(order[sets])), np.delete(order, sets)


def _duplicate_candidates(keys: Offsets) -> Offsets:
    """Return every row whose key repeats, plus a few false positives of a hashed filter.

    Sorting the keys is several times faster than an argsort, which only these rows then need.
    """
    ordered = np.sort(keys)
    repeats = np.zeros(_PRIME, bool)
    repeats[ordered[1:][ordered[1:] == ordered[:-1]] % _PRIME] = True
    return np.flatnonzero(repeats[np.remainder(keys, _PRIME, out=ordered)])


def _heavier(highest: Weights, lowest: Weights) -> Weights:
    """Return whichever has the larger magnitude."""
    return np.where(highest > -lowest, highest, lowest)
