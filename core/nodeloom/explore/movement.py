"""The runs of a network's periods, taken together: vectors in one space, and who moved most."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nodeloom.errors import ProjectError, SettingsError
from nodeloom.network.attributes import display_name
from nodeloom.network.network import Network
from nodeloom.runs.embedding import Embedding
from nodeloom.runs.record import RunRecord
from nodeloom.utils.arrays import Floats, Indices, Weights, squared_norms
from nodeloom.utils.nearest import CosineIndex, top_k
from nodeloom.utils.notes import Note
from nodeloom.utils.progress import run_to_end, scaled

if TYPE_CHECKING:
    import polars

# A move counts half if it rests on about twice this many links on either side.
_HALF_EVIDENCE = 5
_N_COMPANIONS = 10
# Describing a move searches all vectors twice, so a file has at most this many.
MAX_WRITTEN = 5000


@dataclass(frozen=True)
class Move:
    """A node's largest move. `before` and `after` index the periods on either side of it.

    `left` and `joined` describe its nearest nodes in those two periods.
    """

    node: int
    distance: float
    before: int
    after: int
    left: str
    joined: str


@dataclass(frozen=True, eq=False)
class Periods:
    """The `runs` of one training through time, in order of time."""

    network: Network
    runs: tuple[RunRecord, ...]

    @classmethod
    def of(cls, network: Network, runs: Sequence[RunRecord], member: RunRecord) -> Self:
        """Pick those of a project's `runs` that were trained together with `member`."""
        if not (own := member.period):
            raise ProjectError("That run is not on a period. Train through time first.")
        # Of several states of one period's run, the last counts.
        found = {
            p.start: run for run in (*runs, member) if (p := run.period) and p.series == own.series
        }
        return cls(network, tuple(found[start] for start in sorted(found)))

    @property
    def titles(self) -> list[str]:
        """What each period is called, such as "2024 Q1"."""
        return [run.period.title for run in self.runs if run.period]

    @property
    def notes(self) -> tuple[Note, ...]:
        """The distinct notes of all runs, which include those on cutting the periods."""
        return tuple(dict.fromkeys(note for run in self.runs for note in run.notes))

    def embeddings(self) -> Iterator[Embedding]:
        """Yield each period's vectors, rotated to fit those of the periods before it.

        This is orthogonal Procrustes on the nodes' latest directions. It changes no cosine within
        a period.
        """
        latest: Floats | None = None
        for run in self.runs:
            own = run.embedding(self.network)
            rows, directions = _directions(own)
            if latest is None:
                latest = np.zeros(own.vectors.shape, np.float32)
            # Where the shared nodes leave the rotation open, the identity decides.
            covariance = directions.T @ latest[rows] + 1e-5 * np.eye(latest.shape[1])
            left, _, right = np.linalg.svd(covariance)
            rotation = (left @ right).astype(np.float32)
            latest[rows] = directions @ rotation
            yield replace(own, vectors=own.vectors @ rotation, link_vectors=own.vectors)

    def movers(self, top: int = 20) -> "polars.DataFrame":
        """List the nodes that moved most: how far, when, and from and to where."""
        return self.table(run_to_end(self.find_moves(top)))

    def write_movers(self, path: Path) -> Generator[float, None, list[Note]]:
        """Write the table of `movers` as CSV or TSV, yielding the fraction done."""
        from nodeloom.exporters.tables import check_table_path, write_table

        check_table_path(path, self.network.files, self.network)
        top = min(self.network.n_nodes, MAX_WRITTEN)
        table = self.table((yield from scaled(self.find_moves(top), 0, 0.9)))
        writing = write_table(path, table.columns, table.get_columns(), self.network.files)
        return (yield from scaled(writing, 0.9, 0.1))

    def find_moves(self, top: int) -> Generator[float, None, list[Move]]:
        """Find the `top` moves, largest first, yielding the fraction done.

        A move is the cosine distance between a node's mean direction before a moment and that
        from then on. It is discounted where few links back either mean, since those are noisy.
        """
        if top < 1:
            raise SettingsError(f"Ask for 1 or more of the nodes that moved most, not {top}.")
        n_nodes, n_periods = self.network.n_nodes, len(self.runs)
        # Two passes, so that only one period's vectors are held at a time.
        total, past = _Mean(n_nodes), _Mean(n_nodes)
        for at, embedding in enumerate(self.embeddings()):
            total.add(*_weighted_directions(embedding))
            yield at / n_periods / 3
        distances, last_seen = np.zeros(n_nodes), np.full(n_nodes, -1)
        sides = np.zeros((2, n_nodes), int)
        for at, embedding in enumerate(self.embeddings()):
            rows, sums, weights = _weighted_directions(embedding)
            if len(known := rows[last_seen[rows] >= 0]):
                found = past.distances_to_rest(total, known)
                is_larger = found > distances[known]
                moved = known[is_larger]
                distances[moved] = found[is_larger]
                sides[0, moved], sides[1, moved] = last_seen[moved], at
            past.add(rows, sums, weights)
            last_seen[rows] = at
            yield (1 + at / n_periods) / 3
        nodes = top_k(distances, top)
        nodes = nodes[distances[nodes] > 0]
        places = np.full((2, len(nodes), 2), "", object)
        for at, run in enumerate(self.runs):
            side, which = np.nonzero(sides[:, nodes] == at)
            if len(which):
                places[side, which] = _describe_places(run.embedding(self.network), nodes[which])
            yield (2 + at / n_periods) / 3
        # A move within one group is told by the very nearest nodes.
        broad, fine = places[..., 0], places[..., 1]
        places = np.where(broad[0] == broad[1], fine, broad)
        columns: list[NDArray[Any]] = [nodes, distances[nodes], *sides[:, nodes], *places]
        return [Move(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def table(self, moves: Sequence[Move]) -> "polars.DataFrame":
        """Lay moves out with a row each."""
        import polars as pl

        from nodeloom.exporters.columns import key_columns
        from nodeloom.link_prediction.base import name_column
        from nodeloom.network.series import text_series

        rows, titles = np.array([move.node for move in moves], np.int32), self.titles
        keys = {name: column[rows] for name, column in key_columns(self.network.nodes).items()}
        texts = {
            "period": [titles[move.after] for move in moves],
            "from": [move.left for move in moves],
            "to": [move.joined for move in moves],
        }
        return pl.DataFrame(
            keys
            | name_column(self.network, "name", rows)
            | {"moved": pl.Series([round(move.distance, 3) for move in moves], dtype=pl.Float64)}
            | {name: text_series(column) for name, column in texts.items()}
        )


class _Mean:
    """The weighted sum of each node's directions, and the sum of the weights."""

    def __init__(self, n_nodes: int) -> None:
        self._sums, self._weights = np.empty((n_nodes, 0), np.float32), np.zeros(n_nodes)

    def add(self, rows: Indices, sums: Floats, weights: Weights) -> None:
        if not self._sums.size:
            self._sums = np.zeros((len(self._weights), sums.shape[1]), np.float32)
        self._sums[rows] += sums
        self._weights[rows] += weights

    def distances_to_rest(self, total: "_Mean", rows: Indices) -> Weights:
        """Return the discounted cosine distance between this mean and that of the rest."""
        own, rest = self._sums[rows], total._sums[rows] - self._sums[rows]
        cosines = np.einsum("ij,ij->i", _unit(own), _unit(rest))
        n_links = 1 / (1 / self._weights[rows] + 1 / (total._weights[rows] - self._weights[rows]))
        distances: Weights = (1 - cosines) * n_links / (n_links + _HALF_EVIDENCE)
        return distances


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.sqrt(squared_norms(vectors)).clip(1e-30)[:, None]
    return unit


def _directions(embedding: Embedding) -> tuple[Indices, Floats]:
    """Return the nodes that a run has evidence on, and their directions from the centre."""
    rows = np.flatnonzero(embedding.evidence.placed).astype(np.int32)
    vectors = embedding.vectors[rows]
    return rows, _unit(vectors - vectors.sum(axis=0) / max(len(rows), 1))


def _weighted_directions(embedding: Embedding) -> tuple[Indices, Floats, Weights]:
    """Weigh each of the `_directions` by the node's number of links in the period."""
    rows, directions = _directions(embedding)
    weights = _degrees(embedding)[rows].clip(1)
    return rows, directions * weights[:, None].astype(np.float32), weights


def _degrees(embedding: Embedding) -> Weights:
    network = embedding.trained_network
    return network.links.sum_at_nodes(None, network.n_nodes).astype(np.float64)


def _describe_places(embedding: Embedding, rows: Indices) -> list[tuple[str, str]]:
    """Say where each node lies: broadly, and by its nearest node.

    The broad place is the commonest label among its nearest, or else the best connected of them.
    """
    nodes, degrees, places = embedding.network.nodes, _degrees(embedding), []
    for nearest, _ in CosineIndex.of(embedding).query_many(rows, _N_COMPANIONS):
        labels = nodes.labels
        classes = Counter(name for row in nearest for name in labels.of(row)) if labels else None
        if not len(nearest):
            places.append(("", ""))
            continue
        hub, first = (display_name(nodes, nearest[at]) for at in (degrees[nearest].argmax(), 0))
        places.append((classes.most_common(1)[0][0] if classes else f"near {hub}", f"near {first}"))
    return places
