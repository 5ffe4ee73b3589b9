"""Filling numba's disk cache, so that no run has to wait for the compiler."""

import threading

import numpy as np


def warm_up_training() -> None:
    """Compile the CPU kernels, or load them from the cache, by training on a ring that grows."""
    from nodeloom.models.registry import MODELS
    from nodeloom.network.network import Edges, Network, Nodes
    from nodeloom.training import sparse_numba
    from nodeloom.training.devices import choose_device

    def ring(n_nodes: int) -> Network:
        corners = np.arange(n_nodes, dtype=np.int32)
        nodes = Nodes(corners.astype(str).astype(object))
        return Network(nodes, Edges(corners, np.roll(corners, 1), np.ones(n_nodes)))

    # node2vec and hierarchical softmax are branches within DeepWalk's kernels.
    for model in (MODELS[name] for name in ("line", "deepwalk", "pte", "metapath2vec")):
        settings = model.settings().resolved(ring(3))
        training = model.prepare(ring(3), settings, choose_device("cpu", 1))
        training.engine.advance(range(1), 1)
        training.snapshot().vectors(1)
        training.add_nodes(ring(4))
    sparse_numba.warm_up()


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
