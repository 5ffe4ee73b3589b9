"""LINE on two CPU threads, beside GRAPE: `python tests/benchmarks/line.py [--data FOLDER]`.

GRAPE is installed into `.peers/grape` on first use.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from measure import ROOT, f1_scores, timed_run
from networks import SHARED, groups_found, labelled, planted

TWO_THREADS = {"threads": 2, "device": "cpu"}
PAPER = {"form": "paper", "order": "second"}


def grape(edges, scratch):
    environment = ROOT / ".peers/grape"
    python, out = environment / "bin/python", scratch / "grape.npz"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "grape==0.2.5"], check=True)
    command = [python, Path(__file__).with_name("grape_line.py"), edges, out]
    subprocess.run(command, env=os.environ | {"RAYON_NUM_THREADS": "2"}, check=True)
    with np.load(out) as saved:
        return saved["vectors"], float(saved["seconds"]), 0


def library(network, **settings):
    vectors, seconds, last = timed_run(network, **TWO_THREADS, **settings)
    return vectors, seconds, last.done


def command_line(edges, scratch):
    """A new process, so that loading numba and the cached kernels counts."""
    out = scratch / "vectors.txt"
    arguments = ["train", edges, "--threads", "2", "--device", "cpu", "--out", out, "--json"]
    process = subprocess.run(
        [sys.executable, "-m", "nodeloom_app", *arguments], capture_output=True, check=True
    )
    report, rows = json.loads(process.stdout), np.loadtxt(out, skiprows=1)
    return rows[np.argsort(rows[:, 0]), 1:], report["seconds"]["train"], report["samples"]


def compare(folder, scratch, repeats):
    network, membership = labelled(folder)
    programs = {
        "GRAPE, first order": lambda: grape(folder / "edges.csv", scratch),
        "default, library": lambda: library(network),
        "default, command line": lambda: command_line(folder / "edges.csv", scratch),
        "paper, second order": lambda: library(network, **PAPER),
        "paper, both orders": lambda: library(network, form="paper"),
    }
    rows = {name: [] for name in programs}
    # In turns, so that a slow minute of the machine hits every program alike.
    for _ in range(repeats):
        for name, program in programs.items():
            vectors, seconds, samples = program()
            rows[name].append((seconds, samples / seconds / 1e6, *f1_scores(vectors, membership)))
    print(f"{folder.name:24}seconds  M samples/s  micro-F1  macro-F1")
    for name, runs in rows.items():
        seconds, rate, micro, macro = np.median(runs, axis=0)
        print(f"{name:24}{seconds:7.2f}{rate:13.1f}{micro:10.3f}{macro:10.3f}", flush=True)


def million():
    network = planted(1_000_000, 5_000_000)
    print(f"{'a million nodes':24}seconds  M samples/s  groups found")
    for name, settings in (("paper, second order", PAPER | {"samples": 3e8}), ("default", {})):
        vectors, seconds, samples = library(network, **settings)
        print(
            f"{name:24}{seconds:7.1f}{samples / seconds / 1e6:13.1f}{groups_found(vectors):10.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    library(planted(100, 400))
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("blogcatalog", "cora"):
            compare(args.data / name, Path(scratch), args.repeats)
    million()


if __name__ == "__main__":
    main()
