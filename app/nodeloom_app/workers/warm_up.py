"""Loading and compiling in the background from launch, so that it is done before Train."""

import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum
from importlib import import_module

from nodeloom.projection.umap_layout import warm_up_umap
from nodeloom.training.devices import gpu_driver_present
from nodeloom.warm_up import load_compiled, warm_up_first, warm_up_map, warm_up_training
from nodeloom_app.workers.helper import Helper, HelperError
from nodeloom_app.workers.job import Work
from nodeloom_app.workers.torch_opener import open_torch_aside


class Loaded(Enum):
    """With the `FIRST` kernels, the default model trains and the map draws."""

    FIRST, ALL = range(2)


def load_training(compilers: tuple[Helper, Helper]) -> Work:
    """Load the kernels, after `compilers` have made any that are missing.

    Yield a text for what is under way, and each stage of `Loaded` as it is reached.
    """
    open_torch_aside()
    import_module("nodeloom.api")
    yield "Loading the training kernel"
    if not (cached := load_compiled(warm_up_training)):
        yield "Compiling the training kernel, on this first start only"
        with ThreadPoolExecutor() as pool:
            list(pool.map(_compile, compilers, (warm_up_first, warm_up_map)))
        compilers[1].close()
        yield "Loading the training kernel"
        warm_up_first()
        warm_up_map()
    if gpu_driver_present():
        yield "Loading torch, for the GPU"
        import_module("torch")
    # A full collection over all that was just imported would stall the window.
    gc.freeze()
    yield Loaded.FIRST
    if not cached:
        _compile(compilers[0], warm_up_training)
        compilers[0].close()
        yield "Loading the training kernel"
        warm_up_training()
    yield Loaded.ALL


def _compile(compiler: Helper, warm_up: Callable[[], None]) -> None:
    # Should the helper fail, the kernels compile here instead: less smoothly, but as well.
    with suppress(HelperError):
        compiler.call(warm_up)


def load_umap(helper: Helper) -> Work:
    """Yield once `helper` can make a frame without compiling."""
    yield helper.call(warm_up_umap)
