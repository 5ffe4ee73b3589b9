"""What the colours and sizes of every map stand for, and which nodes the legend hides."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from nodeloom.arrays import Indices
from nodeloom.drawing.channel import Channel
from nodeloom.drawing.facts import Facts
from nodeloom.drawing.look import Aspect, Look
from nodeloom.drawing.palette import Palette
from nodeloom.record import Seen
from nodeloom_app.state.notice import error_notice
from nodeloom_app.state.session import Session
from nodeloom_app.workers.latest import Latest


@dataclass(frozen=True)
class Options:
    """`colour` and `size` are keys of `Facts`. One that is not known now gives way to the usual.

    `hidden` has pairs of a key and the title of a row.
    """

    colour: str = ""
    size: str = "none"
    hidden: frozenset[tuple[str, str]] = frozenset()
    legend: bool = True
    names: bool = True
    edges: bool = True
    mark: Literal["new", "seen", ""] = "new"
    tool: Literal["pan", "lasso", "box"] = "pan"


class Styler(QObject):
    """`look` follows the options and the session a moment later; `keys` are what it shows."""

    changed = Signal()

    def __init__(self, session: Session, palette: Palette) -> None:
        super().__init__(session)
        self.options = Options()
        self.facts: Facts | None = None
        self.look: Look | None = None
        self.keys: dict[Aspect, str] = {"colour": "none", "size": "none"}
        self._session, self._palette = session, palette
        self._made_from: tuple[object, ...] = ()
        self._made_with: tuple[object, ...] = ()
        self._channels: dict[str, tuple[object, Channel]] = {}
        self._work = Latest(self, lambda error: session.noticed.emit(error_notice(error)))
        for part in (session, session.selection, session.survey):
            part.changed.connect(self._refresh)

    @property
    def is_busy(self) -> bool:
        return self._work.is_busy

    @property
    def seen(self) -> Seen | None:
        run = self._session.trainer.run or self._session.trainer.result
        return run.seen if run else None

    def choose(self, **options: Any) -> None:
        """Change some of the `Options`."""
        self.options = replace(self.options, **options)
        self._refresh()
        self.changed.emit()

    def use(self, palette: Palette) -> None:
        self._palette = palette
        self._refresh()

    def key(self, aspect: Aspect) -> str:
        """Return the fact that is chosen, if it is known, or else the usual one."""
        chosen: str = getattr(self.options, aspect)
        if self.facts and chosen and self.facts.source(chosen) is not None:
            return chosen
        return self.facts.usual_colour if self.facts and aspect == "colour" else "none"

    def hidden_rows(self) -> set[tuple[str, str]]:
        """Return the aspect and the title of each row that is switched off."""
        pairs = product(self.keys.items(), self.options.hidden)
        return {(aspect, title) for (aspect, shown), (key, title) in pairs if key == shown}

    def toggle(self, aspect: Aspect, title: str) -> None:
        """Hide the nodes in a row of the legend, or show them again."""
        self.choose(hidden=self.options.hidden ^ {(self.keys[aspect], title)})

    def isolate(self, aspect: Aspect, title: str) -> None:
        """Show only this row of its legend; or all, if it is alone already."""
        key, channel = self.keys[aspect], getattr(self.look, aspect)
        own = frozenset((key, row.title) for row in channel.rows)
        others, hidden = own - {(key, title)}, self.options.hidden
        self.choose(hidden=hidden - own if hidden & own == others else hidden - own | others)

    def _refresh(self) -> None:
        session, survey = self._session, self._session.survey
        if session.opened is None:
            return
        network, before = session.opened.network, self.facts
        if before and before.network.nodes.ids is not network.nodes.ids:
            self.options, self.look = replace(self.options, hidden=frozenset()), None
        if before and before.network is not network:
            self._work.cancel()
            self._channels = {}
        clusters, trust = survey.clusters, survey.trust
        facts = self.facts = Facts(network, session.predictor.predictions, clusters, trust)
        keys: dict[Aspect, str] = {"colour": self.key("colour"), "size": self.key("size")}
        proposals = session.recommender.selection
        sources: tuple[object, ...] = network, self.seen, session.selection.nodes, proposals
        sources += (session.completer.answer,)
        sources += tuple(map(facts.source, keys.values()))
        values = keys, replace(self.options, tool="pan", legend=True), self._palette
        if values != self._made_with or list(map(id, sources)) != list(map(id, self._made_from)):
            self._made_from, self._made_with = sources, values
            related = [session.completer.shown_nodes, *([proposals.others] if proposals else [])]
            given = facts, keys, self.options, self._palette, session.selection.nodes, related
            make = partial(_make, *given, self._marked(network.n_nodes), self._channels)
            self._work.run(make, partial(self._receive, facts, keys))
        if before is None or self.look is None or before.offered() != facts.offered():
            self.changed.emit()

    def _receive(self, facts: Facts, keys: dict[Aspect, str], look: Look) -> None:
        self.look, self.keys = look, keys
        self._channels = {
            key: (facts.source(key), getattr(look, aspect)) for aspect, key in keys.items()
        }
        self.changed.emit()

    def _marked(self, n_nodes: int) -> Indices:
        seen, mark = self.seen, self.options.mark
        if seen and seen.labels and mark == "seen":
            return seen.labels.nodes
        return np.arange(
            seen.n_nodes if seen and mark == "new" else n_nodes, n_nodes, dtype=np.int32
        )


def _make(
    facts: Facts,
    keys: dict[Aspect, str],
    options: Options,
    palette: Palette,
    selected: Indices,
    related: list[Indices],
    marked: Indices,
    known: dict[str, tuple[object, Channel]],
) -> Look:
    channels = {
        key: known[key][1]
        if key in known and known[key][0] is facts.source(key)
        else facts.channel(key)
        for key in {*keys.values()}
    }
    # While one network replaces another, the selection and the run may still be the old one's.
    selected, marked, *related = (
        each[each < facts.network.n_nodes] for each in (selected, marked, *related)
    )
    colour, size = channels[keys["colour"]], channels[keys["size"]]
    look = Look.of(facts.network, palette, colour, size, selected, options.edges)
    for key, channel in channels.items():
        rows = [at for at, row in enumerate(channel.rows) if (key, row.title) in options.hidden]
        look = look.without(channel, rows)
    others = dict.fromkeys(np.concatenate([*related, look.related]).tolist())
    bright = np.array(list(others), np.int32)
    bright = bright[np.isin(bright, selected, invert=True)] if len(selected) else selected
    return replace(look, related=bright, marked=marked, names=options.names)
