"""Which colour each node gets."""

from dataclasses import dataclass

import numpy as np

from nodeloom.arrays import Indices
from nodeloom.network.network import Labels, Nodes

# Indices into `Theme.class_colours`.
N_CLASSES, OTHER, UNLABELLED = 10, 10, 11


@dataclass(frozen=True, eq=False)
class Colouring:
    """A colour for each node, and the legend's rows of colour, name and number of nodes."""

    colours: Indices
    legend: list[tuple[int, str, int]]
    several: bool = False


def colour_nodes(nodes: Nodes) -> Colouring:
    """Colour the ten largest classes, or else types. A node of several takes its largest class."""
    labels = nodes.labels
    if labels is None and nodes.types:
        labels = Labels(np.arange(len(nodes), dtype=np.int32), nodes.types)
    if labels is None:
        return Colouring(np.zeros(len(nodes), np.int32), [])

    names, codes = labels.classes.names, labels.classes.codes
    by_size = np.argsort(-np.bincount(codes), kind="stable")
    ranks = np.minimum(np.argsort(by_size), OTHER).astype(np.int32)
    colours = np.full(len(nodes), UNLABELLED, np.int32)
    np.minimum.at(colours, labels.nodes, ranks[codes])

    titles = dict(enumerate(names[code] for code in by_size[:N_CLASSES]))
    rest = by_size[N_CLASSES:]
    titles[OTHER] = names[rest[0]] if len(rest) == 1 else f"{len(rest):,} others"
    titles[UNLABELLED] = "unlabelled"
    sizes = np.bincount(colours, minlength=UNLABELLED + 1)
    legend = [
        (colour, title, int(sizes[colour])) for colour, title in titles.items() if sizes[colour]
    ]
    return Colouring(colours, legend, bool((np.diff(labels.nodes) == 0).any()))
