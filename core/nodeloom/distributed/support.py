"""Which runs can be spread over workers. It imports no torch, so that a refusal comes at once."""

from collections.abc import Mapping
from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.models.base import Model
from nodeloom.models.registry import MODELS
from nodeloom.models.settings import Settings
from nodeloom.models.skipgram.line import LINE
from nodeloom.models.triples.interaction import ModelSpec
from nodeloom.models.triples.model import TripleTrainer
from nodeloom.models.triples.settings import TripleSettings


def one_worker_only(what: str) -> SettingsError:
    return SettingsError(
        f"{what} runs on one worker. Leave that out, or start it without torchrun."
    )


def check_supported(model: Model[Any], settings: Mapping[str, object]) -> Settings:
    """Return the parsed settings, or raise `SettingsError` if the run needs a single worker."""
    if not is_supported(model):
        names = ", ".join(name for name, other in MODELS.items() if is_supported(other))
        raise SettingsError(
            f"{model.title} runs on one worker. Start it without torchrun, or choose: {names}."
        )
    given: Settings = model.settings.parse(settings)
    if given.ranker:
        raise one_worker_only("Learning the link ranker")
    if isinstance(given, TripleSettings) and not triple_spec(model, given).within_type:
        raise one_worker_only("Training with negatives of any type")
    return given


def is_supported(model: Model[Any]) -> bool:
    return model is LINE or isinstance(model.prepare, TripleTrainer)


def triple_spec(model: Model[Any], settings: TripleSettings) -> ModelSpec:
    assert isinstance(model.prepare, TripleTrainer)
    return model.prepare.spec(settings)
