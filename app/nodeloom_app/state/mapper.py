"""Turning snapshots into map frames, and playing them at a pace that can be watched."""

import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.projection.frames import Frame, Umap, project
from nodeloom.projection.umap_layout import LEAST_POINTS, umap_layout
from nodeloom.record import RunRecord
from nodeloom.training.devices import usable_cores
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.helper import Helper, HelperError
from nodeloom_app.workers.job import Job, Work
from nodeloom_app.workers.training import Shot, final_shot
from nodeloom_app.workers.warm_up import load_umap

FRAME_SECONDS = 0.42
_PCA_FRAMES = 3


class UmapState(Enum):
    LOADING = auto()
    READY = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Scene:
    """A frame, and the point of training that it shows."""

    frame: Frame
    done: int
    final: bool


class Mapper(QObject):
    """Training never waits for the map: it sends a shot when `is_idle` is set, and a few more."""

    changed = Signal()
    noticed = Signal(object)
    # The final frame of a snapshot is made; `finished` follows, and also comes if that fails.
    mapped = Signal(object, object)
    finished = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scene: Scene | None = None
        self.umap_state = UmapState.LOADING
        self.is_idle = threading.Event()
        self._helper = Helper()
        self._shots: deque[Shot] = deque()
        self._scenes: deque[Scene] = deque()
        self._final_shot: Shot | None = None
        self._final_scene: Scene | None = None
        self._job: Job | None = None
        self._n_frames = 0
        self._showing = QTimer(self, singleShot=True, interval=int(FRAME_SECONDS * 1000))
        self._resting = QTimer(self, singleShot=True)
        for timer in (self._showing, self._resting):
            timer.timeout.connect(self._advance)

    @property
    def is_settled(self) -> bool:
        """Whether the map shows the end of training, with nothing more on its way."""
        return bool(
            self.scene and self.scene.final and not (self._shots or self._job or self._scenes)
        )

    @property
    def owes_final(self) -> bool:
        """Whether training has ended, and its map is still in the making."""
        return bool(self._final_shot and (self._shots or self._job))

    def start_umap(self) -> None:
        Job(self, load_umap(self._helper), self._umap_loaded, self._umap_failed)

    def close(self) -> None:
        self._drop_pending()
        self._showing.stop()
        self._helper.close()

    def follow_training(self) -> None:
        """Leave the run that ended, and ask for shots of the one that trains."""
        self._drop_pending()
        self._final_shot = self._final_scene = None
        self._advance()

    def offer(self, shot: Shot) -> None:
        """Queue a shot; one of untrained vectors begins a new run."""
        if shot.done == 0:
            self._drop_pending()
            self._n_frames = 0
        self._final_shot, self._final_scene = shot if shot.final else None, None
        self._shots.append(shot)
        self._advance()

    def skip_ahead(self) -> None:
        """Leave out the replay."""
        self._drop_pending()
        if self._final_scene:
            self._show_final(self._final_scene)
        elif self._final_shot:
            self.offer(self._final_shot)

    def show(self, record: RunRecord | None) -> None:
        """Show a kept run as it was, or nothing."""
        self._drop_pending()
        self._final_shot = final_shot(record) if record else None
        self.scene = self._final_scene = None
        if record and record.map and self._final_shot:
            self._show_final(Scene(record.map, self._final_shot.done, final=True))
        else:
            self.skip_ahead()
            self.changed.emit()

    def _show_final(self, scene: Scene) -> None:
        self.scene = self._final_scene = scene
        self._move_on_to_umap()
        self._advance()
        self.changed.emit()

    def _drop_pending(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
        self._shots.clear()
        self._scenes.clear()
        self._resting.stop()
        self.is_idle.clear()

    def _advance(self) -> None:
        if self._scenes and not self._showing.isActive():
            self.scene = self._scenes.popleft()
            self._showing.start()
            self.changed.emit()
        # Beside training, work one frame ahead and rest between frames; after it, work flat out.
        training = self._final_shot is None
        if self._job or (training and (self._scenes or self._resting.isActive())):
            return
        if self._shots:
            self._project(self._shots.popleft(), 1 if training else usable_cores())
        elif training:
            self.is_idle.set()
        else:
            self.finished.emit()

    def _project(self, shot: Shot, threads: int) -> None:
        wanted = shot.final or self._n_frames >= _PCA_FRAMES
        ready = self.umap_state is UmapState.READY
        umap = partial(self._helper.call, umap_layout) if wanted and ready else None
        self._n_frames += 1
        started = time.perf_counter()

        def receive(scene: Scene) -> None:
            self._job = None
            self._scenes.append(scene)
            if shot is self._final_shot:
                self._final_scene = scene
                self.mapped.emit(shot.snapshot, scene.frame)
            # A slow frame is followed by a rest, in which training has every core.
            overtime = time.perf_counter() - started - FRAME_SECONDS
            if overtime > 0:
                self._resting.start(int(2000 * overtime))
            self._move_on_to_umap()
            self._advance()

        def fail(error: Exception) -> None:
            self._job = None
            if isinstance(error, HelperError):
                self._shots.appendleft(shot)
                self._umap_failed(error)
            else:
                self.noticed.emit(error_notice(error))
                self._advance()

        self._job = Job(self, _scene(shot, self._latest_frame(), umap, threads), receive, fail)

    def _umap_loaded(self, _: None) -> None:
        self.umap_state = UmapState.READY
        self._move_on_to_umap()
        self._advance()
        self.changed.emit()

    def _umap_failed(self, error: Exception) -> None:
        logging.getLogger("nodeloom").warning("UMAP is not available: %s", error)
        self.umap_state = UmapState.FAILED
        self._advance()
        self.changed.emit()

    def _move_on_to_umap(self) -> None:
        """Map a finished run again, if it ended before UMAP was ready."""
        frame = self._latest_frame()
        ready = self.umap_state is UmapState.READY and not (self._job or self._shots)
        wanting = frame and frame.method == "PCA" and len(frame.nodes) >= LEAST_POINTS
        if ready and wanting and self._final_shot:
            self._shots.append(self._final_shot)

    def _latest_frame(self) -> Frame | None:
        latest = self._scenes[-1] if self._scenes else self.scene
        return latest.frame if latest else None


def _scene(shot: Shot, previous: Frame | None, umap: Umap | None, threads: int) -> Work:
    snapshot = shot.snapshot
    # Before training there is nothing to finish, and the first frame should come at once.
    vectors = snapshot.vectors(threads) if shot.done else snapshot.raw[: snapshot.n_nodes]
    yield Scene(project(vectors, previous, umap, shot.final, threads), shot.done, shot.final)
