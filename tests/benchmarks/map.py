"""Times the map in the real window: `python tests/benchmarks/map.py PROJECT`.

Needs a display (`xvfb-run` will do). Set QT_SCALE_FACTOR=2 for a screen at 200%.
"""

import argparse
import math
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from window import drive


def script(args, window):
    """Yield a condition to wait for; the longest stall of the event loop meanwhile comes back."""
    import numpy as np
    from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
    from PySide6.QtGui import QMouseEvent
    from PySide6.QtWidgets import QApplication

    from nodeloom_app.state.mapper import UmapState
    from nodeloom_app.views.map_export import export_map

    session, view = window.session, window.map.view
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton

    def send(kind, x, y, button=none, held=none):
        at = QPointF(x, y)
        event = QMouseEvent(kind, at, at, button, held, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(view, event)

    def timed(what, act, is_done=lambda: view.is_settled):
        began = time.perf_counter()
        act()
        yield lambda: True
        stall = time.perf_counter() - began
        stall = max(stall, (yield is_done))
        taken = time.perf_counter() - began
        print(f"{what}: {1000 * taken:.0f} ms, longest stall {1000 * stall:.0f} ms", flush=True)

    def moving(what, step):
        """Count the new drawings in two seconds, with the view changed every 8 ms."""
        drawings, began = [], time.perf_counter()
        timer = QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: view.camera.go(step(time.perf_counter() - began)))
        counting = view.renderer.drawn.connect(lambda: drawings.append(None))
        timer.start()
        stall = yield lambda: time.perf_counter() - began > 2
        timer.stop()
        view.renderer.drawn.disconnect(counting)
        print(f"{what}: {len(drawings) / 2:.0f} a second, stall {1000 * stall:.0f} ms", flush=True)

    window.resize(1360, 860)
    yield lambda: session.mapper.umap_state is UmapState.READY
    yield from timed("open", lambda: session.open_files([args.project]))
    yield lambda: session.survey.trust and view.is_settled
    fitted, plot = view.viewport, view.renderer.plot
    print(f"{len(plot.nodes):,} nodes on {fitted.width} x {fitted.height} at {fitted.ratio:.0%}")
    x, y = view.locate(plot.nodes[len(plot.nodes) // 2 :][:1])[0].tolist()
    for factor in (1, 3, 8, 100):
        near = fitted.zoomed(factor, x, y)
        yield from moving(f"pan at x{factor}", lambda t, near=near: near.panned(80 * t, 30 * t))
    yield from moving("zoom", lambda t: fitted.zoomed(30 ** math.sin(1.5 * t), x, y))
    yield from timed("fit", view.fit)

    times = []
    for pixel in view.locate(plot.nodes[:: len(plot.nodes) // 50 + 1]).tolist():
        began = time.perf_counter()
        send(QEvent.Type.MouseMove, *pixel)
        view.repaint()
        times.append(1000 * (time.perf_counter() - began))
    print(f"hover and paint: median {median(times):.0f} ms, most {max(times):.0f} ms")
    QApplication.sendEvent(view, QEvent(QEvent.Type.Leave))

    for key in [*view.styler.facts.offered(), ""]:
        yield from timed(
            f"colour by {key or 'default'}", lambda key=key: view.styler.choose(colour=key)
        )
    yield from timed("size by degree", lambda: view.styler.choose(size="degree"))
    yield from moving("pan with sizes", lambda t: fitted.zoomed(8, x, y).panned(80 * t, 0))
    view.styler.choose(size="none", tool="lasso")
    yield from timed("fit", view.fit)

    def shows_selection():
        return len(view.renderer.drawing.raster.plot.look.selected) == len(session.selection.nodes)

    for radius in (40, 150, 300):
        turn = np.linspace(0, 2 * np.pi, 400)
        path = (radius * np.c_[np.cos(turn), np.sin(turn)] + (x, y)).tolist()
        send(QEvent.Type.MouseButtonPress, *path[0], left, left)
        for pixel in path:
            send(QEvent.Type.MouseMove, *pixel, none, left)
        release = partial(send, QEvent.Type.MouseButtonRelease, *path[-1], left)
        yield from timed(f"lasso of radius {radius}, until drawn", release, shows_selection)
        print(f"  {len(session.selection.nodes):,} selected")
        rested = time.perf_counter() + 2
        yield lambda rested=rested: time.perf_counter() > rested
    yield from timed("reveal", lambda: session.selection.pick(0, reveal=True))
    session.selection.pick(None)
    yield from timed("fit", view.fit)
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, f"map.{suffix}") for suffix in ("png", "svg", "csv")):
            export = partial(export_map, view, path)
            yield from timed(path.name, export, lambda: not session.task.doing)
            print(f"  {path.stat().st_size / 1e6:.1f} MB")
    sys.stdout.flush()
    window.close_anyway()
    yield lambda: False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    drive(parser.parse_args(), script)
