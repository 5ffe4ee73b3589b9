"""Finding single columns that give the classes away, and so flatter a model that reads them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, permutations

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.attributes import parse_numbers
from nodeloom.models.labels import leaking_attributes
from nodeloom.network.attributes import tokenize
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Texts
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt, first_few

GIVEAWAY = "giveaway-column"
_SAMPLE_SIZE = 2000
# A column gives the classes away if it avoids this fraction of the errors of a random guess.
_MIN_GAIN = 0.8
# Below this many expected errors, a column could avoid them by luck.
_MIN_CHANCE_ERRORS = 10
# Added to every word's count, so that a rare one cannot seem certain.
_PRIOR_MISSES = 5
_N_PROBED = 20
_MAX_NAMED = 5


def giveaway_notes(nodes: Nodes) -> list[Note]:
    """Name the copies of the labels, which no model reads, and the columns that nearly are."""
    labels = nodes.labels
    if labels is None:
        return []
    leaking, notes = leaking_attributes(nodes), []
    if copies := [name for name in leaking if name != labels.attribute]:
        text = (
            "Kept from every model and baseline, for giving the classes away: "
            f"{first_few(copies, _MAX_NAMED, excerpt)}."
        )
        notes.append(Note("label-copies", text))
    labelled, firsts = np.unique(labels.nodes, return_index=True)
    sample = np.random.default_rng(0).permutation(len(labelled))[:_SAMPLE_SIZE]
    rows, classes = labelled[sample], labels.classes.codes[firsts[sample]]
    found = [
        (accuracy, name, among)
        for name, column in nodes.attributes.items()
        if name not in leaking
        for accuracy, among in islice(_giveaways(column[rows], classes), 1)
    ]
    for accuracy, name, among in sorted(found, key=lambda one: -one[0])[:_MAX_NAMED]:
        text = (
            f"The column {excerpt(name)} alone gives the class of {accuracy:.0%} of the {among}. "
            "If it was made from the labels, leave it out: it flatters every method that reads "
            "features."
        )
        notes.append(Note(GIVEAWAY, text))
    return notes


def _giveaways(values: Texts, classes: NDArray[np.int32]) -> Iterator[tuple[float, str]]:
    """Yield the accuracy of each way of guessing that is too good, and the nodes that it is on."""
    is_given = values.astype(bool)
    groups = {"labelled nodes": np.ones_like(is_given)}
    if 0 < is_given.sum() < len(values):
        groups["labelled nodes that have a value"] = is_given
    for among, rows in groups.items():
        known = classes[rows]
        chance_error = 1 - ((np.bincount(known) / len(known)) ** 2).sum()
        if chance_error * len(known) < _MIN_CHANCE_ERRORS:
            continue
        for error_of in (_nearest_value_error, _telling_word_error):
            if (error := error_of(values[rows], known)) <= (1 - _MIN_GAIN) * chance_error:
                yield 1 - error, among


def _nearest_value_error(values: Texts, classes: NDArray[np.int32]) -> float:
    """Return the error of guessing each node's class from the next node in the order of `values`.

    The nodes must be shuffled, since ties keep their order.
    """
    texts = np.array([text or "" for text in values], object)
    distinct, codes = np.unique(texts, return_inverse=True)
    # Numbers go by their size, and all else alphabetically after them.
    order = np.lexsort((codes, parse_numbers(distinct)[codes]))
    return float(np.mean(np.diff(classes[order]) != 0))


def _telling_word_error(values: Texts, classes: NDArray[np.int32]) -> float:
    """Return the error of guessing each node's class from the one of its words that tells most.

    Each half of the shuffled nodes is guessed from the words' classes in the other half.
    """
    # A column of numbers has no words, and a table may have thousands of them.
    if not np.isnan(parse_numbers(values[:_N_PROBED])).any():
        return 1
    words = [dict.fromkeys(tokenize(text)) for text in values]
    nodes, n_wrong = list(zip(words, classes.tolist(), strict=True)), 0
    for known, tested in permutations([nodes[::2], nodes[1::2]]):
        totals = Counter(word for own, _ in known for word in own)
        pairs = Counter((word, code) for own, code in known for word in own)
        # Each word's commonest class comes last, so it is the one that stays.
        guesses = {
            word: (n / (totals[word] + _PRIOR_MISSES), code)
            for (word, code), n in reversed(pairs.most_common())
        }
        for own, code in tested:
            _, guess = max((guesses[word] for word in own if word in guesses), default=(0, -1))
            n_wrong += guess != code
    return n_wrong / len(nodes)
