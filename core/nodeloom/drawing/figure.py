"""The choices for a figure of a map, which the dialog, the command line and Python share."""

from typing import Literal, Self

from pydantic import Field

from nodeloom.drawing.properties import find_key
from nodeloom.errors import SettingsError
from nodeloom.network.network import Network
from nodeloom.utils.settings import TypedSettings
from nodeloom.utils.text import excerpt, first_few, suggestion

PICTURE_SUFFIXES = ".png", ".svg", ".pdf"
_MAX_PIXELS = 150_000_000


class PictureSettings(TypedSettings):
    colour: str | None = Field(
        default=None, title="Colour", description="What the colours stand for."
    )
    size: str = Field(default="none", title="Size", description="What the sizes stand for.")
    theme: Literal["light", "dark"] = Field(
        default="light", title="Theme", description="A white or a dark background."
    )
    palette: Literal["nodeloom", "okabe-ito", "tol"] = Field(
        default="nodeloom", title="Palette", description="The colours of classes and scales."
    )
    width: int = Field(
        default=1100, ge=200, le=8000, title="Width", description="Of the map, in pixels."
    )
    height: int = Field(
        default=800, ge=200, le=8000, title="Height", description="Of the map, in pixels."
    )
    scale: float = Field(
        default=2, ge=1, le=8, title="Scale", description="Multiplies a PNG's pixels."
    )
    font_size: int = Field(default=12, ge=6, le=72, title="Font size", description="In pixels.")
    title: str = Field(default="", title="Title", description="Written above the map.")
    name_by: str | None = Field(
        default=None, title="Name nodes by", description="The column that labels nodes."
    )
    names: bool = Field(default=True, title="Names", description="Write names and cluster labels.")
    edges: bool = Field(default=True, title="Edges", description="Draw the edges.")
    legend: bool = Field(default=True, title="Legend", description="List what is in view.")
    caption: bool = Field(default=True, title="Caption", description="Say how the map was made.")

    def resolved(self, network: Network) -> Self:
        """Return the settings with the keys of `colour` and `size`, or raise `SettingsError`."""
        if self.width * self.height * self.scale**2 > _MAX_PIXELS:
            raise SettingsError(
                f"A picture has up to {_MAX_PIXELS:,} pixels. Lower its width, height or scale."
            )
        if self.name_by is not None and self.name_by not in (columns := name_columns(network)):
            cure = suggestion(self.name_by, columns) or f"Choose from {first_few(columns, 20)}."
            raise SettingsError(f"The nodes have no column {excerpt(self.name_by)}. {cure}")
        colour = self.colour and find_key(network, self.colour)
        return self.model_copy(update={"colour": colour, "size": find_key(network, self.size)})


def name_columns(network: Network) -> list[str]:
    """List the columns that can label nodes."""
    return list(dict.fromkeys(["id", *network.nodes.attributes]))
