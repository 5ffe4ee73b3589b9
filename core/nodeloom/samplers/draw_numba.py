"""Drawing from `PairTables` inside a numba kernel.

Random numbers are a hash of a counter, so that a sample depends only on its number: not on the
thread that draws it, nor on how training was cut into steps.
"""

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices
from nodeloom.samplers.pairs import PairTables

DRAWS_PER_PAIR = 4


@njit(inline="always")
def _hash(counter: int) -> np.uint64:
    """SplitMix64."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@njit(_nrt=False)
def scramble(counter: int) -> np.int64:
    """Hash `counter` into 62 random bits: enough to start a run of counters of its own."""
    return np.int64(_hash(counter) >> np.uint64(2))


@njit(_nrt=False)
def random(counter: int) -> tuple[np.int64, np.float32]:
    """Hash `counter` into 32 random bits and a coin from [0, 1)."""
    bits = _hash(counter)
    coin = np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)
    return np.int64(bits >> np.uint64(32)), coin


@njit(cache=True, nogil=True, _nrt=False)
def draw_nodes(keep: Floats, alias: Indices, counter: int, nodes: Indices) -> None:
    """Fill `nodes` from an alias table, using the random numbers from `counter` on."""
    for i in range(len(nodes)):
        bits, coin = random(counter + i)
        slot = np.uint64(bits * len(keep) >> 32)
        other = alias[slot]
        nodes[i] = np.int32(slot) if coin < keep[slot] else other


@njit(nogil=True, _nrt=False)
def step(tables: PairTables, counter: int, nodes: Indices, reached: Indices) -> None:
    """Take one weighted step from each of `nodes`; a sink stays where it is.

    Each pass has one chain of cache misses an item, so the CPU overlaps those of many items.
    """
    for i in range(len(nodes)):
        node = np.uint64(nodes[i])
        start, end = tables.offsets[node], tables.offsets[node + np.uint64(1)]
        reached[i] = start + (random(counter + i)[0] * (end - start) >> 32) if end > start else -1
    if len(tables.edge_keep):
        for i in range(len(nodes)):
            if reached[i] >= 0:
                slot = np.uint64(reached[i])
                other = tables.edge_alias[slot]
                kept = random(counter + i)[1] < tables.edge_keep[slot]
                reached[i] = reached[i] if kept else other
    for i in range(len(nodes)):
        reached[i] = tables.neighbours[np.uint64(reached[i])] if reached[i] >= 0 else nodes[i]


@njit(nogil=True, _nrt=False)
def draw_pairs(tables: PairTables, counter: int, nodes: Indices) -> None:
    """Fill the first two of four rows with sources and targets; the others are scratch space.

    Each pair uses `DRAWS_PER_PAIR` random numbers, from `counter` on.
    """
    draw_nodes(tables.source_keep, tables.source_alias, counter, nodes[0])
    draw_targets(tables, counter, nodes)


@njit(cache=True, nogil=True, _nrt=False)
def draw_targets(tables: PairTables, counter: int, nodes: Indices) -> None:
    """Do the rest of `draw_pairs`, for the sources in the first row."""
    sources, targets, vias, seconds = nodes[0], nodes[1], nodes[2], nodes[3]
    n_pairs = len(sources)
    step(tables, counter + n_pairs, sources, targets)
    if len(tables.hops_on):
        # Pairs that go no further step from the first target, which costs no cache miss or branch.
        for i in range(n_pairs):
            hops = _hops_on(tables, counter + 2 * n_pairs + i, sources[i])
            vias[i] = targets[i * hops]
        step(tables, counter + 3 * n_pairs, vias, seconds)
        for i in range(n_pairs):
            hops = _hops_on(tables, counter + 2 * n_pairs + i, sources[i])
            # A node is not its own second neighbour.
            targets[i] = seconds[i] if hops & (seconds[i] != sources[i]) else targets[i]


@njit(inline="always")
def _hops_on(tables: PairTables, counter: int, source: int) -> bool:
    return random(counter)[1] < tables.hops_on[np.uint64(source)]
