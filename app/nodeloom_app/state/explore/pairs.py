"""Questions about a pair of nodes: the shortest paths between them, and analogies with them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from nodeloom.errors import SettingsError
from nodeloom.network.attributes import spoken_name
from nodeloom.network.links import Hyperedges
from nodeloom.network.network import Network
from nodeloom.network.part import Part
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.arrays import Floats, Indices
from nodeloom_app.state.controller import RunController
from nodeloom_app.state.explore.highlight import Why
from nodeloom_app.state.explore.parts import PartController
from nodeloom_app.state.explore.selection import Selection

if TYPE_CHECKING:
    from nodeloom.measures.paths import Path, PathFinder, ShortestPaths

_N_LIT, _N_LISTED, _N_ANSWERS = 30, 3, 8
# A longer path is listed and lit with only its first nodes named.
_MAX_NAMED = 40


@dataclass(frozen=True, eq=False)
class Route:
    """The shortest paths in one direction. `why` lights many of them, and `whys` one each.

    A sole path has no `whys`.
    """

    found: "ShortestPaths"
    why: Why
    whys: list[Why]


class PathController(RunController):
    """`routes` join the two selected nodes: one, or if the network is directed one each way.

    They use only the links of the part in view. `can_weigh` says whether `weighted` matters.
    """

    def __init__(self, parent: QObject, selection: Selection, parts: PartController) -> None:
        super().__init__(parent)
        self.routes: list[Route] = []
        self.weighted, self.can_weigh = True, False
        self._selection, self._parts = selection, parts
        self._part: Part | None = None
        # By `weighted`. Built by the first query, on the worker.
        self._finder: Callable[[bool], PathFinder] | None = None
        selection.changed.connect(self._start)
        parts.moved.connect(self._follow_part)

    def set_weighted(self, weighted: bool) -> None:
        self.weighted = weighted
        self._search()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        if not (old_network and old_network.links is network.links):
            self.weighted, self.can_weigh = True, False
            self._restrict(None)
        elif network is not old_network:
            self._start()

    def _follow_part(self) -> None:
        if self._parts.in_view is not self._part:
            self._restrict(self._parts.in_view)

    def _restrict(self, part: Part | None) -> None:
        self._part, network = part, self.network
        self._finder = cache(partial(_path_finder, network, part)) if network else None
        self._start()

    def _start(self) -> None:
        self._worker.cancel()
        self._receive([])
        self._search()

    def _search(self) -> None:
        nodes = self._selection.nodes
        if self.network and self.network.n_edges and self._finder and len(nodes) == 2:
            finder = partial(self._finder, self.weighted)
            self._worker.call(
                partial(_routes, self.network, finder, *nodes.tolist()), self._receive
            )

    def _receive(self, routes: list[Route]) -> None:
        if routes or self.routes:
            self.routes = routes
            self.can_weigh |= any(route.found.is_weighted for route in routes)
            self.changed.emit()


def _path_finder(network: Network, part: Part | None, weighted: bool) -> "PathFinder":
    from nodeloom.measures.paths import PathFinder

    return PathFinder(part.on_all_nodes(network) if part else network, weighted)


def _routes(
    network: Network, finder: "Callable[[], PathFinder]", first: int, second: int
) -> list[Route]:
    is_directed = network.directed and network.kind != "hyper"
    network, routes = replace(network, links=finder().network.links), []
    for source, target in [(first, second), (second, first)][: 1 + is_directed]:
        found = finder().between(source, target, _N_LIT)
        listed = found.paths[:_N_LISTED]
        whys = [_why(network, [path], _in_words(network, path)) for path in listed]
        ends = (spoken_name(network.nodes, end) for end in (source, target))
        words = [("from {} to {}" if is_directed else "between {} and {}").format(*ends)]
        if len(found.paths) == 1:
            words.append(whys.pop().text)
        routes.append(Route(found, _why(network, found.paths, *words), whys))
    return routes


def _why(network: Network, paths: "list[Path]", *reasons: str) -> Why:
    """Light paths. They have no subjects, since the map would propose a link between those."""
    links = network.links
    nodes = tuple(dict.fromkeys(node for path in paths for node in path.nodes[:_MAX_NAMED]))
    if isinstance(links, Hyperedges):
        # The hulls of several paths would hide each other.
        rows = paths[0].hyperedges[:_MAX_NAMED] if paths else ()
        return Why(reasons, (), nodes, [links.members_of(row).tolist() for row in rows])
    return Why(reasons, (), nodes, [path.nodes for path in paths])


def _in_words(network: Network, path: "Path") -> str:
    between = [spoken_name(network.nodes, node) for node in path.nodes[1:-1][:_MAX_NAMED]]
    return f"via {', '.join(between)}" if between else "linked directly"


@dataclass(frozen=True, eq=False)
class Analogy:
    """The `answers` for the selected `node`; or if there can be none, the `problem`."""

    node: int
    answers: tuple[Indices, Floats] | None
    problem: str = ""


class AnalogyController(RunController):
    """Once a `pair` (a, b) is kept, `analogy` says what each selected node c leads to."""

    def __init__(self, parent: QObject, selection: Selection) -> None:
        super().__init__(parent)
        self.pair: tuple[int, int] | None = None
        self.analogy: Analogy | None = None
        self._selection = selection
        self._embedding: Callable[[], Embedding] | None = None
        selection.changed.connect(self._start)

    def keep(self, pair: tuple[int, int] | None) -> None:
        self.pair = pair
        self._start()

    def _invalidate(self, network: Network, old_network: Network | None, run_changed: bool) -> None:
        if not (old_network and old_network.nodes.ids is network.nodes.ids):
            self.pair = None
        self._embedding = cache(partial(self.record.embedding, network)) if self.record else None
        self._start()

    def _start(self) -> None:
        self._worker.cancel()
        self._receive(None)
        node = self._selection.node
        if self.pair and self._embedding and node is not None and node not in self.pair:
            self._worker.call(partial(_solve, self._embedding, (*self.pair, node)), self._receive)

    def _receive(self, analogy: Analogy | None) -> None:
        self.analogy = analogy
        self.changed.emit()


def _solve(embedding: Callable[[], Embedding], rows: tuple[int, int, int]) -> Analogy:
    from nodeloom.explore.analogies import solve_analogy

    run = embedding()
    try:
        answers = solve_analogy(run.network.nodes, run.vectors, run.evidence, rows, _N_ANSWERS)
    except SettingsError as error:
        return Analogy(rows[2], None, str(error))
    return Analogy(rows[2], answers)
