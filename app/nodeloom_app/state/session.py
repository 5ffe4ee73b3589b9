"""Everything that one window has open, and how its controllers work together."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.errors import NegativeWeightsError, SettingsError
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom_app.state.exporter import Exporter
from nodeloom_app.state.loader import Loader, Opened, Source
from nodeloom_app.state.mapper import Mapper
from nodeloom_app.state.notice import Notice, error_notice
from nodeloom_app.state.trainer import Phase, Trainer
from nodeloom_app.workers.helper import Helper
from nodeloom_app.workers.job import Job, cancel_jobs, wait_for_jobs
from nodeloom_app.workers.warm_up import load_training
from nodeloom_resources.examples import Example

# Vectors that took longer than this to train are not dropped without asking.
_WORTH_ASKING_SECONDS = 5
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

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.opened: Opened | None = None
        self.model = next(iter(MODELS.values()))
        # As typed, and only those that differ from the defaults.
        self.settings: dict[str, str] = {}
        self.kernels_ready = threading.Event()
        # What training would have to wait for, until `kernels_ready` is set.
        self.waiting_for = "Loading the training kernel"
        self._compiler = Helper()
        # A network that was read, and that waits for leave to replace the vectors.
        self._pending: Opened | None = None

        self.loader, self.mapper, self.exporter = Loader(self), Mapper(self), Exporter(self)
        self.trainer = Trainer(self, self.kernels_ready, self.mapper.is_idle)
        self.loader.noticed.connect(self.noticed)
        self.mapper.noticed.connect(self.noticed)
        self.exporter.noticed.connect(self._exported)
        for signal in (self.loader.changed, self.trainer.changed, self.exporter.changed):
            signal.connect(self.changed)
        self.loader.loaded.connect(self._loaded)
        self.trainer.shot_taken.connect(self.mapper.offer)
        self.trainer.given_up.connect(self._training_given_up)

    @property
    def can_train(self) -> bool:
        return bool(self.opened) and self.trainer.phase is Phase.IDLE and not self.loader.reading

    @property
    def can_go_on(self) -> bool:
        """A run goes on with the settings that it began with, so not while others are typed."""
        result = self.trainer.result
        return bool(
            self.can_train and result and result.can_go_on and result.settings == self.settings
        )

    @property
    def can_export(self) -> bool:
        idle = self.trainer.phase is Phase.IDLE and self.exporter.share is None
        return idle and self.trainer.result is not None

    def warm_up(self) -> None:
        """Load the kernels, and then UMAP. Call it once the window is up."""
        Job(self, load_training(self._compiler), self._kernels_loading, self._kernels_failed)

    def close(self) -> None:
        """Cancel all work, without waiting for it."""
        cancel_jobs(self)
        self.mapper.close()
        self._compiler.close()

    def wait(self, seconds: float) -> bool:
        """Say whether every thread ended in time."""
        return wait_for_jobs(self, seconds)

    def open(self, source: Source) -> None:
        """Open a network. An example trains at once; a lone label table joins the open network."""
        self.noticed.emit(None)
        self._pending = None
        is_new = self.opened and source.origin != self.opened.source.origin
        self.loader.read(source, self.opened if is_new else None)

    def open_files(self, paths: Sequence[Path]) -> None:
        self.open(Source(tuple(paths)))

    def open_example(self, example: Example) -> None:
        self.open(Source(example))

    def add_labels(self, path: Path) -> None:
        if self.opened:
            self.open(replace(self.opened.source, labels=path))

    def read_again(self, **options: Any) -> None:
        """Read the open network with some of its `ReadOptions` changed."""
        if self.opened:
            source = self.opened.source
            self.open(replace(source, options=replace(source.options, **options)))

    def set_setting(self, name: str, text: str) -> None:
        """Set one setting as typed; empty text stands for its default."""
        self.settings = {
            key: value for key, value in (self.settings | {name: text}).items() if value
        }
        self.changed.emit()

    def train(self) -> None:
        if not (self.opened and self.can_train):
            return
        try:
            self.model.settings.parse(self.settings)
        except SettingsError as error:
            self.noticed.emit(error_notice(error))
            return
        self.noticed.emit(None)
        self.trainer.train(self.opened.network, self.model.name, self.settings)

    def go_on(self) -> None:
        if self.can_go_on:
            self.noticed.emit(None)
            self.trainer.go_on()

    def stop(self) -> None:
        if self.trainer.phase in (Phase.TRAINING, Phase.PAUSED):
            self.mapper.skip_ahead()
        self.trainer.stop()

    def export(self, path: Path) -> None:
        if self.opened and self.trainer.result and self.can_export:
            self.exporter.export(self.opened.network, self.trainer.result, path)

    def _loaded(self, opened: Opened) -> None:
        if self.opened and _trains_alike(self.opened.network, opened.network):
            again = opened.source == self.opened.source
            self.opened = opened
            if again and isinstance(opened.source.origin, Example):
                self.train()
        elif self._would_miss_vectors(opened):
            self._pending = opened
            text = f"Opening {opened.title} drops the vectors trained so far. Export them first?"
            self.noticed.emit(
                Notice(text, actions={"Drop them and open": partial(self._take, opened)})
            )
        else:
            self._take(opened)

    def _would_miss_vectors(self, opened: Opened) -> bool:
        """Vectors are missed if they took long, or if the user only meant to add labels."""
        trainer = self.trainer
        lasts = [*trainer.history[-1:], *(trainer.result.history[-1:] if trainer.result else ())]
        only_labels = (
            self.opened
            and opened.source.labels
            and replace(self.opened.source, labels=opened.source.labels) == opened.source
        )
        return any(last.seconds > _WORTH_ASKING_SECONDS or only_labels for last in lasts)

    def _exported(self, notice: Notice) -> None:
        if self._pending and not notice.is_error:
            notice = replace(
                notice, actions={"Now open the other network": partial(self._take, self._pending)}
            )
        self.noticed.emit(notice)

    def _take(self, opened: Opened) -> None:
        self._pending = None
        self.trainer.clear()
        self.opened = opened
        # What negative weights meant in one network says nothing about the next.
        self.set_setting("negative_weights", "")
        if isinstance(opened.source.origin, Example):
            self.train()

    def _training_given_up(self, error: Exception | None) -> None:
        result = self.trainer.result
        self.mapper.go_back(result.shot if result else None)
        if isinstance(error, NegativeWeightsError):
            actions = {
                title: partial(self._train_with, way) for title, way in _NEGATIVE_WEIGHTS.items()
            }
            self.noticed.emit(error_notice(error, actions))
        elif error:
            self.noticed.emit(error_notice(error))

    def _train_with(self, negative_weights: str) -> None:
        self.set_setting("negative_weights", negative_weights)
        self.train()

    def _kernels_loading(self, step: str | None) -> None:
        if step:
            self.waiting_for = step
        else:
            self.kernels_ready.set()
            self.mapper.start_umap()
        self.changed.emit()

    def _kernels_failed(self, error: Exception) -> None:
        self.noticed.emit(error_notice(error))
        self._kernels_loading(None)


def _trains_alike(old: Network, new: Network) -> bool:
    """Say whether two networks differ at most in labels and attributes, so that a run fits both."""
    if (old.kind, old.directed) != (new.kind, new.directed):
        return False
    arrays = [name for name, value in vars(old.links).items() if isinstance(value, np.ndarray)]
    return np.array_equal(old.nodes.ids, new.nodes.ids) and all(
        np.array_equal(getattr(old.links, name), getattr(new.links, name)) for name in arrays
    )
