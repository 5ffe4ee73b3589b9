"""The timeline under the loss curve: a play button, and a slider over the kept frames."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractSlider, QWidget

from nodeloom_app.state.map.timeline import Timeline
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import row, smooth_painter
from nodeloom_app.views.runs.loss_plot import LossPlot


class Scrubber(QWidget):
    """Hidden until the current run has earlier frames."""

    def __init__(
        self, workspace: Workspace, commands: Commands, theme: Theme, plot: LossPlot
    ) -> None:
        super().__init__()
        self._timeline = timeline = workspace.timeline
        self._commands, self._theme = commands, theme
        self._state: object = None

        def applies() -> bool:
            return workspace.shows_network() and len(timeline.stops) > 1

        def on_map(call: Callable[[], None]) -> None:
            if workspace.stage != "map":
                workspace.show_stage("map")
            if workspace.spaces.relation is not None:
                workspace.spaces.choose(None)
            call()

        def command(name: str, title: str, call: Callable[[], None], keys: str) -> Command:
            return Command(name, "Run", title, partial(on_map, call), keys, "", applies, "timeline")

        commands.add(
            [
                command("replay", "Play or pause the replay", timeline.toggle_play, "Ctrl+Shift+P"),
                command("earlier", "Earlier in training", partial(timeline.step, -1), "Alt+Left"),
                command("later", "Later in training", partial(timeline.step, 1), "Alt+Right"),
            ]
        )
        self.play = commands.button("replay", "icon")
        self.play.setIconSize(QSize(14, 14))
        self.slider = _Slider(timeline, theme, plot, commands.actions["replay"].trigger)
        self.slider.valueChanged.connect(lambda position: on_map(partial(timeline.seek, position)))
        plot.scrubbed.connect(lambda done: self.slider.setValue(timeline.nearest(done)))
        self.setLayout(row(self.play, self.slider, spacing=0, stretch=[0, 1]))
        for signal in (timeline.changed, workspace.changed, theme.changed):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        timeline, slider = self._timeline, self.slider
        last = len(timeline.stops) - 1
        with QSignalBlocker(slider):
            slider.setRange(0, last)
            slider.setValue(timeline.position)
        slider.update()
        if (state := (last > 0, timeline.is_playing, self._theme.name)) != self._state:
            self._state = state
            self.setVisible(last > 0)
            self.play.setIcon(self._theme.icon("pause" if timeline.is_playing else "play"))
            self._commands.refresh()


class _Slider(QAbstractSlider):
    """A slider whose stops line up with the loss curve above it. Space toggles playback."""

    def __init__(
        self, timeline: Timeline, theme: Theme, plot: LossPlot, play: Callable[[], None]
    ) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal, pageStep=4)
        self._timeline, self._theme, self._plot, self._play = timeline, theme, plot, play
        self.setAccessibleName("Timeline")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumHeight(20)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._play()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = [abs(x - event.position().x()) for x in self._stops()]
        self.setValue(distances.index(min(distances)))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _stops(self) -> list[float]:
        """Return the x of each stop. They take the whole width while the curve is folded away."""
        stops = self._timeline.stops
        if self._plot.isVisible():
            return [self._plot.x_in(self, done) for done in stops]
        return [10 + (self.width() - 20) * done / (stops[-1] or 1) for done in stops]

    def paintEvent(self, event: QPaintEvent) -> None:
        colour, y = self._theme.colour, self.height() / 2
        stops = self._stops()
        now = stops[min(self.value(), len(stops) - 1)]
        with smooth_painter(self) as painter:
            for ink, end in (("border", stops[-1]), ("accent", now)):
                painter.setPen(QPen(colour(ink), 3, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QLineF(stops[0], y, end, y))
            painter.setPen(Qt.PenStyle.NoPen)
            for x in stops:
                painter.setBrush(colour("accent" if x <= now else "faint"))
                painter.drawEllipse(QPointF(x, y), 2.6, 2.6)
            painter.setPen(QPen(colour("text" if self.hasFocus() else "panel"), 2))
            painter.setBrush(colour("accent"))
            painter.drawEllipse(QPointF(now, y), 6.5, 6.5)
