"""GraphML and GEXF, read by a streaming XML parser that expands no entity and fetches nothing."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias
from xml.parsers import expat

from nodeloom.readers.checks import MAX_NESTING, NoGraphError
from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork
from nodeloom.utils.text import excerpt

Tag: TypeAlias = dict[str, str]
# Called at an element's end with its text, excluding that of its children.
EndHandler: TypeAlias = Callable[[str], None]
# Called at an element's start with its XML attributes and its line.
_StartHandler: TypeAlias = Callable[[Tag, int], EndHandler | None]

_CHUNK = 1 << 20
_GRAPHML_DIRECTIONS = {"directed": True, "true": True, "1": True}
_GRAPHML_DIRECTIONS |= {"undirected": False, "false": False, "0": False}
_GEXF_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
# The XML attributes of a GEXF edge that are kept, and their names as edge attributes.
_GEXF_EDGE_VALUES = {"weight": "weight", "label": "label", "kind": "relation"}
_ITEM = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,;|][^,;|]*)""")


def read_xml(
    file: InputFile, options: ReadOptions, by_root: "dict[str, type[Dialect]] | None" = None
) -> RawNetwork:
    """Read the dialect that the root element names: by default, GraphML or GEXF."""
    # Namespace processing is off: writers spell them in many ways, or forget to declare them.
    parser = expat.ParserCreate()
    parser.buffer_text = True
    dialects = by_root or {"graphml": _GraphML, "gexf": _Gexf}
    dialect: Dialect | None = None
    handlers: dict[str, _StartHandler | None] = {}
    # For each open element, its end handler and where its text starts in `texts`.
    open_elements: list[tuple[EndHandler | None, int]] = []
    texts: list[str] = []
    n_blank = 0

    def start(name: str, tag: Tag) -> None:
        nonlocal dialect
        line = parser.CurrentLineNumber + n_blank
        if name not in handlers:
            local = name.rpartition(":")[2].lower()
            if dialect is None and local not in dialects:
                raise NoGraphError(
                    f"{file.name} is XML with the root {excerpt(name)}, not GraphML or GEXF. "
                    "Export the network as one of those, or as CSV."
                )
            dialect = dialect or dialects[local](file.name)
            handlers[name] = getattr(dialect, f"on_{local.replace('.', '_')}", None)
        if len(open_elements) == MAX_NESTING:
            raise file.nesting_error(line)
        on_start = handlers[name]
        open_elements.append((on_start(tag, line) if on_start else None, len(texts)))

    def end(_: str) -> None:
        on_end, first = open_elements.pop()
        if on_end:
            on_end("".join(texts[first:]))
        del texts[first:]

    def refuse_definition(*_: object) -> None:
        cause = "the file has entities or defaults of its own, which Nodeloom does not expand"
        advice = "Write their values out, and remove the DOCTYPE."
        raise file.error(parser.CurrentLineNumber + n_blank, cause, advice)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = texts.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_definition
    parser.AttlistDeclHandler = refuse_definition
    done, all_read = 0.0, False
    try:
        for chunk, fraction in file.pieces():
            if not done:
                # XML allows no blank line before its declaration, but pasted files have some.
                n_blank = chunk.count("\n", 0, max(chunk.find("<"), 0))
                chunk = chunk.lstrip("\ufeff \t\n")
            for offset in range(0, len(chunk), _CHUNK):
                file.report(done + (fraction - done) * offset / len(chunk))
                parser.Parse(chunk[offset : offset + _CHUNK])
            done = fraction
        all_read = True
        parser.Parse("", True)
    except expat.ExpatError as error:
        line, cause = error.lineno + n_blank, expat.ErrorString(error.code)
        if all_read:
            raise file.truncation_error(line, "an element is still open") from None
        raise file.error(line, f"the XML is broken: {cause}") from None
    assert dialect, "expat refuses a document without an element"
    return dialect.builder.build(options)


class Dialect:
    """An XML format. `on_NAME` is the `_StartHandler` of the element NAME, in any namespace."""

    def __init__(self, source: str) -> None:
        self.builder = GraphBuilder(source)
        self._stores = {"node": self.builder.node_attributes, "edge": self.builder.edge_attributes}

    def _set_default(self, domains: Iterable[str], name: str | None, text: str) -> None:
        for domain in domains:
            if domain in self._stores and name and text.strip():
                self._stores[domain].defaults[name] = text.strip()


