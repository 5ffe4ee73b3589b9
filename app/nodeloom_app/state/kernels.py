"""Loading and compiling the numba kernels in the background, so that Train need not wait."""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum, auto
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from nodeloom.utils.devices import gpu_driver_present
from nodeloom.warm_up import load_compiled, warm_up_default_model, warm_up_map, warm_up_training
from nodeloom_app.state.controller import Controller
from nodeloom_app.workers.helper import HelperError, HelperProcess
from nodeloom_app.workers.worker import Work

_LOADING = "Loading the training kernel"


class _Loaded(Enum):
    # The kernels of the default model and of the map.
    ESSENTIAL = auto()
    ALL = auto()


class KernelLoader(Controller):
    """Sets `ready` once the default model can train. Until then, `waiting_for` is the status text.

    On a first start, the other models' kernels follow later, with `loaded`. A run that needs one
    of them sooner compiles it on its own thread.
    """

    loaded = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.ready = threading.Event()
        self.waiting_for = _LOADING
        self._compilers = HelperProcess(), HelperProcess()

    def load(self) -> None:
        self._worker.start(_load(self._compilers), self._receive)

    def close(self) -> None:
        for compiler in self._compilers:
            compiler.close()

    def _receive(self, item: str | _Loaded) -> None:
        if isinstance(item, str):
            self.waiting_for = item
        else:
            self.ready.set()
        if item is _Loaded.ALL:
            self.loaded.emit()
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        super()._fail(error)
        self._receive(_Loaded.ALL)


def _load(compilers: tuple[HelperProcess, HelperProcess]) -> Work:
    """Load the kernels from numba's disk cache, which `compilers` fill first if need be.

    Yields status texts, and each `_Loaded` stage as it is reached.
    """
    if sys.platform == "linux" and _TORCH_PRELOADER not in sys.meta_path:
        sys.meta_path.insert(0, _TORCH_PRELOADER)
    # Opening the first file would otherwise wait for these.
    for module in ("nodeloom.readers.read", "nodeloom.readers.vectors.files"):
        import_module(module)
    yield _LOADING
    # The package before any submodule: numba's import breaks if two threads enter it that way.
    import_module("numba")
    if not (cached := load_compiled(warm_up_training)):
        yield "Compiling the training kernel, on this first start only"
        with ThreadPoolExecutor() as pool:
            list(pool.map(_compile, compilers, (warm_up_default_model, warm_up_map)))
        compilers[1].close()
        yield _LOADING
        warm_up_default_model()
        warm_up_map()
    if gpu_driver_present():
        yield "Loading torch, for the GPU"
        import_module("torch")
    # A full garbage collection over everything just imported would stall the window.
    gc.freeze()
    yield _Loaded.ESSENTIAL
    if not cached:
        _compile(compilers[0], warm_up_training)
        compilers[0].close()
        yield _LOADING
        warm_up_training()
    yield _Loaded.ALL


def _compile(compiler: HelperProcess, warm_up: Callable[[], None]) -> None:
    # If the helper fails, the kernels compile in this process, which only makes the window stutter.
    with suppress(HelperError):
        compiler.call(warm_up)


class _TorchPreloader(MetaPathFinder):
    """Opens torch's shared libraries without the GIL, just before torch is imported.

    The import would hold the GIL for a fifth of a second to do so. This is an import hook that
    finds nothing, because most windows never load torch.
    """

    has_run = False

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name != "torch" or self.has_run:
            return
        self.has_run = True
        if (torch := find_spec("torch")) and torch.origin:
            # A foreign call releases the GIL, which `CDLL(path)` does not. The order and flags are
            # those of torch, which also reports any failure.
            dlopen, folder = ctypes.CDLL(None).dlopen, Path(torch.origin).with_name("lib")
            dlopen.restype = ctypes.c_void_p
            if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
                dlopen(bytes(folder / "libtorch_python.so"), os.RTLD_NOW)


_TORCH_PRELOADER = _TorchPreloader()
