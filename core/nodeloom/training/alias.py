"""Alias tables (Walker's method, with Vose's construction): weighted sampling in constant time."""

from typing import NamedTuple

import numpy as np

from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, Offsets, Weights
from nodeloom.utils.compiled import kernel


class AliasTable(NamedTuple):
    """Pick a slot uniformly; keep it with probability `keep`, or else take its `alias`."""

    keep: Floats
    alias: Indices


# An empty table stands for equal weights, which would keep every slot.
UNIFORM_TABLE = AliasTable(np.empty(0, np.float32), np.empty(0, np.int32))


def alias_table(weights: Weights, offsets: Offsets | None = None) -> AliasTable:
    """Build a table that draws an index in proportion to `weights`.

    With `offsets`, each segment `offsets[i]:offsets[i + 1]` is a separate table, such as that of a
    node's neighbours. Aliases still index the whole array. A non-empty segment needs a positive
    weight.

    >>> alias_table(np.array([1.0, 3.0])).keep.tolist()
    [0.5, 1.0]
    """
    if offsets is None:
        offsets = np.array([0, len(weights)])
    table = AliasTable(
        scratch.empty(len(weights), np.float32),
        scratch.computed(
            lambda rows: np.arange(rows.start, rows.stop, dtype=np.int32), len(weights)
        ),
    )
    table.keep.fill(1)
    longest = np.diff(offsets).max()
    buffers = np.empty(longest), np.empty(longest, np.int32)
    _fill(np.require(weights, np.float64, ["C", "W"]), offsets.astype(np.int64), *buffers, *table)
    return table


def alias_probabilities(keep: Floats, alias: Indices) -> Weights:
    """Return the probability with which a table of one segment draws each index."""
    return (keep + np.bincount(alias, 1 - keep, len(keep))) / np.float64(len(keep))


@kernel(error_model="numpy")
def _fill(
    weights: Weights, offsets: Offsets, mass: Weights, stack: Indices, keep: Floats, alias: Indices
) -> None:
    for segment in range(len(offsets) - 1):
        start, size = offsets[segment], offsets[segment + 1] - offsets[segment]
        total = 0.0
        for slot in range(size):
            total += weights[start + slot]
        # Light slots stack up from the bottom of `stack`, heavy ones down from its top.
        n_light, heavy_top = 0, len(stack)
        for slot in range(size):
            mass[slot] = weights[start + slot] / total * size
            if mass[slot] < 1.0:
                stack[n_light] = slot
                n_light += 1
            else:
                heavy_top -= 1
                stack[heavy_top] = slot
        while n_light > 0 and heavy_top < len(stack):
            light, heavy = stack[n_light - 1], stack[heavy_top]
            keep[start + light], alias[start + light] = mass[light], start + heavy
            mass[heavy] -= 1.0 - mass[light]
            if mass[heavy] < 1.0:
                stack[n_light - 1] = heavy
                heavy_top += 1
            else:
                n_light -= 1
