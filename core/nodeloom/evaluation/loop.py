"""The train, score and report loop that every evaluation runs.

An `Evaluator` defines a task: its splits, its baselines, and how to measure a scorer. `evaluate`
gets a scorer from each baseline and from each `Candidate`, and trains where that is needed.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Generic, Self, TypeAlias, TypeVar, cast

from nodeloom.errors import SettingsError
from nodeloom.evaluation.link_splits import Holdout
from nodeloom.evaluation.results import Results
from nodeloom.link_prediction.predictor import make_scorer
from nodeloom.models.base import HyperedgeScorer, Scorer
from nodeloom.models.preprocessing import weighted_as_trained
from nodeloom.models.provenance import IMPORTED
from nodeloom.models.registry import find_model
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.runs.fold_in import fold_in
from nodeloom.runs.record import RunRecord, machine_settings, model_settings
from nodeloom.runs.run import Run
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import TaskProgress, run_to_end
from nodeloom.utils.text import count, excerpt

T = TypeVar("T")
# A task's types of scorer, of figures from one split, and of results.
S = TypeVar("S")
F = TypeVar("F")
R = TypeVar("R", bound=Results)
# Cancellable work that yields its fraction done, or None where that is unknown.
Work: TypeAlias = Generator[float | None, None, T]

# The weights in the progress bar of training a model, and of scoring it or all the baselines.
_TRAINING, _SCORING = 0.75, 0.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model to evaluate, with the settings that `Run` takes, and the `name` of its row.

    An existing run's `record` is scored as it is, unless that would leak the test data. With
    `train`, that function makes the run from the training network, `model` is only a name, and the
    `settings` are those that all models share. With a `part`, it trains on that alone.
    """

    model: str
    settings: Mapping[str, object] = field(default_factory=dict)
    name: str = ""
    record: RunRecord | None = None
    train: Callable[[Network], Work[RunRecord]] | None = None
    part: Part | None = None

    @classmethod
    def from_run(cls, record: RunRecord, name: str = "") -> Self:
        settings = model_settings(record.chosen)
        return cls(record.model, settings, name or record.model, record, part=record.part)

    @property
    def trainable(self) -> bool:
        return self.record is None or self.record.trainable

    @property
    def is_supervised(self) -> bool:
        """Whether it is still to be trained, and may read labels then, as any `train` may."""
        return self.record is None and (bool(self.train) or find_model(self.model).supervised)


class Evaluator(ABC, Generic[S, F, R]):
    """One task on one network. Every method is measured on the same `n_splits` splits.

    `baselines` make the scorers that need no model. `notes` collects those of the whole evaluation.
    """

    # What messages call the held-out data, and how to evaluate a run that cannot avoid a leak.
    test_data: ClassVar[str]
    leak_cure: ClassVar[str]
    n_splits = 1
    baselines: Mapping[str, Callable[[], S]]
    notes: list[Note]

    @abstractmethod
    def leak(self, record: RunRecord) -> str:
        """Say how an existing run knows the test data ("has seen ..."), or "" if it does not."""

    @abstractmethod
    def training_network(self, supervised: bool, split: int) -> Network:
        """Return what a model may train on."""

    def caveats(self, name: str, record: RunRecord) -> list[Note]:
        """Return the notes on an existing run that is scored as it is."""
        if record.trainable and not record.warm_started:
            return []
        text = (
            f"Nodeloom cannot know whether the vectors of the run {excerpt(name)} were made with "
            f"the {self.test_data}. If they were, its figures are too high."
        )
        return [Note("leak-unknown", text)]

    @abstractmethod
    def scorer(self, record: RunRecord, settings: Mapping[str, object]) -> S:
        """Return a run's scorer. `settings` may say on which device to compute."""

    @abstractmethod
    def measure(self, scorer: S, split: int) -> Work[F]:
        """Return one method's figures on one split."""

    @abstractmethod
    def results(self, figures: Mapping[str, list[F]], notes: tuple[Note, ...]) -> R:
        """Report each method's `figures`, which have an entry for each split."""


