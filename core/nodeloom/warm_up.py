"""Filling numba's disk cache, so that no run has to wait for the compiler."""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nodeloom.measures.network_measures import measure_network
from nodeloom.models.base import TrainedModel, Training
from nodeloom.models.registry import MODELS
from nodeloom.models.scorers import CosineScorer, MeanPairScorer
from nodeloom.models.settings import Settings
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Nodes
from nodeloom.projection.refinement import warm_up_refinement
from nodeloom.projection.umap_layout import warm_up_umap
from nodeloom.utils.devices import choose_device
from nodeloom.utils.knn_graph import warm_up_knn_graph
from nodeloom.utils.progress import run_to_end


def warm_up_default_model() -> None:
    """Compile the default model's kernels, or load them from the cache."""
    _train_one_step("line")


def warm_up_map() -> None:
    """Compile or load the kernels that draw the map."""
    from nodeloom.drawing.raster_numba import warm_up_drawing

    warm_up_drawing()


def warm_up_layouts() -> None:
    """Compile UMAP in this process, and leave the kernels of the refined map in the cache."""
    warm_up_umap()
    warm_up_knn_graph()
    warm_up_refinement()


def warm_up_training() -> None:
    """Compile or load all of Nodeloom's own kernels."""
    warm_up_map()
    warm_up_knn_graph()
    warm_up_refinement()
    _warm_up_ranker()
    # node2vec and hierarchical softmax are branches within DeepWalk's kernels.
    for training in [_train_one_step(name) for name in ("line", "deepwalk", "pte", "metapath2vec")]:
        training.fold_in(_ring(4))
    _warm_up_heuristics()
    _warm_up_clusters()
    _warm_up_measures()
    _warm_up_filters()


def _warm_up_ranker() -> None:
    from nodeloom.link_prediction.features import EdgeFeatures, HyperedgeFeatures

    ring, vectors = _ring(3), np.eye(3, dtype=np.float32)
    nodes, trained = ring.links.ends[0], TrainedModel(ring, Settings(), vectors, {})
    query = EdgeFeatures(ring, vectors, CosineScorer(trained)).query(0, 0, False)
    query.features(nodes, query.model_scores(nodes))
    whole = Network(ring.nodes, sets := Hyperedges(np.array([0, 3]), nodes, np.ones(1)))
    scorer = MeanPairScorer(replace(trained, network=whole))
    HyperedgeFeatures(whole, scorer).of_sets(sets.offsets, nodes)


def _warm_up_heuristics() -> None:
    from nodeloom.link_prediction.heuristics import L3, PathGraph, PersonalisedPageRank

    for heuristic in (L3, PersonalisedPageRank):
        heuristic(PathGraph(_ring(3))).reach(0)


def _warm_up_clusters() -> None:
    from scipy.sparse import csr_array

    from nodeloom.projection.louvain import Graph, louvain

    louvain(Graph.of(csr_array(np.ones((2, 2), np.float32))), 1)


def _warm_up_measures() -> None:
    from nodeloom.measures.paths import PathFinder

    ring = _ring(3)
    for name in ("betweenness", "core"):
        run_to_end(measure_network(ring, name))
    PathFinder(ring).between(0, 1)


def _warm_up_filters() -> None:
    from nodeloom.filtering.reach_numba import warm_up_filters

    warm_up_filters()


def _train_one_step(name: str) -> Training:
    model, ring = MODELS[name], _ring(3)
    training = model.prepare(ring, model.settings().resolved(ring), choose_device("cpu", 1))
    training.engine.advance(range(1), 1)
    training.snapshot().vectors(1)
    return training


def _ring(n_nodes: int) -> Network:
    rows = np.arange(n_nodes, dtype=np.int32)
    nodes = Nodes(rows.astype(str).astype(object))
    return Network(nodes, Edges(rows, np.roll(rows, 1), np.ones(n_nodes)))


def load_compiled(warm_up: Callable[[], None]) -> bool:
    """Run `warm_up`, but stop and return False as soon as a kernel is not in the disk cache."""
    from numba.core import event

    loader = threading.current_thread()

    class NotCachedError(Exception):
        pass

    class Veto(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if threading.current_thread() is loader:
                raise NotCachedError

        def on_end(self, _: object) -> None:
            """Required by the interface. Only the start of a compilation matters."""

    try:
        with event.install_listener("numba:compile", Veto()):
            warm_up()
    except NotCachedError:
        return False
    return True


if __name__ == "__main__":
    warm_up_training()
    warm_up_umap()
