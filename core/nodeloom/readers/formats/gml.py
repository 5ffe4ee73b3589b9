"""GML (Graph Modelling Language): nested lists of keys and values."""

import html
import re
from collections.abc import Iterator
from typing import TypeAlias

from nodeloom.readers.checks import MAX_NESTING
from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.utils.text import excerpt

_Pairs: TypeAlias = list[tuple[str, str]]

# One token: a key with its value, a closing bracket, the end of the text, or invalid text.
_GAP = r"(?:\s++|\#.*+)*+"
# OGDF escapes a quote with a backslash, which for other writers may end a string.
_STRING = r'"[^"]*+(?:(?<=\\)"(?=[^"\n]*+")[^"]*+)*+"'
_TOKEN = re.compile(
    rf"""{_GAP}(?:
        ([^\W\d][\w.:-]*+){_GAP}(\[|{_STRING}|[^\s\[\]"]++)
        |(\]|\Z|\S++)
    )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_DRAWING = ("graphics", "LabelGraphics")
_ENDS = ("source", "target")


def read_gml(file: InputFile, options: ReadOptions) -> RawNetwork:
    builder = GraphBuilder(file.name)
    builder.directed, n_graphs = False, 0
    for kind, pairs, line in _blocks(file):
        if kind == "graph" and n_graphs:
            builder.skip_graph(line)
        elif kind == "graph":
            values = {key.lower(): value.lower() for key, value in pairs}
            builder.directed = values.get("directed") in ("1", "true")
        elif not n_graphs:
            (_add_node if kind == "node" else _add_edge)(builder, pairs, line)
        n_graphs += kind == "graph"
    if not n_graphs:
        raise file.error(None, "there is no list that starts with graph [")
    return builder.build(options)


def _add_node(builder: GraphBuilder, pairs: _Pairs, line: int) -> None:
    named = {key.lower(): value for key, value in pairs}
    row = builder.add_node(named.get("id", named.get("label")), line)
    for key, value in pairs:
        # networkx writes a dummy first item, to mark a list that has only one.
        if key.lower() != "id" and not key.startswith(_DRAWING) and value != "_networkx_list_start":
            builder.node_attributes.add(row, key, value)
    if "label" not in named:
        builder.node_attributes.add(row, "label", named.get("labelgraphics.text"))


def _add_edge(builder: GraphBuilder, pairs: _Pairs, line: int) -> None:
    named = {key.lower(): value for key, value in pairs}
    row = builder.add_edge(named.get("source"), named.get("target"), line)
    for key, value in pairs:
        if key.lower() not in _ENDS and not key.startswith(_DRAWING):
            builder.edge_attributes.add(row, key, value)


def _blocks(file: InputFile) -> Iterator[tuple[str, _Pairs, int]]:
    """Yield each node, edge and graph as it closes. Keys of inner lists are joined by dots."""
    text = file.text()
    path: list[str] = []
    graph: _Pairs = []
    pairs = graph
    line, counted, graph_line, reported = 1, 0, 1, 0
    for token in _TOKEN.finditer(text):
        key, value, other = token.groups()
        if value == "[":
            if len(path) == MAX_NESTING:
                raise file.nesting_error(text.count("\n", 0, token.end()) + 1)
            if len(path) < 2:
                start = token.start(1)
                line, counted = line + text.count("\n", counted, start), start
                key, pairs = key.lower(), []
                if not path:
                    graph, graph_line = pairs, line
                if counted - reported > 1 << 20:
                    reported = counted
                    file.report(counted / len(text))
            path.append(key)
        elif key:
            if value[0] == '"':
                value = value[1:-1].replace('\\"', '"')
                if "&" in value:
                    value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
            if len(path) > 2:
                # Two levels are enough to keep the keys distinct, and keep them short.
                key = f"{path[2][:100]}.{key}"
            pairs.append((key, value))
        elif other == "]" and path:
            closed = path.pop()
            if not path and closed == "graph":
                yield closed, graph, graph_line
            elif len(path) == 1:
                if path[0] == "graph" and closed in ("node", "edge"):
                    yield closed, pairs, line
                pairs = graph
        elif other or path:
            line = text.count("\n", 0, token.start(3)) + 1
            if path and not text[token.end() :].strip():
                raise file.truncation_error(line, "a list is still open")
            raise file.error(line, f"{excerpt(other)} is no key with a value")
