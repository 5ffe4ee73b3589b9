"""The interaction function of a triple model. The same code trains in torch and scores in numpy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from nodeloom.training.backend import Array, matmul
from nodeloom.utils.arrays import Floats, Parameters

# One relation's parameters by name, each (..., rows, dim).
Relation: TypeAlias = Mapping[str, Array]
# Maps vectors, (..., nodes, dim), under a relation.
Transform: TypeAlias = Callable[[Array, Relation], Array]


@dataclass(frozen=True)
class Interaction:
    """Scores an edge from h to t as `measure(transform_head(project(h)), project(t))`.

    The measure is the negative squared distance, or the dot product. `initializers` map each
    relation parameter to f(dim). At those values the head transform must be the identity.
    `applies_to` says which edges get the head transform: those between two node types, those and
    all directed ones ("oriented"), or all.
    """

    measure: Literal["distance", "product"]
    initializers: Mapping[str, Callable[[int], Array]] = field(default_factory=dict)
    project: Transform | None = None
    transform_head: Transform | None = None
    applies_to: Literal["across types", "oriented", "all"] = "oriented"

    def transforms_within_type(self, directed: bool) -> bool:
        return self.applies_to == "all" or (self.applies_to == "oriented" and directed)

    def width(self, dim: int) -> int:
        """Return the larger of `dim` and the dimension of a relation's space."""
        return max([dim, *(max(np.shape(init(dim))) for init in self.initializers.values())])

    def relation(self, code: int, dim: int, trained: Parameters) -> dict[str, Floats]:
        """Return a relation's `trained` parameters, or the initial ones if it has none."""
        return {
            name: trained[name][code]
            if code < len(trained.get(name, ()))
            else np.atleast_2d(init(dim)).astype(np.float32)
            for name, init in self.initializers.items()
        }

    def relations(self, n_relations: int, dim: int, trained: Parameters) -> dict[str, Floats]:
        """Like `relation` for all of them, stacked to (n_relations, rows, dim)."""
        relations = [self.relation(code, dim, trained) for code in range(n_relations)]
        return {name: np.stack([one[name] for one in relations]) for name in self.initializers}


@dataclass(frozen=True)
class ModelSpec:
    """A model's interaction, and where its sampling and schedule differ from the defaults.

    The relations' parameters start at `start(n_relations, dim)`, or else at the interaction's
    initial values, and stay there for `frozen_epochs`. `both_ends` and `kept_end_only` go to the
    `Loss`.
    """

    interaction: Interaction
    both_ends: bool = True
    kept_end_only: bool = False
    within_type: bool = True
    relation_sampling: str = "edges"
    frozen_epochs: int = 0
    start: Callable[[int, int], Parameters] | None = None


def apply_matrix(vectors: Array, relation: Relation) -> Array:
    """Return Mv for each vector v, where M is the relation's matrix."""
    return matmul(vectors, relation["matrices"].mT)
