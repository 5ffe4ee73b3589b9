"""Compare clusters with known communities, and with Louvain's method on the network itself.

python tests/benchmarks/clusters.py [NAME...] [--seeds N] [--join-isolated]

A name is a labelled network in ../shared/data, or `lfr-N` for an LFR graph of N nodes.
"""

import argparse
from pathlib import Path

import networkx
import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import nodeloom
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.progress import run_to_end

DATA = Path(__file__).parents[3] / "shared" / "data"
LABELLED = sorted(path.parent.name for path in DATA.glob("*/labels.csv"))
MAX_LOUVAIN_NODES = 20_000


def power_law(rng, exponent, low, high, size):
    values = np.arange(low, high + 1)
    chances = values ** -float(exponent)
    return rng.choice(values, size, p=chances / chances.sum())


def lfr(n_nodes, mixing=0.3):
    """Degrees of 8 to 50 with exponent 2.5, in communities of 20 to 100 with exponent 2.

    Edge ends are paired at random, `mixing` of them across the graph and the rest within their
    community. networkx's generator takes quadratic time.
    """
    rng = np.random.default_rng(0)
    sizes = power_law(rng, 2, 20, 100, n_nodes // 20)
    community = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[:n_nodes]
    community = rng.permutation(community)
    degrees = power_law(rng, 2.5, 8, 50, n_nodes)
    n_outer = rng.binomial(degrees, mixing)
    n_inner = np.minimum(degrees - n_outer, np.bincount(community)[community] - 1)
    inner, outer = (rng.permutation(np.repeat(np.arange(n_nodes), n)) for n in (n_inner, n_outer))
    inner = inner[np.argsort(community[inner], stable=True)]
    pairs = np.concatenate([ends[: len(ends) // 2 * 2].reshape(-1, 2) for ends in (inner, outer)])
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).astype(np.int32)
    rows = np.arange(n_nodes, dtype=np.int32)
    classes = Categories(tuple(map(str, range(community.max() + 1))), community)
    nodes = Nodes(rows.astype(str).astype(object), labels=Labels(rows, classes))
    return Network(nodes, Edges(*pairs.T.copy(), np.ones(len(pairs))))


def load(name):
    if name.startswith("lfr-"):
        return lfr(int(name.removeprefix("lfr-")))
    folder = DATA / name
    return nodeloom.read(folder / "edges.csv", labels=folder / "labels.csv")


def nmi(network, codes):
    """Score the nodes that have exactly one class."""
    labels = network.nodes.labels
    single = np.bincount(labels.nodes)[labels.nodes] == 1
    return normalized_mutual_info_score(labels.classes.codes[single], codes[labels.nodes[single]])


def louvain(network, seed, join_isolated):
    graph = networkx.empty_graph(network.n_nodes)
    graph.add_edges_from(zip(*(ends.tolist() for ends in network.links.ends), strict=True))
    codes = np.empty(network.n_nodes, int)
    for code, members in enumerate(networkx.community.louvain_communities(graph, seed=seed)):
        codes[list(members)] = code
    if join_isolated:
        isolated = [node for node in graph if set(graph[node]) <= {node}]
        codes[isolated] = codes[isolated[:1]]
        codes = np.unique(codes, return_inverse=True)[1]
    return codes


def clusters(network, seed):
    """Return the default level, from LINE with its defaults. Neither step reads labels."""
    embedding = nodeloom.embed(network, model="line", seed=seed)
    hierarchy = run_to_end(embedding.find_hierarchy(1.0, usable_cores()))
    return hierarchy.codes[hierarchy.level]


def summary(network, partitions):
    """Give the mean NMI with its standard deviation, and the mean number of clusters."""
    scores = [nmi(network, codes) for codes in partitions]
    n_clusters = np.mean([codes.max() + 1 for codes in partitions])
    return f"{np.mean(scores):.3f} ± {np.std(scores):.3f} ({n_clusters:,.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["lfr-20000", "lfr-200000", *LABELLED])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--join-isolated", action="store_true", help="make one of Louvain's lone nodes, as we do"
    )
    args = parser.parse_args()
    print("| Network | Classes | Clusters | Louvain on the network |")
    for name in args.names:
        network, seeds = load(name), range(args.seeds)
        ours, theirs = summary(network, [clusters(network, seed) for seed in seeds]), "not run"
        if network.n_nodes <= MAX_LOUVAIN_NODES:
            theirs = summary(
                network, [louvain(network, seed, args.join_isolated) for seed in seeds]
            )
        n_classes = len(network.nodes.labels.classes.names)
        print(f"| {name} | {n_classes:,} | {ours} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
