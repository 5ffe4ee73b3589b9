"""The formats of Cytoscape and NDEx: CX and CX2, which are JSON, and XGMML."""

from collections import defaultdict
from typing import Any

from nodeloom.readers.formats.builder import GraphBuilder
from nodeloom.readers.formats.json_values import id_text, parse_json, with_progress
from nodeloom.readers.formats.xml_formats import Dialect, EndHandler, Tag, read_xml
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import RawNetwork

_Aspects = dict[str, list[dict[str, Any]]]

# CX has these values on the node or edge itself, and all others in aspects of their own.
_CX_NAMES = {"n": "name", "r": "represents", "i": "interaction"}
# Cytoscape's bookkeeping, which every node or edge has.
_INTERNAL = ("selected", "shared name", "shared interaction", "SUID", "canonicalName")
_TRUTH = {"1": True, "true": True, "0": False, "false": False}


def read_cx(file: InputFile, options: ReadOptions) -> RawNetwork:
    """Read a list of aspects, such as nodes and edges, each of which may come in fragments."""
    document = parse_json(file)
    aspects: _Aspects = defaultdict(list)
    for fragment in document if isinstance(document, list) else ():
        for name, items in fragment.items() if isinstance(fragment, dict) else ():
            aspects[name] += items if isinstance(items, list) else []
    try:
        return _cx_graph(file, aspects).build(options)
    except (AttributeError, KeyError, TypeError):
        raise file.error(None, "the nodes, edges or attributes are not as CX has them") from None


def _cx_graph(file: InputFile, aspects: _Aspects) -> GraphBuilder:
    if any(status.get("success") is False for status in aspects["status"]):
        raise file.truncation_error(None, "its status says that writing it failed")
    builder = GraphBuilder(file.name)
    for kind, store, start in (
        ("node", builder.node_attributes, 0.3),
        ("edge", builder.edge_attributes, 0.6),
    ):
        # CX2 declares a short alias and a default for each attribute.
        declared = {
            name: about
            for declarations in aspects["attributeDeclarations"]
            for name, about in declarations.get(f"{kind}s", {}).items()
        }
        names = {about["a"]: name for name, about in declared.items() if "a" in about}
        defaults = {name: about["v"] for name, about in declared.items() if "v" in about}
        apart: dict[Any, dict[str, Any]] = defaultdict(dict)
        for attribute in aspects[f"{kind}Attributes"]:
            owners = attribute["po"]
            for owner in owners if isinstance(owners, list) else [owners]:
                apart[owner][attribute["n"]] = attribute.get("v")
        for item in with_progress(file, aspects[f"{kind}s"], start, start + 0.3):
            key = item.get("id", item.get("@id"))
            values = defaults | apart.get(key, {})
            values |= {name: item[short] for short, name in _CX_NAMES.items() if short in item}
            values |= {names.get(name, name): value for name, value in item.get("v", {}).items()}
            if kind == "node":
                row = builder.add_node(id_text(key))
            else:
                one_way = _TRUTH.get(str(values.pop("directed", "")).lower())
                row = builder.add_edge(id_text(item.get("s")), id_text(item.get("t")), 0, one_way)
            store.update(row, values, skip=_INTERNAL)
    return builder


def read_xgmml(file: InputFile, options: ReadOptions) -> RawNetwork:
    return read_xml(file, options, {"graph": _Xgmml})


class _Xgmml(Dialect):
    """XGMML. The graphs of groups, which are nested in nodes, are flattened."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        # For each open element: the domain and row that its `att` describe, and its own name.
        self._owners: list[tuple[str, int, str]] = []
        self._depths: dict[tuple[str | None, ...], int] = {}

    def on_graph(self, tag: Tag, _: int) -> EndHandler:
        if not self._owners:
            self.builder.directed = _TRUTH.get(tag.get("directed", "").lower())
        return self._open("graph")

    def on_node(self, tag: Tag, line: int) -> EndHandler:
        if "xlink:href" in tag:  # It refers to a node that is given elsewhere.
            return self._open("reference")
        row = self.builder.add_node(tag.get("id") or tag.get("label"), line)
        self.builder.node_attributes.add(row, "label", tag.get("label"))
        return self._open("node", row)

    def on_edge(self, tag: Tag, line: int) -> EndHandler:
        # Cytoscape 2 writes the edges of an expanded group both inside and outside it.
        key, depth = tuple(map(tag.get, ("source", "target", "id", "label"))), len(self._owners)
        if "xlink:href" in tag or self._depths.setdefault(key, depth) != depth:
            return self._open("reference")
        one_way = _TRUTH.get(tag.get("cy:directed", "").lower())
        row = self.builder.add_edge(tag.get("source"), tag.get("target"), line, one_way)
        self.builder.edge_attributes.add(row, "weight", tag.get("weight"))
        # An `att` of the same name would make a list of the two.
        return self._open("edge", row, "weight" * ("weight" in tag))

    def on_att(self, tag: Tag, _: int) -> EndHandler:
        domain, row, outer = self._owners[-1]
        name = tag.get("name", outer)
        is_internal = name in _INTERNAL or name.startswith("__") or name.endswith(".SUID")
        if is_internal or _TRUTH.get(tag.get("cy:hidden", "")) or name == outer == "weight":
            return self._open("hidden")
        if domain in self._stores and name:
            self._stores[domain].add(row, name, tag.get("value"))
        return self._open(domain, row, name)

    def on_graphics(self, _: Tag, __: int) -> EndHandler:
        return self._open("graphics")

    def _open(self, domain: str, row: int = 0, name: str = "") -> EndHandler:
        self._owners.append((domain, row, name))
        return self._close

    def _close(self, _: str) -> None:
        self._owners.pop()
