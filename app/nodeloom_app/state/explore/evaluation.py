"""Running node classification and link prediction evaluations in the background."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeAlias, TypeVar

from PySide6.QtCore import QObject, Signal

from nodeloom.evaluation.results import AucResults, ClassificationResults, LinkResults
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.runs.scores import CLASSIFY
from nodeloom.utils.progress import TaskProgress, run_with_callback
from nodeloom_app.state.controller import Controller
from nodeloom_app.state.runs.form import ModelForm
from nodeloom_app.workers.worker import Work, report, wait_for

if TYPE_CHECKING:
    from nodeloom.evaluation.loop import Candidate

R = TypeVar("R")
Steps: TypeAlias = Generator[TaskProgress, None, R]


class EvaluationTask(NamedTuple, Generic[R]):
    """`name` is as in `--task`. `run` is called on the worker's thread, and imports there."""

    name: str
    run: Callable[[Network, "list[Candidate]"], Steps[R]]


class EvaluationController(Controller, Generic[R]):
    """`step` is the progress of a running evaluation. `result` is that of the last complete one."""

    progressed = Signal()
    # A result, and the `RunKey` of each run by its name in that result.
    measured = Signal(object, object)

    def __init__(self, parent: QObject, kernels_ready: threading.Event) -> None:
        super().__init__(parent)
        self.is_shown = False
        self.step: TaskProgress | None = None
        self.result: R | None = None
        self._kernels_ready = kernels_ready
        self._evaluated: list[tuple[RunKey, int]] = []

    def is_outdated(self, runs: Sequence[RunRecord]) -> bool:
        """Say whether any "Run N" in the result was deleted or trained further since."""
        return self._evaluated != _versions(runs[: len(self._evaluated)])

    def start(
        self,
        network: Network,
        runs: Sequence[RunRecord],
        form: ModelForm,
        task: EvaluationTask[R],
        part: Part | None = None,
    ) -> None:
        """Evaluate the runs, and the form's model if it can train and no run has its settings.

        With a `part`, evaluate the runs on that; and for labels, those on the whole beside them.
        """
        named = {f"Run {number}: {run.title}": run for number, run in enumerate(runs, 1)}
        wanted = part and part.checksum
        own = {
            name: run for name, run in named.items() if (run.part and run.part.checksum) == wanted
        }
        beside = task.name == CLASSIFY
        named = {
            name: run for name, run in named.items() if name in own or (beside and not run.part)
        }
        is_new = (
            not part and (network.n_edges or not runs) and not any(map(form.matches, own.values()))
        )
        model, settings, is_auto = form.model, form.settings, form.is_auto
        # A run on the whole does not keep a figure that was measured on a part's nodes.
        keys = {name: run.key for name, run in own.items()}
        versions = _versions(runs)

        def evaluate() -> Work:
            from nodeloom.evaluation.loop import Candidate

            yield from wait_for(self._kernels_ready)
            candidates = [Candidate.from_run(record, name) for name, record in named.items()]
            if is_new and is_auto:
                candidates += _auto_candidates(task.name, settings, model.title)
            elif is_new:
                candidates.append(Candidate(model.name, settings, name=model.title))
            yield run_with_callback(task.run(network, candidates), report)

        def receive(item: TaskProgress | R | None) -> None:
            if isinstance(item, TaskProgress):
                self.step = item
                self.progressed.emit()
            elif item:
                self.result, self._evaluated = item, versions
                self.measured.emit(item, keys)
                self.cancel()

        self.step = TaskProgress(0, "Starting")
        self._worker.start(evaluate(), receive)
        self.notified.emit(None)
        self.changed.emit()

    def cancel(self) -> None:
        self._worker.cancel()
        self.step = None
        self.changed.emit()

    def clear(self) -> None:
        """Discard the result, after the nodes or labels have changed."""
        self.result, self.is_shown = None, False
        self.cancel()

    def _fail(self, error: Exception) -> None:
        self.cancel()
        super()._fail(error)


def _versions(runs: Sequence[RunRecord]) -> list[tuple[RunKey, int]]:
    """Identify runs and how far they trained, without keeping their vectors alive."""
    return [(run.key, len(run.history)) for run in runs]


def _auto_candidates(task: str, settings: Mapping[str, object], title: str) -> "list[Candidate]":
    """Return a search for this task, whatever the form's goal. None is made for reconstruction."""
    from nodeloom.auto.search import auto_candidate

    if task == "reconstruct":
        return []
    common = {name: value for name, value in settings.items() if name not in ("task", "budget")}
    return [replace(auto_candidate(task, str(settings.get("budget") or ""), common), name=title)]


def classification_task(
    shares: str, repeats: str, per_class: str = ""
) -> EvaluationTask[ClassificationResults]:
    def run(network: Network, candidates: "list[Candidate]") -> Steps[ClassificationResults]:
        from nodeloom.evaluation.node_classification import classify
        from nodeloom.evaluation.node_splits import NodeSplitConfig

        config = NodeSplitConfig.parse(shares, repeats, per_class=per_class)
        return classify(network, candidates, config)

    return EvaluationTask("classify", run)


def _reconstruct(network: Network, candidates: "list[Candidate]") -> Steps[AucResults]:
    from nodeloom.evaluation.links import reconstruct

    return reconstruct(network, candidates)


reconstruction_task = EvaluationTask[LinkResults | AucResults]("reconstruct", _reconstruct)


def link_task(
    share: str,
    by_time: bool,
    test: Sequence[Path],
    protocol: str = "sampled",
    filters: Sequence[Path] = (),
) -> EvaluationTask[LinkResults | AucResults]:
    def run(network: Network, candidates: "list[Candidate]") -> Steps[LinkResults | AucResults]:
        from nodeloom.evaluation.link_splits import LinkSplitConfig
        from nodeloom.evaluation.links import evaluate_links
        from nodeloom.readers.files import read_files
        from nodeloom.readers.supplementary.extra_edges import read_test_edges

        def read(paths: Sequence[Path]) -> Network:
            return read_test_edges(network, partial(read_files, paths, None))

        if test:
            config = LinkSplitConfig(test=read(test), filters=[read([path]) for path in filters])
        else:
            config = LinkSplitConfig.parse(share, by_time=by_time)
        return evaluate_links(network, candidates, replace(config, protocol=protocol))

    return EvaluationTask("links", run)
