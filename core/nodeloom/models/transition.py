"""Normalised adjacency matrices, and propagating vectors over them."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from nodeloom.network.convert import adjacency_matrix, as_plain
from nodeloom.network.network import Network
from nodeloom.training.backend import BLOCK_COLUMNS, Backend
from nodeloom.utils.arrays import Floats, blocks
from nodeloom.utils.notes import Note


def transition_matrix(network: Network, follow_direction: bool) -> tuple[csr_array, list[Note]]:
    """Return P, the row-normalised adjacency matrix, and notes on how the network was converted.

    Rows past the network's nodes belong to the centres of hyperedges.
    """
    edges, n_rows, notes = as_plain(network)
    arcs = adjacency_matrix(edges, n_rows)
    if arcs.nnz == 0:
        text = "No edge has a positive weight, so there are no walks to learn from."
        notes.append(Note("no-positive-weight", text))
        arcs = eye_array(n_rows, format="csr")
    elif edges.directed and not follow_direction:
        text = "Walks take each edge both ways. Set form to paper to follow direction."
        notes.append(Note("direction-ignored", text))
        arcs = arcs.maximum(arcs.T)
    probabilities = (arcs.data / arcs.sum(axis=1).repeat(np.diff(arcs.indptr))).astype(np.float32)
    return csr_array((probabilities, arcs.indices, arcs.indptr), shape=arcs.shape), notes


def undirected_adjacency(network: Network) -> tuple[csr_array, list[Note]]:
    """Return a symmetric adjacency matrix whose mean weight is 1, with rows and notes as above."""
    edges, n_rows, notes = as_plain(network)
    arcs = adjacency_matrix(edges, n_rows)
    if edges.directed:
        notes.append(Note("direction-ignored", "Propagation takes each edge both ways."))
        arcs = arcs.maximum(arcs.T)
    if arcs.nnz:
        arcs.data /= arcs.data.mean()
    return arcs, notes


def normalised(adjacency: csr_array, power: float = 0.5) -> csr_array:
    """Return D⁻ᵖ A Dᵖ⁻¹, which is symmetric for the default `power`, and P for 1."""
    degrees = adjacency.sum(axis=1).clip(1e-30)
    scaled = diags_array(degrees**-power) @ adjacency @ diags_array(degrees ** (power - 1))
    return scaled.tocsr().astype(np.float32)


class Propagation:
    """Repeats Z ← (1 − restart) S Z + restart X, from Z = X, where S is `matrix`.

    Without restarts this gives SᵏX. With them it tends to personalised PageRank.
    """

    def __init__(self, matrix: csr_array, backend: Backend) -> None:
        self._step, self._backend = backend.sparse(matrix), backend

    def __call__(self, table: Floats, hops: int, restart: float = 0) -> Floats:
        """Propagate `table` in place, a block of columns at a time, and return it."""
        backend = self._backend
        for block in blocks(table.shape[1], BLOCK_COLUMNS) if hops else ():
            with backend.working(len(table)):
                columns = backend.array(table[:, block])
                returned = restart * columns
                for _ in range(hops):
                    columns = self._step(columns)
                    columns *= 1 - restart
                    columns += returned
                table[:, block] = backend.to_numpy(columns)
        return table
