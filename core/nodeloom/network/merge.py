"""Turning rows that may repeat into distinct edges or hyperedges."""

from dataclasses import replace

import numpy as np

from nodeloom.arrays import Indices, Offsets, Weights
from nodeloom.network.network import Edges, Hyperedges
from nodeloom.wording import count


def merge_edges(rows: Edges, n_nodes: int) -> tuple[Edges, list[str]]:
    """Merge the rows that name one edge, and say what was merged.

    Repeats in one direction add up. Where an undirected pair is given both ways the heavier
    direction counts, so that listing every edge twice doubles nothing.
    """
    if len(rows.weights) == 0:
        return rows, []
    relations = rows.relations
    flipped = (rows.sources > rows.targets) & (not rows.directed)
    keys = np.ravel_multi_index(
        (
            relations.codes if relations else 0,
            np.where(flipped, rows.targets, rows.sources),
            np.where(flipped, rows.sources, rows.targets),
            flipped,
        ),
        (len(relations.names) if relations else 1, n_nodes, n_nodes, 2),
    )
    order = np.argsort(keys)
    keys = keys[order]
    arcs = _run_starts(keys)
    weights = np.add.reduceat(rows.weights[order], arcs)
    pairs = _run_starts(keys[arcs] >> 1)
    most, least = np.maximum.reduceat(weights, pairs), np.minimum.reduceat(weights, pairs)
    kept = order[arcs[pairs]]
    edges = Edges(
        rows.sources[kept],
        rows.targets[kept],
        np.where(most > -least, most, least),
        rows.directed,
        replace(relations, codes=relations.codes[kept]) if relations else None,
    )
    notes = _repeats_note(len(keys) - len(arcs))
    if both_ways := len(arcs) - len(pairs):
        notes.append(f"{count(both_ways, 'pair')} listed both ways: each is one edge.")
    return edges, notes


def merge_hyperedges(rows: Indices, weights: Weights) -> tuple[Hyperedges, list[str]]:
    """Merge rows of members, padded with -1, that name one set. Their weights add up."""
    rows = np.sort(rows, axis=1)
    rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    sets, which = np.unique(np.sort(rows, axis=1), axis=0, return_inverse=True)
    offsets = np.concatenate([[0], np.cumsum((sets >= 0).sum(axis=1))])
    merged = np.bincount(which.ravel(), weights).astype(np.float64)
    return Hyperedges(offsets, sets[sets >= 0], merged), _repeats_note(len(rows) - len(sets))


def _run_starts(keys: Offsets) -> Offsets:
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))


def _repeats_note(n_repeats: int) -> list[str]:
    return [f"{count(n_repeats, 'repeated row')} merged: weights add up."] if n_repeats else []
