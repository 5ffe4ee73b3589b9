"""Going from the whole network into a part of it, and back."""

from PySide6.QtCore import QObject, Signal

from nodeloom.network.part import Part
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.runs.run_list import RunListController
from nodeloom_app.state.runs.trainer import Trainer


class PartController(Controller):
    """Remembers the runs on the whole and on a part that were shown last: the breadcrumb's ends."""

    # The user wants to see the whole network, which has no run yet.
    whole_needed = Signal()

    def __init__(self, parent: QObject, trainer: Trainer, run_list: RunListController) -> None:
        super().__init__(parent)
        self._trainer, self._run_list = trainer, run_list
        self._whole: RunKey | None = None
        self._visited: RunKey | None = None
        trainer.shown.connect(self._remember)
        trainer.added.connect(self._on_added)

    @property
    def shown(self) -> Part | None:
        """The part that the map shows: that of the run in training, or else of the shown run."""
        return self._trainer.part

    @property
    def marked(self) -> Part | None:
        """The part that was visited last, which stands out on the whole's map."""
        index = self._index(self._visited)
        return None if index is None else self._trainer.runs[index].part

    def show_whole(self) -> None:
        wholes = [index for index, run in enumerate(self._trainer.runs) if not run.part]
        if wholes:
            index = self._index(self._whole)
            self._run_list.show(wholes[-1] if index is None else index)
        else:
            actions = {"Train on the whole": self.whole_needed.emit}
            self.notified.emit(Notice("The whole network has no run yet.", actions=actions))

    def show_marked(self) -> None:
        if (index := self._index(self._visited)) is not None:
            self._run_list.show(index)

    def unmark(self) -> None:
        self._visited = None
        self.changed.emit()

    def _index(self, key: RunKey | None) -> int | None:
        return next((at for at, run in enumerate(self._trainer.runs) if run.key is key), None)

    def _remember(self, record: RunRecord | None) -> None:
        if record and not record.part:
            self._whole = record.key
        elif record:
            # A period has nearly all nodes, so marking it would say nothing.
            self._visited = None if record.period else record.key

    def _on_added(self, record: RunRecord) -> None:
        self._remember(record)
        if record.part:
            self._run_list.make_undoable([record], f"training on {record.part.title}")
