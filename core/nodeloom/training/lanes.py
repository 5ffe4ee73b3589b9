"""How the torch engines use CPU threads.

Most operations of a step are too short for torch to share out well. So each thread runs a lane of
whole batches, and all lanes change the same parameters without waiting for each other.
"""

from typing import NamedTuple

from nodeloom.training.devices import Device

# Between operations a lane holds the GIL, which leaves no room for more.
_MOST_LANES = 8


class Lanes(NamedTuple):
    """Torch may spread each operation of a lane over so many `threads`."""

    n_lanes: int
    threads: int


def lanes_for(device: Device, most_lanes: int, most_threads: int) -> Lanes:
    """Lanes miss each other's latest changes, so `most_lanes` must be little of an epoch."""
    most = min(most_lanes, _MOST_LANES) if device.kind == "cpu" else 1
    n_lanes = max(min(device.threads, most), 1)
    return Lanes(n_lanes, min(device.threads // n_lanes, most_threads))
