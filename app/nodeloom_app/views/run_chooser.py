"""Which of the kept runs is on show."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QComboBox, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.widgets import row


class RunBox(QComboBox):
    """Lists the kept runs. It marks a cut title as cut: "seed=1234" must not show as "seed=1"."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__()
        self._trainer = session.trainer
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumWidth(1)

    def show_run(self, index: int) -> None:
        runs = enumerate(self._trainer.runs, 1)
        titles = [f"Run {number}: {each.title}" for number, each in runs]
        if titles != [self.itemText(at) for at in range(self.count())]:
            self.clear()
            self.addItems(titles)
            widest = max(map(self.fontMetrics().horizontalAdvance, titles), default=0)
            self.view().setMinimumWidth(min(widest + 48, 700))
        self.setCurrentIndex(index)
        self.setToolTip(f"<p>{escape(self.currentText())}</p>")

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideRight, self.width() - 46
        )
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class RunChooser(QWidget):
    """Hidden until there are runs to choose between."""

    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        self._session = session
        self.box = RunBox(session, "Run on show")
        self.box.activated.connect(session.ledger.show)
        layout = row(self.box, commands.button("delete", "icon"), spacing=4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        session = self._session
        self.box.show_run(session.trainer.index)
        self.box.setEnabled(session.is_idle)
        # While a run trains, the map shows none of these.
        self.setVisible(self.box.count() > 1 and not session.is_training)
