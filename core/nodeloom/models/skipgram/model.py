"""What the skip-gram models share: settings, setting up a `Training`, and the link scorer.

A model is a function from a `Graph` and its settings to `Objectives`; `skipgram_trainer` does the
rest. Modules that need numba or torch are imported on use, so that listing the models stays quick.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nodeloom.models.base import Snapshot, TrainedModel, Training
from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.models.scorers import DegreeScorer, row_products
from nodeloom.models.settings import PairSettings, auto, learning_rate_field, padded_dim
from nodeloom.models.skipgram.graph import Graph
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices, Offsets, blocks, row_dots, squared_norms
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note
from nodeloom.utils.settings import Setting

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from nodeloom.models.skipgram.engine import Kernel, Objective

WORD2VEC_RATE = 0.025
# Drawing negatives by degree^0.75 subtracts 0.75 × log degree from the optimal uᵢ·cⱼ.
_DEGREE_WEIGHT = np.float32(0.75)
_MAX_COSINES = 1 << 22
_MEDIAN_SAMPLE = 10_000


class SkipGramSettings(PairSettings):
    bytes_per_arc: ClassVar = BytesPerArc(32, 20)

    learning_rate: float = learning_rate_field("0.1, or the paper's 0.025")
    smoothing: Annotated[int, Field(ge=0, le=20)] = auto(
        "Rounds of averaging over neighbours after training. Auto: 4, or none in the paper's form."
    )

    @classmethod
    def describe(cls) -> list[Setting]:
        """List the settings: the model's, then the engine's, then the common ones."""
        shared = SkipGramSettings.model_fields
        return sorted(super().describe(), key=lambda setting: setting.name in shared)

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        scratch = (64 if self.dim >= 128 else 32) if self.smoothing else 0
        trained = sum(map(padded_dim, self._table_dims()))
        return MemoryEstimate.of(network, self._bytes_per_arc(network), trained, self.dim + scratch)

    def auto_values(self, network: Network) -> dict[str, object]:
        paper = self.form == "paper"
        return super().auto_values(network) | {
            "learning_rate": WORD2VEC_RATE if paper else 0.1,
            "smoothing": 0 if paper else 4,
        }

    def _bytes_per_arc(self, network: Network) -> BytesPerArc:
        return self.bytes_per_arc

    def _table_dims(self) -> list[int]:
        """Return the dimension of each table of vertex or context vectors."""
        return [self.dim, self.dim]


G = TypeVar("G", bound=Graph)
S = TypeVar("S", bound=SkipGramSettings)


@dataclass(frozen=True)
class Objectives:
    """What a model trains, on `samples` pairs in all. Each name labels a loss curve.

    The objectives' vectors are concatenated, so their dimensions add up to the setting `dim`. With
    `unit_length`, each is L2-normalised first.
    """

    by_name: Mapping[str, "Objective"]
    samples: int
    unit_length: bool = True
    notes: tuple[Note, ...] = ()


def edge_objective(
    weights: "csr_array", dim: int, *, tied: bool = False, negatives: int = 3, expand_below: int = 0
) -> "Objective":
    """Return the objective that draws the pair (i, j) in proportion to `weights[i, j]`.

    `weights` is square, with a row for each row of the `Graph`, and its stored entries are
    positive. `tied` gives LINE's first order instead of its second.
    """
    from nodeloom.models.skipgram.engine import Objective
    from nodeloom.models.skipgram.sampling import pair_tables

    return Objective(pair_tables(weights.tocsr(), expand_below), dim, tied, negatives)


def skipgram_trainer(
    graph_type: type[G], make_objectives: Callable[[G, S], Objectives]
) -> Callable[[Network, S, Device], Training]:
    """Return the `prepare` of a model that trains `make_objectives(graph, settings)`."""
    return partial(_prepare, graph_type, make_objectives)


def _prepare(
    graph_type: type[G],
    make_objectives: Callable[[G, S], Objectives],
    network: Network,
    settings: S,
    device: Device,
) -> Training:
    from nodeloom.models.skipgram.engine import SkipGramEngine
    from nodeloom.models.skipgram.fold_in import extended_rows, fit_new_rows
    from nodeloom.models.skipgram.postprocess import Postprocessor, Smoother

    graph, rounds, threads = graph_type.of(network), settings.smoothing, device.threads

    def make_smoother() -> Smoother | None:
        return Smoother(graph.undirected, rounds, threads) if rounds else None

    with ThreadPoolExecutor(1) as pool:
        # Building both at once takes more memory. That pays only on a GPU, where training is brief.
        concurrently = device.kind != "cpu" and not graph.samples_from_matrix
        smoother = pool.submit(make_smoother).result if concurrently else make_smoother
        objectives = make_objectives(graph, settings)
    make_kernel = partial(_make_kernel, device=device)
    n_workers = threads if device.kind == "cpu" else 1
    engine = SkipGramEngine(
        objectives.by_name, settings.learning_rate, settings.seed, n_workers, make_kernel
    )
    improved, n_rows = settings.form == "improved", graph.n_rows
    postprocess = Postprocessor(objectives.by_name, improved, objectives.unit_length, smoother())

    def snapshot() -> Snapshot:
        raw = np.empty((n_rows, settings.dim), np.float32)
        for name, part in postprocess.split(raw).items():
            engine.kernels[name].copy_vectors(part, postprocess.adds_context[name])
        return Snapshot(raw, network.n_nodes, postprocess)

    def fold_in(extended: Network) -> Floats:
        n_new = extended.n_nodes - network.n_nodes
        if n_new == 0:
            return np.empty((0, settings.dim), np.float32)
        larger = graph_type.of(extended, extended_rows(network, n_rows, extended))
        fitted = fit_new_rows(
            engine, larger, lambda graph: make_objectives(graph, settings).by_name, settings.seed
        )
        raw = np.empty((larger.n_rows, settings.dim), np.float32)
        for name, part in postprocess.split(raw).items():
            vertex, context = fitted[name]
            part[:] = vertex + context if postprocess.adds_context[name] else vertex
        return postprocess.new_rows(larger.undirected, raw, n_rows, threads)[:n_new].copy()

    def initialize(vectors: Floats, found: NDArray[np.bool_]) -> None:
        given = vectors[found]
        if improved and len(given) > 1:
            # Post-processing removes a common offset anyway. The median is safe from outliers.
            given -= np.median(given[:: 1 + len(given) // _MEDIAN_SAMPLE], axis=0)
        engine.initialize(np.flatnonzero(found), postprocess.split(given))

    preview = partial(postprocess.preview, engine.kernels, threads=threads)
    notes = graph.notes + objectives.notes
    return Training(engine, objectives.samples, snapshot, notes, fold_in, preview, initialize)


def _make_kernel(objective: "Objective", seed: int, device: Device) -> "Kernel":
    # Importing torch takes longer than training most networks, so the CPU does without it.
    if device.kind == "cpu":
        from nodeloom.models.skipgram.kernel_numba import NumbaKernel

        return NumbaKernel(objective, seed, device.threads)
    from nodeloom.models.skipgram.kernel_torch import TorchKernel

    return TorchKernel(objective, seed, device.kind)


class ContextScorer:
    """Scores a link by the trained logit uᵢ·cⱼ plus a degree term, not by the exported vectors.

    An undirected link takes the mean of uᵢ·cⱼ and uⱼ·cᵢ. The model must have a single objective,
    with negative sampling and separate context vectors.
    """

    def __init__(self, trained: TrainedModel) -> None:
        self._degrees = DegreeScorer(trained.network)
        tables = {name.rpartition("/")[2]: table for name, table in trained.parameters.items()}
        vertex, context = tables["vertex"], tables["context"]
        self._rows = _parameter_rows(trained, len(vertex))
        # The source's table and the target's, for each product in the mean.
        self._terms = [(vertex, context), (context, vertex)][: 1 if trained.network.directed else 2]

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = _DEGREE_WEIGHT * self._degrees.pairs(sources, targets, relation)
        left, right = self._rows[sources], self._rows[targets]
        for first, second in self._terms:
            scores += row_dots(first[left], second[right]) / len(self._terms)
        return scores

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        scores = _DEGREE_WEIGHT * self._degrees.table(sources, targets, relation)
        left, right = self._rows[sources], self._rows[targets]
        for first, second in self._terms:
            if len(left) <= len(right):
                scores += row_products(first[left], second, right) / len(self._terms)
            else:
                scores += row_products(second[right], first, left).T / len(self._terms)
        return scores


def _parameter_rows(trained: TrainedModel, n_trained: int) -> Offsets:
    """Return each node's row in the parameter tables.

    A node that was added after training borrows the row of the nearest trained node of its type.
    """
    vectors, types = trained.vectors, trained.network.nodes.type_codes
    rows, size = np.arange(len(vectors)), max(1, _MAX_COSINES // n_trained)
    known = vectors[:n_trained]
    norms = np.sqrt(squared_norms(known)).clip(1e-20)
    for new in blocks(len(rows), size, start=n_trained):
        cosines = vectors[new] @ known.T / norms
        cosines /= np.linalg.norm(vectors[new], axis=1, keepdims=True).clip(1e-20)
        # The bonus exceeds a cosine's range, so another type wins only if the node's type is new.
        rows[new] = (cosines + 3 * (types[new, None] == types[:n_trained])).argmax(axis=1)
    return rows
