"""The interface that edge and hyperedge predictors share, and the tables that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nodeloom.errors import SettingsError
from nodeloom.exporters.overwriting import force_overwrite
from nodeloom.exporters.tables import write_table
from nodeloom.models.evidence import Evidence, warn_no_evidence
from nodeloom.network.adjacency import nodes_by_type
from nodeloom.network.attributes import display_names
from nodeloom.network.lookup import find_nodes
from nodeloom.network.network import Network
from nodeloom.network.series import text_series
from nodeloom.readers.supplementary.pair_table import CandidateTable
from nodeloom.utils.arrays import Floats, Indices
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end
from nodeloom.utils.text import at_lines, count, excerpt, unique_name

# The part of a link that is asked for.
Find: TypeAlias = Literal["tails", "heads", "relations"]
# Among more candidates than this, a ranker looks only at those nearby and the most popular.
MAX_SCANNED = 1 << 17


class Ranker:
    """A scorer that ranks a shortlist, and so takes all of a query's candidates at once."""


@dataclass(frozen=True, eq=False)
class PredictedLinks:
    """A row for each predicted link, with nodes and relations by name."""

    table: pl.DataFrame
    notes: tuple[Note, ...]
    _inputs: tuple[Path, ...] = ()

    def write(self, path: Path, inputs: Iterable[Path] = ()) -> Generator[float, None, list[Note]]:
        """Write a `.csv` or `.tsv` file other than the `inputs`, yielding the fraction done."""
        table = self.table
        return write_table(path, table.columns, table.get_columns(), [*self._inputs, *inputs])

    def warn(self) -> None:
        """Warn the caller of a library method about the nodes that have no evidence."""
        warn_no_evidence(self.notes, stacklevel=4)


@dataclass(frozen=True, eq=False)
class ScoredCandidates:
    """A table of candidates with a score for each row.

    The score is NaN where a node or the relation is unknown, or the run has no evidence on a node.
    """

    scores: Floats
    notes: tuple[Note, ...]
    _header: list[str]
    _columns: list[pl.Series]
    _inputs: tuple[Path, ...]

    @classmethod
    def build(
        cls,
        network: Network,
        table: CandidateTable,
        scores: Floats,
        notes: Iterable[Note],
        unscored: Mapping[str, NDArray[np.bool_]],
    ) -> Self:
        """Append `scores` to `table`. `unscored` maps each cause of a NaN to a mask of its rows."""
        notes = [*table.notes, *notes]
        for cause, mask in unscored.items():
            if len(rows := np.flatnonzero(mask)):
                lines = at_lines(table.lines.gather(rows[:4]).to_list())
                text = f"No score for {count(len(rows), 'row')} with {cause}{lines}."
                notes.append(Note("rows-unscored", text))
        earlier = "earlier score"
        while earlier in table.header:
            earlier = f"earlier {earlier}"
        if "score" in table.header:
            text = f'The candidates\' own column "score" is now {excerpt(earlier)}.'
            notes.append(Note("score-column-renamed", text))
        header = [*(earlier if name == "score" else name for name in table.header), "score"]
        columns = [*table.columns, pl.Series(scores, nan_to_null=True)]
        return cls(scores, tuple(notes), header, columns, network.files + table.files)

    def to_polars(self) -> pl.DataFrame:
        """Return the candidates' columns as text, and `score`. A repeated name gains a `_`."""
        named: dict[str, pl.Series] = {}
        for name, column in zip(self._header, self._columns, strict=True):
            named[unique_name(name, named)] = column
        return pl.DataFrame(named)

    def export(self, path: str | PathLike[str], force: bool = False) -> list[Note]:
        """Write a `.csv` or `.tsv` file, and return any notes."""
        with force_overwrite(force):
            return run_to_end(self.write(Path(path)))

    def write(self, path: Path) -> Generator[float, None, list[Note]]:
        """The cancellable form of `export`, which yields the fraction done."""
        return write_table(path, self._header, self._columns, self._inputs)


class Predictor(ABC):
    """Predicts and scores the links of one network. Both methods yield the fraction done."""

    # What messages call a row of the result, and a link of the network.
    noun: ClassVar[str]
    _link_noun: ClassVar[str]

    def __init__(self, network: Network, evidence: Evidence) -> None:
        self.network, self.evidence = network, evidence
        self._types, self._of_type = network.nodes.type_codes, nodes_by_type(network.nodes)

    def predict(
        self,
        nodes: object = None,
        relation: str | None = None,
        top: int = 10,
        find: Find = "tails",
        explain: bool = False,
    ) -> Generator[float, None, PredictedLinks]:
        """List the `top` missing links of a named node, of several, or with None of all.

        `find` asks for the links from the nodes, for those to them, or for the relations between
        two. In a hypergraph, the nodes are members of one hyperedge, which is completed. `explain`
        adds the evidence for each row, as the column `why`.
        """
        rows = None
        if nodes is not None:
            names = nodes if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
            rows = find_nodes(self.network, list(names))
        return (yield from self.predict_rows(rows, relation, top, find, explain))

    def predict_rows(
        self,
        rows: Indices | None = None,
        relation: str | None = None,
        top: int = 10,
        find: Find = "tails",
        explain: bool = False,
    ) -> Generator[float, None, PredictedLinks]:
        """Do the same as `predict` for rows of the node table."""
        if top < 1:
            raise SettingsError(f"Ask for the top 1 or more {self.noun}s.")
        if find not in get_args(Find):
            raise SettingsError(f"Find tails, heads or relations, not {excerpt(str(find))}.")
        notes = self.evidence.notes("links", self.network.nodes, rows)
        table = yield from self._predict(rows, relation, top, find, explain)
        if table.is_empty() and not notes:
            text = f"No {self._link_noun} is missing among the nodes that a path joins."
            notes.append(Note("no-missing-links", text))
        return PredictedLinks(table, tuple(notes), self.network.files)

    @abstractmethod
    def score(
        self, candidates: Any, relation: str | None = None, **options: Any
    ) -> Generator[float, None, ScoredCandidates]:
        """Score each row of a file or a data frame, which is read like the network's own table.

        `relation` applies to all rows of a table that names none. `options` override those that
        the network was read with.
        """

    @abstractmethod
    def _predict(
        self, nodes: Indices | None, relation: str | None, top: int, find: Find, explain: bool
    ) -> Generator[float, None, pl.DataFrame]:
        """Return the table of `predict` for these rows of the node table, or for all."""


def name_column(network: Network, title: str, rows: Indices) -> dict[str, pl.Series]:
    """Return a column of the nodes' names, or none if they have only ids."""
    names = display_names(network.nodes, rows)
    return {} if names is None else {title: text_series(names)}
