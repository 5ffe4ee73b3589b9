"""Comparing two runs on one network, by their maps and nearest neighbours."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from nodeloom.network.nodes import Labels
from nodeloom.projection.layout import (
    Layout,
    UmapFunction,
    complete_layout,
    compute_layout,
    procrustes,
    sample_order,
)
from nodeloom.projection.refinement import refine_layout
from nodeloom.projection.settings import MapSettings
from nodeloom.projection.umap_layout import MIN_POINTS
from nodeloom.runs.embedding import Embedding
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Indices
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.nearest import CosineIndex
from nodeloom.utils.progress import Task

N_NEAREST = 10
# Each sampled node is compared with all nodes, so a larger network gets a smaller sample.
_SAMPLE_SIZE_RANGE, _MAX_PAIRS = (300, 3_000), 100_000_000
# With fewer, the standard error of a fraction may exceed 0.1.
_MIN_LABELLED_PAIRS = 25


@dataclass(frozen=True)
class Agreement:
    """`shared` is the fraction of a node's nearest neighbours that both runs find.

    `alike` is, for each run, the fraction of labelled neighbours that share the node's label. It
    is None if too few pairs are labelled. Both count only the nodes that have a vector in both
    runs; `n_common` is their number, unless that is all.
    """

    shared: float
    alike: tuple[float, ...] | None
    n_common: int | None = None

    @property
    def text(self) -> str:
        """The rest of a sentence that starts with "The runs"."""
        if self.n_common is not None and self.n_common < 2:
            return f"have {'only one' if self.n_common else 'no'} node in common"
        among = f", among the {self.n_common:,} nodes that they share" if self.n_common else ""
        return f"agree on {self.shared:.0%} of a node's {N_NEAREST} nearest{among}"


def layout_for(
    record: RunRecord, settings: MapSettings, umap: UmapFunction | None
) -> Generator[float, None, Layout]:
    """Lay out a run's vectors with `settings`, reusing its saved layout if that matches."""
    saved, threads, has_vector = record.map, usable_cores(), record.has_vector
    vectors = record.snapshot.vectors(threads)
    by_umap = umap and settings.method == "umap" and record.n_vectors >= MIN_POINTS
    if saved and saved.settings == settings and not (by_umap and saved.method == "PCA"):
        return complete_layout(saved, vectors, threads, has_vector)
    first = compute_layout(vectors, None, umap, True, threads, settings, has_vector=has_vector)
    return (yield from refine_layout(first, vectors, threads))


def align_layout(layout: Layout, onto: Layout) -> Layout:
    """Rotate or reflect a layout to fit another, on the nodes that both have."""
    target = onto.by_node(1 + max(onto.nodes.max(), layout.nodes.max()))[layout.nodes]
    return replace(layout, positions=procrustes(layout.positions, target))


def common_indexes(first: Embedding, second: Embedding) -> list[CosineIndex]:
    """Index two runs, each among the nodes that both have a vector for."""
    masks = [run.has_vector for run in (first, second) if run.has_vector is not None]
    among = np.logical_and.reduce(masks) if masks else None
    return [CosineIndex(run.vectors, among, run.evidence) for run in (first, second)]


def measure_agreement(
    first: CosineIndex, second: CosineIndex, labels: Labels | None
) -> Task[Agreement]:
    """Compare two runs' `N_NEAREST` nearest neighbours of a sample of nodes.

    Only nodes that have a non-zero vector in both runs are sampled.
    """
    n_nodes = len(first.vectors)
    in_both = np.logical_and(first.vectors.any(axis=1), second.vectors.any(axis=1))
    sample = sample_order(n_nodes, in_both)[: np.clip(_MAX_PAIRS // n_nodes, *_SAMPLE_SIZE_RANGE)]
    n_shared = n_found = 0
    label_counts = np.zeros((2, 2), int)
    classes_of = cache(labels.of) if labels else None
    results = (index.query_many(sample, N_NEAREST) for index in (first, second))
    for done, (node, (left, _), (right, _)) in enumerate(zip(sample, *results, strict=True)):
        n_shared += len(np.intersect1d(left, right))
        n_found += max(len(left), len(right))
        if classes_of:
            label_counts += [count_same_label(classes_of, node, found) for found in (left, right)]
        if done % 16 == 0:
            yield
    n_same, n_labelled = label_counts.T
    has_support = n_labelled.min() >= _MIN_LABELLED_PAIRS
    alike = tuple((n_same / n_labelled).tolist()) if has_support else None
    n_common = None if in_both.all() else int(in_both.sum())
    return Agreement(n_shared / n_found if n_found else float(in_both.any()), alike, n_common)


def count_same_label(
    classes_of: Callable[[int], list[str]], node: int, others: Indices
) -> tuple[int, int]:
    """Count the `others` that share a class with a labelled `node`, and those that have a class."""
    classes = set(classes_of(node))
    labelled = [found for other in others.tolist() if classes and (found := classes_of(other))]
    return sum(not classes.isdisjoint(found) for found in labelled), len(labelled)
