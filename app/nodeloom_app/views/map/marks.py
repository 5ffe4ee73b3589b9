"""Overlays on the points, shared by the window and by pictures: rings, links and hulls."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPen, QPolygonF

from nodeloom.drawing.labels import Label
from nodeloom.drawing.regions import hull
from nodeloom.drawing.style import Palette
from nodeloom.drawing.viewport import Viewport
from nodeloom.utils.arrays import Floats, Indices
from nodeloom_app.state.explore.highlight import Why
from nodeloom_app.views.common.theme import Colours

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster
    from nodeloom.drawing.raster_numba import Pixels

FOOTER_HEIGHT = 50
_MAX_RINGS = 30
# More hulls than this are only outlined, since their fills would blend into one.
_MAX_FILLED = 3
# A label that is further than this many pixels from its cluster's core points at it.
_MIN_LEADER = 16


def translucent(colour: int, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


def as_image(pixels: "Pixels") -> QImage:
    """Wrap pixels without copying them."""
    height, width = pixels.shape
    return QImage(pixels.data, width, height, QImage.Format.Format_RGB32)


def paint_footer(painter: QPainter, viewport: Viewport, palette: Palette) -> None:
    """Fade the map out towards its lower edge, where the caption is."""
    area = QRectF(0, viewport.height - FOOTER_HEIGHT, viewport.width, FOOTER_HEIGHT)
    fade = QLinearGradient(area.topLeft(), area.bottomLeft())
    for stop, opacity in ((0, 0), (0.5, 0.85), (1, 0.9)):
        fade.setColorAt(stop, translucent(palette.canvas, opacity))
    painter.fillRect(area, fade)


def paint_rings(
    painter: QPainter,
    raster: "Raster",
    viewport: Viewport,
    nodes: Indices,
    width: float,
    colour: QColor | None = None,
) -> None:
    pixels = raster.locate(nodes, viewport)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(colour or QColor(raster.scatter.style.palette.text), width))
    for (x, y), radius in zip(pixels.tolist(), raster.radii(nodes).tolist(), strict=True):
        if abs(x) + abs(y) < 1e5:
            painter.drawEllipse(QPointF(x, y), radius + 1 + width, radius + 1 + width)


def paint_selection(
    painter: QPainter, raster: "Raster", viewport: Viewport, predicted: Indices, opacity: float
) -> None:
    """Ring a small selection, and draw a single node's `predicted` links as dashed lines."""
    selected = raster.scatter.style.selected
    if len(selected) == 1:
        predicted = predicted[predicted < len(raster.scatter.shown)]
        start, *ends = raster.locate(np.r_[selected, predicted], viewport)
        ink = translucent(raster.scatter.style.palette.text, opacity)
        painter.setPen(QPen(ink, 1.2, Qt.PenStyle.DashLine))
        for end in ends:
            if np.isfinite(start + end).all():
                painter.drawLine(QPointF(*start.tolist()), QPointF(*end.tolist()))
        paint_rings(painter, raster, viewport, predicted, 1.2)
    if len(selected) <= _MAX_RINGS:
        paint_rings(painter, raster, viewport, selected, 2.2 if len(selected) == 1 else 1.5)


def paint_evidence(
    painter: QPainter, raster: "Raster", viewport: Viewport, why: Why, colours: Colours
) -> None:
    """Ring the nodes behind a prediction, and draw its paths and the link that it proposes."""
    ink, style = colours.colour("evidence"), raster.scatter.style
    if max(*why.subjects, *why.nodes, 0) >= len(raster.scatter.shown):
        # The frame is still that of the previous network.
        return

    def pixels(nodes: Sequence[int]) -> Floats:
        return raster.locate(np.array(nodes, np.int32), viewport)

    def join(nodes: Sequence[int], pen: QPen) -> None:
        painter.setPen(pen)
        for start, end in pairwise(pixels(nodes)):
            if np.isfinite(start + end).all():
                painter.drawLine(QPointF(*start.tolist()), QPointF(*end.tolist()))

    if style.network.kind == "hyper":
        painter.setPen(QPen(ink, 1.8))
        painter.setBrush(translucent(ink.rgb(), 0.08))
        for position, members in enumerate(why.paths):
            _paint_hull(painter, pixels(members), position)
    else:
        for path in why.paths:
            join(path, QPen(ink, 2))
        join(why.subjects, QPen(ink, 2.2, Qt.PenStyle.DashLine))
    lit = np.setdiff1d([*why.subjects, *why.nodes], style.selected).astype(np.int32)
    paint_rings(painter, raster, viewport, lit, 2, ink)


def paint_hulls(
    painter: QPainter, members: Mapping[int, Floats], hovered: int | None, colours: Colours
) -> None:
    """Paint a hull for each hyperedge, given its position in the list and its members' pixels."""
    for position in sorted(members, key=lambda position: (position == hovered, -position)):
        colour, is_hovered = hull_colour(colours, position).rgb(), position == hovered
        is_faded = hovered is not None and not is_hovered
        fill = 0.25 if is_hovered else 0.1 * (hovered is None and len(members) <= _MAX_FILLED)
        painter.setPen(QPen(translucent(colour, 0.2 if is_faded else 0.9), 1.4))
        painter.setBrush(translucent(colour, fill) if fill else Qt.BrushStyle.NoBrush)
        _paint_hull(painter, members[position], position)


def paint_cluster_mark(
    painter: QPainter, label: Label, box: QRectF, viewport: Viewport, palette: Palette
) -> None:
    """Tie a label in `box` to its cluster: by any outline, and by a line if it stands apart."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if label.outline is not None:
        painter.setPen(QPen(translucent(palette.text, 0.22), 1))
        _paint_hull(painter, viewport.pixels(label.outline), 0)
    anchor = viewport.pixels(np.array([label.x, label.y], np.float32))
    nearest = anchor.clip((box.left(), box.top()), (box.right(), box.bottom()))
    if np.hypot(*(nearest - anchor)) > _MIN_LEADER:
        painter.setPen(QPen(translucent(palette.text, 0.6), 1))
        painter.drawLine(QPointF(*anchor.tolist()), QPointF(*nearest.tolist()))


def _paint_hull(painter: QPainter, points: Floats, position: int) -> None:
    if len(points := points[np.isfinite(points).all(axis=1)]):
        # The margins differ, so that outlines around a shared member do not coincide.
        outline = hull(points, 7 + 2.5 * (position % 12))
        painter.drawPolygon(QPolygonF([QPointF(*point) for point in outline.tolist()]))


def hull_colour(colours: Colours, position: int) -> QColor:
    classes = colours.values["classes"] + colours.values["more_classes"]
    return QColor(classes[position % len(classes)])
