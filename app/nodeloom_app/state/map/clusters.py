"""What the user does with clusters: choosing their level, selecting, renaming and merging them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from nodeloom.errors import SettingsError
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.clusters import Clusters
from nodeloom.runs.record import RunKey
from nodeloom.utils.text import count, excerpt
from nodeloom_app.state.controller import Controller, error_notice
from nodeloom_app.state.map.diagnostics import MapDiagnostics
from nodeloom_app.state.runs.trainer import Trainer
from nodeloom_app.state.undo import UndoStack


class ClusterEditor(Controller):
    """Each edit replaces the shown run's `hierarchy`, which the diagnostics then follow."""

    def __init__(
        self, parent: QObject, trainer: Trainer, diagnostics: MapDiagnostics, undo_stack: UndoStack
    ) -> None:
        super().__init__(parent)
        self._trainer, self._diagnostics, self._undo_stack = trainer, diagnostics, undo_stack

    @property
    def clusters(self) -> Clusters | None:
        """The shown run's clusters, unless the last edit has yet to reach them."""
        return None if self._diagnostics.is_stale else self._diagnostics.clusters

    def choose_level(self, level: int) -> None:
        if (clusters := self.clusters) and (run := self._trainer.result):
            self._set(run.key, clusters.hierarchy.at_level(level))

    def rename(self, name: str, new_name: str) -> None:
        if new_name != name:
            self._edit(f"renaming {excerpt(name)}", lambda old: old.renamed(name, new_name))

    def merge(self, names: Sequence[str]) -> None:
        what = count(len(names), "cluster")
        if self._edit(f"merging {what}", lambda old: old.merged(names)):
            self._undo_stack.offer_undo(f"Merged {what}.")

    def reset(self) -> None:
        if self._edit("resetting the clusters", lambda _: None):
            self._undo_stack.offer_undo("The clusters are as they were found.")

    def _edit(self, title: str, change: Callable[[Clusters], Hierarchy | None]) -> bool:
        """Apply `change` as an edit that can be undone. False if it was refused."""
        clusters, run = self.clusters, self._trainer.result
        if not (clusters and run):
            return False
        try:
            redo = partial(self._set, run.key, change(clusters))
        except SettingsError as error:
            self.notified.emit(error_notice(error))
            return False
        self._undo_stack.add(title, partial(self._set, run.key, run.hierarchy), redo)
        redo()
        return True

    def _set(self, key: RunKey, hierarchy: Hierarchy | None) -> None:
        trainer = self._trainer
        trainer.update_runs(
            lambda run: replace(run, hierarchy=hierarchy) if run.key is key else run
        )
        trainer.changed.emit()
