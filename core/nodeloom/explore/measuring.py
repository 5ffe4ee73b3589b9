"""The columns of a network or an embedding, with whatever they need computed on demand."""

from collections.abc import Collection, Generator, Iterable
from typing import TYPE_CHECKING

from nodeloom.columns.catalogue import column_info, column_names, find_column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.measures.network_measures import MEASURES
from nodeloom.network.network import Network
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.progress import reporting

if TYPE_CHECKING:
    from nodeloom.columns.table import NodeTable


def needs_run(keys: Iterable[str]) -> bool:
    return any(column_info(key).basis not in ("nodes", "links") for key in keys)


def columns_of(
    source: Embedding | Network, keys: Collection[str]
) -> Generator[float, None, NodeColumns]:
    """Return columns among which these `keys` are available, if the source can give them."""
    if isinstance(source, Network):
        return NodeColumns(source)
    bases, predictions = {column_info(key).basis for key in keys}, None
    if "predictions" in bases:
        predictions = yield from reporting(source.classify_unlabelled(), 0.0)
    clusters = source.clusters if "clusters" in bases else None
    trust = source.trust if "trust" in bases else None
    return NodeColumns(source.network, predictions, clusters, trust, lambda: source)


def table_keys(network: Network, names: Iterable[str] | None) -> list[str]:
    """Return the keys of `id`, any `type`, and the named columns or else all `MEASURES`."""
    known = column_names(network)
    if names is None and not network.n_edges:
        raise SettingsError("There is nothing to measure: the network has no edges.")
    chosen = MEASURES if names is None else [find_column(network, name) for name in names]
    return [key for key in dict.fromkeys(["id", "type", *chosen]) if key in known]


def measure_nodes(
    source: Embedding | Network, keys: Collection[str]
) -> "Generator[float, None, NodeTable]":
    """Return a table of all nodes, yielding the fraction done."""
    columns = yield from columns_of(source, keys)
    return (yield from columns.table(keys))
