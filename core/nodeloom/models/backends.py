"""Choosing the array backend of a device. Torch is imported only for a GPU."""

from nodeloom.training.backend import Backend, NumpyBackend
from nodeloom.utils.devices import Device


def choose_backend(device: Device) -> Backend:
    if device.kind == "cpu":
        return NumpyBackend(device.threads)
    from nodeloom.training.backend_torch import TorchBackend

    return TorchBackend(device.kind)
