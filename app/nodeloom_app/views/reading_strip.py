"""How far reading is, with a way to cancel it. A quick read never shows it."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from nodeloom_app.state.loader import Loader
from nodeloom_app.views.widgets import Panel, column, label, push_button, row, set_elided


class ReadingStrip(Panel):
    def __init__(self, parent: QWidget, loader: Loader, width: int) -> None:
        super().__init__("banner", parent)
        self.hide()
        self._loader = loader
        self._title, self.bar = label(role="strong"), QProgressBar(textVisible=False, maximum=1000)
        cancel = push_button("", "Cancel reading")
        cancel.setText("Cancel")
        cancel.clicked.connect(loader.cancel)
        layout = row(column(self._title, self.bar), cancel, spacing=18, margins=(16, 12))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFixedSize(width, 62)
        self._delay = QTimer(self, singleShot=True, interval=300)
        self._delay.timeout.connect(self.show)
        self._delay.timeout.connect(self.raise_)
        loader.progressed.connect(lambda share: self.bar.setValue(int(1000 * share)))
        loader.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if source := self._loader.reading:
            set_elided(self._title, f"Reading {source.title}", self.width() - 140)
            self._delay.start()
        else:
            self._delay.stop()
            self.hide()
