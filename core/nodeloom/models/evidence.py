"""Which nodes' vectors carry information, and which of them can be compared with each other.

Every node gets a finite vector, but a model only learns a node's position relative to its own
connected component. Predicted labels, nearest neighbours and predicted links all consult `Evidence`
before they answer. Evaluations do not, since the published protocols count every test node.
"""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import NoEvidenceWarning
from nodeloom.models.base import Model
from nodeloom.models.preprocessing import typed_edges, weighted_as_trained
from nodeloom.models.provenance import IMPORTED, Provenance, TrainingScope
from nodeloom.models.registry import MODELS
from nodeloom.models.settings import Settings
from nodeloom.network.components import label_components
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Floats, Indices, Offsets
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, first_few

_NOTE_CODE = "no-evidence"


class Gap(IntEnum):
    """Why there is no evidence on a node."""

    NONE = 0
    ISOLATED = 1
    DETACHED = 2
    UNTRAINED = 3
    UNLABELLED = 4
    NO_VECTOR = 5
    OUTSIDE = 6

    @property
    def cause(self) -> str:
        return _WORDING[self][0]

    @property
    def cure(self) -> str:
        return _WORDING[self][1]


_WORDING = {
    Gap.ISOLATED: ("no edge to another node in training", "Add edges, and train a new run."),
    Gap.DETACHED: (
        "added without a path to a trained node",
        "Add an edge to one, or train a new run.",
    ),
    Gap.UNTRAINED: (
        "not trained in this form, which skips sinks or edges outside its patterns",
        "Train the improved form.",
    ),
    Gap.UNLABELLED: ("no path to a labelled node", "Label a node in that part of the network."),
    Gap.NO_VECTOR: ("no vector in this run", "Import one, or train a new run."),
    Gap.OUTSIDE: ("outside the part that this run was trained on", "Use a run on the whole."),
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two nodes' vectors are comparable if the nodes have the same number in `components`.

    That number is -1 for a node without evidence, and `gaps` then has its `Gap`.
    """

    components: Indices
    gaps: NDArray[np.uint8]

    @cached_property
    def placed(self) -> NDArray[np.bool_]:
        """A mask of the nodes that have evidence."""
        return self.components >= 0

    def mask_incomparable(self, scores: Floats, nodes: Indices, others: Indices | slice) -> None:
        """Set `scores`, (nodes, others), to -inf wherever the pair is not in one component."""
        if not self._is_one_component:
            # -2, so that two nodes without evidence do not match.
            components = np.where(self.placed[nodes], self.components[nodes], -2)
            np.putmask(scores, components[:, None] != self.components[others], -np.inf)

    @cached_property
    def _is_one_component(self) -> bool:
        return bool(self.placed.all() and (self.components == self.components[:1]).all())

    def without(self, mask: NDArray[np.bool_], gap: Gap) -> "Evidence":
        """Return a copy in which the masked nodes have this `gap`, unless they already had one."""
        gaps = np.where(mask & self.placed, np.uint8(gap), self.gaps)
        return Evidence(np.where(mask, np.int32(-1), self.components), gaps)

    def why(self, node: int) -> str:
        """Return the cause of a node's lack of evidence, or "" if it has evidence."""
        return Gap(self.gaps[node]).cause if self.gaps[node] else ""

    def notes(self, answer: str, nodes: Nodes, rows: Indices | Offsets | None = None) -> list[Note]:
        """Return a note for each reason why some of the `rows` (default: all) get no `answer`."""
        rows = np.arange(len(nodes)) if rows is None else rows
        notes, gaps = [], self.gaps[rows]

        def name(row: int) -> str:
            return excerpt(f"{nodes.type_of(row)}:" * bool(nodes.types) + nodes.ids[row])

        for gap in _WORDING:
            if len(affected := rows[gaps == gap]):
                names = first_few(affected[:4].tolist(), 3, name)
                text = (
                    f"No evidence, so no {answer} for {count(len(affected), 'node')} ({names}): "
                    f"{gap.cause}. {gap.cure}"
                )
                notes.append(Note(_NOTE_CODE, text))
        return notes


def warn_no_evidence(notes: Iterable[Note], stacklevel: int = 3) -> None:
    """Issue the `Evidence.notes` among `notes` as warnings, for results that carry no notes."""
    for note in notes:
        if note.code == _NOTE_CODE:
            warnings.warn(note, NoEvidenceWarning, stacklevel=stacklevel)


_cache: WeakKeyDictionary[TrainingScope, tuple[Edges | Hyperedges, Evidence]] = WeakKeyDictionary()


def evidence_of(network: Network, provenance: Provenance | None) -> Evidence:
    """Return a run's evidence. Without a provenance, assume training on the whole network."""
    if provenance is None:
        return _from_graph(network, None, {}, TrainingScope(network.n_nodes, network.n_edges))
    scope, has_vector = provenance.seen, provenance.has_vector
    links, evidence = _cache.get(scope, (None, None))
    if evidence is None or links is not network.links or len(evidence.gaps) != network.n_nodes:
        if provenance.model == IMPORTED:
            # Imported vectors need not come from these edges, so all of them are comparable.
            zeros = np.zeros(network.n_nodes, np.int32)
            evidence = Evidence(zeros, zeros.astype(np.uint8))
        elif part := scope.part:
            inner, n_nodes = (
                evidence_of(part.for_training(network), provenance.local),
                network.n_nodes,
            )
            components = part.spread(inner.components, n_nodes, -1)
            evidence = Evidence(components, part.spread(inner.gaps, n_nodes, Gap.OUTSIDE))
        else:
            model = MODELS.get(provenance.model)
            evidence = _from_graph(network, model, provenance.settings, scope)
        _cache[scope] = network.links, evidence
    if has_vector is None or scope.part:
        return evidence
    gaps = np.where(has_vector, evidence.gaps, np.uint8(Gap.NO_VECTOR))
    return Evidence(np.where(has_vector, evidence.components, np.int32(-1)), gaps)


def as_trained(network: Network, provenance: Provenance | None) -> Network:
    """Return all nodes, with only the links of a run's part and the weights that it read."""
    if provenance is None:
        return network
    part = provenance.seen.part
    return weighted_as_trained(part.on_all_nodes(network) if part else network, provenance.settings)


def _from_graph(
    network: Network, model: Model[Any] | None, saved: Mapping[str, object], scope: TrainingScope
) -> Evidence:
    """Find the components that training saw. Rows are the nodes, then a centre per hyperedge."""
    settings = model.settings.parse(saved) if model else Settings()
    network = weighted_as_trained(network, saved)
    edges, types = typed_edges(network)
    n_nodes, n_rows, links = network.n_nodes, len(types.codes), network.links
    is_added = np.zeros(n_rows, bool)
    is_added[scope.n_nodes : n_nodes] = is_added[n_nodes + scope.n_edges :] = True
    cut = int(links.offsets[scope.n_edges]) if isinstance(links, Hyperedges) else scope.n_edges
    # Later edges move no trained vector, so they count only for the added nodes at their ends.
    trained, later = _nonzero(edges, slice(cut)), _nonzero(edges, slice(cut, None))

    components = label_components(trained.sources, trained.targets, n_rows)
    sizes = np.bincount(components[: scope.n_nodes], minlength=n_rows)
    is_placed = sizes[components] > 1
    has_features = np.zeros(n_rows, bool)
    if scope.attributes and model and model.has_features:
        has_features[:n_nodes] = model.has_features(scope.shown(network).nodes, scope.n_nodes)
        # All nodes share one feature space, which merges the components that have any features.
        merged = np.isin(components, components[has_features], kind="table")
        components[merged], is_placed = n_rows, is_placed | merged
    if model and model.structural:
        components[is_placed] = n_rows
    components[~is_placed] = -1
    if is_added.any():
        _attach(components, is_added, later)
    gaps = np.where(is_added, np.uint8(Gap.DETACHED), np.uint8(Gap.ISOLATED)) * (components < 0)
    evidence = Evidence(components[:n_nodes], gaps[:n_nodes])
    if model is None:
        return evidence

    untrained = model.untrained_rows(trained, types, settings)
    if is_added.any():
        untrained[is_added] = model.untrained_rows(later, types, settings)[is_added]
    return evidence.without((untrained & ~has_features)[:n_nodes], Gap.UNTRAINED)


def _nonzero(edges: Edges, rows: slice) -> Edges:
    """Return these rows without the edges of weight zero, from which no model learns."""
    part = Edges(edges.sources[rows], edges.targets[rows], edges.weights[rows], edges.directed)
    return part.nonzero()


def _attach(components: Indices, is_added: NDArray[np.bool_], later: Edges) -> None:
    """Put each connected group of added rows into the largest component that it has an edge to."""
    within = is_added[later.sources] & is_added[later.targets]
    groups = label_components(later.sources[within], later.targets[within], len(components))
    # An added row with features already has a component, and so anchors its own group.
    rows = np.r_[later.sources, later.targets]
    anchors = components[np.r_[later.targets, later.sources]]
    useful = is_added[rows] & (components[rows] < 0) & (anchors >= 0)
    rows, anchors = rows[useful], anchors[useful]
    largest_first = np.argsort(-np.bincount(components[components >= 0])[anchors], kind="stable")
    anchored, first = np.unique(groups[rows[largest_first]], return_index=True)
    of_group = np.full(len(components), -1, np.int32)
    of_group[anchored] = anchors[largest_first[first]]
    unplaced = is_added & (components < 0)
    components[unplaced] = of_group[groups[unplaced]]
