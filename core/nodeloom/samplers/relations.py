"""Choosing relations: by their edges at first, and then by their share of the loss."""

import torch
from torch import Tensor

# So that a relation whose loss has reached zero is still looked at.
_BY_EDGES = 0.1


class RelationShares:
    """`tally` has, for each relation, the sum of its groups' losses and the number of those."""

    def __init__(self, n_edges: Tensor) -> None:
        self._by_edges = n_edges / n_edges.sum()
        self.shares = self._by_edges.clone()
        self.tally = n_edges.new_zeros(len(n_edges), 2)

    def losses(self) -> Tensor:
        """Return each relation's recent loss. One that was not drawn has the mean of all."""
        sums, counts = self.tally.unbind(1)
        return torch.where(counts > 1e-9, sums / counts, sums.sum() / counts.sum().clamp(min=1e-9))

    def end_epoch(self, sampling: str) -> None:
        """Adapt the shares, unless `sampling` is by `edges`.

        By `loss`, a share follows the relation's edges times their mean loss. `balanced` takes the
        root of the edges, so that a large relation with a stubborn loss starves no small one.
        """
        if sampling != "edges":
            sizes = self._by_edges.sqrt() if sampling == "balanced" else self._by_edges
            parts = sizes * self.losses().clamp(min=1e-9)
            self.shares.copy_(torch.lerp(parts / parts.sum(), self._by_edges, _BY_EDGES))
        # Not forgotten outright: among many relations, a small one is not drawn in every epoch.
        self.tally /= 4
