"""The map, with its legend, caption and hover card in the corners."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QGridLayout

from nodeloom.arrays import Indices
from nodeloom.network.network import Edges, Network
from nodeloom.projection.frames import Frame
from nodeloom.wording import count
from nodeloom_app.state.mapper import UmapState
from nodeloom_app.state.session import Session
from nodeloom_app.state.trainer import Phase
from nodeloom_app.views.commands import Commands
from nodeloom_app.views.legend import Legend
from nodeloom_app.views.link_card import LinkCard
from nodeloom_app.views.map_controls import MapControls
from nodeloom_app.views.map_view import MapView
from nodeloom_app.views.theme import Theme
from nodeloom_app.views.widgets import (
    STRETCH,
    Panel,
    column,
    elided,
    label,
    row,
    set_elided,
)

_MOST_EDGES_DRAWN = 1000
_TOO_FEW = {0: "This network has no nodes", 1: "This network has only one node"}
_UMAP_NOTES = {
    UmapState.LOADING: "UMAP follows once it has loaded; its first start compiles for a minute",
    UmapState.FAILED: "UMAP has stopped working; restart Nodeloom to bring it back",
}


class MapPanel(Panel):
    def __init__(self, session: Session, commands: Commands, theme: Theme) -> None:
        super().__init__("stage")
        self._session, self._theme = session, theme
        self._drawn: tuple[object, ...] = ()
        self.view, self.legend, self.caption = MapView(), Legend(), label("", "muted", wrap=True)
        self.caption.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._hint = label(role="lead")
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._fit = commands.button("fit", "icon")
        self.controls, self._classify = MapControls(session), commands.button("classify")
        self._links, self.link_card = commands.button("links"), LinkCard(session, theme)
        self.controls.changed.connect(self._refresh)
        self.legend.changed.connect(self._filter)
        self.view.clicked.connect(self._select)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.view, 0, 0)
        # The caption wraps in the room that is left, or a long one would widen the window.
        bottom = row(6, self.caption, self.controls, self._fit)
        bottom.setStretch(1, 1)
        corners = column(
            row(
                column(row(self._classify, self._links, STRETCH), self.link_card, STRETCH),
                STRETCH,
                column(self.legend, STRETCH),
            ),
            STRETCH,
            bottom,
            margins=(14, 12),
        )
        grid.addLayout(corners, 0, 0)
        grid.addWidget(self._hint, 0, 0, Qt.AlignmentFlag.AlignCenter)
        for overlay in (
            self.legend,
            self.caption,
            self.controls,
            self._classify,
            self._links,
            self.link_card,
            self._fit,
            self._hint,
        ):
            overlay.setParent(self)
            overlay.raise_()

        self.card = Panel("hover", self)
        self.card.hide()
        self.card.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.card_title, self.card_text = label(role="strong"), label(role="muted")
        self.card.setLayout(column(self.card_title, self.card_text, spacing=2, margins=(11, 8)))

        self.view.hovered.connect(self._show_card)
        for signal in (session.changed, session.mapper.changed, theme.changed):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        session, scene = self._session, self._session.mapper.scene
        if session.opened is None:
            return
        network, space, frame = session.opened.network, session.spaces.space, self._frame()
        shown = frame.nodes if frame else None
        drawn = (network, id(shown), space, self._theme.name, *self.controls.refresh(network))
        if drawn != self._drawn:
            # Holding on to `shown` keeps its id from being used again.
            self._drawn, self._shown = drawn, shown
            self._restyle(network, np.empty(0, np.int32) if shown is None else shown)
        self.view.glide_to(frame.positions if frame else np.empty((0, 2), np.float32))
        self._draw_selection()
        self.view.cover(
            self.link_card.width() if session.recommender.selection else 0,
            0 if self.legend.isHidden() else self.legend.sizeHint().width(),
        )

        self._fit.setVisible(scene is not None)
        self._classify.setVisible(network.nodes.labels is not None)
        self._links.setVisible(network.kind != "hyper")
        self._hint.setVisible(scene is None)
        if session.trainer.phase is Phase.IDLE and session.trainer.result is None:
            invitation = f"Press Train to watch {network.n_nodes:,} nodes find their places"
            self._hint.setText(_TOO_FEW.get(network.n_nodes, invitation))
        elif session.kernels.ready.is_set():
            self._hint.setText("Making the first map…")
        else:
            self._hint.setText(f"{session.kernels.waiting_for}…")
        self.caption.setText("  ·  ".join(self._caption(network)))

    def _frame(self) -> Frame | None:
        space, scene = self._session.spaces.space, self._session.mapper.scene
        return space.frame if space else scene.frame if scene else None

    def _filter(self) -> None:
        self._drawn = ()
        self._refresh()
        self.view.fit()

    def _select(self, point: int | None) -> None:
        frame = self._frame()
        self._session.selection.pick(
            int(frame.nodes[point]) if frame and point is not None else None
        )

    def _draw_selection(self) -> None:
        """Draw the proposed links, as far as the map has their nodes."""
        frame, selection = self._frame(), self._session.recommender.selection
        point, others = None, np.empty(0, np.int32)
        if frame and selection and (found := np.flatnonzero(frame.nodes == selection.node)).size:
            point = int(found[0])
            others = np.flatnonzero(np.isin(frame.nodes, selection.others)).astype(np.int32)
            others = others[np.isin(others, self.view.points.order)]
        self.view.points.set_selection(point, others)

    def _restyle(self, network: Network, shown: Indices) -> None:
        colouring, marked = self.controls.colouring(network), self.controls.marked(network)
        palette = self._theme.scale_colours() if colouring.is_scale else self._theme.class_colours()
        edges, links = np.empty((0, 2), np.int32), network.links
        whole = len(shown) == network.n_nodes
        if whole and isinstance(links, Edges) and network.n_edges <= _MOST_EDGES_DRAWN:
            edges = np.argsort(shown).astype(np.int32)[np.c_[links.sources, links.targets]]
        self.view.setBackground(self._theme.colour("canvas"))
        self.legend.show_colouring(colouring, palette)
        visible = ~np.isin(colouring.colours, list(self.legend.hidden))
        if space := self._session.spaces.space:
            visible &= space.take_part
        self.view.points.set_look(
            colouring.colours[shown],
            visible[shown],
            marked[shown],
            edges,
            palette,
            self._theme.colour("text"),
        )
        self.legend.setVisible(bool(colouring.legend))

    def _caption(self, network: Network) -> list[str]:
        mapper, trainer = self._session.mapper, self._session.trainer
        frame, n_shown = self._frame(), len(self.view.points.order)
        if mapper.scene is None or frame is None:
            return []
        sample = f"{n_shown:,} of " if n_shown < network.n_nodes else ""
        parts = [frame.method, sample + count(network.n_nodes, "node")]
        if trainer.phase is Phase.IDLE and trainer.history and not mapper.scene.final:
            parts.append(f"replaying training: {mapper.scene.done / trainer.history[-1].done:.0%}")
        elif self._session.spaces.is_waiting:
            parts.append("mapping that space…")
        elif self._session.recommender.applies and not self._session.recommender.selection:
            parts.append("click one for its missing links")
        if mapper.umap_state in _UMAP_NOTES:
            parts.append(_UMAP_NOTES[mapper.umap_state])
        return parts

    def _show_card(self, point: int | None) -> None:
        opened, frame, mouse = self._session.opened, self._frame(), self.view.mouse
        if point is None or not (opened and frame and mouse is not None):
            self.card.hide()
            return
        nodes, node = opened.network.nodes, frame.nodes[point]
        facts = {"type": nodes.types.names[nodes.types.codes[node]]} if nodes.types else {}
        if (found := self._session.predictor.predictions) and node in found.nodes:
            at = found.nodes.searchsorted(node)
            guess = found.classes.names[found.classes.codes[at]]
            facts["predicted"] = f"{guess} ({found.confidence[at]:.0%})"
        facts |= {name: values[node] for name, values in nodes.attributes.items() if values[node]}
        lines = [elided(self.card_text, f"{name}: {value}", 320) for name, value in facts.items()]
        set_elided(self.card_title, nodes.ids[node], 320)
        self.card_text.setText("\n".join(lines[:8]))
        self.card_text.setVisible(bool(lines))
        self.card.adjustSize()
        corner = mouse + QPoint(16, 16)
        if corner.x() + self.card.width() > self.width():
            corner.setX(mouse.x() - 16 - self.card.width())
        self.card.move(corner.x(), min(corner.y(), self.height() - self.card.height()))
        self.card.show()
        self.card.raise_()
