"""Where Nodeloom keeps files of its own, among the user's folders."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import PlatformDirs


def user_folder(kind: Literal["cache", "log", "state"]) -> Path:
    """Return a folder, which may not exist yet. `NODELOOM_HOME` puts all three in one place."""
    if home := os.environ.get("NODELOOM_HOME"):
        return Path(home, kind).absolute()
    folder: Path = getattr(PlatformDirs("nodeloom", appauthor=False), f"user_{kind}_path")
    return folder
