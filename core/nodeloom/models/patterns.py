"""Patterns of node types, written as in `user-business-user; user-user`.

A name may hold spaces, hyphens and semicolons: the longest type that fits is read. Double quotes
settle what that would misread, and are doubled within a name.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.network.network import Categories, Edges
from nodeloom.wording import excerpt

Pattern: TypeAlias = tuple[int, ...]
_MOST_LISTED = 20


class TypeLinks:
    """A network's types, and which of them an edge joins, in either direction and of any weight."""

    def __init__(self, edges: Edges, types: Categories) -> None:
        self._names, n_types = types.names, len(types.names)
        self._sizes = np.bincount(types.codes, minlength=n_types).tolist()
        keys = types.codes[edges.sources].astype(np.int64) * n_types + types.codes[edges.targets]
        # Without any edge, each type counts as linked to itself, so that some pattern is valid.
        pairs = [divmod(key, n_types) for key in np.unique(keys).tolist()]
        pairs = pairs or [(code, code) for code in range(n_types)]
        self._links = {*pairs, *(pair[::-1] for pair in pairs)}

    def suggest(self) -> str:
        """Write A-A for each type that links to itself, and A-B-A for each two that link.

        A is the type with more nodes, from which more walks then start.
        """
        rank = [(-size, name) for size, name in zip(self._sizes, self._names, strict=True)]
        links = sorted(self._links, key=lambda link: (rank[link[0]], rank[link[1]]))
        patterns = [(a, a) if a == b else (a, b, a) for a, b in links if rank[a] <= rank[b]]
        plain = _written(patterns, self._names)
        with suppress(SettingsError):
            if self.read(plain) == patterns:
                return plain
        return _written(patterns, [_quoted(name) for name in self._names])

    def read(self, text: str, check_steps: bool = True) -> list[Pattern]:
        """Return the patterns as codes; one that ends on another type also goes back again."""
        spellings = {name: code for code, name in enumerate(self._names)}
        spellings |= {_quoted(name): code for code, name in enumerate(self._names)}
        choices = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        token = re.compile(rf"\s*({choices})\s*(-|;[\s;]*|\Z)")
        patterns: list[Pattern] = []
        codes: list[int] = []
        position = 0
        while position < len(text) or codes or not patterns:
            found = token.match(text, position)
            if not found:
                word = re.split("[-;]", text[position:])[0].strip()
                fault = f"name {excerpt(word)}, which is no node type" if word else "lack a type"
                raise SettingsError(f"The patterns {fault}. {self._all_links()}")
            codes.append(spellings[found[1]])
            position = found.end()
            if found[2] != "-":
                if check_steps:
                    self._check(codes)
                patterns.append(tuple(codes if codes[0] == codes[-1] else codes + codes[-2::-1]))
                codes = []
        return patterns

    def _check(self, pattern: Sequence[int]) -> None:
        shown = excerpt(_written([pattern], self._names))
        if len(pattern) < 2:
            raise SettingsError(f"The pattern {shown} needs a second type. {self._all_links()}")
        for a, b in pairwise(pattern):
            if (a, b) not in self._links:
                others = sorted(self._names[to] for start, to in self._links if start == a)
                first, second = self._names[a], self._names[b]
                cure = f"{first} links to: {_some(others)}." if others else self._all_links()
                raise SettingsError(
                    f"The pattern {shown} steps from {first} to {second}, but no edge joins those "
                    f"types. {cure}"
                )

    def _all_links(self) -> str:
        links = [_written([(a, b)], self._names) for a, b in sorted(self._links) if a <= b]
        return f"These types link: {_some(links)}."


def _written(patterns: Sequence[Sequence[int]], names: Sequence[str]) -> str:
    return "; ".join("-".join(names[code] for code in pattern) for pattern in patterns)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _some(names: Sequence[str]) -> str:
    n_more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {n_more:,} more" * (n_more > 0)
