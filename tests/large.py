"""Taking the paths for large networks on small ones."""

from contextlib import contextmanager

import pytest

from nodeloom.readers.streaming import merging, streams
from nodeloom.utils import scratch


@contextmanager
def as_if_large():
    """Lower the thresholds, so that a few thousand rows make many batches, blocks and buckets."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scratch, "MIN_LARGE", 500)
        patch.setattr(scratch, "BLOCK_ROWS", 700)
        patch.setattr(merging, "BUCKET_ROWS", 600)
        sizes = {"MIN_STREAMED_BYTES": 1, "SAMPLE_BYTES": 6000, "MARGIN_BYTES": 400}
        sizes |= {"BATCH_BYTES": 9000, "BATCH_ROWS": 700, "MARGIN_ROWS": 50}
        for name, size in sizes.items():
            patch.setattr(streams, name, size)
        yield patch


def is_mapped(array):
    return scratch.mapping_of(array) is not None
