"""`NodeColumns`: the one place that lists and computes the columns of nodes."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import is_
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from nodeloom.columns.catalogue import ATTRIBUTE, column_info, column_names, find_column
from nodeloom.columns.column import Column
from nodeloom.errors import SettingsError
from nodeloom.measures.network_measures import MEASURES, measure_network, reading_notes
from nodeloom.models.evidence import Evidence
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Nodes
from nodeloom.network.times import first_times
from nodeloom.projection.clusters import Clusters
from nodeloom.utils.arrays import Floats, Indices, Texts
from nodeloom.utils.devices import usable_cores
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end, scaled
from nodeloom.utils.text import excerpt, unique_name

if TYPE_CHECKING:
    from nodeloom.classification.predict import LabelPredictions
    from nodeloom.columns.table import NodeTable
    from nodeloom.projection.trust import Trust

_SLOW = {*MEASURES, "bridging", "misfit"} - {"degree"}


class Embedded(Protocol):
    @property
    def vectors(self) -> Floats: ...

    @property
    def evidence(self) -> Evidence: ...

    @property
    def trained_network(self) -> Network: ...


@dataclass(frozen=True, eq=False)
class NodeColumns:
    """The columns of a network's nodes, and of whatever is known of a run on it.

    Listing them computes nothing. `compute` keeps its results, and `updated` passes on those that
    still hold. `embedding` is only called when a column needs the vectors.
    """

    network: Network
    predictions: "LabelPredictions | None" = None
    clusters: Clusters | None = None
    trust: "Trust | None" = None
    embedding: Callable[[], Embedded] | None = None
    # By key, a column and the `sources` that it was computed from.
    _cache: dict[str, tuple[tuple[object, ...], Column]] = field(default_factory=dict, repr=False)

    def updated(self, **changes: Any) -> Self:
        """Return the columns with some fields changed, or these same ones if none differs."""
        if all(value is getattr(self, name) for name, value in changes.items()):
            return self
        # The cache stays shared, so that work which is still running reaches the new columns.
        new = replace(self, **changes)
        if new.network.nodes.ids is not self.network.nodes.ids:
            return replace(new, _cache={})
        for key in list(self._cache):
            if not new.cached(key):
                self._cache.pop(key, None)
        return new

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each available column, by key."""
        names = column_names(self.network).items()
        return {key: name for key, name in names if all(s is not None for s in self.sources(key))}

    @cached_property
    def titles(self) -> dict[str, str]:
        """The titles of the columns to offer in a menu, by key. Copies of degree are left out."""
        is_directed = self.network.directed and self.network.kind != "hyper"
        copies = () if is_directed else ("in_degree", "out_degree")
        return {key: column_info(key).title for key in self.names if key not in copies}

    def find(self, name: str) -> str:
        """Return the key of the available column that a user calls `name`, or raise an error."""
        return self.require(find_column(self.network, name))

    def require(self, key: str) -> str:
        """Return `key`, or raise an error if the run that this column needs is missing."""
        if key not in self.names:
            cure = "Train one, and wait for its map."
            if key == "region" and self.clusters:
                cure = "These are at their coarsest level, so use cluster."
            what = "finer clusters" if key == "region" else "a run"
            raise SettingsError(f"The column {excerpt(key)} needs {what}. {cure}")
        return key

    def __getitem__(self, name: str) -> Column:
        return run_to_end(self.compute(self.find(name)))

    def sources(self, key: str) -> tuple[object, ...]:
        """Return the objects that a column is computed from, with None for any that is missing.

        Whatever is derived from the column stays valid while these are the same objects.
        """
        nodes, links, clusters = self.network.nodes, self.network.links, self.clusters
        of_nodes = clusters and clusters.of_nodes
        if key.startswith(ATTRIBUTE):
            return (nodes.attributes.get(key.removeprefix(ATTRIBUTE)),)
        if key in MEASURES or key == "first_seen":
            return links, nodes.ids
        return {
            "id": (nodes.ids,),
            "label": (nodes.labels,),
            "prediction": (self.predictions, nodes.labels),
            "confidence": (self.predictions, nodes.labels),
            "type": (nodes.types,),
            # The coarsest clusters need no second name while they are the chosen ones.
            "region": (clusters.levels[0].of_nodes if clusters and clusters.level else None,),
            "cluster": (of_nodes,),
            "bridging": (of_nodes, links),
            "misfit": (self.embedding, links),
            "trust": (self.trust,),
        }.get(key, (None,))

    def agrees_with(self, other: "NodeColumns", key: str) -> bool:
        """True if a column has the same `sources` in both."""
        return all(map(is_, self.sources(key), other.sources(key)))

    def is_ready(self, key: str) -> bool:
        """False for a measure that has yet to be computed, which may take many seconds."""
        return key not in _SLOW or self.cached(key) is not None

    def cached(self, key: str) -> Column | None:
        """Return a column if it has been computed. This never blocks."""
        sources, column = self._cache.get(key, ((), None))
        return column if all(map(is_, sources, self.sources(key))) else None

    def compute(self, key: str) -> Generator[float, None, Column]:
        """Return the column with this key, yielding the fraction done."""
        if (column := self.cached(key)) is None:
            column = yield from self._compute(self.require(key))
            self._cache[key] = self.sources(key), column
        return column

    def compute_all(self, keys: Iterable[str]) -> Generator[float, None, dict[str, Column]]:
        """Return several columns by key, yielding the fraction done."""
        keys, columns = list(keys), {}
        for at, key in enumerate(keys):
            columns[key] = yield from scaled(self.compute(key), at / len(keys), 1 / len(keys))
        return columns

    def notes(self, key: str) -> tuple[Note, ...]:
        """Say how a column was obtained. It is computed if need be."""
        return run_to_end(self.compute(key)).notes

    def table(
        self, keys: Iterable[str], rows: Indices | None = None
    ) -> "Generator[float, None, NodeTable]":
        """Return some columns for these rows or for all, yielding the fraction done."""
        from nodeloom.columns.table import NodeTable

        columns, series = (yield from self.compute_all(keys)), {}
        for key, column in columns.items():
            values = (Column(column.texts()) if column.dated else column).series
            series[self.names[key]] = values if rows is None else values.gather(rows)
            yield 1.0
        notes = dict.fromkeys(note for column in columns.values() for note in column.notes)
        return NodeTable(self.network, series, tuple(notes))

    def added_to(self, nodes: Nodes, keys: Iterable[str], rows: Indices | slice) -> Nodes:
        """Return `nodes`, which are these `rows`, with some columns as their last attributes."""
        attributes = dict(nodes.attributes)
        for key, column in run_to_end(self.compute_all(keys)).items():
            attributes[unique_name(self.names[key], attributes)] = column.texts(rows)
        return replace(nodes, attributes=attributes)

    def _compute(self, key: str) -> Generator[float, None, Column]:
        network, nodes, predictions = self.network, self.network.nodes, self.predictions
        match key:
            case "id":
                return Column(nodes.ids)
            case "label" if nodes.labels:
                return Column(_label_values(nodes))
            case "prediction" if predictions:
                codes = np.full(len(nodes), -1, np.int32)
                codes[predictions.nodes] = predictions.classes.codes
                return Column(
                    Categories(predictions.classes.names, codes), (*predictions.notes(nodes),)
                )
            case "confidence" if predictions:
                confidence = np.full(len(nodes), np.nan)
                confidence[predictions.nodes] = predictions.confidence
                return Column(confidence.round(3), (*predictions.notes(nodes),))
            case "type" | "region" | "cluster" if isinstance(
                own := self.sources(key)[0], Categories
            ):
                return Column(own)
            case "trust" if self.trust:
                return Column(self.trust.kept)
            case "bridging" if self.clusters:
                from nodeloom.measures.embedded import bridging

                codes = self.clusters.of_nodes.codes
                seen = self.embedding().trained_network if self.embedding else network
                return Column(bridging(seen, codes), reading_notes(network, key))
            case "misfit" if self.embedding:
                from nodeloom.measures.embedded import misfit

                run = self.embedding()
                values = yield from misfit(
                    run.trained_network, run.vectors, run.evidence.placed, usable_cores()
                )
                return Column(values, reading_notes(network, key))
            case "first_seen":
                return Column(first_times(network), dated=network.links.dated)
            case _ if key in MEASURES:
                found = yield from measure_network(network, key)
                footnote = f"Estimated from {found.n_sampled:,} nodes" if found.n_sampled else ""
                return Column(found.values, found.notes, footnote)
            case _ if key.startswith(ATTRIBUTE):
                return Column(nodes.attributes[key.removeprefix(ATTRIBUTE)])
        raise KeyError(key)


def _label_values(nodes: Nodes) -> Categories | Texts:
    """Return each node's class; or where some have several, the text that lists them."""
    labels = nodes.labels
    assert labels
    if labels.attribute in nodes.attributes and (np.diff(labels.nodes) == 0).any():
        return nodes.attributes[labels.attribute]
    codes = np.full(len(nodes), -1, np.int32)
    codes[labels.nodes] = labels.classes.codes
    return Categories(labels.classes.names, codes)
