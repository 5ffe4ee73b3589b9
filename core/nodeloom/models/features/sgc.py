"""SGC (Wu et al., "Simplifying Graph Convolutional Networks", ICML 2019).

With F the nodes' words and numbers, W the principal axes of F, and S = D̃^-½ (A + I) D̃^-½, the
vectors are the rows of Z at unit norm, (n_nodes, dim), after `hops` rounds of

    Z ← (1 − restart) S Z + restart FW,    from Z = FW

The paper takes two hops and no restarts. The improved form takes ten hops of personalised PageRank,
as APPNP does (Gasteiger et al., ICLR 2019). With no hops, the vectors are the features alone.

>>> import networkx, nodeloom
>>> graph = networkx.barbell_graph(5, 0)
>>> networkx.set_node_attributes(graph, {0: "cats", 1: "cats", 8: "dogs", 9: "dogs"}, "text")
>>> vectors = nodeloom.embed(graph, "sgc", dim=4).vectors
>>> bool(vectors[2] @ vectors[0] > vectors[2] @ vectors[9])
True
"""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nodeloom.models.base import Model, Training
from nodeloom.models.features.settings import FeatureSettings
from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.models.settings import IS_BASIC, auto, default
from nodeloom.network.attributes import tokenize
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils.devices import Device

_COUNTED_NODES = 100


class SgcSettings(FeatureSettings):
    hops: Annotated[int, Field(ge=0, le=100), IS_BASIC] = auto(
        "Rounds of averaging over neighbours. 0 gives the features alone, which suits a network "
        "whose links join unlike nodes. Auto: 10, or the paper's 2."
    )
    restart: Annotated[float, Field(ge=0, lt=1)] = auto(
        "The share of a node's own features that each round puts back, as in personalised "
        "PageRank. Auto: 0.1, or none in the paper's form."
    )
    words: Literal["tf-idf", "counts"] = default(
        "tf-idf", "tf-idf: rare words weigh more. counts: all weigh alike."
    )

    def auto_values(self, network: Network) -> dict[str, object]:
        hops, restart = (2, 0.0) if self.form == "paper" else (10, 0.1)
        return super().auto_values(network) | {"hops": hops, "restart": restart}

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        # A value and an index for each word, and three blocks of columns while propagating.
        stored = 2 * words_per_node(network.nodes)
        return MemoryEstimate.of(network, BytesPerArc(56, 8), 0, stored + self.dim + 96)


def words_per_node(nodes: Nodes) -> int:
    """Estimate the mean number of a node's non-zero features."""
    stride = len(nodes) // _COUNTED_NODES + 1
    texts = (text for column in nodes.attributes.values() for text in column[::stride])
    return 1 + sum(len(set(tokenize(text))) for text in texts) * stride // max(len(nodes), 1)


def _prepare(network: Network, settings: SgcSettings, device: Device) -> Training:
    from nodeloom.models.features.encoding import BalancedEncoder
    from nodeloom.models.features.model import FeatureModel, Smoothing

    encoder = BalancedEncoder(network.nodes, settings.words == "tf-idf")
    note = encoder.note("SGC", "LINE learns from the links alone.")
    return FeatureModel(
        encoder.encode_all(network.nodes),
        lambda grown: encoder.encode_all(grown.nodes, network.n_nodes),
        settings,
        device,
        curve="features" if settings.words == "tf-idf" else "word counts",
        smoothing=Smoothing(network, settings.hops, settings.restart) if settings.hops else None,
        # After hops, a classifier does better with the mean left in, which regularises it.
        centred=not settings.hops,
    ).training(note)


def _has_features(nodes: Nodes, n_trained: int) -> NDArray[np.bool_]:
    from nodeloom.models.attributes import has_features

    return has_features(nodes, n_trained)


SGC = Model(
    name="sgc",
    title="SGC",
    summary="Averages the nodes' words and numbers over their neighbours.",
    network_kind="plain",
    settings=SgcSettings,
    prepare=_prepare,
    reads_attributes=True,
    has_features=_has_features,
)
