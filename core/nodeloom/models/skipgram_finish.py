"""From a skip-gram engine's tables to the vectors that are exported.

The improved form adds context vectors to vertex vectors, averages over neighbours and centres.
"""

from collections.abc import Mapping

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.models.base import Snapshot
from nodeloom.models.skipgram_plan import Graph, Plan
from nodeloom.training.sketching import mean_rows
from nodeloom.training.skipgram import Kernel
from nodeloom.training.smoothing import Smoother
from nodeloom.training.tall import centre_rows, mean_row, scale_rows


class Finisher:
    """Finishes the raw vectors of a plan's objectives, which stand side by side."""

    def __init__(self, plan: Plan, improved: bool, smoother: Smoother | None) -> None:
        self._smoother, self._centre, self._unit_length = smoother, improved, plan.unit_length
        self._dims = {name: objective.dim for name, objective in plan.objectives.items()}
        # A tree's context vectors belong to its forks, not to nodes.
        self.with_context = {
            name: improved and not objective.tied and objective.tree is None
            for name, objective in plan.objectives.items()
        }

    def parts(self, vectors: Floats) -> dict[str, Floats]:
        """Return views of each objective's columns."""
        ends = np.cumsum(list(self._dims.values()))
        return dict(zip(self._dims, np.hsplit(vectors, ends[:-1]), strict=True))

    def __call__(self, raw: Floats, threads: int) -> Floats:
        """Smooth, centre and scale, as far as each is asked for. `raw` is overwritten."""
        vectors = self._smoother(raw, threads) if self._smoother else raw
        return self._standardise(vectors, vectors, threads)

    def sketch(self, kernels: Mapping[str, Kernel], nodes: Indices, threads: int) -> Snapshot:
        """Copy nearly finished vectors of a random sample of `nodes` from the engine's kernels."""
        bags = self._smoother.walk_ends(nodes) if self._smoother else nodes[:, None]
        raw = np.zeros((len(nodes), sum(self._dims.values())), np.float32)
        for name, part in self.parts(raw).items():
            for table in kernels[name].vector_tables()[: 1 + self.with_context[name]]:
                part += mean_rows(table, bags, threads)[:, : part.shape[1]]
        return Snapshot(self._standardise(raw, raw, threads), len(nodes))

    def new_rows(self, grown: Graph, raw: Floats, n_trained: int, threads: int) -> Floats:
        """Finish the rows of a grown graph past `n_trained`, in the space of those before."""
        trained = _smoothed(self._smoother, raw[:n_trained], threads)
        smoother = self._smoother and Smoother(grown.undirected, self._smoother.rounds, threads)
        new = _smoothed(smoother, raw, threads)[n_trained:]
        return self._standardise(new, trained, threads)

    def _standardise(self, vectors: Floats, trained: Floats, threads: int) -> Floats:
        """Centre and scale `vectors` in place, by the mean and spread of `trained`."""
        if self._centre and len(trained) > 1:
            centre = mean_row(trained, threads)
            centre_rows(vectors, centre, threads)
            trained = vectors if trained is vectors else trained - centre
        for name, part in self.parts(vectors).items() if self._unit_length else ():
            if part.shape[1] > 1:
                scale_rows(part, threads)
            else:
                # Scaled on its own, a single number would keep only its sign.
                part /= np.sqrt(np.mean(self.parts(trained)[name].ravel() ** 2)) or 1
        return vectors


def _smoothed(smoother: Smoother | None, raw: Floats, threads: int) -> Floats:
    return smoother(raw.copy(), threads) if smoother else raw.copy()
