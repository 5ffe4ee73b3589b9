"""The Hypergraph Interchange Format."""

from typing import Any

import jsonschema_rs
import polars as pl

from nodeloom.errors import ReadError, WeightError
from nodeloom.readers.file import File
from nodeloom.readers.formats.attributes import Attributes
from nodeloom.readers.formats.json_text import id_text, reported
from nodeloom.readers.formats.weights import checked_weights, written_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import Contents, MemberRows, NodeRows
from nodeloom.wording import count, excerpt


def read_hif(file: File, document: Any, options: ReadOptions) -> Contents:
    """Keep a hyperedge's members, head and tail together, and the weight of the whole."""
    name = file.name
    _validate(name, document, options.weighted)
    nodes = _described(document, "node")
    edges = _described(document, "edge")
    edge_rows, node_rows = ({key: row for row, key in enumerate(each)} for each in (edges, nodes))
    owners, places = [], []
    n_weighted = n_negative = 0
    for incidence in reported(file, document["incidences"], 0.4, 0.9):
        owners.append(edge_rows.setdefault(incidence["edge"], len(edge_rows)))
        places.append(node_rows.setdefault(incidence["node"], len(node_rows)))
        if options.weighted and (weight := incidence.get("weight", 1)) != 1:
            n_weighted, n_negative = n_weighted + 1, n_negative + (weight < 0)
    ids = pl.Series("id", [id_text(node) or "" for node in node_rows], pl.String)
    members = _grouped(ids.gather(pl.Series(places, dtype=pl.Int64)), owners, len(edge_rows))

    node_values, edge_values = Attributes(), Attributes()
    for store, described in ((node_values, nodes), (edge_values, edges)):
        for row, values in enumerate(described.values()):
            store.update(row, values)
    written = written_weights(name, edge_values, len(members), options, guess=False)
    weights = checked_weights(written, lambda row: f"{name}, edge {excerpt(str([*edges][row]))}")
    frame = pl.DataFrame([members, weights])
    # An edge without members is dropped, and must not make the network weighted.
    frame = frame.with_columns(
        weight=pl.when(pl.col("members").list.len() > 0).then("weight").otherwise(1.0)
    )
    directed = document.get("network-type") == "directed"

    attributes, remarks = node_values.frame(len(ids))
    if n_alike := len(ids) - ids.n_unique():
        remarks.append(f"{count(n_alike, 'id')} given both as a number and as text merged")
    if n_weighted:
        negative = f", {n_negative:,} of them negative," * bool(n_negative)
        what = f"{count(n_weighted, 'weight')} of single members{negative} left out"
        remarks.append(f"{what}: a hyperedge has one weight")
    links = MemberRows(frame, directed=directed, weighted=bool(n_weighted))
    notes = tuple(f"{name}: {remark}." for remark in remarks)
    return Contents(name, links, NodeRows(name, ids, attributes), notes)


def _grouped(ids: pl.Series, owners: list[int], n_edges: int) -> pl.Series:
    """List each edge's members, once each. Python's lists would keep its collector busy."""
    pairs = pl.DataFrame({"edge": pl.Series(owners, dtype=pl.Int64), "members": ids})
    edges = pl.select(edge=pl.int_range(n_edges))
    lists = edges.join(pairs.group_by("edge").all(), "edge", "left", maintain_order="left")
    return lists["members"].fill_null([]).list.unique(maintain_order=True)


def _described(document: Any, noun: str) -> dict[object, dict[str, Any]]:
    """Return the values of each listed node or edge. A later listing updates an earlier one."""
    described: dict[object, dict[str, Any]] = {}
    for item in document.get(f"{noun}s", ()):
        values = described.setdefault(item[noun], {})
        values.update(item.get("attrs", ()))
        if "weight" in item:
            values["weight"] = item["weight"]
    return described


def _validate(name: str, document: Any, weighted: bool) -> None:
    try:
        jsonschema_rs.validate(_schema(weighted), document)
    except jsonschema_rs.ValidationError as error:
        path = error.instance_path
        steps = (f"item {step + 1:,}" if isinstance(step, int) else step for step in path)
        # The message starts with the whole offending value.
        cause = error.message if len(error.message) < 120 else f"...{error.message[-100:]}"
        where = f"{name} is not valid HIF, in {', '.join(steps) or 'its outer object'}: {cause}."
        if path[-1:] == ["weight"]:
            raise WeightError(f"{where} Mend it, or open the file as unweighted.") from None
        raise ReadError(f"{where} Mend it; fields of your own belong in attrs.") from None


def _schema(weighted: bool) -> dict[str, Any]:
    def record(required: list[str], fields: dict[str, Any]) -> dict[str, Any]:
        closed = {"type": "object", "additionalProperties": False}
        return closed | {"required": required, "properties": fields}

    def records(*ids: str, **others: Any) -> dict[str, Any]:
        fields = {name: {"type": ["string", "integer"]} for name in ids} | others
        fields |= {"weight": {"type": "number"} if weighted else {}, "attrs": {"type": "object"}}
        return {"type": "array", "items": record(list(ids), fields)}

    fields = {
        "network-type": {"enum": ["undirected", "directed", "asc"]},
        "metadata": {"type": "object"},
        "nodes": records("node"),
        "edges": records("edge"),
        "incidences": records("edge", "node", direction={"enum": ["head", "tail"]}),
    }
    return record(["incidences"], fields)
