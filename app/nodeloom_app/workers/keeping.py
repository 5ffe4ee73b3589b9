"""Keeping a run on disk: checkpoints while it trains, and the whole of it at its end."""

import logging
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from nodeloom.project.checkpoints import checkpoint, last_record, pace_of
from nodeloom.project.store import Store
from nodeloom.record import RunRecord
from nodeloom.run import Run
from nodeloom.training.progress import Progress
from nodeloom_app.workers.job import Work, report


@dataclass(frozen=True, eq=False)
class Checkpointed:
    """The run in training as it was written, or why it could not be."""

    outcome: RunRecord | Exception


def kept(training: Work, store: Store) -> Work:
    """Yield what `training` does, with `Checkpointed` now and then, and last a `RunRecord`."""
    with closing(training):
        for item in training:
            yield item
            if isinstance(item, Run):
                run, pace = item, pace_of(item)
            elif isinstance(item, Progress):
                pace.write_if_due(item, partial(_write, run, store))
    yield store.keep(last_record(run))


def _write(run: Run, store: Store) -> None:
    try:
        report(Checkpointed(checkpoint(run, store)))
    # Whatever went wrong here, it is no reason to lose the training.
    except Exception as error:
        logging.getLogger("nodeloom").warning("A checkpoint failed: %r", error)
        # Its frames would keep the engine's tables alive.
        report(Checkpointed(error.with_traceback(None)))
