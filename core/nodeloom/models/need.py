"""The memory that a run will take, beyond its network and the libraries."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from nodeloom.network.network import Hyperedges, Network

# Alias tables, offsets, degrees and the like.
_BYTES_PER_ROW = 64
_LEAST_BATCH_BYTES = 512 << 20


class ArcBytes(NamedTuple):
    """Measured bytes for each end of an edge: at the peak of setting up, and from then on."""

    setting_up: int
    kept: int


@dataclass(frozen=True)
class Need:
    """In bytes. `device` lies where training runs; the others are on the host, one after the other.

    `setting_up` is let go before the parameters fill, and `finishing` holds the exported vectors.
    """

    device: int
    setting_up: int
    finishing: int

    @classmethod
    def of(
        cls,
        network: Network,
        per_arc: ArcBytes,
        trained: int,
        finished: int,
        others: int = 0,
        stars: bool = True,
    ) -> Self:
        """Count the numbers that each row has while `trained`, and those added to be `finished`.

        `others` are trained numbers that belong to no row. With `stars`, each hyperedge has a row.
        """
        links, n_rows, n_arcs = network.links, network.n_nodes, 2 * network.n_edges
        if isinstance(links, Hyperedges):
            n_rows, n_arcs = n_rows + stars * network.n_edges, 2 * len(links.members)
        return cls(
            n_rows * (4 * trained + _BYTES_PER_ROW) + n_arcs * per_arc.kept + 4 * others,
            n_rows * _BYTES_PER_ROW + n_arcs * per_arc.setting_up,
            n_rows * 4 * finished,
        )

    def on_gpu(self, dim: int) -> int:
        """Return the peak of a GPU's memory, where batches grow with the network up to a limit."""
        batches = min(_LEAST_BATCH_BYTES + 8 * self.device, _LEAST_BATCH_BYTES + dim * (24 << 20))
        return int(1.25 * self.device) + self.finishing + batches

    def on_host(self, trains_there: bool) -> int:
        """Return the peak of the host's memory."""
        return max(self.setting_up, self.finishing + trains_there * self.device)


def padded(dim: int) -> int:
    """Return the length of a row in the CPU's kernels, which fills whole cache lines."""
    return -(-dim // 16) * 16
