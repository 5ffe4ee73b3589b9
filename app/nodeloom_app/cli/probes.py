"""The probes of `nodeloom doctor`. Each has its own process, as a broken library may abort it."""

import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from nodeloom.utils.devices import choose_device, gpu_driver_present, listed_gpu

_NVIDIA = "0x10de"


def load_libraries() -> dict[str, Any]:
    """Import the readers and writers. UMAP is left out, as importing it compiles for minutes."""
    from nodeloom.utils.memory import free_bytes

    for name in (
        "nodeloom.api",
        "nodeloom.readers.read",
        "jsonschema_rs",
        "pyarrow.parquet",
        "pyoxigraph",
        "python_calamine",
    ):
        import_module(name)
    return {"free_bytes": free_bytes()}


def start_qt(has_display: bool) -> dict[str, Any]:
    from PySide6.QtCore import qVersion
    from PySide6.QtWidgets import QApplication

    import_module("nodeloom_app.launch")
    app = QApplication(["nodeloom", *([] if has_display else ["-platform", "offscreen"])])
    return {"qt": qVersion(), "platform": app.platformName() if has_display else None}


def load_kernels() -> dict[str, Any]:
    from nodeloom.models.skipgram.sampling_numba import draw_nodes
    from nodeloom.warm_up import load_compiled, warm_up_training

    # numba keeps its cache beside the sources, or else in a folder for each source folder.
    cache = Path(draw_nodes.stats.cache_path)  # type: ignore[attr-defined]
    folder = cache.parents[2] if cache.name == "__pycache__" else cache.parent
    return {"folder": str(folder), "compiled": load_compiled(warm_up_training)}


def find_gpu() -> dict[str, Any]:
    """Choose the device as a run does, which includes testing it."""
    with warnings.catch_warnings(record=True) as warned:
        import torch

        device = choose_device("auto", 1)
    build = torch.version.cuda or torch.version.hip
    if device.kind != "cpu":
        return {"kind": device.kind, "name": device.title, "why_not": None}
    if device.notes and listed_gpu("auto"):
        return {"kind": None, "name": None, "why_not": device.notes[0]}
    warning = " ".join(str(item.message) for item in warned if "CUDA" in str(item.message))
    why = why_no_gpu(torch.__version__, build, gpu_driver_present(), _has_nvidia_card(), warning)
    return {"kind": None, "name": None, "why_not": why}


def why_no_gpu(
    torch: str, build: str | None, has_driver: bool, has_card: bool, warning: str
) -> str:
    """`build` is the version of CUDA or ROCm that torch was built for, and `warning` its own."""
    cure = (
        "The bundle's torch is fixed, so install Nodeloom with pip, beside a GPU build of torch."
        if hasattr(sys, "frozen")
        else "Install a build of torch that suits the GPU and its driver (see pytorch.org)."
    )
    if not has_driver:
        found = "There is an NVIDIA card, but no driver for it" if has_card else ""
        text = f"{found or 'No driver of an NVIDIA, AMD or Apple GPU was found'}."
        return text + f" Also, torch {torch} is for the CPU only." * (not build)
    if sys.platform == "darwin":
        return f"torch {torch} finds no Metal device. Update macOS, and use an arm64 Python."
    if not build:
        return f"There is a GPU driver, but torch {torch} is for the CPU only. {cure}"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES is {visible!r}, which hides every GPU. Unset it."
    cause = (
        f"It says: {warning}"
        if warning
        else "The driver may be older than it needs, or have no GPU."
    )
    return f"torch {torch}, built for CUDA or ROCm {build}, finds no GPU. {cause} {cure}"


def _has_nvidia_card() -> bool:
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    return any(vendor.read_text().strip() == _NVIDIA for vendor in vendors)
