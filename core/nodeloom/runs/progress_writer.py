"""Leaving a run's progress in a folder, for a window on another machine to follow."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from nodeloom.errors import ExportError, NodeloomError, ReadError
from nodeloom.projection.layout import sample_order
from nodeloom.runs import progress_files as files
from nodeloom.runs.curves import downsample
from nodeloom.runs.progress_files import Sample, SampledNodes, SampleHeader, Status, shortened
from nodeloom.runs.run import RankerProgress, Run
from nodeloom.training.loop import Progress
from nodeloom.utils.arrays import Floats

BEAT_SECONDS = 2.0
# Training waits while a sample is taken, but for no more than this share of its time.
_MAX_SAMPLING_SHARE = 0.01
_MAX_CURVES, _MAX_TEXT_LENGTH = 12, 1000
# How long the end of a run waits for a file system that hangs.
_MAX_CLOSING_SECONDS = 10


class ProgressWriter:
    """Keeps `folder` up to date during a `with` block, and records how the block ended.

    A thread does all writing, so a slow disk never holds training up, and the status goes on
    changing while the run reads or saves. Once the block is entered, no failure here ends the
    run: `warn` gets the first. Without a `folder`, nothing is done.
    """

    def __init__(self, folder: Path | None, title: str, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._status = Status(
            version=files.VERSION, run_id=secrets.token_hex(8), attempt=1, title=shortened(title)
        )
        self._history: list[Progress] = []
        self._nodes: SampledNodes | None = None
        self._sample: Sample | None = None
        self._reported_at = self._sample_due_at = time.monotonic()
        self._n_beats = self._n_samples = self._n_samples_written = 0
        self._has_warned = False
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._keep_writing, name="progress", daemon=True)

    def __enter__(self) -> Self:
        if folder := self._folder:
            with suppress(ReadError):
                self._update(attempt=files.read_status(folder).attempt + 1)
            self.announce("Starting")
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / files.SAMPLE_FILE).unlink(missing_ok=True)
                files.write_status(folder, self._status)
            except (OSError, ExportError):
                raise ExportError(
                    f"{folder} is not a folder that progress can be written to. Choose another."
                ) from None
            self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            self._update(state="finished", activity="")
        elif isinstance(error, KeyboardInterrupt):
            self._update(state="stopped", activity="")
        else:
            reason = str(error) if isinstance(error, NodeloomError) else repr(error)
            self._update(state="failed", activity=shortened(reason, _MAX_TEXT_LENGTH))
        self._is_over.set()
        if self._thread.is_alive():
            self._thread.join(_MAX_CLOSING_SECONDS)

    @property
    def sample_is_due(self) -> bool:
        return self._nodes is not None and time.monotonic() >= self._sample_due_at

    def announce(self, activity: str) -> None:
        """Say what the run does other than training, such as "Reading"."""
        self._update(activity=shortened(activity))

    def begin(
        self, description: str, nodes: SampledNodes | None, history: Sequence[Progress] = ()
    ) -> None:
        """Start the curves, after any `history` from a checkpoint. `nodes` are those sampled."""
        self._nodes, self._history = nodes, list(history)
        self._update(description=shortened(description), activity="")

    def report(self, progress: Progress) -> None:
        if isinstance(progress, RankerProgress):
            self.announce(f"Learning the link ranker: {progress.learned:.0%}")
        elif self._folder:
            self._history.append(progress)
            self._reported_at = time.monotonic()

    def sample(self, take: Callable[[], Floats], final: bool = False) -> None:
        """Have `take` copy the vectors of the sampled nodes, and set when it is next due."""
        if self._nodes is None:
            return
        started, done = time.monotonic(), self._history[-1].done if self._history else 0
        with self._only_warning():
            self._n_samples += 1
            numbers = {"run_id": self._status.run_id, "number": self._n_samples, "done": done}
            self._sample = Sample(SampleHeader(**numbers, final=final, nodes=self._nodes), take())
        # The first sample also sets up what the later ones reuse.
        cost = time.monotonic() - started if self._n_samples > 1 else 0
        self._sample_due_at = time.monotonic() + max(BEAT_SECONDS, cost / _MAX_SAMPLING_SHARE)

    def follow(self, run: Run, steps: Iterable[Progress] | None = None) -> Iterator[Progress]:
        """Report and sample a run while passing its `steps` on, by default those of `run.train`."""
        steps = run.train() if steps is None else steps
        if not self._folder:
            yield from steps
            return
        order = sample_order(run.seen.n_nodes, run.seen.has_vector(run.seen.n_nodes))
        rows = order[: files.MAX_NODES].copy()
        nodes = None
        with self._only_warning():
            nodes = SampledNodes.of(run.network.nodes, rows, len(order))
        del order
        part = f"{run.seen.part.title}: " if run.seen.part else ""
        self.begin(f"{part}{run.model.title} on {run.device.title}", nodes, run.history)
        for progress in steps:
            self.report(progress)
            is_last = progress.done == progress.total
            if (is_last or self.sample_is_due) and not isinstance(progress, RankerProgress):
                self.sample(lambda: run.preview(rows).vectors(1), is_last)
            yield progress

    def set_result(self, path: Path) -> None:
        """Name the file that the window is to offer."""
        if self._folder:
            with self._only_warning():
                path, steps = path.resolve(), [path.name]
                # On Windows, no relative path leads to another drive.
                with suppress(ValueError):
                    steps = list(Path(os.path.relpath(path, self._folder.resolve())).parts)
                text, *steps = (shortened(text, _MAX_TEXT_LENGTH) for text in (path, *steps))
                size = path.stat().st_size
                self._update(result=files.Result(path=text, steps=tuple(steps), size=size))

    def _update(self, **fields: object) -> None:
        self._status, self._reported_at = self._status.model_copy(update=fields), time.monotonic()

    def _keep_writing(self) -> None:
        assert self._folder
        is_last = False
        while not is_last:
            is_last = self._is_over.wait(BEAT_SECONDS)
            with suppress(ReadError):
                if files.read_status(self._folder).attempt > self._status.attempt:
                    self._nodes = None
                    self._warn(f"A later run has taken {self._folder} over. This one goes on.")
                    return
            is_written = self._write(self._folder)
        if not is_written:
            # On Windows, a reader may just have had the file open.
            time.sleep(0.2)
            self._write(self._folder)

    def _write(self, folder: Path) -> bool:
        """Write any new sample and then the status. Return whether the status was written."""
        with self._only_warning():
            folder.mkdir(exist_ok=True)
            if (sample := self._sample) and sample.header.number > self._n_samples_written:
                files.write_sample(folder, sample)
                self._n_samples_written = sample.header.number
        # A disk that has no room for a sample may still have it for the status.
        with self._only_warning():
            self._n_beats += 1
            fields = {
                "beat": self._n_beats,
                "idle_seconds": round(time.monotonic() - self._reported_at),
                "history": _thinned(self._history),
                "n_samples": self._n_samples_written,
            }
            files.write_status(folder, self._status.model_copy(update=fields))
            return True
        return False

    @contextmanager
    def _only_warning(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                self._warn(f"The run goes on, but its progress was not updated. {error}")


def _thinned(history: Sequence[Progress]) -> tuple[Progress, ...]:
    """Keep as many steps as a plot shows, and the curves of the relations that are sampled most."""
    steps = downsample(history)
    names = sorted(steps[-1].losses, key=lambda n: -steps[0].shares.get(n, 0)) if steps else []

    def trimmed(step: Progress) -> Progress:
        kept = (name for name in names[:_MAX_CURVES] if name in step.losses)
        losses = {shortened(name): float(f"{step.losses[name]:.5g}") for name in kept}
        return replace(step, losses=losses, shares={})

    return tuple(map(trimmed, steps))
