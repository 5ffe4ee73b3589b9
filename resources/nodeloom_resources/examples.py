"""Built-in networks. networkx or polars is imported only when one is opened."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

_TREES = "Oak Birch Maple Willow Cedar Rowan Alder Hazel Larch Elm"


@dataclass(frozen=True)
class Example:
    """`graph` returns a networkx graph or a polars frame.

    `kind` is what to read it as, and `labels` returns any label table.
    """

    title: str
    size: str
    about: str
    graph: Callable[[], Any]
    kind: Literal["hyper"] | None = None
    labels: Callable[[], Any] = lambda: None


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


def _les_miserables() -> Any:
    """Label each character by the best-connected member of its community, found by modularity."""
    from networkx.algorithms.community import greedy_modularity_communities

    graph = _from_networkx("les_miserables_graph")()
    for community in greedy_modularity_communities(graph, weight="weight"):
        graph.add_nodes_from(
            community, community=f"Around {max(sorted(community), key=graph.degree)}"
        )
    return graph


def _ten_groups() -> Any:
    """Scatter groups of uneven size in a hidden space; most edges join nodes near each other."""
    import networkx
    import numpy as np
    from scipy.spatial import KDTree

    n_nodes, n_edges, n_near, names = 10_000, 80_000, 80, _TREES.split()
    rng = np.random.default_rng(11)
    shares = 0.88 ** np.arange(len(names))
    group = np.sort(rng.choice(len(names), n_nodes, p=shares / shares.sum()))
    centres = rng.normal(scale=3.2, size=(len(names), 3))
    spreads = 0.4 + rng.random(centres.shape)
    places = centres[group] + rng.normal(size=(n_nodes, 3)) * spreads[group]
    _, near = KDTree(places).query(places, n_near)

    activity = rng.lognormal(sigma=0.6, size=n_nodes)
    busy = rng.choice(n_nodes, n_edges - n_nodes, p=activity / activity.sum())
    sources = np.r_[np.arange(n_nodes), busy]
    nearby = near[sources, rng.integers(1, n_near, size=n_edges)]
    targets = np.where(rng.random(n_edges) < 0.3, rng.integers(n_nodes, size=n_edges), nearby)

    graph = networkx.Graph()
    graph.add_nodes_from((node, {"group": names[index]}) for node, index in enumerate(group))
    graph.add_edges_from(zip(sources.tolist(), targets.tolist(), strict=True))
    return graph


def _table(name: str) -> Callable[[], Any]:
    """See `data/README.md` for each table's source and its licence."""

    def frame() -> Any:
        import polars

        table = files("nodeloom_resources") / "data" / f"{name}.csv.gz"
        return polars.read_csv(table.read_bytes(), infer_schema=False)

    return frame


def _company() -> Any:
    from nodeloom_resources.teams import company

    return company()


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
        _les_miserables,
    ),
    Example(
        "Southern women",
        "32 nodes",
        "Who went to which event (Davis et al., 1941)",
        _southern_women,
    ),
    Example(
        "World languages",
        "1,127 nodes",
        "Who speaks what, and where (Unicode CLDR)",
        _table("world"),
    ),
    Example(
        "WordNet",
        "1,843 nodes",
        "A hypergraph of words (Princeton University)",
        _table("wordnet"),
        kind="hyper",
        labels=_table("wordnet-classes"),
    ),
    Example(
        "Changing teams",
        "600 nodes",
        "Two years of generated messages with dates. Open Time, below the map, to see who moves",
        lambda: _company().messages,
        labels=lambda: _company().people,
    ),
)
