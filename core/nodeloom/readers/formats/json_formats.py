"""Networks in JSON: node-link and its dialects, JSON Lines, and HIF."""

from typing import Any

import polars as pl

from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.checks import NoGraphError
from nodeloom.readers.column_names import end_columns
from nodeloom.readers.formats.builder import AttributeStore, GraphBuilder
from nodeloom.readers.formats.json_values import (
    as_table,
    id_text,
    is_flat,
    parse_json,
    parse_json_lines,
    with_progress,
)
from nodeloom.readers.formats.weights import edge_weights
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import HyperedgeRows, RawNetwork
from nodeloom.readers.tabular.cells import Cells
from nodeloom.utils.text import count, excerpt

_Items = list[dict[str, Any]]

# The last two pairs are VOSviewer's, and those of OBO Graphs.
_ENDS = (("source", "target"), ("from", "to"), ("source_id", "target_id"), ("sub", "obj"))
# Cytoscape, graphology and the JSON Graph Format keep an item's values one level down.
_WRAPPERS = frozenset(("data", "attributes", "metadata"))
_GRAPH_KEYS = frozenset(("nodes", "links", "edges"))
_SIDES = ("nodes", "source", "target")


def read_json(file: InputFile, options: ReadOptions) -> RawNetwork | Cells:
    document = parse_json(file)
    keys = document.keys() if isinstance(document, dict) else set()
    # HIF also has the keys nodes and edges, so check for it first.
    if keys & {"incidences", "network-type"} or (keys and ".hif" in file.name.lower()):
        return _read_hif(file, document, options)
    # Web services wrap a list, as in {"stations": [...]}.
    if len(keys) == 1 and keys.isdisjoint(("links", "edges", "elements", "graphs", "hyperedges")):
        document = next((v for v in document.values() if isinstance(v, list)), document)
    if records := _records(document):
        return as_table(file, dict(enumerate(records, 1)))
    return _read_node_link(file, document, options)


def read_json_lines(file: InputFile, options: ReadOptions) -> Cells | RawNetwork:
    """Read one object a line: either the rows of a table, or a mix of nodes and edges."""
    items = list((records := parse_json_lines(file)).values())
    if not all(map(_is_link, items)) and any(_is_link(_unwrapped(item)) for item in items):
        return _read_node_link(file, items, options)
    return as_table(file, records)


