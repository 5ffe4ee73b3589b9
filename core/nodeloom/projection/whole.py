"""Completing a frame that lacks nodes: a sample, or a map from before nodes were added."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nodeloom.arrays import Floats
from nodeloom.blas import blas_threads
from nodeloom.projection.frames import Frame, place_rows, shuffled
from nodeloom.projection.landmarks import Points
from nodeloom.projection.placing import Placer


def completed(frame: Frame, vectors: Floats, threads: int) -> Frame:
    """Return `frame` as it is, followed by every node that it lacks.

    They go among their nearest landmarks, or through the frame's own linear map if it is PCA.
    """
    if len(frame.nodes) == len(vectors):
        return frame
    others = shuffled(len(vectors))
    others = others[~np.isin(others, frame.nodes, kind="table")]
    with blas_threads(threads):
        place = _placer(frame, vectors)
    positions = place_rows(lambda rows: place(vectors[others[rows]]), len(others), threads)
    return replace(
        frame, nodes=np.r_[frame.nodes, others], positions=np.r_[frame.positions, positions]
    )


def _placer(frame: Frame, vectors: Floats) -> Callable[[Floats], Floats]:
    first = slice(frame.settings.landmarks)
    sample, known = vectors[frame.nodes[first]], frame.positions[first]
    if frame.method == "PCA":
        mean, centre = sample.mean(axis=0), known.mean(axis=0)
        plane = np.linalg.lstsq(sample - mean, known - centre)[0]
        return lambda rows: (rows - mean) @ plane + centre
    points = Points(sample, frame.settings.metric)
    place = Placer(points(sample), known)
    return lambda rows: place(points(rows))
