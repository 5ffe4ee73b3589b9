"""The licence texts that the bundle carries."""

import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from dependencies import ROOT, licence, needed

_MARKS = ("LICEN", "COPYING", "NOTICE")


def write_notices(folder: Path, libraries: Iterable[str]) -> None:
    """Fill `folder`. `libraries` are the paths that the bundle's binaries were copied from."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "packaging/licences", folder)
    shutil.copy(ROOT / "LICENSE", folder / "Nodeloom.txt")
    homes = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    shutil.copy(
        next(text for home in homes for text in home.glob("LICENSE*")), folder / "Python.txt"
    )
    for text in (ROOT / "resources/nodeloom_resources/data").glob("LICENSE*"):
        _copy(text, folder / "examples" / text.name)

    lines = []
    # PyInstaller's own code starts the bundle.
    for package in (*needed(), distribution("pyinstaller")):
        metadata = package.metadata
        links = [each.partition(", ")[2] for each in metadata.get_all("Project-URL", [])]
        home = metadata.get("Home-page") or next(iter(links), "")
        lines.append(f"{package.name} {package.version}\n    {licence(package)}\n    {home}\n")
        for file in package.files or ():
            if any(mark in file.name.upper() for mark in _MARKS) and ".py" not in file.suffix:
                _copy(
                    Path(file.locate()), folder.joinpath("packages", package.name, *file.parts[1:])
                )
    (folder / "packages.txt").write_text("\n".join(lines), "utf-8")

    if sys.platform == "linux":
        for name in _debian_packages(libraries):
            _copy(Path("/usr/share/doc", name, "copyright"), folder / "system" / f"{name}.txt")


def _debian_packages(libraries: Iterable[str]) -> set[str]:
    """dpkg may know a library under /lib or /usr/lib, so it is asked by name."""
    paths = [Path(each) for each in libraries if each.startswith(("/lib", "/usr/lib"))]
    names = [f"*/{path.resolve().name}" for path in paths]
    owners = subprocess.check_output(["dpkg", "--search", *names], text=True)
    return {line.partition(":")[0] for line in owners.splitlines()}


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
