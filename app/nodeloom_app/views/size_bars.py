"""How many hyperedges have each size, as small bars."""

from collections import Counter

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

_MOST_BARS, _BARS_HEIGHT, _TEXT_HEIGHT = 10, 26, 15


class SizeBars(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bars: dict[str, int] = {}
        self.setFixedHeight(_BARS_HEIGHT + _TEXT_HEIGHT)
        self.setAccessibleName("Hyperedges by size")

    def show_sizes(self, sizes: dict[int, int]) -> None:
        self.bars = binned(sizes)
        self.setToolTip("\n".join(f"Size {name}: {n:,}" for name, n in self.bars.items()))
        self.setVisible(len(sizes) > 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        width, font = min(self.width() / max(len(self.bars), 1), 44), self.font()
        font.setPixelSize(10)
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.setPen(self.palette().placeholderText().color())
            for at, (name, n) in enumerate(self.bars.items()):
                height = max(_BARS_HEIGHT * n // max(self.bars.values()), n > 0)
                bar = QRectF(at * width, _BARS_HEIGHT - height, width - 3, height)
                painter.fillRect(bar, self.palette().highlight())
                below = QRectF(at * width - 8, _BARS_HEIGHT, width + 13, _TEXT_HEIGHT)
                painter.drawText(below, Qt.AlignmentFlag.AlignCenter, name)


def binned(sizes: dict[int, int]) -> dict[str, int]:
    """Give each size a bar, or if they are many, each doubling of the size.

    >>> binned({2: 5, 4: 1}), binned({2: 5, 3: 1, 12: 2})
    ({'2': 5, '3': 0, '4': 1}, {'2+': 6, '4+': 0, '8+': 2})
    """
    least, most = min(sizes, default=1), max(sizes, default=0)
    if most - least < _MOST_BARS:
        return {str(size): sizes.get(size, 0) for size in range(least, most + 1)}
    first, counts = least.bit_length() - 1, Counter[int]()
    for size, n in sizes.items():
        counts[min(size.bit_length() - 1, first + _MOST_BARS - 2)] += n
    return {f"{1 << power}+": counts[power] for power in range(first, max(counts) + 1)}
