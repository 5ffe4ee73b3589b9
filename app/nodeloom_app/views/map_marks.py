"""What is painted over the points, on the screen and in pictures: rings, names and labels."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QImage,
    QLinearGradient,
    QPainter,
    QPainterPath,
    QPen,
)

from nodeloom.arrays import Indices
from nodeloom.drawing.palette import Palette
from nodeloom.drawing.tags import Box, Rank, Tag, placed
from nodeloom.drawing.viewport import Viewport

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster
    from nodeloom.drawing.raster_numba import Pixels

_FONTS = {
    Rank.CHOSEN: (13, QFont.Weight.Bold),
    Rank.CLUSTER: (12, QFont.Weight.DemiBold),
    Rank.NAME: (11, QFont.Weight.Medium),
}
FOOT = 50
_HALO, _WIDEST, _MOST_RINGS = 2, 170, 30


def font_of(pixels: int, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    font = QFont()
    font.setPixelSize(pixels)
    font.setWeight(weight)
    return font


def translucent(colour: int, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded


def as_image(pixels: "Pixels") -> QImage:
    """Wrap pixels without copying them."""
    height, width = pixels.shape
    return QImage(pixels.data, width, height, QImage.Format.Format_RGB32)


def paint_foot(painter: QPainter, viewport: Viewport, palette: Palette) -> None:
    """Fade the map out towards its lower edge, where the caption is."""
    area = QRectF(0, viewport.height - FOOT, viewport.width, FOOT)
    fade = QLinearGradient(area.topLeft(), area.bottomLeft())
    for at, opacity in ((0, 0), (0.5, 0.85), (1, 0.9)):
        fade.setColorAt(at, translucent(palette.canvas, opacity))
    painter.fillRect(area, fade)


def paint_rings(
    painter: QPainter, raster: "Raster", viewport: Viewport, nodes: Indices, width: float
) -> None:
    ink = QColor(raster.plot.look.palette.text)
    pixels = viewport.pixels(raster.plot.locate(nodes, raster.share))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(ink, width))
    for (x, y), radius in zip(pixels.tolist(), raster.reach(nodes).tolist(), strict=True):
        if abs(x) + abs(y) < 1e5:
            painter.drawEllipse(QPointF(x, y), radius + 1 + width, radius + 1 + width)


def paint_selection(
    painter: QPainter, raster: "Raster", viewport: Viewport, proposed: Indices
) -> None:
    """Ring a few selected nodes, and draw dashes from a single one to those `proposed` for it."""
    selected = raster.plot.look.selected
    if len(selected) == 1:
        proposed = proposed[proposed < len(raster.plot.shown)]
        start, *ends = viewport.pixels(raster.plot.locate(np.r_[selected, proposed], raster.share))
        ink = translucent(raster.plot.look.palette.text, 0.75)
        painter.setPen(QPen(ink, 1.2, Qt.PenStyle.DashLine))
        for end in ends:
            if np.isfinite(start + end).all():
                painter.drawLine(QPointF(*start.tolist()), QPointF(*end.tolist()))
        paint_rings(painter, raster, viewport, proposed, 1.2)
    if len(selected) <= _MOST_RINGS:
        paint_rings(painter, raster, viewport, selected, 2.2 if len(selected) == 1 else 1.5)


def paint_tags(
    painter: QPainter,
    tags: Sequence[Tag],
    viewport: Viewport,
    palette: Palette,
    covered: Iterable[Box] = (),
    as_text: bool = False,
) -> None:
    """Write the tags that find room. Unless they must stay text, each is stamped from a cache."""
    ratio = viewport.ratio
    for tag, (left, top, _, _) in placed(tags, viewport, _measure, covered):
        corner = QPointF(round(left * ratio), round(top * ratio)) / ratio
        if as_text:
            _write(painter, corner, tag.text, tag.rank, palette)
        else:
            painter.drawImage(corner, _stamp(tag.text, tag.rank, palette, ratio))


def _measure(tag: Tag) -> tuple[float, float]:
    return _fitted(tag.text, tag.rank)[1]


@lru_cache(maxsize=4096)
def _fitted(text: str, rank: Rank) -> tuple[str, tuple[float, float]]:
    """Return a text cut to the widest that a tag may be, and its size with the halo."""
    size, weight = _FONTS[rank]
    metrics = QFontMetricsF(font_of(size, weight))
    short = metrics.elidedText(text, Qt.TextElideMode.ElideRight, _WIDEST)
    return short, (metrics.horizontalAdvance(short) + 2 * _HALO + 2, 1.25 * size + 2 * _HALO)


@lru_cache(maxsize=1024)
def _stamp(text: str, rank: Rank, palette: Palette, ratio: float) -> QImage:
    size = QSize(*(ceil(side * ratio) for side in _fitted(text, rank)[1]))
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _write(painter, QPointF(), text, rank, palette)
    return image


def _write(painter: QPainter, corner: QPointF, text: str, rank: Rank, palette: Palette) -> None:
    size, weight = _FONTS[rank]
    short, font = _fitted(text, rank)[0], font_of(size, weight)
    # Without hinting, the letters keep to their outlines, from which the halo is made.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    baseline, outline = corner + QPointF(_HALO + 1, _HALO + size - 1), QPainterPath()
    outline.addText(baseline, font, short)
    halo = QPen(translucent(palette.canvas, 0.85), 2 * _HALO)
    halo.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    painter.strokePath(outline, halo)
    painter.setFont(font)
    painter.setPen(QColor(palette.text))
    painter.drawText(baseline, short)
