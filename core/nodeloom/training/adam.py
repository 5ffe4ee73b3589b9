"""Adam on a few small tables, all kept in one flat tensor so that a step is a few operations."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from nodeloom.arrays import Floats

_DECAYS = 0.9, 0.999


class Dense:
    """`weights` are views of the tensor. `torch.optim` would take seconds to import."""

    def __init__(self, start: Mapping[str, Floats], device: str) -> None:
        flat = np.concatenate([each.ravel() for each in start.values()])
        self._flat, self._start = torch.tensor(flat, device=device), start
        self.weights, self.moments = self._named(self._flat), self._flat.new_zeros(2, len(flat))
        self._moving = threading.Lock()

    def leaves(self) -> dict[str, Tensor]:
        """Return a copy to take gradients by, which stays as it is while other threads step."""
        copies = self._named(self._flat.clone())
        return {name: each.requires_grad_() for name, each in copies.items()}

    def move(self, gradients: Sequence[Tensor], rate: float, n_steps: int) -> None:
        """Take a step, which is the last of `n_steps` so far."""
        gradient = torch.cat([each.flatten() for each in gradients])
        (mean, square), (quick, slow) = self.moments, _DECAYS
        rate *= (1 - slow**n_steps) ** 0.5 / (1 - quick**n_steps)
        with self._moving:
            mean.lerp_(gradient, 1 - quick)
            square.lerp_(gradient.square_(), 1 - slow)
            self._flat.addcdiv_(mean, square.sqrt().add_(1e-8), value=-rate)

    def _named(self, flat: Tensor) -> dict[str, Tensor]:
        parts = zip(
            self._start.items(),
            torch.split(flat, [each.size for each in self._start.values()]),
            strict=True,
        )
        return {name: part.view(each.shape) for (name, each), part in parts}
