"""The settings of a map: its method, and those of UMAP and PCA."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field

from nodeloom.errors import SettingsError
from nodeloom.utils.settings import BASIC, TypedSettings

_PCA_SETTINGS = ("x_component", "y_component")


class MapSettings(TypedSettings):
    method: Literal["umap", "pca"] = Field(
        default="umap",
        title="Method",
        description="umap keeps near nodes near. pca is a straight shadow, which keeps the "
        "largest distances.",
        json_schema_extra=BASIC,
    )
    neighbours: int = Field(
        default=15,
        ge=2,
        le=200,
        title="Neighbours",
        description="How many nearest landmarks UMAP holds together. Few give small islands, and "
        "many the overall shape.",
        json_schema_extra=BASIC,
    )
    min_dist: float | None = Field(
        default=None,
        ge=0,
        le=1,
        title="Least distance",
        description="How much room nodes keep, from 0 to 1. Auto: 0.5, or 1 below 1,000 nodes.",
        json_schema_extra=BASIC,
    )
    metric: Literal["cosine", "euclidean"] = Field(
        default="cosine",
        title="Metric",
        description="cosine compares the directions of vectors, and euclidean their lengths too.",
    )
    landmarks: int = Field(
        default=12_000,
        ge=100,
        le=100_000,
        title="Landmarks",
        description="The most nodes that UMAP lays out. They give the large shapes, within which "
        "every node is then refined.",
    )
    epochs: int = Field(
        default=120,
        ge=20,
        le=2000,
        title="Epochs",
        description="Rounds of UMAP's optimisation for the final map.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, title="Seed", description="Another seed gives another layout."
    )
    resolution: float = Field(
        default=1.0,
        ge=0.001,
        le=1000,
        title="Resolution",
        description="Makes clusters finer above 1, and coarser below: about this many times as "
        "many. It moves no node.",
    )
    x_component: int = Field(
        default=1,
        ge=1,
        le=4096,
        title="Across",
        description="The principal component that runs from left to right. 1 is the widest.",
        json_schema_extra=BASIC,
    )
    y_component: int = Field(
        default=2,
        ge=1,
        le=4096,
        title="Up",
        description="The principal component that runs upwards.",
        json_schema_extra=BASIC,
    )

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        settings = super().parse(values)
        for name in settings.model_dump(exclude_defaults=True):
            if not settings.applies(name):
                other = "pca" if settings.method == "umap" else "umap"
                raise SettingsError(
                    f"The setting {name} belongs to {other.upper()}. Leave it out, or set method "
                    f"to {other}."
                )
        return settings

    def applies(self, name: str) -> bool:
        """Say whether the chosen method has this setting."""
        return name in ("method", "resolution") or (name in _PCA_SETTINGS) == (self.method == "pca")


DEFAULTS = MapSettings()
