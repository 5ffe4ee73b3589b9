"""DeepWalk (Perozzi et al., "DeepWalk: Online Learning of Social Representations", KDD 2014).

Maximises Σ log P(j | i) over the nodes i and j that lie within a window of each other on random
walks. The paper takes P from a hierarchical softmax; negative sampling, the default here, takes
log σ(uᵢ·cⱼ) against sampled nodes instead. The vectors have shape (n_nodes, dim).
"""

from functools import partial
from typing import ClassVar

from nodeloom.models.base import Model
from nodeloom.models.skipgram import prepare
from nodeloom.models.walks import WalkSettings, walk_plan


class DeepWalkSettings(WalkSettings):
    paper: ClassVar = {"walks": 80, "walk_length": 40, "window": 10, "negatives": 0}


DEEPWALK = Model(
    name="deepwalk",
    title="DeepWalk",
    summary="Places nodes close together when short random walks often pass both.",
    takes="plain",
    settings=DeepWalkSettings,
    prepare=partial(prepare, walk_plan),
)
