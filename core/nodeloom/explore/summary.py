"""Enrichment analysis: the labels, types, values and words that set a selection apart."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from nodeloom.columns.collation import as_numbers
from nodeloom.exporters.columns import unicode_series
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import tokenize
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils.arrays import Indices, Texts, Weights
from nodeloom.utils.nearest import top_k
from nodeloom.utils.progress import Task

# Attributes are compared on this many nodes of each side at most. Labels and types are exact.
SAMPLE = 5000
# The family-wise error rate: how often a random selection may be given any trait.
_SIGNIFICANCE = 0.05
_MIN_ODDS_RATIO = 1.5
_MAX_TRAITS_PER_COLUMN = 5

TraitKind: TypeAlias = Literal["label", "type", "value", "word", "number"]


@dataclass(frozen=True)
class Trait:
    """A value that is enriched in the selection, or a numeric attribute that is shifted in it.

    `inside` and `outside` are the fractions of nodes with `value`, or the attribute's means.
    `evidence` is the test statistic: G, or the square of the Mann-Whitney z.
    """

    kind: TraitKind
    column: str
    value: str
    inside: float
    outside: float
    evidence: float

    @property
    def title(self) -> str:
        if self.kind == "number":
            return f"{self.value} {self.column}"
        value = f'"{self.value}"' if self.kind == "word" else self.value
        return f"{self.column}: {value}"

    @property
    def figures(self) -> list[str]:
        """`inside` and `outside`, written out."""
        write = _mean if self.kind == "number" else percent
        return [write(self.inside), write(self.outside)]


def percent(fraction: float) -> str:
    """Format a percentage, never rounding to 0% or 100%."""
    if 0 < fraction <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def _mean(mean: float) -> str:
    return f"{mean:,.0f}" if 100 <= abs(mean) < 1e7 else f"{mean:.3g}"


@dataclass(frozen=True)
class Summary:
    """`n_touching` edges or hyperedges have a member among the nodes, and `n_inside` have all.

    `by_chance` is the expected `n_inside / n_touching` under the configuration model.
    """

    n_nodes: int
    n_others: int
    degree: float
    degree_outside: float
    n_inside: int
    n_touching: int
    by_chance: float
    traits: tuple[Trait, ...]


def summarise(network: Network, rows: Indices, top: int = 12) -> Task[Summary]:
    """Compare distinct `rows` of the node table with all the others."""
    chosen = np.zeros(network.n_nodes, bool)
    chosen[rows] = True
    n_others, degree = network.n_nodes - len(rows), degrees(network)
    ends, all_ends = int(degree[rows].sum()), int(degree.sum())
    inside, sizes = network.links.count_members(chosen), network.links.sizes
    n_of_size = network.links.count_sizes()
    fraction, size = ends / max(all_ends, 1), np.arange(len(n_of_size))
    touching_by_chance = n_of_size @ (1 - (1 - fraction) ** size)
    yield
    traits = (yield from _traits(network, chosen)) if len(rows) and n_others else []
    return Summary(
        len(rows),
        n_others,
        ends / max(len(rows), 1),
        (all_ends - ends) / max(n_others, 1),
        int(np.count_nonzero((inside == sizes) & (inside > 0))),
        int(np.count_nonzero(inside)),
        float(n_of_size[1:] @ fraction ** size[1:] / touching_by_chance) if ends else 0.0,
        tuple(traits[:top]),
    )


def _traits(network: Network, chosen: NDArray[np.bool_]) -> Task[list[Trait]]:
    nodes, labels, found = network.nodes, network.nodes.labels, []
    sizes = int(chosen.sum()), int((~chosen).sum())
    columns: list[tuple[TraitKind, str, Categories, NDArray[np.bool_]]] = []
    if labels:
        columns.append(("label", labels.attribute, labels.classes, chosen[labels.nodes]))
    if nodes.types:
        columns.append(("type", "type", nodes.types, chosen))
    for kind, name, column, is_inside in columns:
        names, sides = column.names, (is_inside, ~is_inside)
        counts = [np.bincount(column.codes.compress(side), minlength=len(names)) for side in sides]
        found += _significant(_enriched(kind, name, names, counts, sizes), len(names))

    rng = np.random.default_rng(0)
    pools = [np.flatnonzero(side) for side in (chosen, ~chosen)]
    inside, outside = (rng.choice(pool, min(len(pool), SAMPLE), replace=False) for pool in pools)
    others, n_tested = [], 0
    for name, values in [*nodes.attributes.items(), ("id", nodes.ids)]:
        is_id = values is nodes.ids
        if is_id or not labels or name != labels.attribute:
            yield
            traits, n_values = _column_traits(name, values[inside], values[outside], is_id)
            others += traits
            n_tested += n_values
    return found + _significant(others, n_tested)


def _column_traits(
    name: str, inside: Texts, outside: Texts, is_id: bool
) -> tuple[list[Trait], int]:
    """Return the candidates among an attribute's values or words, and how many were tried."""
    sides = inside.tolist(), outside.tolist()
    counts = [Counter(filter(None, side)) for side in sides]
    distinct, n_given = {*counts[0], *counts[1]}, counts[0].total() + counts[1].total()
    kind: TraitKind = "value"
    numbers = as_numbers(unicode_series(np.r_[inside, outside])) if len(distinct) > 2 else None
    if numbers is not None:
        return [] if is_id else _shifted(name, *np.split(numbers, [len(inside)])), 1
    if is_id or 2 * len(distinct) > n_given:
        kind = "word"
        counts = [Counter(word for text in side for word in set(tokenize(text))) for side in sides]
    # In a column of flags, 0 says that a node lacks something.
    names = tuple(sorted(counts[0].keys() - ({"0"} if distinct == {"0", "1"} else set())))
    table = [np.array([side[value] for value in names], np.int64) for side in counts]
    return _enriched(kind, name, names, table, (len(inside), len(outside))), len(names)


