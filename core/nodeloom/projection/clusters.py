"""Clusters: the hills of a map's density, each named for its main class, its type or its hub."""

from dataclasses import dataclass
from itertools import chain, count
from typing import Any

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

    `positions` are their middles on the map, and `sizes` their numbers of nodes.
    """

    of_nodes: Categories
    positions: Floats
    sizes: Offsets


def find_clusters(network: Network, frame: Frame) -> Clusters:
    """Cluster a whole `frame`. Every node is in one cluster."""
    positions = frame.by_node(network.n_nodes)
    # Beyond its landmarks, a map has more points but no more detail.
    codes = _hills(positions, min(len(positions), frame.settings.landmarks))
    sizes = np.bincount(codes)
    order = np.argsort(-sizes, kind="stable")
    codes = order.argsort().astype(np.int32)[codes]
    names = Categories(_labels(network, codes), codes)
    return Clusters(names, _middles(positions, codes), sizes[order])


def _middles(positions: Floats, codes: Indices) -> Floats:
    """Return the member nearest to each cluster's mean, which itself may lie outside."""
    means = np.stack([np.bincount(codes, each) / np.bincount(codes) for each in positions.T], 1)
    return positions[_best(codes, -np.linalg.norm(positions - means[codes], axis=1))]


def _hills(positions: Floats, n_independent: int) -> Indices:
    """Return each point's hill."""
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

    codes = _merged(density, _climb(density))[cells]
    sizes = np.bincount(codes)
    large = sizes >= min(max(_LEAST_NODES, _LEAST_SHARE * len(positions)), sizes.max())
    on_large = large[codes]
    codes = (np.cumsum(large) - 1)[codes]
    # The points of a hill too small to name join the nearest point of a larger one.
    anchors = np.flatnonzero(on_large)[np.unique(cells[on_large], return_index=True)[1]]
    codes[~on_large] = codes[anchors[KDTree(positions[anchors]).query(positions[~on_large])[1]]]
    return codes.astype(np.int32)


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
    """Name each cluster for its main class, a hub with a real name, its main type, or any hub."""
    nodes, sizes = network.nodes, np.bincount(codes)
    classes: list[str | None] = [None] * len(sizes)
    types = (
        _main(codes, nodes.types, sizes) if nodes.types and len(nodes.types.names) > 1 else classes
    )
    if labels := nodes.labels:
        labelled = np.bincount(
            codes[labels.nodes[np.diff(labels.nodes, prepend=-1) > 0]], None, len(sizes)
        )
        classes = _main(codes[labels.nodes], labels.classes, labelled)
    names: dict[str, None] = {}
    for main, kind, hub in zip(classes, types, _best(codes, degrees(network)), strict=True):
        known = _short(display_name(nodes, hub))
        # A bare number says nothing, and could be a class or a node.
        name = f"class {main}" if main and main.isdigit() else main
        if not known.isdigit():
            name = f"{name} · {known}" if name in names else name or known
        name = name or kind or f"around {known}"
        repeats = chain([name], (f"{name} ({number})" for number in count(2)))
        names[next(each for each in repeats if each not in names)] = None
    return tuple(names)


def _best(codes: Indices, values: NDArray[Any]) -> list[int]:
    """Return the node with the highest value in each cluster."""
    highest = np.full(codes.max() + 1, values.min())
    np.maximum.at(highest, codes, values)
    tied = np.flatnonzero(values == highest[codes])
    nodes: list[int] = tied[np.unique(codes[tied], return_index=True)[1]].tolist()
    return nodes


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
