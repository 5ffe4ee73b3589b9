"""Where one map looks, or several that are linked."""

import time
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from nodeloom.drawing.viewport import Viewport

_FLIGHT_SECONDS = 0.4


class Camera(QObject):
    """It follows the points until the user pans or zooms, and again once it is told to.

    `fitted` gives the viewport that holds all points, if there are any.
    """

    moved = Signal()

    def __init__(self, parent: QObject, fitted: Callable[[], Viewport | None]) -> None:
        super().__init__(parent)
        self.is_following = True
        # Whether the goal is the selection, which is kept in view while the points move.
        self.is_tracking = False
        self._fitted = fitted
        self._goal = Viewport(1, 1)
        self._start: Viewport | None = None
        self._began = 0.0

    @property
    def is_flying(self) -> bool:
        return self._start is not None

    def viewport(self, width: int, height: int, ratio: float) -> Viewport:
        """Return what a map of this size shows now."""
        if self.is_following:
            self._goal = self._fitted() or self._goal
        now, share = self._goal, (time.perf_counter() - self._began) / _FLIGHT_SECONDS
        if self._start and share < 1:
            now = self._start.towards(self._goal, share * share * (3 - 2 * share))
        else:
            self._start = None
        return replace(now, width=width, height=height, ratio=ratio)

    def go(
        self, goal: Viewport | None, start: Viewport | None = None, tracks: bool = False
    ) -> None:
        """Look at `goal`, or else at all points: at once, or by a flight from `start`."""
        self.is_following, self._goal = goal is None, goal or self._goal
        self.is_tracking = tracks
        self._start, self._began = start, time.perf_counter()
        self.moved.emit()

    def ease(self, start: Viewport) -> None:
        """Fly from `start` to where the camera is bound already."""
        self.go(None if self.is_following else self._goal, start, self.is_tracking)
