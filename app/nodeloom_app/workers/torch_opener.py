"""Opening torch's libraries without the GIL, which its import holds for a fifth of a second."""

import ctypes
import os
import sys
from importlib.abc import MetaPathFinder
from importlib.util import find_spec
from pathlib import Path


class _Opener(MetaPathFinder):
    """Finds nothing, but acts just before torch is imported: most sessions never load it."""

    opened = False

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name != "torch" or self.opened:
            return
        self.opened = True
        if (torch := find_spec("torch")) and torch.origin:
            # As a foreign call, unlike `CDLL`. The order and flags are torch's own, which also
            # reports any failure.
            dlopen, folder = ctypes.CDLL(None).dlopen, Path(torch.origin).with_name("lib")
            dlopen.restype = ctypes.c_void_p
            if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
                dlopen(bytes(folder / "libtorch_python.so"), os.RTLD_NOW)


_OPENER = _Opener()


def open_torch_aside() -> None:
    """From now on, a worker that imports torch leaves the window running."""
    if sys.platform == "linux" and _OPENER not in sys.meta_path:
        sys.meta_path.insert(0, _OPENER)
