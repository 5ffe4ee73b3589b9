"""LINE on the GPU beside the same machine's CPU: `python tests/benchmarks/gpu.py [--data FOLDER]`.

Needs only numpy, scipy, numba, torch, scikit-learn and pydantic.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from measure import f1_scores, timed_run
from networks import SHARED, groups_found, labelled, planted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    args = parser.parse_args()

    timed_run(planted(100, 400), device="cpu")
    started = time.perf_counter()
    from nodeloom.training import skipgram_torch
    from nodeloom.training.devices import choose_device

    device = choose_device("auto", 1)
    if device.kind == "cpu":
        parser.exit(1, "There is no GPU.\n")
    timed_run(planted(100, 400))
    print(f"{device.title}: imports and a tiny run take {time.perf_counter() - started:.1f} s")
    timed_run(planted(100, 400), form="paper", order="second")

    def without_triton(network):
        with patch.object(skipgram_torch, "fastest_update", lambda *_: skipgram_torch.update):
            return timed_run(network)

    programs = {
        "CPU, all cores": partial(timed_run, device="cpu"),
        "GPU": timed_run,
        "GPU without Triton": without_triton,
        "GPU, paper, second order": partial(timed_run, form="paper", order="second"),
    }
    networks = {name: labelled(args.data / name) for name in ("cora", "blogcatalog")}
    networks["a million nodes"] = planted(1_000_000, 5_000_000), None
    for title, (network, membership) in networks.items():
        print(f"{title:26}seconds  M samples/s in the loop  quality")
        for name, program in programs.items():
            vectors, seconds, last = program(network)
            quality = (
                groups_found(vectors) if membership is None else f1_scores(vectors, membership)[0]
            )
            print(f"{name:26}{seconds:7.2f}{last.rate / 1e6:25.1f}{quality:9.3f}", flush=True)


if __name__ == "__main__":
    main()
