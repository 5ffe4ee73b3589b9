"""Typed paths: an index of each node's steps, and the short paths that leave a node."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.network.adjacency import edges_of
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, concat_ranges

MAX_LENGTH = 3
# A search keeps at most this many paths of each length from one node, so that hubs cost no more.
_MAX_PATHS = 8000


@dataclass(frozen=True, eq=False)
class Paths:
    """Simple paths of one length: `nodes` is (length + 1, n_paths) and `steps` (length, n_paths).

    A path's weight is 1 over the product of the degrees of its inner nodes.
    """

    nodes: Indices
    steps: Indices
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: NDArray[Any]) -> "Paths":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Paths(
            self.nodes.take(rows, axis=1), self.steps.take(rows, axis=1), self.weights[rows]
        )


class PathIndex:
    """Every edge as an arc from each of its ends, sorted by node and then by step.

    The step `2r` follows relation r and `2r + 1` goes against it. An undirected edge between two
    node types points from the type with the lower code. Within one type, it is `2r` both ways.
    Self-loops and edges without a positive weight are left out.
    """

    def __init__(self, network: Network) -> None:
        edges = edges_of(network)
        self.n_nodes, self.directed = network.n_nodes, edges.directed
        self.n_steps, self.types = 2 * len(network.relation_names), network.nodes.type_codes
        kept = (edges.weights > 0) & ~edges.is_loop
        sources, targets, codes = edges.sources[kept], edges.targets[kept], edges.codes[kept]
        nodes, ends = np.r_[sources, targets], np.r_[targets, sources]
        steps = np.r_[
            self.step(sources, targets, codes, False), self.step(targets, sources, codes, True)
        ].astype(np.int32)
        keys = nodes * np.int64(self.n_steps) + steps
        order = np.argsort(keys, kind="stable")
        self._keys, self.ends, self.steps = keys[order], ends[order], steps[order]
        self.degrees: Offsets = np.bincount(nodes, minlength=self.n_nodes)
        self.offsets: Offsets = np.r_[0, self.degrees.cumsum()]
        self.weights: Floats = np.tile(_damped(edges.weights[kept], codes), 2)[order]
        strengths = np.bincount(nodes[order], self.weights, self.n_nodes)
        self.strengths: Floats = strengths.astype(np.float32)

    def step(self, nodes: Any, others: Any, relation: Any, backward: bool) -> Any:
        """Return the step that an edge of `relation` would be from each node to each other."""
        return 2 * relation + (
            backward if self.directed else self.types[nodes] > self.types[others]
        )

    def reverse(self, nodes: Any, others: Any, steps: Any) -> Any:
        """Return the steps back along arcs from `nodes` to `others`."""
        return steps ^ (True if self.directed else self.types[nodes] != self.types[others])

    def arcs(self, nodes: Indices, steps: Any) -> tuple[Offsets, Offsets]:
        """Return where each node's arcs of one step start and stop."""
        keys = nodes * np.int64(self.n_steps) + steps
        return self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")

    def linked(self, node: int, relation: int, backward: bool) -> Indices:
        """Return a node's targets in a relation, or if `backward` its sources."""
        first, last = (backward, backward) if self.directed else (0, 1)
        key = int(node) * self.n_steps + 2 * relation
        start, stop = self._keys.searchsorted([key + first, key + last + 1])
        ends: Indices = self.ends[start:stop]
        return ends

    def paths_from(self, origins: Indices, max_length: int = MAX_LENGTH) -> list[Paths]:
        """List the paths of each length from 0 that start at the sorted, distinct `origins`."""
        no_steps = np.empty((0, len(origins)), np.int32)
        found = [Paths(origins[None], no_steps, np.ones(len(origins), np.float32))]
        for _ in range(max_length):
            found.append(self._extend(found[-1]))
        return found

    def _extend(self, paths: Paths) -> Paths:
        degrees = self.degrees[paths.nodes[-1]]
        weights = paths.weights / degrees if len(paths.steps) else paths.weights
        sizes = (
            degrees if degrees.sum() <= _MAX_PATHS else _ration(paths.nodes[0], degrees, weights)
        )
        rows = np.arange(len(paths)).repeat(sizes)
        arcs = concat_ranges(self.offsets[paths.nodes[-1]], sizes)
        ends = self.ends[arcs]
        is_simple = (paths.nodes[:-1].take(rows, axis=1) != ends).all(axis=0)
        rows, arcs = rows[is_simple], arcs[is_simple]
        return Paths(
            np.vstack([paths.nodes.take(rows, axis=1), ends[is_simple]]),
            np.vstack([paths.steps.take(rows, axis=1), self.steps[arcs]]),
            weights[rows].astype(np.float32),
        )


def _ration(origins: Indices, degrees: Offsets, weights: NDArray[Any]) -> Offsets:
    """Share `_MAX_PATHS` extensions among the paths of each sorted origin, the heaviest first."""
    # Weights lie in (0, 1], so one key sorts by origin and then by weight.
    order = np.argsort(origins + np.log(weights, dtype=np.float64) / -100)
    before = degrees[order].cumsum() - degrees[order]
    before -= before[origins.searchsorted(origins)]
    sizes = np.empty_like(degrees)
    sizes[order] = np.minimum(degrees[order], (_MAX_PATHS - before).clip(0))
    return sizes


def _damped(weights: NDArray[np.float64], codes: Indices) -> Floats:
    """Return log₂(1 + w / m), where m is the geometric mean in the edge's relation."""
    logs = np.log2(weights)
    logs -= (np.bincount(codes, logs) / np.bincount(codes).clip(1))[codes]
    damped: Floats = np.logaddexp2(0, logs).clip(1e-6).astype(np.float32)
    return damped


def matches(values: NDArray[Any], among: NDArray[Any]) -> tuple[Offsets, Offsets]:
    """Return the indices (i, j) of all pairs with `values[i] == among[j]`.

    >>> [part.tolist() for part in matches(np.array([5, 7, 9]), np.array([9, 5, 9]))]
    [[0, 2, 2], [1, 0, 2]]
    """
    order = np.argsort(among, kind="stable")
    ordered = among[order]
    rows = np.flatnonzero(np.isin(values, ordered))
    starts = ordered.searchsorted(values[rows])
    sizes = ordered.searchsorted(values[rows], "right") - starts
    return rows.repeat(sizes), order[concat_ranges(starts, sizes)]
