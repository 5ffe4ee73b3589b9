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
        if self._has_other_edits():
            self._edit("choosing a level", lambda old: old.hierarchy.at_level(level))
        elif (clusters := self.clusters) and (run := self._trainer.result):
            self._set(run.key, clusters.hierarchy.at_level(level))

    def rename(self, name: str, new_name: str) -> None:
        if new_name != name:
            self._edit(f"renaming {excerpt(name)}", lambda old: old.renamed(name, new_name))

    def merge(self, names: Sequence[str]) -> None:
        what = count(len(names), "cluster")
        self._edit(f"merging {what}", lambda old: old.merged(names), f"Merged {what}.")

    def reset(self) -> None:
        self._edit("resetting the clusters", lambda _: None, "The clusters are as they were found.")

    def _has_other_edits(self) -> bool:
        """True if the run holds edits at another resolution, which the next edit replaces."""
        clusters, run = self.clusters, self._trainer.result
        edited = run.edited_clusters if run else None
        return bool(clusters and edited and edited.resolution != clusters.hierarchy.resolution)

    def _edit(
        self, title: str, change: Callable[[Clusters], Hierarchy | None], report: str = ""
    ) -> None:
        """Apply `change` as an edit that can be undone."""
        clusters, run = self.clusters, self._trainer.result
        if not (clusters and run):
            return
        try:
            redo = partial(self._set, run.key, change(clusters))
        except SettingsError as error:
            self.notified.emit(error_notice(error))
            return
        if drops_edits := self._has_other_edits():
            report = f"{report} Your names and merges at another resolution are dropped.".strip()
        self._undo_stack.add(title, partial(self._set, run.key, run.hierarchy), redo)
        redo()
        if report:
            self._undo_stack.offer_undo(report, stays=drops_edits)

    def _set(self, key: RunKey, hierarchy: Hierarchy | None) -> None:
        trainer = self._trainer
        trainer.update_runs(
            lambda run: replace(run, hierarchy=hierarchy) if run.key is key else run
        )
        trainer.changed.emit()
