"""The settings that the triple models share."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.models.settings import IS_BASIC, PairSettings, auto, default, learning_rate_field
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats
from nodeloom.utils.settings import Setting

_MIN_SAMPLES = 2_000_000
# For ComplEx and RotatE. Pairs are (min, max).
_COMPLEX_SAMPLES, _COMPLEX_EPOCHS = 3_000_000, (12, 80)
_MAX_NODES_FOR_WIDE = 200_000
# In edges for each node.
_MAX_SPARSE_DENSITY = 8


class TripleSettings(PairSettings):
    # The auto values in which a model's paper differs from the improved form.
    paper: ClassVar[dict[str, object]] = {}
    legacy_defaults: ClassVar = {**PairSettings.legacy_defaults, "negative_nodes": "any"}
    weights_per_relation: ClassVar[bool] = True

    epochs: Annotated[int, Field(ge=1, le=10**6), IS_BASIC] = auto(
        "Times that as many edges are drawn as the network has. Auto: enough for two million "
        "samples, from 12 to 40."
    )
    loss: Literal["softmax", "hinge", "logistic"] = auto(
        "How an edge is set against its negatives. Auto: softmax, or the paper's."
    )
    margin: Annotated[float, Field(ge=0, le=100)] = auto(
        "The lead that an edge should have over its negatives; in the logistic loss, an offset to "
        "every score. Auto: 1 for the hinge, and else 0."
    )
    negatives: Annotated[int, Field(ge=1, le=1024)] = default(
        64, "Nodes pushed away at each end of an edge. Up to 256 edges share them."
    )
    negative_nodes: Literal["any", "unlinked"] = auto(
        "unlinked: a node is no negative for one that it has an edge with in the relation. Auto: "
        "any, or unlinked in the paper's form of PME, RotatE, TransR and EOE."
    )
    popularity: Annotated[float, Field(ge=0, le=2)] = auto(
        "Negatives are drawn by their degree in the relation to this power; 0 draws them "
        "uniformly. Auto: 0.75, or the paper's."
    )
    degree_term: Annotated[float, Field(ge=0, le=10)] = auto(
        "A link's score gains this times the log of each end's degree in the relation. Auto: the "
        "same as popularity, or none in the paper's form."
    )
    weights: Literal["draws", "ignore"] = auto(
        "draws: heavier edges are drawn more often. Auto: draws, or the paper's way."
    )
    regularisation: Annotated[float, Field(ge=0, le=10)] = auto(
        "The penalty on the squared length of an edge's ends. Auto: 0.25; in the paper's form "
        "none, or 0.03 in EOE and HEER."
    )
    learning_rate: float = learning_rate_field("3")

    @classmethod
    def describe(cls) -> list[Setting]:
        """List the settings: the model's, then the engine's and the common ones."""
        return sorted(super().describe(), key=lambda row: row.name in TripleSettings.model_fields)

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        # Each relation has a matrix, and each group of a batch has a copy and a gradient.
        matrices = self._matrix_size() * (2 * len(network.relation_names) + 48)
        key_bytes = 8 * (self.negative_nodes == "unlinked")
        per_arc = BytesPerArc(26 + key_bytes, 9 + key_bytes)
        return MemoryEstimate.of(network, per_arc, self.dim, self.dim, others=matrices)

    def _matrix_size(self) -> int:
        """Return the number of entries in a relation's matrix, or 0 if it has none."""
        return 0

    def auto_values(self, network: Network) -> dict[str, object]:
        paper = self.form == "paper"
        values = super().auto_values(network) | {
            "epochs": min(max(_MIN_SAMPLES // max(network.n_edges, 1), 12), 40),
            "loss": "softmax",
            "negative_nodes": "any",
            "popularity": 0.75,
            "weights": "draws",
            "regularisation": 0.25,
            "learning_rate": 3.0,
        }
        values |= self.paper if paper else {}
        popularity = values["popularity"] if self.popularity is None else self.popularity
        return values | {
            "margin": float((self.loss or values["loss"]) == "hinge"),
            "degree_term": 0.0 if paper else popularity,
        }


class ProjectionSettings(TripleSettings):
    """Settings of a model in which each relation has a projection matrix."""

    relation_dim: Annotated[int, Field(ge=2, le=4096, title="Relation dimension")] = auto(
        "Length of a vector in a relation's space. Auto: the dimension."
    )

    def initial_matrix(self, dim: int) -> Floats:
        """Return the identity, truncated or padded to (relation_dim, dim)."""
        return np.eye(self.relation_dim or dim, dim, dtype=np.float32)

    def _matrix_size(self) -> int:
        return (self.relation_dim or self.dim) * self.dim

    def auto_values(self, network: Network) -> dict[str, object]:
        values = super().auto_values(network)
        return values | {"relation_dim": self.dim or values["dim"]}


class ComplexSpaceSettings(TripleSettings):
    """Settings of a model whose vectors are complex, and whose relations multiply them."""

    dim: Annotated[int, Field(ge=2, le=4096, title="Dimension"), IS_BASIC] = auto(
        "Length of each exported vector: two numbers for each complex one. Auto: 256, or 128 "
        f"beyond {_MAX_NODES_FOR_WIDE:,} nodes."
    )
    epochs: Annotated[int, Field(ge=1, le=10**6), IS_BASIC] = auto(
        "Times that as many edges are drawn as the network has. Auto: enough for three million "
        "samples, from 12 to 80."
    )
    margin: Annotated[float, Field(ge=0, le=100)] = auto(
        "The lead that an edge should have over its negatives; in a logistic loss, an offset to "
        "every score. Auto: for the softmax log(nodes / negatives), so that the negatives stand "
        "for all nodes; 1 for the hinge, and in the paper's form of RotatE."
    )
    negatives: Annotated[int, Field(ge=2, le=1024)] = default(
        128, "Nodes pushed away at each end of an edge. Up to 256 edges share them."
    )
    self_negative: Annotated[bool, Field(title="Self-negative")] = auto(
        "One of a node's negatives is the node itself, which teaches the model to tell neighbours "
        f"from lookalikes. Auto: in a directed network with under {_MAX_SPARSE_DENSITY} edges for "
        "each node, but not in the paper's form."
    )
    regularisation: Annotated[float, Field(ge=0, le=10)] = auto(
        "The weight of the penalty. Auto: 0.25 / (edges for each node)^0.75, at most 0.15; in the "
        "paper's form, 0.03 for ComplEx and none for RotatE."
    )

    def auto_values(self, network: Network) -> dict[str, object]:
        n_nodes, n_edges = max(network.n_nodes, 1), max(network.n_edges, 1)
        density = max(n_edges / n_nodes, 2)
        values = super().auto_values(network) | {
            "dim": 256 if n_nodes <= _MAX_NODES_FOR_WIDE else 128,
            "epochs": int(np.clip(_COMPLEX_SAMPLES // n_edges, *_COMPLEX_EPOCHS)),
            "self_negative": network.directed and density < _MAX_SPARSE_DENSITY,
            "regularisation": round(0.25 / density**0.75, 4),
        }
        if (self.loss or values["loss"]) == "softmax":
            values["margin"] = round(math.log(max(n_nodes / self.negatives, 1)), 2)
        return values | (self.paper if self.form == "paper" else {})
