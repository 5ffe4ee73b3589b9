"""Analogies between nodes: a is to b as c is to what?"""

import numpy as np

from nodeloom.errors import SettingsError
from nodeloom.models.evidence import Evidence
from nodeloom.network.attributes import spoken_name
from nodeloom.network.nodes import Nodes
from nodeloom.utils.arrays import Floats, Indices, normalize_rows, squared_norms
from nodeloom.utils.nearest import top_k
from nodeloom.utils.text import excerpt


def solve_analogy(
    nodes: Nodes, vectors: Floats, evidence: Evidence, rows: tuple[int, int, int], top: int
) -> tuple[Indices, Floats]:
    """Return the `top` other nodes nearest to b − a + c, and their cosines with it.

    The three vectors are scaled to unit length first. Where nodes have types and c has that of a,
    the answers have that of b.
    """
    a, b, c = rows
    _check(nodes, evidence, rows, top)
    unit_a, unit_b, unit_c = normalize_rows(vectors[list(rows)])
    (query,) = normalize_rows((unit_b - unit_a + unit_c)[None])
    norms, types = np.sqrt(squared_norms(vectors)), nodes.type_codes
    is_candidate = (evidence.components == evidence.components[c]) & (norms > 0)
    if types[a] == types[c]:
        is_candidate &= types == types[b]
    is_candidate[list(rows)] = False
    cosines = np.where(is_candidate, vectors @ query / norms.clip(1e-12), -np.inf)
    best = top_k(cosines, min(top, int(is_candidate.sum())))
    return best, cosines[best].clip(-1, 1).astype(np.float32)


def _check(nodes: Nodes, evidence: Evidence, rows: tuple[int, int, int], top: int) -> None:
    if top < 1:
        raise SettingsError(f"The number of answers is {top}. Ask for at least 1.")
    if rows[0] in rows[1:]:
        raise SettingsError("The first node of an analogy must differ from the other two.")
    for row in rows:
        name = excerpt(spoken_name(nodes, row))
        if not evidence.placed[row]:
            raise SettingsError(f"No evidence on {name}: {evidence.why(row)}. Choose another node.")
        if evidence.components[row] != evidence.components[rows[0]]:
            raise SettingsError(
                f"No path joins {name} with the first node, so their vectors cannot be compared. "
                "Choose nodes of one component."
            )
