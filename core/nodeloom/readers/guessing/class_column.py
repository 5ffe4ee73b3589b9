"""Choosing the node attribute that holds classes, as opposed to names, texts or measurements."""

import re
from dataclasses import replace

import polars as pl

from nodeloom.errors import ReadError
from nodeloom.readers.column_names import columns_for, has_role
from nodeloom.readers.node_attributes import split_classes
from nodeloom.readers.own_outputs import CLUSTER_COLUMN, predicted_columns
from nodeloom.readers.recipe import Column
from nodeloom.readers.rows import NodeRows
from nodeloom.readers.tabular.cells import DATE
from nodeloom.utils.text import excerpt

# The most classes that a column may have if its name does not say that it holds classes.
_MAX_UNNAMED_CLASSES = 50
# A column with this few distinct values may hold classes even if none repeats.
_FEW_VALUES = 10
# If more columns than this have few values, they are features, such as a bag of words.
_MAX_CLASS_COLUMNS = 20
_MAX_WORDS_IN_CLASS = 8


def class_column(
    attributes: pl.DataFrame, typed: bool, is_table: bool, is_export: bool = False
) -> str | None:
    """Return the attribute that holds classes: one that is named so, or else has few values.

    Users give a node table for its classes, unlike the attributes in a graph file. So with
    `is_table`, a single column of any name is accepted if its values look like classes.
    An export's `cluster` yields to any other. Elsewhere, a last one yields to a named one.
    """
    names = [name for name in attributes.columns if not (typed and has_role("type", name))]
    if len(attributes.columns) > 1:
        predicted = predicted_columns(names)
        names = [name for name in names if name not in predicted]
    cells = {name: _cells(attributes[name]) for name in names}
    sizes = {name: cells[name].n_unique() for name in names}
    named = [names[column] for column in columns_for("label", names)]
    unnamed = [
        name
        for name in names
        if 1 < sizes[name] <= min(_MAX_UNNAMED_CLASSES, 0.7 * len(cells[name]))
        and not _is_description(name, cells[name])
        and not (sizes[name] > _FEW_VALUES and _are_quantities_or_prose(name, cells[name]))
    ]
    if len(unnamed) > _MAX_CLASS_COLUMNS:
        unnamed = [name for name in unnamed if cells[name].str.contains(r"[^\d.]").any()]
    grouping = [name for name in named if 0 < 2 * sizes[name] <= len(cells[name])]
    clusters = [name for name in names if re.fullmatch(CLUSTER_COLUMN, name)][-1:]
    if is_export or clusters == names[-1:]:
        others = [name for name in grouping + unnamed * is_export if name not in clusters]
        grouping = others + grouping
    if candidates := grouping + unnamed:
        return next((name for name in candidates if sizes[name] > 1), candidates[0])
    if not is_table:
        return None
    lone = names if len(names) == 1 else []
    return next((name for name in named + lone if holds_classes(name, cells[name])), None)


def with_label(nodes: NodeRows, label: Column | None, typed: bool) -> NodeRows:
    """Choose which node attribute of a graph file holds the classes."""
    if label is None:
        detected = nodes.label or class_column(nodes.attributes, typed, is_table=False)
        return replace(nodes, label=detected)
    for name in nodes.attributes.columns:
        if name.lower() == str(label).lower():
            return replace(nodes, label=name)
    known = ", ".join(nodes.attributes.columns[:20]) or "none"
    raise ReadError(f"No node has the attribute {excerpt(str(label))}. There are: {known}.")


def holds_classes(name: str, cells: pl.Series) -> bool:
    """Check a column that is expected to hold classes. It may have many, and several in a cell."""
    cells = _cells(cells)
    # `team name` or `label_text` holds classes if its values repeat. A lone `y` is a target.
    stem = re.sub(r"(?i)[\W_]*(name|text)s?$", "", name)
    names_a_class = has_role("label", stem) or has_role("grouping", stem)
    if (names_a_class and _FEW_VALUES * cells.n_unique() <= len(cells)) or name.lower() == "y":
        name = "label"
    if cells.is_empty() or _is_description(name, cells):
        return False
    values = split_classes(cells.to_frame("value"))["value"]
    n_values = values.n_unique()
    if min(n_values, cells.n_unique()) <= _FEW_VALUES:
        return True
    # `Label` is weak evidence, since Gephi puts names there. `community` is strong evidence.
    is_named = has_role("label", name) or has_role("grouping", name)
    if is_named and not re.fullmatch(r"(?i)\W*labels?[\W_]*", name):
        return n_values < len(values)
    if values.is_duplicated().sum() < (0.25 if is_named else 0.5) * len(values):
        return False
    return n_values <= _MAX_UNNAMED_CLASSES or not _are_quantities_or_prose(name, values)


def _cells(column: pl.Series) -> pl.Series:
    return (column.explode() if column.dtype == pl.List else column).cast(pl.String).drop_nulls()


def _is_description(name: str, cells: pl.Series) -> bool:
    """True for a column of names, texts or measurements, however few values it has."""
    if has_role("label", name) and cells.n_unique() <= _MAX_UNNAMED_CLASSES:
        return False
    has_fractions = cells.str.contains(r"^-?\d*\.\d*[1-9]").any()
    return has_fractions or has_role("text", name) or has_role("measure", name)


def _are_quantities_or_prose(name: str, values: pl.Series) -> bool:
    """True for many values that repeat without being classes: counts, times, titles and texts."""
    distinct = values.unique()
    numbers = distinct.str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if has_role("time", name) or re.fullmatch(r"(?i)\W*titles?\W*", name):
        return True
    if not numbers.has_nulls():
        # Numeric classes either have no large gaps, or few of them have just one node.
        span = int(numbers.to_numpy().max()) - int(numbers.to_numpy().min())
        return span > 1.5 * len(numbers) and 4 * values.is_unique().sum() > len(numbers)
    is_long = distinct.str.count_matches(" ", literal=True) >= _MAX_WORDS_IN_CLASS
    return 2 * (is_long | distinct.str.contains(f"^{DATE}")).sum() > len(distinct)
