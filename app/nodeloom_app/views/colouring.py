"""Which colour each node gets."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.arrays import Indices, Offsets
from nodeloom.network.network import Labels, Nodes

if TYPE_CHECKING:
    from nodeloom.labelling.predict import Predictions

# Indices into `Theme.class_colours`.
N_CLASSES, OTHER, UNLABELLED = 10, 10, 11


@dataclass(frozen=True, eq=False)
class Colouring:
    """A colour for each node, and the legend's rows of colour, name and number of nodes."""

    colours: Indices
    legend: list[tuple[int, str, int]]
    footnote: str = ""
    is_scale: bool = False


def colour_nodes(nodes: Nodes, guesses: tuple[Offsets, Indices] | None = None) -> Colouring:
    """Colour the ten largest classes, or else types. A node of several takes its largest class."""
    labels = nodes.labels
    if labels is None and nodes.types:
        labels = Labels(np.arange(len(nodes), dtype=np.int32), nodes.types)
    if labels is None:
        return Colouring(np.zeros(len(nodes), np.int32), [])

    names, codes = labels.classes.names, labels.classes.codes
    by_size = np.argsort(-np.bincount(codes, minlength=len(names)), kind="stable")
    ranks = np.minimum(np.argsort(by_size), OTHER).astype(np.int32)
    colours = np.full(len(nodes), UNLABELLED, np.int32)
    np.minimum.at(colours, labels.nodes, ranks[codes])
    if guesses:
        colours[guesses[0]] = ranks[guesses[1]]

    titles = dict(enumerate(names[code] for code in by_size[:N_CLASSES]))
    rest = by_size[N_CLASSES:]
    titles[OTHER] = names[rest[0]] if len(rest) == 1 else f"{len(rest):,} others"
    titles[UNLABELLED] = "unlabelled"
    legend = _legend(colours, titles)
    several = (np.diff(labels.nodes) == 0).any()
    return Colouring(
        colours, legend, "A node of several classes\ntakes its largest" if several else ""
    )


def colour_predictions(nodes: Nodes, predictions: "Predictions") -> Colouring:
    """Colour unlabelled nodes by their predicted class, in the colours of the known labels."""
    colouring = colour_nodes(nodes, (predictions.nodes, predictions.classes.codes))
    return replace(colouring, footnote=f"With {len(predictions.nodes):,} predicted")


def colour_confidence(nodes: Nodes, predictions: "Predictions") -> Colouring:
    colours = np.full(len(nodes), UNLABELLED, np.int32)
    colours[predictions.nodes] = np.digitize(predictions.confidence, (0.9, 0.75, 0.5, 0.25))
    titles = dict(enumerate(("over 90%", "75 to 90%", "50 to 75%", "25 to 50%", "under 25%")))
    legend = _legend(colours, titles | {UNLABELLED: "label known"})
    return Colouring(colours, legend, "Chance that the predicted\nlabel is right", is_scale=True)


def _legend(colours: Indices, titles: dict[int, str]) -> list[tuple[int, str, int]]:
    sizes = np.bincount(colours, minlength=UNLABELLED + 1)
    return [
        (colour, title, int(sizes[colour])) for colour, title in titles.items() if sizes[colour]
    ]
