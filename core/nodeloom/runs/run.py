"""A run in training: one model, on one network, with one set of settings."""

import weakref
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import (
    DivergedError,
    NoWarmStartError,
    ProjectError,
    SettingsError,
    TrainingError,
)
from nodeloom.models.base import RANKER_PREFIX, Snapshot
from nodeloom.models.preprocessing import preprocess, resolve_negative_weights
from nodeloom.models.provenance import Provenance, TrainingScope
from nodeloom.models.registry import find_model
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.runs.embedding import Embedding, VectorOrigin
from nodeloom.runs.imported import VectorSource, load_vectors
from nodeloom.runs.memory import check_memory, choose_fitting_device, trim_heap
from nodeloom.runs.record import MACHINE_SETTINGS, NO_VECTORS, RANKER_PENDING, RunRecord
from nodeloom.training.loop import Progress, TrainingLoop
from nodeloom.utils.arrays import Floats, Indices, Parameters
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import scaled
from nodeloom.utils.text import count, excerpt

# Imported where it is used, because it loads numba and polars.
if TYPE_CHECKING:
    from nodeloom.link_prediction.ranker import Fold

_NO_RANKER = "no-ranker"
# The notes that a resumed run would not make again.
_LASTING_CODES = "warm-started", "warm-start-partial", _NO_RANKER


@dataclass(frozen=True)
class RankerProgress(Progress):
    """Repeats the last report of training, while the fraction `learned` of the ranker grows."""

    learned: float = 0


