"""How the torch engines use CPU threads.

Most operations of a step are too short for torch to share out well. So each thread runs a lane of
whole batches, and all lanes change the same parameters without waiting for each other.
"""

from collections.abc import Callable

import torch
from torch import Tensor

# Gives `matmul` its way for tensors.
import nodeloom.training.products_torch  # noqa: F401
from nodeloom.blas import blas_threads
from nodeloom.training.backend_torch import TorchBackend
from nodeloom.training.devices import Device
from nodeloom.training.threads import on_threads

# Between operations a lane holds the GIL, which leaves no room for more.
_MOST_LANES = 8


class Lanes:
    """Lanes miss each other's latest changes, so `most_lanes` must be only part of an epoch.

    Threads that get no lane help with the operations of others, up to `most_threads` in each.
    """

    def __init__(self, device: Device, most_lanes: int, most_threads: int, n_rows: int) -> None:
        most = min(most_lanes, _MOST_LANES) if device.kind == "cpu" else 1
        self.count, self._n_rows = max(min(device.threads, most), 1), n_rows
        self.backend = TorchBackend(device.kind, min(device.threads // self.count, most_threads))

    def run(self, ticks: range, step: Callable[[int, int], Tensor]) -> Tensor:
        """Call `step(tick, lane)` for each tick in each lane, and add up what it returns."""

        def work(lane: int) -> Tensor:
            total = step(ticks[0], lane)
            for tick in ticks[1:]:
                total += step(tick, lane)
            return total

        with self.backend.working(self._n_rows), blas_threads(1), torch.enable_grad():
            return torch.stack(on_threads(work, self.count)).sum(dim=0)
