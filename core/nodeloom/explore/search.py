"""Finding nodes by a part of their name."""

from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.columns.collation import fold_text
from nodeloom.exporters.columns import unicode_series
from nodeloom.network.adjacency import degrees
from nodeloom.network.attributes import name_attributes
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Indices, Texts, Weights
from nodeloom.utils.nearest import top_k

_MAX_RANKED_LENGTH = 999


@dataclass(frozen=True, eq=False)
class SearchResults:
    """`nodes` are all matches, sorted. `best` are the top-ranked ones, and `texts` their names."""

    nodes: Indices
    best: Indices
    texts: list[str]


class NameIndex:
    """Searches ids and the attributes that hold names, whatever their case and accents.

    A name matches if it has every word of the query. The whole name comes first, then its start,
    the start of a word, and any part. Among equals the shorter name wins, then the higher degree.
    """

    def __init__(self, network: Network) -> None:
        self._nodes, self._degrees = network.nodes, degrees(network)
        self._texts = _name_columns(network)
        self._folded = [fold_text(unicode_series(texts)) for texts in self._texts]

    def fits(self, network: Network) -> bool:
        """Return whether the index is valid for `network`, which then has the same names."""
        same_names = list(map(id, _name_columns(network))) == list(map(id, self._texts))
        return same_names and network.nodes.types is self._nodes.types

    def search(self, query: str, top: int = 10) -> SearchResults:
        """Find the nodes that match `query`. The form `TYPE:NAME` searches one node type."""
        typed = query.encode(errors="replace").decode()
        text = " ".join(fold_text(pl.Series([typed])).item().split())
        matched = np.zeros(len(self._nodes), bool)
        candidates: list[tuple[bool, float, int, str]] = []
        for code, part in [(None, text), *self._by_type(text)] if text else []:
            among = None if code is None else self._nodes.type_codes == code
            for texts, names in zip(self._texts, self._folded, strict=True):
                has = _has_words(names, part, among)
                matched |= has.to_numpy()
                rows, ranks = _rank_matches(names, has, part, top)
                ranks += 0.5 / (1 + self._degrees[rows])
                for at in top_k(-ranks, top):
                    # "Å" and "a" fold to the same text, so the spelling that was typed ranks first.
                    name = str(texts[rows[at]])
                    candidates.append((name != query.strip(), ranks[at], int(rows[at]), name))
        best: dict[int, str] = {}
        for *_, row, name in sorted(candidates):
            best.setdefault(row, name)
        nodes = np.flatnonzero(matched).astype(np.int32)
        return SearchResults(nodes, np.array(list(best)[:top], np.int32), list(best.values())[:top])

    def _by_type(self, text: str) -> list[tuple[int, str]]:
        if not self._nodes.types or ":" not in text:
            return []
        types = fold_text(pl.Series(self._nodes.types.names)) + ":"
        return [
            (code, text.removeprefix(start).strip())
            for code, start in enumerate(types)
            if text.startswith(start)
        ]


def _name_columns(network: Network) -> list[Texts]:
    nodes = network.nodes
    return [nodes.ids, *(nodes.attributes[name] for name in name_attributes(nodes))]


def _has_words(names: pl.Series, text: str, among: NDArray[np.bool_] | None) -> pl.Series:
    tests = [names.str.contains(word, literal=True) for word in text.split() or [""]]
    has: pl.Series = reduce(and_, tests if among is None else [*tests, pl.Series(among)])
    return has.fill_null(False)


def _rank_matches(names: pl.Series, has: pl.Series, text: str, top: int) -> tuple[Indices, Weights]:
    """Return the matches that may be among the `top`, and a rank for each: lower is better."""
    rows, names = has.arg_true(), names.filter(has)
    starts = names.str.starts_with(text)
    if starts.sum() >= top:
        rows, names, starts = (series.filter(starts) for series in (rows, names, starts))
    lengths = names.str.len_bytes().to_numpy()
    tiers = (lengths > len(text.encode())).astype(np.float64)
    at_word = names.filter(~starts).str.contains(rf"[^\pL\pN]{pl.escape_regex(text[:100])}")
    tiers[~starts.to_numpy()] = 3 - at_word.to_numpy()
    return rows.to_numpy(), tiers * (_MAX_RANKED_LENGTH + 1) + lengths.clip(max=_MAX_RANKED_LENGTH)
