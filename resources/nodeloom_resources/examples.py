"""Built-in networks. networkx is imported only when one is opened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_TREES = "Oak Birch Maple Willow Cedar Rowan Alder Hazel Larch Elm"


@dataclass(frozen=True)
class Example:
    """`graph` returns a networkx graph."""

    title: str
    size: str
    about: str
    graph: Callable[[], Any]


def _from_networkx(name: str) -> Callable[[], Any]:
    def graph() -> Any:
        import networkx

        return getattr(networkx, name)()

    return graph


def _southern_women() -> Any:
    graph = _from_networkx("davis_southern_women_graph")()
    for _, attributes in graph.nodes(data=True):
        attributes["group"] = ("Woman", "Event")[attributes.pop("bipartite")]
    return graph


def _ten_groups() -> Any:
    """Generate groups of uneven size, with hubs, local structure and much noise."""
    import networkx
    import numpy as np

    n_nodes, n_edges, names = 10_000, 70_000, _TREES.split()
    rng = np.random.default_rng(7)
    shares = 0.88 ** np.arange(len(names))
    group = np.sort(rng.choice(len(names), n_nodes, p=shares / shares.sum()))
    sizes = np.bincount(group)
    firsts = np.cumsum(sizes) - sizes
    activity = rng.lognormal(sigma=0.6, size=n_nodes)
    sources = np.r_[
        np.arange(n_nodes), rng.choice(n_nodes, n_edges - n_nodes, p=activity / activity.sum())
    ]

    # Each group is a square town: most links stay within a few streets, and some go anywhere.
    own = group[sources]
    side = np.sqrt(sizes).astype(int)[own]
    row, column = np.divmod(sources - firsts[own], side)
    row, column = (
        np.clip(np.rint(axis + rng.normal(scale=side / 6)), 0, side - 1).astype(int)
        for axis in (row, column)
    )
    anywhere = rng.random(n_edges) < 0.3
    targets = np.where(
        anywhere, rng.integers(n_nodes, size=n_edges), firsts[own] + row * side + column
    )

    ids = [f"{names[index]} {node - firsts[index] + 1}" for node, index in enumerate(group)]
    graph = networkx.Graph()
    graph.add_nodes_from(
        (id_, {"group": names[index]}) for id_, index in zip(ids, group, strict=True)
    )
    pairs = zip(sources.tolist(), targets.tolist(), strict=True)
    graph.add_edges_from((ids[source], ids[target]) for source, target in pairs if source != target)
    return graph


EXAMPLES = (
    Example("Ten groups", "10,000 nodes", "A generated network with groups to find", _ten_groups),
    Example(
        "Karate club",
        "34 nodes",
        "A club that split in two (Zachary, 1977)",
        _from_networkx("karate_club_graph"),
    ),
    Example(
        "Les Misérables",
        "77 nodes",
        "Characters who appear together (Knuth, 1993)",
        _from_networkx("les_miserables_graph"),
    ),
    Example(
        "Southern women",
        "32 nodes",
        "Who went to which event (Davis et al., 1941)",
        _southern_women,
    ),
)
