"""Giving labels to a selection of nodes, or to the members of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels, Nodes
from nodeloom.projection.clusters import Clusters
from nodeloom.utils.arrays import Indices
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, unique_name

GIVEN_LABELS = Note("labels-from-selection", "Some labels were given to a selection of nodes.")


def with_label(network: Network, rows: Indices, name: str | None) -> Network:
    """Return the network with `name` as the only class of the sorted `rows`; None clears theirs."""
    if name is not None and not (name := name.encode(errors="replace").decode().strip()):
        raise SettingsError("A label needs a name. Type one.")
    classes = None if name is None else Categories((name,), np.zeros(network.n_nodes, np.int32))
    return _with_classes(network, rows, classes)


@dataclass(frozen=True, eq=False)
class ClusterLabels:
    """The labelled `network`. `n_differing` members had labels other than their cluster's."""

    network: Network
    n_labelled: int
    n_differing: int
    replaced: bool

    @property
    def notes(self) -> list[Note]:
        nodes = count(self.n_differing, "node")
        if self.replaced:
            note = Note("labels-replaced", f"This replaced the labels of {nodes}.")
        else:
            note = Note("labels-kept", f"The other labels of {nodes} stay.")
        return [note] if self.n_differing else []


def cluster_labels(
    network: Network, clusters: Clusters, names: Iterable[str], overwrite: bool
) -> ClusterLabels:
    """Label the members of the named clusters, or else of all, with their cluster's name.

    A node that has labels keeps them, unless `overwrite` is given.
    """
    # It loads scipy and numba.
    from nodeloom.projection.cluster_names import class_titles

    rows, classes, labels = clusters.members(*names), clusters.of_nodes, network.nodes.labels
    has_label, differs = np.zeros((2, network.n_nodes), bool)
    if labels:
        # The cluster "class 3" gives the class "3", and no second class beside it.
        known = {title: name for name, title in class_titles(labels.classes.names).items()}
        classes = replace(classes, names=tuple(known.get(name, name) for name in classes.names))
        code_of = {name: code for code, name in enumerate(labels.classes.names)}
        expected = np.array([code_of.get(name, -1) for name in classes.names])[classes.codes]
        has_label[labels.nodes] = True
        differs[labels.nodes[labels.classes.codes != expected[labels.nodes]]] = True
    changed = rows[~has_label[rows] | (differs[rows] & overwrite)]
    labelled = _with_classes(network, changed, classes) if len(changed) else network
    return ClusterLabels(labelled, len(changed), int(differs[rows].sum()), overwrite)


def _with_classes(network: Network, rows: Indices, given: Categories | None) -> Network:
    """Replace the classes of the sorted `rows` by those in `given`, a column of all nodes."""
    nodes, none = network.nodes, np.empty(0, np.int32)
    old = nodes.labels or Labels(none, Categories((), none), _label_attribute(nodes))
    kept = np.ones(len(nodes), bool)
    kept[rows] = False
    kept = kept[old.nodes]
    members, codes, names = old.nodes[kept], old.classes.codes[kept], old.classes.names
    if given:
        code_of = {name: code for code, name in enumerate(dict.fromkeys(names + given.names))}
        names, recoded = tuple(code_of), np.array([*map(code_of.get, given.names)], np.int32)
        members = np.r_[members, rows]
        order = np.argsort(members, kind="stable")
        codes = np.r_[codes, recoded[given.codes[rows]]]
        members, codes = members[order], codes[order]
    attributes = dict(nodes.attributes)
    column = attributes.get(old.attribute)
    column = np.full(len(nodes), None) if column is None else column.copy()
    attributes[old.attribute] = column
    column[rows] = given and replace(given, codes=given.codes[rows]).texts()
    if not len(members):
        del attributes[old.attribute]
    classes = Categories(names, codes).in_use()
    labels = Labels(members, classes, old.attribute) if len(members) else None
    notes = tuple(dict.fromkeys([*network.notes, *[GIVEN_LABELS] * bool(given)]))
    return replace(network, nodes=replace(nodes, attributes=attributes, labels=labels), notes=notes)


def _label_attribute(nodes: Nodes) -> str:
    name = "class" if "label" in map(str.lower, nodes.attributes) else "label"
    return unique_name(name, nodes.attributes)
