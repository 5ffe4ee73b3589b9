"""Ways to label nodes without a model. A line in the table at the end adds one everywhere."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from nodeloom.classification import linear
from nodeloom.evaluation.node_splits import Split
from nodeloom.models.attributes import usable_attributes
from nodeloom.models.features.encoding import soft_bins
from nodeloom.models.features.sgc import SGC, SgcSettings
from nodeloom.models.settings import padded_dim
from nodeloom.models.transition import transition_matrix
from nodeloom.network.adjacency import degrees
from nodeloom.network.network import Network
from nodeloom.training.backend import BLOCK_COLUMNS, NumpyBackend
from nodeloom.training.loop import TrainingLoop
from nodeloom.utils.arrays import Floats, blocks
from nodeloom.utils.devices import choose_device
from nodeloom.utils.progress import Task

# Takes the labels, (nodes, classes), of which it may read only the split's known rows. Returns
# the scores, (test nodes, classes).
Classifier: TypeAlias = Callable[[csr_array, Split], Task[Floats]]

_PROPAGATION_ROUNDS = 30


def linear_classifier(vectors: Floats) -> Classifier:
    """Return the protocol's classifier, which every model and two of the baselines share."""

    def classify(membership: csr_array, split: Split) -> Task[Floats]:
        weights = yield from linear.fit(
            vectors, membership, split.known, linear.loss_for(membership)
        )
        return (yield from linear.scores(vectors, split.test, weights))

    return classify


def majority_class(membership: csr_array, split: Split) -> Task[Floats]:
    """Score each class by its frequency among the known labels."""
    yield
    counts = membership[split.known].sum(axis=0)
    frequencies = (counts / counts.sum()).astype(np.float32)
    return np.broadcast_to(frequencies, (len(split.test), len(frequencies)))


class LabelPropagation:
    """Repeated averaging over neighbours, with the known nodes clamped (Zhu and Ghahramani, 2002).

    A node that no label reaches gets the majority class.
    """

    def __init__(self, network: Network, backend: NumpyBackend) -> None:
        # A negative edge is no reason to share a label.
        links = replace(network.links, weights=network.links.weights.clip(0))
        transition, _ = transition_matrix(replace(network, links=links), follow_direction=False)
        self._propagate, self._n_rows = backend.sparse(transition), transition.shape[0]

    def __call__(self, membership: csr_array, split: Split) -> Task[Floats]:
        known = np.sort(split.known)
        seeds = membership[known].astype(np.float32)
        scores = np.empty((len(split.test), membership.shape[1]), np.float32)
        for classes in blocks(membership.shape[1], BLOCK_COLUMNS):
            clamped, width = seeds[:, classes].toarray(), classes.stop - classes.start
            # Padding the rows to whole cache lines saves each product a copy.
            beliefs = np.zeros((self._n_rows, padded_dim(width)), np.float32)
            for _ in range(_PROPAGATION_ROUNDS):
                beliefs[known, :width] = clamped
                beliefs = self._propagate(beliefs)
                yield
            scores[:, classes] = beliefs[split.test, :width]
        unreached = ~scores.any(axis=1)
        scores[unreached] = (yield from majority_class(membership, split))[unreached]
        return scores


class FeaturesAlone:
    """The classifier on the nodes' words and numbers: SGC without any averaging over neighbours."""

    def __init__(self, network: Network, backend: NumpyBackend) -> None:
        self._network = network
        self._classifier: Classifier | None = None

    def __call__(self, membership: csr_array, split: Split) -> Task[Floats]:
        if self._classifier is None:
            settings = SgcSettings(hops=0).resolved(self._network)
            training = SGC.prepare(self._network, settings, choose_device("cpu", 1))
            for _ in TrainingLoop(training.engine, training.planned):
                yield
            self._classifier = linear_classifier(training.snapshot().vectors(1))
        return (yield from self._classifier(membership, split))


def degree_alone(network: Network, backend: NumpyBackend) -> Classifier:
    """Return the classifier on soft bins of log degree, so that a class can be a range of them."""
    logs = np.log1p(degrees(network))
    return linear_classifier(
        soft_bins(((logs - logs.mean()) / (logs.std() or 1))[:, None]).toarray()
    )


class LabelBaseline(NamedTuple):
    build: Callable[[Network, NumpyBackend], Classifier]
    suits: Callable[[Network], bool]


def _has_edges(network: Network) -> bool:
    return network.n_edges > 0


def _has_features(network: Network) -> bool:
    return bool(usable_attributes(network.nodes))


LABEL_BASELINES = {
    "majority class": LabelBaseline(lambda network, backend: majority_class, lambda network: True),
    "label propagation": LabelBaseline(LabelPropagation, _has_edges),
    "degree alone": LabelBaseline(degree_alone, _has_edges),
    "features alone": LabelBaseline(FeaturesAlone, _has_features),
}
