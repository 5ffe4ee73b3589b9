"""The current run's predictions with their evidence: missing labels, and the selection's links."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, cast

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.network.adjacency import edges_of
from nodeloom.network.network import Network
from nodeloom.runs.embedding import Embedding
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Floats, Indices
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.explore.highlight import Why
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.workers.worker import Work, Worker, wait_for_drawing

if TYPE_CHECKING:
    from nodeloom.classification.explain import LabelReasons
    from nodeloom.classification.predict import LabelPredictions
    from nodeloom.link_prediction.base import Find
    from nodeloom.link_prediction.edges import LinkPredictor

_N_LINKS, _N_RELATIONS, _N_REASONS = 10, 5, 4


@dataclass(frozen=True, eq=False)
class ExplainedLabel:
    reasons: "LabelReasons"
    why: Why


class LabelPredictionController(RunController):
    """`predictions` are None until they are computed, and where there is nothing to predict.

    `explained` is the selected node's predicted label, if it has one.
    """

    explanation_changed = Signal()

    def __init__(self, parent: QObject, selection: Selection) -> None:
        super().__init__(parent)
        self.predictions: LabelPredictions | None = None
        self.explained: ExplainedLabel | None = None
        self.is_predicting = False
        self._selection, self._explainer = selection, Worker(self, self._fail)
        selection.changed.connect(self._explain)

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        self._worker.cancel()
        old, nodes = self.predictions, network.nodes
        self.is_predicting = bool(self.record and nodes.partly_labelled)
        if self.record and self.is_predicting:
            self._worker.start(_predict_labels(network, self.record), self._receive)
        # After an edit of the labels the old predictions stand in, so that the map does not flash.
        is_edit = not run_changed and old_network and old_network.nodes.ids is nodes.ids
        self._show(old.after(nodes) if old and is_edit and self.is_predicting else None)

    def _receive(self, predictions: "LabelPredictions | None") -> None:
        if predictions is not None:
            self.is_predicting = False
            self._show(predictions)

    def _fail(self, error: Exception) -> None:
        self.is_predicting = False
        self._show(None)
        super()._fail(error)

    def _show(self, predictions: "LabelPredictions | None") -> None:
        if predictions is not self.predictions:
            self.predictions = predictions
            self._explain()
            self.changed.emit()

    def _explain(self) -> None:
        self._explainer.cancel()
        self._set_explained(None)
        node, network, record = self._selection.node, self.network, self.record
        if node is None or not (network and record and self.predictions):
            return
        if (label := self.predictions.label(node)) is not None:
            explain = partial(explain_class, network, record, node, label)
            self._explainer.call(explain, self._set_explained)

    def _set_explained(self, explained: ExplainedLabel | None) -> None:
        if explained is not self.explained:
            self.explained = explained
            self.explanation_changed.emit()


def _predict_labels(network: Network, record: RunRecord) -> Work:
    yield from wait_for_drawing(network.n_nodes)
    yield (yield from record.embedding(network).classify_unlabelled())


def explain_class(network: Network, record: RunRecord, node: int, label: str) -> ExplainedLabel:
    """Return what speaks for `label` as a node's class. It scans all edges."""
    from nodeloom.classification.explain import explain_label

    vectors = record.embedding(network).vectors
    reasons = explain_label(network, vectors, record.provenance, node, label, _N_REASONS)
    paths = [
        (node, other.row) for other in reasons.nodes if other.linked and network.kind != "hyper"
    ]
    rows = tuple(other.row for other in reasons.nodes)
    return ExplainedLabel(reasons, Why([reasons.text()], (node,), rows, paths))


@dataclass(frozen=True, eq=False)
class PredictedLinks:
    """The top-ranked missing links of `node`, in one of its `relations` and on one of its `sides`.

    On the side of "heads", the `others` are the sources of the links.
    """

    node: int
    relation: int
    relations: list[int]
    side: "Find"
    sides: "list[Find]"
    others: Indices
    scores: Floats
    whys: list[Why]


@dataclass(frozen=True, eq=False)
class PredictedRelation:
    """A missing edge between the two selected nodes."""

    source: int
    relation: int
    target: int
    score: float
    why: Why


class LinkPredictionController(RunController):
    """Predicts the `links` of one node, or the relations of a `pair`, the likeliest first.

    Hypergraphs have `HyperedgeController` instead.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.links: PredictedLinks | None = None
        self.pair: list[PredictedRelation] | None = None
        # Built by the first query, on the worker, and cached with its predictor.
        self._embedding: Callable[[], Embedding] | None = None

    def select(
        self, node: int | None, relation: int | None = None, side: "Find | None" = None
    ) -> None:
        """Predict links for `node`. The last relation and side stay, where its type has them."""
        if node is None or self._embedding is None:
            self._worker.cancel()
            self._receive(None)
            return
        if self.links:
            relation = self.links.relation if relation is None else relation
            side = side or self.links.side
        predict = partial(_predict_links, self._embedding, node, relation, side)
        self._worker.call(predict, self._receive)

    def select_pair(self, first: int, second: int) -> None:
        self.select(None)
        if self._embedding:
            predict = partial(_predict_relations, self._embedding, first, second)
            self._worker.call(predict, partial(self._receive, None))

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        """Keep the node when only the run changes, so that runs can be compared on it."""
        record = self.record if network.kind != "hyper" and network.n_edges else None
        self._embedding = cache(partial(record.embedding, network)) if record else None
        self.select(self.links.node if self.links and network is old_network else None)

    def _receive(
        self, links: PredictedLinks | None, pair: list[PredictedRelation] | None = None
    ) -> None:
        if links is not self.links or pair is not self.pair:
            self.links, self.pair = links, pair
            self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._receive(None)
        super()._fail(error)


def _predict_links(
    embedding: Callable[[], Embedding], node: int, relation: int | None, side: "Find | None"
) -> PredictedLinks | None:
    if not embedding().evidence.placed[node]:
        # The inspector says why.
        return None
    predictor = cast("LinkPredictor", embedding().predictor)
    relations = predictor.relations_of(node)
    if relation is None or relation not in relations:
        relation = _commonest_relation(predictor.network, node, relations)
    sides = predictor.sides(node, relation)
    if side is None or side not in sides:
        side = sides[0] if sides else "tails"
    heads = side == "heads"
    others, scores = predictor.top_links(node, relation, _N_LINKS, heads)
    whys = [
        Why.of(predictor.explain(node, other, relation, heads), node, other)
        for other in others.tolist()
    ]
    return PredictedLinks(node, relation, relations, side, sides, others, scores, whys)


def _commonest_relation(network: Network, node: int, relations: list[int]) -> int:
    if len(relations) < 2:
        return relations[0] if relations else 0
    edges = edges_of(network)
    codes = edges.codes[(edges.sources == node) | (edges.targets == node)]
    return relations[np.bincount(codes, minlength=max(relations) + 1)[relations].argmax()]


def _predict_relations(
    embedding: Callable[[], Embedding], first: int, second: int
) -> list[PredictedRelation]:
    predictor = cast("LinkPredictor", embedding().predictor)
    orders = [(first, second), (second, first)][: 1 + predictor.network.directed]
    found = [
        (score, source, relation, target)
        for source, target in orders
        for relation, score in zip(*predictor.top_relations(source, target), strict=True)
    ]
    return [
        PredictedRelation(
            source,
            int(relation),
            target,
            float(score),
            Why.of(predictor.explain(source, target, int(relation)), source, target),
        )
        for score, source, relation, target in sorted(found, reverse=True)[:_N_RELATIONS]
    ]
