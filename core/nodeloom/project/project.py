"""A network together with its runs: the library's interface to a project."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nodeloom.errors import ProjectError, SettingsError
from nodeloom.explore.editing import cluster_labels
from nodeloom.explore.movement import Periods
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.network.periods import Cuts, cut_periods
from nodeloom.project.comparison import (
    Agreement,
    align_layout,
    common_indexes,
    layout_for,
    measure_agreement,
)
from nodeloom.project.data import ProjectData, is_project
from nodeloom.project.loading import load_project
from nodeloom.project.saving import save_project
from nodeloom.project.sources import load_files, load_source
from nodeloom.projection.cluster_hierarchy import Hierarchy
from nodeloom.projection.clusters import Clusters
from nodeloom.projection.umap_layout import umap_layout
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.questions import Preview
from nodeloom.runs.curves import curve_table
from nodeloom.runs.embedding import Embedding
from nodeloom.runs.fold_in import FoldInResult, fold_in
from nodeloom.runs.imported import VectorSource, import_run
from nodeloom.runs.periods import map_periods, train_periods
from nodeloom.runs.record import Offload, RunRecord, keep_in_memory
from nodeloom.runs.run import Run
from nodeloom.runs.scores import score_title, valid_scores
from nodeloom.utils.arrays import Floats
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count

if TYPE_CHECKING:
    import polars

    from nodeloom.link_prediction.base import Find, ScoredCandidates


@dataclass(eq=False)
class Project(ProjectData):
    """Runs are numbered from 1, and where no number is given the last one is meant."""

    # The run that last predicted links. Its embedding caches the indexes for the next query.
    _queried: tuple[RunRecord, Embedding] | None = field(default=None, init=False, repr=False)

    @classmethod
    def of(cls, data: ProjectData) -> Self:
        return cls(data.network, data.runs, revisions=data.revisions, filter=data.filter)

    @classmethod
    def from_source(cls, source: Any, labels: Any, options: ReadOptions) -> "Project":
        """Return `source` if it is a project, or else a new one for a network or its files."""
        if not isinstance(source, Project | Network):
            return cls.of(load_source(source, labels, options))
        if labels is not None or options != ReadOptions():
            raise SettingsError("That network is already read. Give labels and options to `read`.")
        return source if isinstance(source, Project) else cls(source)

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """Read a project file."""
        return cls.of(load_project(Path(path)))

    def save(self, path: str | PathLike[str], force: bool = False) -> list[Note]:
        """Write the project, with what others have saved to its file since, and return any notes.

        Where that would destroy work, it raises `OverwriteError`, unless `force` is given.
        """
        with force_overwrite(force):
            return run_to_end(save_project(self, Path(path)))

    def index(self, run: int | None = None) -> int:
        """Return the index in `runs` of a numbered run."""
        if not self.runs:
            raise ProjectError("The project has no run. Train a model on it first.")
        if run is not None and not 1 <= run <= len(self.runs):
            raise ProjectError(
                f"There is no run {run}: the project has {count(len(self.runs), 'run')}, "
                "numbered from 1."
            )
        return (run or len(self.runs)) - 1

    def record(self, run: int | None = None) -> RunRecord:
        return self.runs[self.index(run)]

    def add(self, run: Run | Embedding) -> None:
        """Keep a copy of `run` as it stands. An embedding is kept as imported vectors."""
        if isinstance(run, Embedding):
            self.runs.append(import_run(run, self.network)[1])
        elif run.network is self.network:
            self.runs.append(run.record())
        else:
            raise ProjectError("That run is on another network. Train on the project's own.")

    def resume(self, run: int | None = None, **where: object) -> Run:
        """Return a run that goes on from a kept one. `where` may give `device` and `threads`."""
        return Run.resume(self.network, self.record(run), **where)

    def train_periods(
        self,
        model: str = "line",
        periods: Cuts = None,
        part: Part | None = None,
        maps: bool = True,
        **settings: object,
    ) -> Periods:
        """Add a run for each period of the network, or of a `part`, with aligned `maps`.

        `periods` is their number, a unit such as "year", "each", or the times at which to cut.
        """
        cutting = cut_periods(self.network, periods, part)
        records = run_to_end(train_periods(self.network, cutting, model, settings))
        self.runs += run_to_end(map_periods(records, umap_layout)) if maps else records
        return self.periods()

    def periods(self, run: int | None = None) -> Periods:
        """Return the periods that were trained together with a run, or else the latest ones."""
        latest = [record for record in self.runs if record.period and run is None][-1:]
        return Periods.of(self.network, self.runs, latest[0] if latest else self.record(run))

    def rename(self, name: str, run: int | None = None) -> None:
        """Give a run a name, or with "" take it away."""
        self.runs[self.index(run)] = self.record(run).named(name)

    def choose_clusters(self, level: int, run: int | None = None) -> None:
        """Choose the level of clusters that tables and edits refer to. 0 is the coarsest."""
        self._edit_clusters(lambda clusters: clusters.hierarchy.at_level(level), run)

    def rename_cluster(self, name: str, new_name: str, run: int | None = None) -> None:
        """Give a cluster a name, or with "" its automatic one."""
        self._edit_clusters(lambda clusters: clusters.renamed(name, new_name), run)

    def merge_clusters(self, names: Iterable[str], run: int | None = None) -> None:
        """Join the clusters that have these names."""
        self._edit_clusters(lambda clusters: clusters.merged(_listed(names)), run)

    def reset_clusters(self, run: int | None = None) -> None:
        """Drop the chosen level, and all names and merges."""
        self.runs[self.index(run)] = replace(self.record(run), hierarchy=None)

    def label_by_clusters(
        self, names: Iterable[str] = (), run: int | None = None, overwrite: bool = False
    ) -> list[Note]:
        """Label the members of the named clusters, or of all, with their cluster's name.

        Nodes that have other labels keep them, unless `overwrite` is given. A note counts them.
        """
        clusters = self.embedding(run).clusters
        result = cluster_labels(self.network, clusters, _listed(names), overwrite)
        self.network = result.network
        return result.notes

    def _edit_clusters(self, edit: Callable[[Clusters], Hierarchy], run: int | None) -> None:
        embedding = self.embedding(run).mapped()
        edited = replace(self.record(run), map=embedding.frame, hierarchy=edit(embedding.clusters))
        self.runs[self.index(run)] = edited

    def embedding(self, run: int | None = None, space: str | None = None) -> Embedding:
        """Return a run's vectors with any map, or else projected into the relation `space`."""
        record = self.record(run)
        embedding = record.embedding(self.network)
        if space is None:
            return embedding
        # These load polars.
        from nodeloom.explore.relation_spaces import relation_vectors
        from nodeloom.network.lookup import find_relation

        vectors = relation_vectors(self.network, record, find_relation(self.network, space))
        return replace(
            embedding, vectors=vectors, frame=None, link_vectors=embedding.vectors, hierarchy=None
        )

    def review_labels(self, top: int = 10, run: int | None = None) -> "polars.DataFrame":
        """List the `top` nodes whose label would teach most, and as many that look mislabelled."""
        # It loads scipy.
        from nodeloom.explore.review import review_table

        return run_to_end(review_table(self._cached_embedding(run), top))

    def confirm_label(self, node: object, label: str | None = None) -> None:
        """Give a node a label, or with None keep its own. A review does not doubt it again."""
        from nodeloom.explore.review import confirm_label
        from nodeloom.network.lookup import find_nodes

        self.network = confirm_label(self.network, int(find_nodes(self.network, [node])[0]), label)

    def add_nodes(self, source: Any, labels: Any = None, **options: Any) -> FoldInResult:
        """Add more edges, read like the network, and fit the new nodes in each run."""
        extended, notes = self.read_additions(source, labels, **options)
        result = run_to_end(self.extend(extended))
        return replace(result, notes=(*notes, *result.notes))

    def read_additions(
        self, source: Any, labels: Any, **options: Any
    ) -> tuple[Network, tuple[Note, ...]]:
        """Return the network with the edges of `source` added, and the notes on reading them."""
        # These load polars.
        from nodeloom.readers.supplementary.extra_edges import read_like
        from nodeloom.readers.supplementary.merge import merge_into

        def read(resolved: ReadOptions) -> Network:
            return load_source(source, labels, resolved).network

        additions = read_like(self.network, read, **options)
        return merge_into(self.network, additions), additions.notes

    def extend(
        self, network: Network, offload: Offload = keep_in_memory, /, **where: object
    ) -> Generator[float, None, FoldInResult]:
        """Switch to an extended `network`, and fold its new nodes into every run."""
        result = yield from fold_in(self.network, self.runs, network, offload, **where)
        self.network, self.runs = result.network, result.runs
        return result

    def predict(
        self,
        nodes: object = None,
        relation: str | None = None,
        top: int = 10,
        run: int | None = None,
        find: "Find" = "tails",
        explain: bool = False,
    ) -> "polars.DataFrame":
        """Call `Embedding.predict` on a run."""
        return self._cached_embedding(run).predict(nodes, relation, top, find, explain)

    def score(
        self, candidates: Any, relation: str | None = None, run: int | None = None, **options: Any
    ) -> "ScoredCandidates":
        """Call `Embedding.score` on a run."""
        return self._cached_embedding(run).score(candidates, relation, **options)

    def _cached_embedding(self, run: int | None) -> Embedding:
        record, cached = self.record(run), self._queried
        if cached is None or cached[0] is not record or cached[1].network is not self.network:
            self._queried = cached = record, record.embedding(self.network)
        return cached[1]

    def scores(self, run: int | None = None) -> dict[str, float]:
        """Return the metrics that were kept with a run and are still valid, by their titles."""
        scores = valid_scores(self.record(run), self.network)
        return {score_title(score): score.value for score in scores}

    def curves(self) -> "polars.DataFrame":
        """Return the losses of all runs, with a row for each step of each curve."""
        return curve_table(dict(enumerate(self.runs, 1)))

    def compare(self, first: int, second: int) -> Agreement:
        """Measure how far two runs agree on each node's ten nearest neighbours."""
        left, right = common_indexes(self.embedding(first), self.embedding(second))
        return run_to_end(measure_agreement(left, right, self.network.nodes.labels))

    def aligned_maps(self, first: int, second: int) -> tuple[Floats, Floats]:
        """Return two runs' maps, a row a node, with the second rotated to fit the first."""
        settings, n_nodes = self.record(first).map_settings, self.network.n_nodes
        left, right = (
            run_to_end(layout_for(self.record(run), settings, umap_layout))
            for run in (first, second)
        )
        return left.by_node(n_nodes), align_layout(right, left).by_node(n_nodes)


