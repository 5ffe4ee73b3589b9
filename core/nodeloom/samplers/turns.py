"""Edges drawn from each relation in turn, with negatives from the target's end of that relation."""

import numpy as np

from nodeloom.arrays import Indices, Offsets, Weights
from nodeloom.network.network import Categories, Edges
from nodeloom.samplers.pairs import PairTables, pair_tables
from nodeloom.samplers.strata import Strata, key_type, link_states, strata_of, stratified

_TURNS_PER_STRATUM = 256


def turn_tables(arcs: Edges, types: Categories, size_power: float) -> tuple[PairTables, Strata]:
    """Build the tables for arcs of positive weight.

    A stratum holds the nodes of one type that a relation links to one type. A relation's share of
    the turns is its number of arcs to `size_power`, and its strata divide that by weight.
    """
    n_nodes, n_types = len(types.codes), len(types.names)
    relations = arcs.codes
    n_keys = (int(relations.max()) + 1) * n_types**2 * n_nodes

    def state_keys(relations: Indices, own: Indices, other: Indices) -> Offsets:
        linked = (relations.astype(key_type(n_keys)) * n_types + types.codes[own]) * n_types
        keys: Offsets = (linked + types.codes[other]) * n_nodes + own
        return keys

    sources = state_keys(relations, arcs.sources, arcs.targets)
    targets = state_keys(relations, arcs.targets, arcs.sources)
    n_arcs, weights = np.bincount(relations), arcs.weights
    # Arcs that nobody else holds are freed before the matrix is built.
    del arcs, relations
    keys, adjacency = link_states(sources, targets, weights)
    stratum_keys, nodes = np.divmod(keys, n_nodes)
    relation, as_source = stratum_keys // n_types**2, adjacency.sum(axis=1)
    amounts = as_source / np.bincount(relation, as_source)[relation]
    amounts *= n_arcs[relation] ** size_power
    strata = strata_of(n_nodes, nodes, stratum_keys, amounts)
    tables = stratified(pair_tables(adjacency, 0), strata, as_source, adjacency.sum(axis=0))
    return tables, strata._replace(turns=_spread(strata.shares))


def _spread(shares: Weights) -> Indices:
    """Return a round in which each stratum has its share of turns, at even gaps, and at least one.

    >>> _spread(np.array([0.25, 0.75]))[:8].tolist()
    [1, 0, 1, 1, 1, 0, 1, 1]
    """
    counts = np.rint(shares * len(shares) * _TURNS_PER_STRATUM).astype(np.int64).clip(1)
    times = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts)[times.argsort(kind="stable")]
