"""TADW (Yang et al., "Network Representation Learning with Rich Text Information", IJCAI 2015).

With M as in MFDW, and T the node features, (n_nodes, features), it minimises

    ‖M − X(TH)ᵀ‖² + λ (‖X‖² + ‖H‖²)

X and TH are normalised separately, and concatenated into vectors of shape (n_nodes, dim).

>>> import networkx, nodeloom
>>> graph = networkx.barbell_graph(5, 0)
>>> networkx.set_node_attributes(graph, {node: f"topic{node // 5}" for node in graph}, "text")
>>> vectors = nodeloom.embed(graph, "tadw", dim=4).vectors
>>> bool(vectors[0] @ vectors[1] > vectors[0] @ vectors[9])
True
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nodeloom.models.base import Model, Training
from nodeloom.models.factorisation.settings import FactorisationSettings, trained_rows
from nodeloom.models.settings import auto
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.utils.devices import Device


class TadwSettings(FactorisationSettings):
    features: Annotated[int, Field(ge=2, le=2048)] = auto(
        "The most features to keep, by SVD, of the nodes' numbers and words. Auto: 200, or half "
        "the number of nodes if that is less."
    )

    def _n_features(self) -> int:
        return self.features

    def auto_values(self, network: Network) -> dict[str, object]:
        # With as many features as nodes, TH would be unconstrained.
        features = min(200, max(2, network.n_nodes // 2))
        # X already averages the neighbours' features, so further rounds would only blur it.
        smoothing = 0 if self.form == "paper" else 1
        return super().auto_values(network) | {"features": features, "smoothing": smoothing}


def _prepare(network: Network, settings: TadwSettings, device: Device) -> Training:
    from nodeloom.models.factorisation.features import FeatureExtractor
    from nodeloom.models.factorisation.model import FactorModel

    extractor = FeatureExtractor(network.nodes, settings.features, device.threads)
    return FactorModel(network, settings, device, extractor.transform).training(extractor.note)


def _has_features(nodes: Nodes, n_trained: int) -> NDArray[np.bool_]:
    from nodeloom.models.attributes import has_features

    return has_features(nodes, n_trained)


TADW = Model(
    name="tadw",
    title="TADW",
    summary="Learns from the nodes' numeric and text attributes as well as from their links.",
    network_kind="plain",
    settings=TadwSettings,
    prepare=_prepare,
    reads_attributes=True,
    has_features=_has_features,
    trained_rows=trained_rows,
)
