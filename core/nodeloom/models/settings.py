"""Settings that every model has. One class gives the form, `--set`, validation and the docs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nodeloom.errors import SettingsError
from nodeloom.network.network import Labels, Network
from nodeloom.training.devices import DeviceChoice, usable_cores
from nodeloom.wording import excerpt

BASIC: dict[str, Any] = {"basic": True}
_NODES_PER_THREAD = 500


@dataclass(frozen=True)
class Setting:
    """One setting, described for a form or a listing. A `default` of `None` follows a rule."""

    name: str
    title: str
    description: str
    type: str
    default: Any
    choices: tuple[str, ...]
    basic: bool


class Settings(BaseModel):
    """`None` means "auto": `resolved` fills it in by a rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    dim: int = Field(
        default=128,
        ge=2,
        le=4096,
        title="Dimension",
        description="Length of each exported vector.",
        json_schema_extra=BASIC,
    )
    form: Literal["improved", "paper"] = Field(
        default="improved",
        title="Form",
        description="paper turns off Nodeloom's improvements and takes the paper's values.",
        json_schema_extra=BASIC,
    )
    negative_weights: Literal["refuse", "absolute", "drop", "unweighted"] = Field(
        default="refuse",
        title="Negative weights",
        description="What they mean: take absolute values, drop those edges, or weigh all alike.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        title="Seed",
        description="On one CPU thread, the same seed gives the same vectors.",
    )
    device: DeviceChoice = Field(
        default="auto", title="Device", description="auto takes a GPU where there is one."
    )
    threads: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        title="Threads",
        description=f"CPU threads. Auto: every core, up to one for each {_NODES_PER_THREAD} nodes.",
    )

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        """Check values, which may be text as typed; raise `SettingsError` for an impossible one."""
        settings = {setting.name: setting for setting in cls.describe()}
        given: dict[str, object] = {}
        for name, value in values.items():
            if name not in settings:
                close = get_close_matches(name.lower(), settings, 1)
                cure = f"Did you mean {close[0]}?" if close else f"Use {', '.join(settings)}."
                raise SettingsError(f"There is no setting {excerpt(name)}. {cure}")
            if isinstance(value, str):
                # Free text may hold names, whose case counts.
                is_free = settings[name].type == "string" and not settings[name].choices
                value = value.strip() if is_free else value.strip().lower()
                if value.lower() in ("", "auto"):
                    continue
                if settings[name].type == "integer":
                    value = _whole_number(value)
            given[name] = value
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            reason = fault["msg"].removeprefix("Input ").partition(", unable")[0]
            message = f"The setting {name} cannot be {excerpt(str(values[name]))}: it {reason}."
            raise SettingsError(message) from None

    @classmethod
    def describe(cls) -> list[Setting]:
        """List the settings, the model's own before the common ones."""
        described = []
        for name, schema in cls.model_json_schema()["properties"].items():
            value = schema.get("anyOf", [schema])[0]
            described.append(
                Setting(
                    name,
                    schema["title"],
                    schema["description"],
                    value["type"],
                    schema["default"],
                    tuple(value.get("enum", ())),
                    schema.get("basic", False),
                )
            )
        return sorted(described, key=lambda setting: setting.name in PairSettings.model_fields)

    def resolved(self, network: Network) -> Self:
        """Return these settings with every "auto" replaced by its value for `network`."""
        rules = self._rules(network)
        return self.model_copy(
            update={name: value for name, value in rules.items() if getattr(self, name) is None}
        )

    def labels_to_learn(self, network: Network) -> Labels | None:
        """Return the labels that a supervised model is shown."""
        return None

    def _rules(self, network: Network) -> dict[str, object]:
        # More threads than that would mostly fight over the same rows.
        return {"threads": max(1, min(usable_cores(), network.n_nodes // _NODES_PER_THREAD))}


class PairSettings(Settings):
    """Of a model that learns from pairs of nodes, and so needs a hypergraph expanded."""

    expansion: Literal["star", "clique"] = Field(
        default="star",
        title="Hyperedges as",
        description="star links a hyperedge's members to an extra node, and clique to each other.",
    )

    def resolved(self, network: Network) -> Self:
        if self.expansion == "clique" and network.kind == "hyper":
            from nodeloom.network.convert import as_cliques

            network = as_cliques(network)
        return super().resolved(network)


def _whole_number(text: str) -> int | str:
    """Read `2e7` and `20,000,000` as people mean them; leave other text to validation."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        return text.replace(",", "")
    if re.fullmatch(r"\d+(\.\d+)?e\+?\d\d?", text) and float(text).is_integer():
        return int(float(text))
    return text
