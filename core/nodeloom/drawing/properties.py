"""Showing the columns of nodes as colour or size. The key "none" stands for no column."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nodeloom.columns.catalogue import column_info, find_column
from nodeloom.columns.column import Column
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.drawing.channel import Channel, by_class, by_number, by_steps, uniform, with_other
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories, Labels
from nodeloom.network.periods import divide_times
from nodeloom.utils.arrays import Weights
from nodeloom.utils.progress import run_to_end

if TYPE_CHECKING:
    from nodeloom.classification.predict import LabelPredictions

# The legend entry for unlabelled nodes without a prediction.
NO_EVIDENCE = "no evidence"
NO_VECTOR = "no vector"
_MAX_TIME_STEPS = 12
_DEFAULT_COLOURS = "label", "type", "region", "cluster"


def channel_titles(columns: NodeColumns) -> dict[str, str]:
    """Return the title of each choice for a channel, by key."""
    return {"none": "Nothing"} | {key: text for key, text in columns.titles.items() if key != "id"}


def default_colour(columns: NodeColumns) -> str:
    return next((key for key in _DEFAULT_COLOURS if key in columns.names), "none")


def find_key(network: Network, name: str) -> str:
    """Resolve the name that a user gave for a channel."""
    return name if name == "none" else find_column(network, name, "The map cannot show")


def encode(columns: NodeColumns, key: str) -> Channel:
    """Encode an available column, which is computed if need be."""
    labels, n_nodes = columns.network.nodes.labels, columns.network.n_nodes
    if key == "none":
        return uniform(n_nodes)
    title, predictions = column_info(key).title, columns.predictions
    column = run_to_end(columns.compute(key))
    match key:
        case "component":
            return _by_component(title, column)
        case "first_seen":
            return _by_time(title, np.asarray(column.values), column.dated)
        case "label" if labels:
            return _by_label(title, n_nodes, labels)
        case "prediction" if labels and predictions:
            return _by_prediction(title, n_nodes, labels, predictions)
        case "confidence" if labels and predictions:
            return _by_confidence(title, n_nodes, labels, predictions)
        case "trust" if trust := columns.trust:
            titles = "under 20%", "20 to 40%", "40 to 60%", "60 to 80%", "80% or more"
            steps = by_steps(title, trust.kept, (0.2, 0.4, 0.6, 0.8), titles, "not measured")
            about = "" if trust.is_exact else ", approximately"
            return replace(steps, footnote=f"Of the {trust.k} nearest{about}")
    missing = NO_VECTOR if column_info(key).kind == "category" else "no value"
    return replace(_by_value(title, n_nodes, column, missing), footnote=column.footnote)


def _by_label(title: str, n_nodes: int, labels: Labels) -> Channel:
    classes = labels.classes
    channel = by_class(title, n_nodes, labels.nodes, classes.codes, classes.names, "unlabelled")
    multilabel = (np.diff(labels.nodes) == 0).any()
    return replace(channel, footnote="Of several, the largest class" if multilabel else "")


def _by_prediction(
    title: str, n_nodes: int, labels: Labels, predictions: "LabelPredictions"
) -> Channel:
    """Rank the classes by their known labels alone, so that they keep their colours."""
    known = labels.classes
    # Match by name, since the predictions may predate an edit of the labels.
    code_of = {name: code for code, name in enumerate(known.names)}
    predicted = np.array([code_of.get(name, -1) for name in predictions.classes.names], np.int32)
    predicted = predicted[predictions.classes.codes]
    codes = np.r_[known.codes, predicted[predicted >= 0]]
    nodes = np.r_[labels.nodes, predictions.nodes[predicted >= 0]]
    sizes = np.bincount(known.codes, minlength=len(known.names))
    channel = by_class(title, n_nodes, nodes, codes, known.names, NO_EVIDENCE, sizes)
    return replace(channel, footnote=f"With {len(predictions.nodes):,} predicted")


def _by_confidence(
    title: str, n_nodes: int, labels: Labels, predictions: "LabelPredictions"
) -> Channel:
    confidence = np.full(n_nodes, np.nan, np.float32)
    confidence[predictions.nodes] = predictions.confidence
    titles = "under 25%", "25 to 50%", "50 to 75%", "75 to 90%", "over 90%"
    steps = by_steps(title, confidence, (0.25, 0.5, 0.75, 0.9), titles, NO_EVIDENCE)
    channel = with_other(steps, labels.nodes, "label known")
    return replace(channel, footnote="Chance that the guess is right")


def _by_time(title: str, times: Weights, dated: bool) -> Channel:
    """Bin times as a network is cut into periods."""
    distinct = np.unique(times[~np.isnan(times)])
    if not dated or len(distinct) == 0:
        return by_number(title, times, "no time")
    spans = divide_times(distinct, None, dated)
    used = [
        (text, start) for text, start, end in spans if np.diff(distinct.searchsorted([start, end]))
    ]
    size = -(-len(used) // _MAX_TIME_STEPS)
    steps = [used[at : at + size] for at in range(0, len(used), size)]
    titles = [f"from {step[0][0]}" if size > 1 else step[0][0] for step in steps]
    return by_steps(title, times, [step[0][1] for step in steps[1:]], titles, "no time")


def _by_component(title: str, column: Column) -> Channel:
    import polars as pl

    numbers = np.asarray(column.numbers)
    names = pl.int_range(1, int(numbers.max()) + 1, eager=True).cast(pl.String)
    return by_class(title, len(numbers), np.arange(len(numbers)), numbers - 1, names, "")


def _by_value(title: str, n_nodes: int, column: Column, missing: str) -> Channel:
    """Bin numbers, and treat anything else as classes."""
    from nodeloom.readers.categorical import factorize

    if column.numbers is not None:
        return by_number(title, column.numbers, missing)
    values = column.values
    # There may be as many texts as nodes, so only the largest classes' names are converted.
    names, codes = (
        (values.names, values.codes) if isinstance(values, Categories) else factorize(column.series)
    )
    nodes = np.flatnonzero(codes >= 0)
    return by_class(title, n_nodes, nodes, codes[nodes], names, missing)