class Run:
    """Sets a model up for training. `settings` are those that `nodeloom models` lists.

    `init` gives vectors to start from, in any form that `import_vectors` takes. With a `part`, the
    model sees only that, and the other nodes get no vector. `ranker` holds the link ranker's
    weights. If the settings ask for one and it is still None when training ends, it is learnt then.
    """

    def __init__(
        self,
        network: Network,
        model: str = "line",
        init: VectorSource | None = None,
        part: Part | None = None,
        **settings: object,
    ) -> None:
        trained = training_part(network, part)
        if init is None:
            self._set_up(trained, model, settings)
            self.lift(network, part)
            return
        given_dim: int | None = find_model(model).settings.parse(settings).dim
        start = load_vectors(init, network)
        assert start.origin
        dim, name = start.vectors.shape[1], start.origin.name
        if given_dim not in (None, dim):
            raise SettingsError(
                f"The vectors of {name} have dimension {dim}, and the run {given_dim}. Leave the "
                "dimension out, so that it follows the vectors."
            )
        rows = part.rows if part else slice(None)
        found = (
            np.ones(trained.n_nodes, bool) if start.has_vector is None else start.has_vector[rows]
        )
        if not found.any():
            raise NoWarmStartError(
                f"No node of this part has a vector in {name}. Start from others."
            )
        self._set_up(trained, model, {**settings, "dim": dim})
        self.lift(network, part)
        ignored = self._training.initialize(start.vectors[rows], found) or ()
        self.origin: VectorOrigin | None = start.origin
        text = f"Started from the vectors of {name}, for {count(int(found.sum()), 'node')}."
        started = Note("warm-started", text)
        # That note would count the nodes outside the part too.
        matching = (
            note for note in start.notes if not part or note.code != "nodes-without-vectors"
        )
        self.notes: tuple[Note, ...] = (*self.notes, started, *ignored, *matching)

    def lift(self, whole: Network, part: Part | None) -> Self:
        """Make a run that was set up on the `training_part` of a network a run of the `whole`."""
        if part:
            self.network: Network = whole
            self.seen: TrainingScope = self.seen.lifted(part)
        return self

    def _set_up(
        self,
        network: Network,
        model: str,
        settings: Mapping[str, object],
        scope: TrainingScope | None = None,
    ) -> None:
        self.network, self.model, self.origin = network, find_model(model), None
        given = self.model.settings.parse(settings)
        self.chosen: Mapping[str, object] = given.model_dump(exclude_defaults=True)
        self.settings: Settings = given.resolved(network)
        self.history: list[Progress] = []
        self.ranker: Parameters | None = None
        self._ranker_done = 0.0
        if network.n_nodes == 0:
            raise TrainingError("The network has no nodes. Open one that has some.")
        attributes = tuple(network.nodes.attributes) if self.model.reads_attributes else ()
        labels = self.settings.training_labels(network)
        scope = scope or TrainingScope(network.n_nodes, network.n_edges, attributes, labels)
        self.seen = scope
        prepared, conversion_notes = preprocess(scope.training_network(network), self.settings)
        self.device = choose_fitting_device(prepared, self.settings)
        check_memory(prepared, self.settings, self.device)
        try:
            self._training = self.model.prepare(prepared, self.settings, self.device)
        except MemoryError:
            raise TrainingError(
                f"Vectors of dimension {self.settings.dim} for {network.n_nodes:,} nodes do not fit"
                f" in memory ({self.device.title}). Lower the dimension."
            ) from None
        self.notes = self.device.notes + conversion_notes + self._training.notes
        self._loop = TrainingLoop(self._training.engine, self._training.planned)
        self._shared: weakref.WeakSet[_SharedParameters] = weakref.WeakSet()
        trim_heap()

    @classmethod
    def resume(cls, network: Network, record: RunRecord, **where: object) -> Self:
        """Restore a recorded run. `where` may override the `MACHINE_SETTINGS`."""
        record.check_trainable()
        if other := sorted(where.keys() - set(MACHINE_SETTINGS)):
            raise SettingsError(f"A run goes on with its own {other[0]}. Start a new run instead.")
        device = "cpu" if record.settings.get("device") == "cpu" else "auto"
        machine = {"device": device, "threads": record.chosen.get("threads")} | where
        run = cls.__new__(cls)
        trained, settings = training_part(network, record.part), {**record.settings, **machine}
        run._set_up(trained, record.model, settings, record.seen.local)
        run.lift(network, record.part)
        tables = dict(record.parameters)
        ranker = {name: tables.pop(name) for name in record.parameters if _is_ranker(name)}
        if not record.ranker_pending:
            run.ranker = {name: np.array(values) for name, values in ranker.items()}
        try:
            run._training.engine.restore(tables)
        except (KeyError, ValueError, RuntimeError):
            raise ProjectError(
                "The saved parameters do not fit the run's settings and node attributes, so it "
                "cannot go on. Its vectors can still be exported."
            ) from None
        run.chosen, run.history, run.origin = record.chosen, list(record.history), record.origin
        run.notes += tuple(note for note in record.notes if note.code in _LASTING_CODES)
        if run.history:
            run._loop.resume_from(run.history[-1])
        return run

    @property
    def finished(self) -> bool:
        """Whether the last call of `train` was followed to its end."""
        return self._loop.finished and not self._ranker_pending

    @property
    def fraction(self) -> float:
        """The fraction done of training and of learning any ranker, which takes longer."""
        trained = self.history[-1].fraction if self.history else 0
        return (trained + 2 * self._ranker_done) / 3 if self._ranker_pending else trained

    @property
    def _ranker_pending(self) -> bool:
        return self.settings.ranker and self.ranker is None

    def train(self) -> Iterator[Progress]:
        """Train, reporting after each step. Leave the loop to stop.

        Called again, it takes a stopped run to its end, or trains a finished one as long again.
        """
        try:
            self._unshare()
            for progress in () if self._loop.finished and self._ranker_pending else self._loop:
                self.history.append(progress)
                yield progress
                self._unshare()
            if self._ranker_pending:
                for learned in chain(self._learn_ranker(), [1.0]):
                    self._ranker_done = learned
                    yield RankerProgress(**vars(self.history[-1]), learned=learned)
        finally:
            trim_heap()

    def _learn_ranker(self) -> Iterator[float]:
        """Set `ranker`, yielding the fraction done. Where none can be learnt, a note says why."""
        from nodeloom.link_prediction.ranker import learn_ranker, n_folds

        network, settings, folds = self.seen.training_network(self.network), self.settings, []
        share, reason = 1 / (n_folds(network) + 1), "no link can be hidden to learn from."
        try:
            for number in range(n_folds(network)):
                work = train_fold(network, self.model.name, dict(settings), settings.seed + number)
                folds.append((yield from scaled(work, number * share, share)))
            self.ranker = yield from scaled(learn_ranker(folds, settings.seed), 1 - share, share)
        # The run's own training must not be lost.
        except (TrainingError, DivergedError) as error:
            self.ranker, reason = {}, f"training on a part of the links failed. {error}"
        if not self.ranker:
            self.notes += (Note(_NO_RANKER, f"The run has no link ranker, because {reason}"),)

    def snapshot(self) -> Snapshot:
        """Copy the current vectors. Call it between steps, on the training thread."""
        snapshot = self._check_finite(self._training.snapshot())
        if part := self.seen.part:
            spread = partial(part.spread, n_nodes=self.network.n_nodes)
            raw = spread(snapshot.raw[: part.n_nodes])
            return Snapshot(raw, len(raw), lambda _, threads: spread(snapshot.vectors(threads)))
        if self.seen.n_nodes == self.network.n_nodes:
            return snapshot
        added = self.fit_new_nodes()
        return Snapshot(
            snapshot.raw,
            self.network.n_nodes,
            lambda _, threads: np.concatenate([snapshot.vectors(threads), added]),
        )

    def preview(self, nodes: Indices) -> Snapshot:
        """Copy approximate vectors of some trained `nodes`, for a live map. Call as `snapshot`."""
        if part := self.seen.part:
            nodes = part.rows.searchsorted(nodes).astype(np.int32)
        return self._check_finite(self._training.preview(nodes))

    def _check_finite(self, snapshot: Snapshot) -> Snapshot:
        # The loss is measured before each update, so the last update can overflow unnoticed.
        if self._loop.diverged or not np.abs([snapshot.raw.min(), snapshot.raw.max()]).max() < 1e9:
            raise DivergedError("The vectors diverged. Lower the learning rate and train again.")
        return snapshot

    def fit_new_nodes(self) -> Floats:
        """Fold in the nodes that were added after training began, and return their vectors."""
        visible = self.seen.shown(self.network)
        extended, _ = preprocess(visible, self.settings, self.seen.training_network(self.network))
        return self._training.fold_in(extended)

    def checkpoint(self) -> RunRecord:
        """Return a record without vectors. Its parameters are views, valid until the next step."""
        return RunRecord(
            model=self.model.name,
            chosen=self.chosen,
            settings=self.settings.model_dump(),
            device=self.device.title,
            notes=self._all_notes,
            history=tuple(self.history),
            seen=self.seen,
            parameters={**self._training.engine.parameters(), **(self.ranker or {})},
            snapshot=NO_VECTORS,
            origin=self.origin,
            has_vector=self.has_vector,
        )

    @property
    def has_vector(self) -> NDArray[np.bool_] | None:
        """Marks the nodes that get a vector, or is None if all do."""
        return self.seen.has_vector(self.network.n_nodes)

    @property
    def _all_notes(self) -> tuple[Note, ...]:
        return self.notes + (RANKER_PENDING,) * self._ranker_pending

    def final_record(self) -> RunRecord:
        """Return a record that shares the engine's parameters. Do not train any further."""
        return replace(self.checkpoint(), snapshot=self.snapshot())

    def record(self) -> RunRecord:
        """Return an independent copy of the run. Call it between steps, on the training thread."""
        record = self.final_record()
        copies = {name: table.copy() for name, table in record.parameters.items()}
        return replace(record, parameters=copies)

    def embedding(self) -> Embedding:
        """Return the current vectors, post-processed as at the end of training."""
        vectors = self.snapshot().vectors(self.device.threads)
        model = self.model
        tables = (
            self._training.engine.parameters() if model.scorer or model.hyperedge_scorer else {}
        )
        needed = {name: tables[name] for name in filter(model.scorer_reads, tables)}
        self._shared.add(shared := _SharedParameters({**needed, **(self.ranker or {})}, self))
        return Embedding(
            self.network,
            vectors,
            provenance=Provenance(
                model.name, self.settings.model_dump(), self.seen, self.has_vector
            ),
            parameters=shared,
            chosen=self.chosen,
            notes=self._all_notes,
            origin=self.origin,
        )

    def _unshare(self) -> None:
        while self._shared:
            self._shared.pop().detach()


