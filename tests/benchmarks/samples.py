"""How LINE's quality depends on the samples for each node and order, in dense networks."""

import numpy as np

import inputs
from measure import f1_scores
from networks import labelled, network_of
from nodeloom import embed

PER_NODE = 25, 50, 100, 200, 400, 800
N_NODES, DEGREE = 40_000, 100


def planted(n_groups, within):
    """Return a network, and a function that gives the share of nodes nearest to their own group."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(N_NODES, size=(2, N_NODES * DEGREE // 2))
    targets += (sources % n_groups - targets % n_groups) * (rng.random(len(sources)) < within)

    def quality(vectors):
        cosines = vectors[:2000] @ vectors.T
        np.fill_diagonal(cosines, -np.inf)
        return np.mean((cosines.argmax(axis=1) - np.arange(2000)) % n_groups == 0)

    return network_of(np.c_[sources, targets], n_nodes=N_NODES), quality


def main():
    blogs, membership = labelled(inputs.DATA / "blogcatalog")
    cases = {
        "BlogCatalog, micro-F1": (blogs, lambda vectors: f1_scores(vectors, membership)[0]),
        "20 groups, 80% within": planted(20, 0.8),
        "400 groups, 30% within": planted(400, 0.3),
    }
    print("Samples a node", *PER_NODE, sep=" | ")
    for name, (network, quality) in cases.items():
        runs = (embed(network, samples=2 * n * network.n_nodes, threads=1) for n in PER_NODE)
        print(name, *(f"{quality(run.vectors):.3f}" for run in runs), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
