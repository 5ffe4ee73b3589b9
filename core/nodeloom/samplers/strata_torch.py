"""Drawing by `nodeloom.samplers.strata` with torch, on the device that trains."""

from collections.abc import Iterator
from itertools import count
from typing import Self

import torch
from torch import Tensor

from nodeloom.samplers.draw_torch import TorchSampler
from nodeloom.samplers.strata import Strata
from nodeloom.samplers.walks_torch import TorchWalker


class TorchStrata(TorchSampler):
    """Draws as `nodeloom.samplers.strata_numba` does, once it has been given its strata."""

    def within(self, strata: Strata, group: int) -> Self:
        """Keep each `group` of pairs to one of these strata."""
        self._group = group
        self._nodes, self._codes, self._firsts, self._turns = (
            each.long()
            for each in self.moved(strata.nodes, strata.codes, strata.offsets, strata.turns)
        )
        return self

    def turns(self, n_done: int, n_pairs: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the states of `n_pairs` at a time, going on after the first `n_done`."""
        n_groups = n_pairs // self._group
        for first in count(n_done // self._group, n_groups):
            groups = torch.arange(first, first + n_groups, device=self.device)
            strata = self._turns[groups % len(self._turns)]
            sources = self._draw(strata, self._group, self._sources)
            yield sources, self._step(sources)

    def nodes_of(
        self, sources: Tensor, targets: Tensor, n_negatives: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the nodes of these states, and `n_negatives` from each group's own stratum."""
        negatives = self._draw(self._codes[targets[:: self._group]], n_negatives, self._noise)
        return self._nodes[sources], self._nodes[targets], self._nodes[negatives]

    def _draw(self, strata: Tensor, n_each: int, table: list[Tensor]) -> Tensor:
        return self.choose(self._slots(self._firsts, strata, n_each), *table)

    def _slots(self, bounds: Tensor, runs: Tensor, n_each: int) -> Tensor:
        """Draw `n_each` numbers uniformly from each `bounds[run]:bounds[run + 1]`."""
        start, end = bounds[runs, None], bounds[runs + 1, None]
        return (start + self.bits(len(runs), n_each) % (end - start)).flatten()


class TorchStrataWalker(TorchWalker, TorchStrata):
    """Draws windows in which each group's targets are of one stratum."""

    def walks(self, numbers: range) -> tuple[Tensor, Tensor]:
        """Also sort the walks' places by stratum, once for all the windows drawn from them."""
        nodes, lengths = super().walks(numbers)
        strata = torch.arange(len(self._firsts), device=self.device)
        ended = torch.arange(len(nodes), device=self.device)[:, None] >= lengths
        codes = self._codes[nodes].masked_fill(ended, len(strata))
        self._sorted_codes, self._sorted_places = codes.flatten().sort()
        self._sorted_bounds = torch.searchsorted(self._sorted_codes, strata)
        return nodes, lengths

    def _places(self, lengths: Tensor, n_targets: int) -> tuple[Tensor, Tensor]:
        leads = self.bits(n_targets // self._group) % self._sorted_bounds[-1]
        slots = self._slots(self._sorted_bounds, self._sorted_codes[leads], self._group)
        chosen = self._sorted_places[slots, None]
        return chosen % len(lengths), chosen // len(lengths)
