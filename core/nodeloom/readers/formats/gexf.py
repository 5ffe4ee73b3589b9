"""GEXF, Gephi's format, in versions 1.0 to 1.3."""

import re
from collections.abc import Mapping

from nodeloom.readers.formats.attributes import Attributes
from nodeloom.readers.formats.records import Records
from nodeloom.readers.formats.xml_walk import Closer, Opener, Tag

_ONE_WAY = {"directed": True, "undirected": False, "mutual": False}
_ITEM = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,;|][^,;|]*)""")


class Gexf:
    """Nested nodes are flattened. Of a value that changes over time, the last is kept."""

    def __init__(self, source: str) -> None:
        self.records = Records(source)
        self.openers: Mapping[str, Opener] = {
            "graph": self._graph,
            "attributes": self._attributes,
            "attribute": self._attribute,
            "default": self._default,
            "node": self._node,
            "edge": self._edge,
            "attvalue": self._attvalue,
        }
        self._stores = {"node": self.records.node_values, "edge": self.records.edge_values}
        # Each declared attribute's title and whether it is a list, by its class and id.
        self._declared: dict[tuple[str, str], tuple[str, bool]] = {}
        self._domain, self._last_title = "node", ""
        # Each open node or edge: its class, store, row, own values and declared attributes' values.
        self._owners: list[tuple[str, Attributes, int, dict[str, object], dict[str, object]]] = []

    def _graph(self, tag: Tag, _: int) -> None:
        self.records.directed = _ONE_WAY.get(tag.get("defaultedgetype", "").lower(), False)

    def _attributes(self, tag: Tag, _: int) -> None:
        self._domain = tag.get("class", "node").lower()

    def _attribute(self, tag: Tag, _: int) -> None:
        key = tag.get("id", "")
        # Gephi gives a changing weight the id weight and a translated title.
        self._last_title = key if key == "weight" else tag.get("title") or key
        self._declared[self._domain, key] = (self._last_title, tag.get("type", "")[:4] == "list")

    def _default(self, _: Tag, __: int) -> Closer:
        def close(text: str) -> None:
            if self._domain in self._stores and self._last_title and text.strip():
                self._stores[self._domain].defaults[self._last_title] = text.strip()

        return close

    def _node(self, tag: Tag, line: int) -> Closer:
        row = self.records.node(tag.get("id"), line)
        own: dict[str, object] = {"label": tag.get("label"), "parent": tag.get("pid")}
        self._owners.append(("node", self.records.node_values, row, own, {}))
        return self._close

    def _edge(self, tag: Tag, line: int) -> Closer:
        one_way = _ONE_WAY.get(tag["type"].lower()) if "type" in tag else None
        row = self.records.edge(tag.get("source"), tag.get("target"), line, one_way)
        own: dict[str, object] = {name: tag[name] for name in ("weight", "label") if name in tag}
        if "kind" in tag:
            own["relation"] = tag["kind"]
        self._owners.append(("edge", self.records.edge_values, row, own, {}))
        return self._close

    def _attvalue(self, tag: Tag, line: int) -> None:
        if not self._owners:
            return
        domain, *_, values = self._owners[-1]
        key, value = tag.get("for") or tag.get("id", ""), tag.get("value", "")
        title, is_list = self._declared.get((domain, key), (key, False))
        if title in values:
            self.records.remark("value", "replaced by a later one of the same attribute", line)
        if title:
            values[title] = _items(value) if is_list else value

    def _close(self, _: str) -> None:
        store, row, own, values = self._owners.pop()[1:]
        if "label" in values and own.get("label"):
            own["caption"] = own["label"]
        store.update(row, own | values)


def _items(value: str) -> list[str]:
    """Split a list, written `a|b` before version 1.3 and `[a, "b, c"]` since."""
    inner = value[1:-1] if value[:1] + value[-1:] == "[]" else value
    return ["".join(groups).strip() for groups in _ITEM.findall(inner)]
