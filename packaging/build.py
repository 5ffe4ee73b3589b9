"""Build the desktop bundle for this system, in dist/, from the packages of the running Python.

`python3 packaging/bootstrap.py bundle` sets those up first.
"""

import argparse
import compileall
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from py_compile import PycInvalidationMode

from dependencies import PROJECT, ROOT

HERE = ROOT / "packaging"
WORK = ROOT / "build"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist")
    parser.add_argument("--no-archive", action="store_true", help="leave the bundle unpacked")
    args = parser.parse_args()
    out: Path = args.out.absolute()

    places = "--distpath", out, "--workpath", WORK
    _run(sys.executable, "-m", "PyInstaller", "--noconfirm", *places, HERE / "bundle/nodeloom.spec")
    bundle = out / ("Nodeloom.app" if sys.platform == "darwin" else "nodeloom")
    # Python cannot keep the bytecode of sources in a read-only bundle, and archives change times.
    compileall.compile_dir(bundle, quiet=2, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)

    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    name = f"nodeloom-{PROJECT['version']}-{system}-{platform.machine().lower()}"
    if sys.platform == "darwin":
        # The bytecode has broken PyInstaller's signature.
        _run("codesign", "--force", "--deep", "--sign", "-", bundle)
    else:
        shutil.move(bundle / "_internal/licences", bundle)
        shutil.copytree(HERE / system, bundle, dirs_exist_ok=True)
    if sys.platform == "linux":
        shutil.copy(WORK / "nodeloom/nodeloom.png", bundle / "desktop")
    print(f"Built {bundle}")

    if args.no_archive:
        return
    if sys.platform == "darwin":
        _run("ditto", "-c", "-k", "--keepParent", bundle, out / f"{name}.zip")
    else:
        form = "zip" if sys.platform == "win32" else "gztar"
        shutil.make_archive(str(out / name), form, out, bundle.name)
    print(f"Packed it as {name}")


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
