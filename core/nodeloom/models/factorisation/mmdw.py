"""MMDW (Tu et al., "Max-Margin DeepWalk", IJCAI 2016).

It minimises MFDW's objective plus that of a multi-class SVM on the labelled nodes,

    ‖M − XYᵀ‖² + λ (‖X‖² + ‖Y‖²) + ½‖W‖² + C Σᵢ maxⱼ ([j ≠ yᵢ] + wⱼ·xᵢ − w_yᵢ·xᵢ)

by alternating between them. With α the SVM's dual variables, each update of X also moves support
vector i along the biased gradient Σⱼ αᵢⱼ (w_yᵢ − wⱼ). The context vectors Y pass that on to the
unlabelled nodes. The vectors are the rows of X, (n_nodes, dim), at unit norm.

>>> import networkx, nodeloom, polars
>>> labels = polars.DataFrame({"id": ["0", "9"], "label": ["left", "right"]})
>>> network = nodeloom.read(networkx.barbell_graph(5, 0), labels)
>>> vectors = nodeloom.embed(network, "mmdw", dim=4).vectors
>>> bool(vectors[1] @ vectors[0] > vectors[1] @ vectors[9])
True
"""

import math
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from nodeloom.errors import TrainingError
from nodeloom.models.base import Model, Training
from nodeloom.models.factorisation.settings import FactorisationSettings, trained_rows
from nodeloom.models.settings import auto, default
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.utils.devices import Device
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

_SPARSE_SHARE = 0.2


class MmdwSettings(FactorisationSettings):
    bias: Annotated[float, Field(ge=0, le=2)] = auto(
        "How far a labelled node inside its margin is pushed towards its class, as a share of a "
        "typical vector's length. 0 gives MFDW's vectors. Auto: 2s² up to 0.5, where s is the "
        "share of nodes with a label, or 0.1 in the paper's form."
    )
    cost: Annotated[float, Field(ge=1e-4, le=1000, title="SVM cost")] = default(
        0.1, "The SVM's C. With a lower one, margins are wider and more nodes are pushed."
    )
    label_share: Annotated[float, Field(gt=0, le=1, title="Share of labels")] = default(
        1.0,
        "Trains on the labels of this random share of the labelled nodes, so that the map shows "
        "how the others fare.",
    )

    def training_labels(self, network: Network) -> Labels | None:
        labels = network.nodes.labels
        if labels is None or self.label_share == 1:
            return labels
        nodes = np.random.default_rng(self.seed).permutation(np.unique(labels.nodes))
        shown = nodes[: math.ceil(self.label_share * len(nodes))]
        return labels.subset(np.isin(labels.nodes, shown))

    def auto_values(self, network: Network) -> dict[str, object]:
        values = super().auto_values(network)
        if self.form == "paper":
            # Unsmoothed, a strong bias separates labelled nodes from the rest of their class.
            return values | {"bias": 0.1}
        labels = self.training_labels(network)
        share = len(np.unique(labels.nodes)) / network.n_nodes if labels else 0
        # A push reaches a labelled node's neighbours too. Where labels are sparse, those get little
        # of it, so a classifier would learn from vectors that are unlike the rest.
        values["bias"] = float(f"{min(2 * share**2, 0.5):.2g}")
        if share < _SPARSE_SHARE:
            # Few labels cannot pin down fine detail, and smoothing removes it.
            values["smoothing"] = 2 * cast(int, values["smoothing"])
        return values


def _prepare(network: Network, settings: MmdwSettings, device: Device) -> Training:
    from nodeloom.models.backends import choose_backend
    from nodeloom.models.factorisation.model import FactorModel
    from nodeloom.models.factorisation.svm import MaxMarginBias
    from nodeloom.models.labels import HOW_TO_LABEL, membership_matrix

    membership = membership_matrix(network.nodes)
    if membership.nnz == 0:
        raise TrainingError(
            f"MMDW learns from labels, and no node has one. {HOW_TO_LABEL} MFDW is the same model "
            "without labels."
        )
    backend, strength = choose_backend(device), settings.bias
    bias = MaxMarginBias(membership, settings.dim, settings.cost, strength, settings.seed, backend)
    notes = []
    if membership.indices.min() == membership.indices.max():
        text = "The labels are all of one class, so the SVM has nothing to tell apart."
        notes.append(Note("one-class", text))
    if bias.n_used < bias.n_labelled:
        classes = count(membership.shape[1], "class", "classes")
        text = f"With {classes}, a sample of {bias.n_used:,} labelled nodes is used."
        notes.append(Note("labels-sampled", text))
    return FactorModel(network, settings, device, bias=bias).training(*notes)


MMDW = Model(
    name="mmdw",
    title="MMDW",
    summary="Learns from the labels that some nodes have, so that the classes stand apart.",
    network_kind="plain",
    settings=MmdwSettings,
    prepare=_prepare,
    supervised=True,
    trained_rows=trained_rows,
)
