"""Clusters: the hills of a map's density, each named for its main class, its type or its hub."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Floats, Indices, Offsets, Weights
from nodeloom.network.network import Categories, Network
from nodeloom.projection.frames import Frame
from nodeloom.questions.adjacency import degrees
from nodeloom.questions.names import display_name

_GRID = 256
# The density's blur, as a share of the map's spread, before it narrows with the number of nodes.
_BLUR = 0.3
# Two hills are one if the pass between them is higher than this share of the lower peak.
# A lower pass is enough between minor hills, or a ragged map would have too many to colour.
_HIGH_PASS, _LOW_PASS, _MINOR_SHARE = 0.7, 0.2, 0.08
_LEAST_SHARE, _LEAST_NODES = 0.002, 3
_MAIN_SHARE = 0.5
_MOST_LETTERS = 28


@dataclass(frozen=True, eq=False)
class Clusters:
    """`of_nodes` gives each node's cluster and the clusters' labels, the largest cluster first.

    `positions` are their peaks on the map, and `sizes` their numbers of nodes.
    """

    of_nodes: Categories
    positions: Floats
    sizes: Offsets


def find_clusters(network: Network, frame: Frame) -> Clusters:
    """Cluster a whole `frame`. Every node is in one cluster."""
    positions = frame.by_node(network.n_nodes)
    # Beyond its landmarks, a map has more points but no more detail.
    codes, peaks = _hills(positions, min(len(positions), frame.settings.landmarks))
    sizes = np.bincount(codes)
    order = np.argsort(-sizes, kind="stable")
    codes = order.argsort().astype(np.int32)[codes]
    return Clusters(Categories(_labels(network, codes), codes), peaks[order], sizes[order])


def _hills(positions: Floats, n_independent: int) -> tuple[Indices, Floats]:
    """Return each point's hill, and the hills' peaks."""
    from scipy.ndimage import gaussian_filter
    from scipy.spatial import KDTree

    # A few far points must not squeeze all others into one cell.
    centre, spread = np.median(positions, axis=0), float(positions.std(axis=0).max()) or 1
    inside = positions.clip(centre - 5 * spread, centre + 5 * spread)
    corner = inside.min(axis=0)
    cell = float((inside - corner).max()) / (_GRID - 1) or 1
    cells = np.ravel_multi_index(np.rint((inside - corner) / cell).astype(int).T, (_GRID, _GRID))
    counts = np.bincount(cells, minlength=_GRID**2).reshape(_GRID, _GRID)
    blur = min(_BLUR * spread * n_independent ** (-1 / 6) / cell, _GRID)
    density = gaussian_filter(counts.astype(float), blur, mode="constant")

    tops, codes = np.unique(_merged(density, _climb(density))[cells], return_inverse=True)
    peaks = np.stack(np.unravel_index(tops, density.shape), axis=1) * cell + corner
    sizes = np.bincount(codes)
    large = sizes >= min(max(_LEAST_NODES, _LEAST_SHARE * len(positions)), sizes.max())
    on_large = large[codes]
    codes = (np.cumsum(large) - 1)[codes]
    # The points of a hill too small to name join the nearest point of a larger one.
    anchors = np.flatnonzero(on_large)[np.unique(cells[on_large], return_index=True)[1]]
    codes[~on_large] = codes[anchors[KDTree(positions[anchors]).query(positions[~on_large])[1]]]
    return codes.astype(np.int32), peaks[large].astype(np.float32)


def _climb(density: Weights) -> Offsets:
    """Return the top that each cell reaches by always stepping to its highest neighbour."""
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(density, 1, constant_values=-1), (3, 3)
    )
    best = windows.reshape(-1, 9).argmax(axis=1)
    tops: Offsets = np.arange(density.size) + (best // 3 - 1) * _GRID + best % 3 - 1
    for _ in range(density.size.bit_length()):
        tops = tops[tops]
    return tops


def _merged(density: Weights, tops: Offsets) -> Offsets:
    """Join each hill to a higher one that a high pass leads to, from the highest pass down."""
    heights, grid = density.ravel(), np.arange(density.size).reshape(density.shape)
    sides = np.c_[
        np.stack([grid[1:].ravel(), grid[:-1].ravel()]),
        np.stack([grid[:, 1:].ravel(), grid[:, :-1].ravel()]),
    ]
    passes, hills = heights[sides].min(axis=0), tops[sides]
    high = (hills[0] != hills[1]) & (passes > _LOW_PASS * heights[hills].min(axis=0))
    joined, shares = np.arange(density.size), np.bincount(tops, heights) / heights.sum()
    for border in np.flatnonzero(high)[np.argsort(-passes[high])]:
        lower, higher = sorted(joined[hills[:, border]], key=heights.__getitem__)
        is_minor = shares[lower] + shares[higher] < _MINOR_SHARE
        least = (_LOW_PASS if is_minor else _HIGH_PASS) * heights[lower]
        if lower != higher and passes[border] > least:
            joined[joined == lower] = higher
            shares[higher] += shares[lower]
    merged: Offsets = joined[tops]
    return merged


def _labels(network: Network, codes: Indices) -> tuple[str, ...]:
    """Name each cluster for its main class or type, and for its hub where that is not enough."""
    nodes, n_clusters = network.nodes, int(codes.max()) + 1
    mains: list[str | None] = [None] * n_clusters
    if nodes.types and len(nodes.types.names) > 1:
        mains = _main(codes, nodes.types, np.bincount(codes))
    if labels := nodes.labels:
        labelled = np.bincount(codes[np.unique(labels.nodes)], minlength=n_clusters)
        classes = _main(codes[labels.nodes], labels.classes, labelled)
        # A bare number would read as a node's id.
        classes = [f"class {name}" if name and name.isdigit() else name for name in classes]
        mains = [own or other for own, other in zip(classes, mains, strict=True)]
    ranks = degrees(network).astype(np.int64) * len(codes) + np.arange(len(codes))[::-1]
    best = np.zeros(n_clusters, np.int64)
    np.maximum.at(best, codes, ranks)
    hubs = [_short(display_name(nodes, hub)) for hub in len(codes) - 1 - best % len(codes)]
    times = Counter(mains)
    names = [
        f"around {hub}" if main is None else main if times[main] == 1 else f"{main} · {hub}"
        for main, hub in zip(mains, hubs, strict=True)
    ]
    times = Counter(names)
    return tuple(
        name if times[name] == 1 else f"{name} ({at + 1})" for at, name in enumerate(names)
    )


def _main(codes: Indices, values: Categories, totals: NDArray[np.integer]) -> list[str | None]:
    """Return the value that most of each cluster's `totals` nodes have, if there is one."""
    pairs = codes.astype(np.int64) * len(values.names) + values.codes
    pairs, counts = np.unique(pairs, return_counts=True)
    clusters, value = np.divmod(pairs, len(values.names))
    main = np.flatnonzero(counts > _MAIN_SHARE * totals[clusters])
    found = {clusters[at]: _short(values.names[value[at]]) for at in main[counts[main].argsort()]}
    return [found.get(cluster) for cluster in range(len(totals))]


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MOST_LETTERS else f"{text[: _MOST_LETTERS - 1]}…"
