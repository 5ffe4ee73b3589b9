"""Rendering one map in the background, as its layout, style and viewport change."""

import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from nodeloom.drawing.labels import Label, Measure, labels_in_view
from nodeloom.drawing.regions import Regions
from nodeloom.drawing.scatter import DrawOrder, Scatter
from nodeloom.drawing.style import Style
from nodeloom.drawing.viewport import Viewport
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.layout import Layout
from nodeloom_app.state.controller import Controller
from nodeloom_app.state.map.controller import FRAME_SECONDS
from nodeloom_app.workers.worker import Worker

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster
    from nodeloom.drawing.raster_numba import Pixels


@dataclass(frozen=True, eq=False)
class RenderedFrame:
    raster: "Raster"
    pixels: "Pixels"
    labels: list[Label]


class Renderer(Controller):
    """Two stages: `scatter` is rebuilt for a new layout or style, and `rendered` for a new view."""

    drawn = Signal()

    def __init__(self, parent: QObject, kernels_ready: threading.Event, measure: Measure) -> None:
        super().__init__(parent)
        self.scatter: Scatter | None = None
        self.rendered: RenderedFrame | None = None
        # How long the points take to reach a new layout.
        self.travel_seconds = FRAME_SECONDS
        self._regions: Regions | None = None
        self._kernels_ready, self._measure = kernels_ready, measure
        self._rendering = Worker(self, self._fail)
        self._scatter_inputs: tuple[object, ...] = ()
        self._render_inputs: tuple[object, ...] = ()
        self._animation_start = 0.0

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy or self._rendering.is_busy

    @property
    def progress(self) -> float:
        """How far the points have moved to their new positions, from 0 to 1."""
        if self.scatter is None or self.scatter.previous is self.scatter.positions:
            return 1.0
        progress = min(1.0, (time.perf_counter() - self._animation_start) / self.travel_seconds)
        # The mean of linear and smoothstep: consecutive frames flow, and the last one eases out.
        return (progress + progress * progress * (3 - 2 * progress)) / 2

    def show(
        self, layout: Layout | None, style: Style | None, clusters: Clusters | None, is_final: bool
    ) -> None:
        if self._scatter_inputs == (layout, style, clusters):
            return
        self._scatter_inputs = layout, style, clusters
        if layout and style:
            build = partial(self._build_scatter, layout, style, clusters, is_final)
            self._worker.call(build, self._receive, keep_running=True)
        else:
            self._worker.cancel()
            self._receive((None, None))

    def draw(self, viewport: Viewport, progress: float) -> None:
        """Request a frame. Ignored until the kernels are loaded, since compiling holds the GIL."""
        wanted = self.scatter, viewport, progress
        if self.scatter and wanted != self._render_inputs and self._kernels_ready.is_set():
            self._render_inputs = wanted
            draw = partial(_render, self.scatter, viewport, progress, self._regions, self._measure)
            self._rendering.call(draw, self._receive_frame, keep_running=True)

    def _build_scatter(
        self, layout: Layout, style: Style, clusters: Clusters | None, is_final: bool
    ) -> tuple[Scatter | None, Regions | None]:
        last, progress, n_nodes = self.scatter, self.progress, style.network.n_nodes
        if layout.nodes.max(initial=-1) >= n_nodes:
            # The layout belongs to the next network, whose style has not arrived yet.
            return None, None
        last = last if last and len(last.shown) == n_nodes else None
        if last and last.order.layout is layout:
            scatter = Scatter(last.order, style, last.previous if progress < 1 else None)
        else:
            previous = last.positions_at(progress) if last else None
            scatter = Scatter(DrawOrder(layout, n_nodes, is_final), style, previous)
        return scatter, Regions(scatter, clusters) if clusters else None

    def _receive(self, result: tuple[Scatter | None, Regions | None]) -> None:
        last, (self.scatter, self._regions) = self.scatter, result
        if self.scatter is None:
            self._rendering.cancel()
            self.rendered, self._render_inputs = None, ()
        elif not (last and last.order is self.scatter.order):
            self._animation_start = time.perf_counter()
        self.changed.emit()

    def _receive_frame(self, rendered: RenderedFrame) -> None:
        self.rendered = rendered
        self.drawn.emit()


def _render(
    scatter: Scatter, viewport: Viewport, progress: float, regions: Regions | None, measure: Measure
) -> RenderedFrame:
    from nodeloom.drawing.raster import Raster

    raster = Raster(scatter, viewport, progress)
    return RenderedFrame(raster, raster.image(), labels_in_view(raster, regions, measure))
