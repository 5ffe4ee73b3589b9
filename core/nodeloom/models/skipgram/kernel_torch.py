"""The skip-gram kernel for GPUs, in torch. Samples, vectors and the loss stay on the device."""

import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from nodeloom.models.skipgram.engine import GROUP_SIZE, Objective, damping_for
from nodeloom.models.skipgram.sampling import ancestors
from nodeloom.models.skipgram.sampling_torch import (
    TorchSampler,
    TorchStrataSampler,
    TorchStrataWalker,
    TorchWalker,
)
from nodeloom.training.backend_torch import TensorState
from nodeloom.utils.arrays import Floats

_BATCH_SIZES = 256, 1 << 18
_PAIRS_DRAWN_AT_ONCE = 1 << 21
_BATCHES_WALKED_AT_ONCE = 512
_MAX_VISITS = 16
# Hierarchical softmax has a quarter of the learning rate, and its upper forks need many updates.
_MAX_VISITS_IN_TREE = 4 * _MAX_VISITS


class DampedTable(NamedTuple):
    """A table of vectors, with a learning-rate factor for each row: see `damping_for`."""

    vectors: Tensor
    damping: Tensor

    def add(self, nodes: Tensor, changes: Tensor, rate: float) -> None:
        """Add `rate` × the damped `changes` to the rows of `nodes`. Overwrites `changes`."""
        damped = changes.view(len(nodes), -1).mul_(self.damping[nodes, None])
        self.vectors.index_add_(0, nodes, damped, alpha=rate)


class Batch(NamedTuple):
    """Pairs, and the negatives that each group of them shares, as (groups, negatives)."""

    sources: Tensor
    targets: Tensor
    negatives: Tensor


class PathBatch(NamedTuple):
    """Sources, and the path in the tree that each group of them shares, as (groups, depth)."""

    sources: Tensor
    forks: Tensor
    sides: Tensor


Update: TypeAlias = Callable[[DampedTable, DampedTable, Batch, float, Tensor], None]


def update(
    vertex: DampedTable, context: DampedTable, batch: Batch, rate: float, loss: Tensor
) -> None:
    """Apply one minibatch SGD step, and add the summed loss of its pairs to `loss`."""
    n_groups, dim = len(batch.negatives), vertex.vectors.shape[1]
    sources = vertex.vectors[batch.sources].view(n_groups, GROUP_SIZE, dim)
    targets = context.vectors[batch.targets].view(n_groups, GROUP_SIZE, dim)
    negatives = context.vectors[batch.negatives]
    pos_scores = (sources * targets).sum(dim=2, keepdim=True)
    neg_scores = sources @ negatives.mT
    # The negated gradients of the loss with respect to the scores.
    grad_pos, grad_neg = torch.sigmoid(-pos_scores), -torch.sigmoid(neg_scores)
    vertex.add(batch.sources, (grad_neg @ negatives).addcmul_(grad_pos, targets), rate)
    context.add(batch.targets, grad_pos * sources, rate)
    context.add(batch.negatives.flatten(), grad_neg.mT @ sources, rate)
    loss += softplus(-pos_scores).sum() + softplus(neg_scores).sum()


def update_paths(
    vertex: DampedTable, context: DampedTable, batch: PathBatch, rate: float, loss: Tensor
) -> None:
    """Like `update`, for hierarchical softmax."""
    sources = vertex.vectors[batch.sources].view(len(batch.forks), GROUP_SIZE, -1)
    forks, sides = context.vectors[batch.forks], batch.sides[:, None]
    errors = -sides * (sources @ forks.mT)
    gradients = sides * torch.sigmoid(errors)
    vertex.add(batch.sources, gradients @ forks, rate)
    context.add(batch.forks.flatten(), gradients.mT @ sources, rate)
    loss += (softplus(errors) * sides.abs()).sum()


def fastest_update(dim: int, n_negatives: int, device: str) -> Update:
    """Return the fused Triton update if it matches `update` on this device, and else `update`."""
    if device != "cuda":
        return update
    try:
        from nodeloom.models.skipgram.update_triton import MAX_DIM, fused_update

        if dim <= MAX_DIM and agrees(fused_update, dim, n_negatives, device):
            return fused_update
    # Triton may be absent, or lack a C compiler, or not know this GPU; each has its own exception.
    except Exception:
        logging.getLogger(__name__).info("Training without Triton.", exc_info=True)
    return update


def agrees(other: Update, dim: int, n_negatives: int, device: str) -> bool:
    """Check that `other` gives the same result as `update`, on a batch without repeated rows."""
    n_pairs, n_rows = 2 * GROUP_SIZE, 2 * (GROUP_SIZE + n_negatives)
    rng = np.random.default_rng(0)
    start = rng.normal(scale=dim**-0.25, size=(2, n_rows, dim)).astype(np.float32)
    damping = torch.as_tensor(rng.random(n_rows, np.float32), device=device)
    nodes = torch.as_tensor(rng.permutation(n_rows), device=device)
    batch = Batch(nodes[-n_pairs:].clone(), nodes[:n_pairs], nodes[n_pairs:].view(2, -1))

    def outcome(candidate: Update) -> Floats:
        vertex, context = (
            DampedTable(torch.tensor(table, device=device), damping) for table in start
        )
        loss = torch.zeros(1, device=device)
        candidate(vertex, context, batch, 0.1, loss)
        parts = vertex.vectors, context.vectors, loss
        return np.concatenate([part.cpu().numpy().ravel() for part in parts])

    return np.allclose(outcome(other), outcome(update), rtol=1e-3, atol=1e-4)


