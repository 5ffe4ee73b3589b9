"""What a writer works with: its `ExportContext`, and reversible escaping of unsafe names."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import polars as pl

from nodeloom.exporters.blocks import blocks, concat_text
from nodeloom.exporters.columns import NodeFrame, node_frame
from nodeloom.network.network import Network
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.notes import Note
from nodeloom.utils.text import count, excerpt


@dataclass(frozen=True)
class EscapeRule:
    """`unsafe` marks the texts that `escape` must change. In a note, `why` follows "3 names"."""

    unsafe: Callable[[pl.Series], pl.Series]
    escape: Callable[[pl.Series], pl.Series]
    why: str


def underscore_rule(pattern: str, why: str) -> EscapeRule:
    """Return the rule that replaces each match of `pattern` with `_`."""
    return EscapeRule(
        lambda texts: texts.str.contains(pattern),
        lambda texts: texts.str.replace_all(pattern, "_"),
        why,
    )


class NameMapping:
    """The names that one export escaped. The mapping is one to one, so that it can be undone."""

    def __init__(self) -> None:
        self.replaced: list[tuple[pl.Series, pl.Series, str]] = []

    def escape(self, columns: list[pl.Series], rule: EscapeRule) -> list[pl.Series]:
        """Return the columns, with the texts that `rule` finds unsafe replaced."""
        texts = pl.concat(filter(_is_text, columns)).drop_nulls()
        originals = texts.filter(rule.unsafe(texts)).unique(maintain_order=True)
        if originals.is_empty():
            return columns
        written = _make_unique(rule.escape(originals), texts)
        self.replaced.append((written, originals, rule.why))
        return [
            cells.replace(originals, written) if _is_text(cells) else cells for cells in columns
        ]

    def escape_table(
        self, table: NodeFrame, rule: EscapeRule, *others: pl.Series
    ) -> tuple[NodeFrame, list[pl.Series]]:
        """Escape a table's text columns and attribute names, together with any `others`."""
        header = pl.Series(list(table.attributes), dtype=pl.String)
        header, *escaped = self.escape([header, *table.around({}).values(), *others], rule)
        keys = {name: escaped.pop(0) for name in table.keys}
        attributes = {name: escaped.pop(0) for name in header}
        return NodeFrame(keys, attributes), escaped

    def disambiguate(
        self, names: pl.Series, table: NodeFrame, others: Iterable[pl.Series] = ()
    ) -> pl.Series:
        """Add a number to a repeated `TYPE:ID`, as of type `a:b`, id `c` and type `a`, id `b:c`."""
        if "type" not in table.keys or names.n_unique() == len(names):
            return names
        repeated = ~names.is_first_distinct()
        taken = pl.concat([names, *filter(_is_text, others)])
        written = _make_unique(names.filter(repeated), taken)
        pairs = pl.select(pl.concat_list(table.keys["type"], table.keys["id"])).to_series()
        self.replaced.append((written, pairs.filter(repeated), "that two nodes would share"))
        return names.clone().scatter(repeated.arg_true(), written)

    def note(self, mapping: Path) -> Note:
        kinds = (f"{count(len(written), 'name')} {why}" for written, _, why in self.replaced)
        text = f"Replaced {' and '.join(kinds)}; {mapping.name} has the originals."
        return Note("names-escaped", text)

    def write(self, file: BinaryIO) -> None:
        """Write a JSON object that maps each replacement to its original."""
        opening = "{\n "
        for written, originals, _ in self.replaced:
            for rows in blocks(len(written)):
                entries = concat_text(_as_json(written[rows]), ": ", _as_json(originals[rows]))
                file.write((opening + entries.str.join(",\n ").item()).encode())
                opening = ",\n "
        file.write(b"\n}\n")


def _is_text(column: pl.Series) -> bool:
    return column.dtype == pl.String


def _as_json(values: pl.Series) -> pl.Series:
    """Encode each value as JSON. Python's encoder holds the GIL, and polars' takes only structs."""
    objects = values.to_frame("v").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}")


def _make_unique(stems: pl.Series, taken: pl.Series) -> pl.Series:
    """Add `_2`, `_3`, ... to the stems that are taken or repeated."""
    clashes = stems.is_in(taken.implode()) | ~stems.is_first_distinct()
    if not clashes.any():
        return stems
    every = pl.concat([taken, stems])
    is_numbered = every.str.extract(r"(?s)^(.*)_\d+$").is_in(stems.filter(clashes).implode())
    numbered, last, names = set(every.filter(is_numbered)), dict[str, int](), []
    for stem in stems.filter(clashes):
        number = last.get(stem, 1) + 1
        while f"{stem}_{number}" in numbered:
            number += 1
        last[stem] = number
        names.append(f"{stem}_{number}")
    return stems.clone().scatter(clashes.arg_true(), pl.Series(names))


@dataclass(frozen=True, eq=False)
class ExportContext:
    """What a writer gets. Row `i` of `vectors`, and of `positions`, belongs to `ids[i]`.

    `files` are open drafts, the vectors' first. `positions` is empty unless the format `needs_map`.
    Vectors are comparable only within one of the `components`, if given (see `Evidence`).
    The writer may add to `notes`, and escape names through `names`.
    """

    network: Network
    vectors: Floats
    positions: Floats
    files: list[BinaryIO]
    components: Indices | None = None
    notes: list[Note] = field(default_factory=list)
    names: NameMapping = field(default_factory=NameMapping)

    @property
    def file(self) -> BinaryIO:
        """The file to write the vectors to."""
        return self.files[0]

    @cached_property
    def ids(self) -> list[str]:
        """Each node's id, or `TYPE:ID` where nodes have types."""
        return list(self.network.nodes.names())

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    def columns(self, reserved: Collection[str], unsafe: str | None = None) -> NodeFrame:
        """Return `node_frame`, with a note of each attribute that had to be renamed."""
        columns = node_frame(self.network.nodes, reserved, unsafe)
        for name, written in zip(self.network.nodes.attributes, columns.attributes, strict=True):
            if name != written:
                text = (
                    f"The attribute {excerpt(name)} is written as {excerpt(written)}, because its "
                    "name is taken or not allowed in this format."
                )
                self.notes.append(Note("attribute-renamed", text))
        return columns
