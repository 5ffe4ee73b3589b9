"""How much label review saves. `python tests/benchmarks/review.py [NETWORK...]`

A third of the nodes is set aside, and never asked about. From no labels, the queue's questions are
answered five at a time, and the accuracy on that third is set beside that of random labels. Then
5% of all labels are changed at random, to see how many of the first doubts are among those.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import nodeloom
from nodeloom.classification import linear
from nodeloom.explore.review import LabelReview
from nodeloom.models.labels import membership_matrix
from nodeloom.utils.progress import run_to_end

DATA = Path(__file__).resolve().parents[3] / "shared/data"
N_SEEDS, N_DRAWS, BATCH = 5, 5, 5


def with_labels(embedding, labels):
    network = embedding.network
    return replace(embedding, network=replace(network, nodes=replace(network.nodes, labels=labels)))


def accuracy(embedding, known, test):
    vectors, nodes = embedding.vectors, embedding.network.nodes
    membership = membership_matrix(nodes)
    weights = run_to_end(linear.fit(vectors, membership, np.array(known), linear.SVM))
    return membership[test, run_to_end(linear.scores(vectors, test, weights)).argmax(1)].mean()


def follow_queue(embedding, pool, n_labels):
    labels, known = embedding.network.nodes.labels, []
    among = np.isin(np.arange(len(embedding.vectors)), pool)
    while len(known) < n_labels:
        seen = with_labels(embedding, labels.subset(np.isin(labels.nodes, known)))
        known += [q.node for q in run_to_end(LabelReview(seen, among).unlabelled(BATCH, None))]
    return known


def planted_among_doubts(embedding, rng):
    labels = embedding.network.nodes.labels
    codes, n_classes = labels.classes.codes.copy(), len(labels.classes.names)
    wrong = rng.permutation(len(codes))[: len(codes) // 20]
    codes[wrong] = (codes[wrong] + rng.integers(1, n_classes, len(wrong))) % n_classes
    noisy = with_labels(embedding, replace(labels, classes=replace(labels.classes, codes=codes)))
    doubts = run_to_end(LabelReview(noisy).doubtful(50))
    return np.isin([question.node for question in doubts], labels.nodes[wrong]).mean()


def main(names):
    print("network       random 100  random 200  queue 100  planted among 50 doubts")
    for name in names:
        network = nodeloom.read(DATA / name / "edges.csv", DATA / name / "labels.csv")
        embedding, rows = nodeloom.embed(network, threads=1), []
        for rng in map(np.random.default_rng, range(N_SEEDS)):
            nodes = rng.permutation(network.nodes.labels.nodes)
            test, pool = np.split(nodes, [len(nodes) // 3])
            draws = [rng.permutation(pool) for _ in range(N_DRAWS)]
            random = [
                np.mean([accuracy(embedding, d[:n], test) for d in draws]) for n in (100, 200)
            ]
            queue = accuracy(embedding, follow_queue(embedding, pool, 100), test)
            rows.append([*random, queue, planted_among_doubts(embedding, rng)])
        print(f"{name:12}" + "".join(f"{value:12.1%}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["cora", "lastfm-asia"])
