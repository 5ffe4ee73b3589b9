"""Painting into a PNG, SVG or PDF file, with or without a display."""

import re
import sys
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRect, QRectF, QSize
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from nodeloom.errors import ExportError
from nodeloom.exporters.overwriting import check_destination
from nodeloom.utils.atomic import atomic_write
from nodeloom_app.views.common.theme import use_app_font

Paint = Callable[[QPainter], None]
# Browsers take a pixel for this fraction of an inch.
_DPI = 96


def ensure_application() -> None:
    """Create a `QApplication` if there is none, since painting text needs one."""
    if QApplication.instance() is None:
        # Only Linux can lack a display, and elsewhere Qt's offscreen platform finds no fonts.
        QApplication(["nodeloom", *["-platform", "offscreen"] * (sys.platform == "linux")])
        use_app_font()


def write_picture(
    path: Path,
    size: QSize,
    paint: Paint,
    scale: float = 2,
    title: str = "",
    backdrop: QImage | None = None,
    top: int = 0,
) -> None:
    """Write what `paint` draws on an area of `size`. A PNG has `scale` pixels per unit.

    A `backdrop` has the same scale, and is drawn first, at the left and `top` units down.
    """
    inputs = size, paint, scale, backdrop, top
    writer = {".svg": _svg, ".pdf": _pdf}.get(path.suffix.lower())
    content = writer(*inputs, title) if writer else _encoded(painted_image(*inputs))
    # Checked again, since a file may have appeared while the picture was painted.
    check_destination(path, [])
    with atomic_write(path) as file:
        file.write(content)


def painted_image(
    size: QSize, paint: Paint, scale: float, backdrop: QImage | None, top: int
) -> QImage:
    """Return the pixels that `write_picture` would write to a PNG."""
    image = QImage(size * scale, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    with QPainter(image) as painter:
        _paint_backdrop(painter, backdrop, scale, top)
        paint(painter)
    return image


def _pdf(
    size: QSize, paint: Paint, scale: float, backdrop: QImage | None, top: int, title: str
) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer, exactly = QPdfWriter(buffer), QPageSize.SizeMatchPolicy.ExactMatch
    writer.setResolution(_DPI)
    writer.setPageSize(QPageSize(size.toSizeF() / _DPI, QPageSize.Unit.Inch, "", exactly))
    writer.setPageMargins(QMarginsF())
    writer.setTitle(title)
    writer.setCreator("Nodeloom")
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        _paint_backdrop(painter, backdrop, scale, top)
        paint(painter)
    return bytes(buffer.data().data())


def _paint_backdrop(painter: QPainter, backdrop: QImage | None, scale: float, top: int) -> None:
    if backdrop is not None:
        painter.drawImage(QRectF(QPointF(0, top), backdrop.size().toSizeF() / scale), backdrop)


def _svg(
    size: QSize, paint: Paint, scale: float, backdrop: QImage | None, top: int, title: str
) -> bytes:
    buffer, generator = QBuffer(), QSvgGenerator()
    generator.setOutputDevice(buffer)
    # Qt writes the size in millimetres. Browsers convert them back to these pixels.
    generator.setResolution(_DPI)
    generator.setSize(size)
    generator.setViewBox(QRect(0, 0, size.width(), size.height()))
    generator.setTitle(title)
    generator.setDescription("Made with Nodeloom")
    with QPainter(generator) as painter:
        paint(painter)
    # A browser that lacks our fonts would otherwise fall back on one with serifs.
    text = re.sub(rb'(font-family="[^"]*)', rb"\1,sans-serif", buffer.data().data())
    if backdrop is None:
        return text
    # Qt would embed the image itself, but hold the GIL for as long as it compresses it.
    element = b'<image y="%d" width="%g" height="%g" xlink:href="data:image/png;base64,%s"/>'
    parts = top, backdrop.width() / scale, backdrop.height() / scale, b64encode(_encoded(backdrop))
    return text.replace(b"</defs>", b"</defs>\n" + element % parts, 1)


def _encoded(image: QImage) -> bytes:
    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise ExportError("The picture is too large for the memory. Choose a smaller size.")
    return bytes(buffer.data().data())
