"""Link classification: AUC of each true edge or hyperedge against one corrupted copy.

A row that a file lists several times is tested that often, each time with another negative.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.evaluation.baselines import link_baselines
from nodeloom.evaluation.link_splits import Holdout, are_edges, usable_rows
from nodeloom.evaluation.loop import LinkEvaluator, S, Work
from nodeloom.evaluation.metrics import auc, roc_curve
from nodeloom.evaluation.results import AucResults, left_out
from nodeloom.link_prediction.edges import score_edges
from nodeloom.link_prediction.hyperedges import SetScorer, score_hyperedges
from nodeloom.models.base import Scorer
from nodeloom.models.scorers import DegreeScorer
from nodeloom.network.adjacency import edges_of, index_relations
from nodeloom.network.hyperedges import HyperedgeIndex, hyperedges_of
from nodeloom.network.links import Hyperedges
from nodeloom.network.schema import Schema
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Indices, Offsets
from nodeloom.utils.notes import Note

_MAX_ROWS = 200_000
_MAX_DRAWS = 100

# Given some rows and a corrupted copy of each, says which of the copies are true rows.
IsKnown: TypeAlias = Callable[[Offsets, Hyperedges], NDArray[np.bool_]]


def corrupt(
    sets: Hyperedges, rows: Offsets, types: Indices, is_known: IsKnown, rng: np.random.Generator
) -> tuple[Hyperedges, NDArray[np.bool_]]:
    """Replace one random member of each of these `rows` by a uniform node of the same type.

    A draw is rejected if the node is already a member, or if the new set `is_known`. Returns the
    negatives, and a mask of the rows for which a draw succeeded.
    """
    sets = sets.subset(rows)
    by_type, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    type_starts = np.cumsum(sizes) - sizes
    members, pending = sets.members.copy(), np.arange(len(rows))
    for _ in range(_MAX_DRAWS):
        if len(pending) == 0:
            break
        drawn = sets.subset(pending)
        starts, slots = drawn.offsets[:-1], rng.integers(drawn.sizes)
        slot_types = types[drawn.members[starts + slots]]
        nodes = by_type[type_starts[slot_types] + rng.integers(sizes[slot_types])]
        rejected = np.logical_or.reduceat(drawn.members == drawn.to_ends(nodes), starts)
        drawn.members[starts + slots] = nodes
        rejected |= is_known(rows[pending], drawn)
        members[(sets.offsets[pending] + slots)[~rejected]] = nodes[~rejected]
        pending = pending[rejected]
    succeeded = np.ones(len(rows), bool)
    succeeded[pending] = False
    return replace(sets, members=members), succeeded


class AucEvaluator(LinkEvaluator[S, NDArray[Any], AucResults]):
    """A subclass draws its `examples` and scores them.

    `examples` has the positives, and then a negative for each. `subsets` maps each metric to a mask
    of the positives that it counts.
    """

    # What a note calls a row, and how it describes those that cannot be tested.
    unusable: tuple[str, str]
    examples: Hyperedges
    subsets: dict[str, NDArray[np.bool_]]

    @abstractmethod
    def score(self, scorer: S) -> Work[NDArray[Any]]:
        """Return the score of each of the `examples`."""

    def measure(self, scorer: S, split: int) -> Work[NDArray[Any]]:
        return (yield from self.score(scorer)).reshape(2, -1)

    def results(
        self, figures: Mapping[str, list[NDArray[Any]]], notes: tuple[Note, ...]
    ) -> AucResults:
        def table(function: Callable[..., Any]) -> dict[str, dict[str, Any]]:
            return {
                name: {metric: function(*scores[:, rows]) for metric, rows in self.subsets.items()}
                for name, (scores,) in figures.items()
            }

        tested = {metric: int(rows.sum()) for metric, rows in self.subsets.items()}
        task = "reconstruct" if self.holdout.test is self.holdout.training else "links"
        return AucResults(
            list(figures), list(self.baselines), notes, task, table(auc), table(roc_curve), tested
        )

    def _draw_examples(self, positives: Hyperedges, is_known: IsKnown, seed: int) -> Offsets:
        """Set `examples` and `subsets`, and return the row of `positives` behind each example.

        `positives` are the test rows as sets.
        """
        test, rng = self.holdout.test, np.random.default_rng(seed)
        usable = usable_rows(test.links)
        self.notes += left_out("test-rows-left-out", (~usable).sum(), *self.unusable)
        # Unless the source had weights, a weight counts the repeats of its row.
        ends = np.cumsum(usable if test.weighted else usable * positives.weights.astype(np.int64))
        if (total := int(ends.max(initial=0))) <= _MAX_ROWS:
            picks = np.arange(total)
        else:
            picks = np.sort(rng.choice(total, _MAX_ROWS, replace=False))
            text = f"A random {_MAX_ROWS:,} of {total:,} rows are tested."
            self.notes.append(Note("test-rows-sampled", text))
        rows = ends.searchsorted(picks, "right")
        negatives, succeeded = corrupt(positives, rows, test.nodes.type_codes, is_known, rng)
        why = "for which no negative was found"
        self.notes += left_out("no-negatives", (~succeeded).sum(), "row", why)
        if not succeeded.any():
            cure = "Give a larger or sparser network."
            raise SettingsError(" ".join(["There is no row to test on.", *self.notes, cure]))
        rows, negatives = rows[succeeded], negatives.subset(np.flatnonzero(succeeded))
        positives = positives.subset(rows)
        offsets = np.r_[positives.offsets, positives.offsets[-1] + positives.offsets[1:]]
        members = np.r_[positives.members, negatives.members]
        self.examples = Hyperedges(offsets, members, np.ones(2 * len(rows)))
        self.subsets = {"auc": np.ones(len(rows), bool)}
        subsets = {metric: mask[rows] for metric, mask in self.holdout.subsets.items()}
        self.subsets |= {metric: mask for metric, mask in subsets.items() if mask.any()}
        return rows


class HyperedgeAucEvaluator(AucEvaluator[SetScorer]):
    unusable = "hyperedge", "of one member or weight zero"

    def __init__(self, holdout: Holdout, seed: int) -> None:
        super().__init__(holdout, link_baselines(holdout.training))
        test = hyperedges_of(holdout.test)
        known = HyperedgeIndex(self.graph.n_nodes, *map(hyperedges_of, holdout.known))
        self._draw_examples(test, lambda _, drawn: known.has(known.keys(drawn)), seed)

    def leak(self, record: RunRecord) -> str:
        if "auc_unseen" in self.holdout.subsets and not record.trainable:
            return "may have seen the test rows that the network also has"
        return super().leak(record)

    def score(self, scorer: SetScorer) -> Work[NDArray[Any]]:
        return score_hyperedges(scorer, self.examples)


class EdgeAucEvaluator(AucEvaluator[Scorer]):
    """Reconstruction of edges, as sets of (source, target). A negative keeps its relation."""

    unusable = "edge", "that loop or weigh zero"

    def __init__(self, holdout: Holdout, seed: int) -> None:
        # Counting paths says nothing here, since a training edge is itself a path.
        super().__init__(holdout, {"degree": DegreeScorer})
        edges, indexes = edges_of(holdout.test), index_relations(self.graph)
        codes, members = edges.codes, np.c_[edges.sources, edges.targets].ravel()

        def is_known(rows: Offsets, drawn: Hyperedges) -> NDArray[np.bool_]:
            return are_edges(indexes, drawn.members[::2], drawn.members[1::2], codes[rows])

        pairs = Hyperedges(np.arange(0, len(members) + 1, 2), members, edges.weights)
        self.relations = np.tile(codes[self._draw_examples(pairs, is_known, seed)], 2)
        self._schema = Schema(self.graph)

    def score(self, scorer: Scorer) -> Work[NDArray[Any]]:
        sources, targets = self.examples.members.reshape(-1, 2).T
        return score_edges(scorer, self._schema, sources, targets, self.relations)
