"""Node embeddings for networks.

>>> import networkx, nodeloom
>>> embedding = nodeloom.embed(networkx.karate_club_graph(), dim=16)
>>> embedding.vectors.shape
(34, 16)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nodeloom.errors import NodeloomError, NoEvidenceWarning
from nodeloom.utils.forking import guard_forks

if TYPE_CHECKING:
    from nodeloom.api import (
        classify,
        embed,
        evaluate_links,
        find_part,
        import_vectors,
        measure,
        read,
        reconstruct,
    )
    from nodeloom.auto.search import Search
    from nodeloom.explore.explorer import Explorer
    from nodeloom.explore.movement import Periods
    from nodeloom.exporters.edge_list import save_edges
    from nodeloom.exporters.objects import to_frames, to_networkx, to_sparse
    from nodeloom.exporters.recipes import save_recipe
    from nodeloom.network.filter import Filter
    from nodeloom.network.network import Network
    from nodeloom.project.checkpoints import Checkpoints
    from nodeloom.project.project import Project
    from nodeloom.runs.embedding import Embedding
    from nodeloom.runs.run import Run
    from nodeloom.training.loop import Progress

__all__ = [
    "Checkpoints",
    "Embedding",
    "Explorer",
    "Filter",
    "Network",
    "NoEvidenceWarning",
    "NodeloomError",
    "Periods",
    "Progress",
    "Project",
    "Run",
    "Search",
    "classify",
    "embed",
    "evaluate_links",
    "find_part",
    "import_vectors",
    "measure",
    "read",
    "reconstruct",
    "save_edges",
    "save_recipe",
    "to_frames",
    "to_networkx",
    "to_sparse",
]

# Imported on first use, so that each command and helper process loads only what it needs.
_NAMES_BY_MODULE = {
    "api": (
        "classify",
        "embed",
        "evaluate_links",
        "find_part",
        "import_vectors",
        "measure",
        "read",
        "reconstruct",
    ),
    "auto.search": ("Search",),
    "explore.explorer": ("Explorer",),
    "explore.movement": ("Periods",),
    "exporters.edge_list": ("save_edges",),
    "exporters.objects": ("to_frames", "to_networkx", "to_sparse"),
    "exporters.recipes": ("save_recipe",),
    "network.filter": ("Filter",),
    "network.network": ("Network",),
    "project.checkpoints": ("Checkpoints",),
    "project.project": ("Project",),
    "runs.embedding": ("Embedding",),
    "runs.run": ("Run",),
    "training.loop": ("Progress",),
}

guard_forks()


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"nodeloom.{module}"), name)
    raise AttributeError(f"module 'nodeloom' has no attribute {name!r}")
