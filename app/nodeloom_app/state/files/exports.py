"""The jobs that export a run's vectors and predictions. Each ends with a notice for the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nodeloom.columns.node_columns import NodeColumns
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.projection.clusters import Clusters
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Indices
from nodeloom.utils.progress import scaled
from nodeloom.utils.text import count
from nodeloom_app.state.files.task import TaskResult
from nodeloom_app.workers.worker import Work

if TYPE_CHECKING:
    from nodeloom.link_prediction.base import Find


@dataclass(frozen=True, eq=False)
class LinkQuery:
    """The nodes whose missing links to list, or None for all; in one relation, or in each."""

    rows: Indices | None = None
    relation: str | None = None
    find: "Find" = "tails"


def write_vectors(
    network: Network,
    record: RunRecord,
    path: Path,
    format: str | None,
    rows: Indices | None,
    clusters: Clusters | None,
) -> Work:
    """Write the vectors. `clusters` are those on show, which then need not be found again."""
    export = (
        yield from record.embedding(network).with_clusters(clusters).write(path, format, rows=rows)
    )
    yield _exported(export.n_nodes, "vector", path, export.notes)


def write_relations(network: Network, record: RunRecord, path: Path, format: str | None) -> Work:
    export = yield from record.embedding(network).relation_vectors().write(path, format)
    yield _exported(export.n_nodes, "relation vector", path, export.notes)


def write_links(
    network: Network, record: RunRecord, path: Path, query: LinkQuery, explain: bool
) -> Work:
    from nodeloom.exporters.tables import check_table_path

    # Before the predictions, which may take long.
    check_table_path(path, network.files)
    predictor = record.embedding(network).predictor
    rows, relation = query.rows, query.relation
    links = yield from predictor.predict_rows(rows, relation, find=query.find, explain=explain)
    notes = yield from links.write(path, network.files)
    yield _exported(len(links.table), f"predicted {predictor.noun}", path, [*links.notes, *notes])


def write_labels(network: Network, record: RunRecord, path: Path) -> Work:
    predictions = yield from record.embedding(network).classify_unlabelled()
    notes = yield from predictions.write(network, path)
    yield _exported(len(predictions.nodes), "predicted label", path, notes)


def write_clusters(
    network: Network, _: RunRecord, path: Path, clusters: Clusters, names: Sequence[str]
) -> Work:
    """Write the members of the clusters that have these `names`, or else of all."""
    from nodeloom.exporters.tables import write_memberships

    notes = yield from write_memberships(network, clusters.of_nodes, clusters.members(*names), path)
    yield _exported(len(names or clusters.sizes), "cluster", path, notes)


def write_node_table(columns: NodeColumns, keys: Sequence[str], rows: Indices, path: Path) -> Work:
    table = yield from scaled(columns.table(keys, rows), 0, 0.5)
    notes = yield from scaled(table.write(path), 0.5, 0.5)
    yield _exported(len(rows), "row", path, notes)


def write_part(network: Network, part: Part, path: Path, inputs: Sequence[Path]) -> Work:
    from nodeloom.project.subgraphs import write_subgraph

    notes = yield from write_subgraph(network, part, path, inputs)
    yield _exported(part.n_edges, network.links.noun, path, notes)


def _exported(n_rows: int, noun: str, path: Path, notes: Iterable[str]) -> TaskResult:
    return TaskResult(" ".join([f"Exported {count(n_rows, noun)} to {path}.", *notes]))
