"""Small hypergraphs with groups to find."""

import numpy as np
import polars as pl


def tagging(n_rows=600, seed=0):
    """Users, movies and tags of one group, which is the id modulo 4. Ids restart for each type."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=n_rows)
    sizes = {"user": 8, "movie": 10, "tag": 5}
    columns = {name: group + 4 * rng.integers(size, size=n_rows) for name, size in sizes.items()}
    return pl.DataFrame(columns).cast(pl.String)


def mixed_sets(seed=0):
    """Sets of two to five of the ten nodes in one of six groups, such as a0 to a9."""
    rng = np.random.default_rng(seed)
    return [
        [f"{group}{seat}" for seat in rng.choice(10, rng.integers(2, 6), replace=False)]
        for group in "abcdef" * 40
    ]


def as_sets(links):
    return [frozenset(each.tolist()) for each in np.split(links.members, links.offsets[1:-1])]