class LinkEvaluator(Evaluator[S, F, R]):
    """A task on edges or hyperedges. Its scorers see the `graph` of training rows on all nodes."""

    test_data = "test rows"
    leak_cure = "Test on rows that the network lacks, from a file of their own (--test)."

    def __init__(self, holdout: Holdout, baselines: Mapping[str, Callable[[Network], S]]) -> None:
        self.holdout, self.notes = holdout, list(holdout.notes)
        self.graph = replace(holdout.training, nodes=holdout.test.nodes)
        self.baselines = {name: partial(build, self.graph) for name, build in baselines.items()}

    def leak(self, record: RunRecord) -> str:
        verb = "may have" if record.model == IMPORTED else "has"
        return f"{verb} seen the test rows" if self.holdout.held_out else ""

    def training_network(self, supervised: bool, split: int) -> Network:
        return self.holdout.training

    def caveats(self, name: str, record: RunRecord) -> list[Note]:
        # Reconstruction tests on the training rows on purpose.
        notes = [] if self.holdout.test is self.holdout.training else super().caveats(name, record)
        if record.has_vector is not None and (n_missing := int((~record.has_vector).sum())):
            nodes = count(n_missing, "node")
            text = f"The run {excerpt(name)} has no vector for {nodes}, scored by degree alone."
            notes.append(Note("nodes-without-vectors", text))
        return notes

    def scorer(self, record: RunRecord, settings: Mapping[str, object]) -> S:
        training, graph = self.holdout.training, self.graph
        if graph.n_nodes > training.n_nodes:
            runs, where = [replace(record, map=None)], machine_settings(settings)
            record = run_to_end(fold_in(training, runs, graph, **where)).runs[0]
        return cast(S, scorer_of(record, graph))


def scorer_of(record: RunRecord, network: Network) -> Scorer | HyperedgeScorer:
    """Return the link scorer of a run on its network."""
    vectors = record.embedding(network).vectors
    return make_scorer(network, vectors, record.provenance, record.parameters)


def resolve_settings(candidates: Sequence[Candidate], network: Network) -> list[Settings]:
    """Parse the settings of the models to train, so that a typo is refused before any training."""
    resolved = []
    for candidate in filter(lambda candidate: candidate.trainable, candidates):
        form = Settings if candidate.train else find_model(candidate.model).settings
        resolved.append(form.parse(candidate.settings).resolved(network))
    return resolved


def weighted_as_by_all(network: Network, resolved: Sequence[Settings]) -> Network:
    """Read negative weights as the models do, if they agree, so that baselines see their links."""
    agree = len({settings.negative_weights for settings in resolved}) == 1
    return weighted_as_trained(network, dict(resolved[0])) if agree else network


def evaluate(
    evaluator: Evaluator[S, F, R], candidates: Sequence[Candidate]
) -> Generator[TaskProgress, None, R]:
    """Measure the baselines and the candidates. Stop iterating to cancel."""
    named = _without_leaks(evaluator, _by_name(candidates, list(evaluator.baselines)))
    progress = _Progress(sum(_SCORING + _TRAINING * (c.record is None) for c in named.values()))
    n_splits, baselines = evaluator.n_splits, evaluator.baselines
    figures: dict[str, list[F]] = {name: [] for name in [*named, *baselines]}
    # Baselines go first, so that a test that cannot be made fails before any training.
    for name, build in baselines.items():
        scorer, weight = build(), _SCORING / len(baselines) / n_splits
        for split in range(n_splits):
            work = evaluator.measure(scorer, split)
            figures[name].append((yield from progress.track(work, weight, f"Scoring by {name}")))
    seconds: dict[str, float] = {}
    for name, candidate in named.items():
        figures[name], times = yield from _measure_candidate(evaluator, name, candidate, progress)
        seconds |= {name: max(times)} if times else {}
    results = evaluator.results(figures, tuple(dict.fromkeys(evaluator.notes)))
    return replace(results, training_seconds=seconds)


def part_of(work: Work[T], start: float, stop: float) -> Work[T]:
    """Report `work` as the stretch from `start` to `stop` of some longer work."""
    while True:
        try:
            yield start + (next(work) or 0) * (stop - start)
        except StopIteration as end:
            return cast(T, end.value)


