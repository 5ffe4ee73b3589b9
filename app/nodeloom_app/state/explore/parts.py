"""Going from the whole network into a part of it, and back."""

from functools import lru_cache

from PySide6.QtCore import QObject, Signal

from nodeloom.network.attributes import spoken_name
from nodeloom.network.part import Part
from nodeloom.runs.record import RunKey, RunRecord
from nodeloom.utils.arrays import Indices
from nodeloom.utils.text import excerpt
from nodeloom_app.state.controller import Controller, Notice
from nodeloom_app.state.explore.filters import FilterController
from nodeloom_app.state.explore.selection import Selection
from nodeloom_app.state.runs.run_list import RunListController
from nodeloom_app.state.runs.trainer import Phase, Trainer


class PartController(Controller):
    """Remembers the runs on the whole and on a part that were shown last: the breadcrumb's ends."""

    # The user wants to see the whole network, which has no run yet.
    whole_needed = Signal()
    # `in_view` may have changed.
    moved = Signal()

    def __init__(
        self,
        parent: QObject,
        trainer: Trainer,
        run_list: RunListController,
        filters: FilterController,
        selection: Selection,
    ) -> None:
        super().__init__(parent)
        self._trainer, self._run_list = trainer, run_list
        self._filters, self._selection = filters, selection
        # Two, for `in_view` and `to_cut`, whose users compare the results by identity.
        self._common = lru_cache(maxsize=2)(self._intersect)
        # By series of periods, the part of a run that it was cut from. This is not saved.
        self._origins: dict[str, Part | None] = {}
        self._next_origin: Part | None = None
        self._whole: RunKey | None = None
        self._visited: RunKey | None = None
        trainer.shown.connect(self._remember)
        selection.unhide_requested.connect(self._explain_absence)
        filters.changed.connect(self.moved)
        trainer.changed.connect(self.moved)
        trainer.changed.connect(lambda: filters.count_within(self.shown))
        trainer.added.connect(self._on_added)

    @property
    def shown(self) -> Part | None:
        """The part that the map shows: that of the run in training, or else of the shown run."""
        return self._trainer.part

    @property
    def in_view(self) -> Part | None:
        """The `shown` part as far as it passes the filter, or None for the whole network."""
        return self._filtered(self.shown)

    @property
    def to_cut(self) -> Part | None:
        """What is cut into periods: the part `in_view`, or for a period what that was cut from."""
        return self._filtered(self._origin)

    @property
    def _origin(self) -> Part | None:
        shown = self.shown
        return self._origins.get(shown.period.series) if shown and shown.period else shown

    @property
    def marked(self) -> Part | None:
        """The part that was visited last, which stands out on the whole's map."""
        index = self._index(self._visited)
        return None if index is None else self._trainer.runs[index].part

    @property
    def name(self) -> str:
        """What to call the `shown` or else the `marked` part: by its run's name, if it has one."""
        part = self.shown or self.marked
        named = (run.name for run in self._trainer.runs if run.name and run.part is part)
        return next(named, part.title or "A part") if part else ""

    def why_nothing_in_view(self) -> str:
        """Return why `in_view` is not some nodes that pass the whole filter, or "" if it is."""
        needs_filter = self._filters.filter.is_active or not self.shown
        if needs_filter and (reason := self._filters.why_incomplete()):
            return reason
        part = self.in_view
        return "" if part and part.n_nodes else "No node of this part passes the filter."

    def begin_cutting(self) -> Part | None:
        """Return `to_cut`, and note the part that the next series of periods comes from."""
        self._next_origin = self._origin
        return self.to_cut

    def show_whole(self) -> None:
        wholes = [index for index, run in enumerate(self._trainer.runs) if not run.part]
        if wholes:
            index = self._index(self._whole)
            self._run_list.show(wholes[-1] if index is None else index)
        else:
            actions = {"Train on the whole": self.whole_needed.emit}
            self.notified.emit(Notice("The whole network has no run yet.", actions=actions))

    def show_marked(self) -> None:
        if (index := self._index(self._visited)) is not None:
            self._run_list.show(index)

    def unmark(self) -> None:
        self._visited = None
        self.changed.emit()

    def _filtered(self, part: Part | None) -> Part | None:
        filtered = self._filters.part
        return self._common(filtered, part) if filtered and part else filtered or part

    def _intersect(self, filtered: Part, part: Part) -> Part:
        assert self._trainer.project
        return filtered.within(part, self._trainer.project.network)

    def _index(self, key: RunKey | None) -> int | None:
        return next((at for at, run in enumerate(self._trainer.runs) if run.key is key), None)

    def _remember(self, record: RunRecord | None) -> None:
        if record and not record.part:
            self._whole = record.key
        elif record:
            # A period has nearly all nodes, so marking it would say nothing.
            self._visited = None if record.period else record.key
            if record.period and record.period.series not in self._origins:
                self._origins[record.period.series] = self._next_origin
        self._next_origin = None

    def _explain_absence(self, nodes: Indices) -> None:
        """Say so if nodes that were selected by name all lie outside the shown part."""
        project, part = self._trainer.project, self.shown
        if project and part and not part.mask(project.network.n_nodes)[self._selection.nodes].any():
            name = excerpt(spoken_name(project.network.nodes, int(nodes[0])))
            who = f"{name} is" if len(nodes) == 1 else f"These {len(nodes):,} nodes are"
            actions = {"Back to the whole network": self.show_whole}
            where = part.period.title if part.period else "the part that this run was trained on"
            text = f"{who} not in {where}."
            self.notified.emit(Notice(text, False, actions, self._is_idle, is_transient=True))

    def _is_idle(self) -> bool:
        return self._trainer.phase is Phase.IDLE

    def _on_added(self, record: RunRecord) -> None:
        self._remember(record)
        if record.part:
            self._run_list.make_undoable([record], f"training on {record.part.title}")
