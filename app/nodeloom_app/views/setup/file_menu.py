"""The File menu: the commands that ask for a file, and the list of recent ones."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path

from PySide6.QtWidgets import QWidget

from nodeloom_app.state.document import Source
from nodeloom_app.state.session import Session
from nodeloom_app.views.common.commands import LAST, Command, Commands
from nodeloom_app.views.common.dialogs import (
    Mode,
    ask_about_unsaved,
    ask_to_export,
    ask_to_open,
    ask_to_save,
)
from nodeloom_app.views.runs.run_list import ask_to_export_curves
from nodeloom_resources.examples import EXAMPLES


class FileMenu:
    def __init__(self, window: QWidget, session: Session, commands: Commands) -> None:
        self._window, self._session, self._workspace = window, session, session.workspace
        commands.add(self._commands())
        self.recent = commands.menu("File/Open recent")
        self.recent.setToolTipsVisible(True)
        self.recent.aboutToShow.connect(self._list_recent)
        session.discard_requested.connect(self._ask_to_discard)
        self._workspace.saver.save_as_requested.connect(self._save_as)
        self._workspace.saver.reopen_requested.connect(lambda path: session.open(Source((path,))))

    def _commands(self) -> list[Command]:
        session, workspace, loader = self._session, self._workspace, self._workspace.loader

        def ask(title: str, mode: Mode, then: Callable[[list[Path]], None]) -> Callable[[], None]:
            return lambda: ask_to_open(self._window, title, workspace.default_folder(), mode, then)

        def is_not_reading() -> bool:
            return not (loader.preview or loader.reading)

        def can_choose_columns() -> object:
            return workspace.is_idle and workspace.document and workspace.document.preview

        files = ask("Open a network or a project", Mode.ExistingFiles, session.open_files)
        folder = ask("Open a folder as one network", Mode.Directory, session.open_files)
        labels = ask("Add labels", Mode.ExistingFile, lambda paths: session.add_labels(paths[0]))
        nodes = ask("Add the nodes in more edges", Mode.ExistingFiles, session.add_nodes)
        vectors = ask("Import vectors as runs", Mode.ExistingFiles, session.import_vectors)
        # fmt: off
        return [
            Command("open", "File", "Open…", files, "Ctrl+O", "open"),
            Command("folder", "File", "Open folder…", folder, "Ctrl+Shift+O"),
            *(Command(example.title, "File/Open example", example.title,
                      partial(session.open_example, example)) for example in EXAMPLES),
            Command("labels", "File", "Add labels…", labels, "Ctrl+L", "",
                    lambda: workspace.shows_network() and is_not_reading(), "add"),
            Command("nodes", "File", "Add new nodes…", nodes, "Ctrl+N", "",
                    lambda: workspace.can_export, "add"),
            Command("import", "File", "Import vectors…", vectors, "", "", is_not_reading, "add"),
            Command("columns", "File", "Choose columns…", session.choose_columns, "Ctrl+I", "",
                    can_choose_columns, "add"),
            Command("save", "File", "Save project", self._save, "Ctrl+S", "save",
                    lambda: workspace.is_idle, "save"),
            Command("save as", "File", "Save project as…", self._save_as, "Ctrl+Shift+S", "",
                    lambda: workspace.is_idle, "save"),
            Command("export", "File", "Export vectors…", self._export, "Ctrl+E", "export",
                    lambda: workspace.can_export, "export"),
            Command("curves", "File", "Export loss curves…",
                    partial(ask_to_export_curves, self._window, workspace), "", "export",
                    lambda: workspace.run_list.plotted and not workspace.task.title, "export"),
            Command("export selection", "Selection", "Export the selection…",
                    partial(self._export, only_selected=True), "Ctrl+Shift+E", "",
                    lambda: workspace.can_export and len(workspace.selection.nodes), "use"),
            Command("recover", "File", "Recover unsaved work…", workspace.recovery.search, "", "",
                    lambda: workspace.recovery.found, "recover"),
            Command("quit", "File", "Quit", self._window.close, "Ctrl+Q", group=LAST),
        ]
        # fmt: on

    def _list_recent(self) -> None:
        self.recent.clear()
        sources = self._workspace.recent.sources()
        for source in sources:
            action = self.recent.addAction(source.title.replace("&", "&&"))
            action.setToolTip(source_tooltip(source))
            action.triggered.connect(lambda _=False, source=source: self._session.open(source))
        self.recent.addSeparator()
        clear = self.recent.addAction("Clear this list", self._workspace.recent.clear)
        clear.setEnabled(bool(sources))

    def _ask_to_discard(self, purpose: str, then: Callable[[], None]) -> None:
        ask_about_unsaved(self._window, purpose, partial(self._save, then), then)

    def _save(self, then: Callable[[], None] | None = None) -> None:
        if path := self._workspace.saver.path:
            self._session.operations.save(path, then)
        else:
            self._save_as(then)

    def _save_as(self, then: Callable[[], None] | None = None) -> None:
        save = partial(self._session.operations.save, then=then)
        ask_to_save(self._window, self._workspace.default_path(), save)

    def _export(self, only_selected: bool = False) -> None:
        if result := self._workspace.trainer.result:
            stem = self._workspace.default_path(f"-{result.model}" + "-selection" * only_selected)
            export = partial(self._session.operations.export, only_selected=only_selected)
            ask_to_export(self._window, stem, export)


def source_tooltip(source: Source) -> str:
    lines = [escape(str(path)) for path in (*source.paths[:8], source.labels) if path]
    return f"<p style='white-space: pre'>{'<br>'.join(lines)}</p>"
