"""What a skip-gram model samples: (source, target) pairs, and negatives."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from nodeloom.arrays import Floats, Indices, Offsets, Weights
from nodeloom.samplers.alias import NO_TABLE, alias_table

NOISE_POWER = 0.75


class PairTables(NamedTuple):
    """Flat arrays from which both the CPU kernel and torch draw.

    An edge is drawn in proportion to its weight in two steps: its source by total weight, then one
    of that source's neighbours. `edge_keep` and `edge_alias` are empty when all weights are equal,
    and `hops_on` when no node gains second neighbours.
    """

    source_keep: Floats
    source_alias: Indices
    offsets: Offsets
    neighbours: Indices
    edge_keep: Floats
    edge_alias: Indices
    hops_on: Floats
    noise_keep: Floats
    noise_alias: Indices


def pair_tables(
    adjacency: csr_array, expand_below: int, visits: Weights | None = None
) -> PairTables:
    """Build the tables for a matrix of positive weights, with a row for each source.

    A node i with fewer than `expand_below` neighbours also gains its second neighbours j, with
    weight Σₖ wᵢₖ wₖⱼ / dₖ. That is i's total weight again, spread as two random steps would spread
    it, so i is drawn twice as often and half of its pairs take a second step. The product is never
    formed, which beside a hub would cost the hub's degree squared.

    Negatives are drawn by weighted degree, as a target, to the power of `NOISE_POWER`. Where walks
    give the pairs, their `visits` stand in for the degrees.
    """
    offsets = adjacency.indptr.astype(np.int64)
    weights = adjacency.data
    n_neighbours = np.diff(offsets)
    expands = (n_neighbours > 0) & (n_neighbours < expand_below)
    sources = alias_table(adjacency.sum(axis=1) * (1 + expands) if visits is None else visits)
    edges = NO_TABLE if weights.min() == weights.max() else alias_table(weights, offsets)
    noise = alias_table((adjacency.sum(axis=0) if visits is None else visits) ** NOISE_POWER)
    neighbours = adjacency.indices.astype(np.int32, copy=False)
    hops_on = expands.astype(np.float32) / 2 if expands.any() else NO_TABLE.keep
    return PairTables(*sources, offsets, neighbours, *edges, hops_on, *noise)
