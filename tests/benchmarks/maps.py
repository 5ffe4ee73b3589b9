"""The map's quality, time and memory, and the recall of the index of nearest neighbours.

Usage: python tests/benchmarks/maps.py [--threads N] [--peer] INPUT...

An input is a network's file, a `.npy` file of vectors, or `groups`: a million nodes in 2,000 small
groups within 20 large ones. Networks are embedded by LINE with its defaults. `--peer` also runs
openTSNE with its defaults, which must be installed. Kernels are compiled before the clock starts.
"""

import argparse
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import inputs
import nodeloom
from measure import mebibytes
from networks import network_of
from nodeloom.projection.graph import neighbour_graph
from nodeloom.projection.layout import compute_layout
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.utils.arrays import normalize_rows
from nodeloom.utils.knn_graph import exact_neighbours
from nodeloom.utils.progress import run_to_end
from nodeloom.warm_up import warm_up_layouts

N_PROBES, N_GROUPS = 2000, 2000


def train_on_groups(path, n_nodes=1_000_000, n_edges=5_000_000):
    """Node i is in small group i % 2000, with 65% of its edges, and in large group i % 20."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(n_nodes, size=(2, n_edges))
    moduli = np.array([N_GROUPS, 20, 1])[np.digitize(rng.random(n_edges), [0.65, 0.9])]
    pairs = np.c_[sources, targets // moduli * moduli + sources % moduli]
    np.save(path, nodeloom.embed(network_of(pairs, n_nodes=n_nodes)).vectors)


def vectors_of(name):
    if name == "groups":
        return np.load(inputs.cached("groups.npy", train_on_groups))
    return np.load(name) if name.endswith(".npy") else nodeloom.embed(nodeloom.read(name)).vectors


@contextmanager
def clock(times, name):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    times[name] = time.perf_counter() - wall, time.process_time() - cpu


def overlap(true, found):
    return (true[:, :, None] == found[:, None]).any(axis=2).mean()


def measure(name, threads, with_peer):
    vectors, times = vectors_of(name), {}
    n_nodes = len(vectors)
    with clock(times, "first"):
        first = compute_layout(vectors, None, umap_layout, True, threads)
    with clock(times, "neighbours"):
        graph = run_to_end(neighbour_graph(vectors, threads))
    with clock(times, "refined"):
        refined = run_to_end(refine_layout(first, vectors, threads))
    peak = mebibytes("VmHWM")
    maps = {"first": first.by_node(n_nodes), "refined": refined.by_node(n_nodes)}
    if with_peer:
        from openTSNE import TSNE

        with clock(times, "openTSNE"):
            maps["openTSNE"] = TSNE(n_jobs=threads, random_state=0).fit(normalize_rows(vectors))

    nodes = np.arange(n_nodes, dtype=np.int32)
    probes = np.random.default_rng(2).permutation(nodes)[:N_PROBES]
    true = run_to_end(exact_neighbours(vectors, probes, nodes, 10, threads, "cosine"))
    results = {"neighbours": f"recall {overlap(true, graph.neighbours[probes]):.3f}"}
    for step, positions in maps.items():
        shown = KDTree(positions).query(positions[probes], 11)[1][:, 1:]
        results[step] = f"kept {overlap(true, shown):.3f}"
        if name == "groups":
            is_own = shown % N_GROUPS == probes[:, None] % N_GROUPS
            results[step] += f", ten nearest in own group {is_own.mean():.3f}"
    print(f"{Path(name).name}: {n_nodes:,} nodes, peak {peak:,.0f} MiB")
    for step, (wall, cpu) in times.items():
        print(f"  {step:10} {wall:6.1f} s {cpu:6.1f} CPU s  {results[step]}", flush=True)
    return maps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    warm_up_layouts()
    for name in args.inputs:
        measure(name, args.threads, args.peer)


if __name__ == "__main__":
    main()
