"""Preprocessing a network for any model: negative weights, heavy weights and clique expansion.

Models sample edges in proportion to weight. Heavy-tailed weights, such as counts of plays or money,
starve most edges of samples, and damping counters that in two ways. A node whose edges are all
light is hardly ever drawn, so they are scaled up by a common factor ("lifting"). A node with one
huge edge hardly meets its other neighbours, so each weight w is compressed to log(1 + w / knee),
which is linear below the knee. Both are applied only as far as needed.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nodeloom.errors import NegativeWeightsError, SettingsError
from nodeloom.models.settings import PairSettings, Settings
from nodeloom.network.convert import as_plain, clique_expansion
from nodeloom.network.hyperedges import MAX_PAIRED
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.nodes import Categories
from nodeloom.utils import scratch
from nodeloom.utils.arrays import Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, unique_name

_DAMPED = Note(
    "weights-damped",
    "The heaviest weights would take nearly all of the training, so they are damped. Set "
    "heavy_weights to keep to use them as they are.",
)
# Weights are damped until a typical node has this coverage: see `has_coverage`.
_MIN_COVERAGE = 0.75
# This many edges in use give a node full coverage, whatever its degree.
_EDGES_NEEDED = 8
# A floor, so that one starved node does not dominate the geometric mean.
_MIN_NODE_COVERAGE = 1e-6
# The knee stays above this quantile of the weights, so that heavy edges always count for more.
_MIN_KNEE_QUANTILE = 0.1
# The bisection stops at this width, in log weight.
_KNEE_TOLERANCE = 0.25


def resolve_negative_weights(network: Network, settings: Settings) -> Network:
    """Apply `settings.negative_weights`, or raise `NegativeWeightsError` if it says to refuse."""
    weights = network.links.weights
    match settings.negative_weights:
        case "absolute":
            weights = scratch.apply(np.abs, weights)
        case "drop":
            weights = scratch.apply(lambda part: np.maximum(part, 0), weights)
        case "unweighted":
            weights = scratch.constant(1, len(weights))
        case "refuse" if n_negative := network.links.count_negative():
            raise NegativeWeightsError(
                f"Training draws edges by weight, but found {count(n_negative, 'negative weight')}."
                " Say what they mean: set negative_weights to absolute, drop or unweighted."
            )
    return replace(network, links=replace(network.links, weights=weights))


def weighted_as_trained(network: Network, saved: Mapping[str, object]) -> Network:
    """Give the links the weights that a run with these `saved` settings read. Refuses none."""
    meaning = saved.get("negative_weights", "refuse")
    if meaning == "refuse":
        return network
    return resolve_negative_weights(network, Settings.parse({"negative_weights": meaning}))


def _find_log_knee(network: Network, settings: Settings) -> float | None:
    """Return the log of the highest knee that gives enough coverage. Weights must be non-negative.

    It is infinite if lifting suffices. It is None if no damping is needed, as with ratings, or in a
    dense network where every node has some heavy edges.
    """
    weights = network.links.weights
    if settings.heavy_weights != "damp" or not weights.any():
        return None
    # With so narrow a range, even the lightest edge is drawn often enough.
    lightest = min(part.min(where=part > 0, initial=np.inf) for part in scratch.parts(weights))
    typical = weights.max() if settings.weights_per_relation else _positive_mean(weights)
    if lightest >= _MIN_COVERAGE * typical:
        return None
    links = _PositiveLinks(network, settings)
    if links.has_coverage(links.compressed(math.inf)):
        return None
    if links.has_coverage(links.damped(math.inf)):
        return math.inf
    low = float(
        np.quantile(scratch.apply(np.copy, links.logs), _MIN_KNEE_QUANTILE, overwrite_input=True)
    )
    high = float(links.logs.max())
    while high - low > _KNEE_TOLERANCE:
        middle = (low + high) / 2
        low, high = (middle, high) if links.has_coverage(links.damped(middle)) else (low, middle)
    return low


def _positive_mean(weights: Weights) -> float:
    return float(weights.sum() / np.count_nonzero(weights))


class _PositiveLinks:
    """The edges or hyperedges of positive weight, and the `logs` of those weights."""

    def __init__(self, network: Network, settings: Settings) -> None:
        links, self._n_nodes = network.links, network.n_nodes
        self._links = links.nonzero()
        self.logs = scratch.apply(np.log, self._links.weights)
        if settings.weights_per_relation and isinstance(self._links, Edges):
            codes, n_codes = self._links.codes, len(network.relation_names)
            sums, sizes = (scratch.bincount(codes, logs, n_codes) for logs in (self.logs, None))
            self.logs -= scratch.apply((sums / sizes.clip(1)).take, codes)
        self._degrees = self._sum_at_nodes(scratch.constant(1, len(self.logs)))

    def compressed(self, log_knee: float) -> Weights:
        """Return log(1 + w / knee), up to a constant factor."""
        highest = self.logs.max()

        def compress(logs: Weights) -> Weights:
            if log_knee == math.inf:
                weights: Weights = np.exp(logs - highest)
            else:
                # Clipped, so that `exp` does not overflow.
                weights = np.log1p(np.exp((logs - log_knee).clip(max=700)))
            # An edge may be lighter than the others by hundreds of powers of ten.
            return weights.clip(1e-200)

        return scratch.apply(compress, self.logs)

    def damped(self, log_knee: float) -> Weights:
        """Compress, then scale up each light node's links until their mean is the overall mean."""
        links, weights = self._links, self.compressed(log_knee)
        strengths = self._sum_at_nodes(weights).clip(1e-200)
        factors = (weights.mean() * self._degrees / strengths).clip(1)
        weights *= links.reduce(np.maximum, factors)
        return weights

    def has_coverage(self, weights: Weights) -> bool:
        """Check that sampling by these weights still uses enough of a typical node's links.

        A link counts as min(1, weight / mean weight). A node's coverage is the sum over its links,
        divided by min(degree, `_EDGES_NEEDED`). The geometric mean must reach `_MIN_COVERAGE`.
        """
        linked, mean = self._degrees > 0, weights.mean()
        in_use = self._sum_at_nodes(scratch.apply(lambda w: (w / mean).clip(max=1), weights))[
            linked
        ]
        coverage = in_use / self._degrees[linked].clip(max=_EDGES_NEEDED)
        return bool(np.log(coverage.clip(_MIN_NODE_COVERAGE, 1)).mean() >= math.log(_MIN_COVERAGE))

    def _sum_at_nodes(self, values: Weights) -> Weights:
        return self._links.sum_at_nodes(values, self._n_nodes).astype(np.float64, copy=False)


