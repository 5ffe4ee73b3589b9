"""The Time page: cutting a network into periods, playing them, and the nodes that moved most."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QSizePolicy,
    QSlider,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from nodeloom.explore.movement import Move, Periods
from nodeloom.network.attributes import display_name
from nodeloom.network.periods import EACH, UNITS
from nodeloom_app.state.files.task import TaskResult
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.dialogs import ask_to_write
from nodeloom_app.views.common.lists import ROW_HEIGHT, one_line, style_table, tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    column,
    label,
    named,
    row,
    set_choices,
    set_flag,
)
from nodeloom_app.workers.worker import Work

_HEADERS = "Moved most", "How far", "When", "From", "To"
_TABLES = {"CSV (*.csv)": ".csv", "TSV (*.tsv)": ".tsv"}
_CUTS_TIP = "A number of periods, a unit of the calendar, each time, or the times to cut at"
_HOW_FAR_TIP = "The cosine distance between the node's vectors before and after, from 0 to 2"
_INVITATION = (
    "Train through time gives each period a run that starts from the one before, and plays their "
    "maps. The nodes that moved most are then listed here."
)
_SETUP_WIDTH = 290


class TimePage(QWidget):
    """Selecting rows selects their nodes, which then stand out while the periods play."""

    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__()
        self._workspace, self._operations = session.workspace, session.operations
        self._controller, self._commands, self._theme = self._workspace.periods, commands, theme
        self._listed: list[Move] | None = None
        self._add_commands()

        self.cuts = named(QComboBox(editable=True), "Periods", _CUTS_TIP)
        self.cuts.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        if field := self.cuts.lineEdit():
            field.setPlaceholderText("automatic")
        self.plan = label(role="muted", wrap=True)
        self.plan.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.plan.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        choice = row(label("Periods"), self.cuts, stretch=[0, 1])
        setup = QWidget()
        setup.setFixedWidth(_SETUP_WIDTH)
        train = commands.button("through time")
        setup.setLayout(column(choice, train, self.plan, margins=(16, 10), stretch=[0, 0, 1]))

        self.play = commands.button("play periods", "icon")
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Period")
        self.slider.setPageStep(1)
        self.slider.setProperty("role", "periods")
        self.title = label(role="strong")
        export = commands.button("export movers", "quiet", "Export…")
        self.table = _table()
        player = row(self.play, self.slider, self.title, export, spacing=10, stretch=[0, 1])
        self._results = QWidget()
        self._results.setLayout(column(player, self.table, spacing=0, margins=(0, 4)))
        self._invitation = label(_INVITATION, "muted", wrap=True)
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._invitation.setContentsMargins(10, 16, 10, 0)
        self.setLayout(row(setup, self._results, self._invitation, 8, spacing=0, stretch=[0, 1, 1]))

        self.cuts.editTextChanged.connect(self._controller.choose)
        self.slider.valueChanged.connect(self._controller.seek)
        self.table.itemSelectionChanged.connect(self._select)
        for signal in (self._controller.changed, theme.changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _add_commands(self) -> None:
        workspace, controller, operations = self._workspace, self._controller, self._operations

        def has_periods() -> bool:
            return workspace.is_idle and controller.periods is not None

        # fmt: off
        self._commands.add([
            Command("through time", "Run", "Train through time", operations.train_through_time, "",
                    "", lambda: workspace.is_idle, "parts", reason=operations.why_no_periods),
            Command("play periods", "Run", "Play or pause the periods", controller.toggle_play, "",
                    "", has_periods, "parts"),
            Command("earlier period", "Run", "Earlier period", partial(controller.step, -1),
                    "Alt+PgUp", "", has_periods, "parts"),
            Command("later period", "Run", "Later period", partial(controller.step, 1),
                    "Alt+PgDown", "", has_periods, "parts"),
            Command("export movers", "File", "Export the nodes that moved…", self._export, "", "",
                    has_periods, "export"),
        ])
        # fmt: on

    def _refresh(self) -> None:
        controller, document = self._controller, self._workspace.document
        if not (document and self.isVisible()):
            return
        controller.preview(document.network, self._workspace.parts.to_cut)
        controller.measure()
        words = [*UNITS] * document.network.links.dated + [EACH, "4", "8", "12"]
        with QSignalBlocker(self.cuts):
            set_choices(self.cuts, dict(zip(words, words, strict=True)))
            if self.cuts.currentText().strip() != controller.cuts:
                self.cuts.setEditText(controller.cuts)
        self.plan.setText(controller.plan)
        self.plan.setToolTip(tooltip(controller.plan))
        set_flag(self.plan, "wrong", controller.is_plan_wrong)
        self._results.setVisible(controller.periods is not None)
        self._invitation.setVisible(controller.periods is None)
        if periods := controller.periods:
            self._show_player(periods, controller.position)
            if controller.moves is not self._listed:
                self._list(periods, controller.moves)

    def _show_player(self, periods: Periods, position: int | None) -> None:
        titles = periods.titles
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, len(titles) - 1)
            self.slider.setValue(position or 0)
        self.slider.setEnabled(self._workspace.is_idle)
        self.title.setText("" if position is None else titles[position])
        # The slider must not change its length under the mouse.
        self.title.setFixedWidth(8 + max(map(self.title.fontMetrics().horizontalAdvance, titles)))
        self.play.setIcon(self._theme.icon("pause" if self._controller.is_playing else "play"))

    def _list(self, periods: Periods, moves: list[Move] | None) -> None:
        self._listed, nodes, titles = moves, periods.network.nodes, periods.titles
        with QSignalBlocker(self.table):
            self.table.clearSelection()
            self.table.setRowCount(len(moves or ()))
        for at, move in enumerate(moves or ()):
            name, distance = display_name(nodes, move.node), f"{move.distance:.2f}"
            for place, text in enumerate(
                (name, distance, titles[move.after], move.left, move.joined)
            ):
                self.table.setItem(at, place, item := QTableWidgetItem(one_line(text)))
                item.setToolTip(tooltip(text))

    def _select(self) -> None:
        """Select the rows' nodes. For a single one, also show the period in which it moved."""
        rows = [index.row() for index in self.table.selectionModel().selectedRows()]
        if moves := [(self._listed or [])[at] for at in rows]:
            if len(moves) == 1 and not self._controller.is_playing:
                self._controller.seek(moves[0].after)
            self._workspace.selection.select(np.array(sorted(m.node for m in moves), np.int32))

    def _export(self) -> None:
        workspace, periods = self._workspace, self._controller.periods

        def write(path: Path) -> Work:
            assert periods
            notes = yield from periods.write_movers(path)
            yield TaskResult(" ".join([f"Exported the nodes that moved to {path}.", *notes]))

        def start(path: Path, _filter: str) -> None:
            workspace.saver.export(partial(write, path))

        stem = workspace.default_path("-movers")
        ask_to_write(self, "Export the nodes that moved", stem, _TABLES, {".csv", ".tsv"}, start)


def _table() -> QTableWidget:
    table = named(QTableWidget(0, len(_HEADERS)), "Nodes that moved most")
    table.setObjectName("movers")
    table.setHorizontalHeaderLabels(_HEADERS)
    if header := table.horizontalHeaderItem(1):
        header.setToolTip(_HOW_FAR_TIP)
    style_table(table, ROW_HEIGHT)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    for short in (1, 2):
        table.horizontalHeader().setSectionResizeMode(
            short, QHeaderView.ResizeMode.ResizeToContents
        )
    return table
