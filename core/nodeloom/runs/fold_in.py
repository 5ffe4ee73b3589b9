"""Fold-in (inductive inference): vectors for new nodes, while old vectors and maps stay fixed."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from nodeloom.errors import NegativeWeightsError
from nodeloom.models.base import Snapshot
from nodeloom.models.evidence import Gap, evidence_of
from nodeloom.models.provenance import Provenance, TrainingScope
from nodeloom.network.network import Network
from nodeloom.projection.layout import Layout, complete_layout
from nodeloom.runs.record import Offload, RunRecord, keep_in_memory
from nodeloom.runs.run import Run
from nodeloom.utils.arrays import Offsets
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt, first_few


@dataclass(frozen=True, eq=False)
class FoldInResult:
    """The extended network and its runs. `unconnected` new nodes have no path to a trained one."""

    network: Network
    runs: list[RunRecord]
    added: list[str]
    unconnected: list[str]
    notes: tuple[Note, ...]

    @property
    def summary(self) -> str:
        return " ".join(self.notes)


def fold_in(
    old: Network,
    runs: list[RunRecord],
    extended: Network,
    offload: Offload = keep_in_memory,
    /,
    **where: object,
) -> Generator[float, None, FoldInResult]:
    """Fit the nodes that `extended` adds to `old` in every run, yielding the fraction done.

    A run that is not trainable, or is on a part, gives them no vector. Each run passes through
    `offload`, and one on the whole loses its scores, which were measured on the old network.
    """
    fitted: list[RunRecord] = []
    added = extended.nodes.names()[old.n_nodes :]
    is_unconnected = np.zeros(len(added), bool)
    for record in runs:
        yield len(fitted) / len(runs)
        if record.part:
            # What was added lies outside the part, so its scores still hold.
            grown = _leave_unfitted(record, old, extended, np.empty(0, np.int64))
            fitted.append(offload(grown) if len(added) else record)
            continue
        was_detached = record.evidence(old).gaps == Gap.DETACHED
        complete = replace(record, has_vector=None)
        is_detached = complete.evidence(extended).gaps == Gap.DETACHED
        is_unconnected |= is_detached[old.n_nodes :]
        # Earlier additions that only now have a path to a trained node need a new vector too.
        is_stale = was_detached & ~is_detached[: old.n_nodes]
        if record.trainable and record.has_vector is not None:
            # These were added while the model's plugin was absent.
            is_stale |= ~record.has_vector
        if len(added) or is_stale.any():
            stale = np.flatnonzero(is_stale)
            if record.trainable:
                record = offload(_fit(complete, old, extended, stale, where))
            else:
                record = offload(_leave_unfitted(record, old, extended, stale))
        fitted.append(replace(record, scores=()))
    if all(record.part for record in runs):
        # Without a run on the whole, report the nodes that have no path to the old network.
        scope = TrainingScope(old.n_nodes, old.n_edges)
        gaps = evidence_of(extended, Provenance("", {}, scope)).gaps
        is_unconnected |= gaps[old.n_nodes :] == Gap.DETACHED
    unconnected = list(added[is_unconnected])
    notes = _notes(old, extended, unconnected, [run for run in runs if not run.trainable])
    if len(added) and (n_parts := sum(bool(record.part) for record in runs)):
        text = f"New nodes get no vector in {count(n_parts, 'run')} on a part or a period."
        notes += (Note("new-nodes-outside-part", text),)
    return FoldInResult(extended, fitted, list(added), unconnected, notes)


def _fit(
    record: RunRecord, old: Network, extended: Network, stale: Offsets, where: dict[str, object]
) -> RunRecord:
    """Fit the new nodes, and the `stale` ones among the earlier additions."""
    run, n_trained = Run.resume(extended, record, **where), record.seen.n_nodes
    try:
        # This fits all nodes added since training, but the other earlier ones keep their vectors.
        added = run.fit_new_nodes()
    except NegativeWeightsError:
        # The usual advice is a setting, which a saved run cannot change.
        raise NegativeWeightsError(
            "The new edges have negative weights, and the run was trained without any. Give "
            "--least-weight 0 to leave them out, or --unweighted."
        ) from None
    vectors = np.concatenate([record.embedding(old).vectors, added[old.n_nodes - n_trained :]])
    vectors[stale] = added[stale - n_trained]
    layout = record.map and complete_layout(
        _without(record.map, stale), vectors, run.device.threads
    )
    return replace(record, snapshot=Snapshot(vectors, extended.n_nodes), map=layout)


def _leave_unfitted(
    record: RunRecord, old: Network, extended: Network, stale: Offsets
) -> RunRecord:
    """Give the new nodes no vector, and take away those of the `stale` ones."""
    n_new = extended.n_nodes - old.n_nodes
    vectors = np.pad(record.embedding(old).vectors, ((0, n_new), (0, 0)))
    had_vector = np.ones(old.n_nodes, bool) if record.has_vector is None else record.has_vector
    has_vector = np.pad(had_vector, (0, n_new))
    vectors[stale], has_vector[stale] = 0, False
    snapshot, layout = Snapshot(vectors, len(vectors)), record.map and _without(record.map, stale)
    return replace(record, snapshot=snapshot, has_vector=has_vector, map=layout)


def _without(layout: Layout, nodes: Offsets) -> Layout:
    stays = ~np.isin(layout.nodes, nodes)
    return replace(layout, nodes=layout.nodes[stays], positions=layout.positions[stays])


def _notes(
    old: Network, extended: Network, unconnected: list[str], untrainable: list[RunRecord]
) -> tuple[Note, ...]:
    n_new = extended.n_nodes - old.n_nodes
    edges = count(extended.n_edges - old.n_edges, old.links.noun)
    notes = [Note("nodes-added", f"Added {count(n_new, 'node')} and {edges}.")]
    if unconnected:
        text = (
            f"No path leads from {count(len(unconnected), 'new node')} "
            f"({first_few(unconnected, 3, excerpt)}) to a trained one, so they get no predicted "
            "label, nearest nodes or links."
        )
        notes.append(Note("new-nodes-unconnected", text))
    if untrainable and n_new:
        titles = first_few([record.title for record in untrainable], 3, excerpt)
        text = (
            f"New nodes get no vector in {count(len(untrainable), 'run')} ({titles}): the vectors "
            "were imported, or the model's plugin is not installed."
        )
        notes.append(Note("new-nodes-without-vector", text))
    return tuple(notes)
