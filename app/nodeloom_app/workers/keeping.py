"""Keeping a run on disk: checkpoints while it trains, and the whole of it at its end."""

import math
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial

from nodeloom.project.checkpoints import checkpoint, last_record, pace_of
from nodeloom.project.store import UNWRITABLE, Store
from nodeloom.record import RunRecord
from nodeloom.run import Run
from nodeloom.training.progress import Progress
from nodeloom_app.log import LOGGER
from nodeloom_app.workers.job import Work, report

# The longest that a checkpoint waits for a shot.
_SHOT_SECONDS = 4


@dataclass(frozen=True, eq=False)
class Checkpointed:
    """The run in training as it was written, or why it could not be."""

    outcome: RunRecord | Exception


class Finishing:
    """Training has ended. Whoever holds the `Run` is to let go of it."""


def kept(training: Work, store: Store) -> Work:
    """Yield what `training` does with `Checkpointed` between, `Finishing`, and a `RunRecord`."""
    progress, shot_at = None, -math.inf
    with closing(training):
        for item in training:
            yield item
            if isinstance(item, Run):
                run, pace = item, pace_of(item)
            elif isinstance(item, Progress):
                progress = item
            elif progress:
                shot_at = progress.seconds
            # Right after a shot the map has work to do, so a checkpoint delays no frame.
            if progress and not 0 < progress.seconds - shot_at < _SHOT_SECONDS:
                pace.write_if_due(progress, partial(_write, run, store))
    record = last_record(run)
    yield Finishing()
    with suppress(*UNWRITABLE):
        record = replace(record, parameters=store.parameters(record.parameters))
    # The engine's memory is free before finishing the vectors takes more.
    del run
    yield store.keep(record)


def _write(run: Run, store: Store) -> None:
    try:
        report(Checkpointed(checkpoint(run, store)))
    # Whatever went wrong here, it is no reason to lose the training.
    except Exception as error:
        LOGGER.warning("A checkpoint failed: %r", error)
        # Its frames would keep the engine's tables alive.
        report(Checkpointed(error.with_traceback(None)))
        store.sweep()
