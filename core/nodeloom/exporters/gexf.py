"""GEXF, which Gephi and networkx both read: the network, laid out as on the map."""

import colorsys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from nodeloom.exporters.blocks import (
    XML_DECLARATION,
    XML_FORBIDDEN,
    concat_text,
    encode_lines,
    escape_xml,
    format_vectors,
    write_blocks,
)
from nodeloom.exporters.columns import NodeFrame
from nodeloom.exporters.context import ExportContext, underscore_rule
from nodeloom.network.convert import as_plain
from nodeloom.network.hyperedges import incidence
from nodeloom.network.links import Edges, Hyperedges
from nodeloom.network.nodes import Nodes
from nodeloom.network.series import text_series
from nodeloom.utils.arrays import Floats
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import chain_progress
from nodeloom.utils.text import count

_XML_RULE = underscore_rule(f"[{''.join(XML_FORBIDDEN)}]", "that XML cannot hold")
# Attribute names that this writer or networkx's reader uses for itself.
_RESERVED = ("vector", "hyperedge", "label", "viz", "pid", "self", "node_for_adding")
_RESERVED_ON_EDGES = ("id", "key", "kind", "label", "networkx_key", "self", "type", "weight")
_TYPES = {pl.String: "string", pl.Int64: "long", pl.Float64: "double"}
_NAMESPACES = {"1.2": "http://www.gexf.net/1.2draft", "1.3": "http://gexf.net/1.3"}


def write_gexf(context: ExportContext) -> Iterator[float]:
    network, write = context.network, context.file.write
    columns = context.columns(_RESERVED).typed()
    relations = pl.Series(network.relations.names if network.relations else (), dtype=pl.String)
    kept = _kept_columns(context)
    titles = pl.Series(list(kept), dtype=pl.String)
    columns, (names, relations, titles, *cells) = context.names.escape_table(
        columns, _XML_RULE, columns.node_names(), relations, titles, *kept.values()
    )
    kept = dict(zip(titles, cells, strict=True))
    names = context.names.disambiguate(names, columns, [*columns.around({}).values(), relations])
    values = columns.around({})
    labels = values.pop("id")
    positions, colours = _scale_for_gephi(context.positions), _colours(network.nodes)
    attribute_types = _types_of(values) | {"vector": "string"}

    if isinstance(network.links, Hyperedges):
        edges, centres = as_plain(network)[0], _centres(network.links, positions)
        names = pl.concat([names, _hyperedge_names(len(centres), names)], rechunk=True)
        attribute_types["hyperedge"] = "boolean"
        extra = count(len(centres), "extra node")
        text = f"GEXF has no hyperedges, so they are written as {extra}."
        context.notes.append(Note("hyperedges-as-nodes", text))
    else:
        edges, centres = network.links, positions[:0]
    names, relations = escape_xml(names), escape_xml(relations)

    def node_rows(rows: slice) -> pl.Series:
        texts = [escape_xml(column[rows]) for column in values.values()]
        texts.append(format_vectors(context.vectors[rows], " "))
        return concat_text(
            *('<node id="', names[rows], '" label="', escape_xml(labels[rows]), '"><attvalues>'),
            *_attribute_values(texts),
            *("</attvalues>", colours[rows], _position(positions[rows]), "</node>"),
        )

    def hyperedge_rows(rows: slice) -> pl.Series:
        centre_names = names[network.n_nodes :][rows]
        return concat_text(
            *('<node id="', centre_names, '" label="', centre_names, '">'),
            f'<attvalues><attvalue for="{len(attribute_types) - 1}" value="true"/></attvalues>',
            *(_position(centres[rows]), '<viz:size value="3"/></node>'),
        )

    def section(
        markup: Callable[[slice], pl.Series], n_rows: int, width: int, end: str
    ) -> Iterator[float]:
        yield from write_blocks(write, lambda rows: encode_lines([markup(rows)]), n_rows, width)
        write(end.encode())

    write(_header(attribute_types, _types_of(kept), edges).encode())
    # Each edge repeats two names, so long ones call for smaller blocks.
    edge_width = 8 + 4 * len(kept) + int(names.str.len_bytes().to_numpy().max(initial=0)) // 64
    edge_rows = partial(_edge_rows, edges, names, relations, list(kept.values()))
    sections = (
        (node_rows, network.n_nodes, context.dim + 4 * len(attribute_types) + 8, ""),
        (hyperedge_rows, len(centres), 8, "</nodes>\n<edges>\n"),
        (edge_rows, len(edges.weights), edge_width, "</edges>\n</graph>\n</gexf>\n"),
    )
    yield from chain_progress(
        *((n * width, section(markup, n, width, end)) for markup, n, width, end in sections)
    )


