"""How long one node's ranked links and their evidence take in a large network with hubs.

python tests/benchmarks/ranker.py [NODES]

The vectors are random, since the time does not depend on them. Times are CPU seconds.
"""

import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from networks import network_of, planted_pairs
from nodeloom.link_prediction.edges import LinkPredictor
from nodeloom.link_prediction.predictor import make_scorer
from nodeloom.link_prediction.ranker import Fold, hide_links, learn_ranker, with_ranker
from nodeloom.models.evidence import evidence_of
from nodeloom.network.adjacency import degrees
from nodeloom.utils.progress import run_to_end


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def main(n_nodes):
    rng = np.random.default_rng(0)
    pairs = planted_pairs(n_nodes, 5 * n_nodes, n_groups=n_nodes // 500)
    # A fifth of the edges lead to hubs, whose degrees follow a power law.
    pairs[:n_nodes, 1] = n_nodes * rng.random(n_nodes) ** 6
    network, hidden = hide_links(network_of(pairs, n_nodes=n_nodes), 0.1, 0)
    vectors = rng.standard_normal((n_nodes, 128), np.float32)
    plain = make_scorer(network, vectors, None, {})
    weights, seconds = timed(run_to_end, learn_ranker([Fold(network, vectors, plain, hidden)]))
    print(f"Learning, with the index of paths: {seconds:.1f} s")
    scorer = with_ranker(network, vectors, plain, weights)
    predictor = LinkPredictor(network, scorer, evidence_of(network, None))
    print(f"First node: {timed(predictor.top_links, 1, 0)[1]:.2f} s")
    for title, nodes in (("Random nodes", rng.integers(n_nodes, size=20)), ("Hubs", range(5))):
        links, reasons = [], []
        for node in nodes:
            (others, _), seconds = timed(predictor.top_links, node, 0)
            links.append(seconds)
            reasons.append(sum(timed(predictor.explain, node, other, 0)[1] for other in others))
        print(
            f"{title}, degree up to {degrees(network)[nodes].max():,}: median "
            f"{np.median(links):.3f} s, at most {max(links):.3f} s; evidence {max(reasons):.3f} s"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
