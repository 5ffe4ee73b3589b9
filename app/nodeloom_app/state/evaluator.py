"""Measuring models off the GUI thread."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.record import RunRecord
from nodeloom.stages import Step
from nodeloom_app.state.choice import Choice
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.job import Job, Work, cancel_jobs
from nodeloom_app.workers.training import wait_for

if TYPE_CHECKING:
    from nodeloom.evaluation.candidates import Candidate

R = TypeVar("R")
# Runs on the worker's thread, and reports each `Step`.
Measure: TypeAlias = Callable[[Network, "list[Candidate]"], R]


class Evaluator(QObject, Generic[R]):
    """`step` is how far the work under way is. `result` is replaced only when it ends well."""

    changed = Signal()
    progressed = Signal()
    noticed = Signal(object)
    # A result, and the `history` of each kept run in it, by the name of its row.
    measured = Signal(object, object)

    def __init__(self, parent: QObject, kernels_ready: threading.Event) -> None:
        super().__init__(parent)
        self.is_shown = False
        self.step: Step | None = None
        self.result: R | None = None
        self._kernels_ready = kernels_ready
        # Histories tell runs apart without keeping a deleted one's vectors in memory.
        self._measuring: list[object] = []
        self._measured: list[object] = []
        self._rows: dict[str, object] = {}

    def is_of(self, runs: Sequence[RunRecord]) -> bool:
        """Say whether the result's "Run N" still means the same, whatever was trained since."""
        return self._measured == [each.history for each in runs[: len(self._measured)]]

    def start(
        self, network: Network, runs: Sequence[RunRecord], choice: Choice, measure: Measure[R]
    ) -> None:
        """Compare the kept runs, and the form's model unless one of those has its settings."""
        kept = {f"Run {number}: {each.title}": each for number, each in enumerate(runs, 1)}
        fresh = None if any(map(choice.matches, runs)) else (choice.model.name, choice.settings)
        work = _evaluate(network, kept, fresh, measure, self._kernels_ready)
        self.step, self._measuring = Step(0, "Starting"), [each.history for each in runs]
        self._rows = {name: each.history for name, each in kept.items()}
        Job(self, work, self._receive, self._fail)
        self.noticed.emit(None)
        self.changed.emit()

    def cancel(self) -> None:
        cancel_jobs(self)
        self.step = None
        self.changed.emit()

    def clear(self) -> None:
        """Forget results that were of other nodes or labels."""
        self.result, self.is_shown = None, False
        self.cancel()

    def _receive(self, item: Step | R | None) -> None:
        if isinstance(item, Step):
            self.step = item
            self.progressed.emit()
        elif item:
            self.result, self._measured = item, self._measuring
            self.measured.emit(item, self._rows)
            self.cancel()

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self.noticed.emit(error_notice(error))


def _evaluate(
    network: Network,
    kept: dict[str, RunRecord],
    fresh: tuple[str, dict[str, str]] | None,
    measure: Measure[object],
    kernels_ready: threading.Event,
) -> Work:
    from nodeloom.evaluation.candidates import Candidate
    from nodeloom.models.registry import MODELS

    yield from wait_for(kernels_ready)
    candidates = [Candidate.of(record, network, name) for name, record in kept.items()]
    if fresh:
        candidates.append(Candidate(*fresh, name=MODELS[fresh[0]].title))
    yield measure(network, candidates)
