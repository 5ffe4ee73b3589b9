"""Which columns nodes can have: their keys, names and meanings, and when each is missing.

A key identifies a column in code and in projects: one of `BUILT_IN`, or `attribute:NAME`. A name is
what users read in a header and type. An attribute keeps its name, and a built-in column whose name
is taken gets a trailing `_`.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.utils.text import excerpt, first_few, suggestion, unique_name

ATTRIBUTE = "attribute:"
# An attribute is "text" until it is read, even if it spells numbers.
Kind: TypeAlias = Literal["number", "category", "text"]
# What a column is computed from, apart from the nodes.
Basis: TypeAlias = Literal["nodes", "links", "predictions", "clusters", "trust", "vectors"]


@dataclass(frozen=True)
class ColumnInfo:
    title: str
    meaning: str = ""
    basis: Basis = "nodes"
    kind: Kind = "number"


BUILT_IN = {
    "id": ColumnInfo("Id", kind="text"),
    "label": ColumnInfo("Known labels", "The classes that were given.", kind="category"),
    "prediction": ColumnInfo(
        "Predicted labels", "The likeliest class of an unlabelled node.", "predictions", "category"
    ),
    "confidence": ColumnInfo(
        "Confidence", "The chance that the predicted label is right.", "predictions"
    ),
    "type": ColumnInfo("Types", "The node's type.", kind="category"),
    "region": ColumnInfo("Regions", "The coarsest clusters.", "clusters", "category"),
    "cluster": ColumnInfo("Clusters", "Groups of similar vectors.", "clusters", "category"),
    "degree": ColumnInfo("Degree", "The number of edges or hyperedges.", "links"),
    "in_degree": ColumnInfo("In-degree", "The number of edges that arrive.", "links"),
    "out_degree": ColumnInfo("Out-degree", "The number of edges that leave.", "links"),
    "strength": ColumnInfo("Strength", "The total weight of the node's links.", "links"),
    "pagerank": ColumnInfo(
        "PageRank", "The share of its time that a random walk spends here.", "links"
    ),
    "betweenness": ColumnInfo(
        "Betweenness",
        "The share of shortest paths that pass through: high for brokers. Heavy edges are short.",
        "links",
    ),
    "core": ColumnInfo(
        "Core number", "The largest k for a group in which all have k links or more.", "links"
    ),
    "clustering": ColumnInfo(
        "Clustering coefficient", "How fully the neighbours are linked with each other.", "links"
    ),
    "component": ColumnInfo(
        "Component", "The connected part, ignoring direction. The largest is 1.", "links"
    ),
    "first_seen": ColumnInfo("First appearance", "The time of the node's earliest link.", "links"),
    "bridging": ColumnInfo(
        "Bridging", "How evenly the links spread over clusters: 0 if all lead to one.", "clusters"
    ),
    "misfit": ColumnInfo(
        "Misfit", "The mean cosine distance to the neighbours' vectors.", "vectors"
    ),
    "trust": ColumnInfo(
        "Neighbours kept", "The share of the nearest vectors that are as near on the map.", "trust"
    ),
}
_NAMES = {"prediction": "predicted_label"}


def column_info(key: str) -> ColumnInfo:
    return BUILT_IN.get(key) or ColumnInfo(key.removeprefix(ATTRIBUTE), kind="text")


def column_names(network: Network) -> dict[str, str]:
    """Return the distinct name of each column that this network can have, by key."""
    nodes = network.nodes
    keys = [key for key in BUILT_IN if not _why_missing(network, key)]
    # These three mean the same for every network, so an attribute gives way to them.
    names: dict[str, str] = {key: key for key in ("id", "type", "label") if key in keys}
    for name in nodes.attributes:
        is_label = nodes.labels and name == nodes.labels.attribute
        is_taken = name in ("id", "type", "label") and name in keys
        if not (is_label and name == "label"):
            free = unique_name(name, nodes.attributes) if is_taken else name
            names["label" if is_label else ATTRIBUTE + name] = free
    taken = set(names.values())
    built_in = {key: names.get(key) or unique_name(_NAMES.get(key, key), taken) for key in keys}
    return built_in | names


def find_column(network: Network, name: str, problem: str = "There is no column") -> str:
    """Return the key for a user's `name`, or for a key. An error starts with `problem`."""
    names = column_names(network)
    key_of = {key: key for key in names} | {known: key for key, known in names.items()}
    if labels := network.nodes.labels:
        key_of[ATTRIBUTE + labels.attribute] = "label"
    if name in key_of:
        return key_of[name]
    meant = next((key for key in BUILT_IN if name in (key, _NAMES.get(key))), None)
    choices = list(names.values())
    hint = not meant and (suggestion(name, choices) or suggestion(name.lower(), choices))
    cause = _why_missing(network, meant) if meant else "the nodes have no such attribute"
    cure = hint or f"Choose from {first_few(choices, 30)}."
    raise SettingsError(f"{problem} {excerpt(name)}: {cause}. {cure}")


def _why_missing(network: Network, key: str) -> str:
    """Say why no run could give this network a built-in column, or return ""."""
    nodes, basis = network.nodes, BUILT_IN[key].basis
    if key == "label" and not nodes.labels:
        return "the network has no labels"
    if key == "type" and not nodes.types:
        return "the nodes have no types"
    if key == "first_seen" and not network.has_times:
        return f"the {network.links.noun}s have no times"
    if basis == "predictions" and not nodes.partly_labelled:
        return "that needs some nodes with labels, and some without"
    if (basis == "links" or key in ("bridging", "misfit")) and not network.n_edges:
        return "the network has no edges"
    return ""
