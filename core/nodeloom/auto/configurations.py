"""What a search tries: models and settings, by rules on the network, the most promising first."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from nodeloom.auto.leaderboard import Goal, workload
from nodeloom.auto.suitability import has_types, suits
from nodeloom.models.attributes import usable_attributes
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.network.schema import is_knowledge_graph
from nodeloom.runs.record import format_settings

# The stack holds several tables of (nodes, classes).
_MAX_CLASS_SCORES = 1 << 26
_MAX_WORKLOAD_FOR_FULL_STACK = 15_000


@dataclass(frozen=True)
class Configuration:
    """A model with settings. One that `refines` its model is tried only if that came close."""

    model: str
    settings: Mapping[str, object] = field(default_factory=dict)
    refines: bool = False

    @property
    def title(self) -> str:
        return ", ".join([MODELS[self.model].title, *format_settings(self.settings)])

    def with_settings(self, **settings: object) -> Self:
        return replace(self, settings={**self.settings, **settings})


def configurations(network: Network, goal: Goal, budget: float) -> list[Configuration]:
    """List what is worth trying. A later one has to prove itself better than an earlier one."""
    listed = _for_labels(network, budget) if goal == "classify" else _for_links(network)
    plugins = [name for name in MODELS if name not in MODELS.built_in]
    return listed + [Configuration(name) for name in plugins if suits(MODELS[name], network)]


def _for_labels(network: Network, budget: float) -> list[Configuration]:
    """The stack, which combines the others, and then each kind of evidence alone."""
    labels, listed = network.nodes.labels, []
    if labels and network.n_nodes * len(labels.classes.names) <= _MAX_CLASS_SCORES:
        # Half of its time goes to weighing, which no shorter schedule saves, but a lower dim does.
        is_hurried = workload(network, budget) > _MAX_WORKLOAD_FOR_FULL_STACK
        listed.append(Configuration("stack", {"dim": 32, "rounds": 4} if is_hurried else {}))
    if usable_attributes(network.nodes):
        listed += [Configuration("sgc"), Configuration("sgc", {"hops": 0})]
        listed.append(Configuration("sgc", {"hops": 0, "words": "counts"}, refines=True))
    if network.n_edges:
        listed += [Configuration("line"), Configuration("roles")]
        if network.kind != "plain":
            listed.append(Configuration("dhne" if network.kind == "hyper" else "pte"))
        listed.append(Configuration("line", {"smoothing": 0}, refines=True))
    return listed or [Configuration("line")]


def _for_links(network: Network) -> list[Configuration]:
    """The search adds the link ranker to whichever of these leads."""
    if network.kind == "hyper":
        names = ["dhne", "line", "mfdw"]
    elif has_types(network):
        names = ["pme", "line", *["complex"] * is_knowledge_graph(network)]
    elif is_knowledge_graph(network):
        names = ["complex", "rotate"]
    else:
        names = ["line", "mfdw", "complex" if network.directed else "pme"]
    if usable_attributes(network.nodes):
        names.append("tadw")
    return [Configuration(name) for name in names]
