"""An Excel workbook with one sheet: the table, with text as text.

The XML is built here, column by column. Libraries make a Python call for each cell, which takes
minutes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl

from nodeloom.errors import ExportError
from nodeloom.exporters.blocks import (
    XML_DECLARATION,
    XML_FORBIDDEN,
    concat_text,
    encode_lines,
    escape_xml,
    format_vectors,
    write_blocks,
)
from nodeloom.exporters.columns import numbers_if_exact, vector_names
from nodeloom.exporters.context import EscapeRule, ExportContext, NameMapping
from nodeloom.utils.progress import chain_progress

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_MAX_INTEGER = 10**15 - 1
# Excel counts in UTF-16, where a character may take two code units.
_TOO_LONG = EscapeRule(
    lambda texts: texts.str.len_chars() + texts.str.count_matches(r"[^\x00-\uffff]") > 32_767,
    lambda texts: texts.str.head(16_000) + "...",
    "too long for a cell",
)
_ESCAPES = {character: f"_x{ord(character):04X}_" for character in XML_FORBIDDEN}

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"
_SHEET = "xl/worksheets/sheet1.xml"


def _link(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/></Relationships>'
    )


_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        '<Override PartName="/xl/workbook.xml" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.sheet.main+xml"/>'
        f'<Override PartName="/{_SHEET}" '
        f'ContentType="{_TYPE}officedocument.spreadsheetml.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
        '<sheets><sheet name="{sheet}" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/sheet1.xml"),
}


def write_xlsx(context: ExportContext) -> Iterator[float]:
    columns = context.columns(vector_names(context.dim)).typed(_MAX_INTEGER)
    columns, _ = context.names.escape_table(columns, _TOO_LONG)
    header = pl.Series([*columns.keys, *vector_names(context.dim), *columns.attributes])

    def cells(rows: slice) -> list[pl.Series]:
        if not np.isfinite(context.vectors[rows]).all():
            raise ExportError("Excel cannot hold vectors that are not finite. Export to .parquet.")
        keys, attributes = columns[rows].keys.values(), columns[rows].attributes.values()
        vectors = concat_text(
            "<c><v>", format_vectors(context.vectors[rows], "</v></c><c><v>"), "</v></c>"
        )
        return [*map(_cells, keys), vectors, *map(_cells, attributes)]

    return _write_workbook(context.file, "vectors", header, [*columns.around({}).values()], cells)


def write_table_xlsx(
    file: BinaryIO, header: pl.Series, columns: Sequence[pl.Series], names: NameMapping
) -> Iterator[float]:
    """Write any table. A column of text that spells numbers exactly is written as numbers."""
    if len(columns[0]) >= _MAX_ROWS:
        raise ExportError(f"A sheet has room for {_MAX_ROWS:,} rows. Export to .csv or .parquet.")
    typed = [
        numbers_if_exact(column, _MAX_INTEGER)
        if column.dtype == pl.String and name not in ("id", "type")
        else column
        for name, column in zip(header, columns, strict=True)
    ]
    header, *safe = names.escape([header, *typed], _TOO_LONG)
    return _write_workbook(
        file, "nodes", header, safe, lambda rows: [_cells(column[rows]) for column in safe]
    )


def _write_workbook(
    file: BinaryIO,
    sheet_name: str,
    header: pl.Series,
    columns: Sequence[pl.Series],
    cells: Callable[[slice], list[pl.Series]],
) -> Iterator[float]:
    """`cells` gives the XML of a block of rows. Beyond the `columns`, those hold only numbers."""
    n_nodes, width = len(columns[0]), len(header)
    if width > _MAX_COLUMNS:
        raise ExportError(
            f"A sheet has room for {_MAX_COLUMNS:,} columns, not {width:,}. Export to .parquet."
        )

    def block(rows: slice) -> bytes:
        numbers = pl.int_range(rows.start + 2, rows.stop + 2, eager=True)
        return encode_lines([concat_text('<row r="', numbers, '">', *cells(rows), "</row>")])

    def write_sheet(write: Callable[[bytes], object]) -> Iterator[float]:
        last_cell = f"{_column_name(width)}{n_nodes + 1}"
        write(
            f'{XML_DECLARATION}<worksheet {_MAIN}><dimension ref="A1:{last_cell}"/>'
            f'<sheetData><row r="1">{"".join(_cells(header))}</row>\n'.encode()
        )
        yield from write_blocks(write, block, n_nodes, width)
        write(b"</sheetData></worksheet>")

    sizes: list[int] = []

    def write_archive() -> Iterator[float]:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, part in _PARTS.items():
                archive.writestr(name, XML_DECLARATION + part.format(sheet=sheet_name))
            with archive.open(_SHEET, "w", force_zip64=sum(sizes) > ZIP64_LIMIT) as sheet:
                yield from write_sheet(sheet.write)

    # Excel may offer to repair a workbook with Zip64, and zipfile must know before the first byte
    # whether to use it. So a sheet that could be large enough is measured first, in a dry run.
    texts = [column for column in (header, *columns) if column.dtype == pl.String]
    text_bytes = sum(column.str.len_bytes().cast(pl.Int64).sum() for column in texts)
    max_bytes = (n_nodes + 1) * (32 * (width - len(columns)) + 128 * len(columns)) + 12 * text_bytes
    if max_bytes > ZIP64_LIMIT:
        dry_run = write_sheet(lambda data: sizes.append(len(data)))
        yield from chain_progress((1, dry_run), (2, write_archive()))
    else:
        yield from write_archive()


def _cells(column: pl.Series) -> pl.Series:
    """Return each value's XML. Cells carry no address, so a missing value needs an empty cell."""
    if column.dtype != pl.String:
        return ("<c><v>" + column.cast(pl.String) + "</v></c>").fill_null("<c/>")
    # Excel reads `_x000D_` as a character, and openpyxl does not undo the escape for that. Cut
    # into two runs of text, it reads the same in both.
    start = '<t xml:space="preserve">'
    texts = escape_xml(column).str.replace_all("_(x[0-9A-Fa-f]{4})", f"_</t></r><r>{start}$1")
    texts = start + texts.str.replace_many(_ESCAPES) + "</t>"
    texts = ("<r>" + texts + "</r>").zip_with(texts.str.contains("<r>", literal=True), texts)
    return ('<c t="inlineStr"><is>' + texts + "</is></c>").fill_null("<c/>")


def _column_name(column: int) -> str:
    """Name a column, counting from 1.

    >>> _column_name(1), _column_name(27), _column_name(16_384)
    ('A', 'AA', 'XFD')
    """
    return _column_name((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""
