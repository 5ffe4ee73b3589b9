"""The schema drawn: node types as circles on a ring, and the links among them with their counts."""

import math
from collections.abc import Iterator, Sequence

from PySide6.QtCore import QEvent, QLineF, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from nodeloom.utils.text import compact, count
from nodeloom_app.state.files.outline import Bundle, Outline
from nodeloom_app.views.common.lists import tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import smooth_painter

_MAX_LINES, _MAX_TIP_LINES, _MAX_TEXT_WIDTH = 3, 20, 160
# With more types or bundles than this, circles are smaller and captions name one relation at most.
_FEW = 5
# With more bundles than this, only those of the type under the pointer have captions.
_MAX_CAPTIONS = 10


def type_colour(theme: Theme, index: int) -> QColor:
    return QColor([*theme.values["classes"], *theme.values["more_classes"]][index])


class SchemaView(QWidget):
    """Relations between the same types share an arrow. Tooltips say what has no room."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.outline: Outline | None = None
        # What the last painting found: the areas that text must avoid, and each shape's tooltip.
        self._taken: list[QRectF] = []
        self._tips: list[tuple[list[QPointF], str]] = []
        self._discs: list[QRectF] = []
        self._pointed: int | None = None
        self.setMouseTracking(True)
        self.setAccessibleName("Schema")
        self.setMinimumHeight(200)

    def show_outline(self, outline: Outline | None) -> None:
        self.outline, self._tips, self._discs, self._pointed = outline, [], [], None
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._tips:
            at = QPointF(event.pos())
            distance, text = min(
                (QLineF(at, point).length(), text)
                for points, text in self._tips
                for point in points
            )
            QToolTip.showText(event.globalPos(), tooltip(text) if distance < 24 else "", self)
            return True
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        hits = (index for index, disc in enumerate(self._discs) if disc.contains(event.position()))
        self._pointed = next(hits, None)
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (outline := self.outline):
            return
        radius = 29 if len(outline.types) <= _FEW else 19
        centres, self._tips = self._centres(outline, radius), []
        discs = [QRectF(c.x() - radius, c.y() - radius, 2 * radius, 2 * radius) for c in centres]
        self._discs, self._taken = discs, list(discs)
        with smooth_painter(self) as painter:
            draw = self._draw_hyperedges if outline.is_hyper else self._draw_edges
            spots = [draw(painter, outline, bundle, centres, radius) for bundle in outline.bundles]
            loops = {b.types[0] for b in outline.bundles if len(set(b.types)) == 1}
            for index, (name, size) in enumerate(outline.types.items()):
                self._draw_type(
                    painter,
                    discs[index],
                    type_colour(self._theme, index),
                    name,
                    size,
                    index in loops,
                )
            self._set_font(painter, 11)
            is_brief = len(outline.bundles) > _FEW
            for bundle, points in zip(outline.bundles, spots, strict=True):
                if len(outline.bundles) <= _MAX_CAPTIONS or self._pointed in bundle.types:
                    self._write(painter, _caption(bundle, is_brief), points)
                self._tips.append((points, _tip(outline, bundle)))

    def _centres(self, outline: Outline, radius: int) -> list[QPointF]:
        """Place the types on a ring, with room outside it for their names and their loops."""
        middle, n_types = QRectF(self.rect()).center(), len(outline.types)
        if n_types == 1:
            return [middle + QPointF(0, 20)]
        has_loops = any(len(set(bundle.types)) == 1 for bundle in outline.bundles)
        width = self.width() / 2 - radius - 26
        height = min(self.height() / 2 - radius - (54 if has_loops else 24), 1.3 * width)
        first = math.pi if n_types == 2 else -math.pi / 2 - math.pi / n_types * (n_types % 2 == 0)
        order = _ring_order(outline)
        angles = (first + 2 * math.pi * order.index(index) / n_types for index in range(n_types))
        return [middle + QPointF(width * math.cos(a), height * math.sin(a)) for a in angles]

    def _draw_edges(
        self,
        painter: QPainter,
        outline: Outline,
        bundle: Bundle,
        centres: list[QPointF],
        radius: int,
    ) -> list[QPointF]:
        """Draw a bundle's line, and return the places for its caption, the best first."""
        start, end = (centres[index] for index in bundle.types)
        if start == end:
            path = self._loop(start, radius)
            top = path.pointAtPercent(0.5)
            spots = [top + _towards(start, top, gap) for gap in (16, 24, 32, 0)]
        else:
            # Opposite arrows bend apart.
            has_opposite = any(other.types == bundle.types[::-1] for other in outline.bundles)
            normal = QLineF(start, end).normalVector()
            bend = (start + end) / 2 + _towards(
                start, normal.p2(), min(44, normal.length() / 4) * has_opposite
            )
            path = QPainterPath(start + _towards(start, bend, radius + 2))
            path.quadTo(bend, end + _towards(end, bend, radius + 3))
            spots = [path.pointAtPercent(at) for at in (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)]
        pen = self._pen(outline, bundle)
        painter.strokePath(path, pen)
        if outline.directed:
            tip = path.pointAtPercent(1)
            back = _towards(tip, path.pointAtPercent(0.93), 9)
            side = QPointF(-back.y(), back.x()) / 2
            painter.setPen(pen)
            painter.setBrush(pen.color())
            painter.drawPolygon([tip, tip + back + side * 0.8, tip + back - side * 0.8])
        return spots

    def _draw_hyperedges(
        self,
        painter: QPainter,
        outline: Outline,
        bundle: Bundle,
        centres: list[QPointF],
        radius: int,
    ) -> list[QPointF]:
        """Draw a square that is joined to each type of the members."""
        members = [centres[index] for index in bundle.types]
        hub = sum(members, QPointF()) / len(members)
        if len(members) == 1:
            hub += self._outward(hub) * (radius + 24)
        pen = self._pen(outline, bundle)
        painter.setPen(pen)
        painter.setBrush(self._theme.colour("muted"))
        for member in members:
            painter.drawLine(hub, member + _towards(member, hub, radius + 2))
        square = QRectF(hub.x() - 5, hub.y() - 5, 10, 10)
        painter.drawRoundedRect(square, 2, 2)
        self._taken.append(square)
        return [hub + QPointF(x, y) for x, y in ((0, -17), (0, 17), (34, 0), (-34, 0))]

    def _draw_type(
        self, painter: QPainter, disc: QRectF, colour: QColor, name: str, size: int, has_loop: bool
    ) -> None:
        wash = QColor(colour)
        wash.setAlpha(55)
        painter.setPen(QPen(colour, 2))
        for brush in (self._theme.colour("panel"), wash):
            painter.setBrush(brush)
            painter.drawEllipse(disc)
        self._set_font(painter, 12 if disc.width() > 40 else 10)
        painter.setPen(self._theme.colour("text"))
        painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, _figure(size, disc.width() > 40))
        self._set_font(painter, 12, bold=True)
        # The name is on the side that a loop leaves free.
        row = self._row_of(disc.center())
        is_above = row > 0 if has_loop else row < 0
        gap = QPointF(0, (disc.height() / 2 + 10) * (-1 if is_above else 1))
        spots = [disc.center() + gap, disc.center() - gap]
        spots += [disc.center() + QPointF(x, 0) for x in (-52, 52, -72, 72)]
        self._write(painter, [name or "nodes"], spots, is_name=True)
        self._tips.append(([disc.center()], count(size, f"{name} node".strip())))

    def _loop(self, centre: QPointF, radius: int) -> QPainterPath:
        out = self._outward(centre)
        side = QPointF(-out.y(), out.x())
        path = QPainterPath(centre + (out * 0.9 - side * 0.45) * (radius + 2))
        far = centre + out * (radius + 36)
        path.cubicTo(
            far - side * 30, far + side * 30, centre + (out * 0.9 + side * 0.45) * (radius + 3)
        )
        return path

    def _outward(self, centre: QPointF) -> QPointF:
        """Return the way for a loop: up, or down from the lower part of the ring."""
        return QPointF(0, 1 if self._row_of(centre) > 0 else -1)

    def _row_of(self, centre: QPointF) -> int:
        """Return -1 in the upper part of the ring, 1 in the lower, and 0 between."""
        below = centre.y() - self.height() / 2
        return (below > 21) - (below < -21)

    def _pen(self, outline: Outline, bundle: Bundle) -> QPen:
        width = 1 + 1.5 * math.sqrt(bundle.size / outline.bundles[0].size)
        width = width if len(outline.bundles) <= _MAX_CAPTIONS else width / 2
        colour = "accent_text" if self._pointed in bundle.types else "faint"
        return QPen(self._theme.colour(colour), width)

    def _set_font(self, painter: QPainter, size: int, bold: bool = False) -> None:
        font = self.font()
        font.setPixelSize(size)
        font.setBold(bold)
        painter.setFont(font)

    def _write(
        self,
        painter: QPainter,
        lines: Sequence[str],
        spots: Sequence[QPointF],
        is_name: bool = False,
    ) -> None:
        """Write text at the first of the `spots` where it covers nothing."""
        metrics, centred = painter.fontMetrics(), Qt.AlignmentFlag.AlignCenter
        elide = Qt.TextElideMode.ElideMiddle
        text = "\n".join(metrics.elidedText(line, elide, _MAX_TEXT_WIDTH) for line in lines)
        size = QRectF(metrics.boundingRect(self.rect(), centred, text)) + QMarginsF(3, 0, 3, 0)
        for box in self._boxes(size, spots):
            if not any(box.intersects(other) for other in self._taken):
                self._taken.append(box)
                # A name would hide the whole of a line between two neighbours.
                if not is_name:
                    painter.fillRect(box, self._theme.colour("panel"))
                painter.setPen(self._theme.colour("text" if is_name else "muted"))
                painter.drawText(box, centred, text)
                return

    def _boxes(self, size: QRectF, spots: Sequence[QPointF]) -> Iterator[QRectF]:
        for spot in spots:
            box = QRectF(size)
            box.moveCenter(spot)
            box.moveLeft(max(0, min(box.left(), self.width() - box.width())))
            box.moveTop(max(0, min(box.top(), self.height() - box.height())))
            yield box


