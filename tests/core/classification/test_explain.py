"""The evidence for a predicted label, and the table of predictions."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nodeloom
from labelling import abstracts, with_attributes, with_labels
from networks import planted
from nodeloom.classification.explain import explain_label
from nodeloom.classification.predict import predict_unlabelled
from nodeloom.errors import SettingsError
from nodeloom.utils.progress import run_to_end
from prepared import hypergraph_of

N, NODE = 120, 100
GROUPS = np.arange(N) % 3
NETWORK = with_attributes(
    with_labels(planted(N, 700, n_groups=3, inside=0.95), np.where(np.arange(N) < 90, GROUPS, -1)),
    name=[f"Paper{row}" for row in range(N)],
    text=abstracts(GROUPS, 0.6),
)


def reasons_of(network, model, node=NODE, label="class1", **settings):
    run = nodeloom.embed(network, model, dim=8, threads=1, device="cpu", **settings)
    return explain_label(network, run.vectors, run.provenance, node, label)


def test_labelled_neighbours_of_the_class_come_first_and_by_name():
    reasons, links = reasons_of(NETWORK, "mfdw"), NETWORK.links
    neighbours = {*links.targets[links.sources == NODE], *links.sources[links.targets == NODE]}
    assert len(reasons.nodes) == 3 and reasons.features == ()
    for row, name, similarity, linked in reasons.nodes:
        assert row in neighbours and linked and similarity > 0
        assert (row < 90, row % 3, name) == (True, 1, f"Paper{row}")
    assert reasons.text() == f"linked to {', '.join(node.name for node in reasons.nodes)}"


def test_the_words_are_the_nodes_own_words_of_that_class():
    features = reasons_of(NETWORK, "sgc", hops=0).features
    own = NETWORK.nodes.attributes["text"][NODE].split()
    assert len(features) == 3 and 0 < features[2].weight <= features[0].weight < 1
    assert all(name in own and 20 <= int(name[1:]) < 40 for name, _ in features)


def test_a_telling_column_is_named_with_its_value_and_a_copy_of_the_labels_is_not():
    ages = 20 + 30 * (GROUPS == 1) + np.arange(N) / 10
    network = with_attributes(NETWORK, text=["same"] * N, age=ages, copy=GROUPS)
    assert [name for name, _ in reasons_of(network, "sgc").features] == ["age = 60.0"]


def test_members_of_a_hyperedge_are_linked_and_other_components_are_no_evidence():
    network = with_labels(hypergraph_of([(0, 1, 2), (2, 3), (4, 5)]), [-1, 0, -1, 1, 0, -1])
    (only,) = explain_label(network, np.ones((6, 2), np.float32), None, 0, "class0").nodes
    assert (only.row, only.linked) == (1, True)
    with pytest.raises(SettingsError, match='No node has the label "other"'):
        explain_label(network, np.ones((6, 2), np.float32), None, 0, "other")


def test_predictions_are_written_with_names(tmp_path):
    predictions = run_to_end(predict_unlabelled(NETWORK, np.eye(3, dtype="f4")[GROUPS], None))
    assert (predictions.label(0), predictions.label(NODE)) == (None, "class1")
    assert run_to_end(predictions.write(NETWORK, tmp_path / "labels.csv")) == []
    table = pl.read_csv(tmp_path / "labels.csv")
    assert table.columns == ["id", "name", "predicted_label", "confidence"]
    assert (len(table), table.row(10)[:3]) == (30, (NODE, "Paper100", "class1"))


def test_an_edge_that_was_trained_on_by_its_absolute_weight_is_a_link():
    negated = replace(NETWORK, links=replace(NETWORK.links, weights=-NETWORK.links.weights))
    found = reasons_of(negated, "mfdw", negative_weights="absolute")
    assert found.nodes[0].linked and found == reasons_of(NETWORK, "mfdw")
