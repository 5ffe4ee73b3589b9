"""What a search reports. The window imports this at start-up, so it needs nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from nodeloom.auto.suitability import has_labels
from nodeloom.network.network import Network
from nodeloom.utils.notes import Note

# What `--model` and `model=` call the search.
AUTO = "auto"
Goal: TypeAlias = Literal["classify", "links"]
GOAL_TITLES: dict[Goal, str] = {"classify": "Label nodes", "links": "Find links"}


def default_goal(network: Network) -> Goal:
    return "classify" if has_labels(network) else "links"


def default_budget(network: Network) -> float:
    """Return seconds: a minute, and another for each 100,000 nodes and edges, up to ten."""
    return 60.0 * min(1 + (network.n_nodes + network.n_edges) // 100_000, 10)


def workload(network: Network, budget: float) -> float:
    """Return the nodes and edges for each second of a budget."""
    return (network.n_nodes + network.n_edges) / budget


@dataclass(frozen=True)
class Entry:
    """One method's `value` on the validation data, from 0 to 1, with its standard `error`.

    A baseline has no `model`, and cannot win.
    """

    name: str
    value: float
    error: float
    seconds: float
    model: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Leaderboard:
    """The state of a search. `entries` are in falling order of the `metric`.

    `chosen` would be trained if the search ended now. It need not be the first entry, since a lead
    within the noise does not count. `validation` says in words what the values are measured on, and
    `activity` what is being tried. `seconds` of the `budget` are spent.
    """

    goal: Goal
    metric: str
    budget: float
    validation: str = ""
    entries: tuple[Entry, ...] = ()
    chosen: Entry | None = None
    activity: str = ""
    seconds: float = 0.0
    notes: tuple[Note, ...] = ()

    @property
    def fraction(self) -> float:
        return min(self.seconds / self.budget, 1)

    def format(self, entry: Entry) -> str:
        """Write an entry's figure with its standard error: in per cent for labels."""
        if self.goal == "classify":
            return f"{entry.value:.1%} ± {100 * entry.error:.1f}"
        return f"{entry.value:.3f} ± {entry.error:.3f}"

    def rows(self) -> list[dict[str, object]]:
        """Return a row for each entry, ready for JSON."""
        return [
            {
                "name": entry.name,
                "model": entry.model,
                "settings": dict(entry.settings),
                "metric": self.metric,
                "value": entry.value,
                "error": entry.error,
                "seconds": entry.seconds,
                "baseline": entry.model is None,
                "chosen": entry is self.chosen,
            }
            for entry in self.entries
        ]
