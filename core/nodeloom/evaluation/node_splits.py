"""Splitting labelled nodes into known (training) and test nodes, and hiding the test labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils.arrays import Offsets, concat_ranges
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count

DEFAULT_SHARES = (0.1, 0.5, 0.9)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of the node table. `known` is shuffled, so any prefix of it is a random sample."""

    known: Offsets
    test: Offsets


@dataclass(frozen=True, eq=False)
class NodeSplitConfig:
    """`repeats` random splits for each fraction of known labels in `shares`.

    With `test`, there is instead one split, which tests on those rows of the node table. With
    `per_class`, each split knows that many nodes of each class, and tests on all the others.
    """

    shares: Sequence[float] = DEFAULT_SHARES
    repeats: int = 5
    seed: int = 0
    test: Sequence[int] | Offsets | None = None
    per_class: int | None = None

    def __post_init__(self) -> None:
        if len(self.shares) == 0 or not all(0 < share < 1 for share in self.shares):
            raise SettingsError("Give each share of known labels between 0 and 100%, such as 0.5.")
        if not 1 <= self.repeats <= 1000 or self.seed < 0:
            raise SettingsError("Give 1 to 1,000 splits, and a seed of 0 or more.")
        if self.per_class is None:
            return
        if not isinstance(self.per_class, int | np.integer) or self.per_class < 1:
            raise SettingsError(
                "Give the labels a class as a whole number of 1 or more, such as 20."
            )
        if self.test is not None or tuple(self.shares) != DEFAULT_SHARES:
            raise SettingsError(
                "A number of labels a class takes the place of the shares of known labels, and of "
                "given test nodes. Give only one of these."
            )

    @classmethod
    def parse(
        cls,
        shares: str,
        repeats: str,
        seed: str = "",
        test: Offsets | None = None,
        per_class: str = "",
    ) -> Self:
        """Parse text from the command line or the window. Empty text gives the default."""
        try:
            given = [
                as_fraction(float(number), bool(percent))
                for number, percent in re.findall(r"([^\s,;%]+) *(%?)", shares)
            ]
            numbers = int(repeats or cls.repeats), int(seed or 0)
            n_known = int(per_class) if per_class.strip() else None
            return cls(given or cls.shares, *numbers, test, n_known)
        except ValueError:
            raise SettingsError(
                "Give the shares of known labels as numbers, such as 10, 50, 90, and the number of "
                "splits, the labels a class and the seed as whole numbers."
            ) from None

    def splits(self, labelled: Offsets) -> list[tuple[float, Callable[[], Split]]]:
        """List (fraction known, factory) for each split. Making them late saves memory."""
        if self.test is not None:
            split = _given_split(labelled, self.test, self.seed)
            return [(len(split.known) / len(labelled), lambda: split)]
        return [
            (float(share), partial(random_split, labelled, share, self.seed, repeat))
            for share in sorted(set(self.shares))
            for repeat in range(self.repeats)
        ]

    def per_class_splits(
        self, labelled: Offsets, membership: csr_array
    ) -> list[tuple[float, Callable[[], Split]]]:
        """Like `splits`, for `per_class`. All are filed under the first one's fraction known."""
        assert self.per_class
        make = partial(per_class_split, labelled, membership, self.per_class, self.seed)
        fraction = len(make(0).known) / len(labelled)
        return [(fraction, partial(make, repeat)) for repeat in range(self.repeats)]

    def per_class_note(self, labelled: Offsets, membership: csr_array) -> Note:
        """Describe the `per_class` protocol on these labels."""
        assert self.per_class
        sizes = membership[labelled].sum(axis=0)
        text = f"Each split knows {count(self.per_class, 'label')} a class, and tests on the rest."
        if n_small := int(((sizes > 0) & (sizes <= self.per_class)).sum()):
            small = count(n_small, "class", "classes")
            text += f" In {small} with no more nodes than that, half are known."
        return Note("per-class", text)


def per_class_split(
    labelled: Offsets, membership: csr_array, per_class: int, seed: int, repeat: int
) -> Split:
    """Know `per_class` random nodes of each class, or half of a class that has none to spare.

    A node with several labels is known with all of them, so a class may then have more.
    """
    order = np.random.default_rng([seed, repeat]).permutation(labelled)
    by_class = membership[order].tocsc()
    sizes = np.diff(by_class.indptr)
    quotas = np.where(sizes > per_class, min(per_class, len(order)), (sizes + 1) // 2)
    is_known = np.zeros(len(order), bool)
    is_known[by_class.indices[concat_ranges(by_class.indptr[:-1], quotas)]] = True
    if is_known.all():
        raise SettingsError(
            f"With {count(per_class, 'label')} a class, no labelled node is left to test on. Give "
            "fewer, or label more nodes."
        )
    return Split(order[is_known], order[~is_known])


def as_fraction(number: float, in_percent: bool) -> float:
    """Interpret a number that a user typed: `10`, `10%` and `0.1` all give 0.1."""
    return number / (100 if in_percent or number >= 1 else 1)


def random_split(labelled: Offsets, fraction: float, seed: int, repeat: int) -> Split:
    """Split at random, leaving neither side empty. The known sets of one `repeat` are nested."""
    order = np.random.default_rng([seed, repeat]).permutation(labelled)
    n_known = min(max(round(fraction * len(order)), 1), len(order) - 1)
    return Split(order[:n_known], order[n_known:])


def _given_split(labelled: Offsets, test: Sequence[int] | Offsets, seed: int) -> Split:
    """Test on the labelled nodes among the rows `test`, and train on all the others."""
    order = np.random.default_rng(seed).permutation(labelled)
    tested = np.isin(order, test)
    if not tested.any():
        raise SettingsError("No test node has a label to check against. Add their labels.")
    if tested.all():
        raise SettingsError(
            "Every labelled node is a test node, so none is left to learn from. Label some others."
        )
    return Split(order[~tested], order[tested])


def with_known_labels(network: Network, known: Sequence[int] | Offsets) -> Network:
    """Return the network with the labels of the rows `known` only. Attributes stay as they are."""
    nodes, labels = network.nodes, network.nodes.labels
    if labels is None:
        return network
    visible = labels.subset(np.isin(labels.nodes, np.asarray(known, np.int64), kind="table"))
    if visible:
        # Renumbered by first appearance, because the original order depends on the test labels too.
        names, codes = visible.classes.names, visible.classes.codes
        order = np.argsort(np.unique(codes, return_index=True)[1])
        names, codes = tuple(names[code] for code in order), order.argsort().astype(np.int32)[codes]
        visible = replace(visible, classes=Categories(names, codes))
    return replace(network, nodes=replace(nodes, labels=visible))
