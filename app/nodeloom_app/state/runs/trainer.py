"""The training state machine, and the queue of runs that wait for it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

from nodeloom.auto.leaderboard import AUTO, Leaderboard
from nodeloom.errors import NodeloomError, ProjectError
from nodeloom.models.base import Snapshot
from nodeloom.network.part import Part
from nodeloom.project.project import Project
from nodeloom.project.store import Store
from nodeloom.projection.layout import Layout
from nodeloom.runs.record import RunKey, RunRecord, format_settings
from nodeloom.runs.run import RankerProgress, Run
from nodeloom.training.loop import Progress
from nodeloom.utils.text import count
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.runs.form import find_choice
from nodeloom_app.workers.training import (
    CheckpointMessage,
    SearchEnded,
    SnapshotMessage,
    TrainingEnded,
    TrainingFlags,
    final_snapshot,
    search,
    train,
)
from nodeloom_app.workers.worker import Work


class Phase(Enum):
    IDLE = auto()
    PREPARING = auto()
    SEARCHING = auto()
    TRAINING = auto()
    PAUSED = auto()
    STOPPING = auto()


@dataclass(frozen=True, eq=False)
class RunRequest:
    """A run to train: a model, its settings as typed, any run to start from, and any part."""

    model: str
    settings: Mapping[str, str]
    init: RunKey | None = None
    was_queued: bool = False
    part: Part | None = None

    @property
    def model_title(self) -> str:
        return find_choice(self.model).title + (f" on {self.part.title}" if self.part else "")


class RunQueue(Controller):
    """Requests that wait for their turn. None is started while the queue `is_held`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.requests: list[RunRequest] = []
        self.is_held = False

    @property
    def is_moving(self) -> bool:
        return bool(self.requests) and not self.is_held

    def add(self, *requests: RunRequest) -> None:
        """Append requests, and release the queue."""
        self.requests, self.is_held = [*self.requests, *requests], False
        self.changed.emit()

    def remove(self, *requests: RunRequest) -> None:
        self.requests = [request for request in self.requests if request not in requests]
        self.changed.emit()

    def clear(self) -> None:
        self.remove(*self.requests)

    def hold(self) -> None:
        self.is_held = True
        self.changed.emit()

    def release(self) -> None:
        self.add()

    def hold_with_notice(self) -> None:
        if self.is_moving:
            self.hold()
            text = f"The queue is on hold, with {count(len(self.requests), 'run')} in it."
            actions = {"Go on with the queue": self.release, "Empty the queue": self.clear}
            self.notified.emit(Notice(text, actions=actions, when=lambda: bool(self.requests)))


