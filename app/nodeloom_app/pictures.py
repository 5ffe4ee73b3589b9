"""Saving maps and loss curves from Python or the command line. No display is needed."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from nodeloom.drawing.figure import PICTURE_SUFFIXES, PictureSettings
from nodeloom.drawing.properties import default_colour, encode
from nodeloom.drawing.scatter import DrawOrder
from nodeloom.drawing.style import Palette, Style
from nodeloom.errors import ExportError, SettingsError
from nodeloom.explore.measuring import columns_of
from nodeloom.exporters.overwriting import check_destination, force_overwrite
from nodeloom.network.network import Network
from nodeloom.project.project import Project
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end


def save_map(
    embedding: Embedding, path: str | PathLike[str], force: bool = False, **settings: object
) -> list[Note]:
    """Write the map as .png, .svg or .pdf, or its positions as .csv, and return any notes.

    `settings` are the fields of `PictureSettings`. `Embedding.mapped` chooses the method. With
    `force`, a file that is no earlier output is replaced too.
    """
    with force_overwrite(force):
        chosen = check_map(embedding.network, [Path(path)], settings)
        return write_map_file(embedding.mapped(), Path(path), chosen)


def save_curves(
    project: Project,
    path: str | PathLike[str],
    runs: Iterable[int] | None = None,
    theme: str = "light",
    force: bool = False,
) -> None:
    """Write the loss curves of some numbered runs, or of all, as .csv, .png or .svg."""
    from nodeloom_app.views.runs.curve_picture import write_curves

    numbers = range(1, len(project.runs) + 1) if runs is None else runs
    chosen = {number: project.runs[project.index(number)] for number in numbers}
    theme = PictureSettings.parse({"theme": theme}).theme
    with force_overwrite(force):
        write_curves(chosen, Path(path), theme, project.network.files)


def check_map(
    network: Network, paths: Iterable[Path], settings: dict[str, object]
) -> PictureSettings:
    """Validate the paths and settings before the slow work of computing a layout."""
    chosen, suffixes = PictureSettings.parse(settings), set()
    for path in paths:
        if path.suffix.lower() not in (*PICTURE_SUFFIXES, ".csv"):
            raise ExportError(
                f"{path.name} names no format. End the name with .png, .svg, .pdf or .csv."
            )
        check_destination(path, network.files)
        suffixes.add(path.suffix.lower())
    if settings and suffixes == {".csv"}:
        raise SettingsError(
            f"{next(iter(settings))} is for pictures. Leave it out, or write a picture too."
        )
    return chosen.resolved(network)


def write_map_file(embedding: Embedding, path: Path, settings: PictureSettings) -> list[Note]:
    """Write a `mapped` embedding, with settings from `check_map`, and return any notes."""
    if path.suffix.lower() == ".csv":
        return run_to_end(embedding.write_map(path))

    from nodeloom_app.views.common.picture_file import ensure_application
    from nodeloom_app.views.common.theme import Colours
    from nodeloom_app.views.map.picture import MapFigure, Scene

    ensure_application()
    network, keys = embedding.network, {settings.colour, settings.size}
    columns = run_to_end(columns_of(embedding, {"cluster", *filter(None, keys)}))
    colour_key, palette = settings.colour or default_colour(columns), Palette.of(Colours().values)
    channels = {key: encode(columns, key) for key in (colour_key, settings.size)}
    style = Style.of(
        network, palette, channels[colour_key], channels[settings.size], part=embedding.part
    )
    style = replace(style, has_vector=None if embedding.part else embedding.has_vector)
    assert embedding.frame
    order = DrawOrder(embedding.frame, network.n_nodes)
    figure = MapFigure(Scene(order, style, embedding.clusters, embedding.trust), settings)
    notes = figure.write(path)
    notes += [note for key in channels if key != "none" for note in columns.notes(key)]
    return list(dict.fromkeys(notes))
