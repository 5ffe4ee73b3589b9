"""Small widgets and layout helpers."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any, TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QFont,
    QIcon,
    QPaintDevice,
    QPainter,
    QPixmap,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QWidget,
)

W = TypeVar("W", bound=QWidget)
STRETCH = None


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Make a plain-text label, so that markup from a user's file is never rendered."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    return widget


class Panel(QFrame):
    """A frame with an object name, which the style sheet selects on."""

    def __init__(
        self, name: str, parent: QWidget | None = None, layout: QLayout | None = None
    ) -> None:
        super().__init__(parent)
        self.setObjectName(name)
        if layout is not None:
            self.setLayout(layout)


def named(widget: W, name: str, tooltip: str = "") -> W:
    """Give a widget the name that screen readers say, and any tooltip."""
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip)
    return widget


def smooth_painter(device: QPaintDevice) -> QPainter:
    """Return an antialiasing painter, for use in a `with` statement."""
    painter = QPainter(device)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


def scrolling(widget: QWidget, sideways: bool = False) -> QScrollArea:
    """Let a widget scroll where it lacks room, rather than enlarge the window."""
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if not sideways:
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(widget)
    return area


def throttled(parent: QWidget, milliseconds: int, call: Callable[[], None]) -> Callable[..., None]:
    """Return a slot that has `call` made after a delay, once for all signals within the delay."""
    timer = QTimer(parent, singleShot=True, interval=milliseconds)
    timer.timeout.connect(call)
    return lambda *_: None if timer.isActive() else timer.start()


def push_button(role: str, name: str, text: str = "") -> QPushButton:
    """Make a button. `role` picks its look in the style sheet; screen readers say `name`."""
    button = named(QPushButton(text), name)
    button.setProperty("role", role)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def elided(widget: QWidget, text: str, width: int) -> str:
    """Return `text` as one line that takes at most `width` pixels in `widget`."""
    widget.ensurePolished()
    line = " ".join(text.split())
    return widget.fontMetrics().elidedText(line, Qt.TextElideMode.ElideMiddle, width)


def set_elided(widget: QLabel, text: str, width: int) -> None:
    """Show `text` elided to `width`, with the full text as a tooltip if it was cut."""
    widget.setText(elided(widget, text, width))
    widget.setToolTip(f"<p>{escape(text)}</p>" if widget.text() != text else "")


def set_wrapped(widget: QLabel, text: str, width: int) -> None:
    """Show `text` in a label that wraps, with any word wider than `width` cut in its middle."""
    # Chinese and Japanese can break between any two characters, so they make no long words.
    word = r"[^\s\u2e80-\ud7ff\uff00-\uffef]{20,}"
    widget.setText(re.sub(word, lambda found: elided(widget, found[0], width), text))
    whole = f"<p style='white-space: pre-wrap'>{escape(text)}</p>"
    widget.setToolTip(whole if widget.text() != text else "")


def wrap_lines(text: str, font: QFont, width: float) -> list[tuple[str, float]]:
    """Break text between words, or within one that is too long. Return each line and its width."""
    layout, option, lines = QTextLayout(text, font), QTextOption(), []
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    # Qt counts in UTF-16.
    units = layout.text().encode("utf-16-le", "replace")
    while text and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        piece = units[2 * line.textStart() :][: 2 * line.textLength()]
        lines.append((piece.decode("utf-16-le", "replace").strip(), line.naturalTextWidth()))
    layout.endLayout()
    return lines


def set_whole(widget: QLabel, text: str, width: int) -> None:
    """Show `text` in as many lines of `width` as it needs. No name has over 300 letters."""
    widget.ensurePolished()
    lines = wrap_lines(" ".join(text[:300].split()) + "…" * (len(text) > 300), widget.font(), width)
    widget.setText("\n".join(line for line, _ in lines))


def set_choices(box: QComboBox, titles: Mapping[Any, str], current: object = None) -> None:
    """List `titles`, each with its key as data, and select the key `current`."""
    if [(box.itemData(i), box.itemText(i)) for i in range(box.count())] != list(titles.items()):
        box.clear()
        for key, title in titles.items():
            box.addItem(title, key)
    if current is not None:
        box.setCurrentIndex(box.findData(current))


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def dot(colour: QColor) -> QPixmap:
    """Draw the swatch of a legend."""
    pixmap = QPixmap(20, 20)
    pixmap.fill(Qt.GlobalColor.transparent)
    with smooth_painter(pixmap) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawEllipse(pixmap.rect())
    pixmap.setDevicePixelRatio(2)
    return pixmap


def dot_icon(colour: QColor) -> QIcon:
    """Return a swatch that keeps its colour in a selected row, where Qt would tint it."""
    icon = QIcon(swatch := dot(colour))
    icon.addPixmap(swatch, QIcon.Mode.Selected)
    return icon


def _box(
    direction: QBoxLayout.Direction,
    *items: QWidget | QLayout | int | None,
    spacing: int = 8,
    margins: tuple[int, int] = (0, 0),
    stretch: Sequence[int] = (),
) -> QBoxLayout:
    """Lay items out in a line. A number is a gap, and `STRETCH` takes the room that is left.

    `stretch` gives the stretch factors of the first items.
    """
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins, *margins)
    for item in items:
        match item:
            case QWidget():
                layout.addWidget(item)
            case QLayout():
                layout.addLayout(item)
            case int():
                layout.addSpacing(item)
            case None:
                layout.addStretch(1)
    for index, factor in enumerate(stretch):
        layout.setStretch(index, factor)
    return layout


row = partial(_box, QBoxLayout.Direction.LeftToRight)
column = partial(_box, QBoxLayout.Direction.TopToBottom)


class Figure(QWidget):
    """A value above its caption."""

    def __init__(self, caption: str = "") -> None:
        super().__init__()
        self.value, self.caption = label(role="figure"), label(caption, "muted")
        self.setLayout(column(self.value, self.caption, spacing=0))
