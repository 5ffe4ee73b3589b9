"""ComplEx and RotatE, in which a node is a vector of complex numbers and a relation multiplies it.

    ComplEx (Trouillon et al., ICML 2016)   s = Re⟨h ∘ r, t̄⟩
    RotatE (Sun et al., ICLR 2019)          s = −½‖h ∘ r − t‖², with |rᵢ| = 1

Unlike a translation, a product can express symmetric, antisymmetric and inverse relations. Vectors
are (n_nodes, dim), with real and imaginary parts in turn. An undirected edge within one node type
has no orientation: ComplEx uses only the real part of r for it, and RotatE does not rotate.

>>> import networkx, nodeloom
>>> embedding = nodeloom.embed(networkx.cycle_graph(6, networkx.DiGraph), "rotate", dim=4, epochs=9)
>>> np.abs(embedding.relation_vectors()["link"].view(np.complex64)).round(3).tolist()
[1.0, 1.0]
"""

from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from nodeloom.models.base import TrainedModel
from nodeloom.models.settings import auto, default
from nodeloom.models.triples.complex_scorer import ComplexScorer, multipliers
from nodeloom.models.triples.data import as_triples
from nodeloom.models.triples.interaction import Interaction, ModelSpec
from nodeloom.models.triples.model import triple_model
from nodeloom.models.triples.settings import ComplexSpaceSettings
from nodeloom.network.network import Network
from nodeloom.training.backend import as_real
from nodeloom.utils.arrays import Floats, Parameters


class ComplexSettings(ComplexSpaceSettings):
    paper: ClassVar = {
        "loss": "logistic",
        "popularity": 0.0,
        "weights": "ignore",
        "self_negative": False,
        "penalty": "l2",
        "regularisation": 0.03,
    }

    penalty: Literal["dura", "n3", "l2"] = auto(
        "dura: the squared length of each end, before and after the relation multiplies it. n3: "
        "the cubed moduli of the ends and the relation. l2: their squares. Auto: dura, or the "
        "paper's l2."
    )
    reciprocals: Annotated[bool, Field(title="Reciprocal relations")] = default(
        False, "Each relation has a second vector, which is trained to find heads from tails."
    )

    def auto_values(self, network: Network) -> dict[str, object]:
        return {"penalty": "dura"} | super().auto_values(network)


class RotateSettings(ComplexSpaceSettings):
    paper: ClassVar = {
        "loss": "adversarial",
        "margin": 1.0,
        "negative_nodes": "unlinked",
        "popularity": 0.0,
        "weights": "ignore",
        "self_negative": False,
        "regularisation": 0.0,
    }

    # Adds the loss of RotatE's paper to the inherited choices.
    loss: Literal["softmax", "hinge", "logistic", "adversarial"] = auto(  # type: ignore[assignment]
        "How an edge is set against its negatives. adversarial is logistic, with more weight on "
        "the likelier negatives. Auto: softmax, or the paper's adversarial."
    )


def _ones(n_rows: int, dim: int) -> Floats:
    """Return rows of the complex number 1, which changes nothing that it multiplies."""
    return np.tile(1 - np.arange(dim, dtype=np.float32) % 2, (n_rows, 1))


def _random_rotations(n_rows: int, n_relations: int, dim: int) -> Parameters:
    """Start each relation at angles that are mostly small, with a few up to half a turn.

    Small angles keep linked nodes alike. A symmetric relation also needs half turns, to tell a
    neighbour from a neighbour's neighbour, and training rarely gets there from zero. The angles
    do not depend on the seed, so that a warm start from an earlier run meets the same ones.
    """
    draws = np.random.default_rng(0).uniform(-1, 1, (n_relations, 1, (dim + 1) // 2))
    rotations = as_real(np.exp(1j * np.pi * draws * np.abs(draws)), dim)
    return {"relations": rotations.repeat(n_rows, axis=1)}


def _spec(settings: ComplexSpaceSettings) -> ModelSpec:
    is_complex = isinstance(settings, ComplexSettings)
    n_rows = 2 if isinstance(settings, ComplexSettings) and settings.reciprocals else 1
    initializers = {"relations": partial(_ones, n_rows)}
    interaction = Interaction("product" if is_complex else "distance", initializers)
    return ModelSpec(interaction, start=partial(_random_rotations, n_rows))


def _effective(trained: TrainedModel, interaction: Interaction) -> Parameters:
    """Give rotations modulus 1, and a relation without an oriented edge its symmetric form."""
    network, dim = trained.network, trained.vectors.shape[1]
    n_relations, (triples, _) = len(network.relation_names), as_triples(network)
    oriented, symmetric = multipliers(interaction, n_relations, dim, trained.parameters)
    is_oriented = triples.directed | (
        triples.types[triples.sources] != triples.types[triples.targets]
    )
    has_oriented = np.bincount(triples.relations[is_oriented], minlength=n_relations) > 0
    return {"relations": as_real(np.where(has_oriented[:, None, None], oriented, symmetric), dim)}


COMPLEX = triple_model(
    "complex",
    "ComplEx",
    "Makes each relation a product of complex numbers. The first choice for knowledge graphs.",
    ComplexSettings,
    _spec,
    ComplexScorer,
    _effective,
)
ROTATE = triple_model(
    "rotate",
    "RotatE",
    "Makes each relation a rotation that turns a link's source into its target.",
    RotateSettings,
    _spec,
    ComplexScorer,
    _effective,
)
