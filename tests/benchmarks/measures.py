"""Times the measures in the real window: `python tests/benchmarks/measures.py [--weighted] ...`.

Needs a display (`xvfb-run` will do). The network has five edges a node, and heavy-tailed degrees.
A time runs from asking for the measure until the map's colours and the sorted table have it.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import window as harness
from exploring import slowest

sys.path.append(str(Path(__file__).resolve().parents[1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--weighted", action="store_true")
    parser.add_argument("--directed", action="store_true")
    args = parser.parse_args()
    args.network = heavy_tailed(args.nodes, args.weighted, args.directed)
    harness.drive(args, script)


def heavy_tailed(n_nodes, weighted, directed):
    from dataclasses import replace

    from networks import network_of

    rng = np.random.default_rng(0)
    chances = (rng.permutation(n_nodes) + 10.0) ** -0.6
    pairs = rng.choice(n_nodes, (5 * n_nodes, 2), p=chances / chances.sum())
    network = network_of(pairs, n_nodes=n_nodes, directed=directed)
    weights = rng.lognormal(size=network.n_edges) if weighted else np.ones(network.n_edges)
    return replace(network, links=replace(network.links, weights=weights), weighted=weighted)


def script(args, window):
    from nodeloom import Project
    from nodeloom.measures.network_measures import MEASURES
    from nodeloom_app.state.map.controller import UmapState

    workspace, styler, table = window.workspace, window.map.styler, window.workspace.node_table

    def report(what, stall):
        print(f"{what}; longest stall {stall * 1000:.0f} ms", flush=True)

    def ask(key):
        styler.choose(colour=key)
        table.show_column(key)
        table.sort(key)

    def is_shown(key):
        return styler.keys["colour"] == key and table.is_current and not workspace.columns.status

    yield lambda: workspace.mapper.umap_state is not UmapState.LOADING
    window.session.open_project(Project(args.network))
    workspace.show_drawer("table")
    yield lambda: table.is_current and styler.style
    for key in MEASURES:
        yield from slowest(report, key, [partial(ask, key)], partial(is_shown, key), 0.2)
    print(*workspace.columns.current.notes("betweenness"))
    pairs = np.sort(np.random.default_rng(0).choice(args.nodes, (3, 2), replace=False))
    picks = [partial(workspace.selection.select, pair.astype(np.int32)) for pair in pairs]
    yield from slowest(report, "shortest paths", picks, lambda: workspace.paths.routes, 0.2)
    yield from time_run_measures(args.network, workspace, report)
    window.close_anyway()
    yield lambda: False


def time_run_measures(network, workspace, report):
    """Time these two on made-up vectors and clusters, which cost the same as trained ones."""
    from nodeloom.measures.embedded import bridging, misfit
    from nodeloom.utils.devices import usable_cores
    from nodeloom.utils.progress import run_to_end
    from nodeloom_app.workers.worker import Worker

    rng, n_nodes, worker = np.random.default_rng(0), network.n_nodes, Worker(workspace, sys.exit)
    vectors = rng.random((n_nodes, 128), np.float32)
    clusters, placed = rng.integers(50, size=n_nodes, dtype=np.int32), np.ones(n_nodes, bool)
    yield lambda end=time.perf_counter() + 0.1: time.perf_counter() > end  # noqa: B008
    for name, work in {
        "bridging": partial(bridging, network, clusters),
        "misfit": lambda: run_to_end(misfit(network, vectors, placed, usable_cores())),
    }.items():
        start = [partial(worker.call, work, lambda _: None)]
        yield from slowest(report, name, start, lambda: not worker.is_busy, 0)


if __name__ == "__main__":
    main()
