"""Nested partitions of the nodes, and the user's edits to them. This is what a project saves."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.utils.arrays import Indices


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """`codes[level][node]` is a node's cluster, or -1 if it has no vector.

    Levels run from coarse to fine, and clusters from large to small. `level` is the chosen one, and
    `names` are those that the user gave, by (level, cluster).
    """

    codes: tuple[Indices, ...]
    level: int = 0
    resolution: float = 1.0
    names: Mapping[tuple[int, int], str] = field(default_factory=dict)
    is_edited: bool = False

    @cached_property
    def checksum(self) -> int:
        checksum = zlib.crc32(ascii((self.level, sorted(self.names.items()))).encode())
        for codes in self.codes:
            checksum = zlib.crc32(np.ascontiguousarray(codes).data, checksum)
        return checksum

    def given_names(self, level: int) -> dict[int, str]:
        return {code: name for (at, code), name in self.names.items() if at == level}

    def at_level(self, level: int) -> Self:
        if not 0 <= level < len(self.codes):
            raise SettingsError(
                f"There is no level {level} of clusters. Choose from 0, the coarsest, to "
                f"{len(self.codes) - 1}."
            )
        return replace(self, level=level)

    def renamed(self, cluster: int, name: str) -> Self:
        """Name a cluster of the chosen level, or with "" give it its automatic name back."""
        names = {**self.names, (self.level, cluster): name}
        return replace(
            self, names={key: text for key, text in names.items() if text}, is_edited=True
        )

    def merged(self, clusters: Iterable[int]) -> Self:
        """Join clusters of the chosen level. At coarser levels, all go where the largest is."""
        chosen = sorted(set(clusters))
        if len(chosen) < 2:
            raise SettingsError("Merging takes two clusters or more. Choose another.")
        current = self.codes[self.level]
        members, anchor = np.isin(current, chosen), (current == chosen[0]).argmax()
        codes, names = list(self.codes), dict(self.names)
        for level in range(self.level + 1):
            codes[level] = np.where(members, codes[level][anchor], codes[level])
        if given := [names[self.level, code] for code in chosen if (self.level, code) in names]:
            names[self.level, chosen[0]] = given[0]
        return replace(self, names=names, is_edited=True).with_codes(codes)

    def with_codes(self, levels: Sequence[Indices]) -> Self:
        """Take other members, and renumber the clusters by size. Given names follow theirs."""
        codes, names = [], {}
        for level, old in enumerate(levels):
            sizes = np.bincount(old + 1)[1:]
            ranks = np.r_[np.argsort(-sizes, stable=True).argsort(), -1].astype(np.int32)
            new = ranks[old]
            is_same = level < len(self.codes) and np.array_equal(new, self.codes[level])
            codes.append(self.codes[level] if is_same else new)
            for code, name in self.given_names(level).items():
                if code < len(sizes) and sizes[code]:
                    names[level, int(ranks[code])] = name
        return replace(self, codes=tuple(codes), names=names)
