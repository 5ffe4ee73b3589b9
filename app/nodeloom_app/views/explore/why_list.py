"""A list of predictions, each with its evidence under its name."""

from collections.abc import Sequence
from textwrap import shorten

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyleOptionViewItem

from nodeloom_app.state.explore.highlight import Highlight, Why
from nodeloom_app.views.common.lists import ROW_HEIGHT, Index, PairList, RowTexts, WrappingDelegate
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import dot_icon

_MAX_LINES, _MAX_CHARACTERS, _INDENT, _GAP = 4, 400, 16, 5
_WRAPPED = Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap


class WhyList(PairList):
    """Pointing at a row, by mouse or keys, lights its evidence on the map. A bar marks that row."""

    def __init__(self, name: str, highlight: Highlight, theme: Theme) -> None:
        self.whys: Sequence[Why] = ()
        super().__init__(name)
        self._highlight, self._theme = highlight, theme
        self.setItemDelegate(_RowDelegate(self))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMouseTracking(True)
        self.entered.connect(self._point_at)
        self.selectionModel().currentRowChanged.connect(self._point_at)
        highlight.changed.connect(self.viewport().update)

    def show_whys(self, whys: Sequence[Why]) -> None:
        """Add the evidence of each row. Call it after the rows have changed."""
        self.whys = whys
        self._wrap_rows()

    def show_texts(self, rows: Sequence[tuple[RowTexts, Why]]) -> None:
        """Show rows that are no nodes, in line with the lists of nodes, which have dots."""
        indent = dot_icon(QColor(Qt.GlobalColor.transparent))
        self.setIconSize(QSize(8, 8))
        self.pairs.show_rows(len(rows), lambda at: rows[at][0], icon=lambda _: indent)
        self.show_whys([why for _, why in rows])

    def minimumSizeHint(self) -> QSize:
        return QSize(60, self.maximumHeight())

    def name_height(self, row: int) -> int:
        cell = QStyleOptionViewItem()
        self.initViewItemOption(cell)
        return self.itemDelegate().sizeHint(cell, self.pairs.index(row, 0)).height()

    def paint_why(self, painter: QPainter, row: int) -> None:
        if row >= len(self.whys):
            return
        area = QRect(0, self.rowViewportPosition(row), self.width(), self.rowHeight(row))
        painter.save()
        painter.setClipRect(area)
        if self.whys[row] is self._highlight.why:
            painter.fillRect(0, area.top() + 3, 2, area.height() - 6, self._theme.colour("accent"))
        painter.setFont(self._small_font())
        painter.setPen(self._theme.colour("muted"))
        text_area = area.adjusted(_INDENT, self.name_height(row) - 2, -_GAP, 0)
        painter.drawText(text_area, _WRAPPED, self._shortened(row)[0])
        painter.restore()

    def _small_font(self) -> QFont:
        font = self.font()
        font.setPixelSize(12)
        return font

    def _shortened(self, row: int) -> tuple[str, int]:
        """Return a row's first reason and those that fit in `_MAX_LINES`, and their height."""
        metrics, text = QFontMetrics(self._small_font()), self.whys[row].text
        # Names such as part_of may break between their words, but not from their arrows.
        text = text.replace("_", "_\u200b").replace("← ", "←\u2060").replace(" →", "\u2060→")
        reasons = [shorten(reason, _MAX_CHARACTERS, placeholder="…") for reason in text.split("\n")]
        area = QRect(0, 0, self.width() - _INDENT - _GAP, 0)
        while True:
            text = "\n".join(reasons)
            height = metrics.boundingRect(area, _WRAPPED, text).height() if text else 0
            if len(reasons) == 1 or height <= _MAX_LINES * metrics.lineSpacing() + 2:
                return text, height
            reasons.pop()

    def _wrap_rows(self) -> None:
        for row in range(min(len(self.whys), self.pairs.rowCount())):
            self.setRowHeight(row, self.name_height(row) + self._shortened(row)[1] + _GAP)
        self.setMaximumHeight(self.verticalHeader().length())
        self.updateGeometry()

    def _point_at(self, index: Index) -> None:
        if 0 <= index.row() < len(self.whys):
            self._highlight.point_at(self.whys[index.row()])


class _RowDelegate(WrappingDelegate):
    """Keeps a row's two cells to its top, which leaves the rest for the evidence."""

    def __init__(self, view: WhyList) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        top = QStyleOptionViewItem(option)
        height = ROW_HEIGHT if index.column() else self._view.name_height(index.row())
        top.rect = QRect(option.rect.topLeft(), QSize(option.rect.width(), height))
        # The view has already painted the whole row as selected.
        top.state &= ~QStyle.StateFlag.State_Selected
        super().paint(painter, top, index)
        if index.column() == 1:
            self._view.paint_why(painter, index.row())
