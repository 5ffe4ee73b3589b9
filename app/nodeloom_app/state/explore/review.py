"""The queue of label review, and the one question of it that is on show."""

from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from PySide6.QtCore import QObject

from nodeloom.drawing.style import Mask
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.explore.predictions import (
    ExplainedLabel,
    LabelPredictionController,
    explain_class,
)
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.workers.worker import Work, Worker

if TYPE_CHECKING:
    from nodeloom.classification.predict import LabelPredictions
    from nodeloom.explore.review import Question

Kind: TypeAlias = Literal["unlabelled", "doubtful"]
_N_QUESTIONS = 10


class ReviewController(RunController):
    """`questions` are those of one `kind`, about the nodes that the map shows. The first is asked.

    The queue is made anew after each answer, but the first question stays as it is. Otherwise a
    key that was meant for one node or class could reach another.
    """

    def __init__(
        self, parent: QObject, selection: Selection, predictor: LabelPredictionController
    ) -> None:
        super().__init__(parent)
        self.kind: Kind = "unlabelled"
        self.questions: list[Question] = []
        self.explained: ExplainedLabel | None = None
        self._selection, self._predictor = selection, predictor
        self._explainer, self._is_shown = Worker(self, self._fail), False
        self._skipped: set[int] = set()
        predictor.changed.connect(self._request)
        selection.visibility_changed.connect(self._request)

    @property
    def question(self) -> "Question | None":
        return self.questions[0] if self.questions else None

    @property
    def is_searching(self) -> bool:
        return self._worker.is_busy or self._predictor.is_predicting

    def set_shown(self, is_shown: bool) -> None:
        """The queue is only kept up while its page is in view."""
        self._is_shown = is_shown
        self._request()

    def choose_kind(self, kind: Kind) -> None:
        self.kind, self._skipped = kind, set()
        self._set_questions([])
        self._request()

    def ask(self, index: int) -> None:
        """Move a later question to the front."""
        chosen = self.questions[index]
        self._set_questions(sorted(self.questions, key=lambda each: each is not chosen))

    def skip(self) -> None:
        """Put the question off until the kind or the run changes."""
        if self.question:
            self._skipped.add(self.question.node)
            self._request()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        if run_changed or not old_network or network.nodes.ids is not old_network.nodes.ids:
            self.choose_kind(self.kind)
        else:
            self._request()

    def _request(self) -> None:
        self._worker.cancel()
        network, record, predictor = self.network, self.record, self._predictor
        if not (network and record and self._is_shown):
            self._set_questions([])
            return
        visible = self._selection.visible
        # While one network replaces another, the mask may be the old one's.
        fits = visible is not None and len(visible) == network.n_nodes
        among = visible.copy() if visible is not None and fits else np.ones(network.n_nodes, bool)
        among[list(self._skipped)] = False
        # Suggestions are the predicted labels, whose arrival calls this again.
        if not (self.kind == "unlabelled" and predictor.is_predicting):
            predictions = predictor.predictions if predictor.network is network else None
            work = _find_questions(network, record, predictions, self.kind, among)
            self._worker.start(work, self._receive)
        self._set_questions([q for q in self.questions if among[q.node] and q.is_open(network)])

    def _receive(self, questions: "tuple[Question, ...] | None") -> None:
        if questions is not None:
            self._worker.cancel()
            asked = self.questions[:1]
            others = [new for new in questions if all(new.node != old.node for old in asked)]
            self._set_questions(asked + others)

    def _set_questions(self, questions: "list[Question]") -> None:
        before, self.questions = self.question, questions
        if (question := self.question) is not before:
            self._explainer.cancel()
            self.explained = None
            if question and self.network and self.record:
                self._selection.pick(question.node, reveal=True)
                if question.can_explain(self.network) and question.suggested:
                    subject = self.network, self.record, question.node, question.suggested
                    self._explainer.call(partial(explain_class, *subject), self._set_explained)
        self.changed.emit()

    def _set_explained(self, explained: ExplainedLabel) -> None:
        self.explained = explained
        self.changed.emit()


def _find_questions(
    network: Network,
    record: RunRecord,
    predictions: "LabelPredictions | None",
    kind: Kind,
    among: Mask,
) -> Work:
    from nodeloom.explore.review import LabelReview

    review = LabelReview(record.embedding(network), among)
    if kind == "doubtful":
        yield (yield from review.doubtful(_N_QUESTIONS))
    else:
        yield (yield from review.unlabelled(_N_QUESTIONS, predictions))