class _GraphML(Dialect):
    """GraphML, also as Gephi, yEd and TinkerPop write it.

    Nested graphs are flattened. Of several top-level graphs, the first is read.
    """

    def __init__(self, source: str) -> None:
        super().__init__(source)
        # A key's name by its domain and id; None for yEd's drawing data.
        self._names: dict[tuple[str, str], str | None] = {}
        self._last_key = ("all", "")
        # The default direction outside any graph, and in each open one.
        self._directions: list[bool | None] = [None]
        # The domain and row of each open element. Only nodes and edges keep their data.
        self._owners = [("graph", 0)]
        self._members: list[str] = []
        self._n_graphs = 0
        self._last_labelled = -1

    def on_key(self, tag: Tag, _: int) -> None:
        self._last_key = (tag.get("for", "all").removeprefix("hyper"), tag.get("id", ""))
        name = tag.get("attr.name") or tag.get("id")
        self._names[self._last_key] = None if "yfiles.type" in tag else name

    def on_default(self, _: Tag, __: int) -> EndHandler:
        domains = self._stores if self._last_key[0] == "all" else self._last_key[:1]
        return partial(self._set_default, domains, self._names.get(self._last_key))

    def on_graph(self, tag: Tag, line: int) -> EndHandler:
        one_way = _GRAPHML_DIRECTIONS.get(tag.get("edgedefault", "").lower(), self._directions[-1])
        if len(self._directions) == 1:
            self._n_graphs += 1
            if self._n_graphs == 1:
                self.builder.directed = one_way
            else:
                self.builder.skip_graph(line)
        self._directions.append(one_way)
        self._owners.append(("graph", 0))
        return self._close_graph

    def on_node(self, tag: Tag, line: int) -> EndHandler | None:
        if self._n_graphs > 1:
            return None
        return self._open("node", self.builder.add_node(tag.get("id"), line))

    def on_edge(self, tag: Tag, line: int) -> EndHandler | None:
        if self._n_graphs > 1:
            return None
        one_way = self._directions[-1]
        if "directed" in tag:
            one_way = _GRAPHML_DIRECTIONS.get(tag["directed"].lower(), one_way)
        row = self.builder.add_edge(tag.get("source"), tag.get("target"), line, one_way)
        if "weight" in tag:
            self.builder.edge_attributes.add(row, "weight", tag["weight"])
        return self._open("edge", row)

    def on_hyperedge(self, _: Tag, line: int) -> EndHandler | None:
        if self._n_graphs > 1:
            return None
        self._members = []
        return self._open("edge", self.builder.add_hyperedge(self._members, line))

    def on_endpoint(self, tag: Tag, line: int) -> EndHandler | None:
        if self._n_graphs > 1:
            return None
        if not tag.get("node"):
            raise self.builder.source.error(line, "this endpoint names no node")
        self._members.append(tag["node"])
        return self._open("endpoint", 0)

    def on_data(self, tag: Tag, _: int) -> EndHandler | None:
        (domain, row), key = self._owners[-1], tag.get("key", "")
        name = self._names.get((domain, key), self._names.get(("all", key), key))
        values = self._stores.get(domain)
        return (lambda text: values.add(row, name, text.strip())) if values and name else None

    def on_nodelabel(self, _: Tag, __: int) -> EndHandler | None:
        """yEd keeps a node's name among its drawing data; a group has it twice."""
        domain, row = self._owners[-1]
        if domain != "node" or row == self._last_labelled:
            return None
        self._last_labelled = row
        return lambda text: self.builder.node_attributes.add(row, "label", text.strip())

    on_label_text = on_nodelabel

    def on_locator(self, _: Tag, line: int) -> None:
        self.builder.note_item("external-links", "link", "to another file not followed", line)

    def _open(self, domain: str, row: int) -> EndHandler:
        self._owners.append((domain, row))
        return self._close

    def _close(self, _: str) -> None:
        self._owners.pop()

    def _close_graph(self, _: str) -> None:
        self._directions.pop()
        self._owners.pop()


class _Gexf(Dialect):
    """GEXF 1.0 to 1.3. Nested nodes are flattened. A dynamic attribute keeps its last value."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        # Each declared attribute's title and whether it is a list, by its class and id.
        self._declared: dict[tuple[str, str], tuple[str, bool]] = {}
        self._domain, self._last_title = "node", ""
        # Each open node or edge: its class, row, built-in values and declared values.
        self._owners: list[tuple[str, int, dict[str, Any], dict[str, Any]]] = []

    def on_graph(self, tag: Tag, _: int) -> None:
        self.builder.directed = _GEXF_DIRECTIONS.get(tag.get("defaultedgetype", "").lower(), False)

    def on_attributes(self, tag: Tag, _: int) -> None:
        self._domain = tag.get("class", "node").lower()

    def on_attribute(self, tag: Tag, _: int) -> None:
        key = tag.get("id", "")
        # Gephi gives a dynamic weight the id `weight` and a localised title.
        self._last_title = key if key == "weight" else tag.get("title") or key
        self._declared[self._domain, key] = (self._last_title, tag.get("type", "")[:4] == "list")

    def on_default(self, _: Tag, __: int) -> EndHandler:
        return partial(self._set_default, [self._domain], self._last_title)

    def on_node(self, tag: Tag, line: int) -> EndHandler:
        row = self.builder.add_node(tag.get("id"), line)
        built_in = {"label": tag.get("label"), "parent": tag.get("pid")}
        self._owners.append(("node", row, built_in, {}))
        return self._close

    def on_edge(self, tag: Tag, line: int) -> EndHandler:
        one_way = _GEXF_DIRECTIONS.get(tag["type"].lower()) if "type" in tag else None
        row = self.builder.add_edge(tag.get("source"), tag.get("target"), line, one_way)
        built_in = {name: tag[key] for key, name in _GEXF_EDGE_VALUES.items() if key in tag}
        self._owners.append(("edge", row, built_in, {}))
        return self._close

    def on_attvalue(self, tag: Tag, line: int) -> None:
        if not self._owners:
            return
        domain, *_, values = self._owners[-1]
        key, value = tag.get("for") or tag.get("id", ""), tag.get("value", "")
        title, is_list = self._declared.get((domain, key), (key, False))
        if title in values:
            what = "replaced by a later one of the same attribute"
            self.builder.note_item("dynamic-values", "value", what, line)
        if title:
            values[title] = _items(value) if is_list else value

    def _close(self, _: str) -> None:
        domain, row, built_in, values = self._owners.pop()
        if "label" in values and built_in.get("label"):
            built_in["caption"] = built_in["label"]
        self._stores[domain].update(row, built_in | values)


def _items(value: str) -> list[str]:
    """Split a list, written `a|b` before version 1.3 and `[a, "b, c"]` since."""
    inner = value[1:-1] if value[:1] + value[-1:] == "[]" else value
    return ["".join(groups).strip() for groups in _ITEM.findall(inner)]
