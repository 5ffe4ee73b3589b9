"""Attribute columns as numbers: measurements standardised, and words weighted by TF-IDF.

An encoder learns its scales and its vocabulary from some nodes, and then encodes any others alike.
"""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from nodeloom.arrays import Texts, Weights
from nodeloom.network.words import BLANKS, words

_MOST_WORDS = 20_000
# A few slips do not turn a column of numbers into text.
_LEAST_NUMERIC = 0.9
# In standard deviations. A new node's wild value must not overflow.
_FURTHEST = 100


class Encoder:
    """`names` are the columns that tell some nodes from others; the rest are left out."""

    def __init__(self, columns: Mapping[str, Texts]) -> None:
        self._scales: dict[str, tuple[float, float]] = {}
        self._flags: dict[str, float] = {}
        self._vocabularies: dict[str, tuple[dict[str, int], Weights]] = {}
        for name, texts in columns.items():
            numbers = _numbers(texts)
            missing = np.isnan(numbers)
            n_words = sum(bool(text) and text.lower() not in BLANKS for text in texts[missing])
            given = numbers[~missing]
            if len(given) == 0 or len(given) < _LEAST_NUMERIC * (len(given) + n_words):
                self._learn_words(name, texts)
            elif np.isin(given, (0, 1)).all() and 0 < given.sum() < len(texts):
                # A table of 0 and 1 says which words each node has, as citation data sets do.
                self._flags[name] = float(_rarity(given.sum(), len(texts)))
            elif given.min() < given.max() or len(texts) == 1:
                self._scales[name] = given.mean(), given.std() or 1.0
        used = self._scales | self._flags | self._vocabularies
        self.names = [name for name in columns if name in used]

    def __call__(self, columns: Mapping[str, Texts], n_rows: int) -> csr_array:
        """Return a row for each node. It starts with a constant, which stands for the mean."""
        parts = [csr_array(np.ones((n_rows, 1)))]
        if self._scales:
            means, deviations = np.transpose(list(self._scales.values()))
            numbers = np.column_stack([_numbers(columns[name]) for name in self._scales])
            scores = np.nan_to_num((numbers - means) / deviations).clip(-_FURTHEST, _FURTHEST)
            parts.append(csr_array(scores))
        if self._flags:
            flags = csr_array(
                np.column_stack([_numbers(columns[name]) > 0 for name in self._flags])
            )
            parts.append(_weighted(flags, np.array(list(self._flags.values()))))
        for name, (vocabulary, rarities) in self._vocabularies.items():
            parts.append(_weighted(_count_words(columns[name], vocabulary), rarities))
        return hstack(parts, format="csr", dtype=np.float32)

    def _learn_words(self, name: str, texts: Texts) -> None:
        uses = Counter(word for text in texts for word in dict.fromkeys(words(text)))
        # A word of one node, such as its name, or of all nodes makes no two of them more alike.
        shared = Counter({word: n for word, n in uses.items() if 1 < n < len(texts)})
        if kept := dict(shared.most_common(_MOST_WORDS)):
            rarities = _rarity(np.array(list(kept.values()), float), len(texts))
            self._vocabularies[name] = {word: code for code, word in enumerate(kept)}, rarities


def _numbers(texts: Texts) -> Weights:
    """Read a number from each text, or NaN. One too large to square counts as none."""
    numbers = np.fromiter(map(_number, texts), float, len(texts))
    return np.where(np.abs(numbers) < 1e100, numbers, np.nan)


def _number(text: str | None) -> float:
    try:
        return math.nan if text is None else float(text)
    except ValueError:
        return math.nan


def _rarity(n_uses: Weights, n_nodes: int) -> Weights:
    return np.log(n_nodes / n_uses)


def _count_words(texts: Texts, vocabulary: Mapping[str, int]) -> csr_array:
    codes: list[int] = []
    offsets = [0]
    for text in texts:
        codes += [vocabulary[word] for word in words(text) if word in vocabulary]
        offsets.append(len(codes))
    counts = csr_array((np.ones(len(codes)), codes, offsets), shape=(len(texts), len(vocabulary)))
    counts.sum_duplicates()
    return counts


def _weighted(counts: csr_array, rarities: Weights) -> csr_array:
    """Return TF-IDF, with rows of unit length."""
    weights = counts @ diags_array(rarities)
    lengths = np.sqrt((weights * weights).sum(axis=1))
    return diags_array(1 / np.where(lengths > 0, lengths, 1)) @ weights
