"""Scrubbing through the frames of a run's training, which are kept within a memory budget."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, QTimer, Signal

from nodeloom.project.project import Project
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom_app.state.map.controller import FRAME_SECONDS, MapController, MapFrame
from nodeloom_app.state.runs.trainer import Trainer

# The budget for the frames of all runs together.
BUDGET_BYTES = 48 << 20
# More frames of one run than this could not be told apart on the timeline.
MAX_FRAMES = 48
# A project keeps this many of each run, which are enough for a replay.
_N_SAVED = 12


class Timeline(QObject):
    """The stops are the current run's kept frames, followed by the present."""

    changed = Signal()

    def __init__(self, parent: QObject, trainer: Trainer, mapper: MapController) -> None:
        super().__init__(parent)
        self._trainer, self._mapper = trainer, mapper
        self.frames: WeakKeyDictionary[RunKey, list[MapFrame]] = WeakKeyDictionary()
        self._current: list[MapFrame] = []
        self._player = QTimer(self, interval=int(FRAME_SECONDS * 1000))
        self._player.timeout.connect(lambda: self._go_to(self.position + 1))
        trainer.began.connect(lambda: self._follow(trainer.key))
        trainer.shown.connect(self._show)
        mapper.made.connect(self._keep)
        mapper.changed.connect(self.changed)

    @property
    def is_playing(self) -> bool:
        return self._player.isActive()

    @property
    def stops(self) -> list[int]:
        """How much training was done at each stop."""
        history = self._trainer.history
        now = history[-1].done if history else 0
        return [*(frame.done for frame in self._current if frame.done < now), now]

    @property
    def position(self) -> int:
        """The index of the stop that the map shows."""
        frame = self._mapper.map_frame
        return self.nearest(frame.done) if frame else len(self.stops) - 1

    def nearest(self, done: float) -> int:
        stops = self.stops
        return min(range(len(stops)), key=lambda position: abs(stops[position] - done))

    def seek(self, position: int) -> None:
        self._player.stop()
        self._go_to(position)

    def step(self, by: int) -> None:
        self.seek(self.position + by)

    def toggle_play(self) -> None:
        """Pause, or play from the current stop. At the end, play from the start."""
        if self.is_playing:
            self.seek(self.position)
        elif len(self.stops) > 1:
            self._player.start()
            self._go_to(0 if self.position >= len(self.stops) - 2 else self.position + 1)

    def store(self, project: Project) -> None:
        """Give the runs of a project that is about to be saved their frames."""
        for index, run in enumerate(project.runs):
            if frames := list(self.frames.get(run.key, ())):
                while len(frames) > _N_SAVED:
                    _drop_one(frames)
                saved = tuple((frame.done, frame.layout) for frame in frames)
                project.runs[index] = replace(run, frames=saved)

    def close(self) -> None:
        self._player.stop()

    def _go_to(self, position: int) -> None:
        position = max(position, 0)
        is_past = position < len(self.stops) - 1
        if not is_past:
            self._player.stop()
        self._mapper.show_past(self._current[position] if is_past else None)
        self.changed.emit()

    def _show(self, record: RunRecord | None) -> None:
        if record and record.key not in self.frames:
            self.frames[record.key] = [
                MapFrame(layout, done, False) for done, layout in record.frames
            ]
        self._follow(record.key if record else RunKey())
        # Abandoned training may have left frames from after the run's end.
        del self._current[len(self.stops) - 1 :]

    def _follow(self, key: RunKey) -> None:
        self._player.stop()
        self._current = self.frames.setdefault(key, [])
        self.changed.emit()

    def _keep(self, frame: MapFrame) -> None:
        frames = self._current
        if not frame.final and not (frames and frames[-1].done >= frame.done):
            frames.append(frame)
            thin_frames(self.frames, BUDGET_BYTES)
            self.changed.emit()


def thin_frames(by_run: Mapping[RunKey, list[MapFrame]], budget: int) -> None:
    """Drop frames until all fit in `budget`, evenly, from the run that takes most memory."""
    runs = list(by_run.values())
    for frames in runs:
        while len(frames) > MAX_FRAMES:
            _drop_one(frames)
    sizes = [count_bytes(frames) for frames in runs]
    while sum(sizes) > budget:
        largest = sizes.index(max(sizes))
        _drop_one(runs[largest])
        sizes[largest] = count_bytes(runs[largest])


def count_bytes(frames: Sequence[MapFrame]) -> int:
    """Count the bytes of some frames. A node array that they share counts once."""
    layouts = [frame.layout for frame in frames]
    arrays = [array for layout in layouts for array in (layout.nodes, layout.positions)]
    return sum({id(array): array.nbytes for array in arrays}.values())


def _drop_one(frames: list[MapFrame]) -> None:
    """Drop the frame that leaves the smallest gap. The first and the last stay longest."""
    gaps = {i: frames[i + 1].done - frames[i - 1].done for i in range(1, len(frames) - 1)}
    del frames[min(gaps, key=gaps.__getitem__, default=-1)]
