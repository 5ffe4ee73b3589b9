"""Times the explorer in the real window: `python tests/benchmarks/explorer.py [FILE...]`.

Needs a display (`xvfb-run` will do). It reads a planted network, trains LINE while the map follows,
and then pans, zooms, hovers, searches and selects. Without files it plants `--nodes` nodes itself.
A project with a run skips the training. A node's group is its id modulo 20.
"""

import argparse
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

import window as harness

N_GROUPS = 20
now = time.perf_counter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--launched", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.launched:
        harness.drive(args, script)
    # The window gets a process of its own, so that planting counts towards none of its figures.
    with tempfile.TemporaryDirectory() as folder:
        files = [] if args.files else plant(Path(folder), args.nodes)
        command = [sys.executable, *sys.argv, "--launched", *files]
        subprocess.run(command, env=os.environ | {"NODELOOM_HOME": folder}, check=True)


def plant(folder, n_nodes):
    import polars

    sys.path.append(str(Path(__file__).resolve().parents[1]))
    from networks import planted_pairs

    pairs, files = (
        planted_pairs(n_nodes, 5 * n_nodes),
        [folder / "edges.csv", folder / "labels.csv"],
    )
    ids = np.unique(pairs)
    polars.DataFrame(pairs, ["source", "target"]).write_csv(files[0])
    polars.DataFrame({"id": ids, "label": ids % N_GROUPS}).write_csv(files[1])
    return files


class Memory(threading.Thread):
    """The most memory that the window and its helpers have held together, sampled every 50 ms."""

    def __init__(self):
        super().__init__(daemon=True)
        self.peak = 0
        self.start()

    def run(self):
        while True:
            with suppress(psutil.Error):
                ids = [None, *(each.pid for each in multiprocessing.active_children())]
                self.peak = max(self.peak, sum(psutil.Process(i).memory_info().rss for i in ids))
            time.sleep(0.05)


def script(args, window):
    """Yield a condition to wait for; the longest stall of the event loop meanwhile comes back."""
    from nodeloom_app.state.mapper import UmapState

    session, mapper, memory = window.session, window.session.mapper, Memory()

    def report(what, stall):
        peak, memory.peak = memory.peak / 2**30, 0
        print(f"{what}; longest stall {stall * 1000:.0f} ms; peak {peak:.2f} GiB", flush=True)

    yield lambda: mapper.umap_state is not UmapState.LOADING
    started = now()
    session.open_files(args.files)
    stall = yield lambda: session.opened
    report(f"read: {now() - started:.1f} s", stall)
    if not session.trainer.runs:
        yield from train(args, window, report)
    for what, is_done in {
        "full map": lambda: mapper.is_settled,
        "clusters": lambda: session.survey.clusters,
        "trust": lambda: session.survey.trust,
    }.items():
        started = now()
        stall = yield is_done
        report(f"{what}: {now() - started:.1f} s later", stall)
    yield lambda: session.is_idle and window.map.view.is_settled
    yield from explore(window, report)

    frame, survey = mapper.scene.frame, session.survey
    groups = session.opened.network.nodes.ids[frame.nodes].astype(int) % N_GROUPS
    print(f"{frame.method} of {len(frame.nodes):,} nodes in {len(survey.clusters.sizes)} clusters")
    print(f"nearest on the map is of the same group: {same_group(frame.positions, groups):.1%}")
    print(survey.trust.explanation, flush=True)
    window.close_anyway()
    yield lambda: False


def train(args, window, report):
    from nodeloom_app.state.trainer import Phase

    session, frames = window.session, {}
    mapper, trainer = session.mapper, session.trainer
    for setting in args.set:
        session.choice.set(*setting.split("="))
    mapper.changed.connect(lambda: mapper.scene and frames.setdefault(mapper.scene.done, now()))
    started = now()
    session.train()
    stall = yield lambda: trainer.history and trainer.history[-1].fraction == 1
    gaps = np.diff([started, *frames.values(), now()])
    report(
        f"training: {now() - started:.1f} s; first frame after {gaps[0]:.1f} s, then "
        f"{len(frames) - 1} more at most {gaps[1:].max():.1f} s apart",
        stall,
    )
    stall = yield lambda: trainer.phase is Phase.IDLE
    report(f"finished vectors: {now() - started:.1f} s after Train", stall)


