"""The triple engine, with the gradients of ComplEx and RotatE.

Both score a triple by Re⟨h ∘ r, t̄⟩ = Re⟨t ∘ r̄, h̄⟩, so whichever end is kept can take the relation
and become a query. The negatives then need no transform, and cost one matrix product.
"""

import math
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from nodeloom.models.triples.engine import TripleEngine
from nodeloom.models.triples.loss import mask_negatives, squared_norms
from nodeloom.models.triples.sampler import TripleBatch
from nodeloom.models.triples.settings import ComplexSpaceSettings
from nodeloom.training.backend import as_complex, as_real
from nodeloom.training.backend_torch import matmul_no_grad
from nodeloom.training.optimizers import RowGradients

# A relation's moduli are near 1, so its row, and a fitting step for it, grow as √dim.
_RELATION_RATE = 1 / 20
# Just under the size up to which glibc's malloc adapts its thresholds.
_HEAP_HINT_BYTES = 31 << 20


class ComplexEngine(TripleEngine):
    """In the shapes below, the first axis is the kept end: the head, and then the tail."""

    def advance(self, steps: range, total_steps: int) -> dict[str, float]:
        # Once it has freed a block this large, glibc keeps a batch's temporaries on its heap.
        # Otherwise it returns them after every batch, and page faults take a quarter of the time.
        np.empty(_HEAP_HINT_BYTES, np.uint8)
        return super().advance(steps, total_steps)

    def _relation_rate(self, n_batches: int) -> float:
        return _RELATION_RATE * math.sqrt(self._nodes.values.shape[1])

    def _gradients(
        self, batch: TripleBatch, frozen: bool
    ) -> tuple[Tensor, dict[str, list[RowGradients]]]:
        n_edges, table = batch.edge_weights.shape[1], self._nodes.values
        end_rows, negative_rows = batch.nodes[..., :n_edges], batch.nodes[..., n_edges:].flip(0)
        ends, negatives = embedding(end_rows, table), embedding(negative_rows, table)
        dim = table.shape[1]
        stored = self._tables["relations"].values.index_select(0, batch.relations).requires_grad_()
        multipliers = self._multipliers(stored, batch.across_types)
        with torch.no_grad():
            queries = as_real(as_complex(ends) * multipliers, dim)
            losses, grad_queries, grad_ends, grad_negatives = self._ranking_gradients(
                queries, ends, negatives, batch
            )
            grad_penalty = self._penalise(queries, ends, multipliers, grad_queries, grad_ends)
            grad_products = as_complex(grad_queries)
            grad_ends += as_real(grad_products * multipliers.conj(), dim)
            by_table = {"vectors": [(end_rows.flatten(), grad_ends)]}
            if not self._loss.kept_end_only:
                by_table["vectors"].append((negative_rows.flatten(), grad_negatives))
            if not frozen:
                grad = (grad_products * as_complex(ends).conj()).sum(dim=2, keepdim=True)
                (grad,) = torch.autograd.grad(multipliers, stored, grad + grad_penalty)
                by_table["relations"] = [(batch.relations, grad)]
        return losses, by_table

    def _multipliers(self, stored: Tensor, across_types: Tensor) -> Tensor:
        """Return what makes each kept end a query, as complex (2, groups, 1, dim / 2).

        `stored` has one row for each group's relation, and a second for any reciprocal.
        """
        rows = as_complex(stored)
        is_rotation = self._interaction.measure == "distance"
        rows = rows.sgn() if is_rotation else rows
        both = torch.stack([rows[:, :1], rows[:, -1:].conj()])
        if self._transforms_all:
            return both
        # An undirected edge within a type has a symmetric score.
        symmetric = torch.ones_like(both) if is_rotation else (both + both.conj()) / 2
        return torch.where(across_types[:, None, None], both, symmetric)

    def _ranking_gradients(
        self, queries: Tensor, ends: Tensor, negatives: Tensor, batch: TripleBatch
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return each group's mean loss, and the summed loss's gradients for the three tensors.

        The gradient for `ends` covers their part as candidates, and not as queries.
        """
        settings = cast(ComplexSpaceSettings, self._settings)
        distance = self._interaction.measure == "distance"
        answers = ends.flip(0)
        pos_scores = _row_dots(queries, answers)
        neg_scores = matmul_no_grad(queries, negatives.mT)
        if distance:
            # −½‖q − t‖² is q·t − ½‖q‖² − ½‖t‖², and a rotation keeps ‖q‖ = ‖h‖.
            halves = squared_norms(ends) / 2
            pos_scores -= halves.sum(dim=0)
            neg_scores.sub_(halves).sub_(squared_norms(negatives).mT, alpha=0.5)
        n_negatives: Tensor | int = negatives.shape[2]
        if self._known or not settings.self_negative:
            counts = [mask_negatives(neg_scores[end], batch, end, self._known) for end in (0, 1)]
            n_negatives = torch.cat(cast(list[Tensor], counts)) if self._known else n_negatives
        if settings.self_negative:
            # The kept end replaces the first negative, unless it is of the wrong type.
            is_self = ~batch.across_types[:, None, None]
            self_scores = _row_dots(queries, ends) - (2 * halves if distance else 0)
            neg_scores[..., :1] = torch.where(is_self, self_scores, neg_scores[..., :1])
        losses, grad_pos, grad_neg = (
            torch.unflatten(part, 0, (2, -1))
            for part in self._loss.loss_and_grad(
                pos_scores.flatten(0, 1), neg_scores.flatten(0, 1), n_negatives
            )
        )
        grad_self = grad_neg[..., :1] * (is_self if settings.self_negative else 0)
        grad_neg[..., :1] -= grad_self

        grad_queries = matmul_no_grad(grad_neg, negatives)
        grad_queries.addcmul_(grad_pos, answers).addcmul_(grad_self, ends)
        grad_negatives = matmul_no_grad(grad_neg.mT, queries)
        grad_ends = grad_self * queries
        grad_answers = grad_pos * (not self._loss.kept_end_only)
        for end in (0, 1):
            grad_ends[end].addcmul_(grad_answers[1 - end], queries[1 - end])
        if distance:
            as_query = grad_pos + grad_neg.sum(dim=3, keepdim=True) + 2 * grad_self
            grad_ends.addcmul_(as_query + grad_answers.flip(0), ends, value=-1)
            grad_negatives.addcmul_(grad_neg.sum(dim=2)[..., None], negatives, value=-1)
        return losses.mean(dim=(0, 2, 3)), grad_queries, grad_ends, grad_negatives

    def _penalise(
        self,
        queries: Tensor,
        ends: Tensor,
        multipliers: Tensor,
        grad_queries: Tensor,
        grad_ends: Tensor,
    ) -> Tensor | float:
        """Add the penalty's gradients for queries and ends, and return that for `multipliers`."""
        weight, n_edges = self._settings.regularisation, ends.shape[2]
        penalty = getattr(self._settings, "penalty", "l2")
        if penalty == "n3":
            # An end occurs in both directions of its triple, and a multiplier in one.
            numbers = as_complex(ends)
            grad_ends.add_(as_real(numbers * numbers.abs(), ends.shape[3]), alpha=6 * weight)
            return 3 * weight * n_edges * multipliers * multipliers.abs()
        grad_ends.add_(ends, alpha=2 * weight)
        if penalty == "dura":
            grad_queries.add_(queries, alpha=2 * weight)
            return 0.0
        return weight * n_edges * multipliers


def _row_dots(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(dim=-1, keepdim=True)