def _records(document: Any) -> _Items:
    """Return the rows of a list of rows that are no links, of columns, or of ids and values."""
    if isinstance(document, dict) and end_columns(list(document)[:4]):
        # pandas writes each column as an object, by the numbers of the rows.
        columns = [list(v.values()) if isinstance(v, dict) else v for v in document.values()]
        if all(isinstance(v, list) and len(v) == len(columns[0]) for v in columns):
            rows = [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
            return rows if all(map(is_flat, rows)) else []
    if isinstance(document, list) and len(document) > 1:
        if all(isinstance(row, list) and len(row) == 2 for row in document):
            are_ids = all(isinstance(end, int | str) for row in document for end in row)
            return [{"0": one, "1": other} for one, other in document if are_ids]
        return document if all(is_flat(item) and not _is_link(item) for item in document) else []
    if not (isinstance(document, dict) and len(document) > 1 and _GRAPH_KEYS.isdisjoint(document)):
        return []
    if all(map(is_flat, document.values())):
        return _keyed_records(document)
    if not is_flat(document):
        return []
    is_uniform = len(set(map(type, document.values())) - {type(None), float}) < 2
    return [{"id": key, "values": value} for key, value in document.items() if is_uniform]


def _keyed_records(rows: dict[str, dict[str, Any]]) -> _Items:
    """Read `{"a": {"b": 2}}` as weighted edges if the inner keys are ids, and else as records."""
    inner = {key for row in rows.values() for key in row}
    if len(inner & rows.keys()) * 2 <= len(inner):
        is_table = all(len(row) * 2 > len(inner) for row in rows.values())
        return [{"id": key} | row for key, row in rows.items() if is_table]
    return [
        {"source": key, "target": other, "weight": weight}
        for key, row in rows.items()
        for other, weight in row.items() or [(None, None)]
    ]


def _read_node_link(file: InputFile, document: Any, options: ReadOptions) -> RawNetwork:
    """Read the JSON of d3 and networkx, or that of Cytoscape, graphology or JSON Graph Format."""
    builder = GraphBuilder(file.name)
    graph = _graph(document, builder)
    nodes, links = _nodes_and_links(file, graph)
    builder.directed = _direction(graph)
    ends = next((pair for pair in _ENDS if links and pair[0] in links[0]), _ENDS[0])
    key = _id_key(graph.get("nodes"), nodes, [link.get(ends[0]) for link in links[:1000]])
    for position, node in enumerate(with_progress(file, nodes, 0.4, 0.5)):
        row = builder.add_node(id_text(node.get(key)) if key else str(position))
        builder.node_attributes.update(row, node, skip=[key or "id"])

    by_position = _by_position(builder.ids, key, links, ends)
    if by_position and key == "id":
        what = "read as naming positions in the list of nodes, not ids"
        for _ in links:
            builder.note_item("ends-by-position", "edge", what)

    def name(end: Any) -> str | None:
        # After a simulation has run, d3 has replaced each end by the node object.
        if isinstance(end, dict):
            return id_text(end.get(key or "index"))
        return builder.ids[end] if by_position else id_text(end)

    for link in with_progress(file, links, 0.5, 1):
        one_way = _direction(link) if "directed" in link or "undirected" in link else None
        row = builder.add_edge(name(link.get(ends[0])), name(link.get(ends[1])), 0, one_way)
        builder.edge_attributes.update(row, link, skip=ends)
    for item in _hyperedges(file, graph):
        members = [end for side in _SIDES for end in map(id_text, item.get(side, ())) if end]
        builder.edge_attributes.update(builder.add_hyperedge(members), item, skip=_SIDES)
    return builder.build(options)


def _hyperedges(file: InputFile, graph: dict[str, Any]) -> _Items:
    """Return the hyperedges of the JSON Graph Format, whose members are in `_SIDES`."""
    items = graph.get("hyperedges", [])
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and all(isinstance(item.get(side, []), list) for side in _SIDES)
        for item in items
    ):
        raise file.error(None, "the hyperedges are not objects with lists of nodes")
    return list(map(_unwrapped, items))


def _is_link(item: dict[str, Any]) -> bool:
    return any(source in item and target in item for source, target in _ENDS)


def _graph(document: Any, builder: GraphBuilder) -> dict[str, Any]:
    """Find the object that has the nodes and links."""
    if isinstance(document, list):
        document = {"elements": document}
    if not isinstance(document, dict) or document.keys() & _GRAPH_KEYS:
        return document if isinstance(document, dict) else {}
    inner = document.get("elements", document.get("graph", document.get("network")))
    if isinstance(graphs := document.get("graphs"), list) and graphs:
        inner = graphs[0]
        for _ in graphs[1:]:
            builder.skip_graph()
    if isinstance(inner, list) and all(isinstance(item, dict) for item in inner):
        items, inner = inner, {"nodes": [], "edges": []}
        for item in map(_unwrapped, items):
            inner["edges" if _is_link(item) else "nodes"].append(item)
        inner = inner if inner["edges"] or "multigraph" in document else None
    if not isinstance(inner, dict):
        return {}
    # The JSON Graph Format is directed unless it says otherwise.
    is_jgf = document.keys() & {"graph", "graphs"} and "links" not in inner
    return ({"directed": True} if is_jgf else {}) | document | inner


def _nodes_and_links(file: InputFile, graph: dict[str, Any]) -> tuple[_Items, _Items]:
    nodes = graph.get("nodes", graph.get("items", []))
    links = graph.get("links", graph.get("edges"))
    if isinstance(nodes, dict):
        nodes = [
            (values if isinstance(values, dict) else {"label": values}) | {"id": name}
            for name, values in nodes.items()
        ]
    if links is None and graph.keys() & {"elements", "hyperedges"} and nodes:
        links = []
    if not isinstance(nodes, list) or not isinstance(graph.get("adjacency", links), list):
        raise NoGraphError(
            f"{file.name} is JSON, but no network: it has neither nodes and links, nor the "
            "incidences of HIF. Export the network as node-link JSON, GraphML or CSV."
        )
    nodes = [_unwrapped(node) if isinstance(node, dict) else {"id": node} for node in nodes]
    if not isinstance(links, list):
        return nodes, _adjacent(file, graph, nodes)
    links = with_progress(file, links, 0.3, 0.4)
    return nodes, [_link(file, number, link) for number, link in enumerate(links, 1)]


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


