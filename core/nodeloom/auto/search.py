"""The search for the best model and settings, within a time budget that covers its training too."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial

import numpy as np

from nodeloom.auto.configurations import Configuration, configurations
from nodeloom.auto.label_validation import LabelValidation
from nodeloom.auto.leaderboard import (
    AUTO,
    GOAL_TITLES,
    Entry,
    Goal,
    Leaderboard,
    default_budget,
    default_goal,
    workload,
)
from nodeloom.auto.link_validation import RankingValidation
from nodeloom.auto.selection import Trial, choose, leads, margin_for, standard_error
from nodeloom.auto.suitability import has_labels
from nodeloom.auto.timing import OutOfTimeError, Stopwatch, set_up, start_within, within
from nodeloom.errors import SettingsError, TrainingError
from nodeloom.evaluation.giveaways import GIVEAWAY, giveaway_notes
from nodeloom.evaluation.loop import Candidate, Work
from nodeloom.link_prediction.ranker import n_folds
from nodeloom.models.labels import HOW_TO_LABEL
from nodeloom.models.preprocessing import resolve_negative_weights
from nodeloom.models.registry import MODELS
from nodeloom.models.settings import Settings
from nodeloom.network.network import Network
from nodeloom.runs.record import RunRecord
from nodeloom.runs.run import Run
from nodeloom.utils.arrays import Weights
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import Task, run_to_end
from nodeloom.utils.text import count, duration, excerpt

# The most of the budget that goes to all baselines, and to the training in one trial.
_FOR_BASELINES, _FOR_THE_FIRST, _FOR_A_CHALLENGER = 0.15, 0.28, 0.15
# Until a trial has ended, this much of the remaining time is kept for the first choice.
_KEPT = 0.35
# This much of the budget is planned for nothing, since every estimate of time is rough.
_SLACK = 0.05
# The winner trains on more data than in its trial, and takes up to this much longer.
_GROWTH = 1.15
# A challenger that would get less of its schedule than this is not worth its time.
_MIN_FRACTION = 0.6
# A model is not refined if the winner so far leads it by this many standard errors.
_HOPELESS = 2
# Above this `workload` there is no trial. For links one pays for longer, as it teaches the ranker.
_MAX_WORKLOAD = {"classify": 45_000, "links": 150_000}
_SECONDS_BETWEEN_BOARDS = 0.05


class Search:
    """Looks for the model and settings that do a `task` best: "classify" or "links".

    `budget` is the seconds from now until the winner is trained. `settings` go to every model.
    """

    def __init__(
        self,
        network: Network,
        task: str | None = None,
        budget: float | str | None = None,
        **settings: object,
    ) -> None:
        self._watch, self.network = Stopwatch(), network
        self._goal = _parse_goal(task) if task else default_goal(network)
        self._budget = _parse_budget(budget) or default_budget(network)
        self._settings = _parse_settings(settings)
        self._common = self._settings.model_dump(exclude_defaults=True)
        if self._goal == "classify" and not has_labels(network):
            raise TrainingError(f"Labelling nodes needs labels of two classes. {HOW_TO_LABEL}")
        # This also refuses unexplained negative weights, before any time is spent.
        self._validated = resolve_negative_weights(network, self._settings)
        self._configurations = configurations(network, self._goal, self._budget)
        self._margin = margin_for(len(self._configurations) - 1)
        self._validation: LabelValidation | RankingValidation | None = None
        # The trials are in order of preference.
        self._trials: list[Trial] = []
        self._baselines: list[Entry] = []
        self._notes: list[Note] = []
        self._activity, self._ended = "Holding out the validation data", False

    @property
    def leaderboard(self) -> Leaderboard:
        """The figures so far, and the configuration that would win now."""
        entries = [*(trial.entry for trial in self._trials), *self._baselines]
        validation = self._validation
        return Leaderboard(
            self._goal,
            validation.metric if validation else "",
            self._budget,
            validation.description if validation else "",
            tuple(sorted(entries, key=lambda entry: -entry.value)),
            best.entry if (best := self._best) else None,
            self._activity,
            self._watch.seconds,
            tuple(self._notes),
        )

    def trials(self) -> Iterator[Leaderboard]:
        """Search, reporting many times a second. Leave the loop to stop, with the best so far."""
        if self._validation or self._ended:
            raise SettingsError("A search runs once. Begin a new one.")
        shown = self.leaderboard
        yield shown
        with closing(self._search()) as steps:
            for _ in steps:
                is_due = self._watch.seconds - shown.seconds >= _SECONDS_BETWEEN_BOARDS
                if is_due or self._activity != shown.activity:
                    yield (shown := self.leaderboard)
        self._activity, self._ended = "", True
        yield self.leaderboard

    def winner(self) -> Run:
        """Return a run of the best so far on the whole network, to be trained like any other."""
        trial = self._best
        configuration = trial.configuration if trial else self._configurations[0]
        needed = _GROWTH * trial.training_seconds if trial else math.inf
        if needed <= self._seconds_left or (trial and trial.ranker is not None):
            run = set_up(self.network, configuration, self._common)
        else:
            start = start_within(self.network, configuration, self._common, self._seconds_left)
            run, configuration = run_to_end(start)
            if run.finished:
                run = set_up(self.network, configuration, self._common)
        if trial and trial.ranker is not None and not self._can_relearn_ranker(trial):
            run.ranker = trial.ranker
        run.notes += (*self._verdict(trial), *self._notes)
        return run

    def train(self) -> Work[Run]:
        """Search, and then train the winner. Yields the fraction of the budget that is spent."""
        for board in self.trials():
            yield board.fraction
        run = self.winner()
        for _ in run.train():
            yield min(self._watch.seconds / self._budget, 1)
        return run

    @property
    def _best(self) -> Trial | None:
        return choose(self._trials, self._margin) if self._trials else None

    @property
    def _seconds_left(self) -> float:
        return (1 - _SLACK) * self._budget - self._watch.seconds

    @property
    def _spare_seconds(self) -> float:
        """What is left besides the time for training the winner so far."""
        reserved = self._best.training_seconds if self._best else 0
        return self._seconds_left - _GROWTH * reserved

    def _can_relearn_ranker(self, trial: Trial) -> bool:
        """Whether the winner has ample time to learn its ranker anew, from all of the links."""
        needed = trial.seconds + (n_folds(self.network) + 1) * trial.training_seconds
        return self._ended and 2 * needed < self._seconds_left

    def _search(self) -> Task[None]:
        if self._goal == "classify":
            notes = giveaway_notes(self.network.nodes)
            self._notes += [note for note in notes if note.code == GIVEAWAY]
        self._validation = self._hold_out()
        if self._validation is None:
            return
        untried = yield from self._measure_baselines(self._validation.baselines)
        for configuration in filter(self._is_promising, self._configurations):
            self._activity = f"Trying {configuration.title}"
            try:
                yield from self._try(configuration)
            except OutOfTimeError:
                untried.append(self._activity.removeprefix("Trying "))
                if not self._trials:
                    # A challenger would win unopposed, however poor it is.
                    break
            except TrainingError as error:
                text = f"{configuration.title} could not be tried. {error}"
                self._notes.append(Note("auto-trial-failed", text))
        if untried:
            text = f"The budget of {duration(self._budget)} left no time for: {'; '.join(untried)}."
            self._notes.append(Note("auto-out-of-time", text))

    def _hold_out(self) -> LabelValidation | RankingValidation | None:
        """Return the validation data, or else note why there is none."""
        network, settings = self._validated, self._settings.resolved(self.network)
        if workload(network, self._budget) > _MAX_WORKLOAD[self._goal]:
            text = f"On so large a network, {duration(self._budget)} allow only one training."
        elif self._goal == "classify":
            return LabelValidation(network, settings.seed, self._budget, settings.threads)
        else:
            with suppress(SettingsError):
                return RankingValidation(network, settings.seed)
            text = f"The network has too few {network.links.noun}s to hold any out for validation."
        self._notes.append(Note("auto-no-validation", text))
        return None

    def _measure_baselines(
        self, baselines: Mapping[str, Callable[[], Work[Weights]]]
    ) -> Task[list[str]]:
        """Return the names of those for which there was no time."""
        end, untried = self._watch.seconds + _FOR_BASELINES * self._budget, []
        for name, measure in baselines.items():
            self._activity, watch = f"Measuring {name}", Stopwatch()
            try:
                values = yield from within(measure(), end - self._watch.seconds)
            except OutOfTimeError:
                untried.append(name)
            else:
                figures = float(values.mean()), standard_error(values), watch.seconds
                self._baselines.append(Entry(name, *figures))
        return untried

    def _is_promising(self, configuration: Configuration) -> bool:
        if self._best is None:
            return not configuration.refines
        best = self._best.values
        if not leads(np.ones_like(best), best, self._margin):
            # Not even a perfect figure would win.
            return False
        return not configuration.refines or any(
            trial.configuration.model == configuration.model
            and not leads(best, trial.values, _HOPELESS)
            for trial in self._trials
        )

    def _try(self, configuration: Configuration) -> Task[None]:
        """Add a configuration's trial; if it is the best for links, also one with the ranker."""
        validation = self._validation
        assert validation
        limit = self._spare_seconds if self._trials else (1 - _KEPT) * self._seconds_left
        trial, record = yield from within(self._trial(configuration), limit)
        self._trials.append(trial)
        plain = [trial for trial in self._trials if trial.ranker is None]
        if isinstance(validation, RankingValidation) and choose(plain, self._margin) is trial:
            self._activity += " with the link ranker"
            work = validation.with_ranker(trial, record, self._common, self._spare_seconds)
            ranked = yield from within(work, self._spare_seconds)
            # The ranker sees all that its model does, so it is preferred to any model alone.
            self._trials.insert(len(self._trials) - len(plain), ranked)

    def _trial(self, configuration: Configuration) -> Work[tuple[Trial, RunRecord]]:
        validation, watch = self._validation, Stopwatch()
        assert validation
        supervised = MODELS[configuration.model].supervised
        n_trainings, values, slowest = validation.n_trainings(supervised), [], 0.0
        share = _FOR_A_CHALLENGER if self._trials else _FOR_THE_FIRST
        allowed = min(
            min(share * self._budget, self._spare_seconds) / n_trainings,
            # Should it win, it must be trained once more.
            self._seconds_left / (n_trainings + _GROWTH),
        )
        for number in range(n_trainings):
            network, training = validation.training_network(supervised, number), Stopwatch()
            if number == 0:
                least = _MIN_FRACTION if self._trials else 0
                start = start_within(network, configuration, self._common, allowed, least)
                run, configuration = yield from start
            else:
                run = set_up(network, configuration, self._common)
            for _ in () if run.finished else run.train():
                yield None
            record = run.final_record()
            del run
            # Post-processing is part of the training's time.
            record.embedding(network)
            slowest = max(slowest, training.seconds)
            values.append((yield from validation.measure(record, supervised, number)))
        return Trial(configuration, np.concatenate(values), watch.seconds, slowest), record

    def _verdict(self, trial: Trial | None) -> list[Note]:
        """Say what won and by how much."""
        if trial is None:
            text = f"No trial ended, so {self._configurations[0].title} is chosen by rule."
            return [Note("auto-by-rule", text)]
        board, entry = self.leaderboard, trial.entry
        trials = count(len(self._trials), "trial") + " before the stop" * (not self._ended)
        text = (
            f"Chosen from {trials}: {entry.name}. {board.metric} on {board.validation}: "
            f"{board.format(entry)}."
        )
        if best := max(self._baselines, key=lambda baseline: baseline.value, default=None):
            text += f" The best baseline, {best.name}, has {board.format(best)}."
        return [Note("auto-chosen", text)]


