"""The tables of an SQLite database, as cells of text."""

import sqlite3
from contextlib import closing

import polars as pl

from nodeloom.errors import EmptyError, ReadError
from nodeloom.readers.checks import FETCH_AGAIN, MAX_CELLS
from nodeloom.readers.inputs import InputFile
from nodeloom.readers.tabular.cells import Cells, strip_cells
from nodeloom.utils.text import excerpt

# Views, virtual tables and generated columns would run the file's own SQL.
_TABLES = """SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0
    AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY rowid"""
_COLUMNS = "SELECT name FROM pragma_table_info(?)"
_CHUNK_ROWS = 100_000


def table_cells(file: InputFile, wanted: str | None) -> list[Cells]:
    """Return the `wanted` table, or else all that have rows."""
    # A copy in memory has no write-ahead log, so its header must not ask for one.
    data = file.data[:18] + b"\x01\x01" + file.data[20:]
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(data)
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            names = [name for (name,) in database.execute(_TABLES)]
            chosen = [name for name in names if wanted is None or name.lower() == wanted.lower()]
            if wanted and not chosen:
                known = ", ".join(names[:20])
                raise ReadError(
                    f"{file.name} has no table {excerpt(wanted)}. Choose from: {known}."
                )
            tables = {name: _read(file, database, name) for name in chosen}
    except sqlite3.Error as error:
        raise file.error(None, f"the database is damaged ({error!s:.200})", FETCH_AGAIN) from None
    filled = {name: table for name, table in tables.items() if len(table[1])}
    if not filled:
        raise EmptyError(f"{file.name} is empty. It needs a table with one edge a row.")
    return [
        Cells(f"{file.name} [{name}]" if len(filled) > 1 else file.name, rows, header=header)
        for name, (header, rows) in filled.items()
    ]


def _read(
    file: InputFile, database: sqlite3.Connection, name: str
) -> tuple[tuple[str, ...], pl.DataFrame]:
    header = tuple(column for (column,) in database.execute(_COLUMNS, [name]))
    texts = (f"IIF(TYPEOF({c}) = 'blob', NULL, CAST({c} AS TEXT))" for c in map(_quoted, header))
    cursor = database.execute(f"SELECT {', '.join(texts)} FROM {_quoted(name)}")
    schema = {str(at): pl.String for at in range(len(header))}
    chunks = [pl.DataFrame(schema=schema)]
    while rows := cursor.fetchmany(_CHUNK_ROWS):
        file.report(0.5)
        if len(chunks) * len(rows) * len(header) > MAX_CELLS:
            raise ReadError(f"{file.name} is over the limit of {MAX_CELLS:,} cells. Open a part.")
        chunks.append(pl.DataFrame(rows, schema, orient="row"))
    cells = pl.concat(chunks).select(cells=pl.concat_list(pl.all()))
    return header, strip_cells(cells.with_row_index("line", offset=1))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
