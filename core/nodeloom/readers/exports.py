"""Handling Nodeloom's own outputs among a network's input files: skipped, refused or stripped."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.network.series import KEY_SEPARATOR
from nodeloom.readers.guessing.class_column import class_column
from nodeloom.readers.own_outputs import (
    CONTENTS,
    HEAD_ROWS,
    OutputKind,
    Row,
    kind_of_rows,
    vector_columns,
)
from nodeloom.readers.rows import EdgeRows, RawNetwork
from nodeloom.readers.tabular.cells import Cells
from nodeloom.utils.notes import Note
from nodeloom.utils.text import first_few

_MAX_TITLE_ROWS = 5
# How a user can have such a file read anyway.
_CURES: dict[OutputKind, str] = {
    "predictions": " To use these links as edges, rename the column score.",
    "neighbours": " To use these pairs as edges, rename the column cosine.",
    "network": " To use the exported network, open it by itself.",
}


def kind_of_cells(cells: Cells) -> OutputKind | None:
    """Recognise an output in any form of table, also after a spreadsheet has saved it again."""
    rows = _first_rows(cells)
    if kind := kind_of_rows(rows):
        return kind
    # A table of links may have gained a title, a restyled header, or a last row of totals.
    for start, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        header = [name.lower() for name in row if name]
        if "rank" in header and (kind := kind_of_rows([header, *rows[start + 1 : -1]])):
            return kind if rows[start + 2 :] else None
    return "vectors" if cells.found and _are_numbers(rows) else None


def skipped_note(outputs: Mapping[str, OutputKind]) -> Note:
    names = first_few([f"{name} ({CONTENTS[kind]})" for name, kind in outputs.items()], 5)
    # A user's own scores may have been taken for these.
    has_scores = not {"scores", "predictions"}.isdisjoint(outputs.values())
    cure = " To use a table of scores as edges, rename its column score." * has_scores
    text = f"Skipped, as results and no part of the network: {names}.{cure}"
    return Note("outputs-skipped", text)


def no_edges_error(source: str, kind: OutputKind) -> ReadError:
    return ReadError(
        f"{source} holds {CONTENTS[kind]}: a result, and no data to read edges from. Give the "
        f"network's own files, or a project.{_CURES.get(kind, '')}"
    )


def no_labels_error(source: str, kind: OutputKind) -> ReadError:
    return ReadError(
        f"{source} holds {CONTENTS[kind]}, and no labels. Give a table of ids and classes."
    )


def node_cells(cells: Cells) -> Cells:
    """Turn a table of exported vectors into a node table, by dropping the vectors' columns."""
    header = [name or "" for name in _first_rows(cells)[0]]
    if "id" not in header[:2]:
        raise no_labels_error(cells.source, "vectors")
    dropped = set(vector_columns(header))
    kept = [at for at, name in enumerate(header) if name and name not in dropped]
    rows = cells.rows.slice(0 if cells.header else 1)
    rows = rows.with_columns(pl.col("cells").list.gather(kept, null_on_oob=True))
    return replace(cells, rows=rows, header=tuple(header[at] for at in kept))


def with_original_names(cells: Cells, originals: Mapping[str, str]) -> Cells:
    """Undo an export's replacements, such as the `'` before what looks like a formula."""
    if not originals:
        return cells
    restored = pl.col("cells").list.eval(pl.element().replace(originals))
    return replace(cells, rows=cells.rows.with_columns(restored))


def without_vectors(exported: RawNetwork) -> RawNetwork:
    """Drop the attribute `vector` from a network that was exported as GEXF, and find its labels."""
    if not (nodes := exported.nodes):
        return exported
    attributes = nodes.attributes.drop("vector", strict=False)
    typed = exported.links.typed or nodes.gives_types
    label = nodes.label or class_column(attributes, typed, is_table=False, is_export=True)
    return replace(exported, nodes=replace(nodes, attributes=attributes, label=label))


def repeats_edges(exported: RawNetwork, parts: Sequence[RawNetwork]) -> bool:
    """True if an exported network was made from `parts`, or from a subgraph of them."""
    frames = [part.links.frame for part in parts if isinstance(part.links, EdgeRows)]
    if len(frames) < len(parts):
        # The export has hyperedges as extra nodes, which cannot join the hyperedges themselves.
        return True
    if not frames:
        return False
    pairs, others = _pairs(exported.links.frame), pl.concat(map(_pairs, frames)).unique()
    return 2 * len(pairs.join(others, ["low", "high"], "semi")) >= min(len(pairs), len(others))


def _pairs(frame: pl.DataFrame) -> pl.DataFrame:
    ends = pl.col("end0", "end1").str.replace(KEY_SEPARATOR, ":", literal=True)
    return frame.select(low=pl.min_horizontal(ends), high=pl.max_horizontal(ends)).unique()


def _first_rows(cells: Cells) -> list[Row]:
    rows: list[Row] = cells.rows["cells"].head(HEAD_ROWS - 1).to_list()
    return [cells.header, *rows] if cells.header else rows


def _are_numbers(rows: Sequence[Row]) -> bool:
    """True for rows of bare decimals, as other programs write vectors and features."""
    first = rows[0] if rows else ()
    return len(first) > 2 and all(
        re.fullmatch(r"-?\d\.\d{4,}(e-?\d+)?", cell or "") for cell in first[:3]
    )
