"""The widget that displays a rendered map, and the camera that linked maps share."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from nodeloom.drawing.labels import Box
from nodeloom.drawing.scatter import DrawOrder, Scatter
from nodeloom.drawing.style import NO_NODES
from nodeloom.drawing.viewport import MAX_COVERED, Viewport, union
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.layout import Layout
from nodeloom.utils.arrays import Floats, Indices
from nodeloom_app.state.map.renderer import RenderedFrame, Renderer
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.theme import Colours, Theme
from nodeloom_app.views.map import marks
from nodeloom_app.views.map.text import LETTERING

if TYPE_CHECKING:
    from nodeloom.drawing.raster import Raster

_ANIMATION_SECONDS = 0.4
# Revealing nodes shows at least this many points, with a margin of this fraction for their names.
_N_CONTEXT_NODES, _NAME_MARGIN = 60, 0.07


class Camera(QObject):
    """Keeps all points in view (`is_following`) until the user pans or zooms.

    `fitted` returns the viewport that holds all points, if there are any.
    """

    moved = Signal()

    def __init__(self, parent: QObject, fitted: Callable[[], Viewport | None]) -> None:
        super().__init__(parent)
        self.is_following = True
        # Whether to keep the selection in view as the layout changes.
        self.is_tracking = False
        self._fitted = fitted
        self._goal = Viewport(1, 1)
        self._start: Viewport | None = None
        self._start_time = 0.0

    @property
    def is_animating(self) -> bool:
        return self._start is not None

    def viewport(self, width: int, height: int, ratio: float) -> Viewport:
        """Return what a map of this size shows now."""
        if self.is_following:
            self._goal = self._fitted() or self._goal
        now, progress = self._goal, (time.perf_counter() - self._start_time) / _ANIMATION_SECONDS
        if self._start and progress < 1:
            now = self._start.towards(self._goal, progress * progress * (3 - 2 * progress))
        else:
            self._start = None
        return replace(now, width=width, height=height, ratio=ratio)

    def goal(self, now: Viewport) -> Viewport:
        """Return what a map that shows `now` will show once the camera has come to rest."""
        return replace(self._goal, width=now.width, height=now.height, ratio=now.ratio)

    def go(
        self, goal: Viewport | None, start: Viewport | None = None, tracks: bool = False
    ) -> None:
        """Move to `goal`, or with None follow all points. With a `start`, the move is animated."""
        self.is_following, self._goal = goal is None, goal or self._goal
        self.is_tracking = tracks
        self._start, self._start_time = start, time.perf_counter()
        self.moved.emit()

    def ease(self, start: Viewport) -> None:
        """Animate from `start` to the current goal."""
        self.go(None if self.is_following else self._goal, start, self.is_tracking)


class MapCanvas(QWidget):
    """Paints the renderer's last frame, shifted and scaled to the view until the next arrives.

    Labels avoid the `overlays`. Fitting leaves `covered_width()` pixels at the right for the
    legend.
    """

    scatter_changed = Signal()

    def __init__(self, workspace: Workspace, styler: StyleController, theme: Theme) -> None:
        super().__init__()
        self.workspace, self.styler, self.theme = workspace, styler, theme
        self.renderer = Renderer(workspace, workspace.kernels.ready, LETTERING.measure)
        self.camera = Camera(self, self._fitted)
        self.overlays: list[QWidget] = []
        self.covered_width: Callable[[], int] = lambda: 0
        self._linked = [self]
        self.clusters: Clusters | None = None
        self._layout: Layout | None = None
        self._is_final = True
        # A saved view, to take once there are points.
        self._restored: Viewport | None = None
        self._must_reveal = False
        self._tracked: tuple[Indices, list[DrawOrder]] | None = None
        self._viewport = Viewport(1, 1)
        self._frame_timer = QTimer(self, singleShot=True)
        self._frame_timer.timeout.connect(self._request_frame)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 120)
        self.camera.moved.connect(self.redraw)
        self.renderer.changed.connect(self._on_scatter)
        self.renderer.notified.connect(workspace.notified)
        styler.changed.connect(self._update_scatter)
        workspace.kernels.loaded.connect(self._request_frame)
        workspace.selection.revealed.connect(self.reveal)
        workspace.highlight.pointed.connect(self._include_evidence)
        workspace.highlight.changed.connect(self.update)
        hulls = workspace.hyperedges
        for signal in (self.renderer.drawn, hulls.changed, hulls.hovered_changed, theme.changed):
            signal.connect(self.update)

    @property
    def viewport(self) -> Viewport:
        return self.camera.viewport(self.width(), self.height(), self.devicePixelRatioF())

    @property
    def is_settled(self) -> bool:
        """Whether the picture is up to date, and at rest."""
        rendered = self.renderer.rendered
        current = rendered and rendered.raster.viewport == self.viewport
        return bool(current) and not (self._frame_timer.isActive() or self._is_busy)

    @property
    def _is_busy(self) -> bool:
        return self.styler.is_busy or self.renderer.is_busy

    def show_layout(
        self, layout: Layout | None, clusters: Clusters | None = None, is_final: bool = True
    ) -> None:
        """Animate the points to `layout`. `clusters` must have been located on it."""
        self._layout, self.clusters, self._is_final = layout, clusters, is_final
        self._update_scatter()

    def link(self, other: Self) -> None:
        """Make `other` pan and zoom with this map, and fit the two together."""
        self._linked.append(other)
        other.camera, other._linked = self.camera, self._linked
        self.camera.moved.connect(other.redraw)

    def fit(self) -> None:
        self.camera.go(None, self.viewport)

    def restore(self, viewport: Viewport | None) -> None:
        """Take a saved view as soon as there are points, or with None fit them."""
        # Zooming brings the scale within its limits.
        self._restored = viewport and viewport.zoomed(1, viewport.width / 2, viewport.height / 2)

    def zoom(self, factor: float) -> None:
        self.camera.go(self.viewport.zoomed(factor, self.width() / 2, self.height() / 2))

    def reveal(self) -> None:
        """Move the camera to the selection and its ties, as soon as a scatter shows them."""
        scatter, nodes = self.renderer.scatter, self.workspace.selection.nodes
        is_current = scatter and np.array_equal(scatter.style.selected, nodes)
        # A node that was just selected by name may stay hidden until the next scatter.
        is_hidden = scatter and self._is_busy and not scatter.shown.take(nodes, mode="clip").all()
        self._must_reveal = not (is_current and self.isVisible()) or bool(is_hidden)
        if not self._must_reveal and self is self._linked[0]:
            self._tracked = nodes, self._orders()
            self._frame(self._revealed_nodes(), tracks=True)

    def locate(self, nodes: Indices) -> Floats:
        """Return the pixels at which some nodes are drawn, with NaN for those that are not."""
        rendered = self.renderer.rendered
        if rendered is None:
            return np.full((len(nodes), 2), np.nan, np.float32)
        return rendered.raster.locate(nodes, self.viewport)

    def redraw(self) -> None:
        self._request_frame()
        self.update()

    def overlay_painter(self) -> Callable[[QPainter, "Raster", Viewport, Colours], None]:
        """Capture the hulls, links and evidence now, in a function that any thread may call."""
        links, hyperedges = self.workspace.recommender.links, self.workspace.hyperedges
        predicted = links.others if links else NO_NODES
        hovered, why = hyperedges.hovered, self.workspace.highlight.why
        # Lit hyperedges would be lost among the others.
        n_hulls = 0 if why and why.paths else hyperedges.n_drawn
        members = {
            position: hyperedges.drawn_members(position)
            for position in (*range(n_hulls), hovered)
            if position is not None
        }

        def paint(painter: QPainter, raster: "Raster", view: Viewport, colours: Colours) -> None:
            hulls = {position: raster.locate(nodes, view) for position, nodes in members.items()}
            marks.paint_hulls(painter, hulls, hovered, colours)
            marks.paint_selection(painter, raster, view, predicted, 0.35 if why else 0.75)
            if why:
                marks.paint_evidence(painter, raster, view, why, colours)

        return paint

    def paintEvent(self, event: QPaintEvent) -> None:
        rendered, viewport = self.renderer.rendered, self._viewport
        if viewport.ratio != self.devicePixelRatioF():
            self._request_frame()
        with QPainter(self) as painter:
            if rendered is None or rendered.raster.viewport != viewport:
                painter.fillRect(self.rect(), self.theme.colour("canvas"))
            if rendered:
                self._paint(painter, rendered, viewport)

    def showEvent(self, event: QShowEvent) -> None:
        self._update_scatter()
        self._on_scatter()

    def resizeEvent(self, event: QResizeEvent) -> None:
        before = self._viewport
        if self.renderer.rendered and self.isVisible():
            # When a panel opens, slide to the new centre instead of jumping.
            shift = (before.width - self.width()) / 2, (before.height - self.height()) / 2
            self.camera.ease(before.panned(*shift))
            self._keep_revealed_in_view()
        self._request_frame()

    def _paint(self, painter: QPainter, rendered: RenderedFrame, viewport: Viewport) -> None:
        raster, image = rendered.raster, marks.as_image(rendered.pixels)
        drawn, palette = raster.viewport, raster.scatter.style.palette
        stretch = viewport.scale / drawn.scale
        corner = QPointF(*viewport.origin) - QPointF(*drawn.origin) * stretch
        painter.drawImage(QRectF(corner, image.size().toSizeF() * (stretch / drawn.ratio)), image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.overlay_painter()(painter, raster, viewport, self.theme)
        boxes = [widget.geometry() for widget in self.overlays if widget.isVisible()]
        if any(box.y() > self.height() - marks.FOOTER_HEIGHT for box in boxes):
            marks.paint_footer(painter, viewport, palette)
        covered: list[Box] = [(box.x(), box.y(), box.width(), box.height()) for box in boxes]
        LETTERING.paint_labels(painter, rendered.labels, viewport, palette, covered)

    def _revealed_nodes(self) -> Indices:
        """Return the selection and its evidence, and a single node's neighbours and proposals."""
        scatter, nodes = self.renderer.scatter, self.workspace.selection.nodes
        if scatter and len(nodes) == 1 and np.array_equal(scatter.style.selected, nodes):
            nodes = np.r_[nodes, scatter.style.related]
        return np.concatenate([nodes, np.array(self.workspace.highlight.nodes, np.int32)])

    def _keep_revealed_in_view(self) -> None:
        """Widen the view for ties that came after the reveal, or that a panel has covered."""
        is_tracked = self._tracked and self._tracked[0] is self.workspace.selection.nodes
        if self.camera.is_tracking and is_tracked:
            self._include(self._revealed_nodes())

    def _include_evidence(self) -> None:
        self._include(np.array(self.workspace.highlight.nodes, np.int32))

    def _include(self, nodes: Indices) -> None:
        """Move the camera to some nodes, unless they are all in view."""
        scatter, now = self.renderer.scatter, self.viewport
        if scatter and self.isVisible() and not self.camera.is_following:
            goal, margin = self.camera.goal(now), marks.FOOTER_HEIGHT
            pixels = goal.pixels(scatter.locate(nodes))
            right = now.width - min(self.covered_width(), MAX_COVERED * now.width)
            if ((pixels < (0, margin)) | (pixels > (right, now.height - margin))).any():
                self._frame(nodes, self.camera.is_tracking)

    def _frame(self, nodes: Indices, tracks: bool) -> None:
        """Glide to the view that holds some nodes on every linked map."""
        if bounds := union(one.bounds_around(nodes, _N_CONTEXT_NODES) for one in self._scatters()):
            (left, bottom, right, top), now = bounds, self.viewport
            dx, dy = _NAME_MARGIN * (right - left), _NAME_MARGIN * (top - bottom)
            wider = left - dx, bottom - dy, right + dx, top + dy
            self.camera.go(now.fitted(wider, self.covered_width()), now, tracks)

    def _update_scatter(self) -> None:
        """Pass the layout and style to the renderer. A hidden map only passes on their absence."""
        layout, style = self._layout, self.styler.style
        if self.isVisible() or not (layout and style):
            self.renderer.show(layout, style, self.clusters, self._is_final)

    def _scatters(self) -> list[Scatter]:
        return [canvas.renderer.scatter for canvas in self._linked if canvas.renderer.scatter]

    def _orders(self) -> list[DrawOrder]:
        return [scatter.order for scatter in self._scatters()]

    def _on_scatter(self) -> None:
        first = self._linked[0]
        nodes, orders = first._tracked or (None, [])
        if self.camera.is_tracking and nodes is self.workspace.selection.nodes:
            first._must_reveal |= orders != self._orders()
        if not self._orders():
            first._tracked = None
            self.camera.go(None)
        elif self._restored:
            goal, self._restored = self._restored, None
            self.camera.go(goal)
        if first._must_reveal:
            first.reveal()
        else:
            self._keep_revealed_in_view()
        for canvas in self._linked:
            canvas._request_frame()
        self.scatter_changed.emit()

    def _request_frame(self) -> None:
        """Request the current view, and repeat that for as long as anything is animating."""
        scatter, progress = self.renderer.scatter, self.renderer.progress
        self._viewport = self.viewport
        if not (scatter and self.isVisible()):
            return
        self.renderer.draw(self._viewport, progress)
        if self.camera.is_animating:
            self._frame_timer.start(16)
            self.update()
        elif progress < 1 or any(canvas.renderer.progress < 1 for canvas in self._linked):
            # More points take longer to draw, and that time is taken from training.
            pause = np.interp(len(scatter.nodes), (2_000, 10_000, 100_000), (16, 33, 60))
            self._frame_timer.start(int(pause))

    def _fitted(self) -> Viewport | None:
        renderers = [canvas.renderer for canvas in self._linked]
        bounds = union(one.scatter.bounds(one.progress) for one in renderers if one.scatter)
        return bounds and Viewport(self.width(), self.height()).fitted(bounds, self.covered_width())
