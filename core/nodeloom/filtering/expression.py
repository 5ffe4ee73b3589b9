"""SQL conditions on columns. polars parses and evaluates them.

polars would also take a subquery, and opens the files that one names while it is still parsing. So
the text is cut into tokens first, and only tokens that cannot start a query are passed on.
"""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.columns.collation import as_numbers
from nodeloom.columns.column import Column
from nodeloom.errors import SettingsError
from nodeloom.filtering.tables import (
    Table,
    count_rows,
    find_key,
    holds_dates,
    names_of,
)
from nodeloom.network.times import parse_time, to_datetime
from nodeloom.utils.progress import scaled
from nodeloom.utils.text import excerpt

# How a column enters an expression. It is a "number" only if all its values are.
_Form: TypeAlias = Literal["text", "number", "date"]

_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<quoted>"(?:[^"]|"")*"|`[^`]*`)"""
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))|(?P<word>\w+)"
    r"|(?P<operator><=|>=|<>|!=|==|\|\||::|!?~\*?|[-+*/%<>=(),])|(?P<other>\S))"
)
_QUERY_WORDS = {"SELECT", "WITH", "VALUES", "TABLE", "INSERT", "UPDATE", "DELETE", "MERGE"}
# These are never taken for a column, unless they are in double quotes.
_RESERVED = {"AND", "OR", "NOT", "IN", "IS", "NULL", "TRUE", "FALSE", "LIKE", "ILIKE", "BETWEEN"}
_ORDERINGS = {"<", "<=", ">", ">=", "BETWEEN"}
# The time that polars takes to parse grows with the cube of the number of terms.
_MAX_TERMS = 400
_USUAL_CURE = "Write one like: size >= 3 AND name = 'Oslo'"

_numbers: WeakKeyDictionary[Column, pl.Series] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Token:
    """`kind` is a group of `_TOKEN`, or "column", whose `text` is then its key."""

    kind: str
    text: str

    @property
    def symbol(self) -> str:
        """A keyword in capitals, or an operator. Empty for any other token."""
        return self.text.upper() if self.kind in ("word", "operator") else ""


_TRUE_DIVISION = _Token("operator", "*"), _Token("number", "1.0"), _Token("operator", "/")


@dataclass(frozen=True, eq=False)
class SqlCondition:
    """A parsed condition. `inputs` name the (key, form) of each column that it reads."""

    text: str
    expression: pl.Expr
    inputs: dict[tuple[str, _Form], str]

    @classmethod
    def parse(cls, text: str, table: Table) -> Self:
        """Raise `SettingsError` unless `text` is a condition on columns that the table has."""
        inputs, words = dict[tuple[str, _Form], str](), []
        for clause in _clauses(_tokens(text, table)):
            for token in _with_timestamps(clause, table):
                if token.kind == "column":
                    use = token.text, _form(token.text, clause, table)
                    words.append(f'"{inputs.setdefault(use, f"#{len(inputs)}")}"')
                else:
                    words.append(token.text)
        try:
            # Without the brackets, a stray last word would pass for an alias.
            expression = pl.sql_expr(f"({' '.join(words)})")
        except pl.exceptions.PolarsError as error:
            raise _refusal(text, _syntax_fault(error)) from None
        if expression.meta.has_multiple_outputs():
            raise _refusal(text, "it must name each column")
        for name in set(expression.meta.root_names()).difference(inputs.values()):
            is_compared = re.search(rf"(?i)(=|<>|LIKE|IN\s*\()\s*{re.escape(name)}\b", text)
            _find_column(name, table, may_be_text=bool(is_compared))
            raise _refusal(text, f"{name} is ambiguous", "Put the column in double quotes.")
        return cls(text, expression, inputs)

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for key, _ in self.inputs))

    def evaluate(self, table: Table) -> Generator[float, None, NDArray[np.bool_]]:
        """Mark the rows for which the condition holds, which it does not for missing values."""
        series, share = {}, 1 / max(len(self.inputs), 1)
        for at, ((key, form), name) in enumerate(self.inputs.items()):
            column = yield from scaled(table.compute(key), at * share, share)
            series[name] = _in_form(column, form)
        try:
            holds = pl.DataFrame(series).select(self.expression).to_series()
        except pl.exceptions.PolarsError as error:
            raise _refusal(self.text, *self._type_fault(error, series, table)) from None
        if holds.dtype != pl.Boolean or len(holds) not in (1, count_rows(table)):
            raise _refusal(self.text, "it does not say yes or no to each row")
        return np.broadcast_to(holds.fill_null(False).to_numpy(), count_rows(table))

    def _type_fault(
        self, error: Exception, series: dict[str, pl.Series], table: Table
    ) -> tuple[str, str]:
        """Return the cause of an error in evaluating, and its cure."""
        message = str(error)
        for (key, _), name in self.inputs.items():
            if f'col("{name}")' in message and re.match("cannot compare str|'is_in'", message):
                if series[name].dtype == pl.String:
                    return (
                        f"{names_of(table)[key]} holds text",
                        "Compare it with text in single quotes.",
                    )
                return (
                    f"{names_of(table)[key]} holds numbers",
                    "Compare it with a number, unquoted.",
                )
        return " ".join(message.partition("\n\n")[0].split()).rstrip("."), _USUAL_CURE


