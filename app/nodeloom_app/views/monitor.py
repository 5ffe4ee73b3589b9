"""The strip under the map: what training is doing, how fast, and its loss."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from nodeloom.wording import compact
from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.loss_plot import LossPlot
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import (
    STRETCH,
    Figure,
    Panel,
    column,
    label,
    push_button,
    row,
    set_elided,
)

_TITLES = {
    Phase.PREPARING: "Preparing",
    Phase.TRAINING: "Training",
    Phase.PAUSED: "Paused",
    Phase.STOPPING: "Stopped",
}
_WIDTH = 320


class Monitor(Panel):
    def __init__(self, session: Session, theme: Theme) -> None:
        super().__init__("monitor")
        self._session = session
        self.setFixedHeight(168)
        self.title, self.detail = label(role="title"), label(role="muted")
        self._percent = label(role="strong")
        self._cancel = push_button("link", "Cancel")
        self._cancel.setText("Cancel")
        self._cancel.clicked.connect(session.keeper.cancel)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._done, self.rate, self.time = Figure(), Figure(), Figure()
        self.loss = LossPlot(theme)

        status = QWidget()
        status.setFixedWidth(_WIDTH)
        heading = column(
            row(self.title, 4, self._cancel, STRETCH, self._percent), self.detail, spacing=2
        )
        figures = row(self._done, self.rate, self.time)
        status.setLayout(column(heading, 4, self._bar, STRETCH, figures, 4))
        self.setLayout(row(status, self.loss, spacing=34, margins=(22, 14)))

        # Progress may come hundreds of times a second; drawing each would slow training down.
        self._soon = QTimer(self, singleShot=True, interval=200)
        self._soon.timeout.connect(self._refresh)
        session.trainer.progressed.connect(self._refresh_soon)
        session.task.progressed.connect(self._refresh_soon)
        session.mapper.changed.connect(self._refresh_soon)
        session.changed.connect(self._refresh)

    def _refresh_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _refresh(self) -> None:
        session, trainer = self._session, self._session.trainer
        last = trainer.history[-1] if trainer.history else None
        share = last.fraction if last else 0.0
        idle_title = "Ready" if not last else "Finished" if share == 1 else "Stopped"
        title = _TITLES.get(trainer.phase, idle_title)
        if trainer.run:
            detail = f"{trainer.run.model.title} on {trainer.run.device.title}"
        elif trainer.phase is Phase.IDLE and trainer.result:
            detail = f"{trainer.result.model_title} on {trainer.result.device}"
        elif trainer.phase is Phase.IDLE:
            detail = "Nothing is trained yet"
        elif session.kernels.ready.is_set():
            detail = "Setting the model up"
        else:
            detail = session.kernels.waiting_for
        if session.task.doing:
            title, share = session.task.doing, session.task.share
            if session.mapper.owes_final and not share:
                detail = "Finishing the map first"
        self._cancel.setVisible(bool(session.task.doing))
        self.title.setText(title)
        set_elided(self.detail, detail, _WIDTH)
        self._percent.setText(f"{int(share * 100)}%" if last else "")
        self._bar.setValue(int(share * 1000))

        unit, idle = last.unit if last else "sample", trainer.phase is Phase.IDLE
        self._done.caption.setText(f"{unit}s")
        self.rate.caption.setText("a second")
        self.time.caption.setText("time taken" if idle and last else "time left")
        self._done.value.setText(compact(last.done) if last else "–")
        self.rate.value.setText(compact(last.rate) if last else "–")
        self.time.value.setText(
            _duration(last.seconds if idle else last.seconds_left) if last else "–"
        )
        scene = session.mapper.scene
        self.loss.show_history(trainer.history, scene.done if scene and not scene.final else None)


def _duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.2f} s" if seconds < 0.095 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{rest:02} min" if minutes else f"{rest} s"
    return f"{minutes // 60}:{minutes % 60:02} h"