def _kept_columns(context: ExportContext) -> dict[str, pl.Series]:
    """Return the edges' attributes. One whose name GEXF or networkx uses gets a trailing `_`."""
    links, columns = context.network.links, {}
    attributes = links.attributes if isinstance(links, Edges) else {}
    for original, texts in attributes.items():
        name = original
        while name in _RESERVED_ON_EDGES or (name != original and name in attributes):
            name += "_"
        if name != original:
            text = f'The edge attribute "{original}" has a reserved name, and becomes "{name}".'
            context.notes.append(Note("attribute-renamed", text))
        columns[name] = text_series(texts)
    return dict(NodeFrame({}, columns).typed().attributes)


def _types_of(columns: dict[str, pl.Series]) -> dict[str, str]:
    return {name: _TYPES[column.dtype.base_type()] for name, column in columns.items()}


def _attribute_values(texts: list[pl.Series]) -> list[pl.Series]:
    """Mark up each attribute by itself, so that a missing value drops only its own element."""
    return [
        concat_text(f'<attvalue for="{key}" value="', text, '"/>') for key, text in enumerate(texts)
    ]


def _declarations(owner: str, attribute_types: dict[str, str]) -> str:
    titles = escape_xml(pl.Series(list(attribute_types)))
    attributes = "".join(
        f'<attribute id="{key}" title="{title}" type="{kind}"/>\n'
        for key, (title, kind) in enumerate(zip(titles, attribute_types.values(), strict=True))
    )
    return attributes and f'<attributes class="{owner}">\n{attributes}</attributes>\n'


def _header(on_nodes: dict[str, str], on_edges: dict[str, str], edges: Edges) -> str:
    # More programs read 1.2, but an edge's `kind`, which holds its relation, came with 1.3.
    version = "1.3" if edges.relations else "1.2"
    namespace = _NAMESPACES[version]
    return (
        f"{XML_DECLARATION}"
        f'<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz" version="{version}">\n'
        "<meta><creator>Nodeloom</creator></meta>\n"
        f'<graph defaultedgetype="{"" if edges.directed else "un"}directed">\n'
        f"{_declarations('node', on_nodes)}{_declarations('edge', on_edges)}<nodes>\n"
    )


def _edge_rows(
    edges: Edges, names: pl.Series, relations: pl.Series, kept: list[pl.Series], rows: slice
) -> pl.Series:
    relation: str | pl.Series = ""
    if edges.relations:
        # Gephi merges parallel edges unless they differ in `kind`; networkx reads only `label`.
        texts = relations.gather(edges.relations.codes[rows])
        relation = concat_text(' label="', texts, '" kind="', texts, '"')
    values = _attribute_values([escape_xml(column[rows]) for column in kept])
    return concat_text(
        *('<edge id="', pl.int_range(rows.start, rows.stop, eager=True)),
        *('" source="', names.gather(edges.sources[rows])),
        *('" target="', names.gather(edges.targets[rows])),
        *('" weight="', pl.Series(edges.weights[rows]), '"', relation),
        *(("><attvalues>", *values, "</attvalues></edge>") if kept else ("/>",)),
    )


def _position(positions: Floats) -> pl.Series:
    return concat_text('<viz:position x="', format_vectors(positions, '" y="'), '" z="0"/>')


def _scale_for_gephi(positions: Floats) -> Floats:
    """Scale a map so that nodes of Gephi's usual size, 10, have room however many they are."""
    spread = float(np.sqrt(positions.var(axis=0).mean())) if len(positions) else 0
    return positions * np.float32(25 * len(positions) ** 0.5 / (spread or 1))


def _colours(nodes: Nodes) -> pl.Series:
    """Give each class a hue, or else each type. A node of several classes takes one of them."""
    codes = np.zeros(len(nodes), np.int32)
    if nodes.labels:
        codes[nodes.labels.nodes] = nodes.labels.classes.codes + 1
    elif nodes.types:
        codes = nodes.types.codes + 1
    # Steps of the golden ratio keep any number of hues about evenly apart.
    shades = (colorsys.hsv_to_rgb((0.6 + 0.618 * step) % 1, 0.7, 230) for step in range(500))
    tags = [f'<viz:color r="{r:.0f}" g="{g:.0f}" b="{b:.0f}"/>' for r, g, b in shades]
    return pl.Series(["", *tags]).gather(np.where(codes, (codes - 1) % len(tags) + 1, 0))


def _centres(links: Hyperedges, positions: Floats) -> Floats:
    members, sizes = incidence(links, len(positions)), links.sizes
    centres: Floats = members @ positions / np.maximum(sizes, 1).astype(np.float32)[:, None]
    return centres


def _hyperedge_names(n_hyperedges: int, taken: pl.Series) -> pl.Series:
    prefix = "hyperedge "
    while taken.str.starts_with(prefix).any():
        prefix = f"_{prefix}"
    return concat_text(prefix, pl.int_range(1, n_hyperedges + 1, eager=True))
