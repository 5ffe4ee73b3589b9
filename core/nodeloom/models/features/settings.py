"""The settings that SGC and the roles model share."""

from typing import Annotated

from pydantic import Field

from nodeloom.models.settings import PairSettings, default


class FeatureSettings(PairSettings):
    rounds: Annotated[int, Field(ge=1, le=10_000)] = default(
        10, "Rounds of the search for the features' principal axes."
    )
