"""The map page: the current run's map, with tools, legend and caption in its corners."""

from dataclasses import replace
from functools import partial
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from nodeloom.drawing.scatter import SEPARATOR, caption_parts
from nodeloom.drawing.style import Palette
from nodeloom.drawing.viewport import Viewport
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.project.project import Project
from nodeloom.runs.record import SavedView
from nodeloom_app.state.map.controller import FRAME_SECONDS, UmapState
from nodeloom_app.state.map.style import StyleController
from nodeloom_app.state.periods import TRAVEL_SECONDS
from nodeloom_app.state.runs.trainer import Phase
from nodeloom_app.state.workspace import Workspace
from nodeloom_app.views.common.commands import Command, Commands
from nodeloom_app.views.common.theme import Theme
from nodeloom_app.views.common.widgets import STRETCH, Panel, column, label, push_button, row
from nodeloom_app.views.map.breadcrumb import Breadcrumb
from nodeloom_app.views.map.controls import SettingsPopup, SpaceBox, StylePopup
from nodeloom_app.views.map.figure_dialog import FigureDialog
from nodeloom_app.views.map.legend import Legend
from nodeloom_app.views.map.view import ZOOM_STEP, MapView

_TOO_FEW_NODES = {0: "This network has no nodes", 1: "This network has only one node"}
_UMAP_NOTES = {
    UmapState.LOADING: "UMAP is loading, for a minute on a first start",
    UmapState.FAILED: "UMAP has stopped working; choose it again to restart it",
}
_MIN_WIDTH_FOR_LEGEND = 480
_SAVED_OPTIONS = "colour", "size", "legend", "names", "edges"
_TOOLS = {
    "pan": ("Pan and click", "Ctrl+Shift+H"),
    "lasso": ("Select with a lasso", "Ctrl+Shift+L"),
    "box": ("Select with a box", "Ctrl+Shift+B"),
}


