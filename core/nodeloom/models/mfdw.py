"""MFDW: DeepWalk as a matrix factorisation (Yang et al., IJCAI 2015; Tu et al., IJCAI 2016).

With P the row-normalised adjacency matrix and M = (P + ... + Pʷ) / w, it minimises

    ‖M − XYᵀ‖² + λ (‖X‖² + ‖Y‖²)

and the vectors are the rows of X, shaped (n_nodes, dim), at unit length.
"""

from nodeloom.models.base import Model, Training
from nodeloom.models.factor_settings import FactorSettings
from nodeloom.network.network import Network
from nodeloom.training.devices import Device


def _prepare(network: Network, settings: FactorSettings, device: Device) -> Training:
    from nodeloom.models.factors import Factors, Parts
    from nodeloom.training.backend import choose_backend

    return Factors(network, settings, choose_backend(device), Parts()).training()


MFDW = Model(
    name="mfdw",
    title="MFDW",
    summary="Factorises the matrix of short random walks, with no sampling and no learning rate.",
    takes="plain",
    settings=FactorSettings,
    prepare=_prepare,
)