class _Progress:
    """Maps consecutive pieces of work onto one bar. The baselines add `_SCORING` to the total."""

    def __init__(self, candidates_weight: float) -> None:
        self._done, self._total = 0.0, candidates_weight + _SCORING

    def track(
        self, work: Work[T], weight: float, activity: str
    ) -> Generator[TaskProgress, None, T]:
        start, fraction = self._done, 0.0
        self._done += weight
        while True:
            yield TaskProgress(min((start + fraction * weight) / self._total, 1), activity)
            try:
                fraction = next(work) or fraction
            except StopIteration as end:
                return cast(T, end.value)


def _measure_candidate(
    evaluator: Evaluator[S, F, R], name: str, candidate: Candidate, progress: _Progress
) -> Generator[TaskProgress, None, tuple[list[F], list[float]]]:
    """Return the figures of every split, and the seconds of every training.

    A supervised model is trained for each split, and any other once.
    """
    supervised = candidate.is_supervised
    n_runs, figures, times = evaluator.n_splits if supervised else 1, [], []
    for split in range(evaluator.n_splits):
        if split < n_runs:
            if (record := candidate.record) is None:
                network = evaluator.training_network(supervised, split)
                run, started = _train(candidate, network, evaluator.notes), time.perf_counter()
                record = yield from progress.track(run, _TRAINING / n_runs, f"Training {name}")
                times.append(time.perf_counter() - started)
            scorer = evaluator.scorer(record, candidate.settings)
        work, weight = evaluator.measure(scorer, split), _SCORING / evaluator.n_splits
        figures.append((yield from progress.track(work, weight, f"Scoring by {name}")))
    return figures, times


def _train(candidate: Candidate, network: Network, notes: list[Note]) -> Work[RunRecord]:
    if candidate.train:
        record = yield from candidate.train(network)
        notes.extend(Note(note.code, f"{candidate.model}: {note}") for note in record.notes)
        return record
    run = Run(network, candidate.model, None, candidate.part, **candidate.settings)
    notes.extend(Note(note.code, f"{run.model.title}: {note}") for note in run.notes)
    for _ in run.train():
        yield run.fraction
    return run.record()


def _by_name(candidates: Sequence[Candidate], reserved: Sequence[str]) -> dict[str, Candidate]:
    named: dict[str, Candidate] = {}
    for candidate in candidates:
        model = candidate.model
        name = candidate.name or (model if candidate.train else find_model(model).name)
        if name in (*named, *reserved):
            raise SettingsError(f"{excerpt(name)} is listed twice. List it once, or rename one.")
        named[name] = candidate
    return named


def _without_leaks(
    evaluator: Evaluator[S, F, R], named: dict[str, Candidate]
) -> dict[str, Candidate]:
    """Drop each record that knows the test data, so that its candidate is trained from scratch.

    A run that cannot be trained is left out with a note, or refused if no candidate remains.
    """
    safe, refusals = {}, []
    for name, candidate in named.items():
        record = candidate.record
        if record is None or not (leak := evaluator.leak(record)):
            safe[name] = candidate
            evaluator.notes += evaluator.caveats(name, record) if record else []
        elif record.trainable:
            safe[name] = Candidate(candidate.model, candidate.settings, name, part=candidate.part)
            text = f"{name} {leak}, so it is trained anew without them."
            evaluator.notes.append(Note("retrained", text))
            if record.warm_started:
                text = f"{name} is trained from a random start, not from the vectors it began with."
                evaluator.notes.append(Note("retrained-cold", text))
        else:
            absent = f"the model {excerpt(record.model)} is not installed"
            why = "its vectors were imported" if record.model == IMPORTED else absent
            refusals.append(
                f"The run {excerpt(name)} is not evaluated: it {leak}, and cannot be trained anew "
                f"without them, because {why}. {evaluator.leak_cure}"
            )
    if refusals and not safe:
        raise SettingsError(" ".join(refusals))
    evaluator.notes += [Note("run-not-evaluated", text) for text in refusals]
    return safe
