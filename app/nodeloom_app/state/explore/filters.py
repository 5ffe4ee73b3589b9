"""The project's filter: editing it, and keeping the part that it gives up to date."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.columns.node_columns import NodeColumns
from nodeloom.errors import SettingsError
from nodeloom.network.attributes import spoken_name
from nodeloom.network.filter import TIME, Around, Condition, Filter, OneOf, Range, Subject
from nodeloom.network.part import Part
from nodeloom.project.project import Project
from nodeloom.utils.arrays import Indices
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import count, excerpt
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.explore.columns import ColumnController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.state.undo import Edit, UndoStack
from nodeloom_app.workers.worker import Worker

if TYPE_CHECKING:
    from nodeloom.filtering.facets import Facet

# By the kind, the subject and the column of a condition.
Facets: TypeAlias = "dict[tuple[str, Subject, str], Facet | None]"


@dataclass(frozen=True, eq=False)
class Outcome:
    """What `filter` keeps of the network of `columns`, whose `keys` it reads.

    A condition is left out while it has a problem, or `waits` for a measure.
    """

    filter: Filter
    columns: NodeColumns
    part: Part | None = None
    keys: list[str] = field(default_factory=list)
    problems: dict[Condition, str] = field(default_factory=dict)
    waits: set[Condition] = field(default_factory=set)


class FilterController(Controller):
    """`changed` says that the `filter` was edited, or that there is a new `outcome`."""

    # There are new facets.
    counted = Signal()

    def __init__(
        self,
        parent: QObject,
        columns: ColumnController,
        selection: Selection,
        undo_stack: UndoStack,
    ) -> None:
        super().__init__(parent)
        self.outcome: Outcome | None = None
        self._facets: Facets = {}
        self._columns, self._selection, self._undo_stack = columns, selection, undo_stack
        self._project: Project | None = None
        self._is_watched = False
        self._shown: Part | None = None
        self._last_edit: Edit | None = None
        self._counter, self._adder = Worker(self, self._fail), Worker(self, self._fail)
        columns.changed.connect(self._follow_columns)
        selection.unhide_requested.connect(self._offer_to_unhide)

    @property
    def filter(self) -> Filter:
        """The project's filter. Without one, a network with times has an open range of them."""
        project = self._project
        if project and project.filter:
            return project.filter
        is_timed = bool(project and project.network.has_times)
        return Filter(conditions=(Range(column=TIME, of="edges"),) * is_timed)

    @property
    def is_set(self) -> bool:
        return bool(self._project and self._project.filter)

    @property
    def part(self) -> Part | None:
        """What the map shows, or None for everything. It may lag behind the filter."""
        return self.outcome.part if self.outcome else None

    @property
    def is_busy(self) -> bool:
        return self._worker.is_busy or self._adder.is_busy or self._counter.is_busy

    def why_incomplete(self) -> str:
        """Return why `part` is not some nodes that pass the whole filter, or "" if it is."""
        outcome = self.outcome
        if not self.filter.is_active:
            return "Set a filter first."
        if not outcome or outcome.filter != self.filter or outcome.waits:
            return "The filter is still being applied."
        if any(condition.is_active for condition in outcome.problems):
            return "A condition of the filter has a problem. Correct or remove it."
        return "" if outcome.part and outcome.part.n_nodes else "No node passes the filter."

    def facet(self, condition: Range | OneOf) -> "Facet | None":
        return self._facets.get((condition.kind, condition.of, condition.column))

    def open(self, project: Project) -> None:
        """Take the filter of a project with other nodes, before the columns move on to it."""
        for worker in (self._worker, self._counter, self._adder):
            worker.cancel()
        self._project, self.outcome, self._facets = project, None, {}
        self._shown = None
        self._columns.want(self, ())

    def watch(self, is_watched: bool) -> None:
        """Say whether the controls are on show. Only then are their facets counted."""
        self._is_watched = is_watched
        if is_watched:
            self._apply()

    def count_within(self, shown: Part | None) -> None:
        """Let the facets take only the part that the map shows as passing."""
        if shown is not self._shown:
            self._shown = shown
            self._count()

    def edit(self, filter: Filter | None, continues: bool = False) -> None:
        """Replace the filter. An edit that `continues` a drag or typing is undone with that."""
        assert self._project
        if filter in (self.filter, self._project.filter):
            return
        done, undo = self._undo_stack.done, partial(self._set, self._project.filter)
        is_merged = continues and done and done[-1] is self._last_edit
        title = "changing the filter" if filter else "clearing the filter"
        self._undo_stack.add(
            title, done.pop().undo if is_merged else undo, partial(self._set, filter)
        )
        self._last_edit = done[-1]
        self._set(filter)

    def set_options(self, **options: bool) -> None:
        self.edit(self.filter.model_copy(update=options))

    def add(self, condition: Condition) -> None:
        self.edit(self.filter.adding(condition))

    def add_column(self, subject: Subject, key: str) -> None:
        """Add an empty condition on a column, once its values have shown which kind suits."""
        if columns := self._columns.current:
            self._adder.call(partial(_condition_for, columns, subject, key), self.add)

    def around_selection(self, steps: int) -> Around:
        return Around(nodes=tuple(self._selection.nodes.tolist()), steps=steps)

    def replace(self, index: int, condition: Condition | None, continues: bool = False) -> None:
        """Replace a condition, or with None remove it."""
        conditions = list(self.filter.conditions)
        conditions[index : index + 1] = [condition] if condition else []
        self.edit(self.filter.model_copy(update={"conditions": tuple(conditions)}), continues)

    def clear(self) -> None:
        self.edit(None)

    def _set(self, filter: Filter | None) -> None:
        assert self._project
        self._project.filter = filter
        self._apply()
        self.changed.emit()

    def _follow_columns(self) -> None:
        old, new = self.outcome, self._columns.current
        is_open = old and (old.problems or old.waits or self._worker.is_busy)
        if is_open or not (old and new and _agree(old.columns, new, old.keys)):
            self._apply()

    def _apply(self) -> None:
        columns, project, filter = self._columns.current, self._project, self.filter
        if not (columns and project and columns.network is project.network):
            return
        if filter.is_active or (filter.conditions and self._is_watched):
            self._worker.call(partial(_apply, filter, columns), self._receive, keep_running=True)
        elif self.outcome or self._worker.is_busy:
            self._worker.cancel()
            self._receive(None)

    def _receive(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        self._columns.want(self, outcome.keys if outcome else ())
        self.changed.emit()
        self._count()

    def _count(self) -> None:
        if self.outcome and self._is_watched:
            work = partial(_count_facets, self.outcome, self._shown)
            self._counter.call(work, self._receive_facets, keep_running=True)

    def _receive_facets(self, facets: Facets) -> None:
        self._facets = facets
        self.counted.emit()

    def _offer_to_unhide(self, nodes: Indices) -> None:
        """Say that nodes which were selected by name stay hidden, unless some of them do not."""
        part, selected = self.part, self._selection.nodes
        if part and self._project and not part.nodes[selected].any():
            name = excerpt(spoken_name(self._project.network.nodes, int(nodes[0])))
            what = name if len(nodes) == 1 else f"these {count(len(nodes), 'node')}"
            actions = {"Clear the filter": self.clear}
            self.notified.emit(
                Notice(f"The filter hides {what}.", False, actions, is_transient=True)
            )


def _agree(old: NodeColumns, new: NodeColumns, keys: Iterable[str]) -> bool:
    same_links = old.network.links is new.network.links
    return same_links and all(new.agrees_with(old, key) for key in keys)


def _condition_for(columns: NodeColumns, subject: Subject, key: str) -> Condition:
    from nodeloom.filtering.facets import condition_for

    return run_to_end(condition_for(columns, subject, key))


def _apply(filter: Filter, columns: NodeColumns) -> Outcome:
    """Apply those conditions that can be, so that one mistake does not undo the others."""
    from nodeloom.filtering.apply import ConditionError, apply_filter
    from nodeloom.filtering.conditions import keys_of
    from nodeloom.filtering.tables import table_of

    keys, problems, waits = list[str](), dict[Condition, str](), set[Condition]()
    for condition in filter.conditions:
        has_column = condition.is_active or isinstance(condition, Range | OneOf)
        if isinstance(condition, Around) or not has_column:
            continue
        table = table_of(columns, condition.of)
        try:
            needed = keys_of(condition, table)
            keys += needed if table is columns else []
            if any(key in columns.names and not columns.is_ready(key) for key in needed):
                waits.add(condition)
            else:
                for key in needed:
                    run_to_end(table.compute(key))
        except SettingsError as error:
            problems[condition] = str(error)
    while True:
        usable = tuple(one for one in filter.conditions if one not in {*problems, *waits})
        rest = filter.model_copy(update={"conditions": usable})
        try:
            part = run_to_end(apply_filter(rest, columns)) if rest.is_active else None
            return Outcome(filter, columns, part, keys, problems, waits)
        except ConditionError as error:
            problems[error.condition] = str(error)


def _count_facets(outcome: Outcome, shown: Part | None) -> Facets:
    from nodeloom.filtering.facets import facet_of

    network, part = outcome.columns.network, outcome.part
    if shown:
        part = part or Part(np.ones(network.n_nodes, bool), np.ones(network.n_edges, bool))
        part = part.within(shown, network)
    return {
        (one.kind, one.of, one.column): run_to_end(facet_of(one, outcome.columns, part))
        for one in outcome.filter.conditions
        if isinstance(one, Range | OneOf) and one not in {*outcome.problems, *outcome.waits}
    }
