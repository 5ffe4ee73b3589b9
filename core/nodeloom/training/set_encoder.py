"""DHNE's autoencoders over the rows of A, one for each type of node."""

from collections.abc import Mapping

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from nodeloom.arrays import Floats
from nodeloom.training.backend import Array
from nodeloom.training.set_layers import MOST_BANKS, normal

# A node with this degree has its offset dropped half as often as one with hardly any.
_HALF_DROPOUT_DEGREE = 30
# At this degree, a node's offset has taken over half of the part that its row plays.
_HALF_ROW_DEGREE = 100


def scaled_rows(adjacency: csr_array) -> csr_array:
    """Return the encoders' input: log(1 + A), with each row scaled to a sum of 1."""
    rows = adjacency.log1p()
    rows.data /= rows.sum(axis=1).repeat(np.diff(rows.indptr))
    return rows


class Autoencoders:
    """All weights that belong to a column of A are rows of one table, in banks of `n_rows`.

    In the paper's form each type has a bank to encode with and one to decode with. Otherwise there
    is one bank, which each type scales in its own way, and in which a node's row is its offset too.
    """

    def __init__(self, n_rows: int, n_types: int, form: str, dropout: float) -> None:
        self.has_offsets = form != "paper"
        self.n_banks = 1 if self.has_offsets else min(n_types, MOST_BANKS)
        self._n_rows, self._n_types, self._dropout = n_rows, n_types, dropout

    def start(self, dim: int, rng: np.random.Generator) -> tuple[Floats, dict[str, Floats]]:
        """Return the table, and the weights for each type."""
        scale, n_banks = (0.1, 1) if self.has_offsets else (1.0, 2 * self.n_banks)
        table = normal(rng, scale, n_banks * self._n_rows, dim)
        zeros = np.zeros((self._n_types, dim), np.float32)
        weights = {"code_bias": zeros, "decoder_bias": zeros[:, 0]}
        if self.has_offsets:
            weights |= {"gain": zeros + 1, "decoder_gain": zeros + dim**-0.5}
            weights |= {"degree_bias": zeros, "rarity_bias": zeros}
        return table, weights

    def encoding_rows(self, columns: Array, kinds: Array) -> Array:
        """Return the table's rows for these columns of A, in the encoders of these types."""
        return columns if self.has_offsets else columns + kinds % self.n_banks * self._n_rows

    def decoding_rows(self, columns: Array, kinds: Array) -> Array:
        rows = self.encoding_rows(columns, kinds)
        return rows if self.has_offsets else rows + self.n_banks * self._n_rows

    def chances(self, degrees: Tensor) -> Tensor:
        """Return how often training keeps each node's offset."""
        return 1 - self._dropout / (1 + degrees / _HALF_DROPOUT_DEGREE)

    def encode(
        self,
        weights: Mapping[str, Tensor],
        types: Tensor,
        means: Tensor,
        offsets: Tensor,
        degrees: Tensor,
        kept: Tensor,
    ) -> Tensor:
        """`means` are rows of A times the table. `kept` says, from 0 to 1, which offsets count."""
        if not self.has_offsets:
            return torch.tanh(means + types @ weights["code_bias"])
        degrees, kept = degrees[:, None], kept[:, None]
        rarity = 1 / (1 + degrees)
        inputs = torch.cat([types, types * (0.3 * degrees.log1p()), types * rarity], dim=1)
        biases = torch.cat([weights[f"{name}_bias"] for name in ("code", "degree", "rarity")])
        gains = types * (1 - kept * degrees / (degrees + _HALF_ROW_DEGREE)) @ weights["gain"]
        total = torch.addcmul(inputs @ biases, offsets, kept * (1 - rarity))
        return torch.addcmul(total, means, gains).tanh_()

    def decode(
        self, weights: Mapping[str, Tensor], types: Tensor, codes: Tensor, rows: Tensor
    ) -> Tensor:
        """Return one entry of each code's row of A, given the table's `rows` for their columns."""
        scaled = codes * (types @ weights["decoder_gain"]) if self.has_offsets else codes
        return torch.sigmoid((scaled * rows).sum(dim=1) + types @ weights["decoder_bias"])
