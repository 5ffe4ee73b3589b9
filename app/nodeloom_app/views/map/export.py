"""Exporting the map that the window shows."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.drawing.figure import PictureSettings
from nodeloom.exporters.overwriting import check_destination
from nodeloom.network.network import Network
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.layout import Layout
from nodeloom.runs.record import RunRecord
from nodeloom.utils.text import count
from nodeloom_app.state.files.task import TaskResult
from nodeloom_app.views.map.canvas import MapCanvas
from nodeloom_app.workers.worker import Work

if TYPE_CHECKING:
    from nodeloom_app.views.map.picture import MapFigure


def figure_maker(view: MapCanvas, settings: PictureSettings) -> "Callable[[], MapFigure]":
    """Capture what the map shows now, in a function that any thread may call."""
    scatter, diagnostics = view.renderer.scatter, view.workspace.diagnostics
    assert scatter
    trust = diagnostics.trust if scatter.order.layout is diagnostics.layout else None
    viewport = None if view.camera.is_following else view.viewport
    parts = scatter.order, scatter.style, view.clusters, trust, viewport, view.overlay_painter()

    def make() -> "MapFigure":
        # This loads numba.
        from nodeloom_app.views.map.picture import MapFigure, Scene

        return MapFigure(Scene(*parts), settings)

    return make


def export_map(view: MapCanvas, path: Path, settings: PictureSettings) -> None:
    """Write a picture of the current view, or for a .csv the final layout's positions."""
    workspace, scatter = view.workspace, view.renderer.scatter
    if not (workspace.document and scatter) or workspace.task.title:
        return
    network = workspace.document.network
    if path.suffix.lower() == ".csv":

        def write() -> None:
            record = workspace.trainer.runs[workspace.trainer.index]
            space = workspace.spaces.space
            layout = space.frame if space else None
            clusters = workspace.cluster_editor.clusters
            workspace.task.write(lambda: _export_positions(network, record, clusters, layout, path))

        workspace.saver.after_map("Exporting", write)
        return

    make_figure = figure_maker(view, settings)

    def work() -> Work:
        check_destination(path, network.files)
        figure = make_figure()
        yield 0.1
        notes = figure.write(path)
        yield TaskResult(" ".join([f"Exported the map to {path}.", *notes]))

    workspace.task.begin("Exporting")
    workspace.task.write(work)


def _export_positions(
    network: Network,
    record: RunRecord,
    clusters: Clusters | None,
    layout: Layout | None,
    path: Path,
) -> Work:
    embedding = record.embedding(network).with_clusters(clusters)
    positions = layout.by_node(network.n_nodes) if layout else embedding.positions
    notes = yield from embedding.write_map(path, positions)
    written = count(np.isfinite(positions[:, 0]).sum(), "position")
    yield TaskResult(" ".join([f"Exported {written} to {path}.", *notes]))
