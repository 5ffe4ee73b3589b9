"""Stacked generalisation (Wolpert, Neural Networks 1992) over links, roles, features and labels.

It trains MFDW, the roles model and, where nodes have attributes, SGC with and without hops. Simple
classifiers on each of these, and several kinds of label propagation, are the experts. With eₖ(i)
the class scores that expert k gives node i, the node's class probabilities are

    pᵢ = softmax(Σₖ wₖ eₖ(i))

The weights w are fitted to labels that the experts were not shown. So where links join like nodes,
propagation counts most, and where they do not, words or roles do. A vector holds pᵢ, or the node's
own label, in its last columns, and the weightiest part's vector in the others.

>>> import networkx, nodeloom, polars
>>> labels = polars.DataFrame({"id": ["0", "1", "2", "7", "8", "9"], "label": [*"aaabbb"]})
>>> network = nodeloom.read(networkx.barbell_graph(5, 0), labels)
>>> nodeloom.embed(network, "stack", dim=8).predict_labels()["3"][0]
'a'
"""

from nodeloom.models.base import Model, Training
from nodeloom.models.factorisation.settings import FactorisationSettings
from nodeloom.models.features.roles import RolesSettings
from nodeloom.models.features.sgc import SGC, SgcSettings
from nodeloom.models.memory import MemoryEstimate
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.utils.devices import Device

# Weighing holds about this many tables of (nodes, classes) at once.
_CLASS_TABLES = 8


class StackSettings(FactorisationSettings):
    """These go to MFDW. The other parts take the common ones, and their own defaults."""

    def training_labels(self, network: Network) -> Labels | None:
        return network.nodes.labels

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        links, labels = super().memory_estimate(network), network.nodes.labels
        has_attributes = bool(network.nodes.attributes.keys() - {labels and labels.attribute})
        # Weighing holds the vectors of all parts, and SGC gives two of them.
        kinds = [RolesSettings, *[SgcSettings] * 2 * has_attributes]
        others = [kind(dim=self.dim).memory_estimate(network) for kind in kinds]
        scores = 4 * _CLASS_TABLES * network.n_nodes * len(labels.classes.names if labels else ())
        return MemoryEstimate(
            links.device,
            links.device + max(part.setup for part in (links, *others)),
            scores + sum(part.output for part in (links, *others)),
        )


def _prepare(network: Network, settings: StackSettings, device: Device) -> Training:
    from nodeloom.models.stack.engine import StackEngine

    return StackEngine(network, settings, device).training()


STACK = Model(
    name="stack",
    title="Stack",
    summary="Weighs links, roles, words and nearby labels by how well each predicts known labels.",
    network_kind="plain",
    settings=StackSettings,
    prepare=_prepare,
    supervised=True,
    reads_attributes=True,
    structural=True,
    has_features=SGC.has_features,
)