def training_part(network: Network, part: Part | None) -> Network:
    """Return what a run on `part` trains on, or refuse a part on which none can be trained."""
    if part is None:
        return network
    named = f"The part {excerpt(part.title)}" if part.title else "The part"
    if not part.n_nodes:
        raise TrainingError(f"{named} is empty. Loosen the filter.")
    if not part.n_edges:
        raise TrainingError(
            f"{named} has {count(part.n_nodes, 'node')}, but no {network.links.noun} to learn "
            "from. Loosen the filter."
        )
    fits = len(part.nodes) <= network.n_nodes and len(part.edges) <= network.n_edges
    if not fits or (trained := part.for_training(network)).n_edges != part.n_edges:
        raise SettingsError(f"{named} was cut from another network. Filter this one.")
    return trained


def train_fold(
    network: Network, model: str, settings: Mapping[str, object], seed: int
) -> Generator[float, None, "Fold"]:
    """Train a model without a random tenth of the links, yielding the fraction done."""
    from nodeloom.link_prediction.predictor import make_scorer
    from nodeloom.link_prediction.ranker import HIDDEN_SHARE, Fold, hide_links

    network = resolve_negative_weights(network, find_model(model).settings.parse(settings))
    training, hidden = hide_links(network, HIDDEN_SHARE, seed)
    run = Run(training, model, None, None, **{**settings, "ranker": False})
    for progress in run.train():
        yield progress.fraction
    found = run.embedding()
    # Without its run, the embedding need not copy the parameters.
    del run
    scorer = make_scorer(training, found.vectors, found.provenance, found.parameters)
    return Fold(training, found.vectors, scorer, hidden)


def _is_ranker(parameter: str) -> bool:
    return parameter.startswith(RANKER_PREFIX)


class _SharedParameters(Mapping[str, NDArray[Any]]):
    """Copy-on-write views of an engine's tables, so that an embedding needs no copy of its own.

    They are copied before the run's next step. A scorer keeps the arrays that it reads, so they
    are also copied on first use while the run is alive.
    """

    __hash__, __eq__ = object.__hash__, object.__eq__

    def __init__(self, tables: Parameters, run: Run) -> None:
        self._tables, self._run = tables, weakref.ref(run)
        self._is_detached = False

    def detach(self) -> None:
        if not self._is_detached and self._run():
            self._tables = {name: table.copy() for name, table in self._tables.items()}
        self._is_detached = True

    def __getitem__(self, name: str) -> NDArray[Any]:
        self.detach()
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)
