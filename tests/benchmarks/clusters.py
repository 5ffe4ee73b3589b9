"""Compare clusters with known communities, and with Louvain's method on the network itself.

python tests/benchmarks/clusters.py [NAME...] [--vectors FOLDER]

A name is a labelled network in ../shared/data, or `lfr-N` for an LFR graph of N nodes.
"""

import argparse
import time
from pathlib import Path

import networkx
import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import nodeloom
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes

DATA = Path(__file__).parents[3] / "shared" / "data"
LABELLED = "cora citeseer wiki lastfm-asia blogcatalog wisconsin europe-airports".split()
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


def load(name, folder):
    """Return the network, and its vectors from LINE with its defaults, which reads no labels."""
    if name.startswith("lfr-"):
        network = lfr(int(name.removeprefix("lfr-")))
    else:
        network = nodeloom.read(DATA / name / "edges.csv", labels=DATA / name / "labels.csv")
    path = folder and folder / f"{name}.npy"
    if path and path.exists():
        return network, np.load(path)
    vectors = nodeloom.embed(network, model="line").vectors
    if path:
        np.save(path, vectors)
    return network, vectors


def nmi(network, codes):
    """Score the nodes that have exactly one class."""
    labels = network.nodes.labels
    single = np.bincount(labels.nodes)[labels.nodes] == 1
    return normalized_mutual_info_score(labels.classes.codes[single], codes[labels.nodes[single]])


def louvain(network, seed):
    graph = networkx.empty_graph(network.n_nodes)
    graph.add_edges_from(zip(*(ends.tolist() for ends in network.links.ends), strict=True))
    codes = np.empty(network.n_nodes, int)
    for code, members in enumerate(networkx.community.louvain_communities(graph, seed=seed)):
        codes[list(members)] = code
    return codes
