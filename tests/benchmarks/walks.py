"""DeepWalk and node2vec beside PecanPy, and new nodes: `python tests/benchmarks/walks.py [PART]`.

All on two CPU threads. PecanPy is installed into `.peers/pecanpy` on first use.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from measure import ROOT, f1_scores, timed_run
from networks import SHARED, labelled, network_of
from prepared import trained_model

TWO_THREADS = {"threads": 2, "device": "cpu"}
DEEPWALK = {"model": "deepwalk"}
NODE2VEC = {"model": "node2vec", "p": 0.25, "q": 0.25}
VARIANTS = {
    "DeepWalk, hierarchical": DEEPWALK | {"negatives": 0},
    "DeepWalk, paper": DEEPWALK | {"form": "paper"},
    "node2vec, paper": NODE2VEC | {"form": "paper"},
}
HEADER = "seconds  micro-F1  macro-F1"


def pecanpy(edges, p, q):
    environment = ROOT / ".peers/pecanpy"
    python = environment / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [python, "-m", "pip", "install", "-q", "pecanpy==2.0.9", "numpy<2"]
        subprocess.run(install, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "pecanpy.npz"
        command = [python, Path(__file__).with_name("pecanpy_walks.py"), edges, out, str(p), str(q)]
        subprocess.run(command, env=os.environ | {"NUMBA_NUM_THREADS": "2"}, check=True)
        with np.load(out) as saved:
            return saved["vectors"], float(saved["seconds"])


def report(name, runs, membership):
    """Print the medians over `runs` of vectors and seconds."""
    rows = [(seconds, *f1_scores(vectors, membership)) for vectors, seconds, *_ in runs]
    seconds, micro, macro = np.median(rows, axis=0)
    print(f"{name:26}{seconds:7.2f}{micro:10.3f}{macro:10.3f}", flush=True)


def peer(data, repeats):
    folder = data / "blogcatalog"
    network, membership = labelled(folder)
    print(f"{folder.name:26}{HEADER}")
    for name, settings in (("DeepWalk", DEEPWALK), ("node2vec", NODE2VEC)):
        run = pecanpy(folder / "edges.csv", settings.get("p", 1), settings.get("q", 1))
        report(f"{name}, PecanPy", [run], membership)
        runs = [timed_run(network, **TWO_THREADS, **settings, seed=seed) for seed in range(repeats)]
        report(name, runs, membership)


def variants(data, _):
    network, membership = labelled(data / "blogcatalog")
    print(f"{'blogcatalog':26}{HEADER}")
    for name, settings in VARIANTS.items():
        report(name, [timed_run(network, **TWO_THREADS, **settings)], membership)


def added_afterwards(network, classes, seed, **settings):
    """Hold a tenth of the nodes back; return the accuracy on them, and the seconds to add them."""
    rows = np.random.default_rng(seed).permutation(network.n_nodes)
    n_old, classes = network.n_nodes * 9 // 10, classes[np.argsort(rows)]
    pairs = rows[np.c_[network.links.sources, network.links.targets]]
    old = network_of(pairs[pairs.max(axis=1) < n_old], n_nodes=n_old)
    training = trained_model(old, **settings, seed=seed, threads=2)
    known, grown = training.snapshot().vectors(2), network_of(pairs, n_nodes=network.n_nodes)
    started = time.perf_counter()
    new = training.add_nodes(grown)
    seconds = time.perf_counter() - started
    assert np.array_equal(training.snapshot().vectors(2), known)
    classifier = LinearSVC().fit(normalize(known), classes[:n_old])
    return classifier.score(normalize(new), classes[n_old:]), seconds


def new_nodes(data, repeats):
    network, membership = labelled(data / "cora")
    programs = {
        "LINE": {"model": "line"},
        "LINE, paper": {"model": "line", "form": "paper"},
        "DeepWalk": DEEPWALK,
        "DeepWalk, hierarchical": VARIANTS["DeepWalk, hierarchical"],
        "node2vec": NODE2VEC,
    }
    print(f"{'cora, a tenth added':26}accuracy  seconds")
    for name, settings in programs.items():
        classes = membership.argmax(axis=1)
        runs = [added_afterwards(network, classes, seed, **settings) for seed in range(repeats)]
        accuracy, seconds = np.mean(runs, axis=0)
        print(f"{name:26}{accuracy:8.3f}{seconds:9.2f}", flush=True)


def main():
    from nodeloom.warm_up import warm_up_training

    parts = {part.__name__: part for part in (peer, variants, new_nodes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all of them")
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warm_up_training()
    for name in [args.part] if args.part else parts:
        parts[name](args.data, args.repeats)


if __name__ == "__main__":
    main()