def preprocess(
    network: Network, settings: Settings, before: Network | None = None
) -> tuple[Network, tuple[Note, ...]]:
    """Return the network to train on, with its weights resolved and damped, and any notes.

    Clique expansion is done here; star expansion is left to the engines, which add rows for the
    centres. For fold-in, `before` is the network at training time, whose knee is then reused.
    """
    network = resolve_negative_weights(network, settings)
    original = resolve_negative_weights(before, settings) if before else network
    notes: tuple[Note, ...] = ()
    if (log_knee := _find_log_knee(original, settings)) is not None:
        weights = _PositiveLinks(network, settings).damped(log_knee)
        if len(weights) < network.n_edges:
            weights = scratch.expand(network.links.weights, weights, 0)
        network, notes = replace(network, links=replace(network.links, weights=weights)), (_DAMPED,)
    if not isinstance(settings, PairSettings) or settings.expansion == "star":
        return network, notes
    if not isinstance(network.links, Hyperedges):
        raise SettingsError(
            "This network has no hyperedges to make cliques of. Leave out the setting expansion."
        )
    text = "Each hyperedge is trained as a clique of its members."
    if n_large := int((network.links.sizes > MAX_PAIRED).sum()):
        large = count(n_large, "large one")
        text += f" In {large}, each member is linked to {MAX_PAIRED - 1} others."
    return clique_expansion(network), (*notes, Note("clique-expansion", text))


def typed_edges(network: Network) -> tuple[Edges, Categories]:
    """Return star-expanded edges with their relations, and the type of each row.

    Untyped nodes get the type `node`, and the centres of stars the type `hyperedge`.
    """
    edges, n_rows, _ = as_plain(network)
    types = network.nodes.types or Categories(("node",), network.nodes.type_codes)
    if n_rows > network.n_nodes:
        centre = unique_name("hyperedge", types.names)
        centres = np.full(n_rows - network.n_nodes, len(types.names), np.int32)
        types = Categories((*types.names, centre), np.r_[types.codes, centres])
    return replace(edges, relations=network.relations), types
