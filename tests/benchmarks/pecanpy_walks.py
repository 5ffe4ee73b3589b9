"""PecanPy, for `walks.py` to run in PecanPy's own environment: EDGES.csv OUT.npz P Q."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pecanpy import pecanpy

p, q = map(float, sys.argv[3:])
# The modes that PecanPy itself recommends for a sparse network without weights.
mode = pecanpy.FirstOrderUnweighted if p == q == 1 else pecanpy.SparseOTF
graph = mode(p=p, q=q, workers=2)
with tempfile.TemporaryDirectory() as scratch:
    headless = Path(scratch) / "edges.csv"
    headless.write_text(Path(sys.argv[1]).read_text().partition("\n")[2])
    graph.read_edg(str(headless), weighted=False, directed=False, delimiter=",")
started = time.perf_counter()
vectors = graph.embed(dim=128, num_walks=10, walk_length=80, window_size=10)
seconds = time.perf_counter() - started
np.savez(sys.argv[2], vectors=vectors[np.argsort(np.array(graph.nodes, int))], seconds=seconds)
