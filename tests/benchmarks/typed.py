"""The tuple models on two CPU threads: `python tests/benchmarks/typed.py PART... [--data FOLDER]`.

The folder holds `train.csv` and `test.csv`. For the part `pykeen`, PyKEEN is installed into
`.peers/pykeen` on first use; it borrows this environment's torch.
"""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import cdist

from measure import ROOT, timed_run
from networks import SHARED, planted
from prepared import typed

DIM = 64
RELATIONS = "friend", "listed_under", "reviews"
PARTS = {
    "default": {},
    "no degree term": {"degree_term": 0},
    "uniform negatives": {"popularity": 0},
    "negatives of any type": {"negative_types": "any"},
    "negatives at one end": {"negative_ends": "target"},
    "no projection": {"projection": "none"},
    "relations by edges": {"relation_sampling": "edges"},
    "relations by loss": {"relation_sampling": "loss"},
    "weights ignored": {"weights": "ignore"},
    "weights on distances": {"weights": "distance"},
    "no regularisation": {"regularisation": 0},
    "hinge": {"loss": "hinge"},
    "paper": {"form": "paper"},
    "paper, degree term": {"form": "paper", "degree_term": 0.2},
    "paper, uniform negatives": {"form": "paper", "popularity": 0},
}


class Bench:
    def __init__(self, folder, threads):
        from nodeloom import read
        from nodeloom.evaluation.links import LinkProtocol

        self.network, self._threads = read(folder / "train.csv"), threads
        self._protocol = LinkProtocol(test=read(folder / "test.csv"))
        print(f"{'Hits@10':26}seconds  edges/s  {'  '.join(RELATIONS)}   mean")

    def row(self, title, model, **settings):
        from nodeloom import Run

        started = time.perf_counter()
        run = Run(self.network, model, dim=DIM, threads=self._threads, device="cpu", **settings)
        *_, last = run.train()
        record, seconds = run.record(), time.perf_counter() - started
        results = self.evaluated(record)
        self.show(title, seconds, last.done / seconds, results)
        return record, results

    def evaluated(self, record):
        from nodeloom.evaluation.links import Candidate, evaluate_links
        from nodeloom.training.stages import finish

        candidate = Candidate(record.model, name="model", record=record)
        return finish(evaluate_links(self.network, [candidate], self._protocol))

    def show(self, title, seconds, rate, results, name="model"):
        hits = [results.value(name, relation) for relation in RELATIONS]
        figures = "".join(f"{each:10.3f}" for each in (*hits, np.mean(hits)))
        print(f"{title:26}{seconds:7.1f}{rate:9.0f}{figures}", flush=True)


class PeerScorer:
    """PyKEEN's TransE, which measures by the L1 norm."""

    def __init__(self, saved):
        self._vectors, self._translations = saved["vectors"], saved["translations"]

    def pairs(self, sources, targets, relation):
        apart = self._vectors[sources] + self._translations[relation] - self._vectors[targets]
        return -np.abs(apart).sum(axis=1)

    def table(self, sources, targets, relation):
        moved = self._vectors[sources] + self._translations[relation]
        return -cdist(moved, self._vectors[targets], "cityblock")


def run_pykeen(network, scratch):
    environment = ROOT / ".peers/pykeen"
    python = environment / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        packages = next(environment.glob("lib/*/site-packages"))
        (packages / "shared.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "-q", "pykeen==1.11.1"], check=True)
    given, out, edges = scratch / "triples.npz", scratch / "pykeen.npz", network.links
    triples = np.c_[edges.sources, edges.codes, edges.targets]
    np.savez(given, triples=triples, n_nodes=network.n_nodes, dim=DIM)
    subprocess.run([python, Path(__file__).with_name("pykeen_typed.py"), given, out], check=True)
    with np.load(out) as saved:
        return dict(saved)


def pykeen(bench):
    from nodeloom.models.registry import MODELS

    with tempfile.TemporaryDirectory() as scratch:
        peer = run_pykeen(bench.network, Path(scratch))
    bench.row("transe, 2 epochs", "transe", epochs=2)
    record, results = bench.row("transe", "transe")
    # Our run's record carries the peer's scores through the same evaluation.
    with patch.dict(MODELS, transe=replace(MODELS["transe"], scorer=lambda _: PeerScorer(peer))):
        bench.show("PyKEEN TransE", peer["seconds"], peer["rate"], bench.evaluated(record))
    print(f"{'PyKEEN TransR':33}{peer['transr_rate']:9.0f}")
    for model in ("pme", "transr"):
        bench.row(model, model)
    bench.show("degree", 0, 0, results, "degree")


def parts(bench):
    for title, settings in PARTS.items():
        bench.row(title, "pme", **settings)


def rivals(bench, form):
    for model in ("transe", "transh", "transr", "eoe", "heer"):
        bench.row(f"{model}, {form}", model, form=form)


def scale(threads):
    from nodeloom import Run

    print(f"{'nodes':>9}  relations  edges/s  seconds for 5 M pairs")
    for n_nodes, n_relations in ((10_000, 5), (10_000, 200), (1_000_000, 5), (1_000_000, 200)):
        network = typed(planted(n_nodes, 1_000_000), n_relations)
        run = Run(network, "pme", dim=DIM, threads=threads, device="cpu", epochs=1)
        *_, last = run.train()
        trained = run.record().trained(network)
        pairs = np.random.default_rng(0).integers(n_nodes, size=(2, 5_000_000))
        started = time.perf_counter()
        run.model.scorer(trained).pairs(*pairs, 0)
        print(f"{n_nodes:9}{n_relations:11}{last.rate:9.0f}{time.perf_counter() - started:9.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="+", choices=["pykeen", "parts", "rivals", "paper", "scale"])
    parser.add_argument("--data", type=Path, default=SHARED / "data/yelp")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    # So that no row pays for loading torch.
    timed_run(planted(100, 400), model="pme")
    for part in args.part:
        if part == "scale":
            scale(args.threads)
        elif part == "pykeen":
            pykeen(Bench(args.data, args.threads))
        elif part == "parts":
            parts(Bench(args.data, args.threads))
        else:
            rivals(Bench(args.data, args.threads), "paper" if part == "paper" else "improved")


if __name__ == "__main__":
    main()
