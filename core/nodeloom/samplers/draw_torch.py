"""Drawing from `PairTables` with torch, on the device that trains."""

import torch
from torch import Tensor

from nodeloom.samplers.pairs import PairTables


class TorchSampler:
    """Draws as `nodeloom.samplers.draw_numba` does, a whole batch at a time."""

    def __init__(self, tables: PairTables, seed: int, device: str) -> None:
        self._device = device
        self._sources = self._moved(tables.source_keep, tables.source_alias)
        self._edges = self._moved(tables.edge_keep, tables.edge_alias)
        self._noise = self._moved(tables.noise_keep, tables.noise_alias)
        self._offsets, self._neighbours, self._hops_on = self._moved(
            tables.offsets, tables.neighbours, tables.hops_on
        )
        self.generator = torch.Generator(device).manual_seed(seed)

    def pairs(self, n_pairs: int) -> tuple[Tensor, Tensor]:
        """Draw sources and their targets."""
        sources = self._choose(self._bits(n_pairs) % len(self._sources[0]), *self._sources)
        targets = self._step(sources)
        if len(self._hops_on):
            second = self._step(targets)
            hops = (self._coins(n_pairs) < self._hops_on[sources]) & (second != sources)
            targets = torch.where(hops, second, targets)
        return sources, targets

    def negatives(self, n_negatives: int) -> Tensor:
        """Draw negatives."""
        return self._choose(self._bits(n_negatives) % len(self._noise[0]), *self._noise)

    def _moved(self, *arrays: object) -> list[Tensor]:
        return [torch.as_tensor(array, device=self._device) for array in arrays]

    def _step(self, nodes: Tensor) -> Tensor:
        """Take one weighted step from each of `nodes`; a sink stays where it is."""
        start = self._offsets[nodes]
        degree = self._offsets[nodes + 1] - start
        slots = start + self._bits(len(nodes)) % degree.clamp(min=1)
        slots = slots.clamp(max=len(self._neighbours) - 1)
        if len(self._edges[0]):
            slots = self._choose(slots, *self._edges)
        return torch.where(degree > 0, self._neighbours[slots], nodes)

    def _choose(self, slots: Tensor, keep: Tensor, alias: Tensor) -> Tensor:
        return torch.where(self._coins(len(slots)) < keep[slots], slots, alias[slots])

    def _bits(self, *shape: int) -> Tensor:
        # Integers, since a float32 has too few bits to choose fairly among millions.
        return torch.randint(1 << 62, shape, generator=self.generator, device=self._device)

    def _coins(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self._device)
