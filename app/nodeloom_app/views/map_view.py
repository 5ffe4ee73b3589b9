"""The map's canvas: points that glide from frame to frame, with pan, zoom and hover."""

import time

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent

from nodeloom.arrays import Floats
from nodeloom_app.state.mapper import FRAME_SECONDS
from nodeloom_app.views.points import Points

_HOVER_PIXELS, _CLICK_PIXELS = 12, 5


class MapView(pg.GraphicsView):
    """The view follows the points until the user pans or zooms, and again after `fit`."""

    # The index of the point under the mouse, or None.
    hovered = Signal(object)
    clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.box = pg.ViewBox(lockAspect=True, enableMenu=False)
        self.box.disableAutoRange()
        self.setCentralItem(self.box)
        self.setAcceptDrops(False)
        self.points = Points()
        self.box.addItem(self.points, ignoreBounds=True)
        self.box.sigRangeChangedManually.connect(self._let_go)
        self.box.sigResized.connect(self._follow)
        self.mouse: QPoint | None = None
        self._pressed_at: QPoint | None = None
        # Pixels at the left and at the right that cards cover.
        self.covered = 0, 0
        self._following = True
        self._from = self._to = self.points.positions
        self._glide_began = 0.0
        self._glide = QTimer(self)
        self._glide.timeout.connect(self._step)

    def glide_to(self, positions: Floats) -> None:
        """Move the points there; a different number of points appears at once."""
        if positions is self._to:
            return
        alike = positions.shape == self.points.positions.shape
        self._from, self._to = self.points.positions if alike else positions, positions
        self._following |= not alike
        self._glide_began = time.perf_counter()
        # More points take longer to draw, and that time is taken from training.
        self._glide.start(int(np.interp(len(positions), (2_000, 10_000, 100_000), (16, 36, 70))))
        self._step()

    def cover(self, left: int, right: int) -> None:
        if (left, right) != self.covered:
            self.covered = left, right
            self._follow()

    def fit(self) -> None:
        self._following = True
        self._follow()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.mouse = (
            event.position().toPoint() if event.buttons() == Qt.MouseButton.NoButton else None
        )
        self._hover()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed_at = event.position().toPoint()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        at, pressed, self._pressed_at = event.position().toPoint(), self._pressed_at, None
        is_left = event.button() == Qt.MouseButton.LeftButton
        if is_left and pressed is not None and (at - pressed).manhattanLength() < _CLICK_PIXELS:
            self.clicked.emit(self._point_at(at))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.mouse = None
        self._hover()

    def _step(self) -> None:
        share = min(1.0, (time.perf_counter() - self._glide_began) / FRAME_SECONDS)
        if share == 1 or self._from is self._to:
            self._glide.stop()
        # Half eased: frames that follow each other flow, and a last one still lands softly.
        eased = (share + share * share * (3 - 2 * share)) / 2
        self.points.move_to(self._from + (self._to - self._from) * np.float32(eased))
        self._follow()
        self._hover()

    def _let_go(self) -> None:
        self._following = False
        self._hover()

    def _follow(self) -> None:
        x, y = self._visible()
        if not (self._following and len(x)):
            return
        bounds = QRectF(x.min(), y.min(), np.ptp(x), np.ptp(y))
        width, height = max(self.width() - sum(self.covered) - 80, 1), max(self.height() - 124, 1)
        # Frames have unit spread, so points closer than this differ only by rounding.
        apart = max(bounds.width(), bounds.height()) > 1e-6
        pixel = max(bounds.width() / width, bounds.height() / height) if apart else 0.01
        view = QRectF(0, 0, self.width() * pixel, self.height() * pixel)
        view.moveCenter(bounds.center())
        left, right = self.covered
        self.box.setRange(view.translated((right - left) / 2 * pixel, 0), padding=0)
        # Left to the next paint, this would make the view paint twice.
        self.box.updateMatrix()

    def _visible(self) -> Floats:
        """Return the x and the y of the points that are drawn."""
        positions, order = self.points.positions, self.points.order
        # Between a new look and its positions, the two may be of different maps.
        return positions[order if order.max(initial=-1) < len(positions) else order[:0]].T

    def _point_at(self, pixel: QPoint) -> int | None:
        (x, y), at = self._visible(), self.box.mapSceneToView(self.mapToScene(pixel))
        distances = np.hypot(x - at.x(), y - at.y())
        near = distances.min(initial=np.inf) <= _HOVER_PIXELS * self.box.viewPixelSize()[0]
        return int(self.points.order[distances.argmin()]) if near else None

    def _hover(self) -> None:
        found = None if self.mouse is None else self._point_at(self.mouse)
        if found is not None or self.points.highlighted is not None:
            self.points.highlighted = found
            self.points.update()
            self.hovered.emit(found)
