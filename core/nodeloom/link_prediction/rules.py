"""Path rules, such as parent(x, y) ∧ brother(y, z) ⇒ uncle(x, z), with their confidences.

A rule's body is the steps of a path, and its head one step between the same ends. Its confidence
is the fraction of such paths whose ends the network links by that step.
"""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from nodeloom.link_prediction.paths import MAX_LENGTH, PathIndex, Paths, matches
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Offsets, blocks

# Rules are counted from random nodes, until this many paths have been seen.
_MAX_PATHS = 4_000_000
_NODES_PER_BATCH = 64
# Failures added to every rule, so that a rare one cannot seem certain.
_PRIOR_FAILURES = 5


class Rules:
    """The rules of one network, which are mined on first use.

    They are `informative` unless all paths of one length are alike, as in a plain network.
    """

    def __init__(self, index: PathIndex) -> None:
        self.index, self.informative = index, index.directed or index.n_steps > 2
        # Only with over 20,000 relations must bodies share numbers, to fit in 64 bits.
        self._n_bodies = min((index.n_steps + 1) ** MAX_LENGTH, 2**62 // index.n_steps)

    def confidences(self, paths: Paths, heads: Any) -> Floats:
        """Return the confidence with which each path implies the step `heads` between its ends."""
        keys, confidences = self._table
        wanted = self._rule_keys(self.bodies(paths), heads)
        at = keys.searchsorted(wanted)
        found: Floats = confidences[at] * (keys[at] == wanted)
        return found

    def bodies(self, paths: Paths) -> Offsets:
        """Return a number below `_n_bodies` for each path's sequence of steps."""
        keys = np.zeros(len(paths), np.int64)
        for steps in paths.steps:
            keys = keys * (self.index.n_steps + 1) + steps + 1
        return keys % self._n_bodies

    def _rule_keys(self, bodies: Offsets, heads: Any) -> Offsets:
        # With the head first, one query's look-ups stay within a small part of the table.
        keys: Offsets = bodies + heads * np.int64(self._n_bodies)
        return keys

    @cached_property
    def _table(self) -> tuple[Offsets, Floats]:
        """The rules' sorted keys and their confidences. A last key is above all others."""
        index, n_paths = self.index, 0
        bodies, hit_bodies, hit_heads = ([np.empty(0, np.int64)] for _ in range(3))
        nodes = np.random.default_rng(0).permutation(np.flatnonzero(index.degrees))
        for block in blocks(len(nodes), _NODES_PER_BATCH):
            _, edges, *longer = index.paths_from(np.sort(nodes[block]).astype(np.int32))
            for paths in (edges, *longer):
                bodies.append(self.bodies(paths))
                rows, heads = matches(self._end_keys(paths), self._end_keys(edges))
                # An edge is no evidence for itself.
                kept = rows != heads if paths is edges else slice(None)
                hit_bodies.append(bodies[-1][rows[kept]])
                hit_heads.append(edges.steps[0, heads[kept]])
                n_paths += len(paths) + len(rows)
            if n_paths > _MAX_PATHS:
                break
        distinct, totals = np.unique(np.concatenate(bodies), return_counts=True)
        hits = self._rule_keys(np.concatenate(hit_bodies), np.concatenate(hit_heads))
        keys, n_hits = np.unique(hits, return_counts=True)
        n_tried = totals[distinct.searchsorted(keys % self._n_bodies)]
        confidences = n_hits / (np.maximum(n_tried, n_hits) + _PRIOR_FAILURES)
        return np.r_[keys, np.iinfo(np.int64).max], np.r_[confidences, 0].astype(np.float32)

    def _end_keys(self, paths: Paths) -> Offsets:
        keys: Offsets = paths.nodes[0] * np.int64(self.index.n_nodes) + paths.nodes[-1]
        return keys


_cache: WeakKeyDictionary[Network, Rules] = WeakKeyDictionary()


def rules_of(network: Network) -> Rules:
    """Return the network's rules and their index, which rankers and explanations share."""
    if network not in _cache:
        _cache[network] = Rules(PathIndex(network))
    return _cache[network]
