"""Mouse and keyboard interaction on the map: pan, zoom, hover card and selection."""

from itertools import islice

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFocusEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from nodeloom.columns.catalogue import BUILT_IN
from nodeloom.drawing.style import NO_NODES, Style
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import display_name
from nodeloom.utils.arrays import Indices
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    Panel,
    column,
    elided,
    label,
    set_whole,
    smooth_painter,
)
from nodeloom_app.views.map.canvas import MapCanvas
from nodeloom_app.views.map.marks import paint_rings, translucent

_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
_ADD, _SUBTRACT = _Modifier.ShiftModifier, _Modifier.ControlModifier | _Modifier.AltModifier
_HOVER_PIXELS, _CLICK_PIXELS, _PAN_PIXELS = 12, 5, 60
ZOOM_STEP = 1.4
_PANS = {
    _Key.Key_Left: (1, 0),
    _Key.Key_Right: (-1, 0),
    _Key.Key_Up: (0, 1),
    _Key.Key_Down: (0, -1),
}
_ZOOMS = {_Key.Key_Plus: ZOOM_STEP, _Key.Key_Equal: ZOOM_STEP, _Key.Key_Minus: 1 / ZOOM_STEP}
# The resolution at which a lasso is rasterised.
_MASK_CELLS_PER_PIXEL = 2
_CARD_WIDTH, _MAX_CARD_LINES, _CARD_GAP = 280, 8, 16


class HoverCard(Panel):
    """Describes the node under the mouse."""

    def __init__(self, view: QWidget, workspace: Workspace) -> None:
        super().__init__("hover", view)
        self._view, self._workspace = view, workspace
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.title, self.text = label(role="strong"), label(role="muted")
        self.setLayout(column(self.title, self.text, spacing=2, margins=(11, 8)))
        self.hide()

    def describe(self, style: Style, node: int, mouse: QPoint) -> None:
        name = display_name(style.network.nodes, node)
        fields = ((key, value) for key, value in self._fields(style, node) if value)
        lines = [f"{key}: {value[:200]}" for key, value in islice(fields, _MAX_CARD_LINES)]
        set_whole(self.title, name, _CARD_WIDTH)
        self.text.setText("\n".join(elided(self.text, line, _CARD_WIDTH) for line in lines))
        self.adjustSize()
        corner, view = mouse + QPoint(_CARD_GAP, _CARD_GAP), self._view
        if corner.x() + self.width() > view.width():
            corner.setX(max(mouse.x() - _CARD_GAP - self.width(), 0))
        self.move(corner.x(), min(corner.y(), view.height() - self.height()))
        self.show()
        self.raise_()

    def _fields(self, style: Style, node: int) -> list[tuple[str, str | None]]:
        nodes, columns = style.network.nodes, self._workspace.columns.current
        predictions = self._workspace.predictor.predictions
        fields = [
            ("id", nodes.ids[node] if display_name(nodes, node) != nodes.ids[node] else None),
            ("type", nodes.type_of(node)),
            ("predicted", predictions.text(node) if predictions else None),
            ("degree", f"{degrees(style.network)[node]:,}" if style.network.n_edges else None),
        ]
        shown = style.colour.title, style.size.title
        for key, info in BUILT_IN.items():
            is_extra = info.title in shown and info.kind == "number" and key != "degree"
            is_current = columns and columns.network is style.network
            if is_extra and is_current and columns and (column := columns.cached(key)):
                fields.append((info.title.lower(), column.text(node)))
        # What the map shows comes first, since the card has room for only a few.
        names = sorted(nodes.attributes, key=lambda name: name not in shown)
        return fields + [(name, nodes.attributes[name][node]) for name in names]


