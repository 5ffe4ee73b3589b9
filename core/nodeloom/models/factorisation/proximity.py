"""Products with the random-walk proximity matrix M, which is too dense to form, and smoothing."""

import numpy as np
from scipy.sparse import csr_array

from nodeloom.training.backend import BLOCK_COLUMNS, Array, Backend, NumpyBackend
from nodeloom.training.row_ops import scale_rows
from nodeloom.utils.arrays import Floats, blocks, squared_norms
from nodeloom.utils.progress import Task, run_to_end
from nodeloom.utils.threads import map_row_blocks

_BLOCK_ROWS = 1024
# A vector shorter than this fraction of the mean norm counts as unexplained by the factors.
_UNEXPLAINED = 0.01
_LAZY_STEPS = 8
# With fewer dimensions, the factors would only identify a component, and show nothing within it.
_MIN_DIMS_PER_COMPONENT = 4
# Small enough that a large component's communities come first, large enough to carry MMDW's labels.
_SMALL_COMPONENT_NORM = 0.3


class ProximityOperator:
    """Multiplies a block of columns by M = (P + P² + ... + Pʷ) / w, in w sparse products.

    `row_scales` and `column_scales`, each (n_rows, 1), multiply M's rows and columns.
    """

    row_scales: Array | None = None
    column_scales: Array | None = None

    def __init__(self, transition: csr_array, window: int, backend: Backend) -> None:
        self._step, self._window, self._backend = backend.sparse(transition), window, backend

    def __call__(self, columns: Array) -> Array:
        return run_to_end(self.multiply(columns))

    def multiply(self, columns: Array) -> Task[Array]:
        """Compute the product by Horner's rule, yielding after each sparse product."""
        if self.column_scales is not None:
            columns = columns * self.column_scales
        total = self._step(columns)

        def add(rows: slice) -> None:
            total[rows] += columns[rows]

        def average(rows: slice) -> None:
            total[rows] /= self._window
            if self.row_scales is not None:
                total[rows] *= self.row_scales[rows]

        for _ in range(self._window - 1):
            yield
            self._backend.map_rows(add, len(total))
            total = self._step(total)
        self._backend.map_rows(average, len(total))
        yield
        return total


def target_row_norms(transition: csr_array, rank: int) -> Floats:
    """Return the norm to give each row of M: 1, or less in a small component.

    Walks trapped in a tiny component or a chain give rows of large norm, so a detached pair would
    claim a dimension as readily as a community of thousands. With equal norms, dimensions go to
    the groups with the most nodes. Taken from the largest down, a component counts as large while
    its fraction of the nodes so far would earn it a few of the `rank` dimensions.
    """
    from scipy.sparse.csgraph import connected_components

    _, components = connected_components(transition, directed=False)
    sizes = np.bincount(components)
    largest_first = np.argsort(-sizes, kind="stable")
    dims = rank * sizes[largest_first] / sizes[largest_first].cumsum()
    n_large = max(np.count_nonzero(dims >= _MIN_DIMS_PER_COMPONENT), 1)
    is_large = np.isin(components, largest_first[:n_large])
    return np.where(is_large, 1, _SMALL_COMPONENT_NORM).astype(np.float32)


def place_unexplained(transition: csr_array, vectors: Floats, seed: int) -> None:
    """Give distinct vectors, in place, to linked nodes that the factorisation leaves near zero.

    There may be more small components than dimensions. Such nodes get a random projection of a
    lazy walk's distribution among them, which puts them near their neighbours and far from others.
    """
    norms = np.sqrt(squared_norms(vectors))
    floor = _UNEXPLAINED * norms.mean()
    rows = np.flatnonzero((norms < floor) & (np.diff(transition.indptr) > 0))
    if len(rows) == 0:
        return
    step = transition[rows][:, rows]
    for block in blocks(vectors.shape[1], BLOCK_COLUMNS):
        # Drawn for all rows, so that a node keeps its random numbers when the network grows.
        rng, width = np.random.default_rng([seed, block.start]), block.stop - block.start
        projection = rng.random((rows[-1] + 1, width), np.float32)[rows] - 0.5
        for _ in range(_LAZY_STEPS):
            projection = (projection + step @ projection) / 2
        vectors[rows, block] += floor * projection


def smooth_two_hop(transition: csr_array, vectors: Floats, rounds: int, threads: int) -> None:
    """Replace each vector, in place, by a weighted sum over the other nodes within two hops.

    A round normalises the rows and multiplies them by P + 2P² without its diagonal. Leaving a
    node's own vector out matters in MMDW, which has moved the labelled ones: labelled and
    unlabelled nodes are then distributed alike, so a classifier carries over from one to the
    other. A node with no other neighbour keeps its vector.
    """
    step, loops = NumpyBackend(threads).sparse(transition), transition.diagonal()
    alone = np.diff(transition.indptr) == (loops > 0)
    diagonal = (loops + 2 * _diagonal_of_square(transition) - alone)[:, None]

    def smooth(columns: Floats) -> None:
        def add_first_hop(rows: slice) -> None:
            summed[rows] = 2 * summed[rows] + columns[rows]

        def subtract_diagonal(rows: slice) -> None:
            columns[rows] = summed[rows] - diagonal[rows] * columns[rows]

        summed = step(columns)
        map_row_blocks(add_first_hop, len(columns), threads)
        summed = step(summed)
        map_row_blocks(subtract_diagonal, len(columns), threads)

    for _ in range(rounds):
        scale_rows(vectors, threads)
        for block in blocks(vectors.shape[1], BLOCK_COLUMNS):
            smooth(vectors[:, block])


def _diagonal_of_square(matrix: csr_array) -> Floats:
    transposed, parts = matrix.T.tocsr(), blocks(matrix.shape[0], _BLOCK_ROWS)
    return np.concatenate([(matrix[rows] * transposed[rows]).sum(axis=1) for rows in parts])
