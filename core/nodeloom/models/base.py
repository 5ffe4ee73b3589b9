"""The interfaces that a model implements: `Model`, its `Training`, and its link scorers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import NoWarmStartError
from nodeloom.models.settings import Settings
from nodeloom.network.kind import NetworkKind
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.training.loop import Engine
from nodeloom.utils.arrays import Floats, Indices, Offsets, Parameters
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

S = TypeVar("S", bound=Settings)
WarmStart: TypeAlias = Callable[[Floats, NDArray[np.bool_]], tuple[Note, ...] | None]
# The code of a note that a warm start ignores part of the given vectors.
PARTIAL_START = "warm-start-partial"
# Starts the names of the link ranker's weights among a run's parameters.
RANKER_PREFIX = "ranker."


class Snapshot:
    """A copy of a model's raw vectors. It is cheap to take: post-processing waits for `vectors`.

    Rows of `raw` past `n_nodes` belong to auxiliary nodes, such as the centres of hyperedges.
    `postprocess(raw, threads)` may overwrite `raw`.
    """

    def __init__(
        self, raw: Floats, n_nodes: int, postprocess: Callable[[Floats, int], Floats] | None = None
    ) -> None:
        self.raw, self.n_nodes, self._postprocess = raw, n_nodes, postprocess
        self._lock = threading.Lock()

    def vectors(self, threads: int) -> Floats:
        """Return the final vectors, (n_nodes, dim), which replace `raw`. Thread-safe."""
        with self._lock:
            if self._postprocess:
                self.raw, self._postprocess = self._postprocess(self.raw, threads), None
        return self.raw[: self.n_nodes]


def unlinked_start_notes(n_nodes: int) -> tuple[Note, ...]:
    """Return the note, if any, of a warm start that cannot use the vectors of unlinked nodes."""
    text = (
        "This model computes each vector from the node's links, so it ignores those given for "
        f"{count(n_nodes, 'node')} with no link to follow."
    )
    return (Note(PARTIAL_START, text),) if n_nodes else ()


def _refuse_warm_start(vectors: Floats, found: NDArray[np.bool_]) -> None:
    raise NoWarmStartError("This model cannot start from given vectors. Train it without them.")


@dataclass(frozen=True)
class Training:
    """A model set up on one network. Call its functions between steps, never during one.

    `planned` is the length of the schedule in the engine's unit, and `notes` tell the user how the
    network was converted.

    `fold_in(network)` is inductive inference. Its network has the trained nodes in their order and
    then new ones, with all edges, preprocessed as for `prepare`. It returns final vectors for the
    new nodes only, in the trained space. It is deterministic and changes no parameter.

    `preview(nodes)` copies only these nodes' vectors, for the live map. It may approximate the
    post-processing.

    `initialize(vectors, found)` is a warm start, called once before the first step. `vectors` is
    (n_nodes, dim), at any scale, and is not modified. Nodes that are not `found` start as usual.
    If it ignores part of what was found, it returns notes that say so.
    """

    engine: Engine
    planned: int
    snapshot: Callable[[], Snapshot]
    notes: tuple[Note, ...]
    fold_in: Callable[[Network], Floats]
    preview: Callable[[Indices], Snapshot]
    initialize: WarmStart = _refuse_warm_start


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """What a scorer is built from: only what a project saves, as numpy arrays.

    `network` and `vectors` include any nodes that were added after training.
    """

    network: Network
    settings: Settings
    vectors: Floats
    parameters: Parameters


class Scorer(Protocol):
    """Scores links; higher is likelier. `relation` is a relation's code, or 0 if there are none."""

    def pairs(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        """Score each pair `(sources[i], targets[i])`."""

    def table(self, sources: Indices, targets: Indices, relation: int) -> Floats:
        """Score every source with every target, as (sources, targets)."""


class HyperedgeScorer(Protocol):
    """Scores sets of nodes as hyperedges, in any order of members. Higher is likelier."""

    def sets(self, offsets: Offsets, members: Indices) -> Floats:
        """Score each non-empty set `members[offsets[i]:offsets[i + 1]]`."""

    def completions(self, members: Indices, candidates: Indices) -> Floats:
        """Score each candidate as one more member. Scores compare only for the same `members`."""


@dataclass(frozen=True)
class Model(Generic[S]):
    """An entry of the registry. It trains on any network, but was designed for `network_kind`.

    `prepare` receives a preprocessed network, and settings with every "auto" resolved.
    """

    name: str
    title: str
    summary: str
    network_kind: NetworkKind
    settings: type[S]
    prepare: Callable[[Network, S, Device], Training]
    # A supervised model learns from labels, so evaluations hide the test labels from it.
    supervised: bool = False
    reads_attributes: bool = False
    # A structural model describes each node by the shape of its surroundings, so its vectors
    # compare across components, and do not say which nodes are near each other.
    structural: bool = False
    # By default, links are scored by cosine similarity, and a hyperedge by its pairs of members.
    scorer: Callable[[TrainedModel], Scorer] | None = None
    hyperedge_scorer: Callable[[TrainedModel], HyperedgeScorer] | None = None
    # Which keys of the parameters the two scorers need. An `Embedding` keeps only those.
    scorer_reads: Callable[[str], bool] = lambda key: True
    # Projects all nodes' vectors into the space of one relation.
    relation_space: Callable[[TrainedModel, int], Floats] | None = None
    # Returns each relation's parameters as one row, (n_relations, width), for export.
    relation_vectors: Callable[[TrainedModel], Floats] | None = None
    # For a model that reads attributes: marks the nodes whose attributes it can use, given how many
    # of the nodes it was trained on.
    has_features: Callable[[Nodes, int], NDArray[np.bool_]] | None = None
    # For a model that can leave a linked node at its random initialisation, as second-order LINE
    # does a sink. Takes the arguments of `untrained_rows`, and returns the rows that are trained
    # (repeats allowed), or None if every end of every edge is.
    trained_rows: Callable[[Edges, Categories, S], Indices | None] | None = None

    def untrained_rows(self, edges: Edges, types: Categories, settings: S) -> NDArray[np.bool_]:
        """Mark the rows that `trained_rows` leaves out.

        Rows are the nodes and any centres of hyperedges, each with one of `types`. All `edges`
        have positive weight.
        """
        trained = self.trained_rows(edges, types, settings) if self.trained_rows else None
        untrained = np.full(len(types.codes), trained is not None)
        if trained is not None:
            untrained[trained] = False
        return untrained
