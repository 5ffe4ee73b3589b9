"""Opening 5 M edges among a million nodes, beside networkx: `python tests/benchmarks/reading.py`.

Each reader runs as a whole process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

NETWORKX = """
import sys, networkx
file = open(sys.argv[1], "rb")
next(file)
networkx.read_edgelist(file, delimiter=",", data=[("weight", float)])
"""


def measure(*arguments):
    """Return the seconds and the peak GiB of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def write_tables(folder):
    edges = pl.DataFrame(
        np.random.default_rng(0).integers(1_000_000, size=(5_000_000, 2)), ["source", "target"]
    )
    scrambled = (pl.all() * 2_654_435_761 % 10**10).cast(pl.String)
    weights = np.random.default_rng(0).random(len(edges)).round(3)
    edges.write_csv(folder / "integer ids.csv")
    edges.select(scrambled.str.replace("^", "user_")).write_csv(folder / "text ids.csv")
    edges.with_columns(weight=weights).write_csv(folder / "weights.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="leave networkx out")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        return write_tables(args.write)
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, since a child's peak memory starts at its parent's.
        measure(__file__, "--write", scratch)
        print(f"{'':18}seconds   GiB  networkx: seconds   GiB")
        for path in sorted(Path(scratch).iterdir()):
            runs = [measure("-m", "nodeloom_app", "info", path, "--json") for _ in range(3)]
            line = "{:18}{:7.2f}{:6.2f}".format(path.stem, *np.median(runs, axis=0))
            peer = "" if args.no_peer else "{:19.1f}{:6.2f}".format(*measure("-c", NETWORKX, path))
            print(line + peer, flush=True)
    return None


if __name__ == "__main__":
    main()
