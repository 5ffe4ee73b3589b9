"""What `explorer.py` does to a finished map. Each part is a script for `window.drive`."""

import math
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

now = time.perf_counter


def rested(report, what, stall, seconds):
    """Report once the window has had time for whatever the step set off."""
    end = now() + seconds
    report(what, max(stall, (yield lambda: now() > end)))


def slowest(report, what, actions, is_done, rest=0.5):
    seconds, stall = [], 0
    for action in actions:
        started = now()
        action()
        stall = max(stall, now() - started)
        if not is_done():
            stall = max(stall, (yield is_done))
        seconds.append(now() - started)
        stall = max(stall, (yield lambda end=now() + rest: now() > end))  # noqa: B008
    times = f"{np.median(seconds) * 1000:.0f} ms"
    several = f" (median of {len(seconds)}), at most {max(seconds) * 1000:.0f} ms"
    report(f"{what}: {times}{several * (len(seconds) > 1)}", stall)


def use_map(window, report):
    from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
    from PySide6.QtGui import QMouseEvent, QWheelEvent
    from PySide6.QtWidgets import QApplication

    from nodeloom.drawing.figure import PictureSettings
    from nodeloom_app.views.map.export import export_map

    workspace, view = window.workspace, window.map.view
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    no_key = Qt.KeyboardModifier.NoModifier
    kinds = QEvent.Type
    press, move, release = kinds.MouseButtonPress, kinds.MouseMove, kinds.MouseButtonRelease

    def mouse(kind, at, held=none):
        button = none if kind == move else left
        QApplication.sendEvent(view, QMouseEvent(kind, at, at, button, held, no_key))

    def around(angle, radius):
        turn = QPointF(math.cos(angle), math.sin(angle))
        return QPointF(view.rect().center()) + turn * radius * view.height()

    def drag(seconds):
        mouse(move, around(4 * seconds, 0.1), left)

    def wheel(seconds):
        turn, phase = QPoint(0, 12 if seconds % 2 < 1 else -12), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(spots[0], spots[0], QPoint(), turn, none, no_key, phase, False)
        QApplication.sendEvent(view, event)

    def moving(what, step):
        """Count the new drawings in two seconds, with the mouse moved every 8 ms."""
        drawings, started = [], now()
        hand = QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer)
        hand.timeout.connect(lambda: step(now() - started))
        counting = view.renderer.drawn.connect(lambda: drawings.append(None))
        mouse(press, around(0, 0.1), left)
        hand.start()
        stall = yield lambda: now() > started + 2
        hand.stop()
        mouse(move, around(0, 0.2), left)
        mouse(release, around(0, 0.2))
        view.renderer.drawn.disconnect(counting)
        report(f"{what}: {len(drawings) / (now() - started):.0f} new frames a second", stall)
        view.fit()
        yield lambda: view.is_settled

    def hover(at):
        mouse(move, at)
        view.repaint()
        assert view.hovered is not None

    def lasso(radius):
        mouse(press, around(0, radius), left)
        for angle in np.linspace(0, 2 * math.pi, 60):
            mouse(move, around(angle, radius), left)
        mouse(release, around(0, radius))

    def is_drawn():
        look = view.renderer.rendered.raster.scatter.style
        return look is view.styler.style and not view.styler.is_busy

    print(f"the map is {view.width()} by {view.height()} at {view.devicePixelRatioF():.0%}")
    rows = np.random.default_rng(0).integers(workspace.document.network.n_nodes, size=50)
    spots = [QPointF(*each) for each in view.locate(rows.astype(np.int32)).tolist()]
    yield from slowest(report, "hover", [partial(hover, at) for at in spots], lambda: True, 0)
    QApplication.sendEvent(view, QEvent(kinds.Leave))
    for factor in (1, 8, 100):
        view.camera.go(view.viewport.zoomed(factor, spots[0].x(), spots[0].y()))
        yield from moving(f"pan at x{factor}", drag)
    yield from moving("zoom", wheel)

    choose = view.styler.choose
    looks = [
        partial(choose, colour=key)
        for key in [*filter(view.styler.columns.is_ready, view.styler.columns.titles), ""][1:]
    ]
    looks += [partial(choose, size=key) for key in ("degree", "none")]
    yield from slowest(report, "another colouring or size", looks, is_drawn, 0.1)
    choose(tool="lasso")
    lassos = [partial(lasso, radius) for radius in (0.1, 0.2, 0.3, 0.45, 0.6)]
    yield from slowest(report, "lasso until it is drawn", lassos, is_drawn)
    yield from slowest(report, "lasso until its summary", lassos, partial(is_answered, workspace))
    print(f"the last lasso held {len(workspace.selection.nodes):,} nodes")
    choose(tool="pan")
    workspace.selection.pick(None)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("map.png", "map.svg", "map.csv"):
            export = [partial(export_map, view, Path(folder, name), PictureSettings())]
            yield from slowest(report, name, export, lambda: workspace.is_idle)


def is_answered(workspace):
    return (
        workspace.search.is_current
        and workspace.inspector.is_current
        and workspace.node_table.is_current
    )


def ask(window, report):
    """Question the same run, on nodes that have names, the first of them with 100,000 edges."""
    from nodeloom import Project

    workspace, listing = window.workspace, window.workspace.node_table
    network = with_names_and_a_hub(workspace.document.network)
    runs = list(workspace.trainer.runs)
    # Without runs, the window does not ask about unsaved work.
    workspace.document.project.runs.clear()
    window.session.open_project(Project(network, runs))
    workspace.show_drawer("table")
    yield lambda: is_answered(workspace) and workspace.diagnostics.trust
    steps = {
        "search": (window.search.textEdited.emit, ["a", "1", "chi mo", "王li", "4321", ""]),
        "a node's neighbours and nearest": (workspace.selection.pick, [5, 77, 4321, 0, 999]),
        "sorting the table": (listing.sort, ["degree", "id", "attribute:name"]),
        "selecting half of its rows": (partial(listing.select_rows, 0), [network.n_nodes // 2]),
        "labelling those": (window.session.label, ["chosen"]),
        "undo": (lambda _: workspace.undo_stack.undo(), [None]),
    }
    for what, (act, givens) in steps.items():
        actions = [partial(act, each) for each in givens]
        yield from slowest(report, what, actions, partial(is_answered, workspace), rest=1)
    workspace.selection.pick(None)


def with_names_and_a_hub(network):
    rng, edges = np.random.default_rng(0), network.links
    parts = ["an", "bé", "Chi", "do", "el", "Fu", "gar", "王", "li", "Mø", "na", " "]
    names = rng.choice(np.array(parts, object), (network.n_nodes, 6)).sum(axis=1)
    sources = edges.sources.copy()
    sources[rng.choice(len(sources), min(len(sources), 100_000), replace=False)] = 0
    nodes = replace(network.nodes, attributes={**network.nodes.attributes, "name": names})
    return replace(network, nodes=nodes, links=replace(edges, sources=sources))
