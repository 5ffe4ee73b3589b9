"""Applying a filter to a network, which gives a `Part`."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.explore.measuring import columns_of, needs_run
from nodeloom.filtering.conditions import keys_of, match
from nodeloom.filtering.describe import describe
from nodeloom.filtering.edge_columns import EdgeColumns
from nodeloom.filtering.tables import Table, count_rows
from nodeloom.network.convert import as_plain
from nodeloom.network.filter import (
    TIME,
    Around,
    ColumnCondition,
    Condition,
    Expression,
    Filter,
    Subject,
)
from nodeloom.network.lookup import find_nodes
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.progress import scaled

Mask = NDArray[np.bool_]


class ConditionError(SettingsError):
    """One `condition` of a filter cannot be applied."""

    def __init__(self, message: str, condition: Condition) -> None:
        super().__init__(message, condition)
        self.condition = condition

    def __str__(self) -> str:
        return str(self.args[0])


def make_filter(
    network: Network,
    where: str | Sequence[str],
    edges_where: str | Sequence[str],
    around: Iterable[object],
    steps: int | None,
    largest_component: bool,
    keep_isolated: bool,
    base: Filter,
) -> Filter:
    """Add to `base` the conditions that the library and the command line take."""
    conditions: list[Condition] = list(base.conditions)
    for subject, texts in zip(get_args(Subject), (where, edges_where), strict=True):
        given = [texts] if isinstance(texts, str) else texts
        conditions += (Expression(text=text, of=subject) for text in given if text)
    if names := [around] if isinstance(around, str | int) else list(around):
        if steps is not None and steps < 0:
            raise SettingsError(f"There cannot be {steps} steps. Give 0 or more.")
        rows = tuple(np.unique(find_nodes(network, names)).tolist())
        conditions.append(Around(nodes=rows, steps=1 if steps is None else steps))
    elif steps is not None:
        raise SettingsError("Steps are counted from some nodes. Name them, or leave the steps out.")
    made = Filter(
        conditions=tuple(conditions),
        largest_component=largest_component or base.largest_component,
        keep_isolated=keep_isolated or base.keep_isolated,
    )
    if keep_isolated and not made.on("edges"):
        raise SettingsError("Only a condition on edges drops isolated nodes, and there is none.")
    return made


def needed_columns(filter: Filter, network: Network) -> list[str]:
    """Return the keys of the node columns that a filter reads, or raise `SettingsError`."""
    table = NodeColumns(network)
    return list(dict.fromkeys(key for one in filter.on("nodes") for key in keys_of(one, table)))


def apply_filter(filter: Filter, columns: NodeColumns) -> Generator[float, None, Part]:
    """Return what the filter keeps, which may be nothing. Only named columns are computed."""
    network, links = columns.network, columns.network.links
    edges, repeats = yield from scaled(_match_edges(filter.on("edges"), network), 0, 0.1)
    nodes = yield from scaled(_match_all(filter.on("nodes"), columns), 0.1, 0.9)
    for condition in filter.conditions:
        if isinstance(condition, Around) and condition.is_active:
            nodes &= yield from _around(network, edges, condition)
    if not nodes.all():
        edges &= links.reduce(np.logical_and, nodes)
    yield 1.0
    if filter.on("edges") and not filter.keep_isolated:
        nodes = _with_an_edge(network, edges)
    if filter.largest_component and nodes.any():
        nodes = _largest_component(network, nodes, edges)
        edges &= links.reduce(np.logical_and, nodes)
    if repeats is not None and links.repeats:
        repeats = repeats & edges[links.repeats.edges]
    return Part(nodes, edges, repeats, describe(filter, columns))


def find_part(
    filter: Filter, network: Network, embedding: Callable[[], Embedding] | None
) -> Generator[float, None, Part]:
    """Apply a filter, and refuse an empty result. Only a run's columns call `embedding`."""
    keys = needed_columns(filter, network)
    columns = yield from columns_of(embedding() if embedding and needs_run(keys) else network, keys)
    part = yield from apply_filter(filter, columns)
    if not part.n_nodes:
        raise SettingsError(f"No node passes the filter ({part.title}). Loosen a condition.")
    return part


def _match_all(conditions: list[ColumnCondition], table: Table) -> Generator[float, None, Mask]:
    kept, share = np.ones(count_rows(table), bool), 1 / max(len(conditions), 1)
    for at, condition in enumerate(conditions):
        try:
            kept &= yield from scaled(match(condition, table), at * share, share)
        except SettingsError as error:
            raise ConditionError(str(error), condition) from None
    return kept


def _match_edges(
    conditions: list[ColumnCondition], network: Network
) -> Generator[float, None, tuple[Mask, Mask | None]]:
    """Mark the edges, and the repeats, that pass. For times, one occurrence that passes will do."""
    table, occurrences = EdgeColumns(network), EdgeColumns(network, by_occurrence=True)
    timed = [one for one in conditions if network.links.repeats and TIME in keys_of(one, table)]
    kept = yield from _match_all([one for one in conditions if one not in timed], table)
    if not (timed and network.links.repeats and occurrences.edges is not None):
        return kept, None
    passes, occurs = (yield from _match_all(timed, occurrences)), np.zeros_like(kept)
    occurs[occurrences.edges.compress(passes)] = True
    return kept & occurs, passes[len(passes) - len(network.links.repeats.edges) :]


def _around(network: Network, edges: Mask, around: Around) -> Generator[float, None, Mask]:
    from nodeloom.filtering.reach_numba import step

    if max(around.nodes) >= network.n_nodes:
        raise ConditionError("The network lacks some of these nodes. Choose others.", around)
    pairs, n_rows, _ = as_plain(network)
    kept, reached = network.links.to_ends(edges), np.zeros(n_rows, bool)
    reached[list(around.nodes)] = True
    # In a hypergraph, a step leads from a member to the centre of a star, and on to the others.
    for _ in range(around.steps * (2 if network.kind == "hyper" else 1)):
        before, reached = reached, step(pairs.sources, pairs.targets, kept, reached)
        if np.array_equal(before, reached):
            break
        yield 1.0
    return reached[: network.n_nodes]


def _with_an_edge(network: Network, edges: Mask) -> Mask:
    has_edge, kept = np.zeros(network.n_nodes, bool), network.links.to_ends(edges)
    for ends in network.links.ends:
        has_edge[ends.compress(kept)] = True
    return has_edge


def _largest_component(network: Network, nodes: Mask, edges: Mask) -> Mask:
    """Of components with equally many nodes, the one with the earliest node wins."""
    from nodeloom.filtering.reach_numba import find_roots

    pairs, n_rows, _ = as_plain(network)
    kept = network.links.to_ends(edges)
    roots = find_roots(pairs.sources, pairs.targets, kept, n_rows)[: network.n_nodes]
    return np.equal(roots, np.bincount(roots.compress(nodes)).argmax())