def _enriched(
    kind: TraitKind,
    column: str,
    names: tuple[str, ...],
    counts: list[NDArray[np.int64]],
    sizes: tuple[int, int],
) -> list[Trait]:
    """Return the names that are most enriched inside the selection, by a G-test."""

    def likelihood(hits: NDArray[np.int64], size: int) -> Weights:
        log: Weights = xlogy(hits, hits / size) + xlogy(size - hits, 1 - hits / size)
        return log

    apart = likelihood(counts[0], sizes[0]) + likelihood(counts[1], sizes[1])
    evidence = 2 * (apart - likelihood(counts[0] + counts[1], sum(sizes)))
    inside, outside = counts[0] / sizes[0], counts[1] / sizes[1]
    enriched = inside * (1 - outside) > _MIN_ODDS_RATIO * outside * (1 - inside)
    places = np.flatnonzero(enriched & (counts[0] > 1))
    best = places[top_k(evidence[places], _MAX_TRAITS_PER_COLUMN)]
    figures = np.c_[inside, outside, evidence]
    return [Trait(kind, column, names[at], *figures[at].tolist()) for at in best]


def _shifted(column: str, inside: Weights, outside: Weights) -> list[Trait]:
    """Return a trait if the numbers inside are shifted, by a Mann-Whitney test."""
    n_selected = len(inside)
    inside, outside = (np.sort(side[np.isfinite(side)]) for side in (inside, outside))
    # The numbers of a few nodes say nothing of the selection as a whole.
    if len(inside) > max(1, n_selected / 2) and len(outside):
        below = np.searchsorted(outside, inside) + np.searchsorted(outside, inside, "right")
        wins, n_pairs = below.mean() / 2 / len(outside), len(inside) * len(outside)
        if max(wins, 1 - wins) > _MIN_ODDS_RATIO * min(wins, 1 - wins):
            evidence = (wins - 0.5) ** 2 * 12 * n_pairs / (len(inside) + len(outside) + 1)
            figures = map(float, (inside.mean(), outside.mean(), evidence))
            return [Trait("number", column, "higher" if wins > 0.5 else "lower", *figures)]
    return []


def _significant(traits: list[Trait], n_tested: int) -> list[Trait]:
    """Keep the traits that pass Bonferroni's correction, using the bound p ≤ exp(−G / 2)."""
    threshold = 2 * np.log(max(n_tested, 1) / _SIGNIFICANCE)
    passed = [trait for trait in traits if trait.evidence > threshold]
    return sorted(passed, key=lambda trait: -trait.evidence)