def _tokens(text: str, table: Table) -> list[_Token]:
    """Cut a condition into tokens, and find its columns. Refuse all that could start a query."""
    valid = text.encode(errors="replace").decode()
    found = [_Token(m.lastgroup or "", m[0].strip()) for m in _TOKEN.finditer(valid)]
    # polars would round a quotient of integers down, so that in_degree / degree is nearly always 0.
    found = [new for old in found for new in (_TRUE_DIVISION if old.symbol == "/" else (old,))]
    if sum(t.kind not in ("text", "number") and t.text != "," for t in found) > _MAX_TERMS:
        raise _refusal(text, "it is too long", "For many values, write id IN ('a', 'b').")
    keys = {name: key for key, name in names_of(table).items()}
    keys = {name.lower(): key for name, key in keys.items()} | keys
    edge, tokens, depth = _Token("", ""), [], 0
    for before, token, after in zip([edge, *found], found, [*found[1:], edge], strict=False):
        key = keys.get(token.text) or keys.get(token.text.lower())
        # Such as the function in `year(time)`, and the types in `DATE '2024'` and `x::date`.
        is_syntax = after.text == "(" or after.kind == "text" or before.symbol in ("::", "AS")
        depth += (token.symbol == "(") - (token.symbol == ")")
        if token.kind == "quoted":
            name = token.text[1:-1].replace('""', '"')
            token = _Token("column", _find_column(name, table, may_be_text=True))
        elif token.kind == "word" and key and not is_syntax and token.symbol not in _RESERVED:
            token = _Token("column", key)
        elif token.kind == "other":
            is_quote = token.text in "'\"`"
            raise _refusal(text, "a quote is not closed" if is_quote else f"it has a {token.text}")
        elif (
            token.symbol in _QUERY_WORDS
            or (token.symbol == "FROM" and before.text in ("(", ""))
            or (token.symbol.startswith("READ_") and after.text == "(")
        ):
            raise _refusal(text, f"{token.symbol} belongs to a query, and this is only a condition")
        elif token.symbol == before.symbol == "-":
            raise _refusal(text, "it has a comment")
        elif depth < 0:
            break
        tokens.append(token)
    if depth:
        raise _refusal(text, "its brackets do not match")
    return tokens


def _find_column(name: str, table: Table, may_be_text: bool) -> str:
    try:
        return find_key(table, name)
    except SettingsError as error:
        raise SettingsError(str(error) + " Text goes in single quotes." * may_be_text) from None


def _clauses(tokens: list[_Token]) -> Iterator[list[_Token]]:
    """Split tokens into single comparisons: at OR, and at each AND but that of a BETWEEN."""
    start, is_in_between = 0, False
    for at, token in enumerate(tokens):
        if token.symbol == "BETWEEN" or (token.symbol == "AND" and is_in_between):
            is_in_between = not is_in_between
        elif token.symbol in ("AND", "OR", "WHEN", "THEN"):
            yield tokens[start:at]
            start = at
    yield tokens[start:]


def _form(key: str, clause: list[_Token], table: Table) -> _Form:
    """Choose a column's form by what it is compared with: `zip = '0150'`, but `zip < 200`."""
    kinds, symbols = {token.kind for token in clause}, {token.symbol for token in clause}
    if not holds_dates(table, key):
        return "text" if "text" in kinds and not symbols & _ORDERINGS else "number"
    has_function = any(t.kind == "word" and t.symbol not in _RESERVED for t in clause)
    if has_function:
        return "date"
    name = names_of(table)[key]
    for year in (t.text.strip("'") for t in clause if re.fullmatch(r"'?\d{4}'?", t.text)):
        raise SettingsError(
            f"The times are dates, and {year} would be seconds. Compare year({name}) with {year}, "
            f"or {name} with '{year}-01-01'."
        )
    return "number" if "number" in kinds else "date"


def _with_timestamps(clause: list[_Token], table: Table) -> list[_Token]:
    """Turn the texts that a date is compared with into timestamps, as databases do."""
    has_date = any(token.kind == "column" and holds_dates(table, token.text) for token in clause)
    if not has_date or any(t.symbol in ("DATE", "TIMESTAMP", "STRFTIME") for t in clause):
        return clause

    def timestamp(token: _Token) -> _Token:
        if not (token.kind == "text" and re.match(r"'\d{4}-", token.text)):
            return token
        moment = to_datetime(parse_time(token.text[1:-1])).replace(tzinfo=None)
        return _Token("text", f"TIMESTAMP '{moment.isoformat(' ')}'")

    return list(map(timestamp, clause))


def _in_form(column: Column, form: _Form) -> pl.Series:
    series = column.series
    if form == "date":
        return (series * 1000).round().cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    if column.holds_numbers:
        # Products of 32-bit integers would overflow.
        return series.cast(pl.Int64) if series.dtype.is_integer() else series
    if form == "number" and column not in _numbers:
        _numbers[column] = _as_numbers(series)
    return series if form == "text" else _numbers[column]


def _as_numbers(texts: pl.Series) -> pl.Series:
    """Return the numbers that all texts spell, or else the texts. Long integers stay exact."""
    if (numbers := as_numbers(texts)) is None:
        return texts
    floats, integers = pl.Series(numbers, nan_to_null=True), texts.cast(pl.Int64, strict=False)
    return integers if integers.count() == floats.count() else floats


def _syntax_fault(error: Exception) -> str:
    fault = str(error).partition("\n")[0]
    # These quote the text that was passed on, which is not what the user typed.
    is_vague = fault.startswith(("unable to parse", "invalid expression")) or '"#' in fault
    return "it is not valid SQL" if is_vague else fault


def _refusal(text: str, fault: str, cure: str = _USUAL_CURE) -> SettingsError:
    return SettingsError(f"The condition {excerpt(text.strip())} cannot be used: {fault}. {cure}")
