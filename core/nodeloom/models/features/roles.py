"""Structural roles, after ReFeX (Henderson et al., "It's Who You Know", KDD 2011).

Each node is measured by its degree, its triangles and its clustering, and then, `depth` times, by
the mean and the sum of those measures over its neighbours. The vectors are the measures' principal
components, (n_nodes, dim), at unit norm. So hubs lie by hubs and leaves by leaves, however far
apart they are in the network.

The improved form first spreads each measure over soft bins, so that a linear classifier can pick
out a range of it, such as middling degrees.

>>> import networkx, nodeloom
>>> vectors = nodeloom.embed(networkx.barbell_graph(5, 3), "roles", dim=4).vectors
>>> bool(vectors[0] @ vectors[12] > 0.999 > vectors[0] @ vectors[4])
True
"""

from typing import Annotated

from pydantic import Field

from nodeloom.models.base import Model, Training
from nodeloom.models.features.settings import FeatureSettings
from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.models.settings import IS_BASIC, default
from nodeloom.network.network import Network
from nodeloom.utils.devices import Device


class RolesSettings(FeatureSettings):
    depth: Annotated[int, Field(ge=0, le=4), IS_BASIC] = default(
        2, "How many steps away the neighbours' measures still count. 0 takes a node's own only."
    )

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        # Two bins for each measure, each with a value and an index.
        n_measures = (3 + network.weighted + 2 * network.directed) * (2 ** (self.depth + 1) - 1)
        return MemoryEstimate.of(network, BytesPerArc(64, 0), 0, 4 * n_measures + self.dim)


def _prepare(network: Network, settings: RolesSettings, device: Device) -> Training:
    from nodeloom.models.features.model import FeatureModel
    from nodeloom.models.features.structure import StructureEncoder

    binned = settings.form == "improved"
    encoder = StructureEncoder(network, settings.depth, binned)
    return FeatureModel(
        encoder.features, encoder.encode_added, settings, device, curve="roles", centred=binned
    ).training(*encoder.notes)


ROLES = Model(
    name="roles",
    title="Roles",
    summary="Places nodes with like surroundings together, such as hubs or bridges, near or far.",
    network_kind="plain",
    settings=RolesSettings,
    prepare=_prepare,
    structural=True,
)
