"""Choosing the node names and cluster labels of a view, and placing them without overlaps."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, compress
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from nodeloom.drawing.regions import Region, Regions
from nodeloom.drawing.style import Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import display_name
from nodeloom.utils.arrays import Floats, Indices

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster

# Left, top, width and height, in pixels.
Box: TypeAlias = tuple[float, float, float, float]

# Names appear at this much area per point in view, and are limited to one per this much area.
_PIXELS_PER_POINT, _PIXELS_PER_NAME = 700, 14_000
# With fewer points in view, node names replace the cluster labels.
_MIN_FOR_CLUSTERS = 120
# Text is wrapped and never cut, but more letters than this are no name and fit no picture.
_MAX_LETTERS = 1000
_MAX_NAMED_SELECTED = 30
# The occupancy grid's cell size, and the padding around a cluster's label, in pixels.
_CELL, _CLUSTER_PADDING = 2, 4


class LabelKind(Enum):
    SELECTED = auto()
    CLUSTER = auto()
    NAME = auto()


@dataclass(frozen=True)
class Label:
    """Text anchored at (`x`, `y`) on the map: `gap` pixels away, or centred on one of `spots`.

    `spots` are in pixels from the anchor, the best first. `outline` is in map coordinates.
    """

    text: str
    kind: LabelKind
    x: float
    y: float
    gap: float = 0
    spots: tuple[tuple[float, float], ...] = ((0, 0),)
    outline: Floats | None = field(default=None, compare=False)


# Gives the width and the height of a text, in pixels.
Measure: TypeAlias = Callable[[str, LabelKind], tuple[float, float]]


def labels_in_view(raster: "Raster", regions: Regions | None, measure: Measure) -> list[Label]:
    """Return the candidate labels for a view, in order of priority."""
    style, view = raster.scatter.style, raster.viewport
    if not style.names:
        return []
    selected = style.selected if len(style.selected) <= _MAX_NAMED_SELECTED else style.selected[:0]
    labels = _name_labels(raster, selected, LabelKind.SELECTED)
    labels += _name_labels(raster, style.related[:_MAX_NAMED_SELECTED], LabelKind.NAME)
    if regions and not labels and raster.n_in_view >= _MIN_FOR_CLUSTERS and raster.progress == 1:
        labels += [_cluster_label(region, measure) for region in regions.in_view(raster)]
    area = view.width * view.height
    # Whoever chooses a column for the names wants to see some, however crowded the view.
    if style.name_by is not None or raster.n_in_view * _PIXELS_PER_POINT <= area:
        nodes = np.setdiff1d(raster.nodes_in_view, [*selected, *style.related])
        if len(style.selected):
            nodes = nodes[np.isin(nodes, style.selected)]
        hubs = nodes[np.argsort(-degrees(style.network)[nodes], stable=True)].astype(np.int32)
        # Few points can all be named; among many, more names would hide the rest.
        limit = _MIN_FOR_CLUSTERS if len(hubs) <= _MIN_FOR_CLUSTERS else area // _PIXELS_PER_NAME
        labels += _name_labels(raster, hubs[:limit], LabelKind.NAME)
    return labels


def place_labels(
    labels: Sequence[Label],
    viewport: Viewport,
    measure: Measure,
    covered: Iterable[Box] = (),
) -> Iterator[tuple[Label, Box]]:
    """Greedily give each label a free box beside its anchor, preferably clear of other points.

    Labels without a free box are dropped.
    """
    taken = np.zeros((viewport.height // _CELL + 2, viewport.width // _CELL + 2), bool)
    for box in covered:
        taken[_cells(box)] = True
    positions = np.array([(label.x, label.y) for label in labels], np.float32)
    pixels = viewport.pixels(positions.reshape(-1, 2))
    inside = ((pixels >= 0) & (pixels <= (viewport.width, viewport.height))).all(axis=1)
    anchors = list(compress(zip(labels, pixels.tolist(), strict=True), np.ravel(inside)))
    points = np.zeros_like(taken)
    for label, (x, y) in anchors:
        if (radius := label.gap - _CELL - 0.5) > 0:
            points[_cells((x, y, 0, 0), radius)] = True
    for label, (x, y) in anchors:
        (width, height), gap = measure(label.text, label.kind), label.gap
        left, top = x - width / 2, y - height / 2
        around = (x + gap, top), (x - gap - width, top), (left, y - gap - height), (left, y + gap)
        boxes = (
            (left, top, width, height)
            for left, top in (around if gap else ((left + dx, top + dy) for dx, dy in label.spots))
            if 0 <= left <= viewport.width - width and 0 <= top <= viewport.height - height
        )
        # A cluster has dozens of spots, and this runs for every frame, so the search is lazy.
        free = (box for box in boxes if not taken[_cells(box)].any())
        if first := next(free, None):
            clear = (box for box in chain([first], free) if not points[_cells(box)].any())
            box = next(clear, first)
            taken[_cells(box, _CLUSTER_PADDING if label.kind is LabelKind.CLUSTER else 0)] = True
            yield label, box


def label_text(text: str) -> str:
    r"""Collapse whitespace, and replace the characters that XML forbids.

    >>> label_text("a\n <b>\x00\ud800")
    'a <b>��'
    """
    text = text if len(text) <= _MAX_LETTERS else text[:_MAX_LETTERS] + "…"
    return "".join(
        "\ufffd" if unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff" else char
        for char in " ".join(text.split())
    )


def _cluster_label(region: Region, measure: Measure) -> Label:
    text, kind = label_text(region.name), LabelKind.CLUSTER
    spots = region.spots(*measure(text, kind))
    return Label(text, kind, *region.position, spots=spots, outline=region.outline)


def _node_name(style: Style, node: int) -> str:
    nodes = style.network.nodes
    if style.name_by is None:
        return display_name(nodes, node)
    return nodes.attributes.get(style.name_by, nodes.ids)[node] or ""


def _name_labels(raster: "Raster", nodes: Indices, kind: LabelKind) -> list[Label]:
    style, positions = raster.scatter.style, raster.scatter.locate(nodes, raster.progress)
    gaps = raster.radii(nodes) + (4 if kind is LabelKind.SELECTED else 0.5)
    names = (label_text(_node_name(style, node)) for node in nodes.tolist())
    return [
        Label(name, kind, x, y, gap)
        for name, (x, y), gap in zip(names, positions.tolist(), gaps.tolist(), strict=True)
        if name and not np.isnan(x)
    ]


def _cells(box: Box, padding: float = 0) -> tuple[slice, slice]:
    left, top, width, height = box
    left, top = (left - padding) / _CELL, (top - padding) / _CELL
    right, bottom = left + (width + 2 * padding) / _CELL, top + (height + 2 * padding) / _CELL
    rows = slice(max(int(top), 0), max(int(bottom) + 1, 0))
    return rows, slice(max(int(left), 0), max(int(right) + 1, 0))
