"""Label review: the questions to put to the user, and recording the answers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nodeloom.classification.explain import explain_label
from nodeloom.classification.review import LabelAdvisor
from nodeloom.errors import SettingsError
from nodeloom.explore.editing import with_label
from nodeloom.models.labels import REVIEWED, membership_matrix
from nodeloom.network.attributes import display_names
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.progress import Task

if TYPE_CHECKING:
    import polars

    from nodeloom.classification.predict import LabelPredictions


@dataclass(frozen=True)
class Question:
    """Which class has this node? It has been `given` some, if those are what is in doubt.

    Only a suggestion for an unlabelled node has a `confidence`.
    """

    node: int
    given: tuple[str, ...]
    suggested: str | None
    confidence: float | None = None

    def is_open(self, network: Network) -> bool:
        """Whether the node still has the labels that it had, and those are not confirmed."""
        nodes = network.nodes
        has = tuple(nodes.labels.of(self.node)) if nodes.labels else ()
        return has == self.given and not _is_confirmed(nodes, self.node)

    def can_explain(self, network: Network) -> bool:
        """Whether a class is suggested that some node still has."""
        labels = network.nodes.labels
        return labels is not None and self.suggested in labels.classes.names


class LabelReview:
    """Finds questions about the nodes of `among`, or else about any."""

    def __init__(self, embedding: Embedding, among: NDArray[np.bool_] | None = None) -> None:
        self._embedding, nodes = embedding, embedding.network.nodes
        self._advisor = LabelAdvisor(
            embedding.vectors, membership_matrix(nodes), embedding.evidence
        )
        self._among = _of_labelled_types(nodes) & (True if among is None else among)

    def unlabelled(
        self, top: int, predictions: "LabelPredictions | None"
    ) -> Task[tuple[Question, ...]]:
        """Ask for the labels that would teach most, and suggest any that are predicted."""
        rows = yield from self._advisor.most_informative(top, self._among)
        return tuple(_ask_for_label(row, predictions) for row in rows.tolist())

    def doubtful(self, top: int) -> Task[tuple[Question, ...]]:
        """Ask about the given labels that fit worst, except those that were confirmed."""
        nodes, among = self._embedding.network.nodes, self._among.copy()
        if not (labels := nodes.labels):
            return ()
        if (reviewed := nodes.attributes.get(REVIEWED)) is not None:
            for row in np.flatnonzero(reviewed.astype(bool)).tolist():
                among[row] &= not _is_confirmed(nodes, row)
        doubts = yield from self._advisor.doubtful(top, among)
        return tuple(
            Question(row, tuple(labels.of(row)), labels.classes.names[code])
            for row, code in zip(doubts.rows.tolist(), doubts.codes, strict=True)
        )


def review_table(embedding: Embedding, top: int) -> Task["polars.DataFrame"]:
    """Return a row for each of `top` questions of either kind, with its evidence in words."""
    import polars as pl

    from nodeloom.exporters.columns import key_columns

    if top < 1:
        raise SettingsError(f"top is {top}. Ask for at least one node.")
    network, nodes, review = embedding.network, embedding.network.nodes, LabelReview(embedding)
    predictions = (yield from embedding.classify_unlabelled()) if nodes.partly_labelled else None
    questions = (yield from review.unlabelled(top, predictions)) + (yield from review.doubtful(top))

    def why(question: Question) -> str | None:
        vectors, provenance, label = embedding.vectors, embedding.provenance, question.suggested
        return label and explain_label(network, vectors, provenance, question.node, label).text()

    rows = np.array([question.node for question in questions], np.int32)
    names = display_names(nodes, rows)
    texts: dict[str, list[str | None]] = {} if names is None else {"name": names.tolist()}
    texts |= {
        "question": ["doubtful" if each.given else "unlabelled" for each in questions],
        "given": [", ".join(each.given) or None for each in questions],
        "suggested": [each.suggested for each in questions],
    }
    table = {name: column[rows] for name, column in key_columns(nodes).items()}
    table |= {name: pl.Series(values, dtype=pl.String) for name, values in texts.items()}
    chances = pl.Series([each.confidence for each in questions], dtype=pl.Float64)
    table["confidence"] = chances.round(3)
    return pl.DataFrame(table | {"why": pl.Series(list(map(why, questions)), dtype=pl.String)})


def confirm_label(network: Network, node: int, name: str | None) -> Network:
    """Give a node the class `name`, or with None keep its own, and never doubt that again."""
    if name is not None:
        network = with_label(network, np.array([node], np.int32), name)
    nodes = network.nodes
    if not (nodes.labels and nodes.labels.of(node)):
        raise SettingsError(f"{nodes.names()[node]} has no label to keep. Give it one.")
    column = nodes.attributes.get(REVIEWED, np.full(len(nodes), None)).copy()
    column[node] = ", ".join(nodes.labels.of(node))
    return replace(network, nodes=replace(nodes, attributes={**nodes.attributes, REVIEWED: column}))


def _ask_for_label(node: int, predictions: "LabelPredictions | None") -> Question:
    if not predictions or (suggested := predictions.label(node)) is None:
        return Question(node, (), None)
    return Question(node, (), suggested, predictions.confidence_of(node))


def _of_labelled_types(nodes: Nodes) -> NDArray[np.bool_]:
    """Where only authors have classes, nobody wants to be asked about venues."""
    codes = nodes.type_codes
    return np.isin(codes, codes[nodes.labels.nodes] if nodes.labels else codes, kind="table")


def _is_confirmed(nodes: Nodes, node: int) -> bool:
    """True if a node still has the labels that it had when it was reviewed."""
    reviewed, labels = nodes.attributes.get(REVIEWED), nodes.labels
    return bool(labels and reviewed is not None and reviewed[node] == ", ".join(labels.of(node)))
