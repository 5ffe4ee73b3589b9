"""Everything that one window has open, and how its controllers work together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from nodeloom.errors import ExportError, NegativeWeightsError, SettingsError
from nodeloom.exporters.formats import FORMATS, choose_format
from nodeloom.network.network import Network
from nodeloom.project.project import SUFFIX
from nodeloom.record import RunRecord
from nodeloom_app.state import grower
from nodeloom_app.state.choice import Choice
from nodeloom_app.state.evaluator import Evaluator
from nodeloom_app.state.keeper import Keeper
from nodeloom_app.state.kernels import Kernels
from nodeloom_app.state.loader import Loader
from nodeloom_app.state.mapper import Mapper
from nodeloom_app.state.notice import Notice, error_notice
from nodeloom_app.state.predictor import Predictor
from nodeloom_app.state.recent import Recent
from nodeloom_app.state.sources import Draft, Held, More, Opened, Source
from nodeloom_app.state.trainer import Phase, Trainer
from nodeloom_app.workers.job import cancel_jobs, wait_for_jobs
from nodeloom_resources.examples import Example

_NEGATIVE_WEIGHTS = {
    "Use absolute values": "absolute",
    "Drop them": "drop",
    "Unweighted": "unweighted",
}


class Session(QObject):
    """Views read its attributes, redraw on `changed`, and call its methods."""

    changed = Signal()
    # A `Notice` to show, or None to take the last one away.
    noticed = Signal(object)
    # Unsaved work would be dropped: what for, and what to call if the user goes ahead.
    asked = Signal(str, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.opened: Opened | None = None
        self._train_when_open = False

        self.choice, self.recent = Choice(self), Recent(self)
        self.kernels, self.loader, self.mapper = Kernels(self), Loader(self), Mapper(self)
        self.trainer = Trainer(self, self.kernels.ready, self.mapper.is_idle)
        self.keeper = Keeper(self, self.trainer, self.mapper)
        self.task = self.keeper.task
        self.evaluator, self.predictor = Evaluator(self, self.kernels.ready), Predictor(self)
        workers = self.kernels, self.loader, self.task, self.evaluator, self.predictor
        for noticer in (*workers, self.mapper):
            noticer.noticed.connect(self.noticed)
        for changer in (*workers, self.choice, self.trainer):
            changer.changed.connect(self.changed)
        self.kernels.loaded.connect(self.mapper.start_umap)
        self.loader.loaded.connect(self._loaded)
        self.loader.offered.connect(self._offered)
        self.loader.labels_found.connect(self.add_labels)
        self.trainer.changed.connect(self._predict)
        self.trainer.began.connect(self.mapper.follow_training)
        self.trainer.shot_taken.connect(self.mapper.offer)
        self.trainer.shown.connect(self.mapper.show)
        self.trainer.failed.connect(self._training_failed)
        self.mapper.mapped.connect(self.trainer.keep_map)
        self.keeper.saved.connect(self._saved)

    @property
    def is_idle(self) -> bool:
        """Whether a network is open, and nothing is being read, trained, measured or written."""
        busy = self.loader.reading or self.loader.draft or self.task.doing or self.evaluator.step
        return bool(self.opened) and self.trainer.phase is Phase.IDLE and not busy

    @property
    def can_go_on(self) -> bool:
        """A run goes on with the settings that it began with, so not while others are typed."""
        result = self.trainer.result
        return bool(self.is_idle and result and self.choice.matches(result))

    @property
    def can_export(self) -> bool:
        return self.is_idle and self.trainer.result is not None

    @property
    def title(self) -> str:
        """The name of the project's file, or else of the network."""
        path = self.keeper.path
        return path.name if path else self.opened.title if self.opened else ""

    @property
    def has_unsaved(self) -> bool:
        return bool(self.opened and self.keeper.has_unsaved(self.opened))

    def warm_up(self) -> None:
        """Load the kernels, and then UMAP. Call it once the window is up."""
        self.kernels.load()

    def close(self) -> None:
        """Cancel all work, without waiting for it."""
        cancel_jobs(self)
        self.keeper.cancel()
        self.mapper.close()
        self.kernels.close()

    def wait(self, seconds: float) -> bool:
        """Say whether every thread ended in time."""
        return wait_for_jobs(self, seconds)

    def leave(self, purpose: str, then: Callable[[], None]) -> None:
        """Call `then` once any file is written, and the user agrees to drop any unsaved work."""
        if self.task.doing:
            self.task.after(partial(self.leave, purpose, then))
        elif self.has_unsaved:
            # A reading that ended behind the question would change what the answer applies to.
            if self.loader.reading:
                self.loader.cancel()
            self.asked.emit(purpose, then)
        else:
            then()

    def open(self, source: Source, may_add: bool = False) -> None:
        """Open a network. An example trains at once; a lone label table joins the open network."""
        self.noticed.emit(None)
        self._train_when_open = isinstance(source.origin, Example) and not source.labels
        old = self.opened
        beside = old.network if old and source.origin != old.source.origin else None
        self.loader.read(source, beside, may_add and self.can_export)

    def open_files(self, paths: Sequence[Path]) -> None:
        self.open(Source(tuple(paths)), may_add=True)

    def open_example(self, example: Example) -> None:
        self.open(Source(example))

    def add_labels(self, path: Path) -> None:
        """Label the open network. Until it has runs, ids that it lacks become nodes."""
        opened, trainer = self.opened, self.trainer
        if self.task.doing:
            # Adding nodes is about to replace the network.
            self.task.after(partial(self.add_labels, path))
        elif opened and (opened.is_held or trainer.runs or trainer.phase is not Phase.IDLE):
            self.noticed.emit(None)
            self._train_when_open = False
            self.loader.read_labels(opened, path)
        elif opened:
            self.open(replace(opened.source, labels=path))

    def add_nodes(self, paths: Sequence[Path]) -> None:
        if self.opened and self.can_export:
            self.noticed.emit(None)
            self.loader.read_more(tuple(paths), self.opened.network)

    def evaluate(self, shares: str, repeats: str) -> None:
        if self.opened and self.is_idle:
            self.evaluator.start(
                self.opened.network, self.trainer.runs, self.choice, shares, repeats
            )

    def read_again(self, **options: Any) -> None:
        """Read the open network with some of its `ReadOptions` changed."""
        if self.opened:
            source = self.opened.source
            self.open(replace(source, options=replace(source.options, **options), confirmed=True))

    def choose_columns(self) -> None:
        if (opened := self.opened) and opened.preview:
            self.noticed.emit(None)
            self.loader.show_draft(Draft(opened.source, opened.preview, opened))

    def accept_draft(self, and_train: bool = False) -> None:
        self._train_when_open = and_train
        self.loader.accept()

    def train(self) -> None:
        if self.loader.draft:
            self.accept_draft(and_train=True)
        elif self.opened and self.is_idle:
            try:
                self.choice.model.settings.parse(self.choice.settings)
            except SettingsError as error:
                self.noticed.emit(error_notice(error))
                return
            self.noticed.emit(None)
            self.evaluator.show(False)
            self.trainer.train(self.opened.network, self.choice.model.name, self.choice.settings)

    def go_on(self) -> None:
        if self.opened and self.can_go_on:
            self.noticed.emit(None)
            self.evaluator.show(False)
            self.trainer.go_on(self.opened.network, self.choice.machine)

    def stop(self) -> None:
        if self.trainer.phase in (Phase.TRAINING, Phase.PAUSED):
            self.mapper.skip_ahead()
        self.trainer.stop()

    def show_run(self, index: int) -> None:
        """Show a kept run, and put its settings in the form."""
        self.trainer.show(index)
        if self.trainer.result:
            self.choice.take_from(self.trainer.result)

    def delete_run(self) -> None:
        """Delete the run on show, with a way back."""
        trainer, index, record = self.trainer, self.trainer.index, self.trainer.result
        if record is None:
            return

        def undo() -> None:
            trainer.runs.insert(index, record)
            self.show_run(index)

        del trainer.runs[index]
        self.show_run(index)
        self._propose(Notice(f"Deleted run {index + 1}.", actions={"Undo": undo}))

    def export(self, path: Path, format: str | None = None) -> None:
        if not (self.opened and self.can_export):
            return
        if path.suffix.lower() == SUFFIX:
            self.save(path)
            return
        try:
            needs_map = FORMATS[choose_format(path, format)].needs_map
        except ExportError as error:
            self.noticed.emit(error_notice(error))
            return
        self.keeper.export(self.opened.network, path, format, needs_map)

    def save(self, path: Path, then: Callable[[], None] | None = None) -> None:
        """Save the project; a run in training is stopped, and saved as it stands."""
        if self.opened and not self.task.doing:
            self.stop()
            self.keeper.save(self.opened.network, path)
            if then:
                self.task.after(then)

    def _propose(self, notice: Notice) -> None:
        """Show a notice whose actions change the runs, which other work may be using."""
        self.noticed.emit(replace(notice, when=lambda: self.is_idle))

    def _saved(self, path: Path) -> None:
        self.recent.add(Source((path,)))
        self.changed.emit()

    def _loaded(self, opened: Opened) -> None:
        if self.task.doing:
            self.task.after(partial(self._loaded, opened))
            return
        train, self._train_when_open = self._train_when_open, False
        if self.opened and opened.only_adds_to(self.opened):
            self._take(opened, train, keep_runs=True)
        else:
            self.leave(f"opening {opened.title}", partial(self._take, opened, train))

    def _take(self, opened: Opened, train: bool, keep_runs: bool = False) -> None:
        self.predictor.follow(opened.network, None)
        # The runs live on in the trainer alone, so that a deleted one is freed.
        self.opened = replace(opened, runs=())
        if not keep_runs:
            self.noticed.emit(None)
            self.keeper.start_with(opened)
            self.trainer.show(len(opened.runs) - 1, opened.runs)
            # What negative weights meant in one network says nothing about the next.
            self.choice.set("negative_weights", "")
            if opened.runs:
                self.choice.take_from(opened.runs[-1])
        self.evaluator.clear()
        self._predict()
        self.recent.add(opened.source)
        if train:
            self.train()

    def _offered(self, more: More) -> None:
        add = partial(self._add, more)
        if more.asked and self.task.doing:
            self.task.after(add)
        elif more.asked:
            add()
        else:
            self._propose(grower.offer(more, add, partial(self.open, more.source)))

    def _add(self, more: More) -> None:
        def start() -> None:
            where = self.choice.machine
            self.task.start(
                grower.fit(more, self.trainer.runs, where, self.kernels.ready, self._grown)
            )

        if self.opened and self.opened.network is more.old and self.can_export:
            self.keeper.after_map("Adding nodes", start)

    def _grown(self, network: Network, runs: list[RunRecord]) -> None:
        self.predictor.follow(network, None)
        self.opened = Opened(Source(Held(self.title, network)), network)
        self.trainer.show(self.trainer.index, runs)
        self.evaluator.clear()

    def _predict(self) -> None:
        if self.opened:
            idle = self.trainer.phase is Phase.IDLE
            self.predictor.follow(self.opened.network, self.trainer.result if idle else None)

    def _training_failed(self, error: Exception) -> None:
        ways = _NEGATIVE_WEIGHTS if isinstance(error, NegativeWeightsError) else {}
        actions = {title: partial(self._train_with, way) for title, way in ways.items()}
        self._propose(error_notice(error, actions))

    def _train_with(self, negative_weights: str) -> None:
        self.choice.set("negative_weights", negative_weights)
        self.train()
