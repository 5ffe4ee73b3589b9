"""The settings that MFDW, TADW and MMDW share."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.models.settings import IS_BASIC, PairSettings, auto, padded_dim
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils.arrays import Indices

# Rounds 9 to 16 gain little, so larger networks than this skip them.
_LARGE = 100_000


class FactorisationSettings(PairSettings):
    legacy_defaults: ClassVar = {**PairSettings.legacy_defaults, "row_scaling": "none"}

    rounds: Annotated[int, Field(ge=2, le=10_000), IS_BASIC] = auto(
        f"Times that every vector is updated. Auto: 16, and 8 past {_LARGE:,} nodes, or the "
        "paper's 10."
    )
    window: Annotated[int, Field(ge=1, le=100)] = auto(
        "Steps of the random walks that say which nodes are near. Auto: 40 / mean degree, from 2 "
        "to 8, or the paper's 2."
    )
    row_scaling: Literal["unit", "none"] = auto(
        "unit: every node's row of the matrix has the same length, so that tiny components and "
        "chains do not use up the dimensions. Auto: unit, or none in the paper's form."
    )
    regularisation: Annotated[float, Field(ge=1e-6, le=10)] = auto(
        "λ, the penalty on long vectors. Auto: 0.01, or 0.1 in the paper's form."
    )
    smoothing: Annotated[int, Field(ge=0, le=20)] = auto(
        "Rounds of averaging over the nodes within two steps, after training. Auto: 20 / mean "
        "degree, from 1 to 4, or 1 in TADW, and twice as many in MMDW where under a fifth of the "
        "nodes have a label; none in the paper's form."
    )

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        # X and Y, the probes for the loss and their product with M, four blocks of columns, and T.
        trained = 2 * self.dim + 32 + 4 * min(padded_dim(self.dim), 32) + self._n_features()
        return MemoryEstimate.of(network, BytesPerArc(32, 30), trained, self.dim)

    def _n_features(self) -> int:
        return 0

    def auto_values(self, network: Network) -> dict[str, object]:
        paper = self.form == "paper"
        # On a sparser network, walks must be longer to reach enough nodes.
        window = min(max(round(40 * network.n_nodes / max(2 * network.n_edges, 1)), 2), 8)
        return super().auto_values(network) | {
            "dim": 200 if paper else 128,
            "rounds": 10 if paper else 8 if network.n_nodes > _LARGE else 16,
            "window": 2 if paper else window,
            "row_scaling": "none" if paper else "unit",
            "regularisation": 0.1 if paper else 0.01,
            "smoothing": 0 if paper else window // 2,
        }


def trained_rows(edges: Edges, _: Categories, settings: FactorisationSettings) -> Indices | None:
    """The paper's form follows direction, so a sink's row of M, and with it its vector, is zero."""
    return edges.sources if edges.directed and settings.form == "paper" else None
