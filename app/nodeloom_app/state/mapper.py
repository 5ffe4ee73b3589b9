"""Turning snapshots into map frames, and playing them at a pace that can be watched."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.errors import SettingsError
from nodeloom.projection.frames import Frame, Umap
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.projection.umap_layout import LEAST_POINTS, umap_layout
from nodeloom.record import RunRecord
from nodeloom.training.devices import usable_cores
from nodeloom_app.log import LOGGER
from nodeloom_app.state.notice import error_notice
from nodeloom_app.workers.helper import Helper, HelperError
from nodeloom_app.workers.job import Job
from nodeloom_app.workers.mapping import complete_frame, make_frame
from nodeloom_app.workers.training import Shot, final_shot
from nodeloom_app.workers.warm_up import load_umap

FRAME_SECONDS = 0.42
_SLOW_FRAME_SECONDS = 2.0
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
    # Each scene as soon as it is made, whether or not it will be shown.
    made = Signal(object)
    # The final frame of a snapshot is made; `finished` follows, and also comes if that fails.
    mapped = Signal(object, object)
    finished = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.settings = DEFAULTS
        self.umap_state = UmapState.LOADING
        self.is_idle = threading.Event()
        self._helper = Helper()
        self._shots: deque[Shot] = deque()
        self._scenes: deque[Scene] = deque()
        self._present: Scene | None = None
        self._past: Scene | None = None
        self._live_shot: Shot | None = None
        self._making: Shot | None = None
        self._final_shot: Shot | None = None
        self._final_scene: Scene | None = None
        self._job: Job | None = None
        self._n_frames = 0
        self._showing = QTimer(self, singleShot=True, interval=int(FRAME_SECONDS * 1000))
        self._resting = QTimer(self, singleShot=True)
        for timer in (self._showing, self._resting):
            timer.timeout.connect(self._advance)

    @property
    def scene(self) -> Scene | None:
        """The scene on show."""
        return self._past or self._present

    @property
    def is_settled(self) -> bool:
        """Whether the map shows the end of training, with nothing more on its way."""
        scene = self._present
        return bool(scene and scene.final and not (self._shots or self._job or self._scenes))

    @property
    def owes_final(self) -> bool:
        """Whether training has ended, and its map is still in the making."""
        return bool(self._final_shot and (self._shots or self._job))

    @property
    def umap(self) -> Umap | None:
        """UMAP in its own process, once that is ready. Not for the GUI thread."""
        ready = self.umap_state is UmapState.READY
        return partial(self._helper.call, umap_layout) if ready else None

    def final_frame(self, record: RunRecord) -> Frame | None:
        """Return the map of every node of `record`, if that run is on show and the map is made."""
        scene, shot = self._final_scene, self._final_shot
        if scene and shot and shot.snapshot is record.snapshot:
            return scene.frame if len(scene.frame.nodes) == shot.snapshot.n_nodes else None
        return None

    def start_umap(self) -> None:
        Job(self, load_umap(self._helper), self._umap_loaded, self._umap_failed)

    def close(self) -> None:
        self._drop_pending()
        self._showing.stop()
        self._helper.close()

    def choose(self, settings: MapSettings) -> None:
        """Map the run on show again with other settings. If UMAP has failed, try it once more."""
        if self.umap_state is UmapState.FAILED and settings.method == "umap":
            self.umap_state = UmapState.LOADING
            self.start_umap()
        if settings != self.settings:
            self.settings, self._past = settings, None
            self._drop_pending()
            if self._final_shot:
                self.skip_ahead()
            elif self._live_shot:
                # Training may be paused, and send no other.
                self._shots.append(self._live_shot)
            self._advance()
        self.changed.emit()

    def look_back(self, scene: Scene | None) -> None:
        """Show a past scene of the run on show, or with None the present again."""
        self._past = scene
        self.changed.emit()

    def follow_training(self) -> None:
        """Leave the run that ended, and ask for shots of the one that trains."""
        self._drop_pending()
        self._final_shot = self._final_scene = self._live_shot = None
        self._advance()
        if self._past:
            self.look_back(None)

    def offer(self, shot: Shot) -> None:
        """Queue a shot; one of untrained vectors begins a new run."""
        if shot.done == 0:
            self._drop_pending()
            self._n_frames = 0
        self._final_shot, self._final_scene = shot if shot.final else None, None
        self._live_shot = None if shot.final else shot
        self._shots.append(shot)
        self._advance()

    def skip_ahead(self) -> None:
        """Leave out the replay."""
        if self._job and self._making is self._final_shot:
            self._scenes.clear()
            return
        self._drop_pending()
        if self._final_scene:
            self._show_final(self._final_scene)
        elif self._final_shot:
            self.offer(self._final_shot)

    def show(self, record: RunRecord | None) -> None:
        """Show a kept run as it was, or nothing."""
        self._drop_pending()
        self._final_shot = final_shot(record) if record else None
        self._present = self._past = self._final_scene = self._live_shot = None
        if record and record.map and self._final_shot:
            self.settings = record.map.settings
            self._show_final(Scene(record.map, self._final_shot.done, final=True))
        else:
            self.skip_ahead()
            self.changed.emit()

    def _show_final(self, scene: Scene) -> None:
        self._present = self._final_scene = scene
        self._improve_final()
        self._advance()
        self.changed.emit()

    def _drop_pending(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self._making = None
        self._shots.clear()
        self._scenes.clear()
        self._resting.stop()
        self.is_idle.clear()

    def _advance(self) -> None:
        if self._scenes and not self._showing.isActive():
            self._present = self._scenes.popleft()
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
        wanted = shot.final or self._n_frames >= _PCA_FRAMES or shot.nodes is not None
        umap = self.umap if wanted and shot.done else None
        self._n_frames += 1
        started = time.perf_counter()

        def receive(frame: Frame) -> None:
            self._job, scene = None, Scene(frame, shot.done, shot.final)
            self._scenes.append(scene)
            self.made.emit(scene)
            if shot is self._final_shot:
                self._final_scene = scene
                self.mapped.emit(shot.snapshot, frame)
            self._resting.start(int(1000 * _rest(shot, time.perf_counter() - started)))
            self._improve_final()
            self._advance()

        def fail(error: Exception) -> None:
            self._job = None
            if isinstance(error, HelperError):
                self._shots.appendleft(shot)
                self._umap_failed(error)
                return
            self.noticed.emit(error_notice(error))
            if isinstance(error, SettingsError):
                self.settings = MapSettings(method=self.settings.method)
                self._shots.appendleft(shot)
                self.changed.emit()
            self._advance()

        latest = self._scenes[-1] if self._scenes else self._present
        if latest and latest is self._final_scene and not self._is_outdated(latest.frame):
            work = complete_frame(shot, latest.frame, threads)
        else:
            previous = latest.frame if latest else None
            work = make_frame(shot, previous, umap, threads, self.settings)
        self._job, self._making = Job(self, work, receive, fail), shot

    def _umap_loaded(self, _: None) -> None:
        self.umap_state = UmapState.READY
        self._improve_final()
        self._advance()
        self.changed.emit()

    def _umap_failed(self, error: Exception) -> None:
        LOGGER.warning("UMAP is not available: %s", error)
        self.umap_state = UmapState.FAILED
        self._advance()
        self.changed.emit()

    def _improve_final(self) -> None:
        """Map a finished run again if its frame is outdated, or lacks nodes."""
        scene, shot = self._final_scene, self._final_shot
        if scene and shot and not (self._job or self._shots):
            is_sample = len(scene.frame.nodes) < shot.snapshot.n_nodes
            if is_sample or self._is_outdated(scene.frame):
                self._shots.append(shot)

    def _is_outdated(self, frame: Frame) -> bool:
        """Say whether the settings have changed since, or UMAP has become ready for it."""
        stands_in = (
            frame.method.lower() != self.settings.method and len(frame.nodes) >= LEAST_POINTS
        )
        return frame.settings != self.settings or (stands_in and self.umap is not None)


def _rest(shot: Shot, seconds: float) -> float:
    """Return how long training has every core, after a frame that took `seconds`."""
    overtime = max(seconds - FRAME_SECONDS, 0)
    wanted = 2 * overtime if shot.nodes is None else _SLOW_FRAME_SECONDS
    return max(min(wanted, _SLOW_FRAME_SECONDS - seconds), overtime / 4)
