"""The losses of the triple models, with hand-derived gradients.

Autograd would store and traverse several (edges, negatives) arrays that need only one pass here.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from nodeloom.models.triples.sampler import KnownEdges, TripleBatch
from nodeloom.training.backend_torch import matmul_no_grad

# In the logistic loss, the shared negatives together weigh as much as this many.
_LOGISTIC_NEGATIVES = 5
_MASKED_SCORE = -1e9


@dataclass(frozen=True)
class Loss:
    """With s an edge's score, sₖ those of its negatives and m the margin, `kind` is one of:

        softmax:      −log(exp(s − m) / (exp(s − m) + Σₖ exp sₖ))
        hinge:        meanₖ [m − s + sₖ]₊
        logistic:     −log σ(s + m) − 5 meanₖ log σ(−sₖ − m)
        adversarial:  −log σ(s + m) − Σₖ pₖ log σ(−sₖ − m), with p = softmax(sₖ) held constant

    Negatives corrupt the target, and with `both_ends` also the source. With `kept_end_only`, only
    the end that is not corrupted gets a gradient.
    """

    kind: str
    margin: float
    both_ends: bool = True
    kept_end_only: bool = False

    def loss_and_grad(
        self, pos_scores: Tensor, neg_scores: Tensor, n_negatives: Tensor | int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return each edge's loss, and its gradients for the positive and negative scores.

        Overwrites `neg_scores`. Means are over `n_negatives`, which may differ between edges.
        """
        if self.kind == "hinge":
            violations = neg_scores.add_(self.margin - pos_scores).clamp_(min=0)
            loss = violations.sum(dim=2, keepdim=True) / n_negatives
            grad_neg = violations.sign_().div_(n_negatives)
            return loss, -grad_neg.sum(dim=2, keepdim=True), grad_neg
        if self.kind == "adversarial":
            pos, neg = pos_scores + self.margin, neg_scores.add_(self.margin)
            weights = neg.softmax(dim=2)
            loss = softplus(-pos) + softplus(neg).mul_(weights).sum(dim=2, keepdim=True)
            return loss, -torch.sigmoid(-pos), neg.sigmoid_().mul_(weights)
        if self.kind == "logistic":
            pos, neg = pos_scores + self.margin, neg_scores.add_(self.margin)
            k = _LOGISTIC_NEGATIVES
            loss = softplus(-pos) + k * softplus(neg).sum(dim=2, keepdim=True) / n_negatives
            return loss, -torch.sigmoid(-pos), neg.sigmoid_().mul_(k / n_negatives)
        pos = pos_scores - self.margin
        top = torch.maximum(pos, neg_scores.amax(dim=2, keepdim=True))
        # The floor avoids denormal numbers, which would make the later products slow on a CPU.
        exp_neg = neg_scores.sub_(top).clamp_(min=-30).exp_()
        neg_total = exp_neg.sum(dim=2, keepdim=True)
        total = neg_total + (pos - top).exp()
        return total.log() + top - pos, -neg_total / total, exp_neg.div_(total)

    def gradients(
        self, sides: list[Tensor], batch: TripleBatch, distance: bool, known: KnownEdges | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Return each group's mean loss, and the gradient of the summed loss for both `sides`.

        The sides are the transformed sources and targets, each followed by its negatives. A
        negative that makes a `known` edge is masked, which is equivalent to drawing it again.
        """
        n_edges = batch.edge_weights.shape[1]
        gradients = [torch.empty_like(side) for side in sides]
        (ends, negatives), (grad_ends, grad_negatives) = (
            zip(*(side.tensor_split([n_edges], dim=1) for side in pair), strict=True)
            for pair in (sides, gradients)
        )
        edge_weights = batch.edge_weights[..., None]
        if distance:
            difference = ends[0] - ends[1]
            pos_scores = -edge_weights * squared_norms(difference)
        else:
            pos_scores = (ends[0] * ends[1]).sum(dim=2, keepdim=True)
        losses, grads_pos = [], pos_scores.new_zeros(2, *pos_scores.shape)
        for kept, corrupted in ((0, 1), (1, 0))[: 1 + self.both_ends]:
            # −‖a − b‖² is a·2b − ‖a‖² − ‖b‖².
            anchors, others = ends[kept], negatives[corrupted]
            factors = 2 * others if distance else others
            neg_scores = matmul_no_grad(anchors, factors.mT)
            if distance:
                neg_scores.sub_(squared_norms(anchors)).sub_(squared_norms(others).mT)
            n_negatives = mask_negatives(neg_scores, batch, kept, known)
            loss, grad_pos, grad_neg = self.loss_and_grad(pos_scores, neg_scores, n_negatives)
            losses.append(loss)
            grads_pos[kept if self.kept_end_only else slice(None)] += grad_pos
            grad_anchors = matmul_no_grad(grad_neg, factors, grad_ends[kept])
            grad_others = matmul_no_grad(grad_neg.mT, anchors, grad_negatives[corrupted])
            if distance:
                grad_anchors.addcmul_(grad_neg.sum(dim=2, keepdim=True), anchors, value=-2)
                grad_others.addcmul_(grad_neg.sum(dim=1)[..., None], others, value=-1).mul_(2)
        if not self.both_ends:
            grad_ends[1].zero_()
            grad_negatives[0].zero_()
        for end, sign in enumerate((-2, 2)):
            if distance:
                grad_ends[end].addcmul_(grads_pos[end] * edge_weights, difference, value=sign)
            else:
                grad_ends[end].addcmul_(grads_pos[end], ends[1 - end])
            if self.kept_end_only:
                grad_negatives[end].zero_()
        return torch.cat(losses, dim=1).mean(dim=(1, 2)), gradients


def mask_negatives(
    scores: Tensor, batch: TripleBatch, kept: int, known: KnownEdges | None
) -> Tensor | int:
    """Mask the negatives that are the `kept` end itself or make a `known` edge with it, in place.

    Returns the number of negatives to average over. A node is masked for itself because, under a
    distance, it is always its own nearest.
    """
    n_edges = batch.edge_weights.shape[1]
    mask = batch.nodes[kept, :, :n_edges, None] == batch.nodes[1 - kept, :, None, n_edges:]
    n_negatives: Tensor | int = scores.shape[2]
    if known:
        mask |= known.false_negatives(batch, kept)
        n_negatives = (~mask).sum(dim=2, keepdim=True).clamp_(min=1)
    scores.masked_fill_(mask, _MASKED_SCORE)
    return n_negatives


def squared_norms(rows: Tensor) -> Tensor:
    squares: Tensor = torch.linalg.vector_norm(rows, dim=-1, keepdim=True).square_()
    return squares
