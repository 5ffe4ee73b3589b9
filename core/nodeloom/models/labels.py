"""Node labels as a matrix, and the detection of attributes that leak them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from nodeloom.errors import TrainingError
from nodeloom.network.attributes import tokenize
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Offsets

HOW_TO_LABEL = (
    "Add a table with a node's id and its class in each row: drop it on the window, or pass it as "
    "--labels on the command line or as labels= to nodeloom.read. Some of the nodes are enough."
)
# The attribute that holds each label which the user confirmed in a review.
REVIEWED = "reviewed_label"
_SAMPLE_SIZE = 3000
# An attribute still leaks the labels if this fraction of its values disagrees with them.
_TOLERANCE = 0.02

_leaking: WeakKeyDictionary[Nodes, list[str]] = WeakKeyDictionary()


def membership_matrix(nodes: Nodes) -> csr_array:
    """Return the multi-hot labels as a boolean matrix, (n_nodes, n_classes)."""
    labels = nodes.labels
    if labels is None:
        return csr_array((len(nodes), 0), dtype=bool)
    entries = np.ones(len(labels.nodes), bool), (labels.nodes, labels.classes.codes)
    return csr_array(entries, shape=(len(nodes), len(labels.classes.names)))


def labelled_rows(membership: csr_array) -> Offsets:
    """Return the rows that have a label. Raise unless they span at least two classes."""
    rows = np.flatnonzero(np.diff(membership.indptr))
    if len(rows) < 2 or membership.indices.min() == membership.indices.max():
        raise TrainingError(
            f"Classifying needs labelled nodes of at least two classes. {HOW_TO_LABEL}"
        )
    return rows


def leaking_attributes(nodes: Nodes) -> list[str]:
    """Return the names of the label attribute and of every copy or recoding of it.

    Judged on the labelled nodes, a recoding is a function of the classes (other names, coarser
    groups, one class against the rest), a categorical column of which the classes are a function,
    or a text that contains the class name. The result is cached, as a wide table takes seconds.
    """
    if nodes not in _leaking:
        _leaking[nodes] = _find_leaking(nodes)
    return _leaking[nodes].copy()


def _find_leaking(nodes: Nodes) -> list[str]:
    labels = nodes.labels
    if labels is None:
        return []
    rows = np.random.default_rng(0).permutation(np.unique(labels.nodes))[:_SAMPLE_SIZE]
    classes = [frozenset(labels.of(row)) for row in rows]
    return [
        name
        for name, column in nodes.attributes.items()
        if name in (labels.attribute, REVIEWED) or _is_recoding(column[rows].tolist(), classes)
    ]


def _is_recoding(values: list[str | None], classes: list[frozenset[str]]) -> bool:
    if None in values:
        # A missing value may be a gap in a copy, or one of the codes. Try both readings.
        present = [row for row, value in enumerate(values) if value is not None]
        if _is_recoding([values[row] for row in present], [classes[row] for row in present]):
            return True
    if _contains_class_name(values, classes):
        return True
    is_categorical = 2 * len(set(values)) <= len(values)
    return _determines(classes, values) or (is_categorical and _determines(values, classes))


def _contains_class_name(values: list[str | None], classes: list[frozenset[str]]) -> bool:
    """True if nearly every value has the name of its node's class among its tokens."""
    if len(set(classes)) < 2:
        return False
    misses = (
        value
        for value, names in zip(values, classes, strict=True)
        if not any(set(tokenize(name) or [name]) <= {value, *tokenize(value)} for name in names)
    )
    max_misses = int(_TOLERANCE * len(values))
    return len(list(islice(misses, max_misses + 1))) <= max_misses


def _determines(keys: Sequence[Hashable], values: Sequence[Hashable]) -> bool:
    """True if `values` is nearly a function of `keys`, where chance would give many conflicts."""
    if not keys:
        return False
    pairs = Counter(zip(keys, values, strict=True)).most_common()
    modal_counts = {key: n for (key, _), n in reversed(pairs)}
    conflicts = len(keys) - sum(modal_counts.values())
    by_chance = (len(keys) - len(modal_counts)) * (1 - max(Counter(values).values()) / len(keys))
    return by_chance >= 2 and conflicts <= _TOLERANCE * by_chance