def auto_candidate(
    goal: str, budget: float | str | None, settings: Mapping[str, object]
) -> Candidate:
    """Return a candidate that searches anew on each training network that an evaluation gives."""
    arguments = _parse_goal(goal), _parse_budget(budget)
    _parse_settings(settings)
    return Candidate(AUTO, settings, AUTO, train=partial(_train_winner, *arguments, settings))


def _train_winner(
    goal: Goal, budget: float | None, settings: Mapping[str, object], network: Network
) -> Work[RunRecord]:
    run = yield from Search(network, goal, budget, **settings).train()
    # The evaluation names these columns once, judged by all labels.
    run.notes = tuple(note for note in run.notes if note.code != GIVEAWAY)
    return run.final_record()


def _parse_goal(task: str) -> Goal:
    if task not in GOAL_TITLES:
        raise SettingsError(f"auto has no task {excerpt(str(task))}. Choose classify or links.")
    return task


def _parse_budget(budget: float | str | None) -> float | None:
    if budget is None or budget == "":
        return None
    with suppress(ValueError, TypeError):
        if 0 < (seconds := float(budget)) < math.inf:
            return seconds
    raise SettingsError("Give the budget as a number of seconds above zero, such as 60.")


def _parse_settings(settings: Mapping[str, object]) -> Settings:
    common = Settings.model_fields.keys() - {"ranker"}
    if own := [name for name in settings if name not in common]:
        raise SettingsError(
            f"auto chooses the model and its settings, so it takes no {excerpt(own[0])}. It takes "
            f"{', '.join(sorted(common))}."
        )
    return Settings.parse(settings)
