"""Choosing where to train."""

import ctypes
import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from nodeloom.errors import SettingsError

DeviceChoice: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]


@dataclass(frozen=True)
class Device:
    """`kind` is torch's name for the device, `title` is for people, and `threads` for CPU work."""

    kind: str
    title: str
    threads: int
    notes: tuple[str, ...] = ()


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def gpu_driver_present() -> bool:
    """Say whether there can be a GPU, without the seconds that importing torch takes."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        # AMD's driver, which ROCm builds of torch present as "cuda".
        return Path("/dev/kfd").exists()
    return True


def free_gpu_bytes(kind: str) -> int:
    """Return how much more torch can take there, with what it holds but does not use."""
    import torch

    if kind == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    idle = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return torch.cuda.mem_get_info()[0] + idle


def choose_device(choice: DeviceChoice, threads: int) -> Device:
    """Return the device asked for; `auto` is a GPU where torch can use one, and else the CPU."""
    cpu_title = f"CPU, {threads} thread{'s' * (threads > 1)}"
    if choice == "cpu" or (choice == "auto" and not gpu_driver_present()):
        return Device("cpu", cpu_title, threads)

    import torch

    if choice != "mps" and torch.cuda.is_available():
        return Device("cuda", torch.cuda.get_device_name(), threads)
    if choice != "cuda" and torch.backends.mps.is_available():
        return Device("mps", "Apple GPU", threads)
    cure = "Install a build of torch that suits the GPU and its driver (see pytorch.org)"
    if choice != "auto":
        raise SettingsError(
            f"torch {torch.__version__} finds no {choice} device. {cure}, or set device to auto."
        )
    note = f"There is a GPU driver, but torch {torch.__version__} finds no GPU to use. {cure}."
    return Device("cpu", cpu_title, threads, (note,))
