"""Timing a run and scoring its vectors."""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

# So that the benchmarks also run from a checkout that was never installed.
ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "core"), str(ROOT / "tests")]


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
    known, rest = np.array_split(np.random.default_rng(0).permutation(len(vectors)), 2)
    vectors, membership = normalize(vectors), membership[:, membership[known].any(axis=0)]
    classifier = OneVsRestClassifier(LogisticRegression(C=10, max_iter=1000))
    # On a machine with many cores, BLAS's threads make these small fits crawl.
    with threadpool_limits(1):
        scores = classifier.fit(vectors[known], membership[known]).decision_function(vectors[rest])
    truth = membership[rest]
    predicted = (-scores).argsort(axis=1).argsort(axis=1) < truth.sum(axis=1, keepdims=True)
    return [f1_score(truth, predicted, average=way, zero_division=0) for way in ("micro", "macro")]
