"""The measures that need a run. Both ignore direction and loops, and are NaN without neighbours."""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.measures.graphs import undirected_ties
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Weights, row_dots, squared_norms
from nodeloom.utils.threads import iter_blocks

_BLOCK_ROWS = 16_384


def bridging(network: Network, clusters: Indices) -> Weights:
    """Return the participation coefficient (Guimerà and Amaral 2005) over a run's `clusters`.

    That is 1 − Σ s², where s is the share of a node's weight that goes to each cluster. A
    neighbour whose cluster is -1 does not count.
    """
    shares, has_neighbours = _shares(network, clusters >= 0)
    members = np.flatnonzero(clusters >= 0)
    shape = len(clusters), int(clusters.max(initial=0)) + 1
    membership = csr_array((np.ones(len(members)), (members, clusters[members])), shape)
    concentration = (shares @ membership).power(2).sum(axis=1)
    # Rounded, so that a node with all neighbours in one cluster has exactly 0.
    return np.where(has_neighbours, np.abs(1 - concentration).round(12), np.nan)


def misfit(
    network: Network, vectors: Floats, placed: NDArray[np.bool_], threads: int
) -> Generator[float, None, Weights]:
    """Return the weighted mean cosine distance, from 0 to 2, of each node to its neighbours.

    Only the `placed` nodes count, whose vectors mean something.
    """
    norms = np.sqrt(squared_norms(vectors))
    placed = placed & (norms > 0)
    inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=placed)
    shares, has_neighbours = _shares(network, placed)
    shares.data = (shares.data * inverse_norms[shares.indices]).astype(np.float32)
    cosines, vectors = np.empty(len(vectors)), np.ascontiguousarray(vectors)

    def measure(rows: slice) -> float:
        cosines[rows] = row_dots(shares[rows] @ vectors, vectors[rows]) * inverse_norms[rows]
        return float(rows.stop / len(vectors))

    yield from iter_blocks(measure, len(vectors), _BLOCK_ROWS, threads)
    return np.where(placed & has_neighbours, (1 - cosines).clip(0, 2), np.nan)


def _shares(network: Network, among: NDArray[np.bool_]) -> tuple[csr_array, NDArray[np.bool_]]:
    """Return each neighbour's share of a node's weight to those `among`, and who has any."""
    ties = undirected_ties(network)
    ties.data *= among[ties.indices]
    ties.eliminate_zeros()
    n_neighbours = np.diff(ties.indptr)
    ties.data /= ties.sum(axis=1).repeat(n_neighbours)
    return ties, n_neighbours > 0
