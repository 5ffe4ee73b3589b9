"""GraphML, with the habits of Gephi, yEd and TinkerPop."""

from collections.abc import Mapping

from nodeloom.readers.formats.attributes import Attributes
from nodeloom.readers.formats.faults import fault
from nodeloom.readers.formats.records import Records
from nodeloom.readers.formats.xml_walk import Closer, Opener, Tag

_ONE_WAY = {"directed": True, "true": True, "1": True}
_ONE_WAY |= {"undirected": False, "false": False, "0": False}


class GraphML:
    """Nested graphs are flattened. Of several graphs side by side, the first is read."""

    def __init__(self, source: str) -> None:
        self.records = Records(source)
        self.openers: Mapping[str, Opener] = {
            "key": self._key,
            "default": self._default,
            "graph": self._graph,
            "node": self._node,
            "edge": self._edge,
            "hyperedge": self._hyperedge,
            "endpoint": self._endpoint,
            "data": self._data,
            "nodelabel": self._drawn_label,
            "label.text": self._drawn_label,
            "locator": self._locator,
        }
        # A key's name by its id; None for yEd's drawing data.
        self._names: dict[tuple[str, str], str | None] = {}
        self._last_key = ("all", "")
        self._directions: list[bool | None] = []
        # The open nodes and edges, with None for a graph, whose own data is not kept.
        self._owners: list[tuple[str, Attributes, int] | None] = [None]
        self._members: list[str] = []
        self._skipping = False
        self._has_graph = False
        self._last_labelled = -1

    def _key(self, tag: Tag, _: int) -> None:
        self._last_key = (tag.get("for", "all").removeprefix("hyper"), tag.get("id", ""))
        name = tag.get("attr.name") or tag.get("id")
        self._names[self._last_key] = None if "yfiles.type" in tag else name

    def _default(self, _: Tag, __: int) -> Closer:
        def close(text: str) -> None:
            name = self._names.get(self._last_key)
            targets = {"node": self.records.node_values, "edge": self.records.edge_values}
            for domain, values in targets.items():
                if name and text.strip() and self._last_key[0] in (domain, "all"):
                    values.defaults[name] = text.strip()

        return close

    def _graph(self, tag: Tag, line: int) -> Closer:
        outer = self._directions[-1] if self._directions else None
        one_way = _ONE_WAY.get(tag.get("edgedefault", "").lower(), outer)
        if not self._has_graph:
            self._has_graph, self.records.directed = True, one_way
        elif not self._directions:
            self._skipping = True
            self.records.remark("graph", "after the first skipped", line)
        self._directions.append(one_way)
        self._owners.append(None)
        return self._close_graph

    def _close_graph(self, _: str) -> None:
        self._directions.pop()
        self._owners.pop()

    def _close(self, _: str) -> None:
        self._owners.pop()

    def _node(self, tag: Tag, line: int) -> Closer | None:
        if self._skipping:
            return None
        row = self.records.node(tag.get("id"), line)
        self._owners.append(("node", self.records.node_values, row))
        return self._close

    def _edge(self, tag: Tag, line: int) -> Closer | None:
        if self._skipping:
            return None
        one_way = self._directions[-1] if self._directions else None
        if "directed" in tag:
            one_way = _ONE_WAY.get(tag["directed"].lower(), one_way)
        row = self.records.edge(tag.get("source"), tag.get("target"), line, one_way)
        if "weight" in tag:
            self.records.edge_values.add(row, "weight", tag["weight"])
        self._owners.append(("edge", self.records.edge_values, row))
        return self._close

    def _hyperedge(self, _: Tag, line: int) -> Closer | None:
        if self._skipping:
            return None
        self._members = []
        row = self.records.hyperedge(self._members, line)
        self._owners.append(("edge", self.records.edge_values, row))
        return self._close

    def _endpoint(self, tag: Tag, line: int) -> Closer | None:
        if self._skipping:
            return None
        if not tag.get("node"):
            raise fault(self.records.source, line, "this endpoint names no node")
        self._members.append(tag["node"])
        self._owners.append(None)
        return self._close

    def _data(self, tag: Tag, _: int) -> Closer | None:
        if (owner := self._owners[-1]) is None:
            return None
        (domain, values, row), key = owner, tag.get("key", "")
        name = self._names.get((domain, key), self._names.get(("all", key), key))
        return (lambda text: values.add(row, name, text.strip())) if name else None

    def _drawn_label(self, _: Tag, __: int) -> Closer | None:
        """yEd keeps a node's name among its drawing data; a group has it twice."""
        owner = self._owners[-1]
        if owner is None or owner[0] != "node" or owner[2] == self._last_labelled:
            return None
        values, row = owner[1:]
        self._last_labelled = row
        return lambda text: values.add(row, "label", text.strip())

    def _locator(self, _: Tag, line: int) -> None:
        self.records.remark("link", "to another file not followed", line)
