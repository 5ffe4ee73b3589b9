"""The work of making a frame from a shot."""

from nodeloom.projection.frames import Frame, Umap, project
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.whole import completed
from nodeloom_app.workers.job import Work
from nodeloom_app.workers.training import Shot


def make_frame(
    shot: Shot, previous: Frame | None, umap: Umap | None, threads: int, settings: MapSettings
) -> Work:
    snapshot = shot.snapshot
    # Before training there is nothing to finish, and the first frame should come at once.
    vectors = snapshot.vectors(threads) if shot.done else snapshot.raw[: snapshot.n_nodes]
    fresh = previous is not None and previous.settings != settings
    yield project(
        vectors, previous, umap, shot.final, threads, settings, nodes=shot.nodes, fresh=fresh
    )


def complete_frame(shot: Shot, frame: Frame, threads: int) -> Work:
    yield completed(frame, shot.snapshot.vectors(threads), threads)
