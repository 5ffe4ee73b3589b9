"""Building a CSR matrix in scratch files, by a bucket sort in two levels.

Writing each arc straight to its row would touch the whole file at random. So the arcs go first to
their band of rows, each of which fills from front to back, and each band is then sorted in memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.errors import TrainingError
from nodeloom.network.links import Edges
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Indices, Offsets, Weights, row_spans
from nodeloom.utils.compiled import kernel
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.threads import map_ahead

# A row's place in its band has 16 bits.
_BAND_ROWS = 1 << 16
_MAX_THREADS = 8


class _Arcs(NamedTuple):
    """Arcs by band. `weights` is empty where neighbours are listed repeatedly instead.

    The reverse of a directed edge has its column complemented, to tell it from an edge of its own.
    """

    rows: NDArray[np.uint16]
    columns: Indices
    weights: Weights


def build_matrix(
    edges: Edges, n_rows: int, both_ways: bool, unit: float, max_arcs: int
) -> csr_array:
    """Return `adjacency_matrix` up to a factor, or with `both_ways` its maximum with its transpose.

    `unit` is the `listing_unit` of the weights.
    """
    blocks, scale = scratch.row_blocks(len(edges.weights)), unit or float(edges.weights.max())

    def block_of(rows: slice) -> tuple[Indices, Indices, Weights, bool, bool]:
        return (
            edges.sources[rows],
            edges.targets[rows],
            edges.weights[rows] / scale,
            both_ways,
            unit > 0,
        )

    offsets = np.zeros(n_rows + 1, np.int64)
    for rows in blocks:
        _count_arcs(*block_of(rows), offsets[1:])
    n_arcs = int(offsets.cumsum(out=offsets)[-1])
    if n_arcs > max_arcs:
        raise TrainingError(
            f"This network has {n_arcs:,} ends of edges, and one run takes at most {max_arcs:,}. "
            "Leave out its lightest edges, or train a part of it."
        )
    # With weights, the alias table and the smoothing's weights follow.
    scratch.check_room(n_arcs * (6 if unit else 24), f"Training on {len(edges.weights):,} edges")
    arcs = _Arcs(
        scratch.empty(n_arcs, np.uint16),
        scratch.empty(n_arcs, np.int32),
        scratch.empty(0 if unit else n_arcs, np.float64),
    )
    bands = row_spans(offsets, scratch.BLOCK_ROWS, _BAND_ROWS)
    firsts = np.array([band.start for band in bands])
    band_of = np.repeat(np.arange(len(bands), dtype=np.int32), np.diff(firsts, append=n_rows))
    cursors = offsets[firsts]
    for rows in blocks:
        _scatter(*block_of(rows), edges.directed, band_of, firsts, cursors, arcs)
    scratch.release(*edges.ends, edges.weights)

    def sort(band: slice) -> tuple[Offsets, Indices, Weights]:
        span = slice(offsets[band.start], offsets[band.stop])
        part = _Arcs(arcs.rows[span], arcs.columns[span], arcs.weights[span])
        if unit and not (both_ways and edges.directed):
            keys = part.rows.astype(np.int64) << 32 | part.columns
            keys.sort()
            return np.diff(offsets[band.start : band.stop + 1]), keys.astype(np.int32), part.weights
        return _merged(part, (band.stop - band.start, n_rows))

    sizes, n_arcs = np.zeros(n_rows + 1, np.int32), 0
    sorted_bands = map_ahead(sort, bands, min(usable_cores(), _MAX_THREADS))
    for band, (band_sizes, columns, weights) in zip(bands, sorted_bands, strict=True):
        # Merging only shortens a band, so this overwrites no band that is yet to be read.
        sizes[1:][band] = band_sizes
        arcs.columns[n_arcs : n_arcs + len(columns)] = columns
        arcs.weights[n_arcs : n_arcs + len(weights)] = weights
        n_arcs += len(columns)
    values = np.broadcast_to(1.0, n_arcs) if unit else arcs.weights[:n_arcs]
    structure = arcs.columns[:n_arcs], sizes.cumsum(dtype=np.int32)
    return csr_array((values, *structure), shape=(n_rows, n_rows))


def _merged(arcs: _Arcs, shape: tuple[int, int]) -> tuple[Offsets, Indices, Weights]:
    """Add up a band's arcs in each direction, and keep the heavier. Return them as in `sort`."""
    weights = arcs.weights if len(arcs.weights) else np.ones(len(arcs.rows))
    forward, backward = (
        csr_array((weights[columns >= 0], (arcs.rows[columns >= 0], columns[columns >= 0])), shape)
        for columns in (arcs.columns, ~arcs.columns)
    )
    band = forward.maximum(backward)
    if len(arcs.weights):
        return np.diff(band.indptr), band.indices, band.data
    return band.sum(axis=1), band.indices.repeat(band.data.astype(np.intp)), arcs.weights


@kernel()
def _count_arcs(
    sources: Indices,
    targets: Indices,
    weights: Weights,
    both_ways: bool,
    listed: bool,
    sizes: Offsets,
) -> None:
    for edge in range(len(sources)):
        n_listings = int(weights[edge]) if listed else int(weights[edge] > 0)
        sizes[sources[edge]] += n_listings
        if both_ways and sources[edge] != targets[edge]:
            sizes[targets[edge]] += n_listings


@kernel()
def _scatter(
    sources: Indices,
    targets: Indices,
    weights: Weights,
    both_ways: bool,
    listed: bool,
    directed: bool,
    band_of: Indices,
    firsts: Offsets,
    cursors: Offsets,
    arcs: _Arcs,
) -> None:
    """Append each arc to its band, whose first row is in `firsts` and next place in `cursors`."""
    rows, columns, values = arcs
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        for _ in range(int(weights[edge]) if listed else int(weights[edge] > 0)):
            for is_back in range(1 + (both_ways and source != target)):
                row, column = (target, source) if is_back else (source, target)
                band = band_of[row]
                at = cursors[band]
                cursors[band] = at + 1
                rows[at], columns[at] = (
                    row - firsts[band],
                    ~column if is_back and directed else column,
                )
                if not listed:
                    values[at] = weights[edge]
