"""Fold-in: fitting new nodes to a trained triple model, whose parameters stay fixed."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from nodeloom.models.triples.data import Triples, as_triples
from nodeloom.models.triples.engine import TripleEngine
from nodeloom.models.triples.interaction import ModelSpec
from nodeloom.models.triples.settings import TripleSettings
from nodeloom.models.triples.tables import DegreeContext, SamplingConfig, triple_tables
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats
from nodeloom.utils.devices import choose_device

_EPOCHS = 20
_AVERAGING_ROUNDS = 3


def fold_in(
    grown: Network, n_old: int, source: TripleEngine, spec: ModelSpec, settings: TripleSettings
) -> Floats:
    """Start each new node at the mean of its neighbours, and train it as `source` trained the rest.

    The centres of hyperedges are fitted again, because new nodes shift their rows.
    """
    (triples, _), trained = as_triples(grown), source.parameters()
    is_new = np.zeros(len(triples.types), bool)
    is_new[n_old : grown.n_nodes] = True
    # A centre is always a target.
    is_new[triples.targets[is_new[triples.sources] & (triples.targets >= grown.n_nodes)]] = True
    incident = triples.subset(is_new[triples.sources] | is_new[triples.targets])
    vectors = _neighbour_means(triples, trained["vectors"][:n_old], settings.seed)
    if len(incident):
        # A new node learns only to rank its neighbours, not to be ranked by them. That would need
        # the whole network to draw it as a negative, or else it drifts to the centre and is
        # recommended to everyone. With half of the loss goes half of the penalty.
        spec = replace(spec, both_ends=True, kept_end_only=True, relation_sampling="edges")
        penalty, rate = settings.regularisation / 2, settings.learning_rate / 4
        settings = settings.model_copy(update={"regularisation": penalty, "learning_rate": rate})
        n_relations, dim = int(incident.relations.max()) + 1, vectors.shape[1]
        initial = {"vectors": vectors, **spec.interaction.relations(n_relations, dim, trained)}
        sampling = SamplingConfig(settings.weights, settings.popularity, spec.within_type)
        tables = triple_tables(incident, sampling, DegreeContext.of(triples))
        # On the CPU, because a GPU's sums are not deterministic.
        engine = type(source)(tables, triples, {}, initial, spec, settings, choose_device("cpu", 1))
        engine.freeze(~is_new)
        n_steps = engine.steps_in(_EPOCHS)
        engine.advance(range(n_steps), n_steps)
        vectors = engine.vectors()
    return vectors[n_old : grown.n_nodes].copy()


def _neighbour_means(triples: Triples, old: Floats, seed: int) -> Floats:
    """Return `old`, followed by the mean of each further row's neighbours, with a little noise."""
    n_old, n_rows = len(old), len(triples.types)
    ends = np.r_[triples.sources, triples.targets], np.r_[triples.targets, triples.sources]
    links = csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(n_rows, n_rows))[n_old:]
    vectors = np.zeros((n_rows, old.shape[1]), np.float32)
    vectors[:n_old] = old
    placed = np.arange(n_rows) < n_old
    for _ in range(_AVERAGING_ROUNDS):
        n_placed = links @ placed
        vectors[n_old:] = links @ vectors / np.maximum(n_placed, 1)[:, None]
        placed[n_old:] = n_placed > 0
    noise = np.random.default_rng(seed).standard_normal(vectors[n_old:].shape, np.float32)
    vectors[n_old:] += noise * old.std() / 100
    return vectors
