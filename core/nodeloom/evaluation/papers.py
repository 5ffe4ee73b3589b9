"""The rows that every model is asked about: true ones, and then a negative for each.

A row that a file lists several times is asked as often, each time with another negative.
"""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from nodeloom.arrays import Floats, Indices, Offsets, Weights
from nodeloom.errors import SettingsError
from nodeloom.evaluation.cooccurrence import cooccurrence
from nodeloom.evaluation.decoys import draw_decoys
from nodeloom.evaluation.link_results import DEGREE
from nodeloom.evaluation.set_splits import SetHoldout, is_usable
from nodeloom.linking.completer import Completer
from nodeloom.linking.linker import Linker
from nodeloom.models.likeness import DegreeScorer
from nodeloom.network.by_relation import by_relation, edges_of, rows_by_code
from nodeloom.network.network import Hyperedges, Network
from nodeloom.network.sets import KnownSets, sets_of
from nodeloom.record import RunRecord
from nodeloom.wording import count

_MOST_ROWS = 200_000


class SetPaper:
    """`parts` marks the true rows of each metric."""

    baseline = "co-occurrence"

    def __init__(self, holdout: SetHoldout, weighted: bool, seed: int) -> None:
        self.network, test, rng = holdout.whole, holdout.test, np.random.default_rng(seed)
        self.notes = list(holdout.notes)
        usable = is_usable(test)
        if n_idle := int((~usable).sum()):
            self.notes.append(
                f"Left out {count(n_idle, 'hyperedge')} of one member or weight zero."
            )
        rows = _asked(usable, test.weights, weighted, rng, self.notes)
        known = KnownSets(self.network.n_nodes, sets_of(self.network), test)
        types = self.network.nodes.type_codes
        decoys, found = draw_decoys(
            test.subset(rows), types, lambda _, drawn: known.has(known.keys(drawn)), rng
        )
        kept = _with_decoys(found, self.notes)
        true, decoys = test.subset(rows[kept]), decoys.subset(kept)
        offsets = np.r_[true.offsets, true.offsets[-1] + true.offsets[1:]]
        members = np.r_[true.members, decoys.members]
        self.sets = Hyperedges(offsets, members, np.ones(2 * len(kept)))
        parts = {metric: marks[rows[kept]] for metric, marks in holdout.parts.items()}
        self.parts = {"auc": found[kept]} | {key: each for key, each in parts.items() if each.any()}

    def scoring(self, record: RunRecord) -> Generator[float, None, Floats]:
        return Completer(self.network, record).scoring(self.sets)

    def baseline_scores(self) -> Weights:
        return cooccurrence(self.network, self.sets)


class EdgePaper:
    """A negative keeps the relation of its edge, and has one end replaced."""

    baseline = DEGREE

    def __init__(self, network: Network, seed: int) -> None:
        self.network, edges, rng = network, edges_of(network), np.random.default_rng(seed)
        self.notes: list[str] = []
        usable = (edges.sources != edges.targets) & (edges.weights != 0)
        if n_idle := int((~usable).sum()):
            self.notes.append(f"Left out {count(n_idle, 'edge')} that loop or weigh zero.")
        edges = edges.subset(_asked(usable, edges.weights, network.weighted, rng, self.notes))
        relations, codes = by_relation(network), edges.codes

        def is_known(rows: Offsets, drawn: Hyperedges) -> NDArray[np.bool_]:
            known, ends = np.empty(len(rows), bool), drawn.members.reshape(-1, 2)
            for relation, own in zip(relations, self._by_relation(codes[rows]), strict=True):
                known[own] = relation.has(*ends[own].T)
            return known

        ends = np.c_[edges.sources, edges.targets]
        pairs = Hyperedges(2 * np.arange(len(ends) + 1), ends.ravel(), edges.weights)
        decoys, found = draw_decoys(pairs, network.nodes.type_codes, is_known, rng)
        kept = _with_decoys(found, self.notes)
        self.sources, self.targets = np.r_[ends[kept], decoys.members.reshape(-1, 2)[kept]].T
        self.codes, self.parts = np.tile(codes[kept], 2), {"auc": found[kept]}

    def scoring(self, record: RunRecord) -> Generator[float, None, Floats]:
        return Linker(self.network, record).scoring(self.sources, self.targets, self.codes)

    def baseline_scores(self) -> Floats:
        scorer, scores = DegreeScorer(self.network), np.empty(len(self.codes), np.float32)
        for relation, rows in enumerate(self._by_relation(self.codes)):
            scores[rows] = scorer.pairs(self.sources[rows], self.targets[rows], relation)
        return scores

    def _by_relation(self, codes: Indices) -> list[Offsets]:
        return rows_by_code(codes, len(self.network.relation_names))


def _asked(
    usable: NDArray[np.bool_],
    weights: Weights,
    weighted: bool,
    rng: np.random.Generator,
    notes: list[str],
) -> Offsets:
    """List the rows to ask about. Unless the source was `weighted`, weights count repeats."""
    ends = np.cumsum(usable if weighted else usable * weights.astype(np.int64))
    total = int(ends.max(initial=0))
    if total <= _MOST_ROWS:
        return ends.searchsorted(np.arange(total), "right")
    notes.append(f"A random {_MOST_ROWS:,} of {total:,} rows are tested.")
    return ends.searchsorted(np.sort(rng.choice(total, _MOST_ROWS, replace=False)), "right")


def _with_decoys(found: NDArray[np.bool_], notes: list[str]) -> Offsets:
    if n_lacking := int((~found).sum()):
        notes.append(f"Left out {count(n_lacking, 'row')} for which no negative was found.")
    if not found.any():
        raise SettingsError(
            " ".join(["There is no row to test on.", *notes, "Give a larger or sparser network."])
        )
    return np.flatnonzero(found)
