"""Every model, by the name that the command line and the library use."""

from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.models.base import Model
from nodeloom.models.deepwalk import DEEPWALK
from nodeloom.models.dhne import DHNE
from nodeloom.models.eoe import EOE
from nodeloom.models.heer import HEER
from nodeloom.models.line import LINE
from nodeloom.models.metapath2vec import METAPATH2VEC
from nodeloom.models.mfdw import MFDW
from nodeloom.models.mmdw import MMDW
from nodeloom.models.node2vec import NODE2VEC
from nodeloom.models.pme import PME
from nodeloom.models.pte import PTE
from nodeloom.models.tadw import TADW
from nodeloom.models.translations import TRANSE, TRANSH, TRANSR
from nodeloom.wording import excerpt

_PLAIN = LINE, DEEPWALK, NODE2VEC, MFDW, TADW, MMDW
_TYPED = PME, TRANSE, TRANSH, TRANSR, PTE, METAPATH2VEC, EOE, HEER
MODELS: dict[str, Model[Any]] = {model.name: model for model in (*_PLAIN, *_TYPED, DHNE)}


def find_model(name: str) -> Model[Any]:
    """Return the model of that name, in any letter case."""
    if name.lower() not in MODELS:
        raise SettingsError(f"There is no model {excerpt(name)}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name.lower()]
