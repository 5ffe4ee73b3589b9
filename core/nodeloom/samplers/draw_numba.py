"""Drawing from `PairTables` inside a numba kernel.

Random numbers are a hash of a counter, so that a sample depends only on its number: not on the
thread that draws it, nor on how training was cut into steps.
"""

import numpy as np
from numba import njit

from nodeloom.arrays import Floats, Indices
from nodeloom.compiled import kernel
from nodeloom.samplers.pairs import PairTables
from nodeloom.simd import prefetch_item

DRAWS_PER_PAIR = 4
PAIR_ROWS = 5
# Sources are drawn in this many runs at once, which is no fewer than share their negatives.
_N_RUNS = 16
_RUN_LENGTH = 64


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


@njit(inline="always")
def toss(coin: np.float32, chance: np.float32, heads: int, tails: int) -> int:
    """Return `heads` if `coin < chance`, and else `tails`.

    LLVM turns a comparison into a branch, and each wrong guess drops the cache misses under way.
    """
    all_ones_if_less = int(np.float32(coin - chance).view(np.int32) >> 31)
    return tails ^ ((heads ^ tails) & all_ones_if_less)


@njit(inline="always")
def slot_in_run(counter: int, i: int, n_slots: int) -> int:
    """Return the slot of an alias table for the `i`-th source of a batch.

    Slots come in runs with random starts. Each is as likely as ever, but a large network's tables
    and vertex rows are read in order. The runs take turns, so that nodes with adjacent numbers do
    not share their negatives, which would make them alike.
    """
    place = i // _N_RUNS % _RUN_LENGTH
    slot = (random(counter + i - place * _N_RUNS)[0] * n_slots >> 32) + place
    return slot if slot < n_slots else slot % n_slots


@njit(nogil=True, _nrt=False)
def choose(keep: Floats, alias: Indices, counter: int, slots: Indices) -> None:
    """Turn uniform `slots` of an alias table into weighted ones, by the coins from `counter` on."""
    for slot in slots:
        prefetch_item(keep, slot)
        prefetch_item(alias, slot)
    for i in range(len(slots)):
        slot, coin = slots[i], random(counter + i)[1]
        slots[i] = toss(coin, keep[np.uint64(slot)], slot, alias[np.uint64(slot)])


@kernel(_nrt=False)
def draw_nodes(keep: Floats, alias: Indices, counter: int, nodes: Indices) -> None:
    """Fill `nodes` from an alias table, using the random numbers from `counter` on."""
    for i in range(len(nodes)):
        nodes[i] = random(counter + i)[0] * len(keep) >> 32
    choose(keep, alias, counter, nodes)


@njit(nogil=True, _nrt=False)
def step(tables: PairTables, counter: int, nodes: Indices, reached: Indices) -> None:
    """Take one weighted step from each of `nodes`; a sink stays where it is.

    Each pass asks for what the next will read, so that the cache misses of many items overlap.
    """
    for node in nodes:
        prefetch_item(tables.offsets, node)
    for i in range(len(nodes)):
        row = np.uint64(nodes[i])
        start, end = tables.offsets[row], tables.offsets[row + np.uint64(1)]
        reached[i] = start + (random(counter + i)[0] * (end - start) >> 32) if end > start else -1
        prefetch_item(tables.neighbours, reached[i])
        if len(tables.edge_keep):
            prefetch_item(tables.edge_keep, reached[i])
            prefetch_item(tables.edge_alias, reached[i])
    if len(tables.edge_keep):
        for i in range(len(nodes)):
            if reached[i] >= 0:
                slot, coin = np.uint64(reached[i]), random(counter + i)[1]
                reached[i] = toss(coin, tables.edge_keep[slot], reached[i], tables.edge_alias[slot])
    for i in range(len(nodes)):
        reached[i] = tables.neighbours[np.uint64(reached[i])] if reached[i] >= 0 else nodes[i]


@njit(nogil=True, _nrt=False)
def draw_pairs(tables: PairTables, counter: int, nodes: Indices) -> None:
    """Fill the first two of `PAIR_ROWS` with sources and targets; the others are scratch space.

    Each pair uses `DRAWS_PER_PAIR` random numbers, from `counter` on.
    """
    keep, alias, sources = tables.source_keep, tables.source_alias, nodes[0]
    for i in range(len(sources)):
        sources[i] = slot_in_run(counter, i, len(keep))
    choose(keep, alias, counter, sources)
    draw_targets(tables, counter, nodes)


@kernel(_nrt=False)
def draw_targets(tables: PairTables, counter: int, nodes: Indices) -> None:
    """Do the rest of `draw_pairs`, for the sources in the first row."""
    sources, targets, going, vias, seconds = nodes[0], nodes[1], nodes[2], nodes[3], nodes[4]
    n_pairs = len(sources)
    step(tables, counter + n_pairs, sources, targets)
    if len(tables.hops_on):
        # The pairs that go on are gathered first, so that the others cost nothing more.
        n_going = 0
        for source in sources:
            prefetch_item(tables.hops_on, source)
        for i in range(n_pairs):
            coin = random(counter + 2 * n_pairs + i)[1]
            going[n_going], vias[n_going] = i, targets[i]
            n_going += toss(coin, tables.hops_on[np.uint64(sources[i])], 1, 0)
        step(tables, counter + 3 * n_pairs, vias[:n_going], seconds)
        for k in range(n_going):
            # A node is not its own second neighbour.
            pair = np.uint64(going[k])
            targets[pair] = seconds[k] if seconds[k] != sources[pair] else targets[pair]
