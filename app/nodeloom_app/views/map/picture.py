"""A figure of a map: its title above, its legend to the right, and its caption below."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen

from nodeloom.drawing.figure import PictureSettings
from nodeloom.drawing.labels import label_text, labels_in_view
from nodeloom.drawing.raster import MAX_UNSHADED, Raster
from nodeloom.drawing.regions import Regions
from nodeloom.drawing.scatter import DrawOrder, Layer, Scatter, describe
from nodeloom.drawing.style import Palette, Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.trust import Trust
from nodeloom.utils.notes import Note
from nodeloom.utils.text import first_few
from nodeloom_app.views.common.picture_file import painted_image, write_picture
from nodeloom_app.views.common.theme import Colours
from nodeloom_app.views.map.marks import as_image, translucent
from nodeloom_app.views.map.text import (
    FONT_SIZE,
    LegendLine,
    Lettering,
    TextBlock,
    legend_lines,
    letters_without_font,
)

# With more points in view, an SVG or a PDF embeds them as a bitmap, so that viewers can open it.
MAX_CIRCLES = MAX_UNSHADED
_MARGIN = 20


@dataclass(frozen=True, eq=False)
class Scene:
    """What a figure shows: the part of the map that is in `view`, or with None all of it."""

    order: DrawOrder
    style: Style
    clusters: Clusters | None
    trust: Trust | None
    view: Viewport | None = None
    paint_overlay: Callable[[QPainter, Raster, Viewport, Colours], None] | None = None


class MapFigure:
    """The map has the settings' width and height. Text around it adds the room that it needs."""

    def __init__(self, scene: Scene, settings: PictureSettings) -> None:
        self._scene, self._colours = scene, Colours(settings.theme)
        palette = Palette.of(self._colours.values).named(settings.palette)
        style = replace(scene.style, palette=palette, names=settings.names)
        style = replace(style, name_by=settings.name_by).with_edges(settings.edges)
        scatter = Scatter(scene.order, style)
        self._raster = Raster(scatter, _viewport(scene.view, scatter, settings), is_picture=True)
        scale = settings.font_size / FONT_SIZE
        self._lettering = Lettering(scale)
        regions = Regions(scatter, scene.clusters) if scene.clusters else None
        self._labels = labels_in_view(self._raster, regions, self._lettering.measure)

        lines = legend_lines(style, self._raster.nodes_in_view, scale) if settings.legend else []
        self._legend = _flow(lines, QPointF(settings.width, _MARGIN), settings.height - _MARGIN)
        right = max((box.right() + _MARGIN for _, box in self._legend), default=settings.width)
        self._bottom = max([settings.height, *(box.bottom() for _, box in self._legend)])
        room, caption = right - 2 * _MARGIN, describe(scatter, scene.trust)
        self._description = label_text(settings.title or caption)
        self._title = TextBlock(settings.title, 1.5 * settings.font_size, room, QFont.Weight.Bold)
        self._caption = TextBlock(caption * settings.caption, settings.font_size, room)
        self._top, below = (
            ceil(text.height + _MARGIN * bool(text.lines)) for text in (self._title, self._caption)
        )
        self.size = QSize(ceil(right), ceil(self._top + self._bottom + below))

    def image(self) -> QImage:
        backdrop, scale = as_image(self._raster.image()), self._raster.viewport.ratio
        return painted_image(self.size, self._paint, scale, backdrop, self._top)

    def write(self, path: Path) -> list[Note]:
        raster, backdrop = self._raster, None
        as_shapes = path.suffix.lower() != ".png" and raster.n_in_view <= MAX_CIRCLES
        if not as_shapes:
            backdrop = as_image(raster.image())
        elif raster.has_edge_density:
            backdrop = as_image(raster.background())

        def paint(painter: QPainter) -> None:
            if backdrop is None:
                painter.fillRect(QRectF(QPointF(), self.size), self._colours.colour("canvas"))
            self._paint(painter, as_shapes)

        scale = raster.viewport.ratio
        write_picture(path, self.size, paint, scale, self._description, backdrop, self._top)
        # An SVG is drawn with the fonts of its viewer.
        return [] if path.suffix.lower() == ".svg" else self._font_notes(path)

    def _font_notes(self, path: Path) -> list[Note]:
        texts = [self._title.text, *(label.text for label in self._labels)]
        texts += [line.title for line, _ in self._legend]
        if not (letters := letters_without_font("".join(texts))):
            return []
        text = (
            f"{path.name} has boxes for letters that no font here has ({first_few(letters, 3)}). "
            "Install a font with them, or export an SVG."
        )
        return [Note("letters-without-font", text)]

    def _paint(self, painter: QPainter, as_shapes: bool = False) -> None:
        raster, colours = self._raster, self._colours
        view, palette = raster.viewport, raster.scatter.style.palette
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(0, self._top)
        if as_shapes:
            _paint_shapes(painter, raster)
        if self._scene.paint_overlay:
            self._scene.paint_overlay(painter, raster, view, colours)
        self._lettering.paint_labels(painter, self._labels, view, palette, [], as_text=True)
        # These margins also cover the lines that leave the map.
        width, height = self.size.width() + 1, self.size.height() + 1
        for margin in (
            QRectF(-1, -height, width + 1, height + 0.5),
            QRectF(view.width - 0.5, -1, width, height),
            QRectF(-1, view.height - 0.5, width + 1, height),
        ):
            painter.fillRect(margin, colours.colour("canvas"))
        for line, box in self._legend:
            line.paint(painter, box, colours, is_hidden=False)
        corner = QPointF(_MARGIN, 0.75 * _MARGIN - self._top)
        self._title.paint(painter, corner, colours.colour("text"))
        corner = QPointF(_MARGIN, self._bottom + _MARGIN / 4)
        self._caption.paint(painter, corner, colours.colour("muted"))


