"""Projecting training snapshots to 2-D, and playing the frames at a watchable pace."""

import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.errors import SettingsError
from nodeloom.projection.layout import Layout, UmapFunction, complete_layout, compute_layout
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.settings import DEFAULTS, MapSettings
from nodeloom.projection.umap_layout import MIN_POINTS, umap_layout
from nodeloom.runs.record import RunRecord
from nodeloom.utils.devices import usable_cores
from nodeloom.warm_up import warm_up_layouts
from nodeloom_app.log import LOGGER
from nodeloom_app.state.controller import Controller
from nodeloom_app.workers.helper import HelperError, HelperProcess
from nodeloom_app.workers.training import SnapshotMessage, final_snapshot
from nodeloom_app.workers.worker import Work, Worker, wait_for

FRAME_SECONDS = 0.42
_SLOW_FRAME_SECONDS = 2.0
# A run's first frames use PCA, which is immediate.
_N_PCA_FRAMES = 3


class UmapState(Enum):
    LOADING = auto()
    READY = auto()
    FAILED = auto()


@dataclass(frozen=True)
class MapFrame:
    """The layout after `done` units of training. A `final` frame is where training ended.

    UMAP gives two of those: its own layout, and then the refined one, which the run keeps.
    """

    layout: Layout
    done: int
    final: bool


@dataclass(frozen=True)
class _Unrefined:
    layout: Layout


