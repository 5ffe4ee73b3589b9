"""Walks that follow patterns of types, with negatives of the target's type."""

from collections.abc import Sequence

import numpy as np

from nodeloom.arrays import Indices, Offsets, Weights
from nodeloom.network.network import Edges
from nodeloom.samplers.alias import chances
from nodeloom.samplers.pairs import PairTables
from nodeloom.samplers.strata import Strata, key_type, link_states, strata_of, stratified
from nodeloom.samplers.walks import WalkRule, Walks, walk_tables


def metapath_tables(
    arcs: Edges,
    types: Indices,
    patterns: Sequence[Sequence[int]],
    rule: WalkRule,
    pairs_per_place: int,
) -> tuple[PairTables, Walks, Strata]:
    """Build the tables for arcs of positive weight, at least one of which starts a pattern.

    A pattern lists codes of `types`, and ends on its first. A state is a node at one place of one
    pattern, and a stratum is a type.
    """
    n_nodes, lengths = len(types), [len(pattern) - 1 for pattern in patterns]
    n_places, firsts = sum(lengths), np.cumsum([0, *lengths[:-1]])
    keys, adjacency = link_states(*_legs(arcs, types, patterns, n_places))
    typed_nodes, places = np.divmod(keys, n_places)
    state_types, nodes = np.divmod(typed_nodes, n_nodes)

    tables, walks = walk_tables(adjacency, rule, pairs_per_place, np.isin(places, firsts))
    visits = chances(tables.source_keep, tables.source_alias)
    strata = strata_of(n_nodes, nodes, state_types, visits)
    # As a negative, a node counts once with all of its visits, so its first state takes them.
    totals = np.bincount(nodes, visits)[nodes] * np.r_[True, nodes[1:] != nodes[:-1]]
    return stratified(tables, strata, visits, totals), walks, strata


def _legs(
    arcs: Edges, types: Indices, patterns: Sequence[Sequence[int]], n_places: int
) -> tuple[Offsets, Offsets, Weights]:
    """Return the arcs between states, once for each place of a pattern that takes them."""
    n_nodes, n_types = len(types), int(max(types.max(), *map(max, patterns))) + 1
    node_keys = (types.astype(np.int64) * n_nodes + np.arange(n_nodes)) * n_places
    node_keys = node_keys.astype(key_type(n_types * n_nodes * n_places))
    # Short codes are sorted by counting.
    codes = types.astype(np.min_scalar_type(n_types**2))
    steps = codes[arcs.sources] * n_types + codes[arcs.targets]
    by_step = steps.argsort(kind="stable").astype(np.int32)
    steps = steps[by_step]

    taken, places, first = [], [], 0
    for pattern in patterns:
        length = len(pattern) - 1
        for place in range(length):
            step = np.array([0, 1]) + pattern[place] * n_types + pattern[place + 1]
            taken.append(by_step[slice(*steps.searchsorted(step.astype(steps.dtype)))])
            places.append((first + place, first + (place + 1) % length))
        first += length
    rows, sizes = np.concatenate(taken), list(map(len, taken))
    here, onward = np.array(places, node_keys.dtype).T
    sources = node_keys[arcs.sources[rows]] + here.repeat(sizes)
    return sources, node_keys[arcs.targets[rows]] + onward.repeat(sizes), arcs.weights[rows]
