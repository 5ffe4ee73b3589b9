"""The settings that every model has, and the functions that declare settings.

A settings class is the single source for the window's form, `--set`, validation and the docs.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from nodeloom.models.memory import BytesPerArc, MemoryEstimate
from nodeloom.network.convert import clique_expansion
from nodeloom.network.network import Network
from nodeloom.network.nodes import Labels
from nodeloom.utils.devices import DeviceChoice, usable_cores
from nodeloom.utils.settings import BASIC, Setting, TypedSettings

_NODES_PER_THREAD = 500
# Marks a setting that the window's form shows from the start.
IS_BASIC = Field(json_schema_extra=BASIC)


def padded_dim(dim: int) -> int:
    """Return the length of a row in the CPU kernels, which is padded to whole cache lines."""
    return -(-dim // 16) * 16


def auto(description: str) -> Any:
    """Declare a setting that defaults to "auto". Its type is the one it has once `resolved`."""
    return Field(None, description=description)


def default(value: object, description: str) -> Any:
    """Declare a setting with a fixed default."""
    return Field(value, description=description)


def learning_rate_field(rule: str) -> Any:
    """Declare the learning rate, whose "auto" follows `rule`."""
    description = f"Falls linearly from this value to zero. Auto: {rule}."
    return Field(None, gt=0, le=1000, description=description)


class Settings(TypedSettings):
    """A value of `None` means "auto", which `resolved` replaces from `auto_values`."""

    model_config = ConfigDict(
        field_title_generator=lambda key, _: key.replace("_", " ").capitalize()
    )

    # For each setting that an earlier release lacked, the value that reproduces its behaviour.
    # A saved run without the setting takes this value, so that it resumes as it began.
    legacy_defaults: ClassVar[Mapping[str, object]] = {"heavy_weights": "keep", "ranker": False}
    # Whether the model normalises edge weights within each relation.
    weights_per_relation: ClassVar[bool] = False

    dim: Annotated[int, Field(ge=2, le=4096, title="Dimension"), IS_BASIC] = auto(
        "Length of each exported vector. Auto: 128; in the paper's form, 128 for each order of "
        "LINE, 200 for MFDW, TADW and MMDW, and 64 for DHNE."
    )
    form: Annotated[Literal["improved", "paper"], IS_BASIC] = default(
        "improved", "paper turns off Nodeloom's improvements and takes the paper's values."
    )
    negative_weights: Literal["refuse", "absolute", "drop", "unweighted"] = default(
        "refuse", "What they mean: take absolute values, drop those edges, or weigh all alike."
    )
    heavy_weights: Literal["damp", "keep"] = auto(
        "damp: where a few edges would take nearly all of the training, even the weights out just "
        "enough. Auto: damp, or keep in the paper's form."
    )
    ranker: Annotated[bool, Field(title="Link ranker")] = default(
        False,
        "Rank links by the vectors and the network's paths together. To learn how, the model is "
        "trained again without a tenth of the links, once or on a small network up to 12 times.",
    )
    seed: Annotated[int, Field(ge=0)] = default(
        0, "On one CPU thread, the same seed gives the same vectors."
    )
    device: DeviceChoice = default("auto", "auto takes a GPU where there is one.")
    threads: Annotated[int, Field(ge=1, le=1024)] = auto(
        f"CPU threads. Auto: every core, up to one for each {_NODES_PER_THREAD} nodes."
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_auto(cls, values: dict[str, Any]) -> dict[str, Any]:
        """An explicit None is the same as leaving an "auto" setting out."""
        autos = {name for name, field in cls.model_fields.items() if field.default is None}
        return {key: values[key] for key in values if values[key] is not None or key not in autos}

    @classmethod
    def describe(cls) -> list[Setting]:
        """List the settings: the model's, then the common ones."""
        return sorted(super().describe(), key=lambda row: row.name in PairSettings.model_fields)

    def resolved(self, network: Network) -> Self:
        """Return these settings with every "auto" replaced by its value for `network`."""
        values = self.auto_values(network)
        unset = {name: value for name, value in values.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)

    def memory_estimate(self, network: Network) -> MemoryEstimate:
        """Estimate a run's memory. Each family's settings override this for their engine."""
        return MemoryEstimate.of(network, BytesPerArc(45, 12), self.dim, self.dim)

    def training_labels(self, network: Network) -> Labels | None:
        """Return the labels that a supervised model trains on."""
        return None

    def auto_values(self, network: Network) -> dict[str, object]:
        """Return the value of each "auto" setting for this network. Subclasses add theirs."""
        # More threads than this would mostly contend for the same rows.
        threads = max(1, min(usable_cores(), network.n_nodes // _NODES_PER_THREAD))
        heavy_weights = "keep" if self.form == "paper" else "damp"
        return {"dim": 128, "heavy_weights": heavy_weights, "threads": threads}


class PairSettings(Settings):
    """Settings of a model that trains on pairs of nodes, and so must expand a hypergraph."""

    expansion: Annotated[Literal["star", "clique"], Field(title="Hyperedges as")] = default(
        "star", "star links a hyperedge's members to an extra node, and clique to each other."
    )

    def resolved(self, network: Network) -> Self:
        if self.expansion == "clique" and network.kind == "hyper":
            network = clique_expansion(network)
        return super().resolved(network)
