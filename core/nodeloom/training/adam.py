"""Adam on a few small tables, all kept in one flat tensor so that a step is a few operations."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from nodeloom.arrays import Floats

_DECAYS = 0.9, 0.999


class Dense:
    """`weights` are views that take gradients. `torch.optim` would take seconds to import."""

    def __init__(self, start: Mapping[str, Floats], device: str) -> None:
        flat = np.concatenate([each.ravel() for each in start.values()])
        self._flat = torch.tensor(flat, device=device)
        parts = self._flat.split([each.size for each in start.values()])
        self.weights = {
            name: part.view(each.shape).requires_grad_()
            for (name, each), part in zip(start.items(), parts, strict=True)
        }
        self.moments = self._flat.new_zeros(2, len(flat))

    def move(self, gradients: Sequence[Tensor], rate: float, n_steps: int) -> None:
        """Take a step, which is the last of `n_steps` so far."""
        gradient = torch.cat([each.flatten() for each in gradients])
        (mean, square), (quick, slow) = self.moments, _DECAYS
        mean.lerp_(gradient, 1 - quick)
        square.lerp_(gradient.square_(), 1 - slow)
        rate *= (1 - slow**n_steps) ** 0.5 / (1 - quick**n_steps)
        self._flat.addcdiv_(mean, square.sqrt().add_(1e-8), value=-rate)
