"""Naming clusters by what sets them apart: a class, words, or else their best-known members."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom

from nodeloom.network.attributes import display_attributes, display_name
from nodeloom.network.links import Edges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.projection.cluster_words import REMARK, Vocabulary, are_alike
from nodeloom.projection.layout import sample_order
from nodeloom.utils.arrays import Floats, Indices, Offsets

# The family-wise error rate of naming a cluster after a class that is not its majority.
_SIGNIFICANCE = 0.05
# A class that is about as common in the whole network does not set a cluster apart.
_MIN_EXCESS = 0.1
# Nodes of a type this rare, such as the relations in a hypergraph, are hubs of every cluster.
_RARE_TYPE = 0.02
# A word in this share of all names, such as "Airport", is left out of each.
_COMMON_WORD = 0.15
# A member with a shorter name stands in for the best-known only with this share of its links.
_MIN_FAME = 0.25
_MAX_LETTERS, _N_HUBS, _N_PROBES = 32, 6, 1000


class ClusterNamer:
    """Holds what the names at all levels share. `positions` are the nodes' places on the map."""

    def __init__(self, network: Network, positions: Floats) -> None:
        nodes, links = network.nodes, network.links
        self._nodes, self._links, self._positions = nodes, links, positions
        self._degrees = links.sum_at_nodes((~links.is_loop).astype(np.float64), len(nodes))
        self._is_linked = (self._degrees > 0) | (network.n_edges == 0)
        # A member of higher standing names its cluster first, whatever its links.
        self._standing = np.zeros(len(nodes))
        for attribute in display_attributes(nodes)[:1]:
            self._standing += 2 * nodes.attributes[attribute].astype(bool)
        type_sizes = np.bincount(nodes.type_codes)
        self._standing[(type_sizes < _RARE_TYPE * len(nodes))[nodes.type_codes]] = -2
        probes = [display_name(nodes, node) for node in sample_order(len(nodes))[:_N_PROBES]]
        self._has_names = not all(map(str.isdecimal, probes))
        words = Counter(word for name in probes for word in set(_words(name)))
        self._common = {word for word, n in words.items() if n > max(_COMMON_WORD * len(probes), 9)}
        self._vocabulary = Vocabulary.of(nodes, self._common)
        self._titles = class_titles(nodes.labels.classes.names if nodes.labels else ())

    def names(self, codes: Indices, given: Mapping[int, str]) -> tuple[str, ...]:
        """Return a different name for each cluster. Those that are `given` stay.

        A cluster with a given name still reserves its automatic one, so that no other changes.
        """
        classes = self._classes(codes)
        words = self._vocabulary.distinctive(codes, _MAX_LETTERS, self._has_names)
        titles = {code: self._titles[name] for code, name in classes.items()}
        n_of_title, names = Counter(titles.values()), []
        owners = {name: code for code, name in given.items()}
        is_linked = np.bincount(codes + 1, self._is_linked)[1:] > 0
        members = np.lexsort((-self._fame(codes, classes), codes))
        ends = np.bincount(codes + 1).cumsum().tolist()
        for code, start in enumerate(ends[:-1]):
            hubs = members[start : ends[code + 1]][: 8 * _N_HUBS].tolist()
            title = titles.get(code, "" if is_linked[code] else "unlinked")
            options = self._options(title, n_of_title[title] > 1, words.get(code, []), hubs)
            name = next(option for option in options if owners.setdefault(option, code) == code)
            names.append(given.get(code, name))
        return tuple(names)

    def _classes(self, codes: Indices) -> dict[int, str]:
        labels = self._nodes.labels
        if not (labels and (labels := labels.subset(codes[labels.nodes] >= 0))):
            return {}
        return _majorities(codes, self._positions, labels.nodes, labels.classes)

    def _fame(self, codes: Indices, classes: Mapping[int, str]) -> NDArray[np.float64]:
        """Score how well each node stands for its cluster: by links from inside, then by all.

        A node of another class than the cluster's comes after the rest.
        """
        links, inside = self._links, self._degrees
        if isinstance(links, Edges):
            is_inside = (codes[links.sources] == codes[links.targets]) & ~links.is_loop
            # An index that links to all is not therefore well known.
            ends = (links.targets,) if links.directed else links.ends
            inside = np.bincount(np.concatenate([end[is_inside] for end in ends]), None, len(codes))
        fame = inside + self._degrees / (self._degrees.max() + 1)
        standing = self._standing.copy()
        if labels := self._nodes.labels:
            code_of = {name: code for code, name in enumerate(labels.classes.names)}
            class_of = np.full(codes.max() + 2, -1)
            class_of[list(classes)] = [code_of[name] for name in classes.values()]
            expected = class_of[codes[labels.nodes]]
            standing[labels.nodes[expected >= 0]] -= 1
            standing[labels.nodes[expected == labels.classes.codes]] += 1
        scores: NDArray[np.float64] = standing + fame / (fame.max() + 1)
        return scores

    def _options(
        self, title: str, is_shared: bool, words: list[str], hubs: list[int]
    ) -> Iterator[str]:
        """Yield names, the best first. Clusters that share a class each need a detail."""
        if title and not is_shared:
            yield title
        elif words:
            yield f"{title} · {words[0]}" if title else ", ".join(words)
        stem = title or ", ".join(words[:1])

        def after(members: list[int]) -> str:
            if stem:
                return f"{stem} · {self._members(members, max(_MAX_LETTERS - len(stem), 20), 1)}"
            return self._members(members, _MAX_LETTERS, 2)

        yield from (after(hubs[first:][:_N_HUBS]) for first in range(len(hubs)))
        yield from (f"{after(hubs)} {number}" for number in count(2))

    def _members(self, hubs: list[int], max_letters: int, n_names: int) -> str:
        """List the best-known members whose names fit, or else their ids after their type."""
        nodes, chosen = self._nodes, list[str]()
        names = [display_name(nodes, hub) for hub in hubs]
        worded = {
            hub: [word for word in _words(name) if word not in self._common] or _words(name)
            for hub, name in zip(hubs, names, strict=True)
            if not name.isdecimal() and _words(name)
        }
        if worded:
            best = next(iter(worded))
            for hub, words in worded.items():
                name = " ".join(words)
                fits = len(chosen) < n_names and len(", ".join([*chosen, name])) <= max_letters
                is_known = chosen or self._degrees[hub] >= _MIN_FAME * self._degrees[best]
                if (
                    fits
                    and is_known
                    and not any(name == other or are_alike(name, other) for other in chosen)
                ):
                    chosen.append(name)
            return ", ".join(chosen) or _fitted(worded[best], max_letters)
        kind = nodes.type_of(hubs[0])
        ids = [name for hub, name in zip(hubs, names, strict=True) if nodes.type_of(hub) == kind]
        ids = ids[: n_names if len(ids[0]) < 12 else 1]
        return f"{kind or 'node' + 's' * (len(ids) > 1)} {', '.join(ids)}"


