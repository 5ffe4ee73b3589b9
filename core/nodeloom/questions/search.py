"""Finding nodes by a part of their name."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nodeloom.arrays import Indices, Texts, Weights
from nodeloom.network.network import Network
from nodeloom.questions.adjacency import degrees
from nodeloom.questions.names import name_attributes
from nodeloom.questions.nearest import largest
from nodeloom.questions.texts import folded, series

_LONGEST = 999


@dataclass(frozen=True, eq=False)
class Found:
    """`best` are the first few of `nodes`, which are sorted. `texts` are what matched in those."""

    nodes: Indices
    best: Indices
    texts: list[str]


class NameIndex:
    """Searches ids and the attributes that hold names, whatever their case and accents.

    A name matches if it has every word of the query. The whole name comes first, then its start,
    the start of a word, and any part. Among equals the shorter name wins, then the higher degree.
    """

    def __init__(self, network: Network) -> None:
        nodes = self._nodes = network.nodes
        self._texts: list[Texts] = [
            nodes.ids,
            *(nodes.attributes[n] for n in name_attributes(nodes)),
        ]
        self._folded = [folded(series(each)) for each in self._texts]
        self._degrees = degrees(network)

    def search(self, query: str, top: int = 10) -> Found:
        """`TYPE:NAME` searches one type."""
        typed = query.encode(errors="replace").decode()
        text = " ".join(folded(pl.Series([typed])).item().split())
        ranks = np.full(len(self._nodes), np.inf)
        columns = np.zeros(len(ranks), np.int32)
        for code, part in [(None, text), *self._by_type(text)] if text else []:
            for at, names in enumerate(self._folded):
                rows, own = _matches(names, part)
                better = own < ranks[rows]
                if code is not None:
                    better &= self._nodes.type_codes[rows] == code
                ranks[rows[better]], columns[rows[better]] = own[better], at
        nodes = np.flatnonzero(np.isfinite(ranks)).astype(np.int32)
        best = nodes[largest(-ranks[nodes] - 0.5 / (1 + self._degrees[nodes]), top)]
        texts = [str(self._texts[columns[node]][node]) for node in best]
        # "Å" and "a" are both all of the name "a", but only one was typed.
        order = sorted(range(len(best)), key=lambda at: texts[at] != query.strip())
        return Found(nodes, best[order], [texts[at] for at in order])

    def _by_type(self, text: str) -> list[tuple[int, str]]:
        if not self._nodes.types or ":" not in text:
            return []
        types = folded(pl.Series(self._nodes.types.names)) + ":"
        return [
            (code, text.removeprefix(start).strip())
            for code, start in enumerate(types)
            if text.startswith(start)
        ]


def _matches(names: pl.Series, text: str) -> tuple[Indices, Weights]:
    """Return the rows that have every word of `text`, and a rank for each: lower is better."""
    rows = np.arange(len(names), dtype=np.int32)
    for word in text.split() or [""]:
        has = names.str.contains(word, literal=True).fill_null(False)
        rows, names = rows[has.to_numpy()], names.filter(has)
    lengths, starts = names.str.len_bytes().to_numpy(), names.str.starts_with(text)
    tiers = (lengths > len(text.encode())).astype(np.float64)
    at_word = names.filter(~starts).str.contains(rf"[^\pL\pN]{pl.escape_regex(text[:100])}")
    tiers[~starts.to_numpy()] = 3 - at_word.to_numpy()
    return rows, tiers * (_LONGEST + 1) + np.minimum(lengths, _LONGEST)
