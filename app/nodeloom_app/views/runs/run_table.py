"""The table model of the list of runs: the project's runs, the one in training, and the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor

from nodeloom.runs.record import RunKey, RunRecord, Score, format_settings
from nodeloom.runs.scores import headline_score, score_title, valid_scores
from nodeloom.utils.text import duration
from nodeloom_app.state.runs.trainer import Phase, RunRequest
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.lists import Index, Role, one_line, tooltip
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import dot_icon
from nodeloom_app.views.runs.curve_picture import run_colour

NUMBER, NAME, SETTINGS, STATE = range(4)


@dataclass(frozen=True)
class RunRow:
    """`name` is None unless the run is in the project, and so can be renamed."""

    subject: RunKey | RunRequest
    cells: tuple[str, ...]
    tip: str = ""
    name: str | None = None
    colour: QColor | None = None


class RunTableModel(QAbstractTableModel):
    def __init__(self, parent: QObject, workspace: Workspace, theme: Theme) -> None:
        super().__init__(parent)
        self._workspace, self._theme = workspace, theme
        self.headers: list[str] = []
        self.rows: list[RunRow] = []

    def refresh(self) -> bool:
        """Rebuild the rows from the workspace. True if any has changed."""
        headers, rows = self._gather()
        if (headers, rows) == (self.headers, self.rows):
            return False
        same_subjects = [row.subject for row in rows] == [row.subject for row in self.rows]
        if same_subjects and headers == self.headers:
            self.rows = rows
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(headers) - 1))
        else:
            self.beginResetModel()
            self.headers, self.rows = headers, rows
            self.endResetModel()
        return True

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.headers)

    def headerData(self, section: int, axis: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if axis != Qt.Orientation.Horizontal:
            return None
        # The fraction of known labels appears only in the tooltip.
        texts = {Role.DisplayRole: self.headers[section].split(",")[0]}
        return (texts | {Role.ToolTipRole: self.headers[section]}).get(Role(role))

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_name = index.column() == NAME and self.rows[index.row()].name is not None
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if is_name else Qt.ItemFlag(0))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row, column = self.rows[index.row()], index.column()
        if role == Role.DisplayRole:
            return one_line(row.cells[column]) if column < len(row.cells) else ""
        if role == Role.EditRole:
            return row.name
        if role == Role.ToolTipRole and row.tip:
            return "Click to show or hide its curve" if column == NUMBER else tooltip(row.tip)
        if role == Role.DecorationRole and column == NUMBER:
            return dot_icon(row.colour or QColor(Qt.GlobalColor.transparent))
        is_muted = column == SETTINGS or isinstance(row.subject, RunRequest)
        if role == Role.ForegroundRole and is_muted:
            return self._theme.colour("muted")
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if isinstance(key := self.rows[index.row()].subject, RunKey):
            self._workspace.run_list.rename(key, str(value))
        return True

    def _gather(self) -> tuple[list[str], list[RunRow]]:
        trainer, queue = self._workspace.trainer, self._workspace.queue
        project = trainer.project
        scores = [valid_scores(run, project.network) for run in project.runs] if project else []
        headlines = [*map(_headlines, scores)]
        titles = sorted({title for run_headlines in headlines for title in run_headlines})
        rows = [
            self._run_row(i, run, scores[i], [headlines[i].get(title, "–") for title in titles])
            for i, run in enumerate(trainer.runs)
        ]
        if request := trainer.request:
            cells = str(len(rows) + 1), request.model_title, _settings(request), self._progress()
            rows.append(RunRow(trainer.key, cells, colour=self._colour(trainer.key, len(rows) + 1)))
        state = "On hold" if queue.is_held else "Queued"
        for request in queue.requests:
            settings = _settings(request)
            rows.append(RunRow(request, ("", request.model_title, settings, state), settings))
        return ["", "Run", "Settings", "Training", *titles], rows

    def _run_row(
        self, index: int, record: RunRecord, scores: Sequence[Score], headlines: Sequence[str]
    ) -> RunRow:
        trainer, last = self._workspace.trainer, record.history[-1] if record.history else None
        if trainer.phase is not Phase.IDLE and trainer.key is record.key:
            state = self._progress()
        elif record.finished:
            state = duration(last.seconds) if last else "–"
        elif record.ranker_pending and last and last.fraction == 1:
            state = "No ranker yet"
        else:
            state = f"Stopped at {int(100 * last.fraction) if last else 0}%"
        parts = [record.short_title] * bool(record.name) + format_settings(record.chosen)
        parts += [f"from {record.origin.name}"] if record.origin and not record.period else []
        settings = ", ".join(parts)
        cells = str(index + 1), record.name or record.short_title, settings or "defaults", state
        tip = [
            describe_source(record),
            ", ".join(format_settings(record.settings)),
            *(f"{score_title(score)}: {_percent(score)}" for score in scores),
        ]
        colour = self._colour(record.key, index + 1) if record.history else None
        return RunRow(record.key, (*cells, *headlines), "\n".join(tip), record.name, colour)

    def _colour(self, key: RunKey, number: int) -> QColor:
        is_hidden = key in self._workspace.run_list.hidden
        return self._theme.colour("border") if is_hidden else run_colour(self._theme, number)

    def _progress(self) -> str:
        trainer = self._workspace.trainer
        if trainer.phase is Phase.SEARCHING:
            return "Searching"
        if trainer.phase is Phase.PREPARING or not trainer.history:
            return "Preparing"
        if trainer.ranker_learned is not None:
            return f"Ranker at {int(100 * trainer.ranker_learned)}%"
        status = "Paused at" if trainer.phase is Phase.PAUSED else "Now at"
        return f"{status} {int(100 * trainer.history[-1].fraction)}%"


def describe_source(record: RunRecord) -> str:
    """Say where a run's vectors come from: a model and a device, or a file."""
    if record.origin and not record.warm_started:
        return f"Dimension {record.settings['dim']}, from {record.origin.name}"
    return f"{record.model_title} on {record.device}"


def _headlines(scores: Sequence[Score]) -> dict[str, str]:
    """Return the main score of each task, formatted, by its title."""
    main = (headline_score(scores, task) for task in {score.task for score in scores})
    return {score_title(score): _percent(score) for score in main if score}


def _settings(request: RunRequest) -> str:
    parts = format_settings(request.settings) + ["from an earlier run"] * bool(request.init)
    return ", ".join(parts) or "defaults"


def _percent(score: Score) -> str:
    return f"{100 * score.value:.1f}%"
