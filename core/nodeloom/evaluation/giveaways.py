"""Finding single columns that give the classes away, and so flatter a model that reads them."""

import numpy as np
from numpy.typing import NDArray

from nodeloom.models.attributes import parse_numbers
from nodeloom.models.labels import leaking_attributes
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Texts
from nodeloom.utils.notes import Note
from nodeloom.utils.text import excerpt, first_few

_SAMPLE_SIZE = 2000
# A column gives the classes away if it avoids this fraction of the errors of a random guess.
_MIN_GAIN = 0.8
# Below this many expected errors, a column could avoid them by luck.
_MIN_CHANCE_ERRORS = 10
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
    chance_error = 1 - ((np.bincount(classes) / len(classes)) ** 2).sum()
    if chance_error * len(classes) < _MIN_CHANCE_ERRORS:
        return notes
    errors = {
        name: _nearest_value_error(column[rows], classes)
        for name, column in nodes.attributes.items()
        if name not in leaking
    }
    for name in sorted(errors, key=errors.__getitem__)[:_MAX_NAMED]:
        if errors[name] <= (1 - _MIN_GAIN) * chance_error:
            text = (
                f"The column {excerpt(name)} alone gives the class of {1 - errors[name]:.0%} of "
                "the labelled nodes. If it was made from the labels, leave it out: it flatters "
                "every method that reads features."
            )
            notes.append(Note("giveaway-column", text))
    return notes


def _nearest_value_error(values: Texts, classes: NDArray[np.int32]) -> float:
    """Return the error of guessing each node's class from the next node in the order of `values`.

    The nodes must be shuffled, since ties keep their order.
    """
    texts = np.array([text or "" for text in values], object)
    distinct, codes = np.unique(texts, return_inverse=True)
    # Numbers go by their size, and all else alphabetically after them.
    order = np.lexsort((codes, parse_numbers(distinct)[codes]))
    return float(np.mean(np.diff(classes[order]) != 0))
