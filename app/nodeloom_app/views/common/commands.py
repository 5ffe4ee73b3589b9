"""The command registry, from which the menus, shortcuts, buttons and command palette are built."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QAction, QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QMainWindow, QMenu, QPushButton, QWidget

from nodeloom_app.views.common.lists import TextPairList
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import Panel, column, label, named, push_button

_MENUS = ("File", "Edit", "Selection", "Run", "Map", "View")
# The group that ends its menu, whatever is added later.
LAST = "last"
_PALETTE_WIDTH = 520


@dataclass(frozen=True)
class Command:
    """`menu` may be a path such as "File/Export". Separators divide the `group`s of a menu.

    Any text from `reason()` disables the command, and is shown as its tooltip.
    """

    id: str
    menu: str
    title: str
    call: Callable[[], object]
    shortcut: str = ""
    icon: str = ""
    enabled: Callable[[], object] = lambda: True
    group: str = ""
    checked: Callable[[], object] | None = None
    reason: Callable[[], str] = str


class Commands(QObject):
    """Fills the window's menu bar, and makes buttons that follow their commands."""

    def __init__(self, window: QMainWindow, theme: Theme) -> None:
        super().__init__(window)
        self._theme = theme
        self._commands: dict[str, Command] = {}
        self._groups: dict[str, dict[str, list[QAction]]] = {}
        self.actions: dict[str, QAction] = {}
        self.menus = {name: window.menuBar().addMenu(f"&{name}") for name in _MENUS}

    def __iter__(self) -> Iterator[Command]:
        return iter(self._commands.values())

    def add(self, commands: Iterable[Command]) -> None:
        """Register commands. Each panel adds those that concern it."""
        for command in commands:
            assert command.id not in self._commands, f"Two commands have the id {command.id}."
            self._commands[command.id] = command
            action = self.actions[command.id] = QAction(command.title, self)
            action.setShortcut(QKeySequence(command.shortcut))
            if command.shortcut == "Esc":
                # Notices and fields get Escape first. The window forwards it if none takes it.
                action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.setCheckable(command.checked is not None)
            action.triggered.connect(partial(self._call, command))
            self.menu(command.menu, command.group)
            self._place(action, command.menu, command.group)

    def menu(self, path: str, group: str = "") -> QMenu:
        """Return a menu. A new submenu joins this `group` of the menu above it."""
        if path not in self.menus:
            above, _, title = path.rpartition("/")
            self.menus[path] = QMenu(title, self.menus[above])
            self._place(self.menus[path].menuAction(), above, group)
        return self.menus[path]

    def keys(self, command_id: str) -> str:
        """Return a command's shortcut, in this platform's notation."""
        return self.actions[command_id].shortcut().toString(QKeySequence.SequenceFormat.NativeText)

    def button(self, command_id: str, role: str = "", text: str | None = None) -> QPushButton:
        """Make a button; `role` picks its look in the style sheet."""
        command, action = self._commands[command_id], self.actions[command_id]
        button, keys = push_button(role, command.title), self.keys(command_id)
        tooltip = f"{command.title} ({keys})" if keys else command.title * (role == "icon")
        if role != "icon":
            button.setText(f" {text or command.title}" if command.icon else text or command.title)
        button.setIconSize(QSize(17, 17))
        button.setCheckable(action.isCheckable())
        button.clicked.connect(action.trigger)

        def follow_action() -> None:
            button.setEnabled(action.isEnabled())
            button.setChecked(action.isChecked())
            button.setToolTip(action.statusTip() or tooltip)

        def draw_icon() -> None:
            colour = QColor("white") if role == "primary" else None
            button.setIcon(self._theme.icon(command.icon, colour))

        action.changed.connect(follow_action)
        follow_action()
        if command.icon:
            self._theme.changed.connect(draw_icon)
            draw_icon()
        return button

    def refresh(self) -> None:
        for command in self:
            action, reason = self.actions[command.id], command.reason()
            action.setEnabled(bool(command.enabled()) and not reason)
            if command.checked:
                action.setChecked(bool(command.checked()))
            if reason != action.statusTip():
                action.setStatusTip(reason)
                action.setToolTip(reason)
                self.menus[command.menu].setToolTipsVisible(True)

    def _place(self, action: QAction, path: str, group: str) -> None:
        menu, groups = self.menus[path], self._groups.setdefault(path, {})
        if group not in groups:
            # Each group starts with a separator. Qt draws none at the top of a menu.
            separator = QAction(self)
            separator.setSeparator(True)
            groups[group] = [separator]
        groups[group].append(action)
        for name in sorted(groups, key=LAST.__eq__):
            # An action that is in the menu already moves to its end.
            menu.addActions(groups[name])

    def _call(self, command: Command, _checked: bool = False) -> None:
        command.call()
        if command.checked:
            self.refresh()


class Palette(Panel):
    """The command palette: it lists the enabled commands that match what is typed."""

    def __init__(self, window: QWidget, commands: Commands) -> None:
        super().__init__("palette", window)
        # A popup closes at Escape or a click outside it, and gives the keyboard's focus back.
        self.setWindowFlags(Qt.WindowType.Popup)
        self._window, self._commands = window, commands
        self._listed: list[Command] = []
        self.field = named(QLineEdit(placeholderText="Type a command"), "Command")
        self.list = TextPairList("Commands", max_rows=12)
        self._none = label("No command that applies now has those words", "muted")
        self.setLayout(column(self.field, self.list, self._none, margins=(10, 10)))
        self.setFixedWidth(_PALETTE_WIDTH)
        self.field.textEdited.connect(self._filter)
        self.field.returnPressed.connect(lambda: self._run(self.list.currentIndex().row()))
        self.field.installEventFilter(self)
        self.list.chosen.connect(self._run)
        command = Command("palette", "View", "Find a command…", self.ask, "Ctrl+K", group=LAST)
        commands.add([command])

    def ask(self) -> None:
        self.field.clear()
        self._filter("")
        left = self._window.rect().center().x() - _PALETTE_WIDTH // 2
        self.move(self._window.mapToGlobal(QPoint(left, 84)))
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
            position = menus.index(command.menu), menu.actions().index(commands.actions[command.id])
            return not title.startswith(" ".join(typed)), not in_title, *position

        found = [
            command
            for command in commands
            if command.id != "palette"
            and commands.actions[command.id].isEnabled()
            and all(word in _full_title(command).casefold() for word in typed)
        ]
        self._listed = sorted(found, key=rank)
        rows = [(_full_title(item), commands.keys(item.id), item.title) for item in self._listed]
        self.list.show_rows(rows)
        self.list.selectRow(0)
        self._none.setVisible(not found)
        self.adjustSize()

    def _run(self, row: int) -> None:
        if 0 <= row < len(self._listed):
            self.hide()
            self._commands.actions[self._listed[row].id].trigger()


def _full_title(command: Command) -> str:
    return f"{command.menu.rpartition('/')[2]}: {command.title}"
