"""PyKEEN's TransE and TransR, for `typed.py` to run in PyKEEN's own environment: IN.npz OUT.npz."""

import sys
import time

import numpy as np
import torch
from pykeen.models import TransE, TransR
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

torch.set_num_threads(2)
with np.load(sys.argv[1]) as given:
    triples = torch.tensor(given["triples"], dtype=torch.int64)
    n_nodes, dim = int(given["n_nodes"]), int(given["dim"])


def trained(kind, rows, epochs, **sizes):
    factory = CoreTriplesFactory.create(rows, n_nodes, int(triples[:, 1].max()) + 1)
    model = kind(triples_factory=factory, embedding_dim=dim, random_seed=0, **sizes)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=0.01),
        automatic_memory_optimization=False,
    )
    started = time.perf_counter()
    loop.train(factory, num_epochs=epochs, batch_size=4096, use_tqdm=False, pin_memory=False)
    seconds = time.perf_counter() - started
    return model, seconds, epochs * len(rows) / seconds


transe, seconds, rate = trained(TransE, triples, 20)
# A part of an epoch shows its rate.
part = triples[torch.randperm(len(triples))[: 16 * 4096]]
*_, transr_rate = trained(TransR, part, 1, relation_dim=dim)
np.savez(
    sys.argv[2],
    vectors=transe.entity_representations[0]().detach(),
    translations=transe.relation_representations[0]().detach(),
    seconds=seconds,
    rate=rate,
    transr_rate=transr_rate,
)
