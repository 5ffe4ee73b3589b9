"""Walks that follow patterns of types, with negatives of the target's type."""

from collections.abc import Sequence

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.network.network import Edges
from nodeloom.samplers.alias import chances
from nodeloom.samplers.pairs import PairTables
from nodeloom.samplers.strata import Strata, link_states, strata_of, stratified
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
    n_nodes, n_types = len(types), max(types.max(), *map(max, patterns)) + 1
    n_places = sum(len(pattern) - 1 for pattern in patterns)
    node_keys = (types.astype(np.int64) * n_nodes + np.arange(n_nodes)) * n_places
    steps = types[arcs.sources].astype(np.int64) * n_types + types[arcs.targets]
    by_step = steps.argsort(kind="stable")
    steps = steps[by_step]

    legs, firsts, first = [], [], 0
    for pattern in patterns:
        length = len(pattern) - 1
        for place in range(length):
            step = pattern[place] * n_types + pattern[place + 1]
            own = by_step[slice(*steps.searchsorted([step, step + 1]))]
            sources = node_keys[arcs.sources[own]] + first + place
            targets = node_keys[arcs.targets[own]] + first + (place + 1) % length
            legs.append((sources, targets, arcs.weights[own]))
        firsts.append(first)
        first += length
    keys, adjacency = link_states(*map(np.concatenate, zip(*legs, strict=True)))
    typed_nodes, places = np.divmod(keys, n_places)
    state_types, nodes = np.divmod(typed_nodes, n_nodes)

    tables, walks = walk_tables(adjacency, rule, pairs_per_place, np.isin(places, firsts))
    visits = chances(tables.source_keep, tables.source_alias)
    strata = strata_of(n_nodes, nodes, state_types, visits)
    # As a negative, a node counts once with all of its visits, so its first state takes them.
    totals = np.bincount(nodes, visits)[nodes] * np.r_[True, nodes[1:] != nodes[:-1]]
    return stratified(tables, strata, visits, totals), walks, strata