class MapController(Controller):
    """A pipeline of two queues: snapshots waiting to be projected, and frames waiting to be shown.

    Training never waits for it. The trainer sends a snapshot whenever `is_idle` is set, and a few
    more so that a short run can be replayed.
    """

    # Each frame as soon as it is computed, even if it will be skipped.
    made = Signal(object)
    # (snapshot, layout) of the last frame. `finished` follows it, and also follows a failure.
    mapped = Signal(object, object)
    finished = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.settings = DEFAULTS
        self.umap_state = UmapState.LOADING
        self.is_idle, self._umap_is_settled = threading.Event(), threading.Event()
        self._umap_is_settled.set()
        self._helper, self._umap_loader = HelperProcess(), Worker(self, self._umap_failed)
        self._snapshots: deque[SnapshotMessage] = deque()
        self._frames: deque[MapFrame] = deque()
        self._projecting: SnapshotMessage | None = None
        # The last snapshot that was offered, and its frame once that exists, if it is final.
        self._latest: SnapshotMessage | None = None
        self._final_frame: MapFrame | None = None
        self._present: MapFrame | None = None
        self._past: MapFrame | None = None
        self._n_frames = 0
        self._is_refining = False
        self._frame_timer = QTimer(self, singleShot=True, interval=int(FRAME_SECONDS * 1000))
        self._cooldown = QTimer(self, singleShot=True)
        for timer in (self._frame_timer, self._cooldown):
            timer.timeout.connect(self._advance)

    @property
    def map_frame(self) -> MapFrame | None:
        """The frame that is displayed."""
        return self._past or self._present

    @property
    def is_settled(self) -> bool:
        """Whether the final frame is displayed, and nothing is queued."""
        pending = self._snapshots or self._projecting or self._frames
        return bool(self._present and self._present.final and not pending)

    @property
    def is_finalising(self) -> bool:
        """Whether training has ended, but its final layout is still being computed."""
        return bool(self._final and (self._snapshots or self._projecting))

    @property
    def is_refining(self) -> bool:
        """Whether UMAP's final layout has come, and the refined one is being computed."""
        return bool(self._projecting and self._is_refining)

    @property
    def umap(self) -> UmapFunction | None:
        """UMAP in the helper process, once loaded. It blocks, so call it off the GUI thread."""
        ready = self.umap_state is UmapState.READY
        return partial(self._helper.call, umap_layout) if ready else None

    @property
    def _final(self) -> SnapshotMessage | None:
        return self._latest if self._latest and self._latest.final else None

    def final_layout(self, record: RunRecord) -> Layout | None:
        """Return the complete layout of `record`, if that is the current run and it has one."""
        frame, final = self._final_frame, self._final
        if frame and final and final.snapshot is record.snapshot:
            return None if self._is_partial(frame.layout, final) else frame.layout
        return None

    def start_umap(self) -> None:
        self._umap_is_settled.clear()
        self._umap_loader.call(partial(self._helper.call, warm_up_layouts), self._umap_loaded)

    def wait_for_umap(self) -> Work:
        """Wait within a job while UMAP loads. The job can be cancelled meanwhile."""
        return wait_for(self._umap_is_settled)

    def close(self) -> None:
        self._drop_pending()
        self._frame_timer.stop()
        self._helper.close()

    def choose(self, settings: MapSettings) -> None:
        """Project the current run again with `settings`. If UMAP has failed, this retries it."""
        if self.umap_state is UmapState.FAILED and settings.method == "umap":
            self.umap_state = UmapState.LOADING
            self.start_umap()
        if settings != self.settings:
            self.settings, self._past = settings, None
            self._drop_pending()
            if self._final:
                self.skip_replay()
            elif self._latest:
                # Training may be paused, and send no further snapshot.
                self._snapshots.append(self._latest)
            self._advance()
        self.changed.emit()

    def show_past(self, frame: MapFrame | None) -> None:
        """Display an earlier frame of the current run, or with None return to the present."""
        self._past = frame
        self.changed.emit()

    def follow_training(self) -> None:
        """Switch from a finished run to the one that has begun to train."""
        self._drop_pending()
        self._latest = self._final_frame = None
        self._advance()
        if self._past:
            self.show_past(None)

    def offer(self, message: SnapshotMessage) -> None:
        """Queue a snapshot. One from before any training begins a new run."""
        if message.done == 0:
            self._drop_pending()
            self._n_frames = 0
        self._latest, self._final_frame = message, None
        self._snapshots.append(message)
        self._advance()

    def skip_replay(self) -> None:
        """Drop the queued frames, and go straight to the final one."""
        if self._projecting and self._projecting is self._final:
            self._frames = deque(frame for frame in self._frames if frame.final)
            return
        self._drop_pending()
        if self._final_frame:
            self._show_final(self._final_frame)
        elif self._final:
            self.offer(self._final)

    def show(self, record: RunRecord | None) -> None:
        """Display a finished run, with its saved layout if it has one; or with None, nothing."""
        self._drop_pending()
        self._latest = final_snapshot(record) if record else None
        self._present = self._past = self._final_frame = None
        if record and record.map and self._latest:
            self.settings = record.map.settings
            self._show_final(MapFrame(record.map, self._latest.done, final=True))
        else:
            self.skip_replay()
            self.changed.emit()

    def _show_final(self, frame: MapFrame) -> None:
        self._present = self._final_frame = frame
        self._requeue_final()
        self._advance()
        self.changed.emit()

    def _drop_pending(self) -> None:
        self._worker.cancel()
        self._projecting = None
        self._snapshots.clear()
        self._frames.clear()
        self._cooldown.stop()
        self.is_idle.clear()

    def _advance(self) -> None:
        """Display the next frame if it is due, and start the next projection if that is."""
        if self._frames and not self._frame_timer.isActive():
            self._present = self._frames.popleft()
            self._frame_timer.start()
            self.changed.emit()
        # Training needs the cores, so meanwhile stay one frame ahead and pause between frames.
        training = self._final is None
        if self._projecting or (training and (self._frames or self._cooldown.isActive())):
            return
        if self._snapshots:
            self._project(self._snapshots.popleft(), 1 if training else usable_cores())
        elif training:
            self.is_idle.set()
        else:
            self.finished.emit()

    def _project(self, message: SnapshotMessage, threads: int) -> None:
        # An imported run is final with no training done.
        untrained = not (message.done or message.final)
        is_early = self._n_frames < _N_PCA_FRAMES and not message.final and message.nodes is None
        umap = None if untrained or is_early else self.umap
        last = self._frames[-1] if self._frames else self._present
        previous = last.layout if last else None
        settings, has_vector = self.settings, message.has_vector
        only_complete = last and last is self._final_frame and not self._must_move(last.layout)

        def project() -> Work:
            snapshot = message.snapshot
            # Initial vectors skip post-processing, so that the first frame comes at once.
            vectors = snapshot.raw[: snapshot.n_nodes] if untrained else snapshot.vectors(threads)
            if previous and only_complete:
                kept = replace(previous, settings=settings)
                yield complete_layout(kept, vectors, threads, has_vector)
                return
            fresh = previous is not None and previous.settings != settings
            inputs = vectors, previous, umap, message.final, threads, settings
            layout = compute_layout(
                *inputs, nodes=message.nodes, fresh=fresh, has_vector=has_vector
            )
            if message.final and layout.method == "UMAP":
                yield _Unrefined(layout)
                layout = yield from refine_layout(layout, vectors, threads)
            yield layout

        self._projecting, self._is_refining = message, False
        self._n_frames += 1
        self._worker.start(project(), partial(self._receive, message, time.perf_counter()))

    def _receive(
        self, message: SnapshotMessage, started: float, item: Layout | _Unrefined | float
    ) -> None:
        if isinstance(item, Layout):
            self._receive_layout(message, started, item)
        elif isinstance(item, _Unrefined):
            self._is_refining = True
            self._frames.append(frame := MapFrame(item.layout, message.done, final=True))
            self.made.emit(frame)
            self._advance()

    def _receive_layout(self, message: SnapshotMessage, started: float, layout: Layout) -> None:
        self._projecting, frame = None, MapFrame(layout, message.done, message.final)
        self._frames.append(frame)
        self.made.emit(frame)
        if message is self._final:
            self._final_frame = frame
            self.mapped.emit(message.snapshot, layout)
        self._cooldown.start(int(1000 * _cooldown_seconds(message, time.perf_counter() - started)))
        self._requeue_final()
        self._advance()

    def _fail(self, error: Exception) -> None:
        """Retry with PCA if UMAP's process died, and with default settings if they were refused."""
        message, self._projecting = self._projecting, None
        if message and isinstance(error, HelperError | SettingsError):
            self._snapshots.appendleft(message)
        if isinstance(error, HelperError):
            self._umap_failed(error)
            return
        super()._fail(error)
        if isinstance(error, SettingsError):
            self.settings = MapSettings(method=self.settings.method)
            self.changed.emit()
        self._advance()

    def _umap_loaded(self, _: object) -> None:
        self.umap_state = UmapState.READY
        self._umap_is_settled.set()
        self._requeue_final()
        self._advance()
        self.changed.emit()

    def _umap_failed(self, error: Exception) -> None:
        LOGGER.warning("UMAP is not available: %s", error)
        self.umap_state = UmapState.FAILED
        self._umap_is_settled.set()
        self._advance()
        self.changed.emit()

    def _requeue_final(self) -> None:
        """Queue the final snapshot again if its layout is outdated or lacks nodes."""
        frame, final = self._final_frame, self._final
        if not (frame and final) or self._projecting or self._snapshots:
            return
        if self._is_partial(frame.layout, final) or self._is_outdated(frame.layout):
            self._snapshots.append(final)

    def _is_partial(self, layout: Layout, message: SnapshotMessage) -> bool:
        mask = message.has_vector
        return len(layout.nodes) < (message.snapshot.n_nodes if mask is None else int(mask.sum()))

    def _is_outdated(self, layout: Layout) -> bool:
        return layout.settings != self.settings or self._must_move(layout)

    def _must_move(self, layout: Layout) -> bool:
        """Say whether its settings have changed, or PCA stood in for UMAP, which has now loaded."""
        # The resolution is that of the clusters, and moves no point.
        old, new = (
            it.model_dump(exclude={"resolution"}) for it in (layout.settings, self.settings)
        )
        stood_in = layout.method.lower() != self.settings.method and len(layout.nodes) >= MIN_POINTS
        return old != new or (stood_in and self.umap is not None)


def _cooldown_seconds(message: SnapshotMessage, seconds: float) -> float:
    """Return how long to leave all cores to training, after a projection that took `seconds`."""
    overtime = max(seconds - FRAME_SECONDS, 0)
    wanted = 2 * overtime if message.nodes is None else _SLOW_FRAME_SECONDS
    return max(min(wanted, _SLOW_FRAME_SECONDS - seconds), overtime / 4)
