"""Graphviz DOT. pydot is not used: it is about a hundred times slower."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

from nodeloom.errors import ReadError
from nodeloom.readers.checks import MAX_NESTING
from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.utils.text import excerpt

_TOKEN = re.compile(
    r"""(?:[\s\ufeff\x1a]++|//.*+|\#.*+|```.*+|/\*(?s:.*?)\*/)*+(?:
        (?P<word>[A-Za-z_\xa1-\U0010ffff][\w\xa1-\U0010ffff]*+
            |-?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?)
        |"(?P<quoted>(?:[^"\\]++|\\(?s:.))*+)"
        |(?P<mark>->|--|.|\Z)
    )""",
    re.VERBOSE,
)
_ANGLE = re.compile("[<>]")
_KEYWORDS = frozenset(("strict", "graph", "digraph", "subgraph", "node", "edge"))
_DRAWING = re.compile(
    r"shape|style|pos|width|height|fixedsize|margin|peripheries|penwidth|sides|skew|distortion"
    r"|orientation|regular|rects|constraint|minlen|x?lp|(font|arrow|head|tail|same|label).+|_.*"
)


@dataclass
class _Scope:
    """A graph or subgraph: its nodes in order, and the defaults for new nodes and edges."""

    defaults: dict[str, dict[str, str]] = field(default_factory=lambda: {"node": {}, "edge": {}})
    nodes: dict[str, None] = field(default_factory=dict)


def read_dot(file: InputFile, options: ReadOptions) -> RawNetwork:
    return _Parser(file).read().build(options)


def _tokens(file: InputFile, text: str) -> Iterator[tuple[str, str, int]]:
    """Yield each token's kind ("id", a keyword, a mark, or "" at the end), text and line."""
    start, counted, line, reported = 0, 0, 1, 0
    while found := _TOKEN.match(text, start):
        group, start = found.lastgroup or "", found.end()
        value, line, counted = found[group], line + text.count("\n", counted, start), start
        if start - reported > 1 << 18:
            reported = start
            file.report(start / len(text))
        if group == "quoted":
            yield "id", value.replace('\\"', '"').replace("\\\n", ""), line
        elif group == "word":
            yield value.lower() if value.lower() in _KEYWORDS else "id", value, line
        elif value == "<":
            # An HTML string ends where its angle brackets balance.
            depth = 1
            while depth and (angle := _ANGLE.search(text, start)):
                depth, start = depth + (1 if angle[0] == "<" else -1), angle.end()
            yield "" if depth else "id", text[counted : start - 1], line
        else:
            yield value, value, line


