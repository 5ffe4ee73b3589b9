"""Sampling by type: each group of pairs takes its targets and its negatives from one stratum.

A node may play several parts: an end of a relation, or a place in a pattern of types. Each part is
a state, and `PairTables` over states let the ordinary steps and walks keep to the types. A stratum
is a run of states of one type, in which sources and negatives have an alias table of their own.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from nodeloom.arrays import Floats, Indices, Offsets, Weights
from nodeloom.samplers.alias import alias_table, chances
from nodeloom.samplers.pairs import NOISE_POWER, PairTables

# Up to here a table of all keys is smaller than a sort of those in use, and several times faster.
_KEYS_PER_ARC = 8


class Strata(NamedTuple):
    """State s is node `nodes[s]` in stratum `codes[s]`; stratum k starts at state `offsets[k]`.

    A stratum gets `shares[k]` of all pairs. Where no walks give the pairs, group g takes its
    sources from stratum `turns[g % len(turns)]`.
    """

    n_nodes: int
    nodes: Indices
    codes: Indices
    offsets: Offsets
    shares: Weights
    turns: Indices

    def within(self, weights: Weights) -> Weights:
        """Scale the states' weights to add up to 1 in each stratum; equal where all are zero."""
        weights = weights + (np.bincount(self.codes, weights) == 0)[self.codes]
        scaled: Weights = weights / np.bincount(self.codes, weights)[self.codes]
        return scaled

    def chances(self, keep: Floats, alias: Indices) -> Weights:
        """Return the probability with which each state is drawn, given its stratum."""
        return self.within(chances(keep, alias))

    def expected(self, per_pair: Weights, n_pairs: int, group: int) -> Weights:
        """Return the visits that each node expects among `n_pairs`, given those within a stratum.

        A node of a small stratum is met seldom, but then by a whole `group` at once.
        """
        overall = np.bincount(self.nodes, per_pair * self.shares[self.codes], self.n_nodes)
        visits = overall.astype(np.float64) * n_pairs
        np.maximum.at(visits, self.nodes, per_pair * group)
        return visits


def key_type(n_keys: int) -> type[np.signedinteger[Any]]:
    """Return the type for so many keys. There is a key for each end of an arc, so size counts."""
    return np.int32 if n_keys < 2**31 else np.int64


def link_states(sources: Offsets, targets: Offsets, weights: Weights) -> tuple[Offsets, csr_array]:
    """Number the states that these arcs join, in order of their keys; return keys and weights.

    The numbers overwrite the keys in `sources` and `targets`.
    """
    span = max(sources.max(), targets.max()) + 1
    if span <= _KEYS_PER_ARC * len(weights):
        used = np.zeros(span, bool)
        used[sources] = used[targets] = True
        keys, numbers = np.flatnonzero(used), np.cumsum(used, dtype=np.int32) - 1
        sources[:] = numbers[sources]
        targets[:] = numbers[targets]
    else:
        keys, joined = np.unique(np.r_[sources, targets], return_inverse=True)
        sources[:], targets[:] = np.split(joined, 2)
    ends = [each.astype(np.int32, copy=False) for each in (sources, targets)]
    matrix = coo_array((weights, ends), shape=(len(keys), len(keys)))
    # Drawing by weight needs rows neither sorted nor free of repeats, so that work is skipped.
    matrix.has_canonical_format = True
    return keys, matrix.tocsr()


def strata_of(n_nodes: int, nodes: Offsets, keys: Offsets, amounts: Weights) -> Strata:
    """Make a stratum of each run of equal `keys`, with a share by its states' `amounts`."""
    is_first = np.r_[True, keys[1:] != keys[:-1]]
    firsts, codes = np.flatnonzero(is_first), is_first.cumsum() - 1
    shares = np.bincount(codes, amounts) / amounts.sum()
    offsets, turns = np.r_[firsts, len(keys)], np.empty(0, np.int32)
    return Strata(n_nodes, nodes.astype(np.int32), codes.astype(np.int32), offsets, shares, turns)


def stratified(
    tables: PairTables, strata: Strata, as_source: Weights, as_target: Weights
) -> PairTables:
    """Give each stratum its own table of sources, and of negatives by `as_target`."""
    sources, noise = (
        alias_table(strata.within(weights), strata.offsets)
        for weights in (as_source, as_target**NOISE_POWER)
    )
    return tables._replace(
        source_keep=sources.keep,
        source_alias=sources.alias,
        noise_keep=noise.keep,
        noise_alias=noise.alias,
    )
