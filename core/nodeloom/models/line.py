"""LINE (Tang et al., "LINE: Large-scale Information Network Embedding", WWW 2015).

First order maximises log σ(uᵢ·uⱼ) over the edges (i, j), whatever their direction, so linked nodes
come close. Second order maximises log σ(uᵢ·cⱼ) with separate context vectors c, so nodes with the
same neighbours come close. The orders train apart; each is scaled to unit length, and they are
joined into vectors of shape (n_nodes, dim).

The improved form adds the context vectors to the second order, averages over neighbours and
centres. That removes so much noise that a quarter of the samples, at a higher rate, do better.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, cast

import numpy as np
from pydantic import Field

from nodeloom.arrays import Floats
from nodeloom.models.base import Model, Snapshot, Training
from nodeloom.models.settings import BASIC, Settings
from nodeloom.network.network import Network
from nodeloom.training.devices import Device

_LEAST_SAMPLES = 100_000


class LineSettings(Settings):
    order: Literal["both", "first", "second"] = Field(
        default="both",
        title="Order",
        description="first: linked nodes come close. second: nodes with the same neighbours do. "
        "both: half of the vector from each.",
        json_schema_extra=BASIC,
    )
    samples: int | None = Field(
        default=None,
        ge=1,
        le=10**13,
        title="Samples",
        description="Edges to draw, over both orders. Auto: 100 × nodes × √(mean degree) for each "
        "order, and four times that in the paper's form.",
        json_schema_extra=BASIC,
    )
    learning_rate: float | None = Field(
        default=None,
        gt=0,
        le=1000,
        title="Learning rate",
        description="Falls linearly from this value to zero. Auto: 0.1, or the paper's 0.025.",
    )
    negatives: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Negatives",
        description="Nodes pushed away for each edge drawn. Auto: 3, or the paper's 5.",
    )
    expand_below: int = Field(
        default=10,
        ge=0,
        le=10**9,
        title="Expand below",
        description="Nodes with fewer neighbours than this also learn from their neighbours' "
        "neighbours. 0 turns that off.",
    )
    smoothing: int | None = Field(
        default=None,
        ge=0,
        le=20,
        title="Smoothing",
        description="Rounds of averaging over neighbours after training. Auto: 4, or none in the "
        "paper's form.",
    )

    def _rules(self, network: Network) -> dict[str, object]:
        paper = self.form == "paper"
        per_order = max(100 * math.sqrt(network.n_nodes * 2 * network.n_edges), _LEAST_SAMPLES)
        samples = per_order * (2 if self.order == "both" else 1) * (4 if paper else 1)
        return super()._rules(network) | {
            "samples": int(float(f"{samples:.2g}")),
            "learning_rate": 0.025 if paper else 0.1,
            "negatives": 5 if paper else 3,
            "smoothing": 0 if paper else 4,
        }


def _prepare(network: Network, settings: LineSettings, device: Device) -> Training:
    # Imported here, so that listing the models or showing their settings loads no compiler.
    from scipy.sparse import eye_array

    from nodeloom.network.convert import adjacency_matrix, as_plain
    from nodeloom.samplers.pairs import pair_tables
    from nodeloom.training.skipgram import Objective, SkipGram
    from nodeloom.training.smoothing import Smoother

    edges, n_nodes, notes = as_plain(network)
    arcs = adjacency_matrix(edges, n_nodes)
    if arcs.nnz == 0:
        notes.append("No edge has a positive weight, so the vectors only tell the nodes apart.")
        arcs = eye_array(n_nodes, format="csr")
    undirected = arcs.maximum(arcs.T) if edges.directed else arcs
    if edges.directed and settings.order != "second":
        notes.append("The first order is defined without direction, and ignores it.")

    first_dim = {"first": settings.dim, "second": 0, "both": (settings.dim + 1) // 2}[
        settings.order
    ]
    dims = {"first": first_dim, "second": settings.dim - first_dim}
    objectives, tables = {}, None
    for order in filter(dims.get, dims):
        dim, tied = dims[order], order == "first"
        if tables is None or edges.directed:
            tables = pair_tables(undirected if tied else arcs, settings.expand_below)
        objectives[f"{order} order"] = Objective(tables, dim, tied, cast(int, settings.negatives))
    engine = SkipGram(objectives, cast(float, settings.learning_rate), settings.seed, device)

    improved = settings.form == "improved"
    smoother = Smoother(undirected, settings.smoothing) if settings.smoothing else None
    finish = partial(_finish, first_dim, smoother, improved)

    def snapshot() -> Snapshot:
        raw = np.empty((n_nodes, settings.dim), np.float32)
        for name, part in zip(objectives, _orders(raw, first_dim), strict=True):
            engine.kernels[name].copy_vectors(part, improved and not objectives[name].tied)
        return Snapshot(raw, network.n_nodes, finish)

    return Training(engine, cast(int, settings.samples), snapshot, tuple(notes))


def _orders(vectors: Floats, first_dim: int) -> list[Floats]:
    """Return views of the columns of each order that was trained."""
    return [part for part in np.hsplit(vectors, [first_dim]) if part.size]


def _finish(
    first_dim: int,
    smoother: Callable[[Floats, int], Floats] | None,
    centre: bool,
    raw: Floats,
    threads: int,
) -> Floats:
    """Smooth and centre if asked to, and scale each order to unit length."""
    vectors = np.ascontiguousarray(smoother(raw, threads)) if smoother else raw.copy()
    if centre and len(vectors) > 1:
        vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    for part in _orders(vectors, first_dim):
        lengths = np.sqrt(np.einsum("ij,ij->i", part, part))
        if part.shape[1] == 1:
            # Scaled on its own, a single number would keep only its sign.
            lengths[:] = np.sqrt(np.mean(lengths**2))
        part /= np.where(lengths > 0, lengths, np.float32(1))[:, None]
    return vectors


LINE = Model(
    name="line",
    title="LINE",
    summary="Places linked nodes, and nodes with the same neighbours, close together.",
    takes="plain",
    settings=LineSettings,
    prepare=_prepare,
)
