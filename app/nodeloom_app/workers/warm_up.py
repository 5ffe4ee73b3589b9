"""Loading and compiling in the background from launch, so that it is done before Train."""

import gc
from contextlib import suppress
from importlib import import_module

from nodeloom.training.devices import gpu_driver_present
from nodeloom.warm_up import load_compiled_training, warm_up_training, warm_up_umap
from nodeloom_app.workers.helper import Helper, HelperError
from nodeloom_app.workers.job import Work


def load_training(compiler: Helper) -> Work:
    """Load the kernels, after `compiler` has made any that are missing. Yield what is under way."""
    import_module("nodeloom.api")
    yield "Loading the training kernel"
    if not load_compiled_training():
        yield "Compiling the training kernel, on this first start only"
        # Should the helper fail, the kernels compile here instead: less smoothly, but as well.
        with suppress(HelperError):
            compiler.call(warm_up_training)
        compiler.close()
        yield "Loading the training kernel"
        warm_up_training()
    if gpu_driver_present():
        yield "Loading torch, for the GPU"
        import_module("torch")
    # A full collection over all that was just imported would stall the window.
    gc.freeze()
    yield None


def load_umap(helper: Helper) -> Work:
    """Yield once `helper` can make a frame without compiling."""
    yield helper.call(warm_up_umap)
