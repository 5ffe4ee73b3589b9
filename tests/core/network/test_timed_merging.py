"""Undirected rows with times: a mirrored row counts once, and every other event counts."""

from collections import Counter

import numpy as np
import pytest

from nodeloom.network.links import Edges
from nodeloom.network.merge import merge_edges, weights_until


def expected_weights(rows, until):
    ways = Counter()
    for source, target, weight, time in rows:
        ways[source, target, time] += weight * (time <= until)
    totals = Counter()
    for low, high, time in {(min(a, b), max(a, b), time) for a, b, time in ways}:
        totals[low, high] += max(ways[low, high, time], ways[high, low, time])
    return totals


@pytest.mark.parametrize("seed", range(10))
def test_each_moment_adds_its_heavier_way(seed):
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(0, 6, (2, 60), np.int32)
    weights, times = rng.integers(1, 4, (2, 60)).astype(float)
    edges = merge_edges(Edges(sources, targets, weights, False, times=times), 6)[0]
    pairs = list(zip(np.minimum(*edges.ends), np.maximum(*edges.ends), strict=True))
    rows = list(zip(sources, targets, weights, times, strict=True))
    assert dict(zip(pairs, edges.weights, strict=True)) == expected_weights(rows, 3)
    so_far = weights_until(edges, 2) * (edges.times <= 2)
    assert dict(zip(pairs, so_far, strict=True)) == dict(expected_weights(rows, 2))
