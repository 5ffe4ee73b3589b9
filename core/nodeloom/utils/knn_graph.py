"""The nearest neighbours of all nodes: exact in a small network, near-linear in a large one.

The index is an inverted file: k-means cuts the vectors into cells, and a node is compared with the
members of the cells whose centroids are nearest to it. NN-descent (Dong et al., 2011) then tries
its neighbours' neighbours. Both go on until the exact neighbours of a sample show that nearly all
have been found, so easy vectors take little work and hard ones get more.

At a million nodes, faiss and pynndescent take about three times as long: see "Why not a library"
in docs/map.md.
"""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from nodeloom.utils.arrays import Floats, Indices, blocks, normalize_rows, run_starts, squared_norms
from nodeloom.utils.nearest import exact_knn, top_k
from nodeloom.utils.progress import chain_progress, reporting
from nodeloom.utils.threads import iter_blocks

# A component up to this size is searched exactly.
MAX_EXACT_NODES = 20_000
# The sample's standard error is under 0.01, so this gives a recall of at least 0.95,
# where a node that is as near as a true neighbour counts as one.
_TARGET_RECALL, _N_SAMPLED = 0.975, 400
# How many cells a node has probed by the end of each stage. A round of NN-descent ends a stage.
_STAGES = (3, 6, 12, 24, 48, 96, 144, 192, 240)
# A bounded search begins no later stage that exceeds these probes for a node, or for all nodes.
_MAX_PROBES, _MAX_TOTAL_PROBES = 48, 8_000_000
# The cells that a node probes are among this many that are nearest to its own cell.
_N_NEARBY_CELLS = 256
# NN-descent finds too little from shorter lists, and takes too long on longer ones.
_MIN_WIDTH, _MAX_WIDTH = 10, 16
_MAX_CELL_SIZE = 512
_MAX_BRANCHES, _SAMPLES_PER_BRANCH, _KMEANS_ROUNDS = 64, 64, 5
# A table of products of this many rows by as many stays in the CPU's cache.
_TILE_ROWS = 512
_SEARCHES_PER_TASK, _DESCENT_ROWS = 16, 8192
# Distances this close are ties, as far as float32 can tell.
_ROUNDING = 1e-6

# (queries, the members with which they are compared)
_Search: TypeAlias = tuple[Indices, Indices]


def knn_graph(
    vectors: Floats,
    k: int,
    components: Indices | None = None,
    threads: int = 1,
    metric: str = "cosine",
    bounded: bool = True,
) -> Generator[float, None, tuple[Indices, Floats]]:
    """Yield the fraction done; return each node's `k` nearest others and their distances.

    Both arrays are `(n_nodes, k)`, nearest first, padded with -1 at an infinite distance.
    Neighbours have the same number in `components`. A node has none if that is -1, or if the
    metric is "cosine" and its vector is zero. The result does not depend on `threads`.

    No index finds the neighbours of vectors without structure, such as noise. A `bounded` search
    then returns the nearest that it found. An unbounded one goes on, if need be to all pairs.
    """
    lists = _NeighbourLists(vectors, max(k, _MIN_WIDTH), threads, metric)
    components = np.zeros(len(vectors), np.int32) if components is None else components
    nodes = np.flatnonzero((components >= 0) & lists.is_usable).astype(np.int32)
    groups = _group_by(nodes, components[nodes]).values()
    small = [rows for rows in groups if len(rows) <= MAX_EXACT_NODES]
    large = [rows for rows in groups if len(rows) > MAX_EXACT_NODES]
    yield from chain_progress(
        (sum(map(len, small)), lists.search([(rows, rows) for rows in small])),
        *((len(rows), _search_index(lists, rows, bounded)) for rows in large),
    )
    distances = lists.distances[:, :k].clip(0)
    if not lists.is_cosine:
        distances = np.sqrt(2 * distances)
    return np.ascontiguousarray(lists.neighbours[:, :k]), distances


def exact_neighbours(
    vectors: Floats, queries: Indices, among: Indices, k: int, threads: int, metric: str
) -> Generator[float, None, Indices]:
    """Yield the fraction done; return the `k` nearest others of a few distinct `queries`."""
    lists = _NeighbourLists(vectors, k, threads, metric)
    yield from lists.search_few(queries, among)
    return lists.neighbours[queries]


