"""metapath2vec (Dong et al., "metapath2vec: Scalable Representation Learning for Heterogeneous
Networks", KDD 2017).

DeepWalk's log σ(uᵢ·cⱼ), over walks that repeat a pattern of node types. Negatives are of j's type,
which the paper calls metapath2vec++. The vectors have shape (n_nodes, dim).
"""

import math
from functools import partial
from typing import ClassVar, cast

import numpy as np
from pydantic import Field

from nodeloom.models.base import Model
from nodeloom.models.need import ArcBytes
from nodeloom.models.patterns import TypeLinks
from nodeloom.models.settings import BASIC, learning_rate_field
from nodeloom.models.skipgram import prepare_on
from nodeloom.models.skipgram_plan import Plan
from nodeloom.models.skipgram_scorer import ContextScorer
from nodeloom.models.skipgram_typed import TypedGraph, typed_edges
from nodeloom.models.walks import LEAST_WALKS, WalkSettings, walk_length_field, window_field
from nodeloom.network.network import Network
from nodeloom.wording import count

_WALKS = 4


class MetapathSettings(WalkSettings):
    arc_bytes: ClassVar = ArcBytes(52, 22)
    paper: ClassVar = {"walk_length": 100, "window": 7, "negatives": 5}

    patterns: str | None = Field(
        default=None,
        title="Patterns",
        description="Node types for walks to repeat, as in user-business-user; user-user. Auto: "
        "one pattern for each two types that link.",
        json_schema_extra=BASIC,
    )
    walks: int | None = Field(
        default=None,
        ge=1,
        le=10**7,
        title="Walks",
        description=f"Walks of each pattern from each node of its first type. Auto: {_WALKS}, or "
        f"{LEAST_WALKS:,} / nodes if that is more.",
        json_schema_extra=BASIC,
    )
    walk_length: int | None = walk_length_field(
        "Nodes on a walk that can always go on. Auto: 40, or the paper's 100."
    )
    window: int | None = window_field(papers=7)
    negatives: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Negatives",
        description="Nodes pushed away for each pair. Auto: 3, or the paper's 5.",
    )
    learning_rate: float | None = learning_rate_field("0.1, or the paper's 0.025")

    def _rules(self, network: Network) -> dict[str, object]:
        return super()._rules(network) | {
            "patterns": self.patterns or TypeLinks(*typed_edges(network)).suggest(),
            "walks": max(_WALKS, math.ceil(LEAST_WALKS / max(network.n_nodes, 1))),
        }


def _plan(graph: TypedGraph, settings: MetapathSettings) -> Plan:
    from nodeloom.samplers.metapaths import metapath_tables
    from nodeloom.samplers.walks import WalkRule
    from nodeloom.training.skipgram import Objective

    # New edges must not turn down the patterns that a network without any was trained on.
    links = TypeLinks(graph.edges, graph.types)
    patterns = links.read(cast(str, settings.patterns), check_steps=not graph.is_grown)
    arcs, types, notes = graph.typed_arcs(), graph.types.codes, []
    if not any(
        ((types == each[0])[arcs.sources] & (types == each[1])[arcs.targets]).any()
        for each in patterns
    ):
        notes.append("No walk can start, since the patterns' first edges have no weight.")
        arcs, types, patterns = graph.loops(), np.zeros_like(types), [(0, 0)]
    rule = WalkRule(cast(int, settings.walk_length), cast(int, settings.window))
    tables, walks, strata = metapath_tables(arcs, types, patterns, rule, settings.pairs_per_place)

    missed = np.zeros(len(types), bool)
    missed[arcs.sources], missed[strata.nodes] = True, False
    if missed.any():
        notes.append(
            f"The patterns leave out {count(int(missed.sum()), 'linked node')}, which only "
            "smoothing can place."
        )
    negatives = cast(int, settings.negatives)
    objective = Objective(tables, settings.dim, False, negatives, walks, strata=strata)
    improved = settings.form == "improved"
    return Plan({"walks": objective}, settings.samples_for(walks), improved, tuple(notes))


METAPATH2VEC = Model(
    name="metapath2vec",
    title="metapath2vec",
    summary="DeepWalk with walks that follow patterns of node types.",
    takes="typed",
    settings=MetapathSettings,
    prepare=partial(prepare_on, TypedGraph, _plan),
    scorer=ContextScorer,
)