class MapView(MapCanvas):
    """An interactive map. Several can show different layouts with one style and one selection."""

    def __init__(self, workspace: Workspace, styler: StyleController, theme: Theme) -> None:
        super().__init__(workspace, styler, theme)
        self.card = HoverCard(self, workspace)
        self.hovered: int | None = None
        self._mouse: QPoint | None = None
        self._drag_path: list[QPointF] = []
        self._gesture = ""
        self._has_dragged = self._uses_keys = False
        self.setAccessibleName("Map")
        self.setAccessibleDescription("Arrows pan, + and - zoom, Home fits, and Enter selects")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.renderer.drawn.connect(self._hover)
        self.scatter_changed.connect(self._hover)
        styler.changed.connect(self._show_cursor)

    def node_at(self, pixel: QPointF, radius: float = _HOVER_PIXELS) -> int | None:
        if (rendered := self.renderer.rendered) is None:
            return None
        scatter, progress = rendered.raster.scatter, rendered.raster.progress
        return scatter.node_at(self.viewport, pixel.x(), pixel.y(), radius, progress)

    def nodes_in(self, outline: QPolygonF) -> Indices:
        """Return the visible nodes inside an outline, which is given in pixels."""
        area = outline.boundingRect().toAlignedRect() & self.rect()
        if (rendered := self.renderer.rendered) is None or area.isEmpty():
            return NO_NODES
        image = QImage(area.size() * _MASK_CELLS_PER_PIXEL, QImage.Format.Format_Grayscale8)
        image.fill(0)
        with QPainter(image) as painter:
            painter.scale(_MASK_CELLS_PER_PIXEL, _MASK_CELLS_PER_PIXEL)
            painter.translate(-area.topLeft())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.white)
            painter.drawPolygon(outline, Qt.FillRule.WindingFill)
        rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
        viewport, raster = self.viewport, rendered.raster
        corner = viewport.position(area.left(), area.top())
        mask = rows[:, : image.width()] > 0
        scale = viewport.scale * _MASK_CELLS_PER_PIXEL
        return raster.scatter.under_mask(mask, corner, scale, raster.progress)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        tool, is_left = self.styler.options.tool, event.button() == Qt.MouseButton.LeftButton
        modifiers = event.modifiers() & (_ADD | _SUBTRACT)
        self._gesture = "pan" if not is_left else "lasso" if modifiers and tool == "pan" else tool
        self._drag_path, self._has_dragged, self._uses_keys = [event.position()], False, False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pixel, is_pressed = event.position(), bool(self._drag_path and event.buttons())
        self._mouse = None if is_pressed else pixel.toPoint()
        if is_pressed:
            self._has_dragged |= (pixel - self._drag_path[0]).manhattanLength() >= _CLICK_PIXELS
        if is_pressed and self._has_dragged:
            moved = pixel - self._drag_path[-1]
            self._drag_path.append(pixel)
            if self._gesture == "pan":
                self.camera.go(self.viewport.panned(moved.x(), moved.y()))
            self.update()
        self._hover()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag_path:
            return
        self._drag_path.append(event.position())
        if self._has_dragged and self._gesture != "pan":
            self._select(self.nodes_in(self._outline()), event.modifiers())
        elif not self._has_dragged and event.button() == Qt.MouseButton.LeftButton:
            self._pick(self.node_at(event.position()), event.modifiers())
        self._drag_path = []
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        pixel, factor = event.position(), 1.25 ** (event.angleDelta().y() / 120)
        self.camera.go(self.viewport.zoomed(factor, pixel.x(), pixel.y()))

    def leaveEvent(self, event: QEvent) -> None:
        self._mouse = None
        self._hover()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = _Key(event.key())
        if key in _PANS:
            px, py = _PANS[key]
            pixels = _PAN_PIXELS / (6 if event.modifiers() & _ADD else 1)
            self.camera.go(self.viewport.panned(px * pixels, py * pixels))
        elif key in _ZOOMS:
            self.zoom(_ZOOMS[key])
        elif key == _Key.Key_Home:
            self.fit()
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self._pick(self.node_at(QRectF(self.rect()).center(), _PAN_PIXELS), event.modifiers())
        elif key == _Key.Key_Escape and self._drag_path:
            self._drag_path = []
        else:
            super().keyPressEvent(event)
            return
        self._uses_keys = True
        self.update()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        reasons = Qt.FocusReason
        self._uses_keys = event.reason() in (reasons.TabFocusReason, reasons.BacktabFocusReason)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        rendered, accent = self.renderer.rendered, self.theme.colour("accent_text")
        if rendered is None:
            return
        with smooth_painter(self) as painter:
            if self.hovered is not None:
                hovered = np.array([self.hovered], np.int32)
                paint_rings(painter, rendered.raster, self._viewport, hovered, 2)
            painter.setPen(QPen(accent, 1.5))
            if self._drag_path and self._has_dragged and self._gesture != "pan":
                painter.setBrush(translucent(accent.rgb(), 0.12))
                painter.drawPolygon(self._outline(), Qt.FillRule.WindingFill)
            elif self._uses_keys and self.hasFocus():
                middle = QRectF(self.rect()).center()
                for direction in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                    painter.drawLine(middle + direction * 6, middle + direction * 13)

    def _outline(self) -> QPolygonF:
        if self._gesture == "box":
            return QPolygonF(QRectF(self._drag_path[0], self._drag_path[-1]).normalized())
        return QPolygonF(self._drag_path)

    def _pick(self, node: int | None, modifiers: Qt.KeyboardModifier) -> None:
        """Select a clicked node. Ctrl+click toggles it, as in a list."""
        if modifiers & _Modifier.ControlModifier and node not in self.workspace.selection.nodes:
            modifiers = _ADD
        self._select(np.array([] if node is None else [node], np.int32), modifiers)

    def _select(self, nodes: Indices, modifiers: Qt.KeyboardModifier) -> None:
        selection, style = self.workspace.selection, self.styler.style
        if style and self.renderer.rendered:
            selected = np.zeros(style.network.n_nodes, bool)
            selected[selection.nodes] = bool(modifiers & (_ADD | _SUBTRACT))
            selected[nodes] = not modifiers & _SUBTRACT
            # The rendered frame may still show nodes that the legend has just hidden.
            selection.select_visible(np.flatnonzero(selected).astype(np.int32))

    def _hover(self) -> None:
        mouse, rendered = self._mouse, self.renderer.rendered
        node = None if mouse is None else self.node_at(QPointF(mouse))
        if node is not None and mouse is not None and rendered:
            self.card.describe(rendered.raster.scatter.style, node, mouse)
        else:
            self.card.hide()
        if node != self.hovered:
            self.hovered = node
            self.update()

    def _show_cursor(self) -> None:
        pans = self.styler.options.tool == "pan"
        self.setCursor(Qt.CursorShape.ArrowCursor if pans else Qt.CursorShape.CrossCursor)
