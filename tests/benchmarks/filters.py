"""Times filters on a planted network: `python tests/benchmarks/filters.py [--nodes N] [--window]`.

There are five edges for each node, with weights and times. `--window` needs a display (`xvfb-run`
will do), and times each filter until the legend and the table, and then the map, show it.
"""

import argparse
import os
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import window as harness
from exploring import slowest
from nodeloom import Filter, import_vectors
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.filtering.apply import apply_filter
from nodeloom.network.filter import Around, Contains, Expression, OneOf, Range
from nodeloom.utils.progress import run_to_end

START, SPAN = 1.5e9, 1e8


def plant(n_nodes):
    sys.path.append(str(Path(__file__).resolve().parents[1]))
    from networks import planted

    network, rng = planted(n_nodes, 5 * n_nodes), np.random.default_rng(0)
    weights, times = rng.integers(1, 10, network.n_edges), rng.integers(SPAN, size=network.n_edges)
    links = replace(network.links, weights=weights * 1.0, times=START + times)
    attributes = {
        "age": rng.integers(100, size=n_nodes).astype(str).astype(object),
        "country": "c" + rng.integers(200, size=n_nodes).astype(str).astype(object),
        "name": "Zoë " + network.nodes.ids,
    }
    return replace(network, nodes=replace(network.nodes, attributes=attributes), links=links)


def filters(turn):
    """Return each kind of filter. They differ a little at each `turn`."""
    age = Range(column="attribute:age", low=20 + turn)
    period = Range(column="time", of="edges", low=START + SPAN * (0.2 + turn / 100))
    countries = tuple(f"c{code}" for code in range(100 + turn))
    conditions = {
        "a range": [age],
        "categories": [OneOf(column="attribute:country", values=countries)],
        "text": [Contains(column="attribute:name", text=f"zoe {turn}")],
        "an expression": [Expression(text=f"age > {20 + turn} AND degree > 5 AND country <> 'c1'")],
        "edge weight": [Range(column="weight", of="edges", low=2 + turn / 10)],
        "time": [period],
        "three steps": [Around(nodes=(turn,), steps=3)],
    }
    made = {name: Filter(conditions=some) for name, some in conditions.items()}
    combined = Filter(conditions=(age, period), largest_component=True)
    return made | {"a range, time and the largest component": combined}


def time_core(network):
    columns = NodeColumns(network)
    for name in filters(0):
        seconds = []
        for turn in range(6):
            started = time.perf_counter()
            run_to_end(apply_filter(filters(turn)[name], columns))
            seconds.append(1000 * (time.perf_counter() - started))
        print(f"{name}: {median(seconds[1:]):.0f} ms; first use {seconds[0]:.0f} ms")


def script(args, window):
    from nodeloom_app.state.map.controller import MapController

    workspace, view = window.workspace, window.map.view
    # Neither UMAP nor the clusters matter here, and both would take minutes.
    MapController.start_umap = lambda _: None
    workspace.diagnostics._start = lambda: None
    window.resize(1360, 860)
    yield workspace.kernels.ready.is_set
    network = plant(args.nodes)
    vectors = np.random.default_rng(0).normal(size=(args.nodes, 4)).astype(np.float32)
    window.session.open_project(import_vectors(vectors, network, ids=network.nodes.ids))
    workspace.show_drawer("filters")

    def is_drawn():
        outcome, frame = workspace.filters.outcome, view.renderer.rendered
        is_applied = outcome and outcome.filter == workspace.filters.filter
        return is_applied and frame and frame.raster.scatter.style.part is outcome.part

    def is_counted():
        part, visible = workspace.filters.part, workspace.selection.visible
        is_applied = workspace.filters.outcome.filter == workspace.filters.filter
        return is_applied and np.array_equal(part.nodes, visible)

    def report(what, stall):
        print(f"{what}; longest stall {stall * 1000:.0f} ms", flush=True)

    yield lambda: view.renderer.rendered and view.is_settled and workspace.autosave.is_settled
    for name in filters(0):
        edits = [partial(workspace.filters.edit, filters(turn)[name]) for turn in range(6)]
        yield from slowest(report, f"{name}, first use", edits[:1], is_drawn, 0.6)
        yield from slowest(report, "  until counted", edits[1:4], is_counted, 0.6)
        yield from slowest(report, "  until drawn", edits[4:], is_drawn, 0.3)
    view.zoom(300)
    yield lambda: view.is_settled
    edits = [partial(workspace.filters.edit, filters(turn)["time"]) for turn in range(3)]
    yield from slowest(report, "time, zoomed in to single edges, until drawn", edits, is_drawn, 0.3)
    window.close_anyway()
    yield lambda: False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--window", action="store_true")
    args = parser.parse_args()
    if args.window:
        os.environ["NODELOOM_HOME"] = (home := tempfile.TemporaryDirectory()).name
        harness.drive(args, script)
    else:
        time_core(plant(args.nodes))
