"""Training through time, playing its periods, and finding the nodes that moved most."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, QTimer

from nodeloom.errors import NodeloomError
from nodeloom.explore.movement import Move, Periods
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.network.periods import cut_periods, find_periods
from nodeloom.runs.periods import map_periods, train_periods
from nodeloom.runs.record import Offload, RunRecord
from nodeloom.utils.progress import TaskProgress, scaled
from nodeloom.utils.text import count
from nodeloom_app.state.controller import Controller
from nodeloom_app.state.files.task import TaskResult
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.state.runs.run_list import RunListController
from nodeloom_app.state.runs.trainer import Phase, Trainer
from nodeloom_app.workers.worker import Work, Worker

# While periods play, nodes travel for the first time, and the map then rests until the second.
TRAVEL_SECONDS, _PERIOD_SECONDS = 1.2, 1.9
N_MOVERS = 100
_TRAINING_SHARE = 0.6


class PeriodController(Controller):
    """`periods` are those of the shown run, or else the last shown or trained. `moves` are theirs.

    `cuts` is how the user wants the next ones cut, as typed, and `plan` says what that would give.
    """

    def __init__(
        self,
        parent: QObject,
        trainer: Trainer,
        mapper: MapController,
        run_list: RunListController,
        is_idle: Callable[[], bool],
    ) -> None:
        super().__init__(parent)
        self.periods: Periods | None = None
        self.moves: list[Move] | None = None
        self.cuts = self.plan = ""
        self.is_plan_wrong = False
        self._trainer, self._mapper, self._run_list = trainer, mapper, run_list
        self._is_idle = is_idle
        self._planner = Worker(self, self._refuse_plan)
        # The inputs of `plan` and of `moves`.
        self._planned = self._measured = list[object]()
        self._player = QTimer(self, interval=int(_PERIOD_SECONDS * 1000))
        self._player.timeout.connect(self._advance)

    @property
    def position(self) -> int | None:
        """The index among `periods` of the shown run, if that is one of them."""
        shown, runs = self._trainer.result, self.periods.runs if self.periods else ()
        return next((at for at, run in enumerate(runs) if shown and run.key is shown.key), None)

    @property
    def is_playing(self) -> bool:
        return self._player.isActive()

    def follow(self) -> None:
        """Track the project's runs. Call it whenever they, or the network, may have changed."""
        project, shown = self._trainer.project, self._trainer.result
        members = [run for run in self._trainer.runs if run.period]
        known = [run.key for run in self.periods.runs] if self.periods else []
        preferred = [run for run in members if run is shown] or [
            run for run in members if run.key in known
        ]
        self.periods = None
        if project and members:
            self.periods = Periods.of(project.network, members, (preferred or members)[-1])
        if self.position is None or self._trainer.phase is not Phase.IDLE:
            self._player.stop()
        self.changed.emit()

    def measure(self) -> None:
        """Find the `moves`, unless they are known. Only the page that lists them calls this."""
        periods = self.periods
        inputs = [periods.network, *(run.snapshot for run in periods.runs)] if periods else []
        if inputs != self._measured:
            self._measured, self.moves = [*inputs], None
            self._worker.cancel()
            if periods:
                self._worker.start(_find_moves(periods), self._receive_moves)

    def preview(self, network: Network, within: Part | None) -> None:
        """Bring `plan` up to date."""
        inputs: list[object] = [network.links, within, self.cuts]
        if inputs != self._planned:
            self._planned = inputs
            self._planner.call(partial(_plan, network, self.cuts, within), self._receive_plan)

    def choose(self, cuts: str) -> None:
        self.cuts = cuts.strip()
        self.changed.emit()

    def train(
        self,
        network: Network,
        within: Part | None,
        model: str,
        settings: Mapping[str, str],
        offload: Offload,
    ) -> Work:
        """Train and map a run for each period. This is the work of a blocking task."""
        cutting = cut_periods(network, self.cuts or None, within)
        yield TaskProgress(0, f"Training {count(len(cutting.parts), 'period')}")
        training = train_periods(network, cutting, model, settings, offload)
        records = yield from scaled(training, 0, _TRAINING_SHARE)
        yield TaskProgress(_TRAINING_SHARE, "Waiting for UMAP to load")
        yield from self._mapper.wait_for_umap()
        yield TaskProgress(_TRAINING_SHARE, "Making their maps")
        mapping = map_periods(records, self._mapper.umap, self._mapper.settings)
        records = yield from scaled(mapping, _TRAINING_SHARE, 1 - _TRAINING_SHARE)
        text = " ".join([f"Trained {count(len(records), 'period')}.", *cutting.notes])
        yield TaskResult(text, partial(self._add, records))

    def seek(self, position: int) -> None:
        self._player.stop()
        self._show(position)

    def step(self, by: int) -> None:
        self.seek(0 if self.position is None else self.position + by)

    def toggle_play(self) -> None:
        """Pause, or play on from the shown period. After the last, play from the first."""
        if self.is_playing or not self.periods:
            self._player.stop()
        else:
            position = self.position
            is_over = position is None or position == len(self.periods.runs) - 1
            self._show(0 if position is None or is_over else position + 1)
            self._player.start()
        self.changed.emit()

    def close(self) -> None:
        self._player.stop()

    def _advance(self) -> None:
        n_periods, position = len(self.periods.runs) if self.periods else 0, self.position
        if position is None or position + 2 >= n_periods or not self._is_idle():
            self._player.stop()
        self._show(position + 1 if position is not None else 0)

    def _show(self, position: int) -> None:
        runs = self.periods.runs if self.periods else ()
        if self._is_idle() and 0 <= position < len(runs) and position != self.position:
            self._run_list.show(self._trainer.index_of(runs[position].key))
        self.changed.emit()

    def _add(self, records: list[RunRecord]) -> None:
        self._run_list.add(records, "training through time", shown=0)
        self._player.start()

    def _receive_moves(self, item: float | list[Move]) -> None:
        if isinstance(item, list):
            self.moves = item
            self.changed.emit()

    def _receive_plan(self, plan: str, is_wrong: bool = False) -> None:
        self.plan, self.is_plan_wrong = plan, is_wrong
        self.changed.emit()

    def _refuse_plan(self, error: Exception) -> None:
        if isinstance(error, NodeloomError):
            self._receive_plan(str(error), is_wrong=True)
        else:
            self._fail(error)


def _find_moves(periods: Periods) -> Work:
    yield (yield from periods.find_moves(N_MOVERS))


def _plan(network: Network, cuts: str, within: Part | None) -> str:
    periods, notes = find_periods(network, cuts or None, within)
    whose = f" of {within.title}" if within else ""
    text = f"{count(len(periods), 'period')}{whose}: {periods[0].title} … {periods[-1].title}."
    return " ".join([text, *notes])
