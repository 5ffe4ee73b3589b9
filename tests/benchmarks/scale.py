"""Times `nodeloom train` from a large CSV file to vectors, with default settings. Needs Linux.

    python tests/benchmarks/scale.py 100M
    python tests/benchmarks/scale.py 1B --folder /a/disk/with/45/GB

The file is generated first, unless the folder has it. Node i is in group i % 20, and 80% of the
edges are within a group. Ends are drawn independently, so a few edges repeat, as in real logs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from measure import ROOT, SOURCES, mebibytes

N_GROUPS, WITHIN, ROWS_AT_ONCE, N_QUERIES = 20, 0.8, 2_000_000, 2000


def number(text):
    return int(float(text.upper().replace("K", "e3").replace("M", "e6").replace("B", "e9")))


def generate(path, n_nodes, n_edges):
    rng, draft = np.random.default_rng(0), path.with_suffix(".draft")
    with draft.open("wb") as file:
        for start in range(0, n_edges, ROWS_AT_ONCE):
            size = min(ROWS_AT_ONCE, n_edges - start)
            sources, targets = rng.integers(n_nodes, size=(2, size), dtype=np.int32)
            targets += (sources % N_GROUPS - targets % N_GROUPS) * (rng.random(size) < WITHIN)
            frame = pl.DataFrame({"source": sources, "target": targets})
            frame.write_csv(file, include_header=start == 0)
    draft.rename(path)


def train(edges, out, flags):
    """Run the command, and return its report with the time, memory and disk that it took."""
    folder, printed = edges.parent, out.with_suffix(".json")
    settings = {"NODELOOM_SCRATCH": folder, "NODELOOM_HOME": folder / "home"}
    settings["PYTHONPATH"] = os.pathsep.join(SOURCES)
    command = [sys.executable, "-m", "nodeloom_app", "train", edges, "--out", out, "--json"]
    started, free = time.perf_counter(), shutil.disk_usage(folder).free
    anonymous, least_free = 0, free
    with printed.open("w") as stdout:
        child = subprocess.Popen([*command, *flags], stdout=stdout, env=os.environ | settings)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{child.pid}/status").read_text()
        if "RssAnon" in status:
            # Shared memory counts, since scratch files on a tmpfs would be no file cache.
            held = sum(mebibytes(name, status) for name in ("RssAnon", "RssShmem", "VmPTE"))
            anonymous = max(anonymous, held)
        least_free = min(least_free, shutil.disk_usage(folder).free)
        time.sleep(0.05)
    if ended[1]:
        sys.exit("Training failed.")
    usage, report = ended[2], json.loads(printed.read_text())
    return {key: report[key] for key in ("nodes", "edges", "samples", "seconds")} | {
        "wall_seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gib_with_mapped_files": usage.ru_maxrss / 2**20,
        "peak_gib_without_file_cache": anonymous / 1024,
        "peak_gib_of_disk": (free - least_free) / 2**30,
    }


def nearest_in_group(path):
    """Return the share of some random nodes whose nearest among all nodes is of their group."""
    with np.load(path) as saved:
        vectors, groups = saved["vectors"], saved["ids"].astype(np.int64) % N_GROUPS
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    hits = []
    for rows in np.random.default_rng(0).choice(len(vectors), (N_QUERIES // 100, 100), False):
        cosines = vectors[rows] @ vectors.T
        cosines[np.arange(len(rows)), rows] = -1
        hits.append(groups[cosines.argmax(axis=1)] == groups[rows])
    return float(np.mean(hits))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("edges", type=number, help="such as 100M or 1B")
    parser.add_argument("--nodes", type=number, default="2M", help="a multiple of 20")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/benchmarks/scale")
    parser.add_argument("--generate-only", action="store_true")
    args, flags = parser.parse_known_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    edges, out = args.folder / f"edges-{args.nodes}-{args.edges}.csv", args.folder / "vectors.npz"
    if not edges.exists():
        generate(edges, args.nodes, args.edges)
    if not args.generate_only:
        out.unlink(missing_ok=True)
        figures = train(edges, out, flags)
        print(json.dumps(figures | {"nearest_in_group": nearest_in_group(out)}, indent=2))


if __name__ == "__main__":
    main()
