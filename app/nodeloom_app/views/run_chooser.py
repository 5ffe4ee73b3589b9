"""Which of the kept runs is on show."""

from PySide6.QtWidgets import QComboBox, QWidget

from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.widgets import row


class RunChooser(QWidget):
    """Hidden until there are runs to choose between."""

    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        self._session = session
        self.box = QComboBox()
        self.box.setAccessibleName("Run on show")
        self.box.setMinimumWidth(1)
        self.box.activated.connect(session.show_run)
        layout = row(self.box, commands.button("delete", "icon"), spacing=4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        trainer = self._session.trainer
        titles = [f"Run {number}: {each.title}" for number, each in enumerate(trainer.runs, 1)]
        if titles != [self.box.itemText(index) for index in range(self.box.count())]:
            self.box.clear()
            self.box.addItems(titles)
        self.box.setCurrentIndex(trainer.index)
        self.box.setEnabled(self._session.is_idle)
        self.setVisible(len(titles) > 1)