def _ring_order(outline: Outline) -> list[int]:
    """Order the types depth first along the heaviest bundles, which leaves few lines to cross."""
    order: list[int] = []

    def visit(index: int) -> None:
        if index not in order:
            order.append(index)
            for bundle in outline.bundles:
                for other in bundle.types if index in bundle.types else ():
                    visit(other)

    for index in range(len(outline.types)):
        visit(index)
    return order


def _towards(start: QPointF, end: QPointF, length: float) -> QPointF:
    return (end - start) * (length / (QLineF(start, end).length() or 1))


def _figure(number: int, has_room: bool = True) -> str:
    return f"{number:,}" if number < (1_000_000 if has_room else 10_000) else compact(number)


def _caption(bundle: Bundle, is_brief: bool) -> list[str]:
    if len(bundle.sizes) > (1 if is_brief else _MAX_LINES):
        return [count(len(bundle.sizes), "relation"), _figure(bundle.size)]
    if len(bundle.sizes) == 1:
        return [*filter(None, bundle.sizes), _figure(bundle.size)]
    return [f"{name} {_figure(size)}" for name, size in bundle.sizes.items()]


def _tip(outline: Outline, bundle: Bundle) -> str:
    names = [name or "nodes" for name in outline.types]
    mark = " + " if outline.is_hyper else " → " if outline.directed else " – "
    noun = "hyperedge" if outline.is_hyper else "edge"
    lines = [f"{name}: {size:,}" for name, size in bundle.sizes.items() if name]
    if len(lines) > _MAX_TIP_LINES:
        lines[_MAX_TIP_LINES:] = [f"and {len(lines) - _MAX_TIP_LINES:,} more"]
    title = f"{mark.join(names[index] for index in bundle.types)}: {count(bundle.size, noun)}"
    return "\n".join([title, *lines])
