"""What MFDW, TADW and MMDW share: setting up the engine, post-processing and fold-in.

The models import this module only when they prepare a run, so that listing them loads no scipy.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nodeloom.models.backends import choose_backend
from nodeloom.models.base import PARTIAL_START, Snapshot, Training, unlinked_start_notes
from nodeloom.models.factorisation.engine import FactorisationEngine, FeatureBasis, Problem
from nodeloom.models.factorisation.proximity import (
    place_unexplained,
    smooth_two_hop,
    target_row_norms,
)
from nodeloom.models.factorisation.settings import FactorisationSettings
from nodeloom.models.factorisation.svm import MaxMarginBias
from nodeloom.models.transition import transition_matrix
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.training.preview import WalkEndpoints
from nodeloom.training.row_ops import centre_rows, mean_row, scale_rows
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note


class FactorModel:
    """The factorisation engine, set up on one network, with TADW's `features` or MMDW's `bias`.

    `features(nodes, n_rows)` returns the feature matrix T, padded with zeros to `n_rows`.
    """

    def __init__(
        self,
        network: Network,
        settings: FactorisationSettings,
        device: Device,
        features: Callable[[Nodes, int], Floats] | None = None,
        bias: MaxMarginBias | None = None,
    ) -> None:
        self._n_nodes, self._settings, self._device = network.n_nodes, settings, device
        self._features, self._threads = features, settings.threads
        paper = settings.form == "paper"
        self._transition, self._notes = transition_matrix(network, follow_direction=paper)
        basis, self._n_context = None, 0
        if features:
            table, half = features(network.nodes, self._transition.shape[0]), settings.dim // 2
            # The rank of TH is at most that of T, so further exported columns would be redundant.
            self._n_context = half if paper else min(half, table.shape[1])
            basis = FeatureBasis(table, settings.dim - half if paper else self._n_context)
        rank = settings.dim - self._n_context
        norms = target_row_norms(self._transition, rank) if settings.row_scaling == "unit" else None
        problem = Problem(self._transition, settings.window, rank, settings.regularisation, norms)
        self._engine = FactorisationEngine(
            problem, settings.seed, choose_backend(device), basis, bias, self._threads
        )

    def training(self, *notes: Note) -> Training:
        engine, notes = self._engine, (*self._notes, *notes)
        planned = self._settings.rounds * engine.steps_per_round
        # Two steps of a lazy walk approximate one round of smoothing.
        endpoints = WalkEndpoints(self._transition, 2 * self._settings.smoothing, 1 / 6)
        snapshot = partial(self._snapshot, self._n_nodes)
        preview = partial(self._preview, endpoints)
        return Training(engine, planned, snapshot, notes, self._fold_in, preview, self._initialize)

    def _initialize(self, vectors: Floats, found: NDArray[np.bool_]) -> tuple[Note, ...]:
        self._engine.initialize(vectors, found)
        is_unlinked = np.diff(self._transition.indptr)[: len(found)] == 0
        notes, dim = unlinked_start_notes(int(found[is_unlinked].sum())), self._settings.dim
        text = (
            f"TADW starts from only the first {dim - self._n_context:,} of the {dim:,} given "
            "columns. It computes the rest from the nodes' features."
        )
        return (Note(PARTIAL_START, text), *notes) if self._n_context else notes

    def _preview(self, endpoints: WalkEndpoints, nodes: Indices) -> Snapshot:
        # Skip the two parts of post-processing that need all rows.
        settings = self._settings.model_copy(update={"smoothing": 0, "row_scaling": "none"})
        raw = self._engine.mean_vectors(endpoints(nodes), nodes, self._n_context, self._threads)
        finish = partial(_postprocess, self._transition, settings, self._n_context, len(nodes))
        return Snapshot(raw, len(nodes), finish)

    def _fold_in(self, network: Network) -> Floats:
        grown = FactorModel(network, self._settings, self._device, self._features)
        # The centres of hyperedges are fitted again, because new nodes shift their rows.
        grown._engine.fold_in(self._engine, self._n_nodes)
        return grown._snapshot(self._n_nodes).vectors(self._threads)[self._n_nodes :].copy()

    def _snapshot(self, n_trained: int) -> Snapshot:
        finish = partial(_postprocess, self._transition, self._settings, self._n_context, n_trained)
        return Snapshot(self._engine.vectors(self._n_context), self._n_nodes, finish)


def _postprocess(
    transition: csr_array,
    settings: FactorisationSettings,
    n_context: int,
    n_trained: int,
    raw: Floats,
    threads: int,
) -> Floats:
    """Smooth X, and normalise X and Y separately, in place. The improved form also centres them.

    The centre is the mean of the first `n_trained` rows, so that new nodes do not move it.
    """
    vertex, context = np.hsplit(raw, [settings.dim - n_context])
    if settings.row_scaling == "unit":
        place_unexplained(transition, vertex, settings.seed)
    if settings.smoothing:
        smooth_two_hop(transition, vertex, settings.smoothing, threads)
    for part in (vertex, context):
        # Normalising a single column would leave only its sign.
        if part.shape[1] > 1:
            scale_rows(part, threads)
            if settings.form == "improved":
                centre_rows(part, mean_row(part[:n_trained], threads), threads)
                scale_rows(part, threads)
    # A zero vector would have no cosine similarity with anything.
    raw[~raw.any(axis=1)] = raw.shape[1] ** -0.5
    return raw
