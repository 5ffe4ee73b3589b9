"""Approximate smoothed vectors for a sample of nodes, without copying the whole table.

A smoothed vector is the expected raw vector at the end of a short lazy random walk from its node.
The mean over a fixed bag of sampled endpoints estimates it, on the device that holds the table.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from nodeloom.utils import scratch
from nodeloom.utils.arrays import Floats, Indices, Weights, blocks
from nodeloom.utils.threads import run_on_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

N_WALKS = 32
_BAGS_AT_ONCE = 64
_EDGES_AT_ONCE = 1 << 16


class WalkEndpoints:
    """Samples lazy walks of `n_steps`: each stays with probability `stay`, or follows `weights`."""

    def __init__(self, weights: "csr_array", n_steps: int, stay: float) -> None:
        self._weights, self._n_steps, self._stay = weights, n_steps, stay
        self._last: tuple[Indices, Indices] | None = None

    def __call__(self, nodes: Indices) -> Indices:
        """Return a row of endpoints for each node: always the same, so the map does not flicker."""
        if self._last is None or not np.array_equal(self._last[0], nodes):
            self._last = nodes, self._walk(nodes) if self._n_steps else nodes[:, None]
        return self._last[1]

    def _walk(self, nodes: Indices) -> Indices:
        offsets, neighbours = self._weights.indptr, self._weights.indices
        cumulative = None if scratch.is_constant(self._weights.data) else self._cumulative()
        rng, ends = np.random.default_rng(0), np.repeat(nodes, N_WALKS)
        # Stratified sampling of each node's first step lowers the variance.
        draws = (np.arange(N_WALKS) + rng.random((len(nodes), 1))).ravel() / N_WALKS
        for _ in range(self._n_steps):
            moving = np.flatnonzero((draws >= self._stay) & (offsets[ends + 1] > offsets[ends]))
            # Sorted by node, the binary searches stay within the cache.
            moving = moving[np.argsort(ends[moving])]
            first, last = offsets[ends[moving]], offsets[ends[moving] + 1]
            fraction = (draws[moving] - self._stay) / (1 - self._stay)
            if cumulative is None:
                edges = first + (fraction * (last - first)).astype(first.dtype)
            else:
                reached = cumulative[first] + fraction * (cumulative[last] - cumulative[first])
                edges = cumulative.searchsorted(reached, "right") - 1
            ends[moving] = neighbours[edges.clip(first, last - 1)]
            draws = rng.random(len(ends))
        return ends.reshape(-1, N_WALKS)

    def _cumulative(self) -> Weights:
        weights = self._weights.data
        cumulative = scratch.empty(len(weights) + 1, np.float64)
        cumulative[0] = 0
        # In blocks, since one long `cumsum` would hold the GIL and stall the window.
        for part in blocks(len(weights), _EDGES_AT_ONCE):
            cumulative[1:][part] = cumulative[part.start] + weights[part].cumsum(dtype=np.float64)
        return cumulative


def mean_rows(table: Any, bags: Indices, threads: int = 1) -> Floats:
    """Average each bag of rows (an embedding bag). From a GPU, only the means are copied."""
    means = np.empty((len(bags), table.shape[1]), np.float32)
    if isinstance(table, np.ndarray):
        parts = blocks(len(bags), _BAGS_AT_ONCE)

        def work(thread: int) -> None:
            for part in parts[thread::threads]:
                table[bags[part].T].mean(axis=0, out=means[part])

        run_on_threads(work, threads)
    else:
        import torch

        rows = torch.tensor(bags, dtype=torch.int64, device=table.device)
        torch.from_numpy(means).copy_(torch.nn.functional.embedding_bag(rows, table, mode="mean"))
    return means
