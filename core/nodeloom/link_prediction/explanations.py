"""Why a link is likely: the paths between its ends, or the hyperedges that its members share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from nodeloom.link_prediction.incidence import IncidenceIndex
from nodeloom.link_prediction.paths import MAX_LENGTH, Paths, matches
from nodeloom.link_prediction.rules import rules_of
from nodeloom.network.attributes import spoken_name
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.text import count

# The kinds of path in one explanation, and the paths or names shown of each.
_MAX_KINDS, _MAX_SHOWN = 3, 3
# A kind of path is left out if it weighs less than this fraction of the first.
_MIN_SHARE = 0.1
_MAX_MEMBERS_NAMED = 5
# Breaks ties between paths that no rule speaks for.
_MIN_CONFIDENCE = 1e-6


@dataclass(frozen=True, eq=False)
class Explanation:
    """The evidence for a link, as a few `reasons` in words and as the `paths` that they name.

    A path is its nodes from source to target, or the members of a shared hyperedge. `nodes` are
    all of those, without the ones that were asked about.
    """

    reasons: tuple[str, ...]
    paths: tuple[tuple[int, ...], ...]
    nodes: Indices

    @property
    def text(self) -> str:
        """The reasons on one line."""
        return "; ".join(self.reasons)

    @classmethod
    def of(
        cls, reasons: Iterable[str], paths: Sequence[Sequence[int]], asked: Sequence[int]
    ) -> Self:
        nodes = [node for node in dict.fromkeys(chain(*paths)) if node not in asked]
        return cls(tuple(reasons), tuple(map(tuple, paths)), np.array(nodes, np.int32))


class EdgeExplainer:
    """Finds the paths between two nodes by a bounded search from each of them.

    A path weighs 1 over the degrees of its inner nodes, as in resource allocation. In a directed or
    typed network it weighs the root of that, times the confidence of its rule.
    """

    def __init__(self, network: Network) -> None:
        self._network, self._rules = network, rules_of(network)
        self._name = partial(spoken_name, network.nodes)

    def explain(self, source: int, target: int, relation: int) -> Explanation:
        head = int(self._rules.index.step(source, target, relation, False))
        kinds: list[tuple[float, Paths]] = []
        for paths in self._paths_between(source, target, head):
            weights, bodies = self._weights(paths, head), self._rules.bodies(paths)
            _, which = np.unique(bodies, return_inverse=True)
            totals = np.bincount(which, weights)
            for kind in np.argsort(-totals, kind="stable")[:_MAX_KINDS]:
                rows = np.flatnonzero(which == kind)
                kinds.append((totals[kind], paths[rows[np.argsort(-weights[rows], kind="stable")]]))
        if not kinds:
            return Explanation.of(["no short path, so by the vectors alone"], [], [])
        kinds.sort(key=lambda kind: -kind[0])
        shown = [paths for total, paths in kinds[:_MAX_KINDS] if total >= _MIN_SHARE * kinds[0][0]]
        # Shorter paths are easier to read.
        shown.sort(key=lambda paths: len(paths.steps))
        named = [path for paths in shown for path in paths.nodes.T[: _n_shown(paths)].tolist()]
        return Explanation.of(map(self._describe, shown), named, [source, target])

    def _paths_between(self, source: int, target: int, head: int) -> list[Paths]:
        """List the paths of each length up to three, or else the shortest of up to six steps.

        The edge in question, whose step is `head`, is left out.
        """
        ends = (np.array([node], np.int32) for node in (source, target))
        away, back = map(self._rules.index.paths_from, ends)
        found: list[Paths] = []
        for length in range(1, 2 * MAX_LENGTH + 1):
            if length > MAX_LENGTH and found:
                break
            # The longer half starts at the end of lower degree, whose search is more complete.
            first = (length + (len(away[1]) <= len(back[1]))) // 2
            paths = self._join(away[first], back[length - first])
            if len(
                paths := paths[np.flatnonzero(paths.steps[0] != head)] if length == 1 else paths
            ):
                found.append(paths)
        return found

    def _join(self, away: Paths, back: Paths) -> Paths:
        """Continue each path of `away` along the reverse of each of `back` that it meets."""
        index = self._rules.index
        left, right = matches(away.nodes[-1], back.nodes[-1])
        away, back = away[left], back[right]
        reverse = index.reverse(back.nodes[:-1], back.nodes[1:], back.steps)
        nodes = np.vstack([away.nodes[:-1], back.nodes[::-1]])
        weights = 1 / index.degrees[nodes[1:-1]].prod(axis=0, dtype=np.float64)
        paths = Paths(nodes, np.vstack([away.steps, reverse[::-1]]), weights.astype(np.float32))
        is_simple = np.diff(np.sort(nodes, axis=0), axis=0).all(axis=0)
        return paths[np.flatnonzero(is_simple)]

    def _weights(self, paths: Paths, head: int) -> Floats:
        if not self._rules.informative or len(paths.steps) > MAX_LENGTH:
            return paths.weights
        weights: Floats = self._rules.confidences(paths, head) + np.float32(_MIN_CONFIDENCE)
        return weights * np.sqrt(paths.weights)

    def _describe(self, paths: Paths) -> str:
        """Put paths of one kind into words, without their ends. The heaviest come first."""
        network, steps = self._network, paths.steps[:, 0].tolist()
        relations = [network.relation_names[step // 2] for step in steps]
        against = [network.directed and step % 2 == 1 for step in steps]
        if len(steps) == 1:
            by = f" by {relations[0]}" * bool(network.relations)
            return "linked" + " the other way" * against[0] + by
        details = [self._spell(relations, against)] if self._rules.informative else []
        if len(steps) == 2:
            inner = _listed(list(map(self._name, paths.nodes[1, :_MAX_SHOWN])), len(paths))
            if relations[0] == relations[1] and against == [False, network.directed]:
                verb = "both link to" if network.directed else "both linked to"
                return f"both: {relations[0]} {inner}" if network.relations else f"{verb} {inner}"
        else:
            inner = ", then ".join(map(self._name, paths.nodes[1:-1, 0]))
            details += [f"1 of {len(paths):,} paths"] * (len(paths) > 1)
        return f"via {inner}" + f" ({'; '.join(details)})" * bool(details)

    def _spell(self, relations: list[str], against: list[bool]) -> str:
        """Write a path's steps, such as `parent →, ← brother`, or without relations `→ ←`."""
        if not self._network.directed:
            return ", ".join(relations)
        if not self._network.relations:
            return " ".join("←" if is_back else "→" for is_back in against)
        steps = zip(relations, against, strict=True)
        return ", ".join(f"← {name}" if is_back else f"{name} →" for name, is_back in steps)


