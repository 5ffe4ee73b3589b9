"""The shortest paths between two nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.measures.centrality import kernel_arrays
from nodeloom.measures.graphs import LengthGraph
from nodeloom.measures.network_measures import reading_notes
from nodeloom.measures.traversal_numba import search
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

# Lengths this close, relatively, are equal: the order of a sum changes its last digits.
_TOLERANCE = 1e-12
# A count is held as its logarithm, which gives back whole numbers exactly up to here.
_MAX_EXACT_COUNT = 1e9


@dataclass(frozen=True)
class Path:
    """A path's nodes as `ids` and as rows; in a hypergraph, also the `hyperedges` between them."""

    ids: tuple[str, ...]
    nodes: tuple[int, ...]
    hyperedges: tuple[int, ...] = ()


@dataclass(frozen=True)
class ShortestPaths:
    """Some or all of the `n_paths` equally short `paths`. Without any, `length` is infinite.

    If `is_weighted`, the length is the sum of 1 / weight, and otherwise the number of steps.
    Paths that differ only in their hyperedges are all counted, but listed once.
    """

    paths: list[Path]
    n_paths: float
    length: float
    is_weighted: bool
    notes: tuple[Note, ...] = ()

    @property
    def count_text(self) -> str:
        if self.n_paths > _MAX_EXACT_COUNT:
            return "over a billion paths"
        return count(int(self.n_paths), "path") if self.n_paths else "no path"

    @property
    def summary(self) -> str:
        if not self.paths:
            return self.count_text
        length = (
            f"length {self.length:.4g}" if self.is_weighted else count(int(self.length), "step")
        )
        return f"{self.count_text} of {length}"


class PathFinder:
    """Paths follow direction. If `weighted`, a link's length is 1 / weight, so heavy is short."""

    def __init__(self, network: Network, weighted: bool = True) -> None:
        self.network, graph = network, LengthGraph.of(network)
        self._arcs_per_step = 2 if network.kind == "hyper" else 1
        self.is_weighted = weighted and not graph.is_uniform
        self._graph = graph if self.is_weighted else replace(graph, lengths=graph.lengths.sign())

    def between(self, source: int, target: int, top: int = 10) -> ShortestPaths:
        """Count the shortest paths between two rows, and list up to `top` of them."""
        if top < 1:
            raise SettingsError(f"The number of paths is {top}. Ask for at least 1.")
        notes = reading_notes(self.network, "paths")
        _, distances, log_counts = search(*kernel_arrays(self._graph), source, target, _TOLERANCE)
        if np.isinf(length := float(distances[target])):
            return ShortestPaths([], 0, length, self.is_weighted, notes)
        paths = list(map(self._path, islice(self._walk_back(distances, target), top)))
        with np.errstate(over="ignore"):
            n_paths = float(np.exp(log_counts[target]).round())
        length /= 1 if self.is_weighted else self._arcs_per_step
        return ShortestPaths(paths, n_paths, length, self.is_weighted, notes)

    def _path(self, rows: list[int]) -> Path:
        nodes, own = self.network.nodes, rows[:: self._arcs_per_step]
        ids = (f"{nodes.type_of(row)}:" * bool(nodes.types) + nodes.ids[row] for row in own)
        centres = (row - len(nodes) for row in rows if row >= len(nodes))
        return Path(tuple(ids), tuple(own), tuple(centres))

    @cached_property
    def _backward(self) -> LengthGraph:
        return self._graph.reversed()

    def _walk_back(self, distances: Weights, target: int) -> Iterator[list[int]]:
        """Yield the rows of each shortest path, by a depth-first search from its end."""
        path, stack = list[int](), [(0, [target])]
        while stack:
            depth, step = stack.pop()
            path[depth:] = step
            if not distances[path[-1]]:
                yield path[::-1]
            else:
                stack += [(len(path), rows) for rows in self._steps_back(distances, path[-1])[::-1]]

    def _steps_back(self, distances: Weights, node: int) -> list[list[int]]:
        """List the last steps of the shortest paths to a node: any hyperedge, and then a node."""
        if self._arcs_per_step == 1:
            return [[before] for before in self._predecessors(distances, node)]
        through = {
            before: centre
            for centre in self._predecessors(distances, node)
            for before in self._predecessors(distances, centre)
        }
        return [[centre, before] for before, centre in through.items()]

    def _predecessors(self, distances: Weights, row: int) -> list[int]:
        arcs = self._backward.lengths
        span = slice(arcs.indptr[row], arcs.indptr[row + 1])
        earlier = distances[arcs.indices[span]]
        is_tight = earlier + arcs.data[span] <= distances[row] * (1 + _TOLERANCE)
        return list(arcs.indices[span][is_tight & (earlier < distances[row])].tolist())
