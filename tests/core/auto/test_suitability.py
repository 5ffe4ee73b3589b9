from dataclasses import replace

import numpy as np
import pytest

from labelling import abstracts, with_attributes, with_labels
from networks import network_of, planted, planted_pairs, planted_sets
from nodeloom.auto.configurations import configurations
from nodeloom.auto.suitability import grouped_models, starting_model, suits
from nodeloom.models.registry import MODELS
from nodeloom.network.nodes import Categories

PLAIN, HALVES = planted(40, 200), np.arange(40, dtype=np.int32) % 2
_directed = network_of(planted_pairs(40, 200), directed=True)
_relations = Categories(("r", "s"), np.arange(_directed.n_edges, dtype=np.int32) % 2)
TRIPLES = replace(_directed, links=replace(_directed.links, relations=_relations))
TWO_TYPES = replace(PLAIN, nodes=replace(PLAIN.nodes, types=Categories(("a", "b"), HALVES)))
KINDS = {"line": PLAIN, "pme": TWO_TYPES, "complex": TRIPLES, "dhne": planted_sets(60, 100, 2)}


def suited(network):
    return {name for name, model in MODELS.items() if suits(model, network)}


def test_every_model_is_in_one_group():
    listed = [model.name for models in grouped_models().values() for model in models]
    assert sorted(listed) == sorted(MODELS) and listed[0] == "line"


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_starts_on_its_own_model(name):
    assert starting_model(KINDS[name]).name == name
    assert suited(KINDS[name]) & set(KINDS) == {name}


def test_labels_and_words_add_the_models_that_read_them():
    assert "mmdw" in (added := suited(with_labels(PLAIN, HALVES)) - suited(PLAIN))
    assert "sgc" not in added
    assert suited(with_attributes(PLAIN, text=abstracts(HALVES))) - suited(PLAIN) == {"sgc", "tadw"}
    assert suited(with_attributes(PLAIN, name=[f"Ann {n}" for n in range(40)])) == suited(PLAIN)


@pytest.mark.parametrize("goal", ["classify", "links"])
@pytest.mark.parametrize("network", KINDS.values(), ids=KINDS)
def test_configurations_are_valid_and_distinct(network, goal):
    network = with_attributes(network, text=abstracts(np.arange(network.n_nodes) % 2))
    listed = configurations(network, goal, 60)
    for configuration in listed:
        MODELS[configuration.model].settings.parse(configuration.settings)
    assert len({one.title for one in listed}) == len(listed) > 1 and not listed[0].refines
