"""Label review: the questions to put to the user, and recording the answers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nodeloom.classification.explain import LabelReasons, explain_label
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

    def explain(self, embedding: Embedding) -> LabelReasons | None:
        """Return what speaks for the suggested class, if there is one."""
        labels = embedding.network.nodes.labels
        if not (labels and self.suggested and self.suggested in labels.classes.names):
            return None
        vectors, provenance = embedding.vectors, embedding.provenance
        return explain_label(embedding.network, vectors, provenance, self.node, self.suggested)


@dataclass(frozen=True)
class ReviewQueue:
    """The `unlabelled` nodes whose class would teach most, and the most `doubtful` labels."""

    unlabelled: tuple[Question, ...] = ()
    doubtful: tuple[Question, ...] = ()

    def table(self, embedding: Embedding) -> "polars.DataFrame":
        """Return a row for each question, with its evidence in words."""
        import polars as pl

        from nodeloom.exporters.columns import key_columns

        questions, nodes = (*self.unlabelled, *self.doubtful), embedding.network.nodes
        rows = np.array([question.node for question in questions], np.int32)
        table = {name: column[rows] for name, column in key_columns(nodes).items()}
        reasons = (question.explain(embedding) for question in questions)
        texts = {
            "question": ["doubtful" if each.given else "unlabelled" for each in questions],
            "given": [", ".join(each.given) or None for each in questions],
            "suggested": [each.suggested for each in questions],
        }
        if (names := display_names(nodes, rows)) is not None:
            texts = {"name": names.tolist()} | texts
        table |= {name: pl.Series(values, dtype=pl.String) for name, values in texts.items()}
        table["confidence"] = pl.Series([each.confidence for each in questions], dtype=pl.Float64)
        table["why"] = pl.Series([why and why.text() for why in reasons], dtype=pl.String)
        return pl.DataFrame(table)


def review_queue(
    embedding: Embedding,
    predictions: "LabelPredictions | None",
    top: int,
    among: NDArray[np.bool_] | None = None,
) -> Task[ReviewQueue]:
    """Return up to `top` questions of each kind about the nodes of `among`, or else about any."""
    if top < 1:
        raise SettingsError(f"top is {top}. Ask for at least one node.")
    nodes = embedding.network.nodes
    advisor = LabelAdvisor(embedding.vectors, membership_matrix(nodes), embedding.evidence)
    among = _of_labelled_types(nodes) & (True if among is None else among)
    rows = yield from advisor.most_informative(top, among)
    unlabelled = tuple(_ask_for_label(row, predictions) for row in rows.tolist())
    if not (labels := nodes.labels):
        return ReviewQueue(unlabelled)
    doubts = yield from advisor.doubtful(top, among & ~_is_confirmed(nodes))
    doubtful = (
        Question(row, tuple(labels.of(row)), labels.classes.names[code])
        for row, code in zip(doubts.rows.tolist(), doubts.codes, strict=True)
    )
    return ReviewQueue(unlabelled, tuple(doubtful))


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
    confidence = predictions.confidence[predictions.nodes.searchsorted(node)]
    return Question(node, (), suggested, round(float(confidence), 3))


def _of_labelled_types(nodes: Nodes) -> NDArray[np.bool_]:
    """Where only authors have classes, nobody wants to be asked about venues."""
    codes = nodes.type_codes
    return np.isin(codes, codes[nodes.labels.nodes] if nodes.labels else codes, kind="table")


def _is_confirmed(nodes: Nodes) -> NDArray[np.bool_]:
    """Mark the nodes that still have the labels that they had when they were reviewed."""
    confirmed, reviewed = np.zeros(len(nodes), bool), nodes.attributes.get(REVIEWED)
    if reviewed is not None and (labels := nodes.labels):
        rows = np.flatnonzero(reviewed.astype(bool))
        confirmed[rows] = [reviewed[row] == ", ".join(labels.of(row)) for row in rows]
    return confirmed
