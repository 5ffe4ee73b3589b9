"""The stacked model's engine: it trains the parts side by side, and then weighs them.

The parts train on the run's device. Weighing works on (nodes, classes) tables, on the CPU.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import TrainingError
from nodeloom.models.attributes import usable_attributes
from nodeloom.models.base import PARTIAL_START, Model, Snapshot, Training
from nodeloom.models.factorisation.mfdw import MFDW
from nodeloom.models.factorisation.settings import FactorisationSettings
from nodeloom.models.features.model import Smoothing
from nodeloom.models.features.roles import ROLES
from nodeloom.models.features.sgc import SGC, SgcSettings
from nodeloom.models.labels import HOW_TO_LABEL, membership_matrix
from nodeloom.models.settings import PairSettings
from nodeloom.models.stack.experts import GraphExperts, KnownLabels
from nodeloom.models.stack.weighing import EXPERTS_PER_PART, Fit, Weighing
from nodeloom.network.network import Network
from nodeloom.training.row_ops import scale_rows
from nodeloom.utils.arrays import Floats, Indices, Parameters, normalize_rows
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note
from nodeloom.utils.threads import blas_threads

_CURVE = "held-out labels"
# Common words may tell the classes best. On a larger network, finding out takes too long.
_MAX_NODES_FOR_COUNTS = 100_000
# A class whose logit is this far below the likeliest one's counts as ruled out.
_LOGIT_RANGE = 4
# The norm of the leading part's columns, beside 1 for those of the classes.
_PART_NORM = 0.5
_PARTIAL_START = Note(
    PARTIAL_START, "Only the part that learns from links, MFDW, starts from the given vectors."
)


class StackEngine:
    """A schedule is the steps of the longest part, and then the stages of a `Weighing`."""

    unit = "step"
    units_per_step = 1
    loss_limit = 1e6

    def __init__(self, network: Network, settings: FactorisationSettings, device: Device) -> None:
        membership = membership_matrix(network.nodes)
        if membership.nnz == 0:
            raise TrainingError(f"Stack learns from labels, and no node has one. {HOW_TO_LABEL}")
        self._network, self._threads = network, device.threads
        self._labels = labels = KnownLabels(membership, settings.seed)
        common = settings.model_dump(include=set(PairSettings.model_fields))

        def prepare(model: Model[Any], **given: object) -> Training:
            return model.prepare(
                network, model.settings(**common, **given).resolved(network), device
            )

        self._trainings = {
            "links": MFDW.prepare(network, settings, device),
            "roles": prepare(ROLES),
        }
        # Each part is the vectors of one training, and says whether SGC's hops then smooth them.
        self._parts = [("links", False), ("roles", False)]
        if usable_attributes(network.nodes):
            self._trainings["features"] = prepare(SGC, hops=0)
            self._parts += [("features", False), ("features", True)]
            if network.n_nodes <= _MAX_NODES_FOR_COUNTS:
                self._trainings["counts"] = prepare(SGC, hops=0, words="counts")
                self._parts.append(("counts", False))
        self._sgc = SgcSettings(form=settings.form).resolved(network)
        self._graph = GraphExperts(network, labels, device.threads)
        self._codes = _class_codes(labels.n_classes, settings.dim // 2, settings.seed)
        n_weights = self._graph.n_experts + EXPERTS_PER_PART * len(self._parts)
        self._state: dict[str, NDArray[Any]] = {
            "classes": np.zeros((network.n_nodes, self._codes.shape[1]), np.float32),
            "weights": np.zeros(n_weights, np.float32),
            "shift": np.zeros(labels.n_classes, np.float32),
            "leading_part": np.zeros(1, np.int64),
            "loss": np.ones(1),
        }
        self._part_losses: dict[str, dict[str, float]] = {}
        self._weighing: Weighing | None = None
        self._n_stages_done = 0
        self._n_part_steps = max(training.planned for training in self._trainings.values())
        self._planned = self._n_part_steps + len(self._new_weighing().stages)

    def training(self) -> Training:
        notes = {note.code: note for each in self._trainings.values() for note in each.notes}
        parts = self._snapshot, tuple(notes.values()), self._fold_in, self._preview, self._start
        return Training(self, self._planned, *parts)

    def advance(self, steps: range, total_steps: int) -> dict[str, float]:
        for step in steps:
            step %= self._planned
            if step >= self._n_part_steps:
                self._weigh(step - self._n_part_steps)
            for name, training in self._trainings.items():
                if step < training.planned:
                    losses = training.engine.advance(range(step, step + 1), training.planned)
                    self._part_losses[name] = losses
        losses = {key: loss for part in self._part_losses.values() for key, loss in part.items()}
        return losses | {_CURVE: float(self._state["loss"][0])}

    def parameters(self) -> Parameters:
        tables = {name: training.engine.parameters() for name, training in self._trainings.items()}
        return self._state | {
            f"{name}/{key}": table for name, part in tables.items() for key, table in part.items()
        }

    def restore(self, parameters: Parameters) -> None:
        for name, training in self._trainings.items():
            keys = (key for key in parameters if key.startswith(f"{name}/"))
            training.engine.restore({key.partition("/")[2]: parameters[key] for key in keys})
        for name, table in self._state.items():
            table[:] = parameters[name].reshape(table.shape)
        self._weighing = None

    def _new_weighing(self) -> Weighing:
        parts = [partial(self._final_vectors, part) for part in range(len(self._parts))]
        return Weighing(self._network, self._labels, self._graph, parts, self._network.n_nodes)

    def _weigh(self, stage: int) -> None:
        """Only the last stage changes the state, so earlier ones are replayed after `restore`."""
        if self._weighing is None or stage < self._n_stages_done:
            self._weighing, self._n_stages_done = self._new_weighing(), 0
        weighing = self._weighing
        with blas_threads(self._threads):
            for work in weighing.stages[self._n_stages_done : stage + 1]:
                work()
            self._n_stages_done = stage + 1
            if self._n_stages_done < len(weighing.stages):
                return
            classes, known = self._encode(weighing.probabilities()), self._labels.rows
            classes[known] = self._encode(self._labels.targets(known))
        found = classes, *weighing.fit, weighing.leading_part, weighing.loss
        for table, value in zip(self._state.values(), found, strict=True):
            table[:] = value
        # Its stages refer to it, so it would hold its tables until the garbage collector runs.
        weighing.stages.clear()
        self._weighing = None

    def _encode(self, probabilities: Floats) -> Floats:
        """Return the columns of the classes: 1 for the likeliest, falling to 0 for unlikely ones.

        With one label a node they are linear in the logits, so a classifier's margins still show
        the doubt.
        """
        levels = probabilities / probabilities.max(axis=1, keepdims=True)
        if not self._labels.multilabel:
            levels = (1 + np.log(levels.clip(1e-9)) / _LOGIT_RANGE).clip(0)
        return normalize_rows(levels @ self._codes)

    def _part_snapshot(self, part: int) -> Snapshot:
        name, smoothed = self._parts[part]
        snapshot = self._trainings[name].snapshot()
        if not smoothed:
            return snapshot
        smooth = partial(_smoothed, self._network, self._sgc)
        return Snapshot(snapshot.raw, snapshot.n_nodes, lambda _, n: smooth(snapshot.vectors(n), n))

    def _final_vectors(self, part: int) -> Floats:
        return self._part_snapshot(part).vectors(self._threads)

    def _snapshot(self) -> Snapshot:
        part = self._part_snapshot(self._state["leading_part"][0])
        return _joined(part, self._state["classes"].copy())

    def _preview(self, nodes: Indices) -> Snapshot:
        name, _ = self._parts[self._state["leading_part"][0]]
        return _joined(self._trainings[name].preview(nodes), self._state["classes"][nodes])

    def _start(self, vectors: Floats, found: NDArray[np.bool_]) -> tuple[Note, ...]:
        return _PARTIAL_START, *(self._trainings["links"].initialize(vectors, found) or ())

    def _fold_in(self, grown: Network) -> Floats:
        """Fold the new nodes into each part, and apply the trained weights on the grown network."""
        n_trained, state, threads = self._network.n_nodes, self._state, self._threads
        tables = {
            name: np.vstack([training.snapshot().vectors(threads), training.fold_in(grown)])
            for name, training in self._trainings.items()
        }

        def vectors(name: str, smoothed: bool) -> Floats:
            table = tables[name]
            return _smoothed(grown, self._sgc, table.copy(), threads) if smoothed else table

        parts: list[Callable[[], Floats]] = [partial(vectors, *part) for part in self._parts]
        classes = np.zeros((grown.n_nodes - n_trained, self._codes.shape[1]), np.float32)
        if state["classes"].any():
            graph = GraphExperts(grown, self._labels, threads)
            fit = Fit(state["weights"], state["shift"])
            weighing = Weighing(grown, self._labels, graph, parts, n_trained, fit)
            with blas_threads(threads):
                while weighing.stages:
                    weighing.stages.pop(0)()
            classes = self._encode(weighing.probabilities()[n_trained:])
        added = parts[state["leading_part"][0]]()[n_trained:].copy()
        return _joined(Snapshot(added, len(added)), classes).vectors(threads)


def _class_codes(n_classes: int, max_width: int, seed: int) -> Floats:
    """Return a row for each class: an axis of its own, or else a random direction."""
    if n_classes <= max_width:
        return np.eye(n_classes, dtype=np.float32)
    codes = np.random.default_rng(seed).standard_normal((n_classes, max_width), np.float32)
    return normalize_rows(np.linalg.qr(codes - codes.mean(axis=0)).Q.astype(np.float32))


def _smoothed(network: Network, settings: SgcSettings, vectors: Floats, threads: int) -> Floats:
    """Take SGC's hops. Overwrites `vectors`."""
    vectors = Smoothing(network, settings.hops, settings.restart)(vectors, threads)
    scale_rows(vectors, threads)
    return vectors


def _joined(part: Snapshot, classes: Floats) -> Snapshot:
    """Put `classes` in the last columns of a part's vectors, unless nothing is weighed yet."""

    def join(_: Floats, threads: int) -> Floats:
        vectors = part.vectors(threads)
        if classes.any():
            kept = vectors[:, : -classes.shape[1]]
            scale_rows(kept, threads)
            kept *= _PART_NORM
            vectors[:, -classes.shape[1] :] = classes
            scale_rows(vectors, threads)
        return vectors

    return Snapshot(part.raw, part.n_nodes, join)
