"""Timing a run and scoring its vectors."""

import re
import sys
import time
from pathlib import Path

import numpy as np

# So that the benchmarks also run from a checkout that was never installed.
ROOT = Path(__file__).resolve().parents[2]
SOURCES = [str(ROOT / each) for each in ("core", "app", "resources", "tests")]
sys.path[:0] = SOURCES


def timed_run(network, **settings):
    """Return the vectors, the seconds from network to vectors, and the last progress record."""
    from nodeloom import Run

    started = time.perf_counter()
    run = Run(network, **settings)
    *_, last = run.train()
    vectors = run.embedding().vectors
    return vectors, time.perf_counter() - started, last


def f1_scores(vectors, membership):
    """Micro- and macro-F1 with half of the nodes known; a node is told how many labels it has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    known, rest = np.array_split(np.random.default_rng(0).permutation(len(vectors)), 2)
    vectors, membership = normalize(vectors), membership[:, membership[known].any(axis=0)]
    classifier = OneVsRestClassifier(LogisticRegression(C=10, max_iter=1000))
    # On a machine with many cores, BLAS's threads make these small fits crawl.
    with threadpool_limits(1):
        scores = classifier.fit(vectors[known], membership[known]).decision_function(vectors[rest])
    truth = membership[rest]
    predicted = (-scores).argsort(axis=1).argsort(axis=1) < truth.sum(axis=1, keepdims=True)
    return [f1_score(truth, predicted, average=way, zero_division=0) for way in ("micro", "macro")]


def vector_quality(name, vectors):
    """Micro-F1 on a public input. On a planted one, the share of 2,000 nodes whose nearest among
    20,000 is of their own group; these are the last, which have no labels."""
    import inputs
    from networks import labelled

    if not inputs.is_planted(name):
        return f1_scores(vectors, labelled(inputs.DATA / name)[1])[0]
    points = np.array(vectors[-min(20_000, len(vectors) * 9 // 10) :], np.float32)
    if points.shape[1] > 2:
        points /= np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    nearness = points[:2000] @ points.T - (points**2).sum(axis=1) / 2
    np.fill_diagonal(nearness, -np.inf)
    return float(np.mean((nearness.argmax(axis=1) - np.arange(len(nearness))) % 20 == 0))


def mebibytes(name, status=None):
    """Read a figure of memory from a process's status, or else from this one's."""
    status = status or Path("/proc/self/status").read_text()
    return int(re.search(rf"{name}:\s+(\d+)", status)[1]) / 1024
