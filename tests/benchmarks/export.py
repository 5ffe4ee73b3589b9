"""Time each export on a worker thread, while the main thread stands in for a window.

python tests/benchmarks/export.py [--nodes N] [--dim D] [--spaces] [FORMAT | map ...]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import measure  # noqa: F401 (puts the checkout on the path)
from networks import planted
from nodeloom.exporters.export import FORMATS, Export
from nodeloom.network.network import Nodes
from nodeloom.projection.frames import Frame, project
from nodeloom.projection.whole import whole_map
from nodeloom.training.devices import usable_cores


def beside_a_window(work):
    """Return what `work` does, its seconds, and the longest that this thread had to wait."""
    ticks = [time.perf_counter()]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            time.sleep(0.002)
            ticks.append(time.perf_counter())
    return running.result(), ticks[-1] - ticks[0], np.diff(ticks).max(initial=0)


def longest_silence(shares):
    return np.diff([time.perf_counter(), *(time.perf_counter() for _ in shares)]).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*FORMATS, "map"])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument("--spaces", action="store_true", help="ids that word2vec has to replace")
    args = parser.parse_args()

    rng, rows = np.random.default_rng(0), range(args.nodes)
    ids = np.array([f"node{' ' * args.spaces}{row}" for row in rows], object)
    groups = np.array([f"group {row % 20}" for row in rows], object)
    network = replace(planted(args.nodes, 5 * args.nodes), nodes=Nodes(ids, None, {"g": groups}))
    vectors = rng.standard_normal((args.nodes, args.dim), np.float32)
    positions = vectors[:, :2].copy()

    print(f"{'':16}{'seconds':>8}{'MB':>8}{'longest between reports':>25}{'longest stall':>15}")
    for job in args.jobs:
        if job == "map":
            # Only placing the nodes that a frame leaves out is timed, so any layout will do.
            shown = project(vectors, None, None, True, usable_cores())
            frame = Frame(shown.nodes, shown.positions, "UMAP")
            _, seconds, stall = beside_a_window(
                partial(whole_map, vectors, frame, None, usable_cores())
            )
            print(f"{job:16}{seconds:8.1f}{stall * 1e3:45.0f} ms", flush=True)
            continue
        with tempfile.TemporaryDirectory() as folder:
            export = Export(network, Path(folder, f"out{FORMATS[job].suffixes[0]}"), job)
            silence, seconds, stall = beside_a_window(
                partial(longest_silence, export.write(vectors, positions))
            )
            size = sum(path.stat().st_size for path in export.paths)
        waits = f"{silence * 1e3:22.0f} ms{stall * 1e3:12.0f} ms"
        print(f"{job:16}{seconds:8.1f}{size / 1e6:8.0f}{waits}", flush=True)


if __name__ == "__main__":
    main()
