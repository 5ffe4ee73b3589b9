"""Reading extra edges for an open network, to add or to test on, as its own were read."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from nodeloom.errors import NoTableError, ReadError
from nodeloom.network.links import Edges
from nodeloom.network.lookup import UNKNOWN, implied_relations
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.network.schema import Schema
from nodeloom.network.series import category_series, text_series
from nodeloom.readers.categorical import to_categories
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.supplementary.hyperedge_table import read_as_hypergraph
from nodeloom.readers.supplementary.options import options_like, own_tables, starts_with_nodes
from nodeloom.readers.tabular.table import NoColumnError

Read: TypeAlias = Callable[[ReadOptions], Network]

# Columns that the network's table may have had, but that extra edges need not have.
_OPTIONAL_COLUMNS = ("weight_column", "time_column", "direction_column")


def read_like(network: Network, read: Read, **changed: Any) -> Network:
    """Call `read` with the network's options, and relax those that do not fit the extra edges.

    They may lack the network's weight and time columns, or not be a table at all. `changed` are the
    user's own options for them, which are never relaxed.
    """
    options = options_like(network, **changed)
    try:
        extra = read(options)
    except NoColumnError as error:
        # A column that the user chose for these edges must exist.
        saved, skipped = ReadOptions.from_dict(network.options), options.skip_columns
        relaxed: dict[str, Any] = {
            key: None
            for key in _OPTIONAL_COLUMNS
            if vars(options)[key] == vars(saved)[key] == error.column
        }
        if error.column in skipped and error.column in saved.skip_columns:
            relaxed["skip_columns"] = [name for name in skipped if name != error.column]
        if not relaxed:
            raise
        return read_like(network, read, **changed | relaxed)
    except NoTableError:
        relaxed = {
            key: getattr(ReadOptions, key)
            for key, value in network.options.items()
            if key not in changed and ReadOptions.from_dict({key: value}).needs_table
        }
        if not relaxed:
            raise
        return read_like(network, read, **changed | relaxed)
    ends = [extra.roles.get(end) for end in ("source", "target")]
    if "header" not in changed and options.header and starts_with_nodes(network, ends):
        return read_like(network, read, **changed, header=False)
    no_weights = network.weighted and not (extra.weighted or "weight" in extra.roles)
    if no_weights and options.least_weight is not None and "least_weight" not in changed:
        # Without weights, the threshold would count repeats and drop nearly every row.
        return read_like(network, read, **changed, least_weight=None)
    if network.kind != "hyper":
        extra = _with_node_types(network, extra)
        return _with_relations(network, _retry_with_types(network, read, options, extra))
    # A few hyperedges alone may give other node types than the network has.
    known, others = _types(network), _types(extra)
    fits = extra.kind == "hyper" and (known & others or known == others)
    return extra if fits else _retry_as_hypergraph(network, options, extra)


def read_test_edges(network: Network, read: Read) -> Network:
    """Like `read_like`, but tolerate invalid weights and times, which test edges do not need."""
    try:
        test = read_like(network, read)
    except ReadError:
        if network.options.keys().isdisjoint({*_OPTIONAL_COLUMNS, "skip_columns"}):
            raise
        test = read_like(network, read, skip_columns=(), **dict.fromkeys(_OPTIONAL_COLUMNS))
    if network.kind == "hyper" and _types(test) - _types(network):
        # Additional columns of a test table are annotations, not members of a new node type.
        return _retry_as_hypergraph(network, options_like(network), test)
    return test


def _retry_as_hypergraph(network: Network, options: ReadOptions, extra: Network) -> Network:
    """Read a single table again, guided by the network's node types. Keep `extra` if that fails."""
    if len(extra.files) == 1:
        with suppress(ReadError):
            return read_as_hypergraph(network, extra.files[0], options)
    return extra


def _retry_with_types(
    network: Network, read: Read, options: ReadOptions, extra: Network
) -> Network:
    """Read again if the few extra rows did not reveal the network's node types or relations."""
    guesses: list[dict[str, Any]] = []
    if network.nodes.types and not extra.nodes.types and options.kind is None:
        guesses.append({"kind": "typed"})
    if network.relations and options.relation_column is None:
        guesses += [{"relation_column": 2}, {"relation_column": 3}]
    for guess in guesses:
        names = _types if "kind" in guess else _relations
        if names(extra).isdisjoint(names(network)):
            with suppress(ReadError, NoTableError):
                other = read(replace(options, **guess))
                if names(other) & names(network):
                    return other
    return extra


def _with_node_types(network: Network, extra: Network) -> Network:
    """Give untyped ends their types, where the network's come from its node tables."""
    old = network.nodes
    links = [table for table in own_tables(network) if table.role == "edges"]
    are_untyped = links and not any(t.types or "source_type" in t.columns.values() for t in links)
    if not (old.types and are_untyped) or extra.nodes.types:
        return extra
    known = text_series(old.ids), category_series(old.types)
    types = text_series(extra.nodes.ids).replace_strict(*known, default="")
    return replace(extra, nodes=replace(extra.nodes, types=to_categories(types)))


def _with_relations(network: Network, extra: Network) -> Network:
    """Infer missing relations from the file's name, or from the node types of the ends."""
    edges, old, new = extra.links, network.nodes.types, extra.nodes.types
    if not (network.relations and isinstance(edges, Edges)) or edges.relations:
        return extra
    names, stems = network.relation_names, {path.name.split(".")[0] for path in extra.files}
    codes = np.full(extra.n_edges, UNKNOWN, np.int32)
    if len(named := stems & set(names)) == 1:
        codes[:] = names.index(named.pop())
    elif old and new and set(new.names) <= set(old.names):
        types = np.array([old.names.index(name) for name in new.names])[new.codes]
        with suppress(ReadError):
            ends = types[edges.sources], types[edges.targets]
            codes = implied_relations(network, Schema(network), *ends)
    if UNKNOWN in codes:
        return extra
    return replace(extra, links=replace(edges, relations=Categories(names, codes).in_use()))


def _types(network: Network) -> set[str]:
    return set(network.nodes.type_names)


def _relations(network: Network) -> set[str]:
    return set(network.relations.names if network.relations else ())
