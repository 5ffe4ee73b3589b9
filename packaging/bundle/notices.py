"""The licence texts that the bundle carries. The build fails if a package has none."""

import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, PackagePath, distribution
from pathlib import Path

from dependencies import ROOT, licence, needed

_MARKS = ("LICEN", "COPYING", "NOTICE")
_TEXTS = ROOT / "packaging/licences"
# The texts in that folder which a package's wheel lacks: of its own licence, and of the
# libraries that are built into it.
_OWN_TEXTS = {
    "jsonschema_rs": ("jsonschema_rs.txt",),
    "pyoxigraph": ("pyoxigraph.txt",),
    "PySide6_Essentials": ("LGPL-3.0.txt", "GPL-3.0.txt"),
    "shiboken6": ("LGPL-3.0.txt", "GPL-3.0.txt"),
    "tqdm": ("MPL-2.0.txt",),
}
_BUILT_IN_TEXTS = {
    "numpy": ("LGPL-2.1.txt",),
    "PySide6_Essentials": ("ICU.txt",),
    "scipy": ("LGPL-2.1.txt",),
    "torch": ("Intel-MKL.txt", "Intel-MKL-third-party.txt", "Intel-OpenMP.txt"),
}


def write_notices(folder: Path, libraries: Iterable[str]) -> None:
    """Fill `folder`. `libraries` are the paths that the bundle's binaries were copied from."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_TEXTS, folder)
    shutil.copy(ROOT / "LICENSE", folder / "Nodeloom.txt")
    homes = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    shutil.copy(
        next(text for home in homes for text in home.glob("LICENSE*")), folder / "Python.txt"
    )
    for text in (ROOT / "resources/nodeloom_resources/data").glob("LICENSE*"):
        _copy(text, folder / "examples" / text.name)

    # PyInstaller's own code starts the bundle.
    write_package_notices(folder, [*needed(), distribution("pyinstaller")])

    if sys.platform == "linux":
        for name in _debian_packages(libraries):
            _copy(Path("/usr/share/doc", name, "copyright"), folder / "system" / f"{name}.txt")
        # Debian's notices only point to the texts of common licences.
        shutil.copytree("/usr/share/common-licenses", folder / "system/common-licenses")


def write_package_notices(folder: Path, packages: Iterable[Distribution]) -> None:
    """Copy the texts that `packages` ship, and list each package with all of its texts."""
    entries, missing = [], []
    for package in packages:
        name, metadata, files = package.name, package.metadata, package.files or []
        shipped = list(filter(_is_licence_text, files))
        for file in shipped:
            _copy(Path(file.locate()), folder.joinpath("packages", name, *file.parts[1:]))
        # A package that only requires others, such as cuda-toolkit, holds nothing to license.
        is_empty = files and all(file.parts[0].endswith(".dist-info") for file in files)
        if not (shipped or name in _OWN_TEXTS or is_empty):
            missing.append(name)
        added = [*_OWN_TEXTS.get(name, ()), *_BUILT_IN_TEXTS.get(name, ())]
        missing += [f"{name} ({text})" for text in added if not (_TEXTS / text).is_file()]

        links = [link.partition(", ")[2] for link in metadata.get_all("Project-URL", [])]
        home = metadata.get("Home-page") or next(iter(links), "")
        texts = ", ".join([f"packages/{name}/"] * bool(shipped) + added)
        lines = f"{name} {package.version}", licence(package), texts, home
        entries.append("\n    ".join(lines) + "\n")
    if missing:
        raise SystemExit(
            f"The bundle would lack the licence text of {', '.join(missing)}. Copy it from the "
            "package's source into packaging/licences, and name it in packaging/bundle/notices.py."
        )
    (folder / "packages.txt").write_text("\n".join(entries), "utf-8")


def _is_licence_text(file: PackagePath) -> bool:
    return any(mark in file.name.upper() for mark in _MARKS) and ".py" not in file.suffix


def _debian_packages(libraries: Iterable[str]) -> set[str]:
    """dpkg may know a library under /lib or /usr/lib, so it is asked by name."""
    paths = [Path(name) for name in libraries if name.startswith(("/lib", "/usr/lib"))]
    names = [f"*/{path.resolve().name}" for path in paths]
    owners = subprocess.check_output(["dpkg", "--search", *names], text=True)
    return {line.partition(":")[0] for line in owners.splitlines()}


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