def explore(window, report):
    from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
    from PySide6.QtGui import QMouseEvent, QWheelEvent
    from PySide6.QtWidgets import QApplication

    session, view = window.session, window.map.view
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    no_key, shift = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
    press, move, release = (
        getattr(QEvent.Type, name)
        for name in ("MouseButtonPress", "MouseMove", "MouseButtonRelease")
    )

    def mouse(kind, at, held=none, keys=no_key):
        button = none if kind == move else left
        QApplication.sendEvent(view, QMouseEvent(kind, at, at, button, held, keys))

    def around(angle, radius):
        turn = QPointF(math.cos(angle), math.sin(angle))
        return QPointF(view.rect().center()) + turn * radius * view.height()

    def drag():
        mouse(move, around(4 * (now() - started), 0.1), left)

    def wheel():
        turn = QPoint(0, 12 if (now() - started) % 2 < 1 else -12)
        phase = Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            view, QWheelEvent(spot, spot, QPoint(), turn, none, no_key, phase, False)
        )

    def slowest(what, actions, is_done):
        seconds, stall = [], 0
        for action in actions:
            yield lambda: view.is_settled and session.inspection.is_current
            started = now()
            action()
            stall = max(stall, now() - started)
            if not is_done():
                stall = max(stall, (yield is_done))
            seconds.append(now() - started)
        times = f"{np.median(seconds) * 1000:.0f} ms, at most {max(seconds) * 1000:.0f} ms"
        report(f"{what}, {len(seconds)} times: {times}", stall)

    drawings, rows = [], np.random.default_rng(0).integers(session.opened.network.n_nodes, size=50)
    view.renderer.drawn.connect(lambda: drawings.append(now()))
    spots = [QPointF(*each) for each in view.locate(rows.astype(np.int32)).tolist()]
    spot = spots[0]
    mouse(press, around(0, 0.1), left)
    for what, step in {
        "pan": drag,
        "zoom": wheel,
    }.items():
        hand, started = QTimer(interval=8, timerType=Qt.TimerType.PreciseTimer), now()
        hand.timeout.connect(step)
        hand.start()
        drawings.clear()
        stall = yield lambda started=started: now() > started + 4
        hand.stop()
        report(f"{what}: {len(drawings) / 4:.0f} new frames a second", stall)
        mouse(release, around(0, 0.2))
    view.fit()

    def hover(at):
        mouse(move, at)
        view.repaint()
        assert view.hovered is not None

    def lasso(radius):
        mouse(press, around(0, radius), left, shift)
        for angle in np.linspace(0, 2 * math.pi, 60):
            mouse(move, around(angle, radius), left, shift)
        mouse(release, around(0, radius), none, shift)

    def is_drawn():
        return (
            view.renderer.drawing.raster.plot.look is view.styler.look and not view.styler.is_busy
        )

    yield from slowest("hover", [partial(hover, at) for at in spots], lambda: True)
    ids = session.opened.network.nodes.ids[rows[:5]]
    searches = [partial(session.finder.search, text) for each in ids for text in (each[:2], each)]
    yield from slowest("search", searches, lambda: session.finder.is_current)
    picks = [partial(session.selection.pick, row) for row in rows[:10].tolist()]
    yield from slowest("nearest neighbours", picks, lambda: session.inspection.is_current)
    lassos = [partial(lasso, radius) for radius in (0.1, 0.2, 0.3, 0.45)]
    yield from slowest("lasso until it is drawn", lassos, is_drawn)
    print(f"the last lasso held {len(session.selection.nodes):,} nodes")


def same_group(positions, groups):
    from scipy.spatial import KDTree

    rows = np.random.default_rng(0).permutation(len(groups))[:20_000]
    found = KDTree(positions, balanced_tree=False).query(positions[rows], 2)[1]
    return np.mean(groups[np.where(found[:, 0] == rows, found[:, 1], found[:, 0])] == groups[rows])


if __name__ == "__main__":
    main()
