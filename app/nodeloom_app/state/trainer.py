"""What Train, Pause, Stop and Train longer mean."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.run import Run
from nodeloom.training.progress import Progress
from nodeloom_app.workers.job import Job, Work, cancel_jobs
from nodeloom_app.workers.training import Flags, Shot, go_on, start_run


class Phase(Enum):
    IDLE = auto()
    PREPARING = auto()
    TRAINING = auto()
    PAUSED = auto()
    STOPPING = auto()


@dataclass(frozen=True)
class Result:
    """A run that finished or was stopped. Nothing that happens to the run later changes `shot`."""

    run: Run
    settings: Mapping[str, str]
    shot: Shot
    history: tuple[Progress, ...]
    can_go_on: bool = True


class Trainer(QObject):
    """Runs one training job at a time. `result` is replaced only when a job ends well."""

    changed = Signal()
    progressed = Signal()
    shot_taken = Signal(object)
    # A job has ended without a result; with the error, or None if the user gave it up.
    given_up = Signal(object)

    def __init__(
        self, parent: QObject, kernels_ready: threading.Event, map_is_idle: threading.Event
    ) -> None:
        super().__init__(parent)
        self.phase = Phase.IDLE
        self.result: Result | None = None
        self.run: Run | None = None
        self.history: list[Progress] = []
        self._settings: Mapping[str, str] = {}
        self._flags = Flags(kernels_ready, map_is_idle)
        self._job: Job | None = None

    def train(self, network: Network, model: str, settings: Mapping[str, str]) -> None:
        self.run, self.history, self._settings = None, [], settings
        self._start(start_run(network, model, settings, self._fresh_flags()), Phase.PREPARING)

    def go_on(self) -> None:
        """Take a stopped run to its end, or train a finished one as long again."""
        if self.result:
            size = self.result.shot.snapshot.raw.nbytes
            self._start(go_on(self.result.run, size, self._fresh_flags()), Phase.TRAINING)

    def toggle_pause(self) -> None:
        if self._job and self.phase is Phase.TRAINING:
            self._job.pause()
            self._enter(Phase.PAUSED)
        elif self._job and self.phase is Phase.PAUSED:
            self._job.resume()
            self._enter(Phase.TRAINING)

    def stop(self) -> None:
        """End training and keep its vectors; before it has begun, give it up."""
        if self.phase is Phase.PREPARING:
            self._give_up(None)
        elif self._job and self.phase is not Phase.IDLE:
            self._flags.stop.set()
            self._job.resume()
            self._enter(Phase.STOPPING)

    def clear(self) -> None:
        """Forget the run and its result."""
        self.result = None
        self._give_up(None)

    def _fresh_flags(self) -> Flags:
        self._flags = replace(self._flags, stop=threading.Event())
        return self._flags

    def _start(self, work: Work, phase: Phase) -> None:
        self._job = Job(self, work, self._receive, self._give_up)
        self._enter(phase)

    def _receive(self, item: Run | Progress | Shot | None) -> None:
        match item:
            case Run():
                self.run = item
                self._enter(Phase.TRAINING)
            case Progress():
                self.history.append(item)
                self.progressed.emit()
            case Shot():
                self.shot_taken.emit(item)
                if item.final and self.run:
                    self.result = Result(self.run, self._settings, item, tuple(self.history))
                    self._enter(Phase.IDLE)

    def _give_up(self, error: Exception | None) -> None:
        cancel_jobs(self)
        result = self.result
        if result and result.run is self.run:
            # It failed while training longer: the kept vectors are good, the model's are not.
            self.result = replace(result, can_go_on=False)
        self.run, self.history = (result.run, list(result.history)) if result else (None, [])
        self._settings = result.settings if result else {}
        self._enter(Phase.IDLE)
        self.given_up.emit(error)

    def _enter(self, phase: Phase) -> None:
        if phase is Phase.IDLE:
            # A pause may have been asked for after the job's last look at it.
            cancel_jobs(self)
            self._job = None
        self.phase = phase
        self.changed.emit()
