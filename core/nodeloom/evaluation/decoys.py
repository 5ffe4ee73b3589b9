"""A negative for each hyperedge or edge: one random member replaced by another node of its type."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Indices, Offsets
from nodeloom.network.network import Hyperedges

_MOST_DRAWS = 100


def draw_decoys(
    sets: Hyperedges,
    types: Indices,
    is_known: Callable[[Offsets, Hyperedges], NDArray[np.bool_]],
    rng: np.random.Generator,
) -> tuple[Hyperedges, NDArray[np.bool_]]:
    """Return the negatives, and mark the rows that have one. Members keep their places.

    A draw is repeated if the node is a member already, or if `is_known(rows, drawn)` says so.
    """
    by_type, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    starts = np.cumsum(sizes) - sizes
    members, left = sets.members.copy(), np.arange(len(sets.weights))
    for _ in range(_MOST_DRAWS):
        if len(left) == 0:
            break
        drawn = sets.subset(left)
        places = rng.integers(drawn.sizes)
        own = types[drawn.members[drawn.offsets[:-1] + places]]
        nodes = by_type[starts[own] + rng.integers(sizes[own])]
        failed = np.logical_or.reduceat(
            drawn.members == nodes.repeat(drawn.sizes), drawn.offsets[:-1]
        )
        drawn.members[drawn.offsets[:-1] + places] = nodes
        failed |= is_known(left, drawn)
        members[(sets.offsets[left] + places)[~failed]] = nodes[~failed]
        left = left[failed]
    found = np.ones(len(sets.weights), bool)
    found[left] = False
    return replace(sets, members=members), found
