"""What SGC and the roles model share: from a matrix of features to a `Training`.

The models import this module only when they prepare a run, so that listing them loads no scipy.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, vstack

from nodeloom.models.backends import choose_backend
from nodeloom.models.base import PARTIAL_START, Snapshot, Training
from nodeloom.models.features.engine import SubspaceEngine
from nodeloom.models.features.settings import FeatureSettings
from nodeloom.models.transition import Propagation, normalised, undirected_adjacency
from nodeloom.network.network import Network
from nodeloom.training.backend import NumpyBackend
from nodeloom.training.preview import WalkEndpoints
from nodeloom.training.row_ops import centre_rows, scale_rows
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note
from nodeloom.utils.threads import map_row_blocks

_PARTIAL_START = Note(
    PARTIAL_START,
    "This model computes each vector from the node's features, so it keeps only as much of the "
    "given vectors as those can express.",
)
# The live map averages over this many of each node's sampled walks.
_PREVIEW_WALKS = 8
# A centred vector that is shorter than this fraction of the centre is rounding error.
_MIN_NORM = 1e-4


class Smoothing:
    """SGC's propagation over one network: `hops` products with S = D̃^-½ (A + I) D̃^-½."""

    def __init__(self, network: Network, hops: int, restart: float) -> None:
        self.hops, self.restart = hops, restart
        adjacency, self.notes = undirected_adjacency(network)
        self.matrix = normalised(adjacency + eye_array(adjacency.shape[0]))
        # Restarts end a walk after 1 / restart steps on average, and most end sooner.
        n_steps = min(hops, round(0.5 / restart)) if restart else hops
        self.endpoints = WalkEndpoints(self.matrix, n_steps, restart)

    def __call__(self, vectors: Floats, threads: int) -> Floats:
        """Propagate in place. Any centres of hyperedges start at zero, and only pass vectors on."""
        n_nodes, n_centres = len(vectors), self.matrix.shape[0] - len(vectors)
        table = np.pad(vectors, ((0, n_centres), (0, 0))) if n_centres else vectors
        Propagation(self.matrix, NumpyBackend(threads))(table, self.hops, self.restart)
        return table[:n_nodes]


class FeatureModel:
    """Projects `features`, (nodes, features), on their principal axes, and post-processes.

    `added_features(network)` gives those of the nodes that a grown network adds.
    """

    def __init__(
        self,
        features: csr_array,
        added_features: Callable[[Network], csr_array],
        settings: FeatureSettings,
        device: Device,
        curve: str,
        smoothing: Smoothing | None = None,
        centred: bool = False,
    ) -> None:
        self._features, self._added_features = features, added_features
        self._smoothing, self._rounds, self._threads = smoothing, settings.rounds, device.threads
        self._mean = features.mean(axis=0, dtype=np.float64) if centred else None
        backend = choose_backend(device)
        self._engine = SubspaceEngine(features, settings.dim, settings.seed, backend, curve)

    def training(self, *notes: Note) -> Training:
        snapshot = partial(self._snapshot, self._features, self._smoothing)
        notes = (*(self._smoothing.notes if self._smoothing else ()), *notes)
        return Training(
            self._engine, self._rounds, snapshot, notes, self._fold_in, self._preview, self._start
        )

    def _start(self, vectors: Floats, found: NDArray[np.bool_]) -> tuple[Note, ...]:
        self._engine.initialize(vectors, found)
        return (_PARTIAL_START,)

    def _snapshot(self, features: csr_array, smoothing: Smoothing | None) -> Snapshot:
        axes = self._engine.axes()
        raw = np.empty((features.shape[0], axes.shape[1]), np.float32)

        def project(rows: slice) -> None:
            raw[rows] = features[rows] @ axes

        map_row_blocks(project, len(raw), self._threads)
        centre = None if self._mean is None else (self._mean @ axes).astype(np.float32)
        return Snapshot(raw, len(raw), partial(_postprocess, smoothing, centre))

    def _preview(self, nodes: Indices) -> Snapshot:
        if self._smoothing is None:
            return self._snapshot(self._features[nodes], None)
        ends = self._smoothing.endpoints(nodes)
        ends = ends[:, :: max(ends.shape[1] // _PREVIEW_WALKS, 1)]
        # A walk that ends at the centre of a hyperedge counts for its own node.
        ends = np.where(ends < self._features.shape[0], ends, nodes[:, None])
        return self._snapshot(sum(self._features[column] for column in ends.T), None)

    def _fold_in(self, network: Network) -> Floats:
        n_trained, smoothing = self._features.shape[0], self._smoothing
        if network.n_nodes == n_trained:
            return self._engine.axes()[:0]
        features = self._added_features(network)
        n_added = features.shape[0]
        if smoothing:
            features = vstack([self._features, features], format="csr")
            smoothing = Smoothing(network, smoothing.hops, smoothing.restart)
        return self._snapshot(features, smoothing).vectors(self._threads)[-n_added:].copy()


def _postprocess(
    smoothing: Smoothing | None, centre: Floats | None, raw: Floats, threads: int
) -> Floats:
    """Smooth, centre and normalise. Overwrites `raw`."""
    vectors, floor = smoothing(raw, threads) if smoothing else raw, 0.0
    if centre is not None:
        centre_rows(vectors, centre, threads)
        floor = _MIN_NORM * float(np.linalg.norm(centre))
    # A zero vector would have no cosine similarity with anything.
    vectors[np.einsum("ij,ij->i", vectors, vectors) <= floor**2] = 1
    scale_rows(vectors, threads)
    return vectors