class _Parser:
    """A recursive descent over DOT's grammar. `_kind`, `_text` and `_line` are the next token."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._builder = file, GraphBuilder(file.name)
        self._tokens = _tokens(file, file.text())
        self._kind, self._text, self._line = next(self._tokens)
        self._nodes: dict[str, dict[str, str]] = {}
        self._subgraphs: dict[str, _Scope] = {}
        # A strict graph has at most one edge for a pair, so its edges are added at the end.
        self._strict_edges: dict[tuple[str, str], tuple[int, dict[str, str]]] | None = None

    def read(self) -> GraphBuilder:
        builder = self._builder
        self._strict_edges = {} if self._accept("strict") else None
        builder.directed = self._kind == "digraph"
        self._take("digraph" if builder.directed else "graph")
        if self._kind == "id":
            self._id()
        self._block(_Scope(), 1)
        if self._kind in ("strict", "graph", "digraph"):
            builder.skip_graph(self._line)
        elif self._kind not in ("", ";"):
            raise self._error()
        for name, values in self._nodes.items():
            # \N is Graphviz's default label, and stands for the id.
            skip = ["label"] if values.get("label") == r"\N" else []
            builder.node_attributes.update(builder.add_node(name), values, skip)
        for ends, (line, values) in (self._strict_edges or {}).items():
            builder.edge_attributes.update(builder.add_edge(*ends, line), values)
        return builder

    def _block(self, scope: _Scope, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self._file.nesting_error(self._line)
        self._take("{")
        while not self._accept("}"):
            if (kind := self._kind) in ("graph", "node", "edge"):
                self._take(kind)
                scope.defaults.get(kind, {}).update(self._attributes())
            elif not self._accept(";"):
                self._statement(scope, depth)

    def _statement(self, scope: _Scope, depth: int) -> None:
        """Read nodes or subgraphs, perhaps joined by edges, and their attributes."""
        line, lists_nodes = self._line, self._kind == "id"
        groups = [self._group(scope, depth)]
        while self._accept("->") or self._accept("--"):
            groups.append(self._group(scope, depth))
        values = self._attributes()
        if len(groups) == 1 and lists_nodes:
            for name in groups[0]:
                self._nodes[name] |= values
        for sources, targets in pairwise(groups):
            if len(sources) > 1 and len(targets) > 1:
                # A few bytes can join two large subgraphs, so the edges count as unpacked data.
                self._file.claim(32 * len(sources) * len(targets))
            for source, target in product(sources, targets):
                self._add_edge(source, target, line, scope.defaults["edge"], values)

    def _add_edge(
        self, source: str, target: str, line: int, defaults: dict[str, str], values: dict[str, str]
    ) -> None:
        builder, strict = self._builder, self._strict_edges
        if strict is None:
            builder.edge_attributes.update(
                builder.add_edge(source, target, line), defaults | values
            )
            return
        if not builder.directed and (target, source) in strict:
            source, target = target, source
        strict.setdefault((source, target), (line, dict(defaults)))[1].update(values)

    def _group(self, scope: _Scope, depth: int) -> list[str]:
        """Read a subgraph or a list of nodes, and return the ids. `key = value` has none."""
        if self._kind in ("subgraph", "{"):
            return self._subgraph(scope, depth)
        names: list[str] = []
        while not names or self._accept(","):
            # Graphviz allows an empty id, and Nodeloom does not.
            name = self._id() or '""'
            if self._accept("="):
                self._id()
                return []
            while self._accept(":"):  # A port only says where on the node an edge is drawn.
                self._id()
            if name not in self._nodes:
                self._nodes[name] = dict(scope.defaults["node"])
            scope.nodes[name] = None
            names.append(name)
        return names

    def _subgraph(self, outer: _Scope, depth: int) -> list[str]:
        name = self._id() if self._accept("subgraph") and self._kind == "id" else ""
        scope = _Scope({kind: dict(values) for kind, values in outer.defaults.items()})
        if name:
            scope = self._subgraphs.setdefault(name, scope)
        if self._kind == "{" or not name:
            self._block(scope, depth + 1)
        for node in scope.nodes if name.startswith("cluster") else ():
            self._nodes[node].setdefault("cluster", name)
        outer.nodes |= scope.nodes
        return list(scope.nodes)

    def _attributes(self) -> dict[str, str]:
        values = {}
        while self._accept("["):
            while not self._accept("]"):
                name = self._id()
                value = self._id() if self._accept("=") else "true"
                if not _DRAWING.fullmatch(name):
                    values[name] = value
                if self._kind in (",", ";"):
                    self._take(self._kind)
        return values

    def _id(self) -> str:
        text = self._take("id")
        while self._accept("+"):
            text += self._take("id")
        return text

    def _accept(self, kind: str) -> bool:
        if found := self._kind == kind:
            self._kind, self._text, self._line = next(self._tokens)
        return found

    def _take(self, kind: str) -> str:
        text = self._text
        if not self._accept(kind):
            raise self._error()
        return text

    def _error(self) -> ReadError:
        if self._kind in ("", '"'):
            return self._file.truncation_error(self._line, "a bracket or quote is still open")
        advice = "Mend it; an id with spaces or punctuation needs double quotes."
        return self._file.error(self._line, f"DOT allows no {excerpt(self._text)} here", advice)
