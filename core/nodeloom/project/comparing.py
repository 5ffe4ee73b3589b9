"""Two runs on one network, side by side. They may differ in dimension."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from nodeloom.projection.align import align
from nodeloom.projection.frames import Frame, Umap, project, shuffled
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.umap_layout import LEAST_POINTS
from nodeloom.projection.whole import completed
from nodeloom.questions.nearest import Nearest
from nodeloom.record import RunRecord
from nodeloom.training.devices import usable_cores

TOP = 10
_MOST_SAMPLED = 300


def map_with(record: RunRecord, settings: MapSettings, umap: Umap | None) -> Frame:
    """Return a map of all a run's nodes that is made with `settings`: its own, if that is one."""
    own, threads = record.map, usable_cores()
    vectors = record.snapshot.vectors(threads)
    by_umap = umap and settings.method == "umap" and len(vectors) >= LEAST_POINTS
    if own and own.settings == settings and not (by_umap and own.method == "PCA"):
        return completed(own, vectors, threads)
    return project(vectors, None, umap, True, threads, settings)


def aligned(frame: Frame, onto: Frame) -> Frame:
    """Turn or mirror a map so that its nodes lie as near as they can to those of another."""
    goal = onto.by_node(len(onto.nodes))[frame.nodes]
    return replace(frame, positions=align(frame.positions, goal))


def sharing(first: Nearest, second: Nearest) -> Generator[None, None, float]:
    """Return the share of a node's `TOP` nearest that two runs have in common, over a sample."""
    sample = shuffled(len(first.vectors))[:_MOST_SAMPLED]
    n_shared = n_found = 0
    lists = (each.to_each(sample, TOP) for each in (first, second))
    for (own, _), (other, _) in zip(*lists, strict=True):
        n_shared += len(np.intersect1d(own, other))
        n_found += max(len(own), len(other))
        yield
    return n_shared / n_found if n_found else 1.0
