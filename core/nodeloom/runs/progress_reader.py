"""Following the folder in which a run, perhaps on another machine, leaves its progress."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from nodeloom.errors import ReadError
from nodeloom.runs import progress_files as files
from nodeloom.runs.progress_files import Result, Sample, Status

# A run is silent after this long without news, or after three of the usual gaps if that is longer.
SILENT_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class News:
    """The latest that could be read, and any `problem` that kept newer files from being read.

    `is_live` once the status has been seen to change. `result` is where the run's result lies on
    this machine, if it was found.
    """

    status: Status | None = None
    sample: Sample | None = None
    problem: str = ""
    is_live: bool = False
    result: Path | None = None


class ProgressReader:
    """Silence is timed on this machine's `clock`, from when the status was last seen to change."""

    def __init__(self, folder: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self.folder, self._clock = folder, clock
        self.news = News()
        self._heard_at, self._patience = clock(), SILENT_SECONDS
        self._gaps: deque[float] = deque(maxlen=5)

    @property
    def silent_seconds(self) -> float:
        """How long a run that has not ended has been silent, or 0. It never waits for the disk."""
        status, seconds = self.news.status, self._clock() - self._heard_at
        return seconds if status and status.state == "running" and seconds > self._patience else 0

    def open(self) -> News:
        """Read for the first time. An empty folder will do, since its run may be in a queue."""
        if not self.folder.is_dir():
            raise ReadError(f"{self.folder} is not a folder. Check the path.")
        if (self.folder / files.STATUS_FILE).exists():
            files.read_status(self.folder)
        elif not (self.folder / files.SAMPLE_FILE).exists() and any(self.folder.glob("[!.]*")):
            raise ReadError(
                f"{self.folder} holds no run's progress. Choose the folder that was given to "
                "nodeloom train --progress."
            )
        return self.poll()

    def poll(self) -> News:
        news = replace(self.news, problem="")
        try:
            if news.status or (self.folder / files.STATUS_FILE).exists():
                news = self._with_status(news, files.read_status(self.folder))
                news = self._with_sample(news)
        except (ReadError, OSError) as error:
            news = replace(news, problem=str(error))
        self.news = news
        return news

    def _with_status(self, news: News, status: Status) -> News:
        old, now = news.status, self._clock()
        if status != old:
            if old and old.run_id == status.run_id:
                self._gaps.append(now - self._heard_at)
                self._patience = max(SILENT_SECONDS, 3 * statistics.median_low(self._gaps))
            else:
                news = replace(news, sample=None)
            self._heard_at, news = now, replace(news, status=status, is_live=old is not None)
        result = _find_result(self.folder, status.result) if status.result else None
        return replace(news, result=result)

    def _with_sample(self, news: News) -> News:
        assert news.status
        n_read = news.sample.header.number if news.sample else 0
        if news.status.n_samples > n_read:
            header = (sample := files.read_sample(self.folder)).header
            # A synced folder may still hold an earlier sample.
            if header.run_id == news.status.run_id and header.number > n_read:
                return replace(news, sample=sample)
        return news


def progress_folder(path: Path) -> Path | None:
    """Return the progress folder that `path` is, or is one of the two files of."""
    names = files.STATUS_FILE, files.SAMPLE_FILE
    if path.name in names:
        return path.parent
    with suppress(OSError):
        return path if any((path / name).is_file() for name in names) else None
    return None


def _find_result(folder: Path, result: Result) -> Path | None:
    """Look where it lay as seen from the folder, then in the folder, and beside it.

    A file of another size is an earlier result, or is still being copied.
    """
    if any(step != ".." and Path(step).name != step for step in result.steps):
        return None
    for steps in (result.steps, result.steps[-1:], ("..", result.steps[-1])):
        with suppress(OSError, ValueError):
            if (path := folder.joinpath(*steps)).is_file() and path.stat().st_size == result.size:
                return path.resolve()
    return None
