"""The way between the whole network and a part of it, above the map."""

from PySide6.QtCore import Qt

from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.lists import one_line, tooltip
from nodeloom_app.views.common.widgets import Panel, label, push_button, row, set_flag

_TITLE_WIDTH = 210


class Breadcrumb(Panel):
    """Hidden unless the map shows a part, or marks one."""

    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__("breadcrumb")
        self._workspace, parts = workspace, workspace.parts

        def is_in_part() -> bool:
            return workspace.is_idle and parts.shown is not None

        def is_marking() -> bool:
            return parts.shown is None and parts.marked is not None

        # fmt: off
        commands.add([
            Command("whole", "Run", "Back to the whole network", parts.show_whole, "Alt+Up", "",
                    is_in_part, "parts"),
            Command("unmark", "Map", "Stop marking the part", parts.unmark, "", "close",
                    is_marking, "look"),
        ])
        # fmt: on
        self.whole = commands.button("whole", "link", "Whole network")
        self.part = push_button("link", "Show the part")
        self.part.clicked.connect(parts.show_marked)
        self._unmark = commands.button("unmark", "icon")
        self._unmark.setFixedSize(22, 22)
        items = self.whole, label("›", "muted"), self.part, self._unmark
        self.setLayout(row(*items, spacing=7, margins=(11, 0)))
        self.setFixedHeight(30)
        self.hide()
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        shown = self._workspace.parts.shown
        part = shown or self._workspace.parts.marked
        self.setVisible(part is not None)
        if part:
            name, metrics = one_line(self._workspace.parts.name), self.part.fontMetrics()
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _TITLE_WIDTH)
            self.part.setText(text.replace("&", "&&"))
            self.part.setToolTip(
                tooltip(f"{part.title}\n{part.n_nodes:,} nodes, {part.n_edges:,} links")
            )
            self.part.setEnabled(not shown and self._workspace.is_idle)
            self._unmark.setVisible(not shown)
            set_flag(self.part, "here", bool(shown))
            set_flag(self.whole, "here", not shown)
