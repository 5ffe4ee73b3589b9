"""The table of all nodes' nearest, which a large network takes from the index."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import nodeloom
from networks import network_of
from nodeloom.explore import neighbours
from nodeloom.utils.progress import run_to_end


@pytest.mark.parametrize("top", [3, 500])
def test_the_index_gives_the_table_of_the_exact_search(monkeypatch, top):
    """Two components, and five isolated nodes, which have no rows."""
    rng = np.random.default_rng(0)
    pairs = np.r_[rng.integers(40, size=(200, 2)), rng.integers(40, 60, size=(100, 2))]
    project = nodeloom.Project(network_of(pairs, n_nodes=65))
    run = nodeloom.Run(project.network, dim=8, threads=1)
    list(run.train())
    project.add(run)
    queries = neighbours.Neighbourhoods(project.network, project.record())
    exact = run_to_end(queries.nearest(None, top))
    monkeypatch.setattr(neighbours, "MAX_EXACT_NODES", 10)
    monkeypatch.setattr(neighbours, "_MAX_INDEXED_TOP", 500)
    monkeypatch.setattr(queries, "_search", None)
    indexed = run_to_end(queries.nearest(None, top))
    assert indexed["node"].n_unique() == 60
    assert_frame_equal(indexed, exact, abs_tol=1e-5)
