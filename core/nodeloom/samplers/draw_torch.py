"""Drawing from `PairTables` with torch, on the device that trains."""

import torch
from torch import Tensor

from nodeloom.samplers.dice_torch import Dice
from nodeloom.samplers.pairs import PairTables


class TorchSampler(Dice):
    """Draws as `nodeloom.samplers.draw_numba` does, a whole batch at a time."""

    def __init__(self, tables: PairTables, seed: int, device: str) -> None:
        super().__init__(seed, device)
        self._sources = self.moved(tables.source_keep, tables.source_alias)
        self._edges = self.moved(tables.edge_keep, tables.edge_alias)
        self._noise = self.moved(tables.noise_keep, tables.noise_alias)
        self._offsets, self._neighbours, self._hops_on = self.moved(
            tables.offsets, tables.neighbours, tables.hops_on
        )

    def pairs(self, n_pairs: int) -> tuple[Tensor, Tensor]:
        """Draw sources and their targets."""
        sources = self.choose(self.bits(n_pairs) % len(self._sources[0]), *self._sources)
        targets = self._step(sources)
        if len(self._hops_on):
            second = self._step(targets)
            hops = (self.coins(n_pairs) < self._hops_on[sources]) & (second != sources)
            targets = torch.where(hops, second, targets)
        return sources, targets

    def negatives(self, n_negatives: int) -> Tensor:
        """Draw negatives."""
        return self.choose(self.bits(n_negatives) % len(self._noise[0]), *self._noise)

    def _step(self, nodes: Tensor) -> Tensor:
        """Take one weighted step from each of `nodes`; a sink stays where it is."""
        start = self._offsets[nodes]
        degree = self._offsets[nodes + 1] - start
        slots = start + self.bits(len(nodes)) % degree.clamp(min=1)
        slots = self.choose(slots.clamp(max=len(self._neighbours) - 1), *self._edges)
        return torch.where(degree > 0, self._neighbours[slots], nodes)
