"""Graphs in JSON: node-link as d3 and networkx write it, and its near relatives."""

from typing import Any

from nodeloom.readers.file import File
from nodeloom.readers.formats.faults import NoGraphError, fault
from nodeloom.readers.formats.json_text import id_text, reported
from nodeloom.readers.formats.records import Records
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import Contents

_Items = list[dict[str, Any]]

_ENDS = (("source", "target"), ("from", "to"))
# Cytoscape, graphology and the JSON Graph Format keep an item's values one level down.
_WRAPPERS = frozenset(("data", "attributes", "metadata"))


def read_node_link(file: File, document: Any, options: ReadOptions) -> Contents:
    records = Records(file.name)
    graph = _graph(document, records)
    nodes, links = _nodes_and_links(file, graph)
    records.directed = _direction(graph)
    ends = next((pair for pair in _ENDS if links and pair[0] in links[0]), _ENDS[0])
    key = _id_key(nodes)
    for position, node in enumerate(reported(file, nodes, 0.4, 0.5)):
        row = records.node(id_text(node.get(key)) if key else str(position))
        records.node_values.update(row, node, but=("id", key))

    by_position = _by_position(records.ids, key, links, ends)
    if by_position and key == "id":
        for _ in links:
            records.remark("edge", "read as naming positions in the list of nodes, not ids")

    def name(end: Any) -> str | None:
        # d3 replaces an end by the node itself once it has run.
        if isinstance(end, dict):
            return id_text(end.get(key or "index"))
        return records.ids[end] if by_position else id_text(end)

    for link in reported(file, links, 0.5, 1):
        one_way = _direction(link) if "directed" in link or "undirected" in link else None
        row = records.edge(name(link.get(ends[0])), name(link.get(ends[1])), 0, one_way)
        records.edge_values.update(row, link, but=ends)
    return records.contents(options)


def is_link(item: dict[str, Any], wrapped: bool = True) -> bool:
    """Say whether an object has two ends, which if `wrapped` may lie one level down."""
    values = _unwrapped(item) if wrapped else item
    return any(source in values and target in values for source, target in _ENDS)


def _graph(document: Any, records: Records) -> dict[str, Any]:
    """Find the object that has the nodes and links."""
    if isinstance(document, list):
        document = {"elements": document}
    if not isinstance(document, dict) or document.keys() & {"nodes", "links", "edges"}:
        return document if isinstance(document, dict) else {}
    inner = document.get("elements", document.get("graph"))
    if isinstance(graphs := document.get("graphs"), list) and graphs:
        inner = graphs[0]
        for _ in graphs[1:]:
            records.remark("graph", "after the first skipped")
    if isinstance(inner, list) and all(isinstance(each, dict) for each in inner):
        items, inner = inner, {"nodes": [], "edges": []}
        for item in items:
            inner["edges" if is_link(item) else "nodes"].append(_unwrapped(item))
        inner = inner if inner["edges"] or "multigraph" in document else None
    return document | inner if isinstance(inner, dict) else {}


def _nodes_and_links(file: File, graph: dict[str, Any]) -> tuple[_Items, _Items]:
    nodes, links = graph.get("nodes", []), graph.get("links", graph.get("edges"))
    if isinstance(nodes, dict):
        nodes = [
            (values if isinstance(values, dict) else {"label": values}) | {"id": name}
            for name, values in nodes.items()
        ]
    if links is None and "elements" in graph and nodes:
        links = []
    if not isinstance(nodes, list) or not isinstance(graph.get("adjacency", links), list):
        raise NoGraphError(
            f"{file.name} is JSON, but no network: it has neither nodes and links, nor the "
            "incidences of HIF. Export the network as node-link JSON, GraphML or CSV."
        )
    nodes = [_unwrapped(each) if isinstance(each, dict) else {"id": each} for each in nodes]
    if not isinstance(links, list):
        return nodes, _adjacent(file.name, graph, nodes)
    links = reported(file, links, 0.3, 0.4)
    return nodes, [_link(file.name, number, each) for number, each in enumerate(links, 1)]


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    if _WRAPPERS.isdisjoint(item):
        return item
    values: dict[str, Any] = {}
    for name, value in item.items():
        if name in _WRAPPERS and isinstance(value, dict):
            values = value | values
        else:
            values[name] = value
    return values


def _link(source: str, number: int, link: Any) -> dict[str, Any]:
    if isinstance(link, dict):
        return _unwrapped(link)
    if isinstance(link, list) and len(link) == 3 and isinstance(link[2], dict):
        return link[2] | {"source": link[0], "target": link[1]}
    if isinstance(link, list) and len(link) == 2:
        return {"source": link[0], "target": link[1]}
    cure = 'Write it like {"source": "a", "target": "b", "weight": 2}.'
    raise fault(source, None, f"edge {number:,} is neither an object nor a pair", cure)


def _adjacent(source: str, graph: dict[str, Any], nodes: _Items) -> _Items:
    """List the links of networkx's adjacency JSON, which has a list of neighbours for each node."""
    lists = graph["adjacency"]
    if len(lists) != len(nodes) or not all(
        isinstance(each, list) and all(isinstance(item, dict) for item in each) for each in lists
    ):
        raise fault(source, None, "the adjacency does not list objects for each of the nodes")
    return [
        {name: value for name, value in neighbour.items() if name != "id"}
        | {"source": node.get("id"), "target": neighbour.get("id")}
        for node, neighbours in zip(nodes, lists, strict=True)
        for neighbour in neighbours
    ]


def _direction(item: dict[str, Any]) -> bool | None:
    if item.get("undirected") is True:
        return False
    settings = item.get("options")
    said = item.get("directed", settings.get("type") if isinstance(settings, dict) else None)
    words = dict.fromkeys(("true", "1", "directed", "mixed"), True)
    words |= dict.fromkeys(("false", "0", "undirected"), False)
    return words.get(str(said).lower())


def _id_key(nodes: _Items) -> str:
    """Return what identifies the nodes; nothing if only their positions do."""
    if any("id" in node for node in nodes):
        return "id"
    for key in ("key", "name", "label"):
        if len({id_text(node.get(key)) for node in nodes} - {None, ""}) == len(nodes):
            return key
    return ""


def _by_position(ids: list[str], key: str, links: _Items, ends: tuple[str, str]) -> bool:
    """Say whether links give positions in the list of nodes, as before d3 4 and networkx 2."""
    values = (link.get(end) for link in links for end in ends)
    if not all(type(value) is int and 0 <= value < len(ids) for value in values):
        return False
    known = set(ids) if key in ("id", "key") else set()
    return not all(str(link[end]) in known for link in links for end in ends)
