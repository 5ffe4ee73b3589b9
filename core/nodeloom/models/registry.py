"""Every model, by the name that the command line and the library use.

Other packages add theirs as entry points in the group `nodeloom.models`.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.models.base import Model
from nodeloom.models.provenance import IMPORTED
from nodeloom.utils.plugins import Registry
from nodeloom.utils.text import excerpt

# `module:attribute` within this package. Lists of models keep this order.
_BUILT_IN = (
    "skipgram.line:LINE",
    "skipgram.deepwalk:DEEPWALK",
    "skipgram.node2vec:NODE2VEC",
    "factorisation.mfdw:MFDW",
    "factorisation.tadw:TADW",
    "factorisation.mmdw:MMDW",
    "features.sgc:SGC",
    "features.roles:ROLES",
    "stack.model:STACK",
    "triples.pme:PME",
    "triples.complex:COMPLEX",
    "triples.complex:ROTATE",
    "triples.translations:TRANSE",
    "triples.translations:TRANSH",
    "triples.translations:TRANSR",
    "skipgram.pte:PTE",
    "skipgram.metapath2vec:METAPATH2VEC",
    "triples.bilinear:EOE",
    "triples.bilinear:HEER",
    "dhne.model:DHNE",
)


def _make_registry() -> Registry[Model[Any]]:
    built_in = (resolve_name(f"{__package__}.{path}") for path in _BUILT_IN)
    by_name = {model.name: model for model in built_in}
    return Registry("nodeloom.models", Model, by_name, _check_plugin)


def _check_plugin(name: str, model: Model[Any]) -> str | None:
    """Return why a plugin cannot be used, if so. A saved run finds its model by `model.name`."""
    if name == IMPORTED:
        return "that name marks imported vectors"
    if name != model.name or name != name.lower():
        return f'its name must be in lower case and equal the model\'s, "{model.name}"'
    return None


MODELS = _make_registry()


def with_legacy_defaults(model: str, settings: Mapping[str, object]) -> dict[str, object]:
    """Complete a saved run's settings with those that its release did not have yet."""
    legacy = MODELS[model].settings.legacy_defaults if model in MODELS else {}
    return {**settings, **{name: value for name, value in legacy.items() if name not in settings}}


def find_model(name: str) -> Model[Any]:
    """Return the model of that name, ignoring case."""
    if name.lower() not in MODELS:
        raise SettingsError(f"There is no model {excerpt(name)}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name.lower()]
