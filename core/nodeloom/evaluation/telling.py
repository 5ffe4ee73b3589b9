"""Telling true rows from one negative each: held-out hyperedges, or any network's own rows."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.evaluation.candidates import Candidate, by_name, without_dropped
from nodeloom.evaluation.link_splits import LinkProtocol
from nodeloom.evaluation.papers import EdgePaper, SetPaper
from nodeloom.evaluation.ranking import auc
from nodeloom.evaluation.roc import AucResults, roc_curve
from nodeloom.evaluation.set_splits import SetHoldout, split_sets
from nodeloom.network.network import Hyperedges, Network
from nodeloom.project.growth import grow
from nodeloom.run import machine_part
from nodeloom.stages import Step, finish

# Of a model's part in the progress, where it has to be trained.
_TRAINING = 0.9


def predict_hyperedges(
    network: Network, candidates: Sequence[str | Candidate], protocol: LinkProtocol
) -> Generator[Step, None, AucResults]:
    """Measure the candidates and co-occurrence on held-out hyperedges. Stop iterating to cancel.

    Each is trained anew on the other hyperedges, unless its record meets a given test network.
    """
    named = by_name(candidates, reserved=[SetPaper.baseline])
    network, test = without_dropped(named, network, protocol.test)
    yield Step(0, "Choosing test hyperedges")
    holdout = split_sets(network, replace(protocol, test=test))
    paper = SetPaper(holdout, (test or network).weighted, protocol.seed)
    if test is None:
        # A kept run has seen the held-out hyperedges.
        return (yield from _sit("links", paper, named, holdout.training, trains_anew=True))
    return (yield from _sit("links", paper, named, network))


def reconstruct(
    network: Network, candidates: Sequence[str | Candidate], seed: int = 0
) -> Generator[Step, None, AucResults]:
    """Measure how well the candidates tell the rows that they trained on from negatives."""
    if seed < 0:
        raise SettingsError("Give a seed of 0 or more.")
    named = by_name(candidates, reserved=[SetPaper.baseline, EdgePaper.baseline])
    network, _ = without_dropped(named, network, None)
    yield Step(0, "Drawing negatives")
    paper: SetPaper | EdgePaper
    if isinstance(network.links, Hyperedges):
        paper = SetPaper(SetHoldout(network, network, network.links, ()), network.weighted, seed)
    else:
        paper = EdgePaper(network, seed)
    return (yield from _sit("reconstruct", paper, named, network))


def _sit(
    task: str,
    paper: SetPaper | EdgePaper,
    named: dict[str, Candidate],
    training: Network,
    trains_anew: bool = False,
) -> Generator[Step, None, AucResults]:
    scores: dict[str, NDArray[Any]] = {}
    notes, part = list(paper.notes), 1 / max(len(named), 1)
    for at, (name, candidate) in enumerate(named.items()):
        start, record = at * part, candidate.record
        if record is None or trains_anew:
            record = yield from candidate.trained(name, training, notes, start, part * _TRAINING)
            start += part * _TRAINING
        if (whole := paper.network).n_nodes > training.n_nodes:
            where = machine_part(candidate.settings)
            record = finish(grow(training, [replace(record, map=None)], whole, **where)).runs[0]
        scores[name] = yield from _within(
            paper.scoring(record), start, (at + 1) * part, f"Scoring by {name}"
        )
    scores[paper.baseline] = paper.baseline_scores()

    def each_part(measure: Any) -> dict[str, dict[str, Any]]:
        # A score that is no number counts as the lowest.
        sides = {name: np.fmax(each, -np.inf).reshape(2, -1) for name, each in scores.items()}
        return {
            name: {metric: measure(*both[:, rows]) for metric, rows in paper.parts.items()}
            for name, both in sides.items()
        }

    tested = {metric: int(rows.sum()) for metric, rows in paper.parts.items()}
    return AucResults(
        task, each_part(auc), each_part(roc_curve), tested, tuple(dict.fromkeys(notes))
    )


def _within(
    work: Generator[float, None, NDArray[Any]], start: float, end: float, doing: str
) -> Generator[Step, None, NDArray[Any]]:
    try:
        while True:
            yield Step(start + (end - start) * next(work), doing)
    except StopIteration as stop:
        scores: NDArray[Any] = stop.value
        return scores
