"""The text on a map, painted by the same code in the window and in pictures: legend and labels.

Text that is too long for its place is wrapped, and never cut.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import ceil

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QPen

from nodeloom.drawing.channel import Channel, LegendEntry
from nodeloom.drawing.labels import Box, Label, LabelKind, label_text, place_labels
from nodeloom.drawing.style import Aspect, Palette, Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.utils.arrays import Indices
from nodeloom_app.views.common.theme import Colours
from nodeloom_app.views.common.widgets import wrap_lines
from nodeloom_app.views.map.marks import paint_cluster_mark, translucent

# Sizes are in pixels, for the window's font size. A picture may scale them all.
FONT_SIZE = 12
_SWATCH, _MAX_TITLE_WIDTH, _GAP, _ROW_PADDING = 22, 190, 14, 5
_FONTS = {
    LabelKind.SELECTED: (13, QFont.Weight.Bold),
    LabelKind.CLUSTER: (12, QFont.Weight.DemiBold),
    LabelKind.NAME: (11, QFont.Weight.Medium),
}
_HALO, _HALO_OPACITY, _MAX_LABEL_WIDTH = 2, 0.85, 150
_HALO_OFFSETS = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if abs(x * y) < 4]
_WITH_ALPHA = QImage.Format.Format_ARGB32_Premultiplied


@dataclass(frozen=True)
class TextBlock:
    """Text in a font of `size` pixels, wrapped to `max_width`."""

    text: str
    size: float
    max_width: float
    weight: QFont.Weight = QFont.Weight.Normal

    @property
    def font(self) -> QFont:
        font = QFont()
        font.setPixelSize(round(self.size))
        font.setWeight(self.weight)
        # Without hinting, letters match their halo and their measured width at any scale.
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        return font

    @cached_property
    def lines(self) -> list[tuple[str, float]]:
        """Each line, and its width. A list breaks at its commas, unless that takes more lines."""
        text = label_text(self.text)
        wrap = partial(wrap_lines, font=self.font, width=self.max_width)
        by_item = [line for item in re.split("(?<=,) ", text) for line in wrap(item)]
        return min(by_item, wrap(text), key=len)

    @property
    def width(self) -> float:
        return max((width for _, width in self.lines), default=0)

    @property
    def height(self) -> float:
        return 1.25 * self.size * len(self.lines)

    def baselines(self, corner: QPointF, centred: bool = False) -> list[tuple[QPointF, str]]:
        """Return where each line starts, for a block with its top left at `corner`."""
        first = 0.625 * self.size + QFontMetricsF(self.font).capHeight() / 2
        return [
            (
                corner + QPointF(centred * (self.width - width) / 2, first + 1.25 * self.size * i),
                text,
            )
            for i, (text, width) in enumerate(self.lines)
        ]

    def paint(self, painter: QPainter, corner: QPointF, ink: QColor, centred: bool = False) -> None:
        painter.setFont(self.font)
        painter.setPen(ink)
        for start, text in self.baselines(corner, centred):
            painter.drawText(start, text)


@dataclass(frozen=True)
class LegendLine:
    """A legend entry if it has an `aspect`, and otherwise a heading or a footnote."""

    title: str
    aspect: Aspect | None = None
    n_nodes: int = 0
    colour: int = 0
    radius: float = 0
    is_heading: bool = False
    scale: float = 1

    @cached_property
    def _text(self) -> TextBlock:
        weight = QFont.Weight.DemiBold if self.is_heading else QFont.Weight.Normal
        size = FONT_SIZE if self.aspect or self.is_heading else FONT_SIZE - 1
        return TextBlock(self.title, size * self.scale, _MAX_TITLE_WIDTH * self.scale, weight)

    @cached_property
    def _count(self) -> TextBlock:
        return TextBlock(f"{self.n_nodes:,}", FONT_SIZE * self.scale, _MAX_TITLE_WIDTH * self.scale)

    @property
    def width(self) -> float:
        rest = (_SWATCH + _GAP) * self.scale + self._count.width if self.aspect else 4
        return self._text.width + rest + 4

    @property
    def height(self) -> int:
        return ceil(max(self._text.height, self._count.height) + _ROW_PADDING * self.scale)

    def paint(self, painter: QPainter, box: QRectF, colours: Colours, is_hidden: bool) -> None:
        left, top = box.left() + 4, box.top() + _ROW_PADDING * self.scale / 2
        if self.aspect:
            painter.setPen(QPen(QColor(self.colour), 1) if is_hidden else Qt.PenStyle.NoPen)
            painter.setBrush(Qt.BrushStyle.NoBrush if is_hidden else QColor(self.colour))
            middle = QPointF(box.left() + 9 * self.scale, top + self._count.height / 2)
            painter.drawEllipse(middle, self.radius, self.radius)
            corner = QPointF(box.right() - 4 - self._count.width, top)
            self._count.paint(painter, corner, colours.colour("faint" if is_hidden else "muted"))
            left = box.left() + _SWATCH * self.scale
        ink = "faint" if is_hidden else "text" if self.aspect or self.is_heading else "muted"
        self._text.paint(painter, QPointF(left, top), colours.colour(ink))


def letters_without_font(text: str) -> list[str]:
    """List the letters that no installed font has, and that are therefore drawn as boxes."""
    metrics = QFontMetricsF(QFont())
    letters = filter(str.isalnum, dict.fromkeys(text))
    return [letter for letter in letters if not metrics.inFontUcs4(ord(letter))]


def legend_lines(style: Style, nodes: Indices | None = None, scale: float = 1) -> list[LegendLine]:
    """List the colour entries, then the size entries. One channel for both is listed once.

    Only the `nodes`, or else the style's part, are counted. Entries that have none are left out.
    """
    nodes = style.part.rows if nodes is None and style.part else nodes

    def counted(channel: Channel) -> list[tuple[LegendEntry, int]]:
        if nodes is None:
            return [(entry, entry.n_nodes) for entry in channel.entries]
        counts = np.bincount(channel.codes[nodes]).tolist()
        return [(entry, n) for entry, n in zip(channel.entries, counts, strict=False) if n]

    colour, size, lines = style.colour, style.size, []
    if colour.title:
        lines.append(LegendLine(colour.title, is_heading=True, scale=scale))
        for entry, n_nodes in counted(colour):
            ink, radius = style.palette.colour(entry), 3.2 * entry.size if size is colour else 5
            lines.append(
                LegendLine(entry.title, "colour", n_nodes, ink, radius * scale, scale=scale)
            )
        lines += [LegendLine(colour.footnote, scale=scale)] * bool(colour.footnote)
    if size.title and size is not colour:
        lines.append(LegendLine(f"Size: {size.title}", is_heading=True, scale=scale))
        for entry, n_nodes in counted(size):
            ink, radius = style.palette.other, 3.2 * entry.size
            lines.append(LegendLine(entry.title, "size", n_nodes, ink, radius * scale, scale=scale))
    return lines


@dataclass(frozen=True)
class Lettering:
    """Measures and paints the labels on a map, at `scale` times the window's font size."""

    scale: float = 1

    def measure(self, text: str, kind: LabelKind) -> tuple[float, float]:
        """Return a label's size, with its halo."""
        return _size(_block(text, kind, self.scale))

    def paint_labels(
        self,
        painter: QPainter,
        labels: Sequence[Label],
        viewport: Viewport,
        palette: Palette,
        covered: list[Box],
        as_text: bool = False,
    ) -> None:
        """Paint the labels that fit: from cached images, which is fast, or `as_text` for a file."""
        ratio = viewport.ratio
        placed = list(place_labels(labels, viewport, self.measure, covered))
        for label, box in placed:
            if label.kind is LabelKind.CLUSTER:
                paint_cluster_mark(painter, label, QRectF(*box), viewport, palette)
        for label, (left, top, _, _) in placed:
            block = _block(label.text, label.kind, self.scale)
            if as_text:
                _paint_label_text(painter, QPointF(left, top) + _INSET, block, palette)
            else:
                corner = QPointF(round(left * ratio), round(top * ratio)) / ratio
                painter.drawImage(corner, _label_image(block, palette, ratio))


