"""Set Nodeloom up in `.venv`, if that is still to do, and then run, test or bundle it.

python3 packaging/bootstrap.py run [ARGUMENTS OF nodeloom]
python3 packaging/bootstrap.py test [ARGUMENTS OF pytest]
python3 packaging/bootstrap.py bundle [ARGUMENTS OF build.py]
"""

import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "packaging/constraints.txt"
EXTRAS = {"run": "", "test": "[dev]", "bundle": "[bundle]"}


def main(task: str = "", *arguments: str) -> int:
    if task not in EXTRAS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Nodeloom needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    try:
        set_up(task)
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up stopped, because this failed: {' '.join(map(str, error.cmd))}")
    if task == "run":
        return subprocess.call([PYTHON, "-m", "nodeloom_app", *arguments])
    if task == "bundle":
        return subprocess.call([PYTHON, ROOT / "packaging/build.py", *arguments])
    command = [str(PYTHON), "-m", "pytest", *arguments]
    if shutil.which("xvfb-run") and "QT_QPA_PLATFORM" not in os.environ:
        screen = "-screen 0 1440x900x24"
        command = ["xvfb-run", "-a", "-s", screen, "env", "QT_QPA_PLATFORM=xcb", *command]
    return subprocess.call(command, cwd=ROOT)


def set_up(task: str) -> None:
    recipe = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    name = f"set-up-{hashlib.sha256(recipe).hexdigest()[:12]}"
    stamp = VENV / f"{name}-{task}"
    # What is set up for the tests is enough to run.
    if stamp.exists() or (task == "run" and (VENV / f"{name}-test").exists()):
        return

    say("Installing Python packages into .venv")
    if find_spec("ensurepip") is None:
        apt_install([f"python3.{sys.version_info.minor}-venv"])
    subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    project = f"{ROOT}{EXTRAS[task]}"
    subprocess.run([PYTHON, "-m", "pip", "install", "-c", PINS, "-e", project], check=True)
    if sys.platform == "linux":
        apt_install(system_packages(for_tests=task == "test"))
    if task != "bundle":
        say("Compiling the training and UMAP kernels, which takes a minute or two")
        subprocess.run([PYTHON, "-m", "nodeloom.warm_up"], check=True)
    stamp.touch()


def system_packages(for_tests: bool) -> list[str]:
    """Return the Debian packages that the window, and the tests of it, still need."""
    ask = "from nodeloom_app.cli.window import missing_packages; print(*missing_packages())"
    packages = subprocess.check_output([PYTHON, "-c", ask], text=True).split()
    if not any(Path("/usr/share/fonts").rglob("*.[ot]tf")):
        packages += ["fonts-dejavu-core", "fonts-inter"]
    if for_tests and not (shutil.which("xvfb-run") and shutil.which("xauth")):
        packages += ["xvfb", "xauth"]
    return packages


def apt_install(packages: list[str]) -> None:
    if not packages:
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not all(map(shutil.which, [*sudo, "apt-get"])):
        say(f"Please install these Debian packages, or your system's own: {' '.join(packages)}")
        return
    say(f"Installing system packages: {' '.join(packages)}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    # One broken package source fails the update, but need not fail the install.
    subprocess.run([*apt, "update"], check=False)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *packages], check=True)


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