def warm_up_knn_graph() -> None:
    """Compile the kernels, or load them from the cache."""
    lists = _NeighbourLists(np.eye(3, dtype=np.float32), 2, 1, "cosine")
    rows = np.arange(3, dtype=np.int32)
    for task in (lists.search([(rows, rows)]), lists.descend(rows)):
        list(task)


class _NeighbourLists:
    """The nearest others found so far. A list is only ever written by one thread at a time."""

    def __init__(self, vectors: Floats, k: int, threads: int, metric: str) -> None:
        self.threads, self.is_cosine = threads, metric == "cosine"
        # Numba compiles anew for each layout in memory, and for arrays that are read-only.
        vectors = np.require(vectors, np.float32, ["C", "W"])
        squares = squared_norms(vectors)
        self.is_usable = np.isfinite(squares)
        if self.is_cosine:
            self.is_usable &= squares > 0
            offsets = np.full_like(squares, 0.5)
            scales: Floats = (np.where(squares > 0, squares, 1) ** -0.5).astype(np.float32)
        else:
            # Far from the origin, distances would be lost in the rounding of the products.
            total = vectors.sum(axis=0, where=self.is_usable[:, None])
            vectors = vectors - total / max(int(self.is_usable.sum()), 1)
            offsets, scales = squared_norms(vectors) * np.float32(0.5), np.ones_like(squares)
        self.vectors, self.offsets, self._scales = vectors, offsets, scales
        self.neighbours = np.full((len(vectors), k), -1, np.int32)
        self.distances = np.full((len(vectors), k), np.inf, np.float32)
        self._state = offsets, scales, self.neighbours, self.distances

    def points(self, rows: Indices) -> Floats:
        """Return points whose Euclidean distances are in the order of the metric's."""
        points: Floats = self.vectors.take(rows, axis=0)
        points *= self._scales[rows, None]
        return points

    def centroids(self, cells: list[Indices]) -> Floats:
        means = np.stack([self.points(rows).mean(axis=0) for rows in cells])
        return normalize_rows(means) if self.is_cosine else means

    def search(self, searches: list[_Search]) -> Iterator[float]:
        """Compare queries with members. No node may be a query of two `searches`."""
        tiles = [
            (queries[part], members)
            for queries, members in searches
            for part in blocks(len(queries), _TILE_ROWS)
        ]
        # A task is short, so that cancelling is quick, and long enough to outweigh its overhead.
        n_members = max((len(members) for _, members in searches), default=1)
        per_task = max(_SEARCHES_PER_TASK * _TILE_ROWS // max(n_members, _TILE_ROWS), 1)

        def compare(part: slice) -> float:
            for tile in tiles[part]:
                self._compare(*tile)
            return int(part.stop) / len(tiles)

        return iter_blocks(compare, len(tiles), per_task, self.threads)

    def search_few(self, queries: Indices, members: Indices) -> Iterator[float]:
        """Compare a few queries with many members, on all threads and in short steps."""
        halves = np.array_split(queries, 2)
        for part in blocks(len(members), _SEARCHES_PER_TASK**2 * _TILE_ROWS):
            for _ in self.search([(half, members[part]) for half in halves]):
                yield part.stop / len(members)

    def descend(self, rows: Indices) -> Iterator[float]:
        """Do a round of NN-descent. It is fastest if near nodes are together in `rows`."""
        from nodeloom.utils.knn_numba import offer_second_neighbours, with_reverse

        both = with_reverse(self.neighbours, rows, min(self.neighbours.shape[1], _MAX_WIDTH))

        def offer(part: slice) -> float:
            offer_second_neighbours(self.vectors, rows[part], both, *self._state)
            return int(part.stop) / len(rows)

        yield from iter_blocks(offer, len(rows), _DESCENT_ROWS, self.threads)

    def clear(self, rows: Indices) -> None:
        self.neighbours[rows], self.distances[rows] = -1, np.inf

    def _compare(self, queries: Indices, members: Indices) -> None:
        from nodeloom.utils.knn_numba import offer_members

        left = self.vectors.take(queries, axis=0)
        for part in blocks(len(members), _TILE_ROWS):
            dots = left @ self.vectors.take(members[part], axis=0).T
            offer_members(dots, queries, members[part], *self._state)


def _search_index(lists: _NeighbourLists, rows: Indices, bounded: bool) -> Iterator[float]:
    """Improve the lists of one large component until they are good enough."""
    # Not the seed of k-means, or the sample would be the nodes that the cells were fitted to.
    sample = np.random.default_rng(1).choice(rows, min(_N_SAMPLED, len(rows)), replace=False)
    yield from (0.1 * done for done in lists.search_few(sample, rows))
    furthest = lists.distances[sample, -1:] + 2 * _ROUNDING * lists.offsets[sample, None]
    lists.clear(sample)
    start = 0.1
    cells = yield from reporting(_kmeans_cells(lists, rows), start)
    # The number of passes is not known beforehand, so each takes a quarter of what is left.
    max_probes = min(_MAX_PROBES, _MAX_TOTAL_PROBES // len(rows)) if bounded else _STAGES[-1]
    for search in _passes(lists, cells, max(max_probes, _STAGES[0])):
        share = (1 - start) / 4
        yield from (start + done * share for done in search)
        start += share
        if np.mean(lists.distances[sample] <= furthest) >= _TARGET_RECALL:
            break
    else:
        if not bounded:
            yield from (start + done * (1 - start) for done in lists.search([(rows, rows)]))
    yield 1.0


def _passes(
    lists: _NeighbourLists, cells: list[Indices], max_probes: int
) -> Iterator[Iterator[float]]:
    """Yield tasks that each improve all lists: probing one more cell, or a round of NN-descent."""
    rows, centroids = np.concatenate(cells), lists.centroids(cells)
    probes: list[Indices] = []

    def choose_cells(part: slice, ranks: slice) -> Indices:
        chosen = []
        for centroid, members in zip(centroids[part], cells[part], strict=True):
            nearby = top_k(centroids @ centroid - half_squares, _N_NEARBY_CELLS)
            nearest, _ = exact_knn(lists.points(members), centroids[nearby], ranks.stop)
            chosen.append(nearby[nearest[:, ranks]])
        return np.concatenate(chosen)

    def plan(ranks: slice) -> Iterator[float]:
        parts = []
        work = partial(choose_cells, ranks=ranks)
        for part in iter_blocks(work, len(cells), _MAX_BRANCHES, lists.threads):
            parts.append(part)
            yield 0.0
        probes[:] = np.concatenate(parts).T

    half_squares = squared_norms(centroids) / 2
    stages = {min(n_probes, len(cells)) for n_probes in _STAGES if n_probes <= max_probes}
    for first, stop in pairwise([0, *sorted(stages)]):
        yield plan(slice(first, stop))
        for probed in probes:
            by_cell = _group_by(rows, probed).items()
            yield lists.search([(queries, cells[cell]) for cell, queries in by_cell])
        yield lists.descend(rows)


def _kmeans_cells(lists: _NeighbourLists, rows: Indices) -> Generator[None, None, list[Indices]]:
    """Divide `rows` by hierarchical k-means, a level at a time, until all cells are small."""
    cells = [rows]

    def split(part: slice) -> list[Indices]:
        return _split(lists, cells[part.start])

    while max(map(len, cells)) > _MAX_CELL_SIZE:
        finer = []
        for branches in iter_blocks(split, len(cells), 1, lists.threads):
            finer += branches
            if len(branches) > 1:
                yield None
        cells = finer
    return cells


def _split(lists: _NeighbourLists, rows: Indices) -> list[Indices]:
    """Divide a cell by k-means, unless it is small enough."""
    if len(rows) <= _MAX_CELL_SIZE:
        return [rows]

    def closest(rows: Indices) -> Indices:
        parts = blocks(len(rows), _DESCENT_ROWS)
        return np.hstack([exact_knn(lists.points(rows[at]), centroids, 1)[0][:, 0] for at in parts])

    n_branches = min(_MAX_BRANCHES, 2 * len(rows) // _MAX_CELL_SIZE + 1)
    sample = np.random.default_rng(0).choice(rows, n_branches * _SAMPLES_PER_BRANCH)
    centroids = lists.points(sample[:n_branches])
    for _ in range(_KMEANS_ROUNDS):
        centroids = lists.centroids(list(_group_by(sample, closest(sample)).values()))
    # k-means cannot split equal vectors, so an overfull branch is halved, which bounds the depth.
    return [
        half
        for branch in _group_by(rows, closest(rows)).values()
        for half in np.array_split(branch, 2 if len(branch) > 0.9 * len(rows) else 1)
    ]


def _group_by(rows: Indices, keys: Indices) -> dict[int, Indices]:
    """Return the rows of each key, in their given order."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    return dict(zip(keys[order[starts]].tolist(), np.split(rows[order], starts)[1:], strict=True))
