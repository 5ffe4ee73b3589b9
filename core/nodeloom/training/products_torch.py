"""Matrix products of tensors, which on one thread of the CPU go to numpy's BLAS.

Torch's own is MKL, which leaves the widest registers of AMD's processors unused, and there takes
up to three times as long. With several threads it stays, since two pools would fight for the cores.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nodeloom.training.products import matmul


def _suits_numpy(tensor: Tensor) -> bool:
    return tensor.is_cpu and torch.get_num_threads() == 1


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Multiply two matrices, or two equal stacks of them, without autograd."""
    if not _suits_numpy(left):
        return left @ right if out is None else out.copy_(left @ right)
    out = left.new_empty(*left.shape[:-1], right.shape[-1]) if out is None else out
    # A run that diverges is found out by its loss.
    with np.errstate(all="ignore"):
        np.matmul(left.numpy(force=True), right.numpy(force=True), out=out.numpy())
    return out


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        context.save_for_backward(left, right)
        return product(left, right)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (left, right), (gradient,) = context.saved_tensors, gradients
        by_left, by_right = context.needs_input_grad
        return (
            product(gradient, right.mT) if by_left else None,
            product(left.mT, gradient) if by_right else None,
        )


@matmul.register
def _(left: Tensor, right: Tensor) -> Tensor:
    is_plain = left.ndim > 1 and right.ndim > 1 and left.shape[:-2] == right.shape[:-2]
    apply: Any = _Product.apply if is_plain and _suits_numpy(left) else torch.matmul
    result: Tensor = apply(left, right)
    return result
