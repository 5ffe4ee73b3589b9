"""A filter in a few words."""

from nodeloom.columns.catalogue import ATTRIBUTE
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.filtering.bounds import format_bound
from nodeloom.filtering.tables import holds_dates, names_of, table_of
from nodeloom.network.attributes import spoken_name
from nodeloom.network.filter import (
    NO_VALUE,
    Around,
    Condition,
    Contains,
    Expression,
    Filter,
    OneOf,
    Range,
)
from nodeloom.network.network import Network
from nodeloom.utils.text import count, excerpt, first_few


def describe(filter: Filter, columns: NodeColumns) -> str:
    """Return the active conditions, as in "country: NO, SE; degree ≥ 3"."""
    parts = [_describe(one, columns) for one in filter.conditions if one.is_active]
    return "; ".join(parts + ["largest component"] * filter.largest_component) or "everything"


def describe_nodes(around: Around, network: Network) -> str:
    """Name the node that steps are counted from, or count several."""
    nodes = around.nodes
    is_named = len(nodes) == 1 and nodes[0] < network.n_nodes
    return spoken_name(network.nodes, nodes[0]) if is_named else count(len(nodes), "node")


def _describe(condition: Condition, columns: NodeColumns) -> str:
    if isinstance(condition, Expression):
        return " ".join(condition.text.split())
    if isinstance(condition, Around):
        name, steps = describe_nodes(condition, columns.network), condition.steps
        return f"{count(steps, 'step')} around {name}" if steps else name
    table, key = table_of(columns, condition.of), condition.column
    name = names_of(table).get(key, key.removeprefix(ATTRIBUTE))
    match condition:
        case OneOf(values=values):
            return f"{name}: {first_few(values, 3, lambda v: NO_VALUE if v is None else v)}"
        case Contains(text=text):
            return f"{name} has {excerpt(text.strip())}"
        case Range():
            dated = holds_dates(table, key)
            low, high = (
                "" if bound is None else format_bound(bound, dated, is_high)
                for bound, is_high in ((condition.low, False), (condition.high, True))
            )
            if low and high:
                return f"{name} {low}" + f" to {high}" * (low != high)
            return f"{name} ≥ {low}" if low else f"{name} ≤ {high}"
