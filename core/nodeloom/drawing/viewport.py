"""The visible part of a map, and conversion between map coordinates and pixels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from nodeloom.utils.arrays import Floats

# (left, bottom, right, top) in map coordinates.
Bounds: TypeAlias = tuple[float, float, float, float]

# Layouts have unit spread. Below this range a map is one dot; above it, float32 rounding shows.
_MIN_SCALE, _MAX_SCALE = 0.01, 2e6
# Fitting gives way to a legend for at most this fraction of the width.
MAX_COVERED = 0.45


@dataclass(frozen=True)
class Viewport:
    """A view centred on (`x`, `y`), with `scale` pixels per map unit.

    Pixels are logical and counted from the top left. `ratio` is the device pixel ratio.

    >>> Viewport(200, 100, scale=10).pixels(np.float32([[0, 0], [1, 2]])).tolist()
    [[100.0, 50.0], [110.0, 30.0]]
    """

    width: int
    height: int
    ratio: float = 1.0
    x: float = 0.0
    y: float = 0.0
    scale: float = 100.0

    @property
    def origin(self) -> tuple[float, float]:
        """The pixel of the map's (0, 0)."""
        return self.width / 2 - self.x * self.scale, self.height / 2 + self.y * self.scale

    @property
    def bounds(self) -> Bounds:
        return (*self.position(0, self.height), *self.position(self.width, 0))

    def pixels(self, positions: Floats) -> Floats:
        """Turn `(n, 2)` positions into pixels."""
        return np.asarray(positions * np.array([self.scale, -self.scale]) + self.origin, np.float32)

    def position(self, px: float, py: float) -> tuple[float, float]:
        """Convert a pixel to map coordinates."""
        left, top = self.origin
        return (px - left) / self.scale, (top - py) / self.scale

    def panned(self, px: float, py: float) -> Self:
        """Move the map by some pixels."""
        return replace(self, x=self.x - px / self.scale, y=self.y + py / self.scale)

    def zoomed(self, factor: float, px: float, py: float) -> Self:
        """Zoom by `factor`, keeping one pixel fixed."""
        x, y = self.position(px, py)
        scale = min(max(self.scale * factor, _MIN_SCALE), _MAX_SCALE)
        moved = replace(self, x=x, y=y, scale=scale)
        return moved.panned(px - self.width / 2, py - self.height / 2)

    def fitted(self, bounds: Bounds, covered: float = 0) -> Self:
        """Fit `bounds` with a margin, leaving `covered` pixels at the right free."""
        left, bottom, right, top = bounds
        covered = min(covered, MAX_COVERED * self.width)
        width, height = max(0.92 * (self.width - covered), 1), max(self.height - 100, 1)
        pixel = max((right - left) / width, (top - bottom) / height)
        # Points closer than this differ only by rounding.
        scale = 1 / pixel if pixel > 1 / _MAX_SCALE else Viewport.scale
        centred = replace(self, x=(left + right) / 2, y=(bottom + top) / 2, scale=scale)
        return centred.panned(-covered / 2, 0)

    def towards(self, other: Self, progress: float) -> Self:
        """Interpolate towards `other`: geometrically in scale, along a line in position."""
        scale = self.scale * (other.scale / self.scale) ** progress
        remaining = (1 - progress) * min(self.scale / scale, 1)
        x, y = other.x + (self.x - other.x) * remaining, other.y + (self.y - other.y) * remaining
        return replace(other, x=x, y=y, scale=scale)


def bounds_of(x: Floats, y: Floats) -> Bounds | None:
    return (float(x.min()), float(y.min()), float(x.max()), float(y.max())) if len(x) else None


def union(all_bounds: Iterable[Bounds | None]) -> Bounds | None:
    corners = np.array([bounds for bounds in all_bounds if bounds]).reshape(-1, 2)
    return bounds_of(corners[:, 0], corners[:, 1])
