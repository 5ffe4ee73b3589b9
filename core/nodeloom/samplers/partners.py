"""Drawing pairs for given nodes, rather than from the whole network."""

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.samplers.alias import AliasTable
from nodeloom.samplers.draw_numba import PAIR_ROWS, draw_nodes, draw_targets
from nodeloom.samplers.pairs import PairTables
from nodeloom.samplers.strata import Strata
from nodeloom.samplers.strata_numba import draw_alike
from nodeloom.samplers.walks import Walks
from nodeloom.samplers.walks_numba import Trail, draw_walks


def draw_partners(
    tables: PairTables, walks: Walks | None, nodes: Indices, rng: np.random.Generator
) -> Indices:
    """Draw a target for each of `nodes`: by an edge, or from the window ahead of it on a walk.

    A node gets itself where there is none: at a sink, or past the end of its walk.
    """
    if walks is None:
        pairs = np.tile(nodes, (PAIR_ROWS, 1))
        draw_targets(tables, _counter(rng), pairs)
        targets: Indices = pairs[1]
        return targets
    window = walks.rule.window
    counts = np.arange(window, 0, -1)[: walks.rule.length - 1]
    trail = Trail.empty(len(counts) + 1, len(nodes))
    trail.nodes[0] = nodes
    draw_walks(tables, walks, _counter(rng), trail)
    places = 1 + rng.choice(len(counts), len(nodes), p=counts / counts.sum())
    return np.where(places < trail.lengths, trail.nodes[places, np.arange(len(nodes))], nodes)


def draw_others(table: AliasTable, shape: tuple[int, int], rng: np.random.Generator) -> Indices:
    """Draw an array of nodes from an alias table."""
    nodes = np.empty(shape, np.int32)
    draw_nodes(*table, _counter(rng), nodes.ravel())
    return nodes


class StrataPartners:
    """Draws a target for each of `nodes`, and others from that target's stratum.

    A node takes each of its states as often as training draws that state as a source.
    """

    def __init__(
        self, tables: PairTables, walks: Walks | None, strata: Strata, nodes: Indices
    ) -> None:
        self._tables, self._walks, self._strata, self._nodes = tables, walks, strata, nodes
        drawn = strata.chances(tables.source_keep, tables.source_alias)
        drawn *= strata.shares[strata.codes]
        states = np.flatnonzero(np.isin(strata.nodes, nodes) & (drawn > 0)).astype(np.int32)
        self._states = states[strata.nodes[states].argsort(kind="stable")]
        owners = strata.nodes[self._states]
        self._has_state = np.isin(nodes, owners)
        # The k-th node's states divide the stretch from k to k + 1 between them.
        self._ends = np.cumsum(drawn[self._states] / np.bincount(strata.nodes, drawn)[owners])

    def draw(self, as_sources: bool, n_others: int, rng: np.random.Generator) -> Indices:
        """Return a row for each of the sorted nodes: its target, and then the others.

        The others are negatives, or else drawn `as_sources`. A node without a target gets itself.
        """
        rows = np.repeat(self._nodes[:, None], 1 + n_others, axis=1)
        if n_drawn := int(self._has_state.sum()):
            tables, points = self._tables, np.arange(n_drawn) + rng.random(n_drawn)
            states = self._states[self._ends[:-1].searchsorted(points)]
            partners = draw_partners(tables, self._walks, states, rng)
            keep = tables.source_keep if as_sources else tables.noise_keep
            alias = tables.source_alias if as_sources else tables.noise_alias
            others = np.empty((n_drawn, n_others), np.int32)
            draw_alike(self._strata, keep, alias, _counter(rng), partners, others.ravel())
            rows[self._has_state] = self._strata.nodes[np.c_[partners, others]]
        return rows


def _counter(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 62))
