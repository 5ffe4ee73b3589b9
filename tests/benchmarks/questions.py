"""Times questions in the real window: `python tests/benchmarks/questions.py PROJECT`.

The project needs a run with its map. Each node is given a name, and the first 100,000 neighbours.
"""

import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import window as harness


def with_names_and_a_hub(network):
    rng, edges, n_nodes = np.random.default_rng(0), network.links, network.n_nodes
    parts = np.array(
        ["an", "bé", "Chi", "do", "el", "Fu", "gar", "王", "li", "Mø", "na", " "], object
    )
    names = parts[rng.integers(len(parts), size=(n_nodes, 6))].sum(axis=1)
    sources = edges.sources.copy()
    sources[rng.choice(len(sources), min(len(sources), 100_000), replace=False)] = 0
    nodes = replace(network.nodes, attributes={**network.nodes.attributes, "name": names})
    return replace(network, nodes=nodes, links=replace(edges, sources=sources))


def script(path, window):
    from nodeloom import Project
    from nodeloom_app.state.sources import Held, Opened, Source

    session = window.session
    finder, inspection, listing = session.finder, session.inspection, session.listing
    yield session.kernels.ready.is_set
    project = Project.open(path)
    network = with_names_and_a_hub(project.network)
    session.loader.loaded.emit(Opened(Source(Held("", network)), network, runs=tuple(project.runs)))
    session.show_drawer("table")
    yield lambda: finder.is_current and listing.is_current and session.mapper.is_settled
    rested = time.perf_counter() + 20
    yield lambda: time.perf_counter() > rested

    def search(text):
        window.search.textEdited.emit(text)

    rng = np.random.default_rng(0)
    some = np.flatnonzero(rng.random(network.n_nodes) < 0.3).astype(np.int32)
    steps = {
        **{f"search {text}": partial(search, text) for text in ("a", "1", "chi mo", "王li", "")},
        **{f"node {row}": partial(session.selection.pick, row) for row in (5, 77, 4321, 0)},
        **{f"sort by {name}": partial(listing.sort, name) for name in ("degree", "id", "name")},
        "half of the rows": partial(listing.choose, 0, network.n_nodes // 2),
        "30% of the nodes": partial(session.selection.select, some),
        "label": partial(session.label, "chosen"),
        "undo": session.undo,
        "to the last row": window.table.scrollToBottom,
    }
    for what, act in steps.items():
        started = time.perf_counter()
        act()
        call = time.perf_counter() - started
        stall = yield lambda: finder.is_current and inspection.is_current and listing.is_current
        seconds, rested = time.perf_counter() - started, time.perf_counter() + 1.5
        stall = max(call, stall, (yield lambda rested=rested: time.perf_counter() > rested))
        print(f"{what}: {seconds * 1000:.0f} ms; longest stall {stall * 1000:.0f} ms", flush=True)
    window.close_anyway()
    yield lambda: False


if __name__ == "__main__":
    harness.drive(Path(sys.argv[1]), script)
