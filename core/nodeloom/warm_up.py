"""Filling numba's disk cache, so that no run has to wait for the compiler."""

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


def warm_up_umap() -> None:
    """Compile UMAP, which has different kernels for small, middling and large inputs."""
    from nodeloom.projection.umap_layout import umap_layout

    for n_points in (100, 1100, 4200):
        points = np.random.default_rng(0).random((n_points, 4), np.float32)
        umap_layout(points, points[:, :2], n_landmarks=n_points, n_epochs=22, threads=1)


if __name__ == "__main__":
    warm_up_training()
    warm_up_umap()