class MapPanel(Panel):
    def __init__(self, workspace: Workspace, commands: Commands, theme: Theme) -> None:
        super().__init__("stage")
        self._workspace, self._commands = workspace, commands
        self.styler = StyleController(
            workspace,
            Palette.of(theme.values),
            trainer=workspace.trainer,
            selection=workspace.selection,
            columns=workspace.columns,
            spaces=workspace.spaces,
            inspector=workspace.inspector,
            links=workspace.recommender,
            hyperedges=workspace.hyperedges,
            highlight=workspace.highlight,
            parts=workspace.parts,
            filters=workspace.filters,
        )
        self.styler.notified.connect(workspace.notified)
        workspace.changed.connect(self._update_style)
        workspace.saver.about_to_save.connect(self._store_view)
        workspace.opened.connect(self._restore_view)
        workspace.trainer.won.connect(self._show_answer)
        workspace.parts.moved.connect(self._follow_part)
        # What identifies the shown part, and the part in view, as `_follow_part` last saw them.
        self._followed: tuple[object, Part | None] = None, None
        self.view, self.legend = MapView(workspace, self.styler, theme), Legend(self.styler, theme)
        self.style_popup = StylePopup(self, self.styler)
        self.figure = FigureDialog(self, self.view)
        self.settings = SettingsPopup(self, workspace.mapper)
        self.space, self.caption = SpaceBox(workspace.spaces), label("", "muted")
        self._placeholder = label(role="lead", wrap=True)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._placeholder.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        commands.add(self._list_commands())
        self.method = commands.button("projection", "quiet")
        self.trust = push_button("quiet", "Colour by trust")
        self.trust.clicked.connect(self._toggle_trust)
        names = *_TOOLS, "fit", "look", "export map"
        self._buttons = {name: commands.button(name, "icon") for name in names}
        buttons = list(self._buttons.values())
        tools = row(*buttons[:3], 8, *buttons[3:], spacing=1, margins=(3, 3))
        self._tools = Panel("tools", layout=tools)

        # The caption takes the room that is left, or a long one would widen the window.
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.measuring = label("", "muted")
        workspace.columns.progressed.connect(
            lambda: self.measuring.setText(workspace.columns.status)
        )
        ends = self.measuring, self.space, self.trust
        bottom = row(self.method, self.caption, *ends, spacing=4, stretch=[0, 1])
        self.breadcrumb = Breadcrumb(workspace, commands)
        corner = column(
            row(self._tools, STRETCH), row(self.breadcrumb, STRETCH), STRETCH, spacing=6
        )
        top = row(
            corner,
            STRETCH,
            column(self.legend, STRETCH),
        )
        self.view.setLayout(column(top, bottom, spacing=4, margins=(12, 10)))
        self._placeholder.setParent(self.view)
        self.setLayout(column(self.view))
        controls = self._tools, self.breadcrumb, self.legend, self.method, self.space, self.trust
        self.view.overlays = [*controls, self.caption]
        self.view.covered_width = lambda: self.legend.width() if self.legend.rows.isVisible() else 0
        for control in controls:
            control.setCursor(Qt.CursorShape.ArrowCursor)
        # Otherwise a click on a card's margin would reach the map beneath it.
        for card in (self._tools, self.breadcrumb, self.legend):
            card.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

        theme.changed.connect(lambda: self.styler.set_palette(Palette.of(theme.values)))
        for signal in (workspace.changed, workspace.mapper.changed, workspace.diagnostics.changed):
            signal.connect(self._refresh)
        self.view.scatter_changed.connect(self._update_controls)
        self.view.renderer.drawn.connect(
            lambda: self._placeholder.setVisible(self._is_filtered_out)
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._placeholder.resize(event.size())
        self.legend.fold(self.width() < _MIN_WIDTH_FOR_LEGEND)
        self._update_controls()

    def _list_commands(self) -> list[Command]:
        workspace, styler, view = self._workspace, self.styler, self.view

        def has_map() -> bool:
            return bool(workspace.shows_map() and view.renderer.scatter)

        def on_map_page() -> bool:
            return has_map() and workspace.stage == "map"

        def is_chosen(tool: str) -> bool:
            return styler.options.tool == tool

        def visible_view() -> MapView:
            """Return this map, or on the Compare page the first of its two."""
            views = self.window().findChildren(MapView)
            return next((widget for widget in views if widget.isVisible()), view)

        def choose_colour() -> None:
            self.legend.colour_by.setFocus()
            self.legend.colour_by.showPopup()

        # fmt: off
        return [
            *(Command(tool, "Map", title, partial(styler.choose, tool=tool), keys, tool, has_map,
                      "tools", partial(is_chosen, tool)) for tool, (title, keys) in _TOOLS.items()),
            Command("zoom in", "Map", "Zoom in", lambda: visible_view().zoom(ZOOM_STEP), "Ctrl+=",
                    "", has_map, "view"),
            Command("zoom out", "Map", "Zoom out", lambda: visible_view().zoom(1 / ZOOM_STEP),
                    "Ctrl+-", "", has_map, "view"),
            Command("fit", "Map", "Fit the map", lambda: visible_view().fit(), "Ctrl+0", "fit",
                    has_map, "view"),
            Command("colour", "Map", "Colour by…", choose_colour, "Ctrl+Shift+C", "", on_map_page,
                    "look"),
            Command("look", "Map", "Size, names and edges…",
                    lambda: self.style_popup.open_at(self._buttons["look"]), "", "look",
                    on_map_page, "look"),
            Command("projection", "Map", "Projection…", lambda: self.settings.open_at(self.method),
                    "", "", on_map_page, "look"),
            Command("export map", "File", "Export the map…", self.figure.open, "Ctrl+Shift+M",
                    "picture", lambda: on_map_page() and not workspace.task.title, "export"),
        ]
        # fmt: on

    def _show_answer(self) -> None:
        """A user who searched for the best labels wants to see them."""
        if (board := self._workspace.trainer.leaderboard) and board.goal == "classify":
            self.styler.choose(colour="prediction")

    def _follow_part(self) -> None:
        """Fit the map of another part, and a filtered one that is still zoomed to a past selection.

        The periods of a series share a view, since their maps are aligned.
        """
        parts, (last, last_in_view) = self._workspace.parts, self._followed
        shown, in_view = parts.shown, parts.in_view
        identity = shown and (shown.period.series if shown.period else shown.checksum)
        self._followed = identity, in_view
        is_left_over = self.view.camera.is_tracking and not len(self._workspace.selection.nodes)
        if identity != last or (is_left_over and in_view is not last_in_view):
            self.view.fit()

    def _toggle_trust(self) -> None:
        self.styler.choose(colour="" if self.styler.options.colour == "trust" else "trust")

    def _update_style(self) -> None:
        if document := self._workspace.document:
            self.styler.show(document.network, is_comparing=self._workspace.stage == "compare")

    def _store_view(self, project: Project) -> None:
        options, now = self.styler.options, self.view.camera.goal(self.view.viewport)
        chosen = {name: getattr(options, name) for name in _SAVED_OPTIONS}
        saved = SavedView(**chosen, hidden=tuple(sorted(options.hidden)))
        zoom = None if self.view.camera.is_following else (now.x, now.y, now.scale)
        for index, run in enumerate(project.runs):
            is_shown = index == self._workspace.trainer.index
            view = replace(saved, zoom=zoom, was_shown=True) if is_shown else saved
            project.runs[index] = replace(run, view=view)

    def _restore_view(self) -> None:
        """Show a project that has just been opened as it was shown when it was saved."""
        shown, runs = self._workspace.trainer.result, self._workspace.trainer.runs
        if saved := next((run.view for run in runs if run.view), None):
            chosen = {name: getattr(saved, name) for name in _SAVED_OPTIONS}
            self.styler.choose(**chosen, hidden=frozenset(saved.hidden))
        zoom = shown.view.zoom if shown and shown.view and shown.map else None
        self.view.restore(Viewport(1, 1, 1, *zoom) if zoom else None)

    def _refresh(self) -> None:
        frame, diagnostics = self._workspace.mapper.map_frame, self._workspace.diagnostics
        layout = self._workspace.spaces.layout or (frame.layout if frame else None)
        clusters = diagnostics.clusters if layout is diagnostics.layout else None
        part = self._workspace.parts.shown
        self.view.renderer.travel_seconds = (
            TRAVEL_SECONDS if part and part.period else FRAME_SECONDS
        )
        self.view.show_layout(layout, clusters, is_final=bool(frame and frame.final))
        self._update_controls()

    def _update_controls(self) -> None:
        workspace, scatter = self._workspace, self.view.renderer.scatter
        if workspace.document is None:
            return
        if bool(scatter) != self._tools.isVisibleTo(self):
            self._commands.refresh()
        for control in (self._tools, self.method):
            control.setVisible(bool(scatter))
        self.legend.setVisible(bool(scatter) or self.styler.key("colour") != "none")
        self._placeholder.setVisible(self.view.renderer.rendered is None or self._is_filtered_out)
        self._placeholder.setText(self._placeholder_text(workspace.document.network))
        layout, trust = scatter and scatter.order.layout, workspace.diagnostics.trust
        self.method.setText(f"{layout.method}  ▾" if layout else "")
        self.trust.setVisible(bool(trust) and layout is workspace.diagnostics.layout)
        if trust:
            self.trust.setText(trust.summary)
            self.trust.setToolTip(f"<p>{escape(trust.explanation)} Click to colour by it.</p>")
        others = [item for item in (self.method, self.space, self.trust) if not item.isHidden()]
        room = self.width() - 24 - sum(item.sizeHint().width() + 4 for item in others)
        text = SEPARATOR.join([*caption_parts(scatter), *self._status_parts()]) if scatter else ""
        elided = self.caption.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room)
        self.caption.setText(elided)
        self.caption.setToolTip(f"<p>{escape(text)}</p>" * (elided != text))

    @property
    def _is_filtered_out(self) -> bool:
        part = self._workspace.parts.in_view
        return bool(part and not part.n_nodes)

    def _placeholder_text(self, network: Network) -> str:
        if self._is_filtered_out:
            return "No node passes the filter"
        trainer, kernels = self._workspace.trainer, self._workspace.kernels
        if self._workspace.task.title and trainer.result is None:
            return f"{self._workspace.task.title}…"
        if self._workspace.is_following:
            if not network.n_nodes:
                return "The map appears with the run's first sample"
        elif trainer.phase is Phase.IDLE and trainer.result is None:
            invitation = f"Press Train to watch {network.n_nodes:,} nodes find their places"
            invitation = invitation if network.n_edges else "This network has no edges to train on"
            return _TOO_FEW_NODES.get(network.n_nodes, invitation)
        return "Making the first map…" if kernels.ready.is_set() else f"{kernels.waiting_for}…"

    def _status_parts(self) -> list[str]:
        workspace, parts = self._workspace, []
        mapper, trainer = workspace.mapper, workspace.trainer
        frame, is_idle = mapper.map_frame, trainer.phase is Phase.IDLE
        if is_idle and trainer.history and frame and not frame.final:
            parts.append(f"replaying training: {frame.done / (trainer.history[-1].done or 1):.0%}")
        elif workspace.spaces.is_waiting:
            parts.append("mapping that space…")
        elif mapper.is_finalising:
            parts.append("refining the map…" if mapper.is_refining else "making the final map…")
        if workspace.is_following and (nodes := workspace.follower.nodes):
            parts += [f"a sample of {nodes.n_nodes:,}"] * (nodes.n_nodes > len(nodes.ids))
        if part := workspace.filters.part:
            parts.append(f"filter: {part.title}")
        layout, settings = frame and frame.layout, mapper.settings
        has_umap = layout and layout.method == "UMAP" and layout.settings == settings
        if settings.method == "umap" and mapper.umap_state in _UMAP_NOTES and not has_umap:
            parts.append(_UMAP_NOTES[mapper.umap_state])
        return parts
