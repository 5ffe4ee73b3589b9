"""How much memory this process can still take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from nodeloom.errors import NoRoomError
from nodeloom.utils.text import memory_size

_PROC_CGROUP, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller ("" in cgroups v2): the limit's file, the usage's file, and the prefix of the
# statistics that include descendant groups.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def check_free(n_bytes: int, work: str, cure: str) -> None:
    """Raise `NoRoomError` unless there is enough free memory for some `work`."""
    if n_bytes > (free := free_bytes()):
        raise NoRoomError(
            f"{work} needs about {memory_size(n_bytes)} of memory, and {memory_size(free)} is "
            f"free. {cure}, or free some memory."
        )


def free_bytes() -> int:
    """Return how much more this process can take, within any cgroup limit or ulimit."""
    # Imported late, so that commands which only read a project start sooner.
    import psutil

    limits = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
        limits += _cgroup_headroom()
    return max(int(min(limits)), 0)


def _cgroup_headroom() -> Iterator[int]:
    """Yield the bytes left in this process's cgroup and its ancestors, which psutil ignores."""
    for line in _PROC_CGROUP.read_text().splitlines() if _PROC_CGROUP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        path = PurePosixPath(name.lstrip("/"))
        for folder in (_CGROUP_ROOT / controller / group for group in (path, *path.parents)):
            # A container shows only its own part of the tree, and "max" is no limit.
            with suppress(OSError, ValueError):
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but can be evicted.
                cached = (stats.get(f"{prefix}{kind}_file", 0) for kind in ("active", "inactive"))
                yield left + sum(map(int, cached))