def _link(file: InputFile, number: int, link: Any) -> dict[str, Any]:
    if isinstance(link, dict):
        return _unwrapped(link)
    if isinstance(link, list) and len(link) == 3 and isinstance(link[2], dict):
        return link[2] | {"source": link[0], "target": link[1]}
    if isinstance(link, list) and len(link) == 2:
        return {"source": link[0], "target": link[1]}
    advice = 'Write it like {"source": "a", "target": "b", "weight": 2}.'
    raise file.error(None, f"edge {number:,} is neither an object nor a pair", advice)


def _adjacent(file: InputFile, graph: dict[str, Any], nodes: _Items) -> _Items:
    """List the links of networkx's adjacency JSON, which has a list of neighbours for each node."""
    lists = graph["adjacency"]
    if len(lists) != len(nodes) or not all(
        isinstance(neighbours, list) and all(isinstance(item, dict) for item in neighbours)
        for neighbours in lists
    ):
        raise file.error(None, "the adjacency does not list objects for each of the nodes")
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
    value = item.get("directed", settings.get("type") if isinstance(settings, dict) else None)
    words = dict.fromkeys(("true", "1", "directed", "mixed"), True)
    words |= dict.fromkeys(("false", "0", "undirected"), False)
    return words.get(str(value).lower())


def _id_key(given: Any, nodes: _Items, sources: list[Any]) -> str:
    """Return the key that identifies the nodes, or "" if only their positions do."""
    # In graphology's JSON, an `id` among the attributes is just an attribute.
    if isinstance(given, list) and all(
        isinstance(node, dict) and "key" in node and "id" not in node for node in given
    ):
        return "key"
    names = {
        key: {id_text(node.get(key)) for node in nodes} for key in ("id", "key", "name", "label")
    }
    keys = ["id"] * (names["id"] != {None})
    keys += [key for key in names if len(names[key] - {None, ""}) == len(nodes)]
    # Links may name their ends by `name`, although the nodes have ids too.
    named = {source for source in sources if isinstance(source, str)}
    if named and not any(named <= names[key] for key in keys):
        # Or by any other attribute that tells the nodes apart.
        for key in [*nodes[0]] if nodes else ():
            values = {text for node in nodes if isinstance(text := node.get(key), str) and text}
            if len(values) == len(nodes) and named <= values:
                return key
    return next((key for key in keys if named <= names[key]), keys[0] if keys else "")


def _by_position(ids: list[str], key: str, links: _Items, ends: tuple[str, str]) -> bool:
    """True if links refer to nodes by list index, as they did before d3 4 and networkx 2."""
    values = (link.get(end) for link in links for end in ends)
    if not all(type(value) is int and 0 <= value < len(ids) for value in values):
        return False
    known = set(ids) if key in ("id", "key") else set()
    return not all(str(link[end]) in known for link in links for end in ends)


