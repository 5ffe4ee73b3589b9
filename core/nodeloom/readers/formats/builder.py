"""Building a network from the nodes, edges and attributes that a parser finds one at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nodeloom.readers.checks import MAX_COLUMNS, Source, count_note, name_list
from nodeloom.readers.column_names import columns_for
from nodeloom.readers.formats.weights import edge_weights
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.rows import EdgeRows, HyperedgeRows, NodeRows, RawNetwork
from nodeloom.readers.tabular.values import (
    DIRECTION_WORD,
    chosen_weight,
    to_numbers,
    without_missing,
)
from nodeloom.utils.text import count, excerpt

# Attributes that may hold relations, and how many. A name is more often a street's.
_RELATION_HINTS = {"type": 10_000, "kind": 10_000, "label": 10_000, "name": 20}
_BATCH = 100_000
# Columns are dense, so very many rare attributes would take quadratic memory.
_FREE_CELLS = 10_000_000
_CELLS_PER_VALUE = 20
_COLLECTIONS = (list, tuple, set, frozenset)
_MAX_GUESSES = 10


class AttributeStore:
    """Attribute values by name and row. `defaults` apply where a row has no value."""

    def __init__(self) -> None:
        self.defaults: dict[str, str] = {}
        self._columns: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._columns, *self.defaults]))

    def add(self, row: int, name: str, value: object) -> None:
        """Add a value, or a list of values. Adding to the same row and name again makes a list."""
        if value is not None and not (isinstance(value, str) and not value):
            rows, values = self._columns[name]
            rows.append(row)
            values.append(value)

    def update(self, row: int, values: Mapping[Any, Any], skip: Iterable[str] = ()) -> None:
        for name, value in values.items():
            if name not in skip:
                self.add(row, str(name), value)

    def column(self, name: str, n_rows: int) -> pl.Series:
        """Return text for each row, or lists of text if some row has several values."""
        rows, values = self._columns.get(name, ([], []))
        cells: list[Any] = [self.defaults.get(name)] * n_rows
        if len(set(rows)) == len(rows) and not any(map(_is_multi_valued, values)):
            for row, value in zip(rows, values, strict=True):
                cells[row] = str(value)
            return pl.Series(name, cells, pl.String)
        lists: list[list[str]] = [[] for _ in cells]
        for row, value in zip(rows, values, strict=True):
            items = value if _is_multi_valued(value) else [value]
            lists[row] += [str(item) for item in items if item is not None]
        default = [self.defaults[name]] if name in self.defaults else []
        return text_lists(name, [items or default for items in lists])

    def text(self, name: str, n_rows: int) -> pl.Series:
        """Return one text for each row."""
        values = self.column(name, n_rows)
        return values.list.join("; ") if values.dtype == pl.List else values

    def weights(
        self, source: Source, n_rows: int, options: ReadOptions, guess: bool = True
    ) -> pl.Series:
        """Return the attribute that holds the weights, as text. If none does, its name is empty."""
        names = self.names if options.weighted else []
        if name := chosen_weight(source.name, names, options):
            return self.text(name, n_rows)
        if "weight" in names:
            return self.text("weight", n_rows)
        for index in columns_for("weight", names)[:_MAX_GUESSES] if guess else ():
            raw = self.text(names[index], n_rows)
            # An attribute called `value` may also be a caption.
            given = without_missing(raw)
            if "weight" in names[index].lower() or to_numbers(given).count() * 2 > given.count():
                return raw
        return pl.Series("", dtype=pl.String).extend_constant(None, n_rows)

    def node_rows(self, source: Source, ids: pl.Series) -> NodeRows:
        """Return the attributes of the nodes `ids`, with a note if there were too many to keep."""
        sizes = {name: len(self._columns.get(name, ((), ()))[0]) for name in self.names}
        limit = (_FREE_CELLS + _CELLS_PER_VALUE * sum(sizes.values())) // max(len(ids), 1)
        kept = set(sorted(sizes, key=lambda name: -sizes[name])[: min(limit, MAX_COLUMNS)])
        frame = pl.DataFrame({name: self.column(name, len(ids)) for name in sizes if name in kept})
        if n_dropped := len(sizes) - len(kept):
            text = f"{count(n_dropped, 'rare node attribute')} left out"
            source.add_note("node-attributes-dropped", text)
        return NodeRows(source.name, ids, frame)


def text_lists(name: str, lists: Sequence[Sequence[str]]) -> pl.Series:
    """Build a list column by slicing a flat one, which is many times faster in polars."""
    if not lists:
        return pl.Series(name, dtype=pl.List(pl.String))
    sizes = pl.Series([len(texts) for texts in lists], dtype=pl.Int64)
    flat = pl.Series([text for texts in lists for text in texts], dtype=pl.String)
    rows = pl.DataFrame({"start": sizes.cum_sum() - sizes, "size": sizes})
    slices = pl.lit(flat).implode().list.slice("start", "size")
    return rows.with_columns(slices.alias(name))[name]


def _is_multi_valued(value: object) -> bool:
    """True for a collection of values. A position or a vector of floats is a single value."""
    return isinstance(value, _COLLECTIONS) and not any(isinstance(item, float) for item in value)


class GraphBuilder:
    """Collects nodes, edges and hyperedges with their attributes.

    `line` is an item's line number, for messages, or 0 if it is unknown.
    """

    def __init__(self, source: str) -> None:
        self.source = Source(source)
        self.node_attributes, self.edge_attributes = AttributeStore(), AttributeStore()
        self.ids: list[str] = []
        # The direction of the edges that do not give their own.
        self.directed: bool | None = None
        self._node_lines, self._edge_lines = array("q"), array("q")
        self._batch: list[tuple[str | None, str | None, bool | None]] = []
        self._batches: list[pl.DataFrame] = []
        self._members: dict[int, list[str]] = {}
        # The lines of the items that each note counts, by its code, noun and text.
        self._noted: dict[tuple[str, str, str], list[int]] = {}

    def add_node(self, name: str | None, line: int = 0) -> int:
        """Add a node, and return its row in `node_attributes`."""
        if not name:
            raise self.source.error(line, f"node {len(self.ids) + 1:,} has no id", "Give it one.")
        self.ids.append(name)
        self._node_lines.append(line)
        return len(self.ids) - 1

    def add_edge(
        self, source: str | None, target: str | None, line: int = 0, one_way: bool | None = None
    ) -> int:
        """Add an edge, and return its row in `edge_attributes`. `one_way` overrides `directed`."""
        if not (source and target):
            cause = f"edge {len(self._edge_lines) + 1:,} has no {'target' if source else 'source'}"
            raise self.source.error(line, cause, "Give it one.")
        return self._add_link(source, target, one_way, line)

    def add_hyperedge(self, members: list[str], line: int = 0) -> int:
        """Add a hyperedge, and return its row in `edge_attributes`. `members` may still grow."""
        row = self._add_link(None, None, None, line)
        self._members[row] = members
        return row

    def note_item(self, code: str, noun: str, what: str, line: int = 0) -> None:
        """Count one more item for a note of the form "3 NOUNs WHAT"."""
        self._noted.setdefault((code, noun, what), []).append(line)

    def skip_graph(self, line: int = 0) -> None:
        self.note_item("later-graphs-skipped", "graph", "after the first skipped", line)

    def build(self, options: ReadOptions, guess_weight: bool = True) -> RawNetwork:
        """Return the network. With `guess_weight`, `score` or the like may be the weight."""
        self._flush_batch()
        frame = pl.concat(self._batches).with_columns(
            pl.col("one_way").fill_null(pl.lit(self.directed, pl.Boolean)),
            line=pl.Series(np.asarray(self._edge_lines)).replace(0, None),
        )
        raw = self.edge_attributes.weights(self.source, len(frame), options, guess_weight)
        frame = frame.with_columns(self._weights(frame, raw))
        relation = None if self._members else self._relation(options)
        if relation:
            frame = frame.with_columns(relation=self.edge_attributes.text(relation, len(frame)))
        ids = pl.Series("id", self.ids, pl.String)
        nodes = self.node_attributes.node_rows(self.source, ids)
        self._check_ids(ids, frame)
        links = self._member_rows(frame) if self._members else EdgeRows(frame)
        if isinstance(links, EdgeRows) and nodes.attributes.schema.get("labelV") == pl.String:
            links, nodes = _with_types(links, nodes, "labelV")
        self._note_attributes(raw.name, relation, options)
        name, notes = self.source.name, self.source.notes
        for (code, noun, what), lines in self._noted.items():
            if lines:
                first_lines = list(filter(None, lines[:4]))
                notes.append(count_note(code, name, len(lines), what, first_lines, noun))
        return RawNetwork(name, links, nodes, tuple(notes))

    def _add_link(
        self, source: str | None, target: str | None, one_way: bool | None, line: int
    ) -> int:
        if len(self._batch) == _BATCH:
            self._flush_batch()
        self._batch.append((source, target, one_way))
        self._edge_lines.append(line)
        return len(self._edge_lines) - 1

    def _flush_batch(self) -> None:
        """Move the pending edges to polars, where they take a quarter of the memory."""
        schema = {"end0": pl.String, "end1": pl.String, "one_way": pl.Boolean}
        columns = {name: [row[index] for row in self._batch] for index, name in enumerate(schema)}
        self._batches.append(pl.DataFrame(columns, schema))
        self._batch = []

    def _weights(self, frame: pl.DataFrame, raw: pl.Series) -> pl.Series:
        def where(row: int) -> str:
            source, target, line = frame.select("end0", "end1", "line").row(row)
            if line or source is None:
                return self.source.location(line)
            return f"{self.source.name}, edge from {excerpt(source)} to {excerpt(target)}"

        return edge_weights(self.source, raw, where)

    def _relation(self, options: ReadOptions) -> str | None:
        """Return the attribute that holds the edges' relations, if one does."""
        names = self.edge_attributes.names
        likely = ["labelE", "pred", *(names[index] for index in columns_for("relation", names))]
        if options.kind == "typed":
            likely += ["type", "kind", "label"]
        elif options.kind is None:
            likely += [name for name in _RELATION_HINTS if self._holds_relations(name)]
        # Ignore `r`, which is the red of an edge's colour in Gephi's files.
        return next((name for name in likely if name in names and len(name) > 1), None)

    def _holds_relations(self, name: str) -> bool:
        """True if each edge has one of a few words, other than a direction or a style of line."""
        if name not in self.edge_attributes.names:
            return False
        words = self.edge_attributes.text(name, len(self._edge_lines))
        distinct = words.unique()
        is_drawn = distinct.str.contains(rf"{DIRECTION_WORD}|arrow|^line|curve|dash|dott|solid|^\d")
        is_few = 1 < len(distinct) <= min(len(words) / 5, _RELATION_HINTS[name])
        # An edge's label may repeat the id of one of its ends.
        is_few = is_few and not (name == "label" and distinct.is_in(self.ids).all())
        return is_few and not (words.has_nulls() or is_drawn.any())

    def _note_attributes(self, weight: str, relation: str | None, options: ReadOptions) -> None:
        """Note a guessed weight attribute, and the edge attributes that are dropped."""
        if weight.lower() not in ("", "weight") and not options.weight_column:
            self.source.add_note("weight-column", f"the weights are read from {excerpt(weight)}")
        used = (weight, relation, "weight", "id", "key")
        if unused := [name for name in self.edge_attributes.names if name not in used]:
            text = f"{count(len(unused), 'edge attribute')} left out ({name_list(unused)})"
            self.source.add_note("edge-attributes-dropped", text)

    def _check_ids(self, ids: pl.Series, frame: pl.DataFrame) -> None:
        repeated = np.asarray(self._node_lines)[~ids.is_first_distinct().to_numpy()]
        what = "with the id of an earlier one merged"
        self._noted["repeated-nodes-merged", "node", what] = repeated.tolist()
        if len(ids):
            unknown = ~pl.all_horizontal(pl.col("end0", "end1").is_in(ids.implode()))
            what = "to a node that is not declared: the node is added"
            self._noted["undeclared-nodes", "edge", what] = frame.filter(unknown)["line"].to_list()

    def _member_rows(self, frame: pl.DataFrame) -> HyperedgeRows:
        pairs = enumerate(frame.select("end0", "end1").iter_rows())
        members = [self._members.get(row, ends) for row, ends in pairs]
        rows = frame.select("line", "weight").with_columns(
            text_lists("members", members).list.unique(maintain_order=True)
        )
        return HyperedgeRows(rows, directed=bool(self.directed))


def _with_types(links: EdgeRows, nodes: NodeRows, name: str) -> tuple[EdgeRows, NodeRows]:
    """Use the attribute `name` as the node type. An undeclared node gets the type ""."""
    types = nodes.attributes[name].fill_null("")
    first = nodes.ids.is_first_distinct()

    def type_of(ids: pl.Series) -> pl.Series:
        return ids.replace_strict(nodes.ids.filter(first), types.filter(first), default="")

    links = links.with_types(type_of(links.frame["end0"]), type_of(links.frame["end1"]))
    others = replace(nodes, attributes=nodes.attributes.drop(name))
    return links, others.with_types(type_of(nodes.ids))
