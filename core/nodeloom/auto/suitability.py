"""The groups that lists of models show, and which of them suit a network. Loads no model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from nodeloom.models.base import Model
from nodeloom.models.registry import MODELS
from nodeloom.network.attributes import display_attributes
from nodeloom.network.network import Network
from nodeloom.network.schema import is_knowledge_graph


class Group(NamedTuple):
    """Models that were made for the same data. `first_choice` is the one to start with."""

    title: str
    first_choice: str
    suits: Callable[[Network], bool]


def has_labels(network: Network) -> bool:
    """Whether there are labels of two classes or more to learn from."""
    labels = network.nodes.labels
    return labels is not None and len(labels.classes.names) > 1


def has_attributes(network: Network) -> bool:
    """Whether the nodes have an attribute besides their class and their names."""
    nodes, labels = network.nodes, network.nodes.labels
    others = nodes.attributes.keys() - {labels and labels.attribute, *display_attributes(nodes)}
    return bool(others)


def has_types(network: Network) -> bool:
    """Whether edges join several node types, or have relations without being a knowledge graph."""
    has_node_types = len(network.nodes.type_names) > 1
    return network.kind == "typed" and (has_node_types or not is_knowledge_graph(network))


PLAIN = Group("Plain networks", "line", lambda network: network.kind == "plain")
ATTRIBUTES = Group("Words or numbers on nodes", "sgc", has_attributes)
LABELS = Group("Labels on some nodes", "stack", has_labels)
TYPED = Group("Node types and relations", "pme", has_types)
KNOWLEDGE = Group("Knowledge graphs", "complex", is_knowledge_graph)
HYPER = Group("Hypergraphs", "dhne", lambda network: network.kind == "hyper")
GROUPS = PLAIN, ATTRIBUTES, LABELS, TYPED, KNOWLEDGE, HYPER

_FOR_KNOWLEDGE_GRAPHS = "complex", "rotate", "transe", "transh", "transr"


def group_of(model: Model[Any]) -> Group:
    """Return a model's group. That of a plugin follows from what it declares."""
    if model.name in _FOR_KNOWLEDGE_GRAPHS:
        return KNOWLEDGE
    if model.supervised:
        return LABELS
    if model.reads_attributes:
        return ATTRIBUTES
    return {"plain": PLAIN, "typed": TYPED, "hyper": HYPER}[model.network_kind]


def grouped_models() -> dict[str, list[Model[Any]]]:
    """Return every model under the title of its group, with the group's first choice first."""
    return {
        group.title: sorted(
            (model for model in MODELS.values() if group_of(model) is group),
            key=lambda model: model.name != group.first_choice,
        )
        for group in GROUPS
    }


def suits(model: Model[Any], network: Network) -> bool:
    """Whether a model was made for such a network, and finds in it what it learns from."""
    return group_of(model).suits(network)


def starting_model(network: Network) -> Model[Any]:
    """Return the model to offer first: one for this kind of network that needs only its links."""
    group = next(group for group in (HYPER, TYPED, KNOWLEDGE, PLAIN) if group.suits(network))
    return grouped_models()[group.title][0]