def _viewport(view: Viewport | None, scatter: Scatter, settings: PictureSettings) -> Viewport:
    width, height = settings.width, settings.height
    if view is None:
        return Viewport(width, height, settings.scale).fitted(scatter.bounds() or (0, 0, 0, 0))
    scale = view.scale * min(width / view.width, height / view.height)
    return Viewport(width, height, settings.scale, view.x, view.y, scale)


def _flow(
    lines: list[LegendLine], corner: QPointF, bottom: float
) -> list[tuple[LegendLine, QRectF]]:
    """Give each line a box, in columns that start at `corner` and end above `bottom`."""
    width, boxes = ceil(max((line.width for line in lines), default=0)), []
    left, top = corner.x(), corner.y()
    for line in lines:
        if top > corner.y() and top + line.height * (1 + line.is_heading) > bottom:
            left, top = left + width + _MARGIN, corner.y()
        boxes.append((line, QRectF(left, top, width, line.height)))
        top += line.height
    return boxes


def _paint_shapes(painter: QPainter, raster: Raster) -> None:
    """Paint the equivalent of `Raster.image` as vector lines and circles."""
    for layer in Layer:
        if layer is Layer.PLAIN:
            line = raster.edge_stroke()
            painter.setPen(QPen(translucent(line.colour, line.opacity), line.width))
            # One by one, since a PDF would join them into one shape that is no darker at overlaps.
            for ends in raster.edge_ends().tolist():
                painter.drawLine(QLineF(*ends))
        pixels, disc_styles, colours = raster.discs(layer)
        rim = raster.rim(layer)
        painter.setPen(QPen(QColor(rim.colour), rim.width) if rim.width else Qt.PenStyle.NoPen)
        # Qt writes an SVG group for each change of brush, so points are grouped by brush.
        brushes = np.rint(disc_styles[:, 1] * 20).astype(np.int64) << 24 | colours & 0xFFFFFF
        for brush in dict.fromkeys(brushes.tolist()):
            painter.setBrush(translucent(brush & 0xFFFFFF, (brush >> 24) / 20))
            group = brushes == brush
            for (x, y), radius in zip(pixels[group], disc_styles[group, 0].tolist(), strict=True):
                painter.drawEllipse(QPointF(x, y), radius + rim.width / 2, radius + rim.width / 2)
