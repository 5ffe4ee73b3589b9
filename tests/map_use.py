"""Helpers that operate the map as a user would, and read what it shows."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEY = Qt.KeyboardModifier.NoModifier


def drawn(user):
    """Wait for the final map to come to rest, and return its `Scatter`."""
    view, mapper = user.window.map.view, user.workspace.mapper
    mapper.skip_replay()
    user.wait(lambda: mapper.is_settled and user.workspace.diagnostics.trust and view.is_settled)
    return view.renderer.rendered.raster.scatter


def pixel_of(user, node):
    drawn(user)
    return QPointF(*user.window.map.view.locate(np.array([node]))[0].tolist())


def send(user, kind, at, button=NO_BUTTON, held=NO_BUTTON, keys=NO_KEY):
    QApplication.sendEvent(user.window.map.view, QMouseEvent(kind, at, at, button, held, keys))


def hover(user, at):
    send(user, QEvent.Type.MouseMove, at)


def drag(user, *path, keys=NO_KEY):
    send(user, QEvent.Type.MouseButtonPress, path[0], LEFT, LEFT, keys)
    for at in path[1:]:
        send(user, QEvent.Type.MouseMove, at, NO_BUTTON, LEFT, keys)
    send(user, QEvent.Type.MouseButtonRelease, path[-1], LEFT, NO_BUTTON, keys)


def click(user, at, keys=NO_KEY):
    drag(user, at, keys=keys)


def legend_of(user):
    # A measure is computed first, and the map is styled after that.
    user.wait(lambda: not (user.workspace.columns.status or user.window.map.styler.is_busy))
    return {line.title: line.n_nodes for line in user.window.map.legend.rows.lines if line.aspect}


def click_legend(user, at, keys=NO_KEY):
    drawn(user)
    rows = user.window.map.legend.rows
    user.qtbot.mouseClick(rows.viewport(), LEFT, keys, rows.visualItemRect(rows.item(at)).center())


def export_map(user, path):
    """Save a figure with the choices in its dialog, which may be open already."""
    if not user.window.map.figure.isVisible():
        user.click("Export the map…")
    user.click("Save…")
    user.choose_file(path)
    user.wait(lambda: path.name in user.notice)


def is_in_view(user, nodes):
    """Whether the nodes are all on the map, and clear of its legend."""
    drawn(user)
    view, legend = user.window.map.view, user.window.map.legend
    points = [QPointF(*pixel).toPoint() for pixel in view.locate(np.array(nodes)).tolist()]
    return all(view.rect().contains(at) and not legend.geometry().contains(at) for at in points)
