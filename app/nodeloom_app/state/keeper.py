"""Saving and exporting, and knowing when work would be lost."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.network.network import Network
from nodeloom.project.project import Project
from nodeloom_app.state.loader import Opened
from nodeloom_app.state.mapper import Mapper
from nodeloom_app.state.trainer import Phase, Trainer
from nodeloom_app.state.writer import Writer, export, save
from nodeloom_resources.examples import Example


class Keeper(QObject):
    """`path` is the project file that Save writes, once there is one."""

    saved = Signal(object)

    def __init__(self, parent: QObject, trainer: Trainer, mapper: Mapper) -> None:
        super().__init__(parent)
        self.writer = Writer(self)
        self.path: Path | None = None
        self._trainer, self._mapper = trainer, mapper
        self._in_file: list[object] = []
        self._waiting: Callable[[], None] | None = None
        trainer.changed.connect(self._go_on)
        mapper.finished.connect(self._go_on)

    def start_with(self, opened: Opened) -> None:
        """Take a network that replaces the one before it."""
        self.path = opened.project
        # Labels that were added to a project are not in its file yet.
        network = None if opened.source.labels else opened.network
        self._in_file = [network, *(each.snapshot for each in opened.runs)]

    def has_unsaved(self, opened: Opened) -> bool:
        trainer = self._trainer
        if self.path is None and isinstance(opened.source.origin, Example):
            # One click brings back what an example does by itself.
            chosen = [each.chosen for each in (*trainer.runs, trainer.run) if each]
            return any(chosen)
        if trainer.run or self.path is None:
            return bool(trainer.run or trainer.runs)
        return self._contents(opened.network) != self._in_file

    def save(self, network: Network, path: Path) -> None:
        """Save, once any training has stopped."""

        def write() -> None:
            contents = self._contents(network)

            def written() -> None:
                self.path, self._in_file = path, contents
                self.saved.emit(path)

            self.writer.write(save(Project(network, list(self._trainer.runs)), path), written)

        self._after_map("Saving", write)

    def export(self, network: Network, path: Path, format: str | None, needs_map: bool) -> None:
        def write() -> None:
            self.writer.write(
                export(network, self._trainer.runs[self._trainer.index], path, format)
            )

        if needs_map:
            self._after_map("Exporting", write)
        else:
            self.writer.announce("Exporting")
            write()

    def _contents(self, network: Network) -> list[object]:
        return [network, *(each.snapshot for each in self._trainer.runs)]

    def _after_map(self, doing: str, write: Callable[[], None]) -> None:
        """Wait for the end of training and its map, so that the file holds what is on show."""
        self.writer.announce(doing)
        self._mapper.skip_ahead()
        self._waiting = write
        self._go_on()

    def _go_on(self) -> None:
        if self._waiting and self._trainer.phase is Phase.IDLE and not self._mapper.owes_final:
            write, self._waiting = self._waiting, None
            write()
