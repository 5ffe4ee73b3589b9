"""Memory checks that refuse a run before the out-of-memory killer would end it."""

import ctypes
import platform
import sys
from bisect import bisect_right
from dataclasses import replace

from nodeloom.errors import TrainingError
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.utils.devices import Device, choose_device, free_gpu_bytes
from nodeloom.utils.memory import free_bytes
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, memory_size

_MIN_DIM = 2


def choose_fitting_device(network: Network, settings: Settings) -> Device:
    """Return the device that these resolved settings choose, or the CPU if its memory is short."""
    device = choose_device(settings.device, settings.threads or 1)
    if device.kind == "cpu":
        return device
    needed = settings.memory_estimate(network).gpu_peak(settings.dim)
    free = free_gpu_bytes(device.kind)
    if needed <= free:
        return device
    note = Note(
        "gpu-memory-short",
        f"This run needs about {memory_size(needed)} of GPU memory and {memory_size(free)} is "
        "free, so it trains on the CPU. A lower dimension needs less.",
    )
    return replace(choose_device("cpu", device.threads), notes=(note,))


def check_memory(network: Network, settings: Settings, device: Device) -> None:
    """Raise `TrainingError` if a run with these resolved settings needs more than is free."""

    def bytes_needed(dim: int) -> int:
        return (
            settings.model_copy(update={"dim": dim})
            .memory_estimate(network)
            .host_peak(device.kind == "cpu")
        )

    needed, free = bytes_needed(settings.dim), free_bytes()
    if needed <= free:
        return
    # Free memory fluctuates, so the advice leaves a margin.
    fitting = bisect_right(range(settings.dim), 0.9 * free, _MIN_DIM, key=bytes_needed) - 1
    cure = f"Lower the dimension to {fitting} or less"
    if fitting < _MIN_DIM:
        minimum = memory_size(bytes_needed(_MIN_DIM))
        cure = f"Even dimension {_MIN_DIM} needs {minimum}. Use a smaller network"
    raise TrainingError(
        f"Training {count(network.n_nodes, 'node')} at dimension {settings.dim} needs about "
        f"{memory_size(needed)} of memory, and {memory_size(free)} is free. "
        f"{cure}, or free some memory."
    )


def trim_heap() -> None:
    """Return freed memory to the system. glibc otherwise retains blocks of up to 32 MiB."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
