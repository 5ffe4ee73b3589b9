"""The state that the views read: the open document, the controllers, and the pages on show."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QObject, QSignalBlocker, Signal

from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Indices
from nodeloom_app.state.controller import Controller
from nodeloom_app.state.document import Document, Source
from nodeloom_app.state.explore.columns import ColumnController
from nodeloom_app.state.explore.evaluation import EvaluationController, EvaluationTask
from nodeloom_app.state.explore.filters import FilterController
from nodeloom_app.state.explore.highlight import Highlight
from nodeloom_app.state.explore.hyperedges import HyperedgeController
from nodeloom_app.state.explore.inspector import InspectorController
from nodeloom_app.state.explore.node_table import NodeTableController
from nodeloom_app.state.explore.pairs import AnalogyController, PathController
from nodeloom_app.state.explore.parts import PartController
from nodeloom_app.state.explore.predictions import (
    LabelPredictionController,
    LinkPredictionController,
)
from nodeloom_app.state.explore.review import ReviewController
from nodeloom_app.state.explore.search import SearchController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.state.files.loader import Loader, RecentFiles
from nodeloom_app.state.files.recovery import Autosave, RecoveryController, UnsavedWork
from nodeloom_app.state.files.saving import SaveController
from nodeloom_app.state.kernels import KernelLoader
from nodeloom_app.state.map.clusters import ClusterEditor
from nodeloom_app.state.map.compare import CompareController
from nodeloom_app.state.map.controller import MapController
from nodeloom_app.state.map.diagnostics import MapDiagnostics
from nodeloom_app.state.map.following import Follower
from nodeloom_app.state.map.spaces import RelationSpaceController
from nodeloom_app.state.map.timeline import Timeline
from nodeloom_app.state.periods import PeriodController
from nodeloom_app.state.runs.form import ModelForm
from nodeloom_app.state.runs.run_list import RunListController
from nodeloom_app.state.runs.trainer import Phase, RunQueue, Trainer
from nodeloom_app.state.undo import UndoStack
from nodeloom_app.workers.worker import close_workers, wait_for_workers

if TYPE_CHECKING:
    from nodeloom.evaluation.results import AucResults, ClassificationResults, LinkResults


class Workspace(QObject):
    """Builds the controllers and connects them. Views read its attributes and redraw on `changed`.

    The document's project owns the network and the runs.
    """

    changed = Signal()
    # A `Notice` to show, or None to hide the current one.
    notified = Signal(object)
    # Files have been opened in place of the previous document.
    opened = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document: Document | None = None
        # The pages that were last chosen for the main area and for the panel below it.
        self._stage, self.drawer = "map", "training"

        self.kernels, self.mapper = KernelLoader(self), MapController(self)
        self.autosave = Autosave(self, self._unsaved_work)
        ready, store = self.kernels.ready, self.autosave.store
        self.form, self.queue = ModelForm(self), RunQueue(self)
        self.trainer = Trainer(self, ready, self.mapper.is_idle, store)
        self.follower = Follower(self, self.mapper)
        self.undo_stack = UndoStack(self, lambda: self.is_idle)
        self.run_list = RunListController(self, self.trainer, self.form, self.undo_stack)

        self.loader, self.recent = Loader(self, store.offload), RecentFiles(self)
        self.recovery = RecoveryController(self, self.loader, self.autosave, self.queue, ready)
        self.saver = SaveController(self, self.trainer, self.mapper, store.offload)
        self.task = self.saver.task

        self.selection, self.search = Selection(self), SearchController(self)
        self.timeline = Timeline(self, self.trainer, self.mapper)
        self.spaces = RelationSpaceController(self, self.mapper)
        self.periods = PeriodController(
            self, self.trainer, self.mapper, self.run_list, lambda: self.is_idle
        )
        self.diagnostics = MapDiagnostics(self, self.mapper)
        self.cluster_editor = ClusterEditor(self, self.trainer, self.diagnostics, self.undo_stack)
        self.comparer = CompareController(self, self.trainer, self.mapper, self.selection)
        self.inspector = InspectorController(self, self.selection)
        self.hyperedges = HyperedgeController(self, self.selection)
        self.predictor = LabelPredictionController(self, self.selection)
        self.columns = ColumnController(self, self.predictor, self.diagnostics)
        self.filters = FilterController(self, self.columns, self.selection, self.undo_stack)
        self.parts = PartController(self, self.trainer, self.run_list, self.filters, self.selection)
        self.node_table = NodeTableController(self, self.selection, self.columns)
        self.review = ReviewController(self, self.selection, self.predictor)
        self.recommender = LinkPredictionController(self)
        self.paths = PathController(self, self.selection, self.parts)
        self.analogies = AnalogyController(self, self.selection)
        self.highlight = Highlight(self)
        self.evaluator: EvaluationController[ClassificationResults]
        self.link_evaluator: EvaluationController[LinkResults | AucResults]
        self.evaluator = EvaluationController(self, ready)
        self.link_evaluator = EvaluationController(self, ready)
        # By their pages, which are named after their tasks.
        self._evaluators: dict[str, EvaluationController[Any]] = {
            "classify": self.evaluator,
            "links": self.link_evaluator,
        }
        self._connect()

    def _connect(self) -> None:
        # First, so that the views find the new clusters among the columns.
        self.diagnostics.changed.connect(self.columns.update)
        # The first group replies often, so only its own panels redraw for it.
        frequent = self.columns, self.search, self.inspector, self.hyperedges
        occasional = self.predictor, self.recommender, self.spaces, self.diagnostics
        self._followers = *frequent, self.paths, self.analogies, *occasional, self.review
        runs = self.form, self.queue, self.trainer, self.run_list, self.parts
        files = self.loader, self.recovery, self.task
        for source in (self.kernels, *runs, *files, *occasional, *self._evaluators.values()):
            source.changed.connect(self.changed)
        for controller in self.findChildren(Controller):
            controller.notified.connect(self.notified)

        self.kernels.loaded.connect(self.mapper.start_umap)
        self.trainer.changed.connect(self._follow_shown_run)
        self.trainer.began.connect(self.mapper.follow_training)
        self.trainer.snapshot_taken.connect(self.mapper.offer)
        self.trainer.shown.connect(self.mapper.show)
        self.mapper.mapped.connect(self.trainer.set_map)
        # A map with other settings is unsaved work.
        self.mapper.mapped.connect(self.changed)
        self.inspector.answered.connect(self._recommend)
        explainers = (
            self.predictor.explanation_changed,
            self.recommender.changed,
            self.paths.changed,
            self.review.changed,
        )
        for signal in (*explainers, self.hyperedges.changed, self.selection.changed):
            signal.connect(self._light_first_evidence)
        self.changed.connect(self._update_comparison)
        self.parts.moved.connect(lambda: self.hyperedges.restrict(self.parts.in_view))
        self.filters.changed.connect(self.changed)
        self.changed.connect(self.periods.follow)
        self.comparer.failed.connect(partial(self.show_stage, "map"))
        self.saver.about_to_save.connect(self.timeline.store)
        self.saver.saved.connect(self._on_saved)
        self.changed.connect(self.autosave.schedule)
        self.trainer.checkpointed.connect(self.autosave.schedule)
        self.trainer.checkpoint_failed.connect(self.autosave.warn)
        for task, evaluator in self._evaluators.items():
            evaluator.measured.connect(partial(self.run_list.keep_scores, task))

    @property
    def is_idle(self) -> bool:
        """Whether a network is open, and nothing is being read, trained, evaluated or written."""
        is_busy = self.loader.reading or self.task.title
        is_evaluating = any(evaluator.step for evaluator in self._evaluators.values())
        is_training = self.trainer.phase is not Phase.IDLE
        return self.shows_network() and not (is_busy or is_evaluating or is_training)

    @property
    def is_training(self) -> bool:
        """Whether a run is in training, or the next in the queue is about to be."""
        return self.trainer.phase is not Phase.IDLE or self.queue.is_moving

    @property
    def can_train(self) -> bool:
        """Whether a run could start now, or join the queue."""
        return self.is_idle or self.is_training

    @property
    def can_export(self) -> bool:
        return self.is_idle and self.trainer.result is not None

    @property
    def has_unsaved(self) -> bool:
        return bool(self.document and self.saver.has_unsaved(self.document))

    @property
    def title(self) -> str:
        """The name of the project's file, or else of the network."""
        path = self.saver.path
        return path.name if path else self.document.title if self.document else ""

    @property
    def stage(self) -> str:
        """The page in the main area."""
        shown = (page for page, evaluator in self._evaluators.items() if evaluator.is_shown)
        return next(shown, self._stage)

    @property
    def is_following(self) -> bool:
        """Whether the document is only a sample of the nodes of a run that trains elsewhere."""
        return self.follower.reader is not None

    def shows_map(self) -> bool:
        return bool(self.document and not self.loader.preview)

    def shows_network(self) -> bool:
        return self.shows_map() and not self.is_following

    def default_folder(self) -> Path:
        """Return the folder in which file dialogs start."""
        if document := self.document:
            paths = document.source.paths or document.network.files
        else:
            paths = next((source.paths for source in self.recent.sources()), ())
        path = self.saver.path or next(iter(paths), None)
        return path.absolute().parent if path else Path.cwd()

    def default_path(self, ending: str = "") -> Path:
        """Return a path to suggest for an output, without an extension."""
        return self.default_folder() / f"{Path(self.title).stem}{ending}"

    def show_stage(self, page: str) -> None:
        for name, evaluator in self._evaluators.items():
            evaluator.is_shown = name == page
        before, self._stage = self._stage, "map" if page in self._evaluators else page
        if self._stage != before:
            self._recommend()
            self._light_first_evidence()
        self.notified.emit(None)
        self.changed.emit()

    def show_drawer(self, page: str) -> None:
        self.drawer = page
        if self.stage != "map":
            self.show_stage("map")
        self.changed.emit()

    def reveal(self, nodes: int | Indices) -> None:
        """Select a node, or sorted ones, and move the map to them."""
        if self.stage not in ("map", "compare"):
            self.show_stage("map")
        self.selection.select(np.atleast_1d(nodes).astype(np.int32), reveal=True)

    def evaluate(self, evaluator: EvaluationController[Any], task: EvaluationTask[Any]) -> None:
        if self.document and self.is_idle:
            network, trainer = self.document.network, self.trainer
            evaluator.start(network, trainer.runs, self.form, task, trainer.part)

    def set_document(self, document: Document, index: int) -> None:
        """Show a document with other nodes, and its run at `index`."""
        self.selection.pick(None)
        self.undo_stack.clear(document.network.n_nodes)
        self.filters.open(document.project)
        self._follow(document.network, None)
        self.document, self.trainer.project = document, document.project
        self.trainer.leaderboard = None
        self._stage = "map" if self._stage == "leaderboard" else self._stage
        self.trainer.show(index)
        # The views redraw once, at the end.
        with QSignalBlocker(self):
            for evaluator in self._evaluators.values():
                evaluator.clear()
        self.changed.emit()

    def set_attributes(self, document: Document) -> None:
        """Take the network of `document`, which has the open graph. The runs stay."""
        assert self.document
        project = self.document.project
        project.network = document.network
        self.document = replace(document, project=project)
        # The views redraw once, after all controllers have followed.
        with QSignalBlocker(self):
            self._follow_shown_run()
        # Labels do not affect link prediction, whose results stay.
        self.evaluator.clear()

    def warm_up(self) -> None:
        """Load the kernels and then UMAP, and look for work to recover. Call it after showing."""
        self.kernels.load()
        self.recovery.search()

    def close(self, discard: bool = False) -> None:
        """Cancel all work without waiting. Unsaved work stays recoverable, unless `discard`."""
        discard = discard or not self.has_unsaved
        self.queue.hold()
        self.autosave.close(discard)
        self.recovery.close(discard)
        close_workers(self)
        self.saver.cancel()
        self.follower.close()
        for controller in (self.search, self.timeline, self.periods, self.mapper, self.kernels):
            controller.close()

    def wait(self, seconds: float) -> bool:
        """Block until every thread has ended. False on timeout."""
        return wait_for_workers(self, seconds)

    def _unsaved_work(self) -> UnsavedWork | None:
        if not (self.document and self.has_unsaved):
            return None
        return UnsavedWork.of(self.document, self.title, self.saver.path, self.trainer, self.queue)

    def _recommend(self) -> None:
        """Predict links only after the nearest nodes are found, as either search uses all cores."""
        if self.inspector.is_current:
            # Predicted links belong to one run, and the comparison shows two.
            is_comparing, nodes = self.stage == "compare", self.selection.nodes
            if len(nodes) == 2 and not is_comparing:
                self.recommender.select_pair(*nodes.tolist())
            else:
                self.recommender.select(None if is_comparing else self.selection.node)

    def _light_first_evidence(self) -> None:
        """Light the selection's shortest paths, or the evidence for its label or likeliest link."""
        label, links, pair = self.predictor.explained, self.recommender.links, self.recommender.pair
        whys = [label.why] if label else []
        if (asked := self.review.explained) and asked.why.subjects == (self.selection.node,):
            whys.insert(0, asked.why)
        # The links of the previous selection stay until the new ones are known.
        if links and links.node == self.selection.node:
            whys += links.whys
        whys += [route.why for route in self.paths.routes if route.found.paths]
        if pair and np.array_equal(sorted(pair[0].why.subjects), self.selection.nodes):
            whys.append(pair[0].why)
        self.highlight.light(whys[0] if whys and self.stage != "compare" else None)

    def _update_comparison(self) -> None:
        if self.stage == "compare" and len(self.trainer.runs) < 2:
            self.show_stage("map")
        else:
            self.comparer.set_shown(self.stage == "compare")

    def _on_saved(self, path: Path) -> None:
        self.recent.add(Source((path,)))
        self.changed.emit()

    def _follow_shown_run(self) -> None:
        if self.document:
            is_idle = self.trainer.phase is Phase.IDLE
            self._follow(self.document.network, self.trainer.result if is_idle else None)

    def _follow(self, network: Network, record: RunRecord | None) -> None:
        for follower in self._followers:
            follower.follow(network, record)
