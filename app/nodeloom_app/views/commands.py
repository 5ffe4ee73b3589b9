"""Every command, written once; menus, shortcuts and buttons are made from the list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QSize
from PySide6.QtGui import QAction, QColor, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QPushButton

from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import push_button


@dataclass(frozen=True)
class Command:
    id: str
    menu: str
    title: str
    call: Callable[[], object]
    shortcut: str = ""
    icon: str = ""
    enabled: Callable[[], object] = lambda: True


class Commands(QObject):
    """Fills the window's menu bar, and makes buttons that follow their commands."""

    def __init__(self, window: QMainWindow, theme: Theme, commands: Iterable[Command]) -> None:
        super().__init__(window)
        self._theme = theme
        self._window = window
        self._commands: dict[str, Command] = {}
        self._buttons: list[tuple[Command, QPushButton]] = []
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self.add(commands)
        theme.changed.connect(self._draw_icons)

    def add(self, commands: Iterable[Command]) -> None:
        """Add to the list; a panel brings its own commands."""
        menus = self.menus
        for command in commands:
            self._commands[command.id] = command
            if command.menu not in menus:
                menus[command.menu] = self._window.menuBar().addMenu(f"&{command.menu}")
            action = self.actions[command.id] = menus[command.menu].addAction(command.title)
            action.setShortcut(QKeySequence(command.shortcut))
            action.triggered.connect(partial(_call, command))

    def button(self, command_id: str, role: str = "", text: str | None = None) -> QPushButton:
        """Make a button; `role` picks its look in the style sheet."""
        command, action = self._commands[command_id], self.actions[command_id]
        button = push_button(role, command.title)
        if role != "icon":
            button.setText(f" {text or command.title}" if command.icon else text or command.title)
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        button.setToolTip(f"{command.title} ({keys})" if keys else command.title * (role == "icon"))
        button.setIconSize(QSize(17, 17))
        button.clicked.connect(action.trigger)
        action.enabledChanged.connect(button.setEnabled)
        self._buttons.append((command, button))
        self._draw_icon(command, button)
        return button

    def refresh(self) -> None:
        for command in self._commands.values():
            self.actions[command.id].setEnabled(bool(command.enabled()))

    def _draw_icons(self) -> None:
        for command, button in self._buttons:
            self._draw_icon(command, button)

    def _draw_icon(self, command: Command, button: QPushButton) -> None:
        if command.icon:
            on_accent = button.property("role") == "primary"
            button.setIcon(self._theme.icon(command.icon, QColor("white") if on_accent else None))


def _call(command: Command, _checked: bool = False) -> None:
    command.call()
