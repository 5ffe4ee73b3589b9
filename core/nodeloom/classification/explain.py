"""The evidence for a predicted label: the labelled nodes, and the words or columns, behind it."""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.models.attributes import AttributeEncoder
from nodeloom.models.evidence import as_trained, evidence_of
from nodeloom.models.labels import membership_matrix
from nodeloom.models.provenance import Provenance, TrainingScope
from nodeloom.models.registry import MODELS
from nodeloom.models.scorers import row_products
from nodeloom.network.attributes import display_name
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Floats, Offsets, Weights, concat_ranges, squared_norms
from nodeloom.utils.text import excerpt

# Words are tied to classes on this many labelled nodes, and read from this many neighbours.
_MAX_LABELLED, _MAX_NEIGHBOURS = 10_000, 200


class SimilarNode(NamedTuple):
    """A labelled node, its cosine similarity to the explained one, and whether they are linked."""

    row: int
    name: str
    similarity: float
    linked: bool


class Feature(NamedTuple):
    """A word or a column, and its fraction of all that the features say for the class."""

    name: str
    weight: float


@dataclass(frozen=True)
class LabelReasons:
    """What speaks for `label`, strongest first. `features` need a run that read attributes."""

    label: str
    nodes: tuple[SimilarNode, ...]
    features: tuple[Feature, ...]

    def text(self) -> str:
        """Return one line of plain text."""
        parts = {
            "linked to": [node.name for node in self.nodes if node.linked],
            "similar to": [node.name for node in self.nodes if not node.linked],
            "features:": [feature.name for feature in self.features],
        }
        return "; ".join(f"{lead} {', '.join(names)}" for lead, names in parts.items() if names)


def explain_label(
    network: Network,
    vectors: Floats,
    provenance: Provenance | None,
    node: int,
    label: str,
    limit: int = 3,
) -> LabelReasons:
    """Return up to `limit` labelled nodes, and as many features, that speak for a node's `label`.

    The nodes are those of that class with the most similar vectors. Neighbours come first, unless
    the model can do without links. This takes one pass over the edges and one over the vectors.
    """
    nodes, labels = network.nodes, network.nodes.labels
    if labels is None or label not in labels.classes.names:
        raise SettingsError(f"No node has the label {excerpt(label)}, so it cannot be explained.")
    code = labels.classes.names.index(label)
    neighbours = _neighbours(as_trained(network, provenance), node)
    components = evidence_of(network, provenance).components
    rows = labels.nodes[labels.classes.codes == code]
    rows = rows[(components[rows] == components[node]) & (components[rows] >= 0) & (rows != node)]
    norms = np.sqrt(squared_norms(vectors))
    cosines = row_products(vectors[[node]], vectors, rows)[0] / (norms[rows] * norms[node]).clip(
        1e-30
    )
    linked = np.isin(rows, neighbours)
    model = MODELS.get(provenance.model) if provenance else None
    # SGC without hops never looked at the neighbours.
    unlinked = provenance is not None and provenance.settings.get("hops") == 0
    bonus = 0 if unlinked or (model and model.structural) else 1
    # A node that points the other way is no evidence.
    best = _largest(np.where(cosines > 0, cosines + bonus * linked, 0), limit)
    similar = tuple(
        SimilarNode(int(row), display_name(nodes, row), float(cosine), bool(is_linked))
        for row, cosine, is_linked in zip(rows[best], cosines[best], linked[best], strict=True)
    )
    if provenance is None or not provenance.seen.attributes:
        return LabelReasons(label, similar, ())
    read = neighbours[: 0 if unlinked else _MAX_NEIGHBOURS]
    features = _profiles(network, provenance.seen).speaking_for(code, nodes, node, read, limit)
    return LabelReasons(label, similar, features)


class _ClassProfiles:
    """For each class, how much more of each feature its labelled nodes have than the others do."""

    def __init__(self, nodes: Nodes) -> None:
        rng = np.random.default_rng(0)
        self._encoder, membership = AttributeEncoder(nodes, rng), membership_matrix(nodes)
        self._features = self._encoder.features()
        rows = rng.permutation(np.flatnonzero(np.diff(membership.indptr)))[:_MAX_LABELLED]
        self._labelled, self._membership = self._encoder(nodes, rows)[:, 1:], membership[rows]

    def speaking_for(
        self, code: int, nodes: Nodes, node: int, neighbours: Offsets, limit: int
    ) -> tuple[Feature, ...]:
        """Split a nearest-centroid score into the part of each feature, and return the largest.

        The node's neighbours together count as much as it does.
        """
        inside = self._membership[:, [code]].toarray().ravel()
        contrast = np.where(inside, 1 / max(inside.sum(), 1), -1 / max((~inside).sum(), 1))
        shares = np.r_[1, np.full(len(neighbours), 1 / max(len(neighbours), 1))]
        encoded = self._encoder(nodes, np.r_[node, neighbours])[:, 1:]
        values = shares @ encoded
        parts = (values * (contrast @ self._labelled)).clip(0)

        def name(index: int) -> str:
            attribute, word = self._features[index]
            if word is None:
                value = encoded[0, index] and nodes.attributes[attribute][node]
                text = f"{attribute} = {value}" if value else attribute
                is_own = encoded[0, index] * values[index] > 0
                return text if is_own else f"{attribute} (of neighbours)"
            text = f"{attribute}: {word}" if self._encoder.names[1:] else word
            return text if encoded[0, index] else f"{text} (of neighbours)"

        total = parts.sum()
        return tuple(Feature(name(i), float(parts[i] / total)) for i in _largest(parts, limit))


_cache: WeakKeyDictionary[Nodes, dict[tuple[str, ...], _ClassProfiles]] = WeakKeyDictionary()


def _profiles(network: Network, scope: TrainingScope) -> _ClassProfiles:
    """Return the profiles of today's labels, over the attributes that training saw."""
    cached = _cache.setdefault(network.nodes, {})
    if scope.attributes not in cached:
        shown = TrainingScope(scope.n_nodes, scope.n_edges, scope.attributes).shown(network)
        cached[scope.attributes] = _ClassProfiles(shown.nodes)
    return cached[scope.attributes]


def _neighbours(network: Network, node: int) -> Offsets:
    """Return the other nodes that share an edge or hyperedge of positive weight with `node`."""
    links = network.links
    if isinstance(links, Edges):
        rows = np.flatnonzero((links.sources == node) | (links.targets == node))
        rows = rows[links.weights[rows] > 0]
        ends = np.r_[links.sources[rows], links.targets[rows]]
    else:
        rows = links.offsets.searchsorted(np.flatnonzero(links.members == node), "right") - 1
        rows = rows[links.weights[rows] > 0]
        ends = links.members[concat_ranges(links.offsets[rows], links.sizes[rows])]
    return np.setdiff1d(ends, [node]).astype(np.int64)


def _largest(values: Floats | Weights, limit: int) -> NDArray[np.intp]:
    """Return the indices of up to `limit` positive values, the largest first."""
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:limit]]
