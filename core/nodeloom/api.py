"""The library's main functions."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from nodeloom.auto.leaderboard import AUTO
from nodeloom.errors import SettingsError
from nodeloom.network.filter import Filter
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.project import Project, import_project, resolve_vectors
from nodeloom.project.sources import load_source
from nodeloom.readers.options import ReadOptions
from nodeloom.runs.embedding import Embedding
from nodeloom.runs.imported import VectorSource
from nodeloom.runs.record import RunRecord
from nodeloom.runs.run import Run, training_part
from nodeloom.utils.progress import run_to_end

# The evaluations load scipy and polars, so each function imports its own.
if TYPE_CHECKING:
    from nodeloom.columns.table import NodeTable
    from nodeloom.evaluation.loop import Candidate
    from nodeloom.evaluation.results import AucResults, ClassificationResults, LinkResults

Models: TypeAlias = str | Sequence[str] | Mapping[str, Mapping[str, object]]
Results = TypeVar("Results", bound="ClassificationResults | LinkResults | AucResults")


def read(source: Any, labels: Any = None, **options: Any) -> Network:
    """Read a network from a path, a networkx graph, a data frame, a matrix, or a list of them.

    `labels` is a table of node ids and their classes, as a path or a data frame. `options` are the
    fields of `ReadOptions`.
    """
    return load_source(source, labels, ReadOptions.from_dict(options)).network


def embed(
    source: Any,
    model: str = "line",
    init: VectorSource | Project | None = None,
    part: Part | None = None,
    **settings: object,
) -> Embedding:
    """Train `model` to the end, on a network or on anything that `read` takes.

    `init` gives vectors to start from, in any form that `import_vectors` takes. The model "auto"
    takes the arguments of `Search`, and trains its winner. With a `part`, only its nodes get
    vectors, from only its edges.
    """
    if model.lower() != AUTO:
        start = None if init is None else resolve_vectors(init)
        run = Run(_as_project(source).network, model, start, part, **settings)
    elif init is None:
        network = _as_project(source).network
        run = _search(training_part(network, part), settings).lift(network, part)
    else:
        raise SettingsError("`init` suits only some models, and auto may choose any. Name one.")
    for _ in run.train():
        pass
    return run.embedding()


def import_vectors(
    vectors: VectorSource | Project,
    source: Any = None,
    labels: Any = None,
    ids: Iterable[object] | None = None,
    **options: Any,
) -> Project:
    """Return a project whose last run holds `vectors`: a path, `Embedding`, dict, frame or array.

    `ids` name an array's rows. `source` is a network, anything that `read` takes with `labels` and
    `options`, or a `Project`, which gains the run. Without it, the nodes have no edges.
    """
    read_options = ReadOptions.from_dict(options)
    return import_project(resolve_vectors(vectors), source, labels, read_options, ids)


def measure(source: Any, columns: Iterable[str] | None = None) -> "NodeTable":
    """Return each node's measures, or else the named `columns`, which may be of any kind.

    `source` is anything that `read` takes. Columns that need a run, such as `bridging`, take an
    embedding or a project.
    """
    from nodeloom.explore.measuring import measure_nodes, needs_run, table_keys

    project = _as_project(source)
    keys = table_keys(project.network, [columns] if isinstance(columns, str) else columns)
    if not isinstance(source, Embedding):
        source = project.embedding() if needs_run(keys) and project.runs else project.network
    return run_to_end(measure_nodes(source, keys))


def find_part(
    source: Network | Project | Embedding,
    where: str | Filter = "",
    edges_where: str = "",
    around: Iterable[object] = (),
    steps: int | None = None,
    largest_component: bool = False,
    keep_isolated: bool = False,
) -> Part:
    """Return the nodes and edges that pass a filter, or raise an error if there are none.

    `where` is an SQL condition on the nodes' columns, or a whole `Filter`, and `edges_where` one on
    the edges'. `around` keeps what is within `steps`, or else 1, of the named nodes.
    """
    from nodeloom.filtering import apply

    if not isinstance(source, Network | Project | Embedding):
        raise SettingsError("A part belongs to a network. Get that from `read` first.")
    project = _as_project(source)
    base, text = (Filter(), where) if isinstance(where, str) else (where, "")
    conditions = text, edges_where, around, steps, largest_component, keep_isolated
    filter = apply.make_filter(project.network, *conditions, base)
    embedding = (lambda: source) if isinstance(source, Embedding) else project.embedding
    return run_to_end(apply.find_part(filter, project.network, embedding if project.runs else None))


def classify(
    source: Any,
    models: Models | None = None,
    shares: Sequence[float] = (0.1, 0.5, 0.9),
    repeats: int = 5,
    seed: int = 0,
    test: Iterable[object] | None = None,
    per_class: int | None = None,
) -> "ClassificationResults":
    """Measure how well models' vectors predict hidden labels. `models` may map names to settings.

    `test` lists the ids to test on, in place of random splits. `per_class` makes that many labels
    of each class known, in place of the `shares`.
    """
    from nodeloom.evaluation import node_classification
    from nodeloom.evaluation.node_splits import NodeSplitConfig
    from nodeloom.network.lookup import find_nodes

    network, candidates = _evaluation_inputs(source, models, "classify")
    rows = None
    if test is not None:
        rows = find_nodes(network, [test] if isinstance(test, str) else list(test)).tolist()
    config = NodeSplitConfig(shares, repeats, seed, rows, per_class)
    results = run_to_end(node_classification.classify(network, candidates, config))
    return _with_reading_notes(results, source, network)


def evaluate_links(
    source: Any,
    models: Models | None = None,
    test: Any = None,
    share: float | None = None,
    by_time: bool = False,
    seed: int = 0,
    protocol: str = "sampled",
    filter: Any = None,
) -> "LinkResults | AucResults":
    """Measure how well models find held-out edges or hyperedges. `models` may map to settings.

    `test` gives the edges to test on, in place of a `share` of all: random ones, or the latest
    `by_time`. The `protocol` "filtered" is that of published figures. `filter` gives more true
    edges, such as a validation set, which then do not count as wrong answers.
    """
    from nodeloom.evaluation import links
    from nodeloom.evaluation.link_splits import LinkSplitConfig
    from nodeloom.readers.supplementary.extra_edges import read_test_edges

    def read_links(given: Any) -> Network:
        if isinstance(given, Network):
            return given
        return read_test_edges(network, lambda options: load_source(given, None, options).network)

    if test is not None and share is not None:
        raise SettingsError("The test edges are given, so no share is held out. Leave it out.")
    network, candidates = _evaluation_inputs(source, models, "links")
    edges = None if test is None else read_links(test)
    filters = [] if filter is None else [read_links(filter)]
    may_add_nodes = isinstance(source, Embedding) and network.kind == "hyper"
    if may_add_nodes and edges and not set(edges.nodes.names()) <= set(source.ids):
        # Folding in the test's new nodes needs all of a run's parameters, which an embedding lacks.
        candidates = [replace(one, record=None) if one.trainable else one for one in candidates]
    share = LinkSplitConfig.share if share is None else share
    config = LinkSplitConfig(share, seed, edges, by_time, protocol, filters)
    results = run_to_end(links.evaluate_links(network, candidates, config))
    return _with_reading_notes(results, source, network)


def reconstruct(source: Any, models: Models | None = None, seed: int = 0) -> "AucResults":
    """Measure how well models tell the edges or hyperedges that they trained on from negatives."""
    from nodeloom.evaluation import links

    network, candidates = _evaluation_inputs(source, models, "reconstruct")
    results = run_to_end(links.reconstruct(network, candidates, seed))
    return _with_reading_notes(results, source, network)


def _search(network: Network, arguments: Mapping[str, Any]) -> Run:
    """Return the winner of a search. An interrupt ends the search with the best so far."""
    from nodeloom.auto.search import Search

    search = Search(network, **arguments)
    with suppress(KeyboardInterrupt):
        for _ in search.trials():
            pass
    return search.winner()


def _as_project(source: Any) -> Project:
    if isinstance(source, Embedding):
        return Project(source.network, [RunRecord.of(source)])
    return Project.from_source(source, None, ReadOptions())


def _evaluation_inputs(
    source: Any, models: Models | None, task: str
) -> "tuple[Network, list[Candidate]]":
    """Without `models`, evaluate an embedding, or a project's last run, or else LINE."""
    from nodeloom.evaluation.loop import Candidate

    project = _as_project(source)
    if models is None and project.runs:
        return project.network, [Candidate.from_run(project.runs[-1])]
    models = "line" if models is None else models
    return project.network, [
        _candidate(name, models[name] if isinstance(models, Mapping) else {}, task)
        for name in ([models] if isinstance(models, str) else models)
    ]


def _candidate(model: str, settings: Mapping[str, Any], task: str) -> "Candidate":
    from nodeloom.evaluation.loop import Candidate

    if model.lower() != AUTO:
        return Candidate(model, settings)
    from nodeloom.auto.search import auto_candidate

    common = dict(settings)
    return auto_candidate(task, common.pop("budget", None), common)


def _with_reading_notes(results: Results, source: Any, network: Network) -> Results:
    """Prepend the notes on a network that was read here, which the caller cannot otherwise see."""
    if isinstance(source, Network | Project | Embedding):
        return results
    return replace(results, notes=tuple(dict.fromkeys((*network.notes, *results.notes))))