class Trainer(Controller):
    """Trains one run at a time, and adds it to `project` only if training succeeds.

    The window shows `run` while it trains, and otherwise `result`. `history` belongs to whichever
    is shown. The run in training has a `key`, perhaps a `checkpoint`, and if it is new a `request`.

    A request for `AUTO` first searches, and then trains the winner as if that had been requested.
    `leaderboard` is that of the last search.
    """

    progressed = Signal()
    # Training has started or resumed, and its snapshots follow.
    began = Signal()
    search_began = Signal()
    # A search has ended, and this `Run` of its winner begins.
    won = Signal(object)
    snapshot_taken = Signal(object)
    # The `RunRecord` that is now shown, or None.
    shown = Signal(object)
    # The `RunRecord` of a new run, which has just joined the project.
    added = Signal(object)
    failed = Signal(object)
    checkpointed = Signal()
    checkpoint_failed = Signal(object)

    def __init__(
        self,
        parent: QObject,
        kernels_ready: threading.Event,
        map_is_idle: threading.Event,
        store: Store,
    ) -> None:
        super().__init__(parent)
        self.phase = Phase.IDLE
        self.project: Project | None = None
        self.index = 0
        self.run: Run | None = None
        self.history: list[Progress] = []
        self.key = RunKey()
        self.request: RunRequest | None = None
        self.checkpoint: RunRecord | None = None
        # The fraction done of learning the link ranker, once that follows the last step.
        self.ranker_learned: float | None = None
        self.leaderboard: Leaderboard | None = None
        self._store = store
        self._flags = TrainingFlags(kernels_ready, map_is_idle)

    @property
    def runs(self) -> Sequence[RunRecord]:
        """The project's runs, or none while nothing is open."""
        return self.project.runs if self.project else ()

    @property
    def result(self) -> RunRecord | None:
        return self.runs[self.index] if self.runs else None

    @property
    def part(self) -> Part | None:
        """The part of the network that the run in training is on, or else the shown run."""
        if self.run:
            return self.run.seen.part
        # The map shows a new run from its first step, and until its record arrives.
        if self.request and self.history:
            return self.request.part
        return self.result.part if self.result else None

    def index_of(self, key: RunKey) -> int:
        """Return a run's index in `runs`. For any other key, that is where it would be appended."""
        return next((i for i, record in enumerate(self.runs) if record.key is key), len(self.runs))

    def train(self, request: RunRequest) -> None:
        assert self.project
        network = self.project.network
        init = next((record for record in self.runs if record.key is request.init), None)

        def make_run() -> Run:
            if request.init and not init:
                raise ProjectError("The run that it was to start from has been deleted.")
            return Run(network, request.model, init, request.part, **request.settings)

        self.history, self.request = [], request
        if request.model == AUTO:
            self.key = RunKey()
            self._start(partial(search, network, request.part, request.settings))
        else:
            self._train(make_run, RunKey())

    def resume(self, machine_settings: Mapping[str, str]) -> None:
        """Train the shown run to its end, or if it is finished, as long again."""
        if self.project and (record := self.result):
            make_run = partial(Run.resume, self.project.network, record, **machine_settings)
            self._train(make_run, record.key)

    def toggle_pause(self) -> None:
        if self.phase is Phase.TRAINING:
            self._worker.pause()
            self._enter(Phase.PAUSED)
        elif self.phase is Phase.PAUSED:
            self._worker.resume()
            self._enter(Phase.TRAINING)

    def stop(self) -> None:
        """End training and keep its vectors, or end a search and train its best so far.

        A run that is still being prepared is cancelled.
        """
        if self.phase is Phase.PREPARING:
            self.show(self.index)
        elif self.phase is not Phase.IDLE:
            self._flags.stop.set()
            self._worker.resume()
            self._enter(Phase.STOPPING)

    def show(self, index: int) -> None:
        """Cancel any training, and show the project's run that is nearest to `index`."""
        # Views redraw on `shown`, and the run in training may belong to an earlier network.
        self.run = None
        self.index = max(min(index, len(self.runs) - 1), 0)
        self.history = list(self.result.history) if self.result else []
        self.shown.emit(self.result)
        self._enter(Phase.IDLE)

    def update_runs(self, update: Callable[[RunRecord], RunRecord]) -> None:
        """Replace each run by `update(run)`, which must keep its vectors. Emits no signal."""
        if self.project:
            self.project.runs = [*map(update, self.runs)]

    def set_map(self, snapshot: Snapshot, layout: Layout) -> None:
        self.update_runs(lambda run: replace(run, map=layout) if run.snapshot is snapshot else run)

    def _train(self, make_run: Callable[[], Run], key: RunKey) -> None:
        self.key = key
        self._start(partial(train, make_run, store=self._store))

    def _start(self, job: Callable[[TrainingFlags], Work]) -> None:
        self._flags = replace(self._flags, stop=threading.Event())
        self._worker.start(job(self._flags), self._receive)
        self._enter(Phase.PREPARING)

    def _receive(self, item: object) -> None:
        match item:
            case Leaderboard():
                self.leaderboard = item
                if self.phase is Phase.PREPARING:
                    self._enter(Phase.SEARCHING)
                    self.search_began.emit()
                self.progressed.emit()
            case SearchEnded(winner):
                self._train(winner, self.key)
            case Run():
                self.run = item
                if self.request and self.request.model == AUTO:
                    chosen = {name: str(value) for name, value in item.chosen.items()}
                    self.request = replace(self.request, model=item.model.name, settings=chosen)
                    self.won.emit(item)
                self.began.emit()
                self._enter(Phase.TRAINING)
            case RankerProgress():
                self.ranker_learned = item.learned
                self.progressed.emit()
            case Progress():
                self.history.append(item)
                self.progressed.emit()
            case SnapshotMessage():
                self.snapshot_taken.emit(item)
            case CheckpointMessage(RunRecord() as record):
                self.checkpoint = record
                self.checkpointed.emit()
            case CheckpointMessage(error):
                self.checkpoint_failed.emit(error)
            case TrainingEnded():
                self.run = None
                self._worker.resume()
                self._enter(Phase.STOPPING)
            case RunRecord() if self.project:
                self.index = self.index_of(self.key)
                item = replace(item, key=self.key)
                item = item if self.request else item.successor_of(self.runs[self.index])
                self.project.runs[self.index : self.index + 1] = [item]
                # The winner of a search may have done some steps before it got here.
                self.history = list(item.history)
                self.snapshot_taken.emit(final_snapshot(item))
                if self.request:
                    self.added.emit(item)
                self._enter(Phase.IDLE)

    def _fail(self, error: Exception) -> None:
        if (request := self.request) and request.was_queued and isinstance(error, NodeloomError):
            # Name the run, since the form may by now hold other settings.
            title = ", ".join([request.model_title, *format_settings(request.settings)])
            error.args = (f"The queued run {title} failed. {error}",)
        self.show(self.index)
        self.failed.emit(error)

    def _enter(self, phase: Phase) -> None:
        if phase is Phase.IDLE:
            # This also releases a job that was paused after its last item.
            self._worker.cancel()
            self.run = self.request = self.checkpoint = self.ranker_learned = None
        self.phase = phase
        self.changed.emit()
