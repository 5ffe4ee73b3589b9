"""Loading and compiling in the background from launch, so that it is done before Train."""

import gc
from contextlib import suppress
from importlib import import_module

from nodeloom.training.devices import gpu_driver_present
from nodeloom.warm_up import warm_up_training, warm_up_umap
from nodeloom_app.workers.helper import Helper, HelperError
from nodeloom_app.workers.job import Work


def load_training(compiler: Helper) -> Work:
    """Have `compiler` fill the disk cache, load from it here, and yield True."""
    for module in ("nodeloom.api", "nodeloom.exporters.export", "numba"):
        import_module(module)
        yield False
    # Should the helper fail, the kernels compile here instead: less smoothly, but as well.
    with suppress(HelperError):
        compiler.call(warm_up_training)
    compiler.close()
    yield False
    warm_up_training()
    if gpu_driver_present():
        import_module("torch")
    # A full collection over all that was just imported would stall the window.
    gc.freeze()
    yield True


def load_umap(helper: Helper) -> Work:
    """Yield once `helper` can make a frame without compiling."""
    yield helper.call(warm_up_umap)
