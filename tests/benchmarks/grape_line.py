"""GRAPE's first-order LINE, for `line.py` to run in GRAPE's own environment: EDGES.csv OUT.npz."""

import sys
import time

import numpy as np
from embiggen.embedders.ensmallen_embedders import FirstOrderLINEEnsmallen
from ensmallen import Graph

graph = Graph.from_csv(
    edge_path=sys.argv[1],
    sources_column="source",
    destinations_column="target",
    edge_list_separator=",",
    directed=False,
    verbose=False,
)
started = time.perf_counter()
(table,) = FirstOrderLINEEnsmallen(embedding_size=128).fit_transform(graph).get_all_node_embedding()
seconds = time.perf_counter() - started
np.savez(
    sys.argv[2], vectors=table.to_numpy()[np.argsort(table.index.astype(int))], seconds=seconds
)
