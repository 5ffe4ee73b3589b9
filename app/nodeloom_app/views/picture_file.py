"""Painting into a PNG or an SVG file, with or without a display."""

import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QRect, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from nodeloom.errors import ExportError
from nodeloom.exporters.atomic import replacing
from nodeloom_app.views.theme import use_own_font

SUFFIXES = ".png", ".svg"


def ensure_application() -> None:
    """Start Qt for its fonts, unless it is running."""
    if QApplication.instance() is None:
        # Only Linux can lack a display, and elsewhere Qt's offscreen platform finds no fonts.
        QApplication(["nodeloom", *["-platform", "offscreen"] * (sys.platform == "linux")])
        use_own_font()


def write_picture(
    path: Path, size: QSize, paint: Callable[[QPainter], None], scale: float = 2, title: str = ""
) -> None:
    """Write what `paint` draws on an area of `size`. A PNG has `scale` pixels to each of those."""
    buffer = QBuffer()
    if path.suffix.lower() == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        # At this resolution, Qt writes the size in the millimetres that browsers take for pixels.
        drawing.setResolution(96)
        drawing.setSize(size)
        drawing.setViewBox(QRect(0, 0, size.width(), size.height()))
        drawing.setTitle(title)
        drawing.setDescription("Made with Nodeloom")
        with QPainter(drawing) as painter:
            paint(painter)
    else:
        image = QImage(size * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        with QPainter(image) as painter:
            paint(painter)
        if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
            raise ExportError(f"{path.name} is too large for the memory. Choose a smaller size.")
    with replacing(path) as file:
        file.write(buffer.data().data())
