"""What would be lost if a project were saved over one that it was not opened from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from nodeloom.explore.editing import GIVEN_LABELS
from nodeloom.network.network import Network
from nodeloom.project.data import ProjectData, RunState
from nodeloom.runs.record import RunRecord, model_settings
from nodeloom.runs.run import Run
from nodeloom.utils.text import count, excerpt, first_few


@dataclass(frozen=True)
class RunRecipe:
    """What reproduces a run: its model and `model_settings`, and any origin's and part's name."""

    model: str
    settings: Mapping[str, object]
    origin: str | None
    part: str | None = None

    @classmethod
    def of(cls, run: Run | RunRecord) -> Self:
        model = run.model if isinstance(run, RunRecord) else run.model.name
        part = run.seen.part
        # What a period starts from follows from the other periods.
        origin = run.origin.name if run.origin and not (part and part.period) else None
        return cls(model, model_settings(run.chosen), origin, part.title if part else None)


def lost_work(old: ProjectData, new: ProjectData, planned: Sequence[RunRecipe] = ()) -> list[str]:
    """Name the work in `old` that `new` lacks, even with the runs that are `planned` for it.

    A command or script may replace its own earlier output. So a single unnamed run does not count,
    nor do runs that are trained again with the same settings.
    """
    names = {record.name for record in new.runs}
    lost_names = [record.name for record in old.runs if record.name and record.name not in names]
    lost = []
    if _loses_runs(old, new, planned):
        lost.append(count(len(old.runs), "run"))
    elif lost_names:
        lost.append(f"the named run {first_few(lost_names, 3, excerpt)}")
    if _loses_labels(old.network, new.network):
        lost.append("labels that you gave")
    edits = [{RunState.of(run).clusters for run in side.runs} - {None} for side in (old, new)]
    if edits[0] - edits[1]:
        lost.append("clusters that you edited")
    if _loses_added_nodes(old, new):
        lost.append("added nodes")
    return lost


def _loses_runs(old: ProjectData, new: ProjectData, planned: Sequence[RunRecipe]) -> bool:
    if len(old.runs) < 2:
        return False
    if len(old.runs) > len(new.runs) + len(planned):
        return True
    unmatched, missing = list(new.runs), []
    for record in old.runs:
        if kept := next(filter(RunState.of(record).is_prefix_of, unmatched), None):
            unmatched.remove(kept)
        else:
            missing.append(RunRecipe.of(record))
    if len(missing) < 2:
        return False
    recipes = [*map(RunRecipe.of, unmatched), *planned]
    if any(missing.count(recipe) > recipes.count(recipe) for recipe in missing):
        return True
    # A script may run on newer data, but runs on mostly other nodes are not reruns.
    ids = set(old.network.nodes.names())
    return 2 * len(ids.intersection(new.network.nodes.names())) < len(ids)


def _loses_labels(old: Network, new: Network) -> bool:
    was_edited = any(note.code == GIVEN_LABELS.code for note in old.notes)
    return was_edited and not _label_pairs(old) <= _label_pairs(new)


def _label_pairs(network: Network) -> set[tuple[str, str]]:
    if not (labels := network.nodes.labels):
        return set()
    return set(zip(network.nodes.names()[labels.nodes], labels.classes.texts(), strict=True))


def _loses_added_nodes(old: ProjectData, new: ProjectData) -> bool:
    # One `add` may replace the result of another, as one training may.
    if not _has_added_nodes(old) or _has_added_nodes(new):
        return False
    return not set(old.network.nodes.names()) <= set(new.network.nodes.names())


def _has_added_nodes(project: ProjectData) -> bool:
    return any(record.seen.n_nodes < project.network.n_nodes for record in project.runs)
