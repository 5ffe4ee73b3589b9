"""The map's legend, which chooses the colour channel and filters nodes by entry."""

from html import escape
from math import ceil

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from nodeloom_app.state.map.style import StyleController
from nodeloom_app.views.common.lists import Index
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import Panel, column
from nodeloom_app.views.map.controls import ChannelBox
from nodeloom_app.views.map.text import LegendLine, legend_lines

_USAGE = "Click or Space hides or shows these nodes. Shift+click or Enter shows only these."


class Legend(Panel):
    def __init__(self, styler: StyleController, theme: Theme) -> None:
        super().__init__("legend")
        self.colour_by, self.rows = ChannelBox(styler, "colour"), _EntryList(styler, theme)
        self.setLayout(column(self.colour_by, self.rows, spacing=2, margins=(6, 6)))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Maximum)

    def fold(self, is_folded: bool) -> None:
        """Collapse to the combo box, for a map that is too narrow for the list."""
        self.rows.is_folded = is_folded
        self.rows.setVisible(bool(self.rows.lines) and not is_folded)


class _EntryList(QListWidget):
    """A list that is as tall as its `lines`, if there is room."""

    def __init__(self, styler: StyleController, theme: Theme) -> None:
        super().__init__()
        self.lines: list[LegendLine] = []
        self.styler, self.theme = styler, theme
        self.is_folded, self._width = False, 0
        self.setAccessibleName("Legend")
        self.setItemDelegate(_Delegate(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMouseTracking(True)
        self.hide()
        styler.changed.connect(self._refresh)

    def is_hidden(self, line: LegendLine) -> bool:
        return (line.aspect, line.title) in self.styler.hidden_entries()

    def sizeHint(self) -> QSize:
        return QSize(self._width, sum(line.height for line in self.lines))

    def minimumSizeHint(self) -> QSize:
        return QSize(self._width, self.lines[0].height if self.lines else 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint()).row()
        self._filter(index, isolate=bool(event.modifiers()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._filter(self.currentRow(), isolate=event.key() != Qt.Key.Key_Space)
        else:
            super().keyPressEvent(event)

    def _filter(self, index: int, isolate: bool) -> None:
        if index >= 0 and (aspect := self.lines[index].aspect):
            change = self.styler.isolate if isolate else self.styler.toggle
            change(aspect, self.lines[index].title)

    def _refresh(self) -> None:
        style = self.styler.style if self.styler.options.legend else None
        # The combo box replaces the first heading.
        lines = legend_lines(style)[bool(style.colour.title) :] if style else []
        if lines != self.lines:
            self.clear()
            self.lines = lines
            for line in lines:
                item = QListWidgetItem(line.title, self)
                item.setSizeHint(QSize(0, line.height))
                usage = f"<p>{_USAGE}</p>" if line.aspect else ""
                item.setToolTip(f"<p>{escape(line.title)}</p>{usage}")
                if not line.aspect:
                    item.setFlags(Qt.ItemFlag.NoItemFlags)
            self._width = ceil(max((line.width for line in lines), default=0)) + 10
            self.setVisible(bool(lines) and not self.is_folded)
            self.updateGeometry()
        for index, line in enumerate(lines):
            if line.aspect:
                state = Qt.CheckState.Unchecked if self.is_hidden(line) else Qt.CheckState.Checked
                self.item(index).setCheckState(state)


class _Delegate(QStyledItemDelegate):
    def __init__(self, rows: _EntryList) -> None:
        super().__init__(rows)
        self._rows = rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rows, box, states = self._rows, QRectF(option.rect), QStyle.StateFlag
        line = rows.lines[index.row()]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if line.aspect and option.state & (states.State_MouseOver | states.State_HasFocus):
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(rows.theme.colour("border"))
            painter.drawRoundedRect(box, 5, 5)
        line.paint(painter, box, rows.theme, rows.is_hidden(line))