LETTERING = Lettering()
_INSET = QPointF(_HALO + 1, _HALO)


@lru_cache(maxsize=4096)
def _block(text: str, kind: LabelKind, scale: float) -> TextBlock:
    size, weight = _FONTS[kind]
    return TextBlock(text, size * scale, _MAX_LABEL_WIDTH * scale, weight)


def _size(block: TextBlock) -> tuple[float, float]:
    return block.width + 2 * _INSET.x(), block.height + 2 * _INSET.y()


def _paint_label_text(
    painter: QPainter, corner: QPointF, block: TextBlock, palette: Palette
) -> None:
    """Paint real text over a stroked halo, so that an SVG or a PDF keeps it as text."""
    outline = QPainterPath()
    for start, text in block.baselines(corner, centred=True):
        outline.addText(start, block.font, text)
    halo = translucent(palette.canvas, _HALO_OPACITY)
    painter.strokePath(outline, QPen(halo, 2 * _HALO, j=Qt.PenJoinStyle.RoundJoin))
    block.paint(painter, corner, QColor(palette.text), centred=True)


@lru_cache(maxsize=1024)
def _label_image(block: TextBlock, palette: Palette, ratio: float) -> QImage:
    """Render a label. Its halo is shifted copies, since stroking CJK glyphs is slow."""
    image = QImage(QSize(*(ceil(side * ratio) for side in _size(block))), _WITH_ALPHA)
    image.setDevicePixelRatio(ratio)
    image.fill(Qt.GlobalColor.transparent)
    letters = image.copy()
    with QPainter(letters) as painter:
        block.paint(painter, _INSET, QColor(palette.canvas), centred=True)
    with QPainter(image) as painter:
        for px, py in _HALO_OFFSETS:
            painter.drawImage(QPointF(px, py), letters)
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
        painter.fillRect(image.rect(), translucent(0, _HALO_OPACITY))
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
        block.paint(painter, _INSET, QColor(palette.text), centred=True)
    return image
