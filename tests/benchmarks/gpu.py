"""The models on the GPU and on the CPU: `python tests/benchmarks/gpu.py [--data FOLDER]`.

Needs only numpy, scipy, numba, torch, scikit-learn and pydantic.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from measure import f1_scores, timed_run
from networks import SHARED, groups_found, labelled, planted

MODELS = {
    "LINE": {},
    "DeepWalk": {"model": "deepwalk"},
    "DeepWalk, hierarchical softmax": {"model": "deepwalk", "negatives": 0},
    "node2vec": {"model": "node2vec", "p": 0.25, "q": 0.25},
    "MFDW": {"model": "mfdw"},
}
AT_A_MILLION = ("LINE", "DeepWalk", "MFDW")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    args = parser.parse_args()

    tiny = planted(100, 400)
    started = time.perf_counter()
    from nodeloom.training import skipgram_torch
    from nodeloom.training.devices import choose_device

    device = choose_device("auto", 1)
    if device.kind == "cpu":
        parser.exit(1, "There is no GPU.\n")
    timed_run(tiny, model="mfdw")
    print(f"{device.title}: imports and a tiny run take {time.perf_counter() - started:.1f} s")
    for settings in MODELS.values():
        for kind in ("cpu", device.kind):
            timed_run(tiny, device=kind, **settings)

    def without_triton(network, **settings):
        with patch.object(skipgram_torch, "fastest_update", lambda *_: skipgram_torch.update):
            return timed_run(network, **settings)

    def show(title, network, membership, program, **settings):
        vectors, seconds, last = program(network, **settings)
        found = groups_found(vectors) if membership is None else f1_scores(vectors, membership)[0]
        print(f"{title:44}{seconds:7.2f}{last.seconds:13.2f}{found:9.3f}", flush=True)

    networks = {name: labelled(args.data / name) for name in ("cora", "blogcatalog")}
    networks["a million nodes"] = planted(1_000_000, 5_000_000), None
    for title, (network, membership) in networks.items():
        print(f"{title:44}seconds  in the loop  quality")
        run = partial(show, network=network, membership=membership)
        for name in MODELS if membership is not None else AT_A_MILLION:
            run(f"{name}, GPU", program=timed_run, **MODELS[name])
        run("LINE, GPU without Triton", program=without_triton)
        for name in MODELS if membership is not None else AT_A_MILLION:
            run(f"{name}, CPU", program=timed_run, device="cpu", **MODELS[name])


if __name__ == "__main__":
    main()
