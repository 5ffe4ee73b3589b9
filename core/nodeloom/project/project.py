"""A network together with the runs trained on it."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nodeloom.errors import ProjectError
from nodeloom.network.network import Network
from nodeloom.wording import count

if TYPE_CHECKING:
    from nodeloom.embedding import Embedding
    from nodeloom.project.growth import Growth
    from nodeloom.record import RunRecord
    from nodeloom.run import Run

SUFFIX = ".nodeloom"


# The methods import late, since `nodeloom info` makes a project of every network that it reads.
@dataclass(eq=False)
class Project:
    """Runs are numbered from 1, and where no number is given the last one is meant."""

    network: Network
    runs: "list[RunRecord]" = field(default_factory=list)

    @staticmethod
    def open(path: str | PathLike[str]) -> "Project":
        """Read a project file."""
        from nodeloom.project.loading import load_project

        return load_project(Path(path))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the project. A file that is there is replaced only once the new one is whole."""
        from nodeloom.project.saving import save_project

        for _ in save_project(self, Path(path)):
            pass

    def add(self, run: "Run") -> None:
        """Keep a copy of `run` as it stands."""
        if run.network is not self.network:
            raise ProjectError("That run is on another network. Train on the project's own.")
        self.runs.append(run.record())

    def add_nodes(self, source: Any, labels: Any = None, **options: Any) -> "Growth":
        """Add more edges, read like the network, and fit the new nodes in each run."""
        from nodeloom.api import read
        from nodeloom.project.growth import grow
        from nodeloom.readers.growing import joined, options_for_more
        from nodeloom.training.stages import finish

        more = read(source, labels, **vars(options_for_more(self.network, **options)))
        growth = finish(grow(self.network, self.runs, joined(self.network, more)))
        self.network, self.runs = growth.network, growth.runs
        return growth

    def index(self, run: int | None = None) -> int:
        """Return the place of a numbered run in `runs`."""
        if not self.runs:
            raise ProjectError("The project has no run. Train a model on it first.")
        if run is not None and not 1 <= run <= len(self.runs):
            raise ProjectError(
                f"There is no run {run}: the project has {count(len(self.runs), 'run')}, "
                "numbered from 1."
            )
        return (run or len(self.runs)) - 1

    def embedding(self, run: int | None = None) -> "Embedding":
        """Return a run's vectors, with its map if it has one."""
        return self.runs[self.index(run)].embedding(self.network)

    def resume(self, run: int | None = None, **where: object) -> "Run":
        """Return a run that goes on from a kept one. `where` may give `device` and `threads`."""
        from nodeloom.run import Run

        return Run.resume(self.network, self.runs[self.index(run)], **where)
