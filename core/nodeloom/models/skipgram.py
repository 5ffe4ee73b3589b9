"""What the skip-gram models share: settings, and setting the engine up for a model's `Plan`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ClassVar, TypeVar, cast

import numpy as np
from pydantic import Field

from nodeloom.arrays import Floats
from nodeloom.models.base import Snapshot, Training
from nodeloom.models.need import ArcBytes, Need, padded
from nodeloom.models.settings import PairSettings, Setting, learning_rate_field
from nodeloom.models.skipgram_plan import G, Graph, Plan
from nodeloom.network.network import Network
from nodeloom.training.devices import Device

WORD2VEC_RATE = 0.025


class SkipGramSettings(PairSettings):
    arc_bytes: ClassVar = ArcBytes(32, 20)

    learning_rate: float | None = learning_rate_field("0.1, or the paper's 0.025")
    smoothing: int | None = Field(
        default=None,
        ge=0,
        le=20,
        title="Smoothing",
        description="Rounds of averaging over neighbours after training. Auto: 4, or none in the "
        "paper's form.",
    )

    @classmethod
    def describe(cls) -> list[Setting]:
        """List the settings, the model's own before the engine's and the common ones."""
        return sorted(super().describe(), key=lambda one: one.name in SkipGramSettings.model_fields)

    def need(self, network: Network) -> Need:
        scratch = (64 if self.dim >= 128 else 32) if self.smoothing else 0
        trained = sum(map(padded, self._table_dims()))
        return Need.of(network, self.arc_bytes, trained, self.dim + scratch)

    def _table_dims(self) -> list[int]:
        """Return the dimension of each table of vertex or context vectors."""
        return [self.dim, self.dim]

    def _rules(self, network: Network) -> dict[str, object]:
        paper = self.form == "paper"
        return super()._rules(network) | {
            "learning_rate": WORD2VEC_RATE if paper else 0.1,
            "smoothing": 0 if paper else 4,
        }


S = TypeVar("S", bound=SkipGramSettings)


def prepare(
    make_plan: Callable[[Graph, S], Plan], network: Network, settings: S, device: Device
) -> Training:
    """Set the engine up for the plan that a model makes of a plain `Graph`."""
    return prepare_on(Graph, make_plan, network, settings, device)


def prepare_on(
    kind: type[G], make_plan: Callable[[G, S], Plan], network: Network, settings: S, device: Device
) -> Training:
    """Set the engine up for the plan that a model makes of its `kind` of graph."""
    # Imported here, so that listing the models or showing their settings loads no compiler.
    from nodeloom.models.skipgram_finish import Finisher
    from nodeloom.models.skipgram_new_nodes import fit_new_rows, grown_rows
    from nodeloom.training.skipgram import SkipGram
    from nodeloom.training.smoothing import Smoother

    graph, rounds = kind.of(network), cast(int, settings.smoothing)

    def make_smoother() -> Smoother | None:
        return Smoother(graph.undirected, rounds, device.threads) if rounds else None

    with ThreadPoolExecutor(1) as pool:
        # Both at once take more memory, which is worth it only where training itself is brief.
        meanwhile = device.kind != "cpu" and not graph.plans_by_matrix
        smoother = pool.submit(make_smoother).result if meanwhile else make_smoother
        plan = make_plan(graph, settings)
    engine = SkipGram(plan.objectives, cast(float, settings.learning_rate), settings.seed, device)
    finisher, n_rows = Finisher(plan, settings.form == "improved", smoother()), graph.n_rows

    def snapshot() -> Snapshot:
        raw = np.empty((n_rows, settings.dim), np.float32)
        for name, part in finisher.parts(raw).items():
            engine.kernels[name].copy_vectors(part, finisher.with_context[name])
        return Snapshot(raw, network.n_nodes, finisher)

    def add_nodes(grown: Network) -> Floats:
        n_new = grown.n_nodes - network.n_nodes
        if n_new == 0:
            return np.empty((0, settings.dim), np.float32)
        larger = kind.of(grown, grown_rows(network, n_rows, grown))
        fitted = fit_new_rows(engine, larger, lambda each: make_plan(each, settings), settings.seed)
        raw = np.hstack(
            [
                vertex + context if finisher.with_context[name] else vertex
                for name, (vertex, context) in fitted.items()
            ]
        )
        return finisher.new_rows(larger, raw, n_rows, device.threads)[:n_new].copy()

    sketch = partial(finisher.sketch, engine.kernels, threads=device.threads)
    return Training(engine, plan.samples, snapshot, graph.notes + plan.notes, add_nodes, sketch)
