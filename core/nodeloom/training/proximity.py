"""Products with the matrix of random walks, which is far too dense to form."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from nodeloom.arrays import Floats
from nodeloom.network.convert import adjacency_matrix, as_plain
from nodeloom.network.network import Network
from nodeloom.training.backend import Array, Backend, NumpyBackend, blocks, scale_to_unit
from nodeloom.training.stages import Stages, finish


def transition_matrix(network: Network, follow_direction: bool) -> tuple[csr_array, list[str]]:
    """Return P, the weights with each row scaled to sum to 1, and notes on what was converted.

    Rows past the network's nodes belong to the centres of hyperedges.
    """
    edges, n_rows, notes = as_plain(network)
    arcs = adjacency_matrix(edges, n_rows)
    if arcs.nnz == 0:
        notes.append("No edge has a positive weight, so there are no walks to learn from.")
        arcs = eye_array(n_rows, format="csr")
    elif edges.directed and not follow_direction:
        notes.append("Walks take each edge both ways. Set form to paper to follow direction.")
        arcs = arcs.maximum(arcs.T)
    totals = np.repeat(arcs.sum(axis=1), np.diff(arcs.indptr))
    chances = (arcs.data / totals).astype(np.float32)
    return csr_array((chances, arcs.indices, arcs.indptr), shape=arcs.shape), notes


class Proximity:
    """Multiplies a block of columns by M = (P + P² + ... + Pʷ) / w, with w sparse products."""

    def __init__(self, transition: csr_array, window: int, backend: Backend) -> None:
        self._step, self._window = backend.sparse(transition), window

    def __call__(self, columns: Array) -> Array:
        return finish(self.in_stages(columns))

    def in_stages(self, columns: Array) -> Stages[Array]:
        """Return the product, with a pause after each of the w sparse ones."""
        total = self._step(columns)
        for _ in range(self._window - 1):
            yield
            total += columns
            total = self._step(total)
        total /= self._window
        yield
        return total


def blend_neighbours(transition: csr_array, vectors: Floats, rounds: int, threads: int) -> None:
    """Replace each vector, in place, by a sum over the other nodes within two steps.

    A round scales the rows to unit length and multiplies them by P + 2P² without its diagonal.
    Leaving a node's own vector out matters once labels have moved some vectors: labelled and
    unlabelled nodes are then both made of their neighbours, so what a classifier learns from the
    first holds for the second. A node with no other neighbour keeps its vector.
    """
    step, loops = NumpyBackend(threads).sparse(transition), transition.diagonal()
    alone = np.diff(transition.indptr) == (loops > 0)
    returns = (loops + 2 * (transition * transition.T).sum(axis=1) - alone)[:, None]
    for _ in range(rounds):
        scale_to_unit(np, vectors)
        for block in blocks(vectors.shape[1]):
            own = vectors[:, block]
            near = step(own)
            near *= 2
            near += own
            own *= -returns
            own += step(near)
