"""DHNE's cross-entropy: each member of a set against the negatives that could replace it."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from nodeloom.samplers.dice_torch import Dice
from nodeloom.samplers.sets_torch import SetBatch
from nodeloom.training.set_layers import Company, PaperLayer, ProductLayer, Queries, turned

# The paper has five negatives to a hyperedge, and one in ten of them replaces a second member.
_PAPER_NEGATIVES, _SECOND_REPLACED = 5, 0.1


class SetLoss:
    """For batches of at most `n_sets`, which may be `ordered` as `Sets` are."""

    def __init__(self, n_sets: int, ordered: bool) -> None:
        self._n_sets, self._ordered = n_sets, ordered

    def __call__(
        self,
        layer: ProductLayer,
        batch: SetBatch,
        codes: list[Tensor],
        types: list[Tensor],
        dice: Dice,
    ) -> Tensor:
        """Return the sum over members. `codes` and `types` are theirs, and then the negatives'."""
        keys, negatives = map(layer.keys, codes, types)
        rivals, is_paper = batch.rivals.float(), isinstance(layer, PaperLayer)
        negatives = negatives.view(len(rivals), -1, keys.shape[1])
        queries = self._queries(layer, batch, types[0], keys)
        near = layer.pairs(queries, keys).view(len(rivals), -1)
        if is_paper:
            again = dice.coins(len(keys)) * batch.others < _SECOND_REPLACED
            again = again.view(len(rivals), -1, 1) & batch.rivals[..., :1]
            spoiled = torch.where(again, negatives[:, :1], keys.view(*near.shape, -1))
            queries = self._queries(layer, batch, types[0], spoiled.flatten(0, 1))
        far = layer.table(Queries(*(each.view(*near.shape, -1) for each in queries)), negatives)
        n_rivals = rivals.sum(dim=2, keepdim=True)
        shares = rivals * ((_PAPER_NEGATIVES if is_paper else 1) / n_rivals.clamp(min=1))
        return (softplus(-near) * (n_rivals[..., 0] > 0)).sum() + (softplus(far) * shares).sum()

    def _queries(
        self, layer: ProductLayer, batch: SetBatch, types: Tensor, keys: Tensor
    ) -> Queries:
        def pool(rows: Tensor) -> Tensor:
            totals = rows.new_zeros(self._n_sets, rows.shape[1])
            return totals.index_add_(0, batch.sets, rows).index_select(0, batch.sets)

        others = batch.others[:, None]
        if not self._ordered:
            return layer.queries(types, Company.around(keys, pool, others))
        is_target = batch.places == 1
        company = Company.around(turned(torch, keys, is_target), pool, others)
        vectors, odds = layer.queries(types, company)
        return Queries(turned(torch, vectors, is_target), odds)
