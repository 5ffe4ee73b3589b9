"""Giving a project's runs vectors for new nodes, while old vectors and maps stay as they are."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nodeloom.models.base import Snapshot
from nodeloom.network.convert import as_plain
from nodeloom.network.network import Network
from nodeloom.projection.whole import completed
from nodeloom.record import Keep, RunRecord, as_it_is
from nodeloom.run import Run
from nodeloom.wording import count, excerpt, first_few


@dataclass(frozen=True, eq=False)
class Growth:
    """The grown network and its runs. `unconnected` are new nodes that reach no old one."""

    network: Network
    runs: list[RunRecord]
    added: list[str]
    unconnected: list[str]
    n_edges_added: int

    @property
    def summary(self) -> str:
        edges = count(self.n_edges_added, "hyperedge" if self.network.kind == "hyper" else "edge")
        text = f"Added {count(len(self.added), 'node')} and {edges}."
        if not self.unconnected:
            return text
        names = first_few(self.unconnected, 3, excerpt)
        return (
            f"{text} No path leads from {count(len(self.unconnected), 'new node')} ({names}) to a "
            "known one, so their vectors say nothing about their place among those."
        )


def grow(
    old: Network,
    runs: list[RunRecord],
    grown: Network,
    keep: Keep = as_it_is,
    /,
    **where: object,
) -> Generator[float, None, Growth]:
    """Fit the nodes that `grown` has after those of `old` in every run, yielding the share done.

    Each run passes through `keep`. Its scores were of the old network, and are dropped.
    """
    fitted: list[RunRecord] = []
    for record in runs:
        yield len(fitted) / len(runs)
        has_new = grown.n_nodes > old.n_nodes
        record = keep(_fit(record, old, grown, where)) if has_new else record
        fitted.append(replace(record, scores=()))
    names = grown.nodes.names()[old.n_nodes :]
    n_trained = min((record.seen.n_nodes for record in runs), default=old.n_nodes)
    edges, n_rows, _ = as_plain(grown)
    # An edge of weight zero exerts no pull, so it is no path; nor is one that a run drops.
    drops = any(record.settings.get("negative_weights") == "drop" for record in runs)
    pulling = edges.weights > 0 if drops else edges.weights != 0
    pulls = csr_array((pulling, (edges.sources, edges.targets)), shape=(n_rows, n_rows))
    pulls.eliminate_zeros()
    parts = connected_components(pulls, directed=False)[1]
    lost = ~np.isin(parts[old.n_nodes : grown.n_nodes], parts[:n_trained])
    return Growth(grown, fitted, list(names), list(names[lost]), grown.n_edges - old.n_edges)


def _fit(record: RunRecord, old: Network, grown: Network, where: dict[str, object]) -> RunRecord:
    run = Run.resume(grown, record, **where)
    # Nodes of an earlier addition are fitted again with these, but keep the vectors that they have.
    new = run.fit_new_nodes()[old.n_nodes - record.seen.n_nodes :]
    vectors = np.concatenate([record.embedding(old).vectors, new])
    frame = record.map and completed(record.map, vectors, run.device.threads)
    return replace(record, snapshot=Snapshot(vectors, grown.n_nodes), map=frame)
