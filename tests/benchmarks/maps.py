"""The map's quality, time and memory, and the recall of the index of nearest neighbours.

Usage: python tests/benchmarks/maps.py [--threads N] [--peer] [--parts NAME...] INPUT...

An input is a network's file, a `.npy` file of vectors, or `groups`: a million nodes in 2,000 small
groups within 20 large ones. Networks are embedded by LINE with its defaults. `--peer` also runs
openTSNE with its defaults, once for the same vectors. `--parts` times libraries in place of our
index or gradient. These must be installed. Kernels are compiled before the clock starts.
"""

import argparse
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from measure import mebibytes  # isort: skip (it puts the tests' helpers on the path)

import inputs
import nodeloom
from networks import network_of
from nodeloom.projection.graph import neighbour_graph
from nodeloom.projection.layout import compute_layout
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.utils.arrays import normalize_rows
from nodeloom.utils.knn_graph import exact_neighbours
from nodeloom.utils.progress import run_to_end
from nodeloom.warm_up import warm_up_layouts

N_PROBES, N_GROUPS = 5000, 2000


def nested_pairs(n_nodes, n_edges):
    """Node i is in small group i % 2000, with 65% of its edges, and in large group i % 20."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(n_nodes, size=(2, n_edges))
    moduli = np.array([N_GROUPS, 20, 1])[np.digitize(rng.random(n_edges), [0.65, 0.9])]
    return np.c_[sources, targets // moduli * moduli + sources % moduli]


def train_on_groups(path, n_nodes=1_000_000):
    network = network_of(nested_pairs(n_nodes, 5 * n_nodes), n_nodes=n_nodes)
    np.save(path, nodeloom.embed(network).vectors)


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


def run_open_tsne(vectors, times):
    def write(path):
        from openTSNE import TSNE

        with clock(times, "openTSNE"):
            positions = TSNE(random_state=0).fit(normalize_rows(vectors))
        np.savez(path, positions=positions, times=times["openTSNE"])

    with np.load(inputs.cached(f"tsne-{zlib.crc32(vectors):08x}.npz", write)) as saved:
        times["openTSNE"] = saved["times"]
        return saved["positions"]


def time_faiss(points, probes, true, threads, **_):
    """Time an inverted file of 2√n cells. Its search is timed on a tenth of the nodes."""
    import faiss

    faiss.omp_set_num_threads(threads)
    started, (n_nodes, dim) = time.process_time(), points.shape
    index = faiss.index_factory(dim, f"IVF{int(2 * n_nodes**0.5)},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.max_points_per_centroid = 5, 64
    index.train(points)
    index.add(points)
    building = time.process_time() - started
    for index.nprobe in (1, 2, 4, 8, 16, 32):
        if (recall := overlap(true, index.search(points[probes], 11)[1])) >= 0.96:
            break
    started = time.process_time()
    index.search(points[::10], 11)
    return building + 10 * (time.process_time() - started), f"recall {recall:.3f}"


def time_pynndescent(points, probes, true, threads, **_):
    from pynndescent import NNDescent

    for rows in (points[:5000], points):
        started = time.process_time()
        found, _ = NNDescent(rows, n_neighbors=15, n_jobs=threads, random_state=0).neighbor_graph
    return time.process_time() - started, f"recall {overlap(true, found[probes, :11]):.3f}"


def time_fft_gradient(graph, positions, threads, **_):
    """Time a step of openTSNE on our graph, from the refined map at about our own scale."""
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities
    from scipy.sparse import csr_matrix

    n_nodes, k = graph.neighbours.shape
    edges = np.ones(n_nodes * k), graph.neighbours.ravel().copy(), k * np.arange(n_nodes + 1)
    matrix = csr_matrix(edges, (n_nodes, n_nodes))
    start = np.float64(positions) * min(0.35 * n_nodes**0.5, 175)
    embedding = TSNEEmbedding(start, PrecomputedAffinities(matrix + matrix.T), n_jobs=threads)
    started = time.process_time()
    embedding.optimize(5, exaggeration=1.5, inplace=True)
    return (time.process_time() - started) / 5, "a step"


PARTS = {"faiss": time_faiss, "pynndescent": time_pynndescent, "fft": time_fft_gradient}


def measure(name, threads, with_peer, parts):
    vectors, times = vectors_of(name), {}
    n_nodes = len(vectors)
    with clock(times, "first"):
        first = compute_layout(vectors, None, umap_layout, True, threads)
    with clock(times, "neighbours"):
        graph = run_to_end(neighbour_graph(vectors, threads))
    with clock(times, "refined"):
        refined = run_to_end(refine_layout(first, vectors, threads))
    print(f"{Path(name).name}: {n_nodes:,} nodes, peak {mebibytes('VmHWM'):,.0f} MiB")
    maps = {"first": first.by_node(n_nodes), "refined": refined.by_node(n_nodes)}
    if with_peer:
        maps["openTSNE"] = run_open_tsne(vectors, times)

    nodes = np.arange(n_nodes, dtype=np.int32)
    probes = np.random.default_rng(2).permutation(nodes)[:N_PROBES]
    wider = run_to_end(exact_neighbours(vectors, probes, nodes, 100, threads, "cosine"))
    true = wider[:, :10]
    results = {"neighbours": f"recall {overlap(true, graph.neighbours[probes]):.3f}"}
    for step, positions in maps.items():
        shown = KDTree(positions).query(positions[probes], 101)[1][:, 1:]
        results[step] = (
            f"kept {overlap(true, shown[:, :10]):.3f} of 10, {overlap(wider, shown):.3f} of 100"
        )
        if name == "groups":
            # A prime stride, so that the sample has all groups.
            shown = KDTree(positions).query(positions[::7], 11)[1][:, 1:]
            is_own = shown % N_GROUPS == nodes[::7, None] % N_GROUPS
            results[step] += f", ten nearest in own group {is_own.mean():.3f}"
    for step, (wall, cpu) in times.items():
        print(f"  {step:11} {wall:6.1f} s {cpu:6.1f} CPU s  {results[step]}", flush=True)
    for part in parts:
        given = {"probes": probes, "true": true, "graph": graph, "positions": maps["refined"]}
        cpu, result = PARTS[part](points=normalize_rows(vectors), threads=threads, **given)
        print(f"  {part:20} {cpu:6.2f} CPU s  {result}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=[])
    args = parser.parse_args()
    warm_up_layouts()
    for name in args.inputs:
        measure(name, args.threads, args.peer, args.parts)


if __name__ == "__main__":
    main()
