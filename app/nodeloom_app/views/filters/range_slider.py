"""A range slider on a histogram."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import smooth_painter

if TYPE_CHECKING:
    from nodeloom.filtering.facets import Histogram

_RADIUS, _GRIP = 6, 9
_STEPS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class RangeSlider(QWidget):
    """Bars show all values in grey, and those that pass the filter in colour.

    The handles snap to the bins. One that is at its end stands for no bound.
    """

    # The low and high bounds or None, and whether the move continues a drag.
    moved = Signal(object, object, bool)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.histogram: Histogram | None = None
        self._theme = theme
        self._bounds: tuple[float | None, float | None] = None, None
        # While dragging: which handles move, where they were, and where the mouse went down.
        self._drag: tuple[tuple[bool, bool], tuple[int, int], float] | None = None
        self._has_moved = False
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        usage = "Arrows move the range, with Shift its upper end and with Ctrl its lower end."
        self.setToolTip(f"<p>Drag a handle, or the range between them. {usage}</p>")
        self.setAccessibleDescription(usage)

    def show_range(
        self, histogram: "Histogram | None", low: float | None, high: float | None
    ) -> None:
        self.histogram, self._bounds = histogram, (low, high)
        self.update()

    def x_of(self, cut: float) -> float:
        """Return the pixel of the cut before a bin."""
        return _RADIUS + 1 + cut * (self.width() - 2 * _RADIUS - 2) / self._n_bins

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 34)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.histogram or event.button() != Qt.MouseButton.LeftButton:
            return
        x, (start, stop) = event.position().x(), self._cuts()
        left, right = self.x_of(start), self.x_of(stop)
        is_inside = left + _GRIP < x < right - _GRIP and stop - start < self._n_bins
        is_low = x < (left + right) / 2
        grabbed = (True, True) if is_inside else (is_low, not is_low)
        # A single handle jumps to the mouse.
        self._drag = grabbed, (start, stop), x if is_inside else left if is_low else right
        self._has_moved = False
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag and self.histogram:
            grabbed, cuts, origin = self._drag
            by = round((event.position().x() - origin) / (self.x_of(1) - self.x_of(0)))
            self._has_moved |= self._move(grabbed, cuts, by, self._has_moved)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (self.histogram and event.key() in _STEPS):
            super().keyPressEvent(event)
            return
        keys, modifier = event.modifiers(), Qt.KeyboardModifier
        grabbed = not keys & modifier.ShiftModifier, not keys & modifier.ControlModifier
        self._move(grabbed, self._cuts(), _STEPS[event.key()], event.isAutoRepeat())

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (histogram := self.histogram):
            return
        colour, track = self._theme.colour, self.height() - _RADIUS - 1
        floor, gap = track - 4, min((self.x_of(1) - self.x_of(0)) / 4, 1.5)
        with smooth_painter(self) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            for counts, ink in ((histogram.totals, "unlabelled"), (histogram.kept, "accent")):
                # By the square root, so that the few values of a tail still show.
                heights = np.maximum(floor * np.sqrt(counts / histogram.totals.max()), 1.5)
                painter.setBrush(colour(ink))
                for at in np.flatnonzero(counts).tolist():
                    corner = QPointF(self.x_of(at) + gap / 2, floor - heights[at])
                    painter.drawRect(QRectF(corner, QPointF(self.x_of(at + 1) - gap / 2, floor)))
            left, right = map(self.x_of, self._cuts())
            whole = self.x_of(0), self.x_of(self._n_bins)
            for (start, stop), ink in ((whole, "border"), ((left, right), "accent")):
                painter.setBrush(colour(ink))
                painter.drawRoundedRect(QRectF(start, track - 1.5, stop - start, 3), 1.5, 1.5)
            painter.setPen(colour("accent_text" if self.hasFocus() else "muted"))
            painter.setBrush(colour("accent_text" if self.hasFocus() else "field"))
            for x in (left, right):
                painter.drawEllipse(QPointF(x, track), _RADIUS - 0.5, _RADIUS - 0.5)

    @property
    def _n_bins(self) -> int:
        return len(self.histogram.lows) if self.histogram else 1

    def _cuts(self) -> tuple[int, int]:
        """Return the first bin that the range reaches into, and the one after the last."""
        assert self.histogram
        (low, high), n_bins = self._bounds, self._n_bins
        start = 0 if low is None else int(np.searchsorted(self.histogram.lows, low, "right")) - 1
        stop = n_bins if high is None else int(np.searchsorted(self.histogram.highs, high)) + 1
        start = max(start, 0)
        return start, min(max(stop, start + 1), n_bins)

    def _move(
        self, grabbed: tuple[bool, bool], cuts: tuple[int, int], by: int, continues: bool
    ) -> bool:
        """Shift the `grabbed` handles from `cuts`, as far as they go. False if nothing changes."""
        assert self.histogram
        (start, stop), (low, high), n_bins = cuts, self._bounds, self._n_bins
        least = -start if grabbed[0] else start + 1 - stop
        most = n_bins - stop if grabbed[1] else stop - 1 - start
        by = min(max(by, least), most)
        start, stop = start + by * grabbed[0], stop + by * grabbed[1]
        if (start, stop) == self._cuts():
            return False
        if grabbed[0]:
            low = float(self.histogram.lows[start]) if start else None
        if grabbed[1]:
            high = float(self.histogram.highs[stop - 1]) if stop < n_bins else None
        self.moved.emit(low, high, continues)
        return True
