"""Filling numba's disk cache, so that no run has to wait for the compiler."""

import threading

import numpy as np


def warm_up_training() -> None:
    """Compile the CPU kernels, or load them from the cache, by training on a triangle."""
    from nodeloom.network.network import Edges, Network, Nodes
    from nodeloom.run import Run

    corners = np.arange(3, dtype=np.int32)
    nodes = Nodes(corners.astype(str).astype(object))
    run = Run(Network(nodes, Edges(corners, np.roll(corners, 1), np.ones(3))), device="cpu")
    next(run.train())
    run.embedding()


def load_compiled_training() -> bool:
    """Load the CPU kernels from the cache; return False, at once, if one would have to compile."""
    from numba.core import event

    class NotCachedError(Exception):
        pass

    class Veto(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            raise NotCachedError

        def on_end(self, _: object) -> None:
            """Let a compilation that was refused end."""

    try:
        with event.install_listener("numba:compile", Veto()):
            warm_up_training()
    except NotCachedError:
        return False
    return True


def warm_up_umap() -> None:
    """Compile UMAP, which has different kernels for small, middling and large inputs."""
    from tqdm import tqdm

    from nodeloom.projection.umap_layout import Effort, umap_layout

    # UMAP's hidden progress bar would make a semaphore, which leaks if this process is killed.
    tqdm.set_lock(threading.RLock())
    for n_points in (100, 1100, 1200, 4200):
        points = np.random.default_rng(0).random((n_points, 4), np.float32)
        umap_layout(
            points, points[:, :2], Effort(n_points, 22, untangle=n_points == 1100), threads=1
        )


if __name__ == "__main__":
    warm_up_training()
    warm_up_umap()
