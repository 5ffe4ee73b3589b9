"""Which of the kept runs is on show."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QComboBox, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from nodeloom_app.state.session import Session
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.widgets import row


class _ElidingBox(QComboBox):
    """Marks a cut title as cut: a plain box shows "seed=1234" as "seed=1"."""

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
        self.box = _ElidingBox()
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
            widest = max(map(self.box.fontMetrics().horizontalAdvance, titles), default=0)
            self.box.view().setMinimumWidth(min(widest + 48, 700))
        self.box.setCurrentIndex(trainer.index)
        self.box.setToolTip(f"<p>{escape(self.box.currentText())}</p>")
        self.box.setEnabled(self._session.is_idle)
        self.setVisible(len(titles) > 1)