def class_titles(names: Iterable[str]) -> dict[str, str]:
    """Return what a cluster of each class is called. A bare number could be a class or a node.

    Classes that would get the same title, such as long ones that begin alike, keep their names.
    """
    titles = {
        name: f"class {name}" if name.isdigit() else _fitted(name.split(), _MAX_LETTERS + 12)
        for name in names
    }
    n_classes = Counter(titles.values())
    return {name: title if n_classes[title] == 1 else name for name, title in titles.items()}


def _words(name: str) -> list[str]:
    """Split a name, or the end of an address, and leave out any remark in brackets."""
    name = name.rstrip("/").rpartition("/")[2].rpartition("#")[2] if "://" in name else name
    return REMARK.sub("", name).replace("_", " ").split()


def _fitted(words: list[str], max_letters: int) -> str:
    """Join as many whole words as fit. Only a single word that is too long is cut."""
    text = " ".join(words)
    if len(text) <= max_letters:
        return text
    whole = text[: max_letters + 1].rpartition(" ")[0]
    # It should not end in "of the".
    return re.sub(r"( [a-z]{1,3}|\W)+$", "", whole) or f"{text[: max_letters - 1]}…"


def _majorities(
    codes: Indices, positions: Floats, nodes: Indices, values: Categories
) -> dict[int, str]:
    """Return each cluster's majority value, where it is statistically significant.

    `values` are known only for the sorted `nodes`, which are treated as a sample of the part of
    their cluster that they cover. A hypergeometric test must reject the null hypothesis that only
    half of the cluster has the value. If the known nodes alone are a majority, the p-value is zero.
    """
    known = nodes[np.diff(nodes, prepend=-1) > 0]
    sizes = np.bincount(codes[codes >= 0])
    n_known = np.bincount(codes[known], minlength=len(sizes))
    n_covered = _count_covered(codes, positions, known)
    pairs = codes[nodes].astype(np.int64) * len(values.names) + values.codes
    pairs, counts = np.unique(pairs, return_counts=True)
    clusters, value = np.divmod(pairs, len(values.names))
    fractions = counts / n_known[clusters]
    excess = fractions - np.bincount(values.codes)[value] / len(known)
    candidates = np.flatnonzero((fractions > 0.5) & (excess > _MIN_EXCESS))
    # Bonferroni-corrected, and two-sided because the value was chosen from the data.
    max_p = _SIGNIFICANCE / (2 * len(sizes))
    # With multiple labels several classes may pass. The commonest comes last, and overwrites.
    at = candidates[fractions[candidates].argsort()]
    n_covered, n_known = n_covered[clusters[at]], n_known[clusters[at]]
    # The worst case of the null: the half that has the value lies where the known nodes do.
    n_half = np.minimum(sizes[clusters[at]] // 2, n_covered)
    at = at[hypergeom.sf(counts[at] - 1, n_covered, n_half, n_known) < max_p]
    return {int(clusters[i]): values.names[value[i]] for i in at}


def _count_covered(codes: Indices, positions: Floats, known: Indices) -> Offsets:
    """Count each cluster's nodes inside the bounding box of its `known` nodes.

    Labels given with a lasso lie in one corner of a cluster, and say nothing of the rest.
    """
    n_clusters, inside = codes.max() + 1, codes >= 0
    for axis in (*positions.T, *-positions.T):
        limits = np.full(n_clusters, -np.inf, axis.dtype)
        np.maximum.at(limits, codes[known], axis[known])
        inside &= axis <= limits[codes]
    return np.bincount(codes[inside], minlength=n_clusters)
