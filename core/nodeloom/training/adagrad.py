"""Adagrad on the rows of a table, at a cost that depends only on the rows that are touched."""

from collections.abc import Sequence

import torch
from torch import Tensor

# Some rows, and their gradients.
Part = tuple[Tensor, Tensor]


class Rows:
    """`squares` has each row's sum of squared gradients, so no step is longer than the rate.

    Threads may move rows at once, each in its own lane. A change lost to a race does no harm.
    """

    def __init__(self, values: Tensor, n_lanes: int = 1) -> None:
        self.values, self.squares = values, values.new_zeros(len(values))
        self._places = values.new_zeros(n_lanes, len(values), dtype=torch.int32)

    def move(self, parts: Sequence[Part], rate: float, lane: int = 0) -> None:
        """Take one step for all `parts`. The gradients of a row that repeats are added up first."""
        rows = torch.cat([some for some, _ in parts])
        # One place of each row wins, and collects. `unique` would make the host wait for a GPU.
        numbers = torch.arange(len(rows), dtype=torch.int32, device=rows.device)
        places = self._places[lane].scatter_(0, rows, numbers)
        summed = self.values.new_zeros(len(rows), self.values[0].numel())
        for some, gradients in parts:
            winners = places.index_select(0, some).long()
            summed.index_add_(0, winners, gradients.reshape(len(some), -1))
        squares = torch.linalg.vector_norm(summed, dim=1).square_()
        steps = self.squares.index_select(0, rows).add_(squares).add_(1e-6).rsqrt_().mul_(-rate)
        self.squares.index_add_(0, rows, squares)
        self.values.flatten(1).index_add_(0, rows, summed.mul_(steps[:, None]))

    def shorten(self, rows: Tensor) -> None:
        """Bring these vectors back into the unit ball."""
        vectors = self.values.index_select(0, rows)
        vectors /= torch.linalg.vector_norm(vectors, dim=1, keepdim=True).clamp_(min=1)
        self.values[rows] = vectors
