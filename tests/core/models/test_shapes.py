"""Every model's defaults find planted groups, whatever else the network holds.

`models/preprocessing.py` damps heavy weights for all models alike, before any engine sees them.
"""

from collections import defaultdict

import numpy as np
import pytest

from nodeloom import embed
from nodeloom.models.registry import MODELS
from shapes import N_PLANTED, SHAPES, accuracy, annotated, with_informative_weights

QUICK = "line", "mfdw"
# Planted groups all have the same roles.
GROUPING = [name for name in MODELS if name != "roles"]
pytestmark = pytest.mark.parametrize(
    "model",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in GROUPING],
)
# SGC only averages the nodes' hints, which alone give under 0.5.
FLOORS = defaultdict(lambda: 0.9, sgc=0.6)


def accuracy_of(model, network):
    # With few dimensions, a few hundred nodes can crowd the groups out as thousands do at 128.
    return accuracy(embed(annotated(network), model, dim=16, threads=1, device="cpu").vectors)


@pytest.mark.parametrize("shape", SHAPES)
def test_groups_are_found_under_every_shape(model, shape):
    assert accuracy_of(model, SHAPES[shape]()) > FLOORS[model]


@pytest.mark.parametrize(
    "weights", [(0.2, 5), (1.5, 50), (0.2, 10, 300)], ids=["ratings", "counts", "light leaves"]
)
def test_groups_are_found_where_only_the_weights_show_them(model, weights):
    assert accuracy_of(model, with_informative_weights(*weights)) > FLOORS[model]


def test_each_of_many_detached_pairs_has_a_place_of_its_own(model):
    if MODELS[model].reads_attributes:
        pytest.skip("the two nodes of a pair have different words")
    network = annotated(SHAPES["detached pairs"]())
    embedding = embed(network, model, dim=32, threads=1, device="cpu")
    points = embedding.vectors[N_PLANTED:]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    if model == "complex":
        # Its relation may be negative, which links unlike nodes. So it is judged by its score.
        ends, relation = (
            v.view(np.complex64) for v in (points, embedding.relation_vectors()["link"])
        )
        distances = -((ends * relation) @ ends.conj().T).real
    np.fill_diagonal(distances, np.inf)
    partners = np.arange(len(points)) ^ 1
    assert np.mean(distances.argmin(axis=1) == partners) > 0.9
