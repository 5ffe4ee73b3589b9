"""LINE (Tang et al., "LINE: Large-scale Information Network Embedding", WWW 2015).

Over the edges (i, j), drawn by weight, and negatives n, drawn by degree^0.75, it maximises

    first order:   log σ(uᵢ·uⱼ) + Σₙ log σ(−uᵢ·uₙ)
    second order:  log σ(uᵢ·cⱼ) + Σₙ log σ(−uᵢ·cₙ)

The first order ignores direction and brings linked nodes together. The second has separate context
vectors c, and brings together nodes with the same neighbours. The two are trained independently,
L2-normalised, and concatenated into vectors of shape (n_nodes, dim).

The improved form adds the context vectors to the second order, smooths and centres. That removes so
much noise that a quarter of the samples, at a higher learning rate, give better vectors.

>>> import networkx, nodeloom
>>> vectors = nodeloom.embed(networkx.barbell_graph(5, 0), "line", dim=8).vectors
>>> vectors.shape, bool(vectors[0] @ vectors[1] > vectors[0] @ vectors[9])
((10, 8), True)
"""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from nodeloom.models.base import Model
from nodeloom.models.memory import BytesPerArc
from nodeloom.models.settings import IS_BASIC, auto, default
from nodeloom.models.skipgram.graph import Graph
from nodeloom.models.skipgram.large_graph import CompactGraph, bytes_per_arc
from nodeloom.models.skipgram.model import (
    Objectives,
    SkipGramSettings,
    edge_objective,
    skipgram_trainer,
)
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils.arrays import Indices
from nodeloom.utils.notes import Note

_MIN_SAMPLES = 100_000
# Smoothing reads every edge, so past this many samples a node, more add little even in a dense
# network. That little is still taken for as long as an order needs no more than `_CHEAP_SAMPLES`.
_SAMPLES_PER_NODE, _CHEAP_SAMPLES = 400, 500_000_000
NEGATIVES_TEXT = "Nodes pushed away for each edge drawn. Auto: 3, or the paper's 5."
DIRECTION_IGNORED = Note(
    "first-order-undirected", "The first order is defined without direction, and ignores it."
)


def edge_auto_values(
    network: Network, n_orders: int, paper: bool, most: float = math.inf
) -> dict[str, object]:
    """Return the "auto" `samples`, at `most` so many an order, and `negatives` of an edge model."""
    per_order = min(max(100 * math.sqrt(network.n_nodes * 2 * network.n_edges), _MIN_SAMPLES), most)
    samples = per_order * n_orders * (4 if paper else 1)
    return {"samples": int(float(f"{samples:.2g}")), "negatives": 5 if paper else 3}


class LineSettings(SkipGramSettings):
    order: Annotated[Literal["both", "first", "second"], IS_BASIC] = default(
        "both",
        "first: linked nodes come close. second: nodes with the same neighbours do. both: half of "
        "the vector from each.",
    )
    samples: Annotated[int, Field(ge=1, le=10**13), IS_BASIC] = auto(
        "Edges to draw, over both orders. Auto: 100 × nodes × √(mean degree) for each order, and "
        "four times that in the paper's form. With smoothing, an order takes at most 400 a node or "
        "500 million, whichever is more."
    )
    negatives: Annotated[int, Field(ge=1, le=100)] = auto(NEGATIVES_TEXT)
    expand_below: Annotated[int, Field(ge=0, le=10**9)] = auto(
        "Nodes with fewer neighbours than this also learn from their neighbours' neighbours. 0 "
        "turns that off. Auto: 10, or the paper's 1,000."
    )

    @property
    def order_dims(self) -> tuple[int, int]:
        """The dimensions of the first order and of the second."""
        first = {"first": self.dim, "second": 0, "both": (self.dim + 1) // 2}[self.order]
        return first, self.dim - first

    def auto_values(self, network: Network) -> dict[str, object]:
        n_orders, paper = 2 if self.order == "both" else 1, self.form == "paper"
        enough = max(_SAMPLES_PER_NODE * network.n_nodes, _CHEAP_SAMPLES)
        most = math.inf if paper or self.smoothing == 0 else enough
        values = super().auto_values(network) | edge_auto_values(network, n_orders, paper, most)
        if paper:
            return values | {"dim": 128 * n_orders, "expand_below": 1000}
        return values | {"expand_below": 10}

    def _bytes_per_arc(self, network: Network) -> BytesPerArc:
        return bytes_per_arc(network) or self.bytes_per_arc

    def _table_dims(self) -> list[int]:
        first, second = self.order_dims
        return [first, second, second]


def _objectives(graph: Graph, settings: LineSettings) -> Objectives:
    (first, second), objectives = settings.order_dims, {}
    sampled = partial(
        edge_objective, negatives=settings.negatives, expand_below=settings.expand_below
    )
    if first:
        objectives["first order"] = sampled(graph.undirected, first, tied=True)
    if second and first and not graph.directed:
        # The orders sample the same edges, so they share their tables.
        objectives["second order"] = replace(objectives["first order"], dim=second, tied=False)
    elif second:
        objectives["second order"] = sampled(graph.arcs, second)
    notes = (DIRECTION_IGNORED,) if graph.directed and first else ()
    return Objectives(objectives, settings.samples, notes=notes)


def _trained_rows(edges: Edges, types: Categories, settings: LineSettings) -> Indices | None:
    """The paper's second order exports only vertex vectors, which are trained only for sources."""
    vertex_only = settings.form == "paper" and settings.order == "second"
    return edges.sources if edges.directed and vertex_only and settings.smoothing == 0 else None


LINE = Model(
    name="line",
    title="LINE",
    summary="Places linked nodes, and nodes with the same neighbours, close together.",
    network_kind="plain",
    settings=LineSettings,
    prepare=skipgram_trainer(CompactGraph, _objectives),
    trained_rows=_trained_rows,
)
