"""For tests and benchmarks of models: a `Training` without a `Run`, and other helpers."""

from contextlib import contextmanager

import numpy as np

from nodeloom.models.registry import MODELS
from nodeloom.network.network import Hyperedges, Network, Nodes
from nodeloom.training.devices import choose_device
from nodeloom.training.loop import Loop


def prepared_model(network, model, threads=1, **settings):
    resolved = MODELS[model].settings.parse(settings).resolved(network)
    return MODELS[model].prepare(network, resolved, choose_device("cpu", threads))


def trained_model(network, model, **settings):
    training = prepared_model(network, model, **settings)
    list(Loop(training.engine, training.planned))
    return training


def hypergraph_of(sets):
    """Unlike a reader, keep the sets in the order given."""
    members, offsets = np.concatenate(sets, dtype=np.int32), np.cumsum([0, *map(len, sets)])
    nodes = Nodes(np.arange(members.max() + 1).astype(str).astype(object))
    return Network(nodes, Hyperedges(offsets, members, np.ones(len(sets))))


@contextmanager
def one_torch_thread():
    """Thousands of tiny operations crawl when torch's threads must share their cores."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
