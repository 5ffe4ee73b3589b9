"""The properties of nodes that a map can show as colour or size."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.drawing.channel import Channel, by_class, by_number, by_steps, uniform, with_other
from nodeloom.errors import SettingsError
from nodeloom.network.adjacency import degrees
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.trust import Trust
from nodeloom.utils.arrays import Texts
from nodeloom.utils.text import excerpt, first_few, suggestion

if TYPE_CHECKING:
    from nodeloom.classification.predict import LabelPredictions

ATTRIBUTE = "attribute:"
# The legend entry for unlabelled nodes without a prediction.
NO_EVIDENCE = "no evidence"
NO_VECTOR = "no vector"
TITLES = {
    "none": "Nothing",
    "label": "Known labels",
    "prediction": "Predicted labels",
    "confidence": "Confidence",
    "type": "Types",
    "region": "Regions",
    "cluster": "Clusters",
    "degree": "Degree",
    "trust": "Neighbours kept",
}
_DEFAULT_COLOURS = "label", "type", "region", "cluster", "none"


@dataclass(frozen=True, eq=False)
class NodeProperties:
    """What is known about a network's nodes. Keys are those of `TITLES`, or `attribute:NAME`."""

    network: Network
    predictions: "LabelPredictions | None" = None
    clusters: Clusters | None = None
    trust: Trust | None = None

    def available(self) -> dict[str, str]:
        """Return the titles of the available properties, by key."""
        nodes = self.network.nodes
        classes = nodes.labels and nodes.labels.attribute
        known = {key: title for key, title in TITLES.items() if self.source(key) is not None}
        return known | {ATTRIBUTE + name: name for name in nodes.attributes if name != classes}

    @property
    def default_colour(self) -> str:
        return next(key for key in _DEFAULT_COLOURS if self.source(key))

    def source(self, key: str) -> object:
        """Return the object that a property is computed from, or None if it is not available.

        Callers cache channels by this object's identity.
        """
        nodes = self.network.nodes
        if key.startswith(ATTRIBUTE):
            return nodes.attributes.get(key.removeprefix(ATTRIBUTE))
        network, predictions = self.network, nodes.labels and self.predictions
        sources = {"label": nodes.labels, "prediction": predictions, "confidence": predictions}
        clusters = self.clusters
        # The regions are the coarsest clusters, which need no second name if they are chosen.
        regions = clusters.levels[0].of_nodes if clusters and clusters.level else None
        others = {"type": nodes.types, "region": regions, "trust": self.trust}
        others["cluster"] = clusters.of_nodes if clusters else None
        degree = network if network.n_edges else None
        return {**sources, **others, "degree": degree, "none": network}.get(key)

    def channel(self, key: str) -> Channel:
        """Encode an available property."""
        nodes, n_nodes, predictions = self.network.nodes, self.network.n_nodes, self.predictions
        title = TITLES.get(key, key.removeprefix(ATTRIBUTE))
        match key:
            case "none":
                return uniform(n_nodes)
            case "degree":
                return by_number(title, degrees(self.network))
            case "label" if nodes.labels:
                return _by_label(title, n_nodes, nodes.labels)
            case "prediction" if nodes.labels and predictions:
                return _by_prediction(title, n_nodes, nodes.labels, predictions)
            case "confidence" if nodes.labels and predictions:
                return _by_confidence(title, n_nodes, nodes.labels, predictions)
            case "type" if types := nodes.types:
                return by_class(title, n_nodes, np.arange(n_nodes), types.codes, types.names, "")
            case "region" | "cluster" if clusters := self.clusters:
                of_nodes = clusters.levels[clusters.level if key == "cluster" else 0].of_nodes
                names, codes = of_nodes.names, of_nodes.codes
                members = np.flatnonzero(codes >= 0)
                return by_class(title, n_nodes, members, codes[members], names, NO_VECTOR)
            case "trust" if trust := self.trust:
                titles = "under 20%", "20 to 40%", "40 to 60%", "60 to 80%", "80% or more"
                steps = by_steps(title, trust.kept, (0.2, 0.4, 0.6, 0.8), titles, "not measured")
                caveat = "" if trust.is_exact else ", found approximately"
                return replace(steps, footnote=f"Of the {trust.k} nearest{caveat}")
            case _ if key.startswith(ATTRIBUTE) and title in nodes.attributes:
                return _by_attribute(title, nodes.attributes[title])
        raise KeyError(key)


