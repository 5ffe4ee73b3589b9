"""Drawing from `TupleTables` with torch, on the device that trains."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nodeloom.samplers.dice_torch import Dice
from nodeloom.samplers.tuples import ANYONE, TupleTables


class Shape(NamedTuple):
    """A batch has `groups` of `edges` in one channel, which share `negatives` for each end."""

    groups: int
    edges: int
    negatives: int


class TupleBatch(NamedTuple):
    """`nodes` is (2 ends, groups, edges + negatives). `stretches` multiply squared distances."""

    nodes: Tensor
    stretches: Tensor
    relations: Tensor
    across_types: Tensor

    def of_groups(self, groups: slice) -> "TupleBatch":
        return TupleBatch(self.nodes[:, groups], *(each[groups] for each in self[1:]))


class TupleSampler:
    """A batch depends only on the seed, its number and the relations' shares."""

    def __init__(self, tables: TupleTables, shape: Shape, seed: int, device: str) -> None:
        self._shape, self._dice = shape, Dice(seed, device)
        self._tables = dict(zip(tables._fields, self._dice.moved(*tables), strict=True))
        in_relation = np.bincount(tables.relations, tables.sizes)[tables.relations]
        self._parts = torch.tensor(tables.sizes / in_relation, dtype=torch.float32, device=device)
        self._groups = torch.arange(shape.groups, device=device)
        self._unstretched = torch.ones(shape.groups, shape.edges, device=device)

    def batch(self, number: int, shares: Tensor) -> TupleBatch:
        """Draw a batch in which each relation is expected to have its share of the groups."""
        tables, shape, dice = self._tables, self._shape, self._dice.for_batch(number)
        # Evenly spaced points keep the mix of relations nearly the same in every batch.
        points = (self._groups + dice.coins(1)) / shape.groups
        bounds = (shares[tables["relations"]] * self._parts).cumsum(0)
        channels = torch.searchsorted(bounds, points).clamp_(max=len(bounds) - 1)
        edges = self._weighted(dice, "edge", channels, shape.edges)
        pooled = tables["pools"][self._weighted(dice, "pool", channels, shape.negatives)]
        anyone = tables["by_type"][_uniform(dice, tables["type_spans"][channels], shape.negatives)]
        negatives = torch.where(pooled == ANYONE, anyone, pooled)
        ends = tables["ends"][edges].permute(2, 0, 1).long()
        return TupleBatch(
            torch.cat([ends, negatives.transpose(0, 1)], dim=2),
            tables["stretches"][edges] if len(tables["stretches"]) else self._unstretched,
            tables["relations"][channels],
            tables["across_types"][channels],
        )

    def _weighted(self, dice: Dice, table: str, channels: Tensor, n_draws: int) -> Tensor:
        spans, keep, alias = (
            self._tables[f"{table}_{part}"] for part in ("spans", "keep", "alias")
        )
        return dice.choose(_uniform(dice, spans[channels], n_draws), keep, alias)


def _uniform(dice: Dice, spans: Tensor, n_draws: int) -> Tensor:
    return dice.in_spans(spans[..., :1].expand(*spans.shape[:-1], n_draws), spans[..., 1:])
