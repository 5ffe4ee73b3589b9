"""The frames of a live map: each is started from the last, and aligned with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from nodeloom.arrays import Floats, Indices
from nodeloom.projection.align import align
from nodeloom.projection.pca import principal_components
from nodeloom.projection.umap_layout import LEAST_POINTS, Effort
from nodeloom.training.blas import blas_threads

MOST_SHOWN = 100_000
UMAP_COMPONENTS = 48
# Landmarks and epochs: few while the vectors still move, many for the map that stays.
_LIVE = Effort(1_500, 24, untangle=True)
FINAL = Effort(12_000, 120, untangle=False)

Umap: TypeAlias = Callable[[Floats, Floats, Effort, int], Floats]


@dataclass(frozen=True, eq=False)
class Frame:
    """`positions[i]` is where node `nodes[i]` lies."""

    nodes: Indices
    positions: Floats
    method: Literal["PCA", "UMAP"]


def project(
    vectors: Floats, previous: Frame | None, umap: Umap | None, final: bool, threads: int
) -> Frame:
    """Map `vectors` with `umap`, which is `umap_layout` or a call of it in another process.

    Without it, or with too few nodes for it, the map is PCA. Past `MOST_SHOWN` nodes it shows a
    random sample, the same in every frame.
    """
    if previous:
        nodes, last = previous.nodes, previous.positions
    else:
        # Shuffled, so that the first rows make fair landmarks.
        nodes = np.random.default_rng(0).permutation(len(vectors))[:MOST_SHOWN].astype(np.int32)
        last = None
    with blas_threads(threads):
        if umap is None or len(nodes) < LEAST_POINTS:
            return Frame(nodes, align(principal_components(vectors[nodes], 2), last), "PCA")
        points = principal_components(vectors[nodes], UMAP_COMPONENTS)
    effort = FINAL if final else _LIVE
    start = points[:, :2] if last is None else last
    return Frame(nodes, align(umap(points, start, effort, threads), last), "UMAP")