def _listed(names: Iterable[str]) -> Iterable[str]:
    """A string is one name, and not a list of letters."""
    return [names] if isinstance(names, str) else names


def open_files(
    paths: Sequence[Path],
    labels: Path | None,
    options: ReadOptions,
    beside: Network | None = None,
    watch: Callable[[float | Preview], None] = lambda _: None,
    offload: Offload = keep_in_memory,
) -> Project:
    """Open a project file, or read a network's files into a project without runs."""
    return Project.of(load_files(paths, labels, options, beside, watch, offload))


def import_project(
    vectors: VectorSource,
    source: Any,
    labels: Any,
    options: ReadOptions,
    ids: Iterable[object] | None = None,
) -> Project:
    """Add `vectors` as a run to the project of `source`, or with None to one of their own nodes."""
    if source is not None:
        project = Project.from_source(source, labels, options)
        project.runs.append(import_run(vectors, project.network, ids)[1])
        return project
    if (options if labels is None else replace(options, label_column=None)) != ReadOptions():
        raise SettingsError(
            "The choices for reading are for a network. Name one, or leave them out."
        )
    network, record = import_run(vectors, None, ids)
    if labels is not None:
        from nodeloom.readers.supplementary.merge import with_labels

        if not isinstance(labels, str | PathLike):
            raise SettingsError("Without a network, the labels must be a file. Give its path.")
        network = with_labels(network, Path(labels), options.label_column)
    return Project(network, [record])


def resolve_vectors(source: VectorSource | Project, run: int | None = None) -> VectorSource:
    """Replace a project, or its path, by the embedding of one of its runs."""
    if isinstance(source, str | PathLike) and is_project(Path(source)):
        source = Project.open(source)
    if isinstance(source, Project):
        return source.embedding(run)
    if run is not None:
        raise SettingsError("Only a project has runs to choose from. Leave out --run.")
    return source
