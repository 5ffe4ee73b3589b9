from dataclasses import replace

import numpy as np
import pytest

from networks import network_of
from nodeloom.columns.node_columns import NodeColumns
from nodeloom.filtering.apply import apply_filter
from nodeloom.filtering.facets import condition_for, facet_of
from nodeloom.network.filter import Contains, Filter, OneOf, Range
from nodeloom.utils.progress import run_to_end

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("weight", np.ones(5)),
        ("weight", np.full(5, 0.25)),
        ("weight", np.zeros(5)),
        ("weight", RNG.zipf(1.5, 500)),
        ("weight", np.r_[0, RNG.lognormal(0, 3, 500)]),
        ("weight", np.r_[np.zeros(9), 1e-200, 1e30]),
        ("weight", RNG.normal(-3, 1e-4, 500)),
        ("weight", RNG.integers(-500, 500, 500)),
        ("weight", 1e17 + 16 * np.arange(3)),
        ("time", RNG.integers(1950, 2020, 500)),
        ("time", np.r_[np.nan, RNG.uniform(-1e9, 2e9, 500)]),
        ("time", 1.7e9 + RNG.uniform(0, 1e5, 500)),
        ("time", np.full(5, 86_400 * 19_000)),
    ],
)
def test_a_histogram_covers_all_values_and_a_range_of_bins_keeps_them(column, values):
    path = network_of([(node, node + 1) for node in range(len(values))])
    links = replace(path.links, **{f"{column}s": values.astype(float)})
    columns, condition = NodeColumns(replace(path, links=links)), Range(column=column, of="edges")
    bins = run_to_end(facet_of(condition, columns, None))
    assert 0 < len(bins.lows) <= 62 and bins.totals.sum() == np.isfinite(values).sum()
    for at in np.flatnonzero(bins.totals)[[0, -1]]:
        one = Range(column=column, of="edges", low=bins.lows[at], high=bins.highs[at])
        part = run_to_end(apply_filter(Filter(conditions=(one,)), columns))
        assert part.n_edges == bins.totals[at] == run_to_end(facet_of(one, columns, part)).kept[at]


def test_an_attribute_gets_the_control_that_suits_its_values():
    path, rows = network_of([(node, node + 1) for node in range(49)]), np.arange(50)
    texts = {
        "age": rows.astype(str),
        "team": "t" + (rows % 3).astype(str),
        "name": "n" + rows.astype(str),
    }
    attributes = {name: values.astype(object) for name, values in texts.items()}
    columns = NodeColumns(replace(path, nodes=replace(path.nodes, attributes=attributes)))
    keys = "attribute:age", "attribute:team", "attribute:name", "id", "betweenness"
    kinds = [type(run_to_end(condition_for(columns, "nodes", key))) for key in keys]
    assert kinds == [Range, OneOf, Contains, Contains, Range]
    assert columns.cached("betweenness") is None
