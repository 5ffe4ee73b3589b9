"""The panel under the map while a run elsewhere is followed: its condition, speed and loss."""

from PySide6.QtWidgets import QProgressBar, QWidget

from nodeloom.utils.text import compact, duration
from nodeloom_app.state.map.following import Condition
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.dialogs import Mode, ask_to_open
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import (
    STRETCH,
    Figure,
    Panel,
    column,
    label,
    push_button,
    row,
    set_elided,
)
from nodeloom_app.views.runs.loss_plot import LossPlot

_WIDTH, _HEIGHT = 340, 200
# A run that is alive, but has reported nothing for this long, may be stuck.
_IDLE_SECONDS = 60


class FollowPanel(Panel):
    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__("drawer")
        self._session, self._follower = session, session.workspace.follower
        self.title, self._percent = label(role="title"), label(role="strong")
        self._run, self.detail = label(role="muted"), label(role="muted")
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._done, self.rate, self.time = Figure(), Figure("a second"), Figure()
        self._result = push_button("link", "Result")
        self._result.clicked.connect(self._open_result)
        self.loss = LossPlot(theme)

        status = QWidget()
        status.setFixedWidth(_WIDTH)
        top = row(self.title, 4, self._result, STRETCH, self._percent)
        texts = column(top, self._run, self.detail, spacing=2)
        figures = row(self._done, self.rate, self.time)
        status.setLayout(column(texts, self._bar, STRETCH, figures, spacing=12))
        self.setLayout(row(status, self.loss, spacing=32, margins=(22, 14), stretch=[0, 1]))
        self.setFixedHeight(_HEIGHT)
        commands.add([Command("follow", "File", "Follow a run elsewhere…", self._ask_for_folder)])
        self._follower.changed.connect(self._refresh)
        self._follower.result_requested.connect(self._open_result)

    def _ask_for_folder(self) -> None:
        title, start = "Follow a run's progress folder", self._session.workspace.default_folder()
        ask_to_open(self, title, start, Mode.Directory, lambda paths: self._session.follow(*paths))

    def _open_result(self) -> None:
        reader, news = self._follower.reader, self._follower.news
        if news.result:
            self._session.open_files([news.result])
        elif reader and news.status and news.status.result:
            title = f"Locate {news.status.result.steps[-1]}"
            ask_to_open(self, title, reader.folder, Mode.ExistingFile, self._session.open_files)

    def _describe(self) -> str:
        reader, news = self._follower.reader, self._follower.news
        if reader and (seconds := reader.silent_seconds):
            return f"No news for {duration(seconds)}"
        if news.problem or not news.status:
            return news.problem or "No run has written to this folder yet"
        status = news.status
        parts = [status.activity or status.description]
        if status.state == "running" and status.idle_seconds > _IDLE_SECONDS:
            spent = duration(status.idle_seconds)
            parts.append(f"for {spent}" if status.activity else f"no step for {spent}")
        return " · ".join(parts)

    def _refresh(self) -> None:
        follower, condition = self._follower, self._follower.condition
        status = follower.news.status
        history = status.history if status else ()
        last = history[-1] if history else None
        self.title.setText(condition.value)
        attempt = f" · attempt {status.attempt}" if status and status.attempt > 1 else ""
        set_elided(self._run, status.title + attempt if status else "", _WIDTH)
        set_elided(self.detail, self._describe(), _WIDTH)
        self._result.setText(follower.result_action)
        self._result.setVisible(bool(follower.result_action))
        self._percent.setText(f"{int(last.fraction * 100)}%" if last else "")
        self._bar.setValue(int(last.fraction * 1000) if last else 0)

        is_training = condition is Condition.RUNNING and last and last.done < last.total
        self._done.caption.setText(f"{last.unit if last else 'sample'}s")
        self.time.caption.setText("time left" if is_training else "time taken")
        seconds = (last.seconds_left if is_training else last.seconds) if last else None
        self._done.value.setText(compact(last.done) if last else "–")
        self.rate.value.setText(compact(last.rate) if last else "–")
        self.time.value.setText("–" if seconds is None else duration(seconds))
        self.loss.show_history(history, None)
