"""Choosing the scorer and the predictor that suit some vectors and their network."""

from typing import cast

import numpy as np

from nodeloom.link_prediction.base import Predictor
from nodeloom.link_prediction.edges import LinkPredictor
from nodeloom.link_prediction.hyperedges import HyperedgePredictor
from nodeloom.link_prediction.part_scorers import lift_scorer
from nodeloom.models.base import RANKER_PREFIX, HyperedgeScorer, Scorer, TrainedModel
from nodeloom.models.evidence import as_trained, evidence_of
from nodeloom.models.preprocessing import weighted_as_trained
from nodeloom.models.provenance import Provenance
from nodeloom.models.registry import MODELS
from nodeloom.models.scorers import CosineScorer, MeanPairScorer
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Parameters


def make_predictor(
    network: Network, vectors: Floats, provenance: Provenance | None, parameters: Parameters
) -> Predictor:
    """Return a predictor of edges or of hyperedges. `parameters` are those of the run's engine."""
    network.links.check_fits("Predicting links among", 160)
    scorer = make_scorer(network, vectors, provenance, parameters)
    evidence = evidence_of(network, provenance)
    # A run on a part argues from that part's links, but no link of the whole is missing.
    seen = as_trained(network, provenance)
    if network.kind == "hyper":
        return HyperedgePredictor(seen, cast(HyperedgeScorer, scorer), evidence, network)
    return LinkPredictor(seen, cast(Scorer, scorer), evidence, network)


def make_scorer(
    network: Network, vectors: Floats, provenance: Provenance | None, parameters: Parameters
) -> Scorer | HyperedgeScorer:
    """Return the model's scorer for this kind of network, or else one by cosine and degree.

    If the `parameters` include a link ranker, that is put on top.
    """
    if provenance and (part := provenance.seen.part):
        subgraph = part.for_training(network)
        local = make_scorer(subgraph, vectors[part.rows], provenance.local, parameters)
        return lift_scorer(local, part, subgraph, network)
    model = MODELS.get(provenance.model) if provenance else None
    settings = model.settings.parse(provenance.settings) if model and provenance else Settings()
    if provenance and (mask := provenance.has_vector) is not None and mask.any():
        # The default scorers centre the vectors. Zero rows would shift the centre and then all
        # point the same way, whereas a row at the centre has cosine 0 with every other.
        centre = vectors[mask].mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors = np.where(mask[:, None], vectors, centre)
    trained = TrainedModel(network, settings, vectors, parameters)
    scorer: Scorer | HyperedgeScorer
    if network.kind == "hyper":
        scorer = ((model and model.hyperedge_scorer) or MeanPairScorer)(trained)
    else:
        scorer = ((model and model.scorer) or CosineScorer)(trained)
    # Without its model, a ranker would take cosines for the scores that it learnt to weigh.
    if model is None or not any(name.startswith(RANKER_PREFIX) for name in parameters):
        return scorer
    # Imported here, because it loads numba.
    from nodeloom.link_prediction.ranker import with_ranker

    return with_ranker(weighted_as_trained(network, dict(settings)), vectors, scorer, parameters)