def _read_hif(file: InputFile, document: Any, options: ReadOptions) -> RawNetwork:
    """Read the Hypergraph Interchange Format. Head and tail members are merged into one set."""
    _validate_hif(file.name, document, options.weighted)
    node_rows, node_values = _hif_items(document, "node")
    edge_rows, edge_values = _hif_items(document, "edge")
    edge_indices, node_indices = [], []
    n_weighted = n_negative = 0
    for incidence in with_progress(file, document["incidences"], 0.4, 0.9):
        edge_indices.append(edge_rows.setdefault(incidence["edge"], len(edge_rows)))
        node_indices.append(node_rows.setdefault(incidence["node"], len(node_rows)))
        if options.weighted and (weight := incidence.get("weight")) not in (1, None):
            n_weighted, n_negative = n_weighted + 1, n_negative + (weight < 0)
    ids = pl.Series("id", [id_text(node) or "" for node in node_rows], pl.String)
    members = _group_members(ids, node_indices, edge_indices, len(edge_rows))
    raw = edge_values.weights(file, len(members), options, guess=False)
    weights = edge_weights(
        file, raw, lambda at: f"{file.name}, edge {excerpt(str([*edge_rows][at]))}"
    )
    # An edge without members is dropped, and must not make the network weighted.
    frame = pl.DataFrame([members, weights.set(members.list.len() == 0, 1.0)])

    nodes = node_values.node_rows(file, ids)
    if n_merged := len(ids) - ids.n_unique():
        text = f"{count(n_merged, 'id')} given both as a number and as text merged"
        file.add_note("repeated-nodes-merged", text)
    if n_weighted:
        negative = f", {n_negative:,} of them negative," * bool(n_negative)
        what = f"{count(n_weighted, 'weight')} of single members{negative} left out"
        file.add_note("member-weights-dropped", f"{what}: a hyperedge has one weight")
    directed = document.get("network-type") == "directed"
    links = HyperedgeRows(frame, directed=directed, weighted=bool(n_weighted))
    return RawNetwork(file.name, links, nodes, tuple(file.notes))


def _group_members(ids: pl.Series, nodes: list[int], edges: list[int], n_edges: int) -> pl.Series:
    """List each edge's distinct members, in polars: many Python lists would slow the collector."""
    members = ids.gather(pl.Series(nodes, dtype=pl.Int64))
    pairs = pl.DataFrame({"edge": pl.Series(edges, dtype=pl.Int64), "members": members})
    all_edges = pl.select(edge=pl.int_range(n_edges))
    lists = all_edges.join(pairs.group_by("edge").all(), "edge", "left", maintain_order="left")
    return lists["members"].fill_null([]).list.unique(maintain_order=True)


def _hif_items(document: Any, noun: str) -> tuple[dict[object, int], AttributeStore]:
    """Return the row and the values of each listed node or edge. A repeated listing updates it."""
    by_id: dict[object, dict[str, Any]] = {}
    for item in document.get(f"{noun}s", ()):
        values = by_id.setdefault(item[noun], {})
        values.update(item.get("attrs", ()))
        if "weight" in item:
            values["weight"] = item["weight"]
    store = AttributeStore()
    for row, values in enumerate(by_id.values()):
        store.update(row, values)
    return {key: row for row, key in enumerate(by_id)}, store


def _validate_hif(name: str, document: Any, weighted: bool) -> None:
    # Imported here, so that the other JSON formats do not load this large library.
    import jsonschema_rs

    try:
        jsonschema_rs.validate(_hif_schema(weighted), document)
    except jsonschema_rs.ValidationError as error:
        path = error.instance_path
        steps = (f"item {step + 1:,}" if isinstance(step, int) else step for step in path)
        # The message starts with the whole offending value.
        cause = error.message if len(error.message) < 120 else f"...{error.message[-100:]}"
        where = f"{name} is not valid HIF, in {', '.join(steps) or 'its outer object'}: {cause}."
        if path[-1:] == ["weight"]:
            raise WeightError(f"{where} Mend it, or open the file as unweighted.") from None
        raise ReadError(f"{where} Mend it; fields of your own belong in attrs.") from None


def _hif_schema(weighted: bool) -> dict[str, Any]:
    # NaN is no JSON number, but is allowed as a missing weight.
    weight = {"not": {"type": ["string", "array", "object", "boolean"]}} if weighted else {}

    def record(required: list[str], fields: dict[str, Any]) -> dict[str, Any]:
        closed = {"type": "object", "additionalProperties": False}
        return closed | {"required": required, "properties": fields}

    def records(*ids: str, **others: Any) -> dict[str, Any]:
        fields: dict[str, Any] = {name: {"type": ["string", "integer"]} for name in ids}
        fields |= {"weight": weight, "attrs": {"type": "object"}} | others
        return {"type": "array", "items": record(list(ids), fields)}

    fields = {
        "network-type": {"enum": ["undirected", "directed", "asc"]},
        "metadata": {"type": "object"},
        "nodes": records("node"),
        "edges": records("edge", weight={}),
        "incidences": records("edge", "node", direction={"enum": ["head", "tail"]}),
    }
    return record(["incidences"], fields)
