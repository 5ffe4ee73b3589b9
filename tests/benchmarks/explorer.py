"""Times the explorer in the real window: `python tests/benchmarks/explorer.py [FILE...]`.

Needs a display (`xvfb-run` will do). It reads a planted network, trains LINE while the map follows,
and then uses the map, the questions and the runs. Without files it plants `--nodes` nodes itself.
A project with a run skips the training, and `--only` picks among the later parts. A node's group is
its id modulo 20, and with `--nested` its small group is its id modulo 2,000.
Set QT_SCALE_FACTOR=2 for a screen at 200%.
"""

import argparse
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
from exploring import ask, rested, slowest, use_map

N_GROUPS, N_SMALL_GROUPS = 20, 2000
now = time.perf_counter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--nested", action="store_true")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--launched", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.launched:
        harness.drive(args, script)
    # The window gets a process of its own, so that planting counts towards none of its figures.
    with tempfile.TemporaryDirectory() as folder:
        files = [] if args.files else plant(Path(folder), args.nodes, args.nested)
        command = [sys.executable, *sys.argv, "--launched", *files]
        subprocess.run(command, env=os.environ | {"NODELOOM_HOME": folder}, check=True)


def plant(folder, n_nodes, is_nested):
    import polars

    sys.path.append(str(Path(__file__).resolve().parents[1]))
    from maps import nested_pairs
    from networks import planted_pairs

    pairs = (nested_pairs if is_nested else planted_pairs)(n_nodes, 5 * n_nodes)
    files = [folder / "edges.csv", folder / "labels.csv"]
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
    from nodeloom_app.state.map.controller import UmapState

    workspace, mapper, memory = window.workspace, window.workspace.mapper, Memory()

    def report(what, stall):
        peak, memory.peak = memory.peak / 2**30, 0
        print(f"{what}; longest stall {stall * 1000:.0f} ms; peak {peak:.2f} GiB", flush=True)

    window.resize(1360, 860)
    yield lambda: mapper.umap_state is not UmapState.LOADING
    started = now()
    window.session.open_files(args.files)
    stall = yield lambda: workspace.document
    yield from rested(report, f"read: {now() - started:.1f} s", stall, 1.5)
    if not workspace.trainer.runs:
        yield from train(args, window, report)
    for what, is_done in {
        "first full map": lambda: mapper.map_frame and mapper.map_frame.final,
        "refined map": lambda: mapper.is_settled,
        "clusters": lambda: workspace.diagnostics.clusters,
        "trust": lambda: workspace.diagnostics.trust,
    }.items():
        started = now()
        stall = yield is_done
        report(f"{what}: {now() - started:.1f} s later", stall)
    yield lambda: workspace.is_idle and window.map.view.is_settled

    frame, diagnostics = mapper.map_frame.layout, workspace.diagnostics
    ids = workspace.document.network.nodes.ids[frame.nodes].astype(int)
    groups = ids % (N_SMALL_GROUPS if args.nested else N_GROUPS)
    print(
        f"{frame.method} of {len(frame.nodes):,} nodes in "
        f"{len(diagnostics.clusters.sizes)} clusters"
    )
    print(f"nearest on the map is of the same group: {same_group(frame.positions, groups):.1%}")
    print(diagnostics.trust.explanation, flush=True)
    del frame, ids, groups
    for part in args.only:
        yield from PARTS[part](window, report)
    window.close_anyway()
    yield lambda: False


def train(args, window, report):
    from nodeloom_app.state.runs.trainer import Phase

    workspace, frames = window.workspace, {}
    mapper, trainer = workspace.mapper, workspace.trainer
    for setting in args.set:
        workspace.form.set(*setting.split("="))
    mapper.changed.connect(
        lambda: mapper.map_frame and frames.setdefault(mapper.map_frame.done, now())
    )
    started = now()
    window.operations.train()
    stall = yield lambda: trainer.history and trainer.history[-1].fraction == 1
    gaps = np.diff([started, *frames.values(), now()])
    report(
        f"training: {now() - started:.1f} s; first frame after {gaps[0]:.1f} s, then "
        f"{len(frames) - 1} more at most {gaps[1:].max():.1f} s apart",
        stall,
    )
    stall = yield lambda: trainer.phase is Phase.IDLE
    report(f"finished vectors: {now() - started:.1f} s after Train", stall)


def keep_and_switch(window, report):
    """Train a second run, briefly; go from one to the other; save both, and open them again."""
    workspace = window.workspace

    def is_at_rest():
        return workspace.is_idle and workspace.mapper.is_settled and workspace.diagnostics.trust

    def is_shown():
        return workspace.is_idle and window.map.view.is_settled

    workspace.form.set("samples", "1e6")
    window.operations.train()
    yield lambda: len(workspace.trainer.runs) > 1 and is_at_rest()
    workspace.show_drawer("runs")
    switches = [partial(workspace.run_list.show, index) for index in (0, 1, 0, 1)]
    yield from slowest(report, "another run", switches, is_shown, rest=1.5)
    compare = [partial(workspace.show_stage, "compare")]
    yield from slowest(report, "side by side", compare, lambda: workspace.comparer.layouts, rest=2)
    workspace.show_stage("map")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "both.nodeloom")
        yield from slowest(report, "saving", [partial(window.operations.save, path)], is_shown)
        reopen = [partial(window.session.open_files, [path])]
        yield from slowest(report, "opening the project", reopen, is_shown, rest=2)


def same_group(positions, groups):
    from scipy.spatial import KDTree

    rows = np.random.default_rng(0).permutation(len(groups))[:20_000]
    found = KDTree(positions, balanced_tree=False).query(positions[rows], 2)[1]
    return np.mean(groups[np.where(found[:, 0] == rows, found[:, 1], found[:, 0])] == groups[rows])


PARTS = {"map": use_map, "questions": ask, "runs": keep_and_switch}

if __name__ == "__main__":
    main()
