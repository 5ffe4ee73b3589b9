"""The graph of every node's nearest vectors, which the refined map, clusters and trust share."""

import weakref
import zlib
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeloom.utils.arrays import Floats, Indices, blocks
from nodeloom.utils.knn_graph import knn_graph

N_NEIGHBOURS = 10
_CHECKSUM_ROWS = 65_536


class NeighbourGraph(NamedTuple):
    """Both arrays are `(n_nodes, N_NEIGHBOURS)`, nearest first, and read-only.

    Short rows are padded with -1 at an infinite distance. A node without a vector has no
    neighbours, nor under the cosine metric has one whose vector is zero.
    """

    neighbours: Indices
    distances: Floats


_graphs: dict[tuple[object, ...], NeighbourGraph] = {}


def neighbour_graph(
    vectors: Floats,
    threads: int,
    has_vector: NDArray[np.bool_] | None = None,
    metric: str = "cosine",
) -> Generator[float, None, NeighbourGraph]:
    """Yield the fraction done, and return the graph. It is kept for as long as the vectors are."""
    components = np.zeros(len(vectors), np.int32)
    if has_vector is not None:
        components[~has_vector] = -1
    key = vectors.shape, metric, _checksum(vectors), _checksum(components)
    if (graph := _graphs.get(key)) is None:
        found = yield from knn_graph(vectors, N_NEIGHBOURS, components, threads, metric)
        graph = _graphs[key] = NeighbourGraph(*found)
        for array in graph:
            array.flags.writeable = False
        # Callers pass short-lived views of a run's table.
        owner = vectors.base if isinstance(vectors.base, np.ndarray) else vectors
        weakref.finalize(owner, _graphs.pop, key, None)
    return graph


def _checksum(array: NDArray[np.generic]) -> int:
    checksum = 0
    for rows in blocks(len(array), _CHECKSUM_ROWS):
        checksum = zlib.crc32(np.ascontiguousarray(array[rows]).data, checksum)
    return checksum
