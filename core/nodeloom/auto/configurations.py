"""What a search tries: models and settings, by rules on the network, the most promising first."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from nodeloom.auto.leaderboard import Goal
from nodeloom.auto.suitability import has_types, suits
from nodeloom.models.registry import MODELS
from nodeloom.network.network import Network
from nodeloom.runs.record import format_settings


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


def configurations(network: Network, goal: Goal) -> list[Configuration]:
    """List what is worth trying. A later one has to prove itself better than an earlier one."""
    listed = _for_labels(network) if goal == "classify" else _for_links(network)
    plugins = [name for name in MODELS if name not in MODELS.built_in]
    listed = [one for one in listed if one.model in MODELS]
    return listed + [Configuration(name) for name in plugins if suits(MODELS[name], network)]


def _for_labels(network: Network) -> list[Configuration]:
    return [Configuration(name) for name in ("stack", "line", "mmdw", "roles")]


def _for_links(network: Network) -> list[Configuration]:
    if network.kind == "hyper":
        return [Configuration("dhne"), Configuration("line")]
    if has_types(network):
        return [Configuration("pme"), Configuration("complex"), Configuration("line")]
    if network.kind == "typed":
        return [Configuration("complex"), Configuration("rotate"), Configuration("pme")]
    return [Configuration("line"), Configuration("pme"), Configuration("mfdw")]