def _n_shown(paths: Paths) -> int:
    return _MAX_SHOWN if len(paths.steps) == 2 else 1


def explain_member(incidence: IncidenceIndex, members: Indices, other: int) -> Explanation:
    """List the hyperedges that have `other` and any of the `members`, by falling Jaccard index."""
    sets, name = incidence.hyperedges, partial(spoken_name, incidence.network.nodes)
    rows, overlaps = incidence.overlapping(members)
    is_shared = np.isin(rows, incidence.containing(np.array([other]))) & (sets.weights[rows] > 0)
    rows, overlaps = rows[is_shared], overlaps[is_shared]
    if len(rows) == 0:
        return Explanation.of(["in no hyperedge with a member"], [], [])
    sizes = sets.offsets[rows + 1] - sets.offsets[rows]
    best = np.lexsort((-sets.weights[rows], -(overlaps + 1) / (len(members) + sizes - overlaps)))
    asked, shown, texts = [*members.tolist(), other], [], []
    for row in rows[best[:_MAX_SHOWN]]:
        shown.append(sets.members_of(row).tolist())
        named = sorted(shown[-1], key=lambda node: node not in asked)[:_MAX_MEMBERS_NAMED]
        n_more = len(shown[-1]) - len(named)
        texts.append(" + ".join(map(name, named)) + f" + {n_more:,} more" * (n_more > 0))
    texts[0] = f"shares {count(len(rows), 'hyperedge')}: {texts[0]}"
    return Explanation.of(texts, shown, asked)


def _listed(names: list[str], total: int) -> str:
    """Join the first names of a longer list.

    >>> _listed(["a"], 1), _listed(["a", "b"], 2), _listed(["a", "b"], 5)
    ('a', 'a and b', 'a, b and 3 more')
    """
    *rest, last = names + [f"{total - len(names):,} more"] * (total > len(names))
    return f"{', '.join(rest)} and {last}" if rest else last
