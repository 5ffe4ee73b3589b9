"""The immutable record of a run: its vectors, and perhaps what is needed to resume training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, FiniteFloat

from nodeloom.errors import ProjectError, SettingsError
from nodeloom.models.base import Snapshot, TrainedModel
from nodeloom.models.evidence import Evidence, evidence_of
from nodeloom.models.provenance import IMPORTED, Provenance, TrainingScope
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.network.part import Part, Period
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.layout import Layout
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.runs.embedding import Embedding, VectorOrigin
from nodeloom.training.loop import Progress
from nodeloom.utils.arrays import Parameters
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt

# These choose the hardware, not the model, so a run may resume with other values.
MACHINE_SETTINGS = ("device", "threads")
# Marks a run that was stopped before it had the link ranker that its settings ask for.
RANKER_PENDING = Note(
    "ranker-pending", "The run was stopped before it learnt its link ranker. Train on to learn it."
)
# The placeholder in a record without vectors, such as a checkpoint.
NO_VECTORS = Snapshot(np.empty((0, 0), np.float32), 0)


def machine_settings(settings: Mapping[str, object]) -> dict[str, object]:
    """Return only the `MACHINE_SETTINGS`."""
    return {name: value for name, value in settings.items() if name in MACHINE_SETTINGS}


def model_settings(settings: Mapping[str, object]) -> dict[str, object]:
    """Return all but the `MACHINE_SETTINGS`."""
    return {name: value for name, value in settings.items() if name not in MACHINE_SETTINGS}


def format_settings(settings: Mapping[str, object]) -> list[str]:
    """Format each setting as `--set` takes it."""
    return [f"{name}={value}" for name, value in settings.items()]


class RunKey:
    """Identifies a run across renaming, mapping and further training. It is not saved."""


@dataclass(frozen=True)
class Score:
    """One metric of an evaluation, from 0 to 1.

    `share` is the fraction of labels that the classifier was trained on. `labels` is a checksum of
    the network's labels, for a metric that depends on them.
    """

    task: str
    metric: str
    value: FiniteFloat
    share: FiniteFloat | None = None
    labels: int | None = None


@dataclass(frozen=True)
class SavedView:
    """How the window showed a run's map when the project was saved.

    `hidden` has the (property, title) of each legend entry that was off. `zoom` is the view's
    centre and its pixels per unit, or None if the whole map was fitted.
    """

    colour: str = ""
    size: str = "none"
    hidden: tuple[tuple[str, str], ...] = ()
    legend: bool = True
    names: bool = True
    edges: bool = True
    zoom: tuple[FiniteFloat, FiniteFloat, Annotated[FiniteFloat, Field(gt=0)]] | None = None
    was_shown: bool = False


@dataclass(frozen=True, eq=False)
class RunRecord:
    """All that a project saves of a run.

    `chosen` are the settings that the user gave, and `settings` all of them, with "auto" resolved.
    `has_vector` is None if every node has a vector; the rows of nodes without one are zero.
    `hierarchy` has the clusters, once the user has edited them or chosen their level.
    """

    model: str
    chosen: Mapping[str, object]
    settings: Mapping[str, object]
    device: str
    notes: tuple[Note, ...]
    history: tuple[Progress, ...]
    seen: TrainingScope
    parameters: Parameters
    snapshot: Snapshot
    map: Layout | None = None
    name: str = ""
    scores: tuple[Score, ...] = ()
    origin: VectorOrigin | None = None
    has_vector: NDArray[np.bool_] | None = None
    hierarchy: Hierarchy | None = field(default=None, repr=False)
    view: SavedView | None = None
    # The timeline: maps from during training, each with how much was done by then.
    frames: tuple[tuple[int, Layout], ...] = ()
    key: RunKey = field(default_factory=RunKey, repr=False)

    @property
    def trainable(self) -> bool:
        """False for imported vectors, and for a model whose plugin is not installed."""
        return self.model in MODELS

    def check_trainable(self) -> None:
        """Raise `ProjectError`, with the reason, unless the run can be trained further."""
        if self.model == IMPORTED:
            raise ProjectError(
                "This run's vectors were imported, so it has no model to train. Start a new run "
                "from them, with --init or init=."
            )
        if not self.trainable:
            raise ProjectError(
                f"This run's model, {excerpt(self.model)}, is not installed, so it cannot be "
                "trained. Install the plugin that provides it."
            )

    @property
    def part(self) -> Part | None:
        """The part of the network that the run was trained on, unless that was all of it."""
        return self.seen.part

    @property
    def period(self) -> Period | None:
        return self.part.period if self.part else None

    @property
    def n_vectors(self) -> int:
        return self.snapshot.n_nodes if self.has_vector is None else int(self.has_vector.sum())

    @property
    def warm_started(self) -> bool:
        return self.origin is not None and self.model != IMPORTED

    @property
    def finished(self) -> bool:
        trained = self.history[-1].fraction == 1 if self.history else self.model == IMPORTED
        return trained and not self.ranker_pending

    @property
    def ranker_pending(self) -> bool:
        return any(note.code == RANKER_PENDING.code for note in self.notes)

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.model, self.settings, self.seen, self.has_vector)

    @property
    def map_settings(self) -> MapSettings:
        return self.map.settings if self.map else DEFAULTS

    @property
    def edited_clusters(self) -> Hierarchy | None:
        return self.hierarchy if self.hierarchy and self.hierarchy.is_edited else None

    @property
    def model_title(self) -> str:
        if self.trainable:
            return MODELS[self.model].title
        return "Imported" if self.model == IMPORTED else self.model

    @property
    def short_title(self) -> str:
        """The model, and any part that it was trained on."""
        return self.model_title + (f" on {self.part.title or 'a part'}" if self.part else "")

    @property
    def title(self) -> str:
        """The run's name, or else its model, any part, chosen settings and origin."""
        parts = [self.short_title, *format_settings(self.chosen)]
        # A period starts from the one before it, which goes without saying.
        if self.origin and not self.period:
            parts.append("from " * self.warm_started + self.origin.name)
        return ", ".join(([self.name] if self.name else parts) + ["stopped"] * (not self.finished))

    def named(self, name: str) -> Self:
        """Return the run renamed. Whitespace collapses, so that the name is one line."""
        return replace(self, name=" ".join(name.split()))

    def successor_of(self, earlier: "RunRecord") -> Self:
        """Return this record with what the user gave an `earlier` state of the same run."""
        return replace(
            self,
            name=earlier.name,
            key=earlier.key,
            hierarchy=earlier.edited_clusters,
            view=earlier.view,
            frames=earlier.frames,
        )

    def summary(self) -> dict[str, object]:
        """Return what `nodeloom info --json` prints for a run."""
        last = self.history[-1] if self.history else None
        return {
            "name": self.name,
            "model": self.model,
            "settings": dict(self.settings),
            "finished": self.finished,
            "trainable": self.trainable,
            "origin": self.origin and self.origin.name,
            "part": self.part and self.part.summary(),
            "samples": last.done if last else 0,
            "losses": dict(last.losses) if last else {},
            "map": self.map.method if self.map else None,
        }

    def trained(self, network: Network) -> TrainedModel:
        """Return the input of the model's scorers and relation spaces."""
        return self.embedding(network).trained_model()

    def local(self) -> Self:
        """Return a part's run as an ordinary run on `Part.for_training`, without its maps."""
        assert self.part
        vectors = self.snapshot.vectors(usable_cores())[self.part.rows]
        snapshot, scope = Snapshot(vectors, len(vectors)), self.seen.local
        unmapped = replace(self, map=None, frames=(), hierarchy=None, view=None)
        return replace(unmapped, seen=scope, snapshot=snapshot, has_vector=None)

    def embedding(self, network: Network) -> Embedding:
        """Return the run's vectors as an embedding of `network`, the project's current one."""
        return Embedding(
            network,
            self.snapshot.vectors(usable_cores()),
            self.map,
            self.provenance,
            parameters=self.parameters,
            chosen=self.chosen,
            notes=self.notes,
            origin=self.origin,
            hierarchy=self.hierarchy,
        )

    @classmethod
    def of(cls, embedding: Embedding) -> Self:
        """Wrap an embedding. A trained one lacks what resuming needs, so must not be saved."""
        network, vectors = embedding.network, embedding.vectors
        scope = TrainingScope(network.n_nodes, network.n_edges)
        provenance = embedding.provenance or Provenance(IMPORTED, {"dim": vectors.shape[1]}, scope)
        if embedding.link_vectors is not None:
            raise SettingsError("A relation's space cannot be evaluated. Leave out `space`.")
        return cls(
            model=provenance.model,
            chosen=embedding.chosen,
            settings=provenance.settings,
            device="",
            notes=embedding.notes,
            history=(),
            seen=provenance.seen,
            parameters=embedding.parameters,
            snapshot=Snapshot(vectors, len(vectors)),
            origin=embedding.origin,
            has_vector=provenance.has_vector,
        )

    def evidence(self, network: Network) -> Evidence:
        """Return which nodes the run has evidence on. The result is cached."""
        return evidence_of(network, self.provenance)


# Receives each run as soon as it is trained or loaded, and may move its arrays to disk.
Offload: TypeAlias = Callable[[RunRecord], RunRecord]


def keep_in_memory(record: RunRecord) -> RunRecord:
    return record
