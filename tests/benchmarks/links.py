"""Link prediction on two CPU threads: `python tests/benchmarks/links.py [PART...]`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import measure
import nodeloom
from networks import SHARED

SETTINGS = {"dim": 64, "threads": 2, "device": "cpu"}


def trained(source, model):
    project = nodeloom.Project(nodeloom.read(source))
    run = nodeloom.Run(project.network, model, **SETTINGS)
    list(run.train())
    project.add(run)
    return project


def command(*words):
    """Return the seconds that a whole command takes."""
    folders = os.pathsep.join(str(measure.ROOT / each) for each in ("core", "app", "resources"))
    line = [sys.executable, "-m", "nodeloom_app", *map(str, words)]
    started = time.perf_counter()
    subprocess.run(line, env=os.environ | {"PYTHONPATH": folders}, check=True, capture_output=True)
    return time.perf_counter() - started


def show(title, result, relations):
    for relation in relations:
        for model in result.models:
            values = (result.value(model, relation, each) for each in ("hits@10", "mrr", "auc"))
            print(f"{title:12}{relation:14}{model:8}", *(f"{value:8.3f}" for value in values))


def quality(data, model):
    print(f"{'':34}  Hits@10      MRR      AUC")
    for name in ("cora", "blogcatalog"):
        show(name, nodeloom.evaluate_links(data / name / "edges.csv", {model: SETTINGS}), ["link"])
    project = trained(data / "yelp/train.csv", model)
    result = nodeloom.evaluate_links(project, test=data / "yelp/test.csv")
    show("yelp", result, ["friend", "listed_under", "reviews"])


def speed(data, model):
    project, test = trained(data / "yelp/train.csv", model), data / "yelp/test.csv"
    names, seconds = project.network.nodes.names(), []
    for node in ["user:1", *np.random.default_rng(0).choice(names, 50)]:
        started = time.perf_counter()
        project.predict(node)
        seconds.append(1000 * (time.perf_counter() - started))
    print(f"one node, every relation: {seconds[0]:.0f} ms, then {np.median(seconds[1:]):.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        saved, candidates, out = (Path(folder, each) for each in ("p.nodeloom", "c.csv", "o.csv"))
        project.save(saved)
        rows = pl.read_csv(test).sample(5_000_000, with_replacement=True, shuffle=True, seed=0)
        rows.with_columns(pl.col("target").shuffle(0).over("relation")).write_csv(candidates)
        del rows
        print(f"evaluate: {command('evaluate', saved, '--task', 'links', '--test', test):.1f} s")
        print(f"score 5 M rows: {command('score', saved, candidates, '--out', out):.1f} s")
        print(f"predict --all: {command('predict', saved, '--all', '--out', out):.1f} s")


def relations(_, model):
    """The same random edges between 30,000 nodes, dealt out to few relations and to many."""
    rng = np.random.default_rng(0)
    heads, tails = rng.integers(30_000, size=(2, 400_000))
    for n_relations in (5, 200):
        kinds = rng.integers(n_relations, size=len(heads))
        frame = pl.DataFrame({"head": heads, "relation": kinds, "tail": tails})
        project, test = trained(frame[:320_000], model), nodeloom.read(frame[320_000:])
        started = time.perf_counter()
        n_tested = sum(nodeloom.evaluate_links(project, test=test).tested.values())
        evaluated = time.perf_counter()
        project.predict(heads[0], "0")
        print(
            f"{n_relations} relations: {n_tested:,} test edges in {evaluated - started:.1f} s, "
            f"a first prediction in {1000 * (time.perf_counter() - evaluated):.0f} ms"
        )


def main():
    parts = {part.__name__: part for part in (quality, speed, relations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--model", default="line")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args.data, args.model)


if __name__ == "__main__":
    main()
