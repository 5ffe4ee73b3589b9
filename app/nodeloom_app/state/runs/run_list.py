"""Showing, adding, renaming and deleting the project's runs, and keeping their scores."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject

from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.runs.scores import with_scores
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.runs.form import ModelForm
from nodeloom_app.state.runs.trainer import Phase, Trainer
from nodeloom_app.state.undo import UndoStack


class RunListController(Controller):
    """`hidden` holds the runs whose loss curves are not plotted."""

    def __init__(
        self, parent: QObject, trainer: Trainer, form: ModelForm, undo_stack: UndoStack
    ) -> None:
        super().__init__(parent)
        self._trainer, self._form, self._undo_stack = trainer, form, undo_stack
        self.hidden: set[RunKey] = set()

    @property
    def plotted(self) -> dict[int, RunRecord]:
        """The runs that have a loss curve and are not hidden, by their numbers."""
        numbered = enumerate(self._trainer.runs, 1)
        return {n: run for n, run in numbered if run.history and run.key not in self.hidden}

    def toggle_curve(self, key: RunKey) -> None:
        self.hidden ^= {key}
        self.changed.emit()

    def show(self, index: int) -> None:
        """Show a run, and put its settings in the form."""
        # The form comes first, since showing starts jobs that compete with this thread.
        if runs := self._trainer.runs:
            self._form.fill_from(runs[min(index, len(runs) - 1)])
        self._trainer.show(index)

    def rerun(self, index: int) -> None:
        """Put a run's settings in the form, for the user to change."""
        self._form.fill_from(self._trainer.runs[index])
        text = f"The form has the settings of run {index + 1}. Change what you like, then train."
        self.notified.emit(Notice(text))

    def rename(self, key: RunKey, name: str) -> None:
        self._trainer.update_runs(lambda run: run.named(name) if run.key is key else run)
        self._trainer.changed.emit()

    def add(self, runs: Sequence[RunRecord], title: str, shown: int = -1) -> None:
        """Append runs, as an edit called `title`. One is `shown`, unless another is in training."""
        self.make_undoable(runs, title)
        self._insert(len(self._trainer.runs), list(runs), shown)

    def make_undoable(self, runs: Sequence[RunRecord], title: str) -> None:
        """Record an edit for adjacent runs that have just joined the project, or are about to."""
        index, detached = self._trainer.index_of(runs[0].key), list[RunRecord]()
        remove = partial(self._remove, [run.key for run in runs], detached)
        self._undo_stack.add(title, remove, partial(self._insert, index, detached))

    def delete(self) -> None:
        """Delete the shown run, as an edit that can be undone."""
        if record := self._trainer.result:
            index, detached = self._trainer.index, list[RunRecord]()
            remove, name = partial(self._remove, [record.key], detached), f"run {index + 1}"
            self._undo_stack.add(f"deleting {name}", partial(self._insert, index, detached), remove)
            remove()
            self._undo_stack.offer_undo(f"Deleted {name}.")

    def keep_scores(self, task: str, result: Any, keys: Mapping[str, RunKey]) -> None:
        """Store an evaluation's scores with its runs. `keys` maps its row names to runs."""
        project, rows = self._trainer.project, result.rows()
        names = {key: name for name, key in keys.items()}

        def scored(record: RunRecord) -> RunRecord:
            run_rows = [row for row in rows if row["model"] == names.get(record.key)]
            if not (run_rows and project):
                return record
            return with_scores(record, project.network, run_rows[0].get("task", task), run_rows)

        self._trainer.update_runs(scored)
        self._trainer.changed.emit()

    def _insert(self, index: int, detached: list[RunRecord], shown: int = -1) -> None:
        """Move the runs from `detached`, where an edit holds them, into the project."""
        assert self._trainer.project
        self._trainer.project.runs[index:index] = detached
        shown = index + shown % len(detached)
        detached.clear()
        if self._trainer.phase is Phase.IDLE:
            self.show(shown)
        else:
            self.changed.emit()

    def _remove(self, keys: list[RunKey], detached: list[RunRecord]) -> None:
        trainer = self._trainer
        assert trainer.project
        index = trainer.index_of(keys[0])
        detached += [trainer.project.runs.pop(trainer.index_of(key)) for key in keys]
        trainer.index = max(min(index, len(trainer.runs) - 1), 0)
        self.show(index)
