"""Node classification on two CPU threads: `python tests/benchmarks/classify.py [PART...]`."""

import argparse
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import measure
from labelling import with_labels
from networks import SHARED, labelled, planted
from nodeloom.evaluation.classify import Candidate, classify
from nodeloom.evaluation.splits import Protocol, with_known_labels
from nodeloom.network.network import Categories, Labels
from nodeloom.training.stages import finish

TWO_THREADS = {"threads": 2, "device": "cpu"}
PAPER = TWO_THREADS | {"form": "paper", "dim": 200}
CANDIDATES = [
    Candidate("mmdw", TWO_THREADS),
    Candidate("mmdw", PAPER, name="mmdw, paper's form"),
    Candidate("mfdw", TWO_THREADS),
    Candidate("mfdw", PAPER, name="mfdw, paper's form"),
]


def timed(network, candidates, protocol):
    started = time.perf_counter()
    return finish(classify(network, candidates, protocol)), time.perf_counter() - started


def paper(data):
    """The networks of MMDW's paper, at 10, 50 and 90% of labels known."""
    accuracies, seconds = {}, []
    for name in ("cora", "citeseer", "wiki"):
        network = with_labels(*labelled(data / name))
        seconds.append(measure.timed_run(network, model="mmdw", **TWO_THREADS)[1])
        for outcome in finish(classify(network, CANDIDATES)).outcomes:
            accuracies.setdefault(outcome.model, []).append(100 * outcome.mean.accuracy)
    print(f"{'accuracy':20}{'Cora':>18}{'Citeseer':>18}{'Wiki':>18}{'mean':>7}")
    for model, values in accuracies.items():
        print(f"{model:20}{''.join(f'{value:6.1f}' for value in values)}{np.mean(values):7.1f}")
    print("seconds for a fit of MMDW with every label known:", np.round(seconds, 2))


def blogcatalog(data):
    network = with_labels(*labelled(data / "blogcatalog"))
    result, _ = timed(network, CANDIDATES[::2], Protocol([0.5]))
    print(f"{'BlogCatalog, 50%':20}micro-F1  macro-F1")
    for outcome in result.outcomes:
        print(f"{outcome.model:20}{outcome.mean.micro_f1:8.3f}{outcome.mean.macro_f1:10.3f}")
    vectors, seconds, _ = measure.timed_run(network, model="mmdw", **TWO_THREADS)
    print(f"a fit of MMDW: {seconds:.1f} s")
    _, seconds = timed(network, [Candidate("mfdw", TWO_THREADS, vectors)], Protocol())
    print(f"15 splits with given vectors, and the baselines: {seconds:.1f} s")


def million(_):
    """Twenty planted groups, a tenth of the nodes labelled. Run it alone to see its own memory."""
    network, rows = planted(1_000_000, 5_000_000), np.arange(1_000_000, dtype=np.int32)
    labels = Labels(rows, Categories(tuple(map(str, range(20))), rows % 20))
    network = replace(network, nodes=replace(network.nodes, labels=labels))
    seen = with_known_labels(network, rows[:100_000])
    vectors, seconds, _ = measure.timed_run(seen, model="mmdw", **TWO_THREADS)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gibibytes = peak / 2 ** (30 if sys.platform == "darwin" else 20)
    print(f"a million nodes: MMDW takes {seconds:.0f} s and {gibibytes:.1f} GiB", flush=True)
    # Vectors are taken as given from an unsupervised model only. These saw no test label either.
    given = Candidate("mfdw", TWO_THREADS, vectors, name="mmdw")
    result, seconds = timed(network, [given], Protocol(test=rows[100_000:]))
    print(f"one split: {seconds:.1f} s,", {o.model: o.mean.accuracy for o in result.outcomes})


def main():
    parts = {part.__name__: part for part in (paper, blogcatalog, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args.data)


if __name__ == "__main__":
    main()
