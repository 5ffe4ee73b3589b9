"""The words of nodes' names and attributes, and those that set a cluster apart."""

import re
from array import array
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from nodeloom.network.attributes import MISSING_TOKENS, display_attributes
from nodeloom.network.nodes import Nodes
from nodeloom.projection.layout import sample_order
from nodeloom.projection.louvain import membership
from nodeloom.utils.arrays import Indices, Texts

# Two Chinese or Japanese characters, or else three letters or more.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2}|(?<![^\W_])[^\W\d_]{3,}(?![^\W_])")
# What only tells namesakes apart, as in "Ring (mathematics)".
REMARK = re.compile(r"(?<=\S)[ _]\([^(]*\)$")
_STOP_WORDS = frozenset("and are for from not that the this was with".split())  # noqa: SIM905
_MAX_NODES, _MAX_TEXTS, _MAX_TEXT_LETTERS, _MAX_VALUE_LETTERS = 100_000, 400_000, 300, 24
_N_PROBES = 1000

# A word sets a cluster apart if it is this many times as frequent there as elsewhere,
_MIN_LIFT = 3
# if this many members have it, and if its log-likelihood ratio is too high for chance.
_MIN_COUNT, _MIN_EVIDENCE = 3, 8
# It is left to another cluster where it scores over this many times as much.
_MAX_RIVAL = 2.5
_N_WORDS = 3
# The share of the members that a name's words must cover. Proper names, such as "John", need the
# second: where nodes have names, the best-known of those say more.
_MIN_COVER, _MIN_PROPER_COVER = 0.1, 0.6


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Row `i` of `matrix` marks the `words` of node `rows[i]`. A large network is sampled."""

    words: list[str]
    rows: Indices
    matrix: csr_array

    @classmethod
    def of(cls, nodes: Nodes, common: Container[str]) -> Self:
        """A value that recurs, such as a country, is one word.

        Labels are left out, and so are the words that are `common` in names.
        """
        classes = nodes.labels and nodes.labels.attribute
        columns = {name: texts for name, texts in nodes.attributes.items() if name != classes}
        if not (names := display_attributes(nodes)):
            columns[""], names = nodes.ids, [""]
        order = sample_order(len(nodes))
        columns = {
            name: texts for name, texts in columns.items() if _has_words(texts, order[:_N_PROBES])
        }
        rows = order[: min(_MAX_NODES, _MAX_TEXTS // len(columns)) if columns else 0]
        codes: dict[str, int] = {}
        # Arrays and not tuples, which take long to convert while the window waits for the GIL.
        spellings, at_rows, at_words = Counter[str](), array("i"), array("i")
        for name, texts in columns.items():
            values = texts[rows].tolist()
            words_of = _split_values(name, values, common if name in names else ())
            for row, value in enumerate(values):
                spellings.update(words := words_of[value])
                at_rows.extend([row] * len(words))
                at_words.extend(codes.setdefault(word.casefold(), len(codes)) for word in words)
        # A word that is often written in lower case is no proper name.
        usual = {word.casefold(): word for word, _ in reversed(spellings.most_common())}
        shown = [key if 4 * spellings[key] > spellings[usual[key]] else usual[key] for key in codes]
        ends = np.asarray(at_rows), np.asarray(at_words)
        matrix = csr_array((np.ones(len(at_rows), "f"), ends), (len(rows), len(codes))).sign()
        return cls(shown, rows, matrix)

    def distinctive(
        self, codes: Indices, max_letters: int, has_names: bool
    ) -> dict[int, list[str]]:
        """Return the words that describe each cluster that has any, the best first."""
        if not self.words:
            return {}
        members = membership(codes[self.rows] + 1, int(codes.max()) + 2)[1:]
        sizes, counts = np.diff(members.indptr), (members @ self.matrix).tocoo()
        cluster, word, inside = counts.row, counts.col, counts.data / sizes[counts.row]
        n_outside = np.bincount(self.matrix.indices)[word] - counts.data
        lift = inside / ((n_outside + 1) / (len(self.rows) - sizes[cluster] + 1))
        scores = inside * np.log(lift)
        best = np.zeros(len(self.words))
        np.maximum.at(best, word, scores)
        passes = (lift >= _MIN_LIFT) & (counts.data >= _MIN_COUNT)
        passes &= counts.data * (np.log(lift) - 1 + 1 / lift) >= _MIN_EVIDENCE
        passes &= _MAX_RIVAL * scores >= best[word]

        found: dict[int, list[str]] = {}
        cover = np.zeros(len(sizes))
        for at in np.flatnonzero(passes)[np.argsort(-scores[passes], stable=True)].tolist():
            code, text = int(cluster[at]), self.words[word[at]]
            chosen = found.setdefault(code, [])
            fits = len(chosen) < _N_WORDS and len(", ".join([*chosen, text])) <= max_letters
            # A word that few have adds nothing to those that most have.
            adds = 8 * inside[at] >= cover[code] and not any(are_alike(text, w) for w in chosen)
            if fits and adds:
                chosen.append(text)
                cover[code] += inside[at]
        for code, words in list(found.items()):
            is_proper = has_names and not all(map(str.islower, words))
            if cover[code] < (_MIN_PROPER_COVER if is_proper else _MIN_COVER):
                del found[code]
        return found


def _has_words(texts: Texts, rows: Indices) -> bool:
    """False for numbers, codes and addresses."""
    given = list(filter(None, texts[rows].tolist()))
    n_worded = sum("://" not in text and any(map(str.isalpha, text[:40])) for text in given)
    return 2 * n_worded > len(given)


def _split_values(
    name: str, values: list[str | None], common: Container[str]
) -> dict[str | None, list[str]]:
    distinct = {value for value in values if value and value.casefold() not in MISSING_TOKENS}
    is_categorical = 3 * len(distinct) < len(values) - values.count(None)
    words_of: dict[str | None, list[str]] = {value: [] for value in values}
    for value in distinct:
        if is_categorical and len(value) <= _MAX_VALUE_LETTERS and not re.search("[,;|]", value):
            # "yes" or "F" says nothing without its attribute.
            is_bare = len(value) < 2 or value.casefold() in ("yes", "no", "true", "false")
            words_of[value] = [" ".join(f"{name} {value}".split() if is_bare else value.split())]
        else:
            words = _WORD.findall(REMARK.sub("", value[:_MAX_TEXT_LETTERS]))
            words_of[value] = [w for w in words if not (w in common or w.casefold() in _STOP_WORDS)]
    return words_of


def are_alike(word: str, other: str) -> bool:
    """True for forms of one word, such as "algebra" and "algebraic"."""
    shorter, longer = sorted((word.casefold(), other.casefold()), key=len)
    return " " not in longer and longer.startswith(shorter[: max(len(shorter) - 2, 5)])
