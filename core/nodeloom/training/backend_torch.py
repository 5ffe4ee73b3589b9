"""What the torch engines share: the backend, random draws, saved state and matrix products.

The triple and DHNE engines always use it, and the factorisation engine does on a GPU.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from nodeloom.errors import TrainingError
from nodeloom.training.backend import SparseProduct, as_complex, as_real, matmul
from nodeloom.utils.arrays import Parameters

T = TypeVar("T")
_MAX_BAG_SIZE = 512


def _dtype(values: NDArray[Any]) -> torch.dtype | None:
    return torch.float32 if values.dtype.kind == "f" else None


class TorchBackend:
    """A `Backend` that also runs on mps, which has no sparse tensors and no float64."""

    xp: Any = torch

    def __init__(self, device: str, threads: int = 1) -> None:
        self._device, self._threads = device, max(threads, 1)

    def array(self, values: NDArray[Any]) -> Tensor:
        dtype = _dtype(values)
        with self.working(len(values)):
            return torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=self._device)

    def to_numpy(self, values: Tensor) -> NDArray[Any]:
        return values.to("cpu", copy=True).numpy()

    def sparse(self, matrix: csr_array) -> SparseProduct:
        """Unlike numpy's, this takes a matrix of any shape, and any number of columns."""
        columns, weights = self.array(matrix.indices.astype(np.int64)), self.array(matrix.data)
        # A GPU sums each bag sequentially, so a hub's row is split into several bags.
        n_bags = -(-np.diff(matrix.indptr).clip(1) // _MAX_BAG_SIZE)
        firsts, numbers = np.cumsum(n_bags) - n_bags, np.arange(n_bags.sum())
        offsets = (matrix.indptr[:-1] - firsts * _MAX_BAG_SIZE).repeat(n_bags)
        starts, bags, rows = map(self.array, (offsets + numbers * _MAX_BAG_SIZE, numbers, firsts))

        def multiply(dense: Tensor) -> Tensor:
            sums = embedding_bag(
                columns, dense.contiguous(), starts, mode="sum", per_sample_weights=weights
            )
            return sums if len(bags) == len(rows) else embedding_bag(bags, sums, rows, mode="sum")

        return multiply

    def sort(self, rows: Tensor) -> Tensor:
        return rows.sort(dim=1).values

    def inverse(self, square: Tensor) -> Tensor:
        precise = square if self._device == "mps" else square.double()
        # `inv` would force a GPU sync, to check for success.
        inverse: Tensor = torch.linalg.inv_ex(precise).inverse
        return inverse.float()

    def map_rows(self, work: Callable[[slice], T], n_rows: int) -> list[T]:
        return [work(slice(0, n_rows))]

    @contextmanager
    def working(self, n_rows: int) -> Iterator[None]:
        """Also turns the GPU's out-of-memory error into a `TrainingError`."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self._threads)
        try:
            # Autograd's separate thread for a GPU would only add latency to each step.
            with torch.autograd.set_multithreading_enabled(False):
                yield
        except RuntimeError as error:
            # mps has no exception class for this.
            if "out of memory" not in str(error):
                raise
            raise TrainingError(
                f"Tables of {n_rows:,} rows do not fit in the GPU's memory. Lower the dimension, "
                "or set device to cpu."
            ) from None
        finally:
            torch.set_num_threads(threads)


class TorchRng:
    """A seeded random number generator on one device. No draw forces a GPU sync."""

    def __init__(self, seed: int, device: str) -> None:
        self.seed, self.device = seed, device
        self.generator = torch.Generator(device).manual_seed(seed)

    def for_batch(self, number: int) -> "TorchRng":
        """Return a generator that depends only on the seed and `number`, not on the thread."""
        state = np.random.SeedSequence([self.seed, number]).generate_state(1)
        return TorchRng(int(state[0]), self.device)

    def to_device(self, *arrays: NDArray[Any]) -> list[Tensor]:
        """Move arrays to the device, with floats as float32. On the CPU, they share memory."""
        return [torch.as_tensor(array, dtype=_dtype(array), device=self.device) for array in arrays]

    def randint(self, *shape: int) -> Tensor:
        """Draw 62-bit integers. A float32 has too few bits to choose fairly among millions."""
        return torch.randint(1 << 62, shape, generator=self.generator, device=self.device)

    def uniform(self, *shape: int) -> Tensor:
        """Draw floats from [0, 1)."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def randint_in_spans(self, starts: Tensor, sizes: Tensor) -> Tensor:
        """Draw one integer from each `range(start, start + size)`."""
        return starts + self.randint(*starts.shape) % sizes

    def resolve_aliases(self, slots: Tensor, keep: Tensor, alias: Tensor) -> Tensor:
        """Turn uniform `slots` of an alias table into weighted draws. An empty table is uniform."""
        if len(keep) == 0:
            return slots
        return torch.where(self.uniform(*slots.shape) < keep[slots], slots, alias[slots])


def is_in_sorted(values: Tensor, ascending: Tensor) -> Tensor:
    """Like `torch.isin`, for a sorted second argument."""
    positions = torch.searchsorted(ascending, values).clamp_(max=len(ascending) - 1)
    return ascending[positions] == values


class TensorState:
    """Implements `parameters` and `restore` for an engine that trains its `state` in place."""

    state: dict[str, Tensor]

    def parameters(self) -> Parameters:
        """On the CPU, the arrays share the tensors' memory."""
        return {name: tensor.cpu().numpy() for name, tensor in self.state.items()}

    def restore(self, parameters: Parameters) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(torch.tensor(parameters[name]).view_as(tensor))


def _numpy_is_faster(tensor: Tensor) -> bool:
    """Torch's BLAS, MKL, skips AMD's widest registers, and is up to three times slower there.

    With several threads it is used anyway, because two thread pools would compete for the cores.
    """
    return tensor.is_cpu and torch.get_num_threads() == 1


def matmul_no_grad(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Multiply two matrices, or two batches of the same size, with the faster BLAS."""
    if not _numpy_is_faster(left):
        return left @ right if out is None else out.copy_(left @ right)
    out = left.new_empty(*left.shape[:-1], right.shape[-1]) if out is None else out
    # The training loop detects divergence from the loss.
    with np.errstate(all="ignore"):
        np.matmul(left.numpy(force=True), right.numpy(force=True), out=out.numpy())
    return out


class _NumpyMatmul(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        context.save_for_backward(left, right)
        return matmul_no_grad(left, right)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (left, right), (gradient,) = context.saved_tensors, gradients
        needs_left, needs_right = context.needs_input_grad
        return (
            matmul_no_grad(gradient, right.mT) if needs_left else None,
            matmul_no_grad(left.mT, gradient) if needs_right else None,
        )


@matmul.register
def _(left: Tensor, right: Tensor) -> Tensor:
    no_broadcast = left.ndim > 1 and right.ndim > 1 and left.shape[:-2] == right.shape[:-2]
    apply: Any = _NumpyMatmul.apply if no_broadcast and _numpy_is_faster(left) else torch.matmul
    result: Tensor = apply(left, right)
    return result


@as_complex.register
def _(rows: Tensor) -> Tensor:
    even = pad(rows, (0, 1)) if rows.shape[-1] % 2 else rows
    return torch.view_as_complex(torch.unflatten(even, -1, (-1, 2)))


@as_real.register
def _(numbers: Tensor, dim: int) -> Tensor:
    return torch.view_as_real(numbers).flatten(-2)[..., :dim]
