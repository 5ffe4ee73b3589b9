"""A list of categories to tick, each with its count."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from nodeloom.network.filter import NO_VALUE
from nodeloom_app.views.common.lists import Index, one_line, tooltip
from nodeloom_app.views.common.theme import ICONS, Theme

if TYPE_CHECKING:
    from nodeloom.filtering.facets import Counts

_ROW_HEIGHT, _BOX = 21, 13


class ValueList(QListWidget):
    """Values that are ticked when the list is filled come first, and then the commonest."""

    # The values that are now ticked.
    chosen = Signal(object)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.values: list[str | None] = []
        self.ticked: tuple[str | None, ...] = ()
        # By value: how many pass the filter, and how many there are.
        self.counts: dict[str | None, tuple[int, int]] = {}
        self._query = ""
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setItemDelegate(_Delegate(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda index: self._toggle([self.values[index.row()]]))

    def show_values(self, counts: "Counts | None", ticked: tuple[str | None, ...]) -> None:
        self.ticked, self.counts = ticked, {}
        if counts:
            sizes = zip(counts.kept.tolist(), counts.totals.tolist(), strict=True)
            self.counts = dict(zip(counts.values, sizes, strict=True))
        if {*ticked, *self.counts} != set(self.values):
            self.values = list(dict.fromkeys([*ticked, *self.counts]))
            self.clear()
            for value in self.values:
                title = NO_VALUE if value is None else value
                QListWidgetItem(one_line(title), self).setToolTip(tooltip(title))
            self.search(self._query)
        for row, value in enumerate(self.values):
            state = Qt.CheckState.Checked if value in ticked else Qt.CheckState.Unchecked
            self.item(row).setCheckState(state)
        self.viewport().update()

    def search(self, query: str) -> None:
        """List only the values that have this text."""
        self._query = query
        for row in range(self.count()):
            self.setRowHidden(row, query.casefold() not in self.item(row).text().casefold())

    def toggle_listed(self) -> None:
        self._toggle([value for row, value in enumerate(self.values) if not self.isRowHidden(row)])

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 2 * _ROW_HEIGHT)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentRow() >= 0:
            self._toggle([self.values[self.currentRow()]])
        else:
            super().keyPressEvent(event)

    def _toggle(self, values: Collection[str | None]) -> None:
        """Tick all these values, or untick them if they all are."""
        if set(values) <= set(self.ticked):
            self.chosen.emit(tuple(value for value in self.ticked if value not in values))
        else:
            self.chosen.emit(tuple(dict.fromkeys([*self.ticked, *values])))


class _Delegate(QStyledItemDelegate):
    def __init__(self, rows: ValueList) -> None:
        super().__init__(rows)
        self._rows = rows

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, _ROW_HEIGHT)

    def editorEvent(self, *_: object) -> bool:
        """A click anywhere in a row toggles it, so the box needs no handling of its own."""
        return False

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rows, box, states = self._rows, QRectF(option.rect), QStyle.StateFlag
        value, colour = rows.values[index.row()], rows.theme.colour
        (n_kept, total), is_ticked = rows.counts.get(value, (0, 0)), value in rows.ticked
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if option.state & (states.State_MouseOver | states.State_HasFocus):
            painter.setBrush(colour("border"))
            painter.drawRoundedRect(box, 5, 5)
        tick = QRectF(box.left() + 3.5, box.top() + 3.5, _BOX, _BOX)
        painter.setPen(colour("accent" if is_ticked else "faint"))
        painter.setBrush(colour("accent" if is_ticked else "field"))
        painter.drawRoundedRect(tick, 4, 4)
        if is_ticked:
            QIcon(str(ICONS / "check.svg")).paint(painter, tick.toAlignedRect())
        number = f"{n_kept:,} of " * (0 < n_kept < total) + f"{total:,}"
        box, metrics, align = (
            box.adjusted(_BOX + 10, 0, -5, 0),
            option.fontMetrics,
            Qt.AlignmentFlag,
        )
        painter.setPen(colour("muted" if n_kept else "faint"))
        painter.drawText(box, align.AlignRight | align.AlignVCenter, number)
        room = int(box.width()) - metrics.horizontalAdvance(number) - 8
        title = metrics.elidedText(index.data(), Qt.TextElideMode.ElideRight, room)
        painter.setPen(colour("text" if n_kept or is_ticked else "muted"))
        painter.drawText(box, align.AlignVCenter, title)