def _sampler_for(objective: Objective, seed: int, device: str) -> TorchSampler:
    tables, walks, strata = objective.tables, objective.walks, objective.strata
    if strata and walks:
        return TorchStrataWalker(tables, walks, seed, device).stratify(strata)
    if strata:
        return TorchStrataSampler(tables, seed, device).stratify(strata)
    return TorchWalker(tables, walks, seed, device) if walks else TorchSampler(tables, seed, device)


class TorchKernel(TensorState):
    """Implements `nodeloom.models.skipgram.engine.Kernel`.

    A batch has one pair for every two nodes. That fills a GPU on a large network, while a typical
    node gets only a few updates from the same stale gradient. It trains `tables`, the vertex and
    the context table, if they are given.
    """

    def __init__(
        self,
        objective: Objective,
        seed: int,
        device: str,
        tables: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        n_nodes, dim = objective.n_nodes, objective.dim
        self.batch_size = int(np.clip(n_nodes // 2 // GROUP_SIZE * GROUP_SIZE, *_BATCH_SIZES))
        self._objective = objective
        self._sampler = _sampler_for(objective, seed, device)
        self._tree = None if objective.tree is None else torch.tensor(objective.tree, device=device)
        self._update: Callable[[DampedTable, DampedTable, Any, float, Tensor], None] = (
            fastest_update(dim, objective.negatives, device) if self._tree is None else update_paths
        )

        if tables is None:
            generator = torch.Generator(device).manual_seed(seed + 1)
            start = torch.rand(n_nodes, dim, generator=generator, device=device).sub_(0.5).div_(dim)
            tables = start, start if objective.tied else torch.zeros_like(start)
        vertex, context = tables
        max_visits = _MAX_VISITS if self._tree is None else _MAX_VISITS_IN_TREE
        visits = objective.visits(self.batch_size)
        damping = (damping_for(per_pair * self.batch_size, max_visits) for per_pair in visits)
        self._vertex, self._context = (
            DampedTable(vectors, torch.as_tensor(factors, device=device))
            for vectors, factors in zip((vertex, context), damping, strict=True)
        )
        self.state = {"vertex": vertex} | ({} if objective.tied else {"context": context})
        self._seed = seed
        self._batches: Iterator[Batch | PathBatch] | None = None

    def worker(self, steps: range, rates: Floats) -> Callable[[], float]:
        batches = self._batches = self._batches or self._draw_batches(steps.start)

        def run_batches() -> float:
            loss = torch.zeros(1, device=self._vertex.vectors.device)
            for rate in rates.tolist():
                self._update(self._vertex, self._context, next(batches), rate, loss)
            return loss.item() / self.batch_size

        return run_batches

    def copy_vectors(self, out: Floats, add_context: bool) -> None:
        vertex = self._vertex.vectors
        torch.from_numpy(out).copy_(vertex + self._context.vectors if add_context else vertex)

    def vector_tables(self) -> tuple[Tensor, Tensor]:
        return self._vertex.vectors, self._context.vectors

    def _draw_batches(self, first_step: int) -> Iterator[Batch | PathBatch]:
        """Draw many batches at a time, since a small draw costs as many launches as a large one."""
        objective, sampler, size = self._objective, self._sampler, self.batch_size
        # A resumed run must not draw its first samples again.
        sampler.generator.manual_seed(self._seed + 2 * first_step)
        n_batches, n_negatives = min(_PAIRS_DRAWN_AT_ONCE // size, 64), objective.negatives
        shape = n_batches, size // GROUP_SIZE, -1
        if isinstance(sampler, TorchWalker):
            run = 1 if self._tree is None else GROUP_SIZE
            n_draws = _BATCHES_WALKED_AT_ONCE // n_batches
            pairs = sampler.walk_pairs(first_step * size, n_batches * size, run, n_draws)
        else:
            pairs = sampler.edge_pairs(first_step * size, n_batches * size)
        for sources, targets in pairs:
            sources = sources.view(n_batches, -1)
            if self._tree is None:
                sources, targets, negatives = sampler.add_negatives(sources, targets, n_negatives)
                yield from map(Batch, sources, targets.view(n_batches, -1), negatives.view(shape))
            else:
                levels = zip(*ancestors(self._tree, targets, objective.max_terms), strict=True)
                forks, sides = (torch.stack(columns, dim=1).view(shape) for columns in levels)
                yield from map(PathBatch, sources, forks.long(), sides.float())
