"""Drawing pairs for given nodes, rather than from the whole network."""

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.samplers.alias import AliasTable
from nodeloom.samplers.draw_numba import draw_nodes, draw_targets
from nodeloom.samplers.pairs import PairTables
from nodeloom.samplers.walks import Walks
from nodeloom.samplers.walks_numba import Trail, draw_walks


def draw_partners(
    tables: PairTables, walks: Walks | None, nodes: Indices, rng: np.random.Generator
) -> Indices:
    """Draw a target for each of `nodes`: by an edge, or from the window ahead of it on a walk.

    A node gets itself where there is none: at a sink, or past the end of its walk.
    """
    if walks is None:
        pairs = np.tile(nodes, (4, 1))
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


def _counter(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 62))
