"""HEER (Shi et al., "Easing Embedding Learning by Comprehensive Transcription of Heterogeneous
Information Networks", KDD 2018).

A link scores μᵣ·(u ∘ v): the relation's weights, applied to the element-wise product of its ends.
Training starts from LINE's vectors. While μ is all ones the score is u·v, which is first-order
LINE, so those are the run's own first epochs. The vectors are shaped (n_nodes, dim).
"""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import Field

from nodeloom.models.tuple_settings import TupleSettings
from nodeloom.models.tuples import Design, tuple_model
from nodeloom.network.network import Network
from nodeloom.training.geometry import Geometry


class HeerSettings(TupleSettings):
    paper: ClassVar[dict[str, object]] = {"loss": "logistic", "regularisation": 0.03}

    line_epochs: int | None = Field(
        default=None,
        ge=0,
        le=10**6,
        title="LINE epochs",
        description="The first epochs, in which the relations' weights stay at 1, as in "
        "first-order LINE. Auto: a fifth of the epochs.",
    )

    def _rules(self, network: Network) -> dict[str, object]:
        rules = super()._rules(network)
        return rules | {"line_epochs": (self.epochs or cast(int, rules["epochs"])) // 5}


def _weigh(vectors: Any, relation: Mapping[str, Any]) -> Any:
    return vectors * relation["weights"]


_GEOMETRY = Geometry("product", {"weights": np.ones}, carry=_weigh, carries="all")

HEER = tuple_model(
    "heer",
    "HEER",
    "Lets each relation weigh the dimensions of the vectors in its own way.",
    HeerSettings,
    lambda settings: Design(_GEOMETRY, still_epochs=settings.line_epochs or 0),
)
