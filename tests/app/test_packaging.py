"""What can be checked of the bundle without building one."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nodeloom_resources.examples import EXAMPLES

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/licences.md").read_text("utf-8")


def test_the_page_lists_each_licence_and_none_is_copyleft_alone():
    listing = runpy.run_path(ROOT / "packaging/dependencies.py")
    # These come with a CUDA build of torch.
    packages = [
        each for each in listing["needed"]() if not re.match("nvidia|cuda|triton", each.name)
    ]
    assert len(packages) > len(listing["PROJECT"]["dependencies"])
    for package in packages:
        licence = listing["licence"](package)
        assert f"| {package.name} | {licence} |" in PAGE, "Run packaging/dependencies.py."
        assert licence and ("GPL" not in licence or licence.startswith("LGPL")), package.name
    assert all(example.title in PAGE for example in EXAMPLES)


@pytest.mark.skipif(sys.platform != "linux", reason="the script is for Linux")
def test_a_user_installs_and_removes_the_desktop_entry(tmp_path):
    bundle = shutil.copytree(ROOT / "packaging/linux", tmp_path / "100% $mine")
    home = tmp_path / "home"
    for name in ("nodeloom", "desktop/nodeloom.png"):
        (bundle / name).touch()

    def install(*words):
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        subprocess.run([bundle / "install.sh", *words], env=environment, check=True)

    install()
    entry = (home / ".local/share/applications/nodeloom.desktop").read_text()
    assert re.findall("(?m)^Exec=(.*)", entry) == [rf'"{tmp_path}/100%% \\$mine/nodeloom" %F']
    assert (home / ".local/bin/nodeloom").resolve() == bundle / "nodeloom"
    install("--remove")
    assert list(home.rglob("nodeloom*")) == []


def test_files_that_macos_hands_over_open_as_one_network(files):
    code = """
import os, sys
from PySide6.QtGui import QFileOpenEvent
from nodeloom_app.launch import Application
app = Application()
app.files_given.connect(lambda paths: (print(*paths, sep="|", flush=True), os._exit(0)))
for name in sys.argv[1:]:
    app.sendEvent(app, QFileOpenEvent(name))
app.exec()
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code, *files]
    printed = subprocess.check_output(command, env=environment, text=True, timeout=120)
    assert printed.strip().split("|") == list(map(str, files))
