"""The figures of docs/metapaths.md: seconds to train, and Hits@10 on Yelp."""

import numpy as np

from measure import timed_run
from networks import SHARED
from nodeloom import read
from nodeloom.evaluation.links import Candidate, LinkProtocol, evaluate_links
from nodeloom.training.stages import finish
from nodeloom.warm_up import warm_up_training

RELATIONS = "friend", "listed_under", "reviews"
RUNS = {
    "DeepWalk": ("deepwalk", {}),
    "PTE": ("pte", {}),
    "PTE, form=paper": ("pte", {"form": "paper"}),
    "metapath2vec": ("metapath2vec", {}),
    "metapath2vec, form=paper": ("metapath2vec", {"form": "paper"}),
}


def main():
    warm_up_training()
    network, test = (read(SHARED / "data/yelp" / name) for name in ("train.csv", "test.csv"))
    candidates, seconds = [], {"degree": 0}
    for name, (model, settings) in RUNS.items():
        settings = settings | {"dim": 64, "threads": 2, "device": "cpu"}
        _, seconds[name], _ = timed_run(network, model=model, **settings)
        candidates.append(Candidate(model, settings, name=name))
    results = finish(evaluate_links(network, candidates, LinkProtocol(test=test)))
    for name in results.models:
        hits = [results.value(name, relation) for relation in RELATIONS]
        print(name, f"{seconds[name]:.1f}", *(f"{each:.3f}" for each in (*hits, np.mean(hits))))


if __name__ == "__main__":
    main()
