"""Accuracy of the models for labelling, beside the baselines, on the public networks.

Usage: python tests/benchmarks/labels.py [--models MODEL...] [--repeats N] [NETWORK...]
"""

import argparse
from pathlib import Path

import nodeloom
from nodeloom.evaluation.given_nodes import with_test_nodes

DATA = Path(__file__).parents[3] / "shared" / "data"
# Each network's protocol. `cora-words` has its public split.
PROTOCOLS = {
    "cora": {},
    "citeseer": {},
    "wiki": {},
    "cora-words": {},
    "wisconsin": {"shares": [0.6]},
    "europe-airports": {"shares": [0.8]},
    "lastfm-asia": {"per_class": 20},
    "blogcatalog": {"shares": [0.5]},
}


def evaluate(name, models, repeats):
    folder, protocol = DATA / name, PROTOCOLS[name] | {"repeats": repeats}
    files = [path for path in (folder / "edges.csv", folder / "words.csv") if path.exists()]
    if (folder / "test.csv").exists():
        network = nodeloom.read(files, labels=folder / "known.csv")
        network, rows = with_test_nodes(network, folder / "test.csv")
        protocol = {"test": list(network.nodes.ids[rows])}
    else:
        network = nodeloom.read(files, labels=folder / "labels.csv")
    suited = [model for model in models if files[1:] or model not in ("sgc", "tadw")]
    return nodeloom.classify(network, {model: {"threads": 1} for model in suited}, **protocol)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(PROTOCOLS))
    parser.add_argument("--models", nargs="+", default=["stack", "sgc", "roles", "line", "mmdw"])
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    for name in args.networks:
        result = evaluate(name, args.models, args.repeats)
        for model in result.models:
            cells = (100 * result.outcome(model, share).mean.micro_f1 for share in result.shares)
            print(f"{name:16} {model:18}", " / ".join(f"{cell:.1f}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
