"""The command palette: every command that applies now, found by typing."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from nodeloom_app.views.commands import LAST, Command, Commands
from nodeloom_app.views.rows import Facts
from nodeloom_app.views.widgets import Panel, column, label

_WIDTH = 520


class Palette(Panel):
    def __init__(self, window: QWidget, commands: Commands) -> None:
        super().__init__("palette", window)
        # A popup closes at Escape or a click outside it, and gives the keyboard's focus back.
        self.setWindowFlags(Qt.WindowType.Popup)
        self._window, self._commands = window, commands
        self._listed: list[Command] = []
        self.field, self.list = QLineEdit(), Facts("Commands", most=12)
        self.field.setAccessibleName("Command")
        self.field.setPlaceholderText("Type a command")
        self._none = label("No command that applies now has those words", "muted")
        self.setLayout(column(self.field, self.list, self._none, margins=(10, 10)))
        self.setFixedWidth(_WIDTH)
        self.field.textEdited.connect(self._filter)
        self.field.returnPressed.connect(lambda: self._run(self.list.currentIndex().row()))
        self.field.installEventFilter(self)
        self.list.chosen.connect(self._run)
        commands.add(
            [Command("palette", "View", "Find a command…", self.ask, "Ctrl+K", group=LAST)]
        )

    def ask(self) -> None:
        self.field.clear()
        self._filter("")
        top = self._window.rect().center()
        top.setX(top.x() - _WIDTH // 2)
        top.setY(84)
        self.move(self._window.mapToGlobal(top))
        self.show()
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        steps = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if step := pressed and steps.get(event.key()):  # type: ignore[attr-defined]
            self.list.step(step)
        return bool(step)

    def _filter(self, text: str) -> None:
        commands, typed = self._commands, text.casefold().split()
        menus = list(commands.menus)

        def rank(command: Command) -> tuple[bool, bool, int, int]:
            title, menu = command.title.casefold(), commands.menus[command.menu]
            in_title = all(word in title for word in typed)
            place = menus.index(command.menu), menu.actions().index(commands.actions[command.id])
            return not title.startswith(" ".join(typed)), not in_title, *place

        found = [
            each
            for each in commands
            if each.id != "palette"
            and commands.actions[each.id].isEnabled()
            and all(word in _path(each).casefold() for word in typed)
        ]
        self._listed = sorted(found, key=rank)
        self.list.show_facts([(_path(c), commands.keys(c.id), c.title) for c in self._listed])
        self.list.selectRow(0)
        self._none.setVisible(not found)
        self.adjustSize()

    def _run(self, row: int) -> None:
        if 0 <= row < len(self._listed):
            self.hide()
            self._commands.actions[self._listed[row].id].trigger()


def _path(command: Command) -> str:
    return f"{command.menu.rpartition('/')[2]}: {command.title}"