def find_key(network: Network, name: str) -> str:
    """Resolve a user's `name`, which is a property's key or an attribute's bare name."""
    nodes = network.nodes
    unpredictable = "that needs some nodes with labels, and some without"
    reasons = {
        "label": not nodes.labels and "the network has no labels",
        "degree": not network.n_edges and "the network has no edges",
        "type": not nodes.types and "the nodes have no types",
        **dict.fromkeys(("prediction", "confidence"), not nodes.partly_labelled and unpredictable),
    }
    properties = [key for key in TITLES if not reasons.get(key)]
    if name in properties:
        return name
    for attribute in (name, name.removeprefix(ATTRIBUTE)):
        if attribute in nodes.attributes:
            is_label = nodes.labels and nodes.labels.attribute == attribute
            return "label" if is_label else ATTRIBUTE + attribute
    names = list(dict.fromkeys([*properties, *nodes.attributes]))
    hint = name not in reasons and suggestion(name.lower(), names)
    cure = hint or f"Choose from {first_few(names, 20)}."
    cause = reasons.get(name, "the nodes have no such attribute")
    raise SettingsError(f"The map cannot show {excerpt(name)}: {cause}. {cure}")


def _by_label(title: str, n_nodes: int, labels: Labels) -> Channel:
    classes = labels.classes
    channel = by_class(title, n_nodes, labels.nodes, classes.codes, classes.names, "unlabelled")
    multilabel = (np.diff(labels.nodes) == 0).any()
    return replace(channel, footnote="Of several, the largest class" if multilabel else "")


def _by_prediction(
    title: str, n_nodes: int, labels: Labels, predictions: "LabelPredictions"
) -> Channel:
    """Rank the classes by their known labels alone, so that they keep their colours."""
    known = labels.classes
    # Match by name, since the predictions may predate an edit of the labels.
    code_of = {name: code for code, name in enumerate(known.names)}
    predicted = np.array([code_of.get(name, -1) for name in predictions.classes.names], np.int32)
    predicted = predicted[predictions.classes.codes]
    codes = np.r_[known.codes, predicted[predicted >= 0]]
    nodes = np.r_[labels.nodes, predictions.nodes[predicted >= 0]]
    sizes = np.bincount(known.codes, minlength=len(known.names))
    channel = by_class(title, n_nodes, nodes, codes, known.names, NO_EVIDENCE, sizes)
    return replace(channel, footnote=f"With {len(predictions.nodes):,} predicted")


def _by_confidence(
    title: str, n_nodes: int, labels: Labels, predictions: "LabelPredictions"
) -> Channel:
    confidence = np.full(n_nodes, np.nan, np.float32)
    confidence[predictions.nodes] = predictions.confidence
    titles = "under 25%", "25 to 50%", "50 to 75%", "75 to 90%", "over 90%"
    steps = by_steps(title, confidence, (0.25, 0.5, 0.75, 0.9), titles, NO_EVIDENCE)
    channel = with_other(steps, labels.nodes, "label known")
    return replace(channel, footnote="Chance that the guess is right")


def _by_attribute(name: str, values: Texts) -> Channel:
    """Bin a numeric attribute, and treat any other as classes."""
    from nodeloom.explore.collation import as_numbers
    from nodeloom.exporters.columns import unicode_series
    from nodeloom.readers.categorical import factorize

    texts = unicode_series(values)
    if (numbers := as_numbers(texts)) is not None:
        return by_number(name, numbers)
    # There may be as many classes as nodes, so only the largest ones' names are converted.
    names, codes = factorize(texts)
    nodes = np.flatnonzero(codes >= 0)
    return by_class(name, len(values), nodes, codes[nodes], names, "no value")
