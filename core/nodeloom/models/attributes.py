"""Node attributes as a sparse matrix of features: standardised numbers, and TF-IDF of words."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, hstack, vstack

from nodeloom.errors import TrainingError
from nodeloom.models.labels import leaking_attributes
from nodeloom.network.attributes import MISSING_TOKENS, tokenize
from nodeloom.network.convert import prefix_nodes
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Offsets, Texts, Weights, blocks
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt

_MAX_VOCABULARY = 20_000
# A column counts as numeric if this fraction of its values parses, so typos do not make it text.
_MIN_NUMERIC = 0.9
# Keeps a new node's extreme value from overflowing.
_MAX_Z_SCORE = 100
# Scales, vocabularies and singular vectors are fitted to a sample of this many nodes.
_SAMPLE_SIZE = 50_000
BLOCK_ROWS = 5000


class AttributeEncoder:
    """Standardises numeric attributes, and turns text and 0/1 columns into TF-IDF.

    It is fitted to the `sample` rows of `nodes`. `names` are the attributes that it uses: not those
    that are `leaking` the labels, nor those that cannot distinguish nodes.
    """

    def __init__(self, nodes: Nodes, rng: np.random.Generator) -> None:
        self.sample = np.sort(rng.permutation(len(nodes))[:_SAMPLE_SIZE])
        self.leaking = leaking_attributes(nodes)
        self._label_column = nodes.labels and nodes.labels.attribute
        self._scales: dict[str, tuple[float, float]] = {}
        self._flag_idfs: dict[str, float] = {}
        self._vocabularies: dict[str, tuple[dict[str, int], Weights]] = {}
        for name, column in nodes.attributes.items():
            if name not in self.leaking:
                self._fit(name, column[self.sample])
        used = self._scales | self._flag_idfs | self._vocabularies
        self.names = [name for name in nodes.attributes if name in used]

    def note(self, title: str, cure: str) -> Note:
        """Say which attributes the model `title` reads. Raise, with the `cure`, if it has none."""
        # That the labels are no feature goes without saying, unless there is nothing else.
        named = [name for name in self.leaking if name != self._label_column or not self.names]
        left_out = f" Left out for giving the classes away: {_join_names(named)}." if named else ""
        if not self.names:
            raise TrainingError(
                f"{title} learns from node features, and no attribute has numbers that vary or "
                "words that nodes share. Open the network together with a table of nodes that has "
                f"an id column and columns of numbers or text. {cure}{left_out}"
            )
        return Note("features", f"Features come from {_join_names(self.names)}.{left_out}")

    def features(self) -> list[tuple[str, str | None]]:
        """Return the (attribute, word) of each feature after the constant. A number has no word."""
        words = [(name, word) for name, (known, _) in self._vocabularies.items() for word in known]
        return [*((name, None) for name in self._scales | self._flag_idfs), *words]

    def encode_all(self, nodes: Nodes, first: int = 0) -> csr_array:
        """Encode the nodes from row `first` on, of which there must be some."""
        parts = [self(nodes, rows) for rows in blocks(len(nodes), BLOCK_ROWS, first)]
        return vstack(parts, format="csr")

    def __call__(self, nodes: Nodes, rows: Offsets | slice) -> csr_array:
        """Encode these rows of any nodes. The first feature is a constant, for the mean."""
        n_rows = len(nodes.ids[rows])
        # New nodes may lack some of the attributes.
        attributes, blank = nodes.attributes, np.full(n_rows, None, object)
        columns = {key: attributes[key][rows] if key in attributes else blank for key in self.names}
        parts = [csr_array(np.ones((n_rows, 1)))]
        if self._scales:
            numbers = np.column_stack([parse_numbers(columns[name]) for name in self._scales])
            parts.append(self._encode_numbers(numbers))
        if self._flag_idfs:
            flags = np.column_stack([parse_numbers(columns[name]) > 0 for name in self._flag_idfs])
            idfs = np.array(list(self._flag_idfs.values()))
            parts.append(self._encode_words(csr_array(flags), idfs))
        for name, (vocabulary, idfs) in self._vocabularies.items():
            parts.append(self._encode_words(_count_words(columns[name], vocabulary), idfs))
        return hstack(parts, format="csr", dtype=np.float32)

    def _encode_numbers(self, numbers: Weights) -> csr_array:
        """Return z-scores. A missing number, which is NaN, takes the mean."""
        means, deviations = np.transpose(list(self._scales.values()))
        scores = np.nan_to_num((numbers - means) / deviations)
        return csr_array(scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE))

    def _encode_words(self, counts: csr_array, idfs: Weights) -> csr_array:
        """Return TF-IDF, with rows of unit norm."""
        weights = counts @ diags_array(idfs)
        norms = np.sqrt((weights * weights).sum(axis=1))
        return diags_array(1 / np.where(norms > 0, norms, 1)) @ weights

    def _fit(self, name: str, texts: Texts) -> None:
        numbers = parse_numbers(texts)
        missing = np.isnan(numbers)
        n_words = sum(bool(text) and text.lower() not in MISSING_TOKENS for text in texts[missing])
        given = numbers[~missing]
        if len(given) == 0 or len(given) < _MIN_NUMERIC * (len(given) + n_words):
            counts = Counter(word for text in texts for word in dict.fromkeys(tokenize(text)))
            # A word that only one node has, such as its name, or that all have, is uninformative.
            shared = Counter({word: n for word, n in counts.items() if 1 < n < len(texts)})
            if kept := dict(shared.most_common(_MAX_VOCABULARY)):
                idfs = np.log(len(texts) / np.array(list(kept.values()), float))
                self._vocabularies[name] = {word: code for code, word in enumerate(kept)}, idfs
        elif np.isin(given, (0, 1)).all() and 0 < given.sum() < len(texts):
            # Columns of 0 and 1 form a bag of words together, as in citation data sets.
            self._flag_idfs[name] = float(np.log(len(texts) / given.sum()))
        elif given.min() < given.max() or len(texts) == 1:
            self._scales[name] = given.mean(), given.std() or 1.0


def usable_attributes(nodes: Nodes) -> list[str]:
    """Return the attributes that a model can learn from."""
    return AttributeEncoder(nodes, np.random.default_rng(0)).names


def has_features(nodes: Nodes, n_trained: int) -> NDArray[np.bool_]:
    """Mark the nodes with a number, or a word that is known from the first `n_trained`."""
    encoder = AttributeEncoder(prefix_nodes(nodes, n_trained), np.random.default_rng(0))
    parts = (encoder(nodes, rows) for rows in blocks(len(nodes), BLOCK_ROWS))
    return np.concatenate([part.count_nonzero(axis=1) > 1 for part in parts])


def parse_numbers(texts: Texts) -> Weights:
    """Parse each text as a number, or else NaN. A number too large to square is NaN too."""
    numbers = np.fromiter(map(_parse_number, texts), float, len(texts))
    return np.where(np.abs(numbers) < 1e100, numbers, np.nan)


def _parse_number(text: str | None) -> float:
    try:
        return math.nan if text is None else float(text)
    except ValueError:
        return math.nan


def _count_words(texts: Texts, vocabulary: Mapping[str, int]) -> csr_array:
    codes: list[int] = []
    offsets = [0]
    for text in texts:
        codes += [vocabulary[word] for word in tokenize(text) if word in vocabulary]
        offsets.append(len(codes))
    counts = csr_array((np.ones(len(codes)), codes, offsets), shape=(len(texts), len(vocabulary)))
    counts.sum_duplicates()
    return counts


def _join_names(names: list[str]) -> str:
    first = ", ".join(map(excerpt, names[:5]))
    return f"{first} and {count(len(names) - 5, 'more column')}" if names[5:] else first
