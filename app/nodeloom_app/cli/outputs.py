"""The files that `--out` names: projects, and exports of vectors."""

from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nodeloom.errors import SettingsError
from nodeloom.exporters.export import Export
from nodeloom.exporters.formats import FORMATS, choose_format
from nodeloom.exporters.relations import relation_network
from nodeloom.models.base import Model
from nodeloom.network.network import Network
from nodeloom.project.data import SUFFIX, ProjectData, is_project
from nodeloom.project.replacing import RunRecipe
from nodeloom.project.saving import check_project_path, prepare_save, save_project
from nodeloom.runs.embedding import Embedding
from nodeloom.utils.atomic import check_writable
from nodeloom.utils.notes import Note
from nodeloom_app.cli.console import print_json, print_notes, show_progress


class Outputs:
    """The projects and exports of `--out`, which are all checked before any work begins.

    `vectors` is a further input, which must not be replaced unless it is the command's project.
    """

    def __init__(self, network: Network, args: Namespace, vectors: Path | None = None) -> None:
        paths: list[Path] = args.out
        self._args = args
        self.projects = [path for path in paths if path.suffix.lower() == SUFFIX]
        self.written: list[str] = []
        self.notes: list[Note] = []
        for path in self.projects:
            check_project_path(path, network)
        opened = {file.resolve() for file in getattr(args, "files", ()) if is_project(file)}
        if vectors and vectors.resolve() not in opened:
            for path in paths:
                check_writable(path, [vectors])
        exports = [path for path in paths if path not in self.projects]
        self._exports = list(zip(exports, _formats_for(exports, args.format), strict=True))
        for path, format in self._exports:
            Export(network, path, format)
        self._relations: Path | None = getattr(args, "relations_out", None)
        if self._relations:
            check_writable(self._relations, [vectors] if vectors else [])
            if self._relations.resolve() in (path.resolve() for path in paths):
                raise SettingsError("--relations-out is also an --out. Give it a file of its own.")
            Export(relation_network(network), self._relations, None)

    @property
    def needs_map(self) -> bool:
        """Whether any output holds the nodes' positions."""
        formats = (FORMATS[choose_format(path, format)] for path, format in self._exports)
        return bool(self.projects) or any(spec.needs_map for spec in formats)

    def check_relations(self, model: Model[Any]) -> None:
        """Raise now if --relations-out asks for vectors that the model will not have."""
        if self._relations and not model.relation_vectors:
            raise SettingsError(
                f"{model.title} learns no relation vectors. Leave out --relations-out, or choose a "
                "model such as complex."
            )

    def prepare(self, project: ProjectData, planned: Sequence[RunRecipe] = ()) -> None:
        """Raise now if saving `project`, with its `planned` runs, would destroy work."""
        for path in self.projects:
            prepare_save(project, path, planned)

    def save(self, project: ProjectData) -> None:
        for path in self.projects:
            self._report([path], show_progress(path.name, save_project(project, path)))

    def export(self, embedding: Embedding) -> None:
        files = [(embedding, path, format) for path, format in self._exports]
        if self._relations:
            files.append((embedding.relation_vectors(), self._relations, None))
        for vectors, path, format in files:
            export = show_progress(path.name, vectors.write(path, format, self._args.predictions))
            self._report(export.paths, export.notes)

    def finish(self, summary: str, report: Mapping[str, object], notes: Iterable[Note]) -> None:
        """Print the command's `summary`, or with --json its `report`, and the files written."""
        if self._args.json:
            print_json({**report, "out": self.written}, [*notes, *self.notes])
        else:
            print(f"{summary} Wrote {', '.join(self.written)}.")

    def _report(self, paths: list[Path], notes: list[Note]) -> None:
        print_notes(notes)
        self.written += map(str, paths)
        self.notes += notes


def _formats_for(paths: list[Path], format: str | None) -> list[str | None]:
    """Apply `--format`. Among several files, one whose extension names another format keeps it."""
    foreign = set()
    if format and len(paths) > 1:
        foreign = {suffix for spec in FORMATS.values() for suffix in spec.suffixes}
        foreign -= set(FORMATS[format].suffixes)
    formats = [None if path.suffix.lower() in foreign else format for path in paths]
    if format not in (*formats, None):
        raise SettingsError(f"--format {format} fits no --out. Leave it out, or add one.")
    return formats
