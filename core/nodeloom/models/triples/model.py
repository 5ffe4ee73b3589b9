"""What the triple models share: making a `Model` from settings and a `ModelSpec`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np

from nodeloom.errors import ExportError
from nodeloom.models.base import Model, Scorer, Snapshot, TrainedModel, Training
from nodeloom.models.triples.data import as_triples
from nodeloom.models.triples.interaction import Interaction, ModelSpec
from nodeloom.models.triples.scorer import TripleScorer
from nodeloom.models.triples.settings import ComplexSpaceSettings, TripleSettings
from nodeloom.network.network import Network
from nodeloom.training.row_ops import fill_uniform
from nodeloom.utils.arrays import Floats, Parameters
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note

if TYPE_CHECKING:
    from nodeloom.models.triples.engine import TripleEngine

S = TypeVar("S", bound=TripleSettings)
_INITIAL_NORM = 0.1


@dataclass(frozen=True)
class TripleTrainer(Generic[S]):
    """The `prepare` of a triple model. Training on several workers needs only its `spec`."""

    spec: Callable[[S], ModelSpec]

    def __call__(self, network: Network, settings: S, device: Device) -> Training:
        return _prepare(self.spec(settings), network, settings, device)


def triple_model(
    name: str,
    title: str,
    summary: str,
    settings: type[S],
    spec: Callable[[S], ModelSpec],
    make_scorer: Callable[[TrainedModel, Interaction], Scorer] = TripleScorer,
    effective: Callable[[TrainedModel, Interaction], Parameters] | None = None,
) -> Model[S]:
    """Return the registry entry of a model. `spec` maps its settings to its `ModelSpec`.

    `effective` returns the relations' parameters as they act in a score, where that differs from
    how they are stored.
    """

    def scorer(trained: TrainedModel) -> Scorer:
        return make_scorer(trained, spec(cast(S, trained.settings)).interaction)

    def relation_space(trained: TrainedModel, code: int) -> Floats:
        interaction, vectors = spec(cast(S, trained.settings)).interaction, trained.vectors
        relation = interaction.relation(code, vectors.shape[1], trained.parameters)
        return interaction.project(vectors, relation) if interaction.project else vectors

    def relation_vectors(trained: TrainedModel) -> Floats:
        interaction, dim = spec(cast(S, trained.settings)).interaction, trained.vectors.shape[1]
        n_relations = len(trained.network.relation_names)
        parameters = effective(trained, interaction) if effective else trained.parameters
        learnt, initial = (interaction.relations(n_relations, dim, one) for one in (parameters, {}))
        if all(np.array_equal(learnt[key], initial[key]) for key in learnt):
            raise ExportError(
                f"This run of {title} learnt nothing about the relations, so there are no vectors "
                "to export. ComplEx learns them on any network."
            )
        # A relation's parameters stand side by side, and a matrix row by row.
        return np.hstack([table.reshape(n_relations, -1) for table in learnt.values()])

    default = spec(settings()).interaction
    return Model(
        name=name,
        title=title,
        summary=summary,
        network_kind="typed",
        settings=settings,
        prepare=TripleTrainer(spec),
        scorer=scorer,
        scorer_reads=lambda key: key in default.initializers,
        relation_space=relation_space if default.project else None,
        relation_vectors=relation_vectors,
    )


def initial_vectors(n_rows: int, dim: int, seed: int, threads: int) -> Floats:
    vectors = np.empty((n_rows, dim), np.float32)
    fill_uniform(vectors, _INITIAL_NORM * (12 / dim) ** 0.5, seed, threads)
    return vectors


def initial_relations(spec: ModelSpec, n_relations: int, dim: int) -> Parameters:
    start = spec.start(n_relations, dim) if spec.start else {}
    return spec.interaction.relations(n_relations, dim, start)


def engine_type(settings: TripleSettings) -> "type[TripleEngine]":
    from nodeloom.models.triples.complex_engine import ComplexEngine
    from nodeloom.models.triples.engine import TripleEngine

    return ComplexEngine if isinstance(settings, ComplexSpaceSettings) else TripleEngine


def _prepare(
    spec: ModelSpec, network: Network, settings: TripleSettings, device: Device
) -> Training:
    # Imported here, so that listing the models does not load torch.
    from nodeloom.models.triples.fold_in import fold_in
    from nodeloom.models.triples.tables import SamplingConfig, triple_tables

    triples, notes = as_triples(network)
    if len(triples) == 0:
        text = "No edge has a positive weight, so the vectors only tell the nodes apart."
        triples, notes = triples.self_loops(), [*notes, Note("no-positive-weight", text)]
    dim, n_nodes = settings.dim, network.n_nodes
    sampling = SamplingConfig(settings.weights, settings.popularity, spec.within_type)
    tables = triple_tables(triples, sampling)
    vectors = initial_vectors(len(triples.types), dim, settings.seed, device.threads)
    names = {code: network.relation_names[code] for code in np.unique(tables.relations).tolist()}
    initial = {"vectors": vectors, **initial_relations(spec, max(names) + 1, dim)}
    engine = engine_type(settings)(tables, triples, names, initial, spec, settings, device)
    return Training(
        engine,
        engine.steps_in(settings.epochs) * engine.units_per_step,
        lambda: Snapshot(engine.vectors(), n_nodes),
        tuple(notes),
        lambda grown: fold_in(grown, n_nodes, engine, spec, settings),
        lambda nodes: Snapshot(engine.vectors(nodes), len(nodes)),
        engine.initialize,
    )
