"""Collecting tables and graph files, completing their recipes, and building one network of them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from nodeloom.errors import NoTableError, OnlyNodesError, ReadError, SettingsError
from nodeloom.network.network import Network
from nodeloom.network.series import text_series
from nodeloom.readers import exports
from nodeloom.readers.assemble import MergeStreamed, assemble
from nodeloom.readers.column_names import end_columns
from nodeloom.readers.guessing.links import guess_links
from nodeloom.readers.guessing.opening import open_table, open_tables, stated_for
from nodeloom.readers.guessing.table_roles import describes_nodes, has_other_edges
from nodeloom.readers.node_tables import join_node_tables, relation_names
from nodeloom.readers.options import ReadOptions
from nodeloom.readers.own_outputs import OutputKind
from nodeloom.readers.questions import Preview
from nodeloom.readers.recipe import PAIR_ROLES
from nodeloom.readers.rows import NodeRows, RawNetwork, ids_in
from nodeloom.readers.streaming.streams import SAMPLING_PROGRESS, check_streamable
from nodeloom.readers.tabular.cells import Cells
from nodeloom.readers.tabular.link_table import read_links
from nodeloom.readers.tabular.table import Table
from nodeloom.utils.notes import Note
from nodeloom.utils.text import first_few

# Receives the fraction done, and a preview of how the tables are read.
Watch: TypeAlias = Callable[[float | Preview], None]

_NO_DATA_SHEET = r"(?i)\[(read ?me|notes?|about|info|legend|description|licen[cs]e|metadata)\]$"


class NetworkReader:
    """Collects sources through `add`. `network` then completes their recipes, and follows them."""

    # Whether a file that the user named is read even though it is a Nodeloom output.
    reads_outputs = False

    def __init__(
        self,
        options: ReadOptions,
        watch: Watch = lambda _: None,
        open_network: Network | None = None,
    ) -> None:
        self._given, self._open_network = options, open_network
        # `least_weight` needs the weights to be read, even if they are dropped afterwards.
        needs_weights = options.weighted or options.least_weight is not None
        self.options = replace(options, weighted=needs_weights)
        self.watch = watch
        # The sources that are not tables: graph files, networkx graphs and matrices.
        self.graphs: list[RawNetwork] = []
        # Node tables that can be read only once the ids in use are known.
        self.late_nodes: list[Callable[[pl.Series], list[NodeRows]]] = []
        self.skipped: list[str] = []
        # The Nodeloom outputs that were skipped, by name.
        self.outputs: dict[str, OutputKind] = {}
        # Networks that Nodeloom exported. They are skipped if other sources give the same edges.
        self.exported_networks: list[RawNetwork] = []
        self._cells: list[Cells] = []
        self._label_tables: list[Table] = []
        self._scored: set[str] = set()
        self.has_sheets = False
        self._merge: MergeStreamed | None = None

    def add(self, part: Cells | RawNetwork, is_labels: bool = False, found: bool = False) -> None:
        """Add a source. One that was `found` rather than named is skipped if it is unrelated."""
        stated = stated_for(part.source, self.options.tables)
        if isinstance(part, RawNetwork):
            if is_labels:
                raise ReadError(f"{part.source} is a network. Give a table of ids and classes.")
            self.graphs.append(part)
        elif found and not stated.role and re.search(_NO_DATA_SHEET, part.source):
            self.skipped.append(part.source)
        else:
            self._add_table(replace(part, found=found and not stated.role), is_labels)

    def _add_table(self, cells: Cells, is_labels: bool) -> None:
        kind = exports.kind_of_cells(cells)
        if cells.in_memory and kind != "vectors":
            # A data frame is passed on purpose, so predicted links in one are meant as edges.
            kind = None
        if kind and kind != "scores" and (cells.found or not is_labels):
            self.outputs[cells.source] = kind
        elif is_labels:
            cells = exports.node_cells(cells) if kind == "vectors" else cells
            stated = replace(stated_for(cells.source, self.options.tables), role="nodes")
            table = open_table(replace(cells, found=False), ReadOptions(), stated, [cells])
            if kind and kind != "vectors" and (kind != "scores" or end_columns(table.header)):
                raise exports.no_labels_error(cells.source, kind)
            self._label_tables.append(replace(table, is_labels=True))
        else:
            self._cells.append(cells)
            self._scored.update([cells.source] * (kind == "scores"))

    def network(self) -> Network:
        """Build the network. The collected sources are released on the way, so call it once.

        Raises `AmbiguousError` if a guess is too weak to go by.
        """
        graphs = [part.source for part in self.graphs + self.exported_networks]
        tables = self._open_tables(graphs)
        try:
            parts, links = self._read_links(tables)
            self.watch(0.7)
            tables += self._label_tables
            nodes, notes = join_node_tables(tables, parts, self.late_nodes, self.options)
            options = replace(
                self._given, relation_names=relation_names(tables, parts, self._given)
            )
        except ReadError as error:
            # Under a doubtful guess, the doubt is the likelier cause.
            raise self._show(tables, graphs).refusal() or error from None
        preview = self._show(tables, graphs)
        if refusal := preview.refusal():
            raise refusal
        roles = _roles(links[0]) if links else {}
        notes += self._notes_on_files(tables, parts, graphs)
        del tables, links
        self._label_tables = []
        network = assemble(
            parts, nodes, options, lambda done: self.watch(0.7 + 0.3 * done), self._merge
        )
        return replace(
            network,
            notes=(*preview.notes(), *network.notes, *notes),
            options=self._given.to_dict(),
            roles=roles,
            recipe=preview.stated(options).to_dict(),
        )

    def _open_tables(self, graphs: Sequence[str]) -> list[Table]:
        all_cells, self._cells = self._cells, []
        uses = Counter(cells.source for cells in all_cells)
        all_cells = [
            replace(cells, source=f"{cells.folder}/{cells.source}", folder="")
            if uses[cells.source] > 1 and cells.folder
            else cells
            for cells in all_cells
        ]
        labels = [table.source for table in self._label_tables]
        return open_tables(
            all_cells, self.options, [*graphs, *labels, *self.skipped, *self.outputs]
        )

    def _show(self, tables: Sequence[Table], graphs: Sequence[str]) -> Preview:
        used = [table for table in tables if table.role != "ignored"]
        questions = tuple(question for table in used for question in table.questions)
        preview = Preview(tuple(table.preview() for table in tables), tuple(graphs), questions)
        if tables:
            self.watch(preview)
        return preview

    def _read_links(self, tables: list[Table]) -> tuple[list[RawNetwork], list[Table]]:
        """Return the links of each source that has some, and the tables among those sources."""
        exported, self.exported_networks = self.exported_networks, []
        graphs, self.graphs = self.graphs + exported, []
        self._drop_scores(tables, graphs)
        links: list[Table] = []
        if graphs or len(tables) != 1 or not self._describes_open_network(tables[0]):
            links = guess_links(tables, ids_in(graphs) if graphs else None, self.options)
        if not links and graphs and self.options.needs_table:
            raise NoTableError(
                f"{graphs[0].source} is no table, so it has no header, layout or columns to "
                "choose. Leave those choices out."
            )
        if self.options.sheet and not self.has_sheets:
            raise SettingsError("A sheet was chosen, but there is no workbook. Leave it out.")
        if not links and not graphs:
            if self.outputs and not tables:
                raise exports.no_edges_error(*next(iter(self.outputs.items())))
            names = " and ".join(table.source for table in tables + self._label_tables)
            raise OnlyNodesError(
                f"There are no edges in {names or 'these files'}. Open an edge list too; if this "
                "is one, choose its source and target columns."
            )
        if check_streamable(tables, links, graphs, bool(exported), self.options):
            return self._stream_links(tables, links, graphs), links
        parts = graphs + [read_links(table, self.options) for table in links]
        for network in exported:
            others = [part for part in parts if part is not network]
            if exports.repeats_edges(network, others):
                self.outputs[network.source], parts = "network", others
        return parts, links

    def _stream_links(
        self, tables: Sequence[Table], links: Sequence[Table], graphs: Sequence[RawNetwork]
    ) -> list[RawNetwork]:
        """Write all edges to scratch files, and return what stands in for each source."""
        # Imported here, so that small files do not load numba.
        from nodeloom.readers.streaming.spool import Spool

        # A doubt is better raised before the long read.
        if refusal := self._show(tables, [part.source for part in graphs]).refusal():
            raise refusal
        spool, share = Spool(self.options), 0.7 - SAMPLING_PROGRESS
        self._merge = spool.merge
        return spool.read(graphs, links, lambda done: self.watch(SAMPLING_PROGRESS + share * done))

    def _describes_open_network(self, table: Table) -> bool:
        if not self._open_network or table.layout or table.role in ("edges", "hyperedges"):
            return False
        known = text_series(self._open_network.nodes.ids)
        return table.fraction_known(0, known) >= 0.5 and describes_nodes(table, known)

    def _drop_scores(self, tables: list[Table], graphs: list[RawNetwork]) -> None:
        """Skip a table of scored candidates if other edges exist. Alone, it is read as edges."""
        scored = [table for table in tables if table.source in self._scored]
        others = [table for table in tables if table not in scored]
        for table in scored:
            if has_other_edges(table, others, ids_in(graphs)):
                self.outputs[table.source] = "scores"
                tables.remove(table)
            elif end_columns(table.header):
                text = "its scores look like a model's, so its rows may be mere candidates"
                table.add_note("candidate-scores", text)

    def _notes_on_files(
        self, tables: Sequence[Table], parts: Sequence[RawNetwork], graphs: Sequence[str]
    ) -> list[Note]:
        notes = []
        if dialects := list(dict.fromkeys(table.dialect for table in tables if table.dialect)):
            notes.append(Note("dialect", f"Recognised as: {', '.join(dialects)}."))
        if len(parts) > 1 and any(part.source in graphs for part in parts):
            sources = first_few([part.source for part in parts], 5)
            notes.append(Note("sources-joined", f"{sources} are joined by their ids."))
        if self.outputs:
            notes.append(exports.skipped_note(self.outputs))
        if skipped := self.skipped + [table.source for table in tables if table.role == "ignored"]:
            text = f"Skipped, as no part of the network: {first_few(skipped, 5)}."
            notes.append(Note("files-skipped", text))
        return notes


def _roles(table: Table) -> dict[str, str | int]:
    roles = table.roles.items() if table.layout == "edges" else ()
    wanted = (*PAIR_ROLES, "weight")
    return {
        role: table.header[at] if table.header else at + 1 for at, role in roles if role in wanted
    }
