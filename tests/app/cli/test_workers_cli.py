"""`train` under torchrun, with real processes on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import nodeloom
from networks import planted_pairs
from nodeloom.runs.progress_reader import ProgressReader
from nodeloom_app.cli.main import main

SECONDS = 150
# The command, with a checkpoint after the first piece, and each worker's id in a file. On its first
# attempt, worker 1 sends itself the signal in FAULT after the tenth piece.
WORKER = """
import os, sys
from pathlib import Path
from nodeloom.distributed import run
from nodeloom_app.cli.main import main

def train(self, usual=run.DistributedRun.train):
    for number, progress in enumerate(usual(self)):
        yield progress
        if number == 10 and os.environ["RANK"] + os.environ["TORCHELASTIC_RESTART_COUNT"] == "10":
            os.kill(os.getpid(), int(os.environ["FAULT"]))

Path(f"pid-{os.environ['RANK']}").write_text(str(os.getpid()))
run.CHECKPOINT_SECONDS, run.DistributedRun.train = 0, train
sys.exit(main())
"""
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs its loopback and signals")


@pytest.fixture
def start(tmp_path):
    rows = "".join(f"n{a},n{b}\n" for a, b in planted_pairs(400, 5000, n_groups=4, inside=0.95))
    (tmp_path / "edges.csv").write_text(f"source,target\n{rows}")
    started = []

    def start(*flags, fault=0, restarts=0):
        settings = {"GLOO_SOCKET_IFNAME": "lo", "FAULT": str(int(fault))}
        settings["NODELOOM_WORKER_TIMEOUT"] = "8" if fault == signal.SIGSTOP else "60"
        command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        command += ["--local-addr=127.0.0.1", "--nproc-per-node=2", f"--max-restarts={restarts}"]
        command += ["--no-python", sys.executable, "-c", WORKER, "train", "edges.csv", "--dim=8"]
        with (tmp_path / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--threads=1", "--device=cpu", *flags],
                cwd=tmp_path,
                env=os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdout=subprocess.PIPE,
                stderr=log,
            )
        started.append(process)
        return process

    yield start
    for process in started:
        # torchrun then ends its workers.
        process.terminate()
        process.communicate(timeout=SECONDS)


@needs_linux
@pytest.mark.slow
def test_a_killed_worker_is_restarted_and_the_run_goes_on_to_the_same_result(start, tmp_path):
    process = start("--out", "whole.nodeloom", "--json", "--progress", "progress")
    report = json.loads(process.communicate(timeout=SECONDS)[0])
    assert report["workers"] == 2 and report["bytes_exchanged"] > 4 * 400 * 12 * 4
    news = ProgressReader(tmp_path / "progress").open()
    assert news.status.state == "finished" and news.sample.vectors.shape == (400, 8)

    process = start("--out", "resumed.npz", fault=signal.SIGKILL, restarts=1)
    assert process.wait(SECONDS) == 0
    assert "Going on from the checkpoint" in (tmp_path / "log").read_text()
    with np.load(tmp_path / "resumed.npz") as resumed:
        whole = nodeloom.Project.open(tmp_path / "whole.nodeloom").embedding()
        assert np.array_equal(resumed["vectors"], whole.vectors)
    assert not list(tmp_path.glob("*.nodeloom-workers"))


@needs_linux
@pytest.mark.slow
def test_a_frozen_worker_ends_the_run_with_an_error_and_no_result(start, tmp_path):
    process, deadline = start("--out", "out.npz", fault=signal.SIGSTOP), time.monotonic() + SECONDS
    while "has ended or does not answer" not in (tmp_path / "log").read_text():
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.1)
    # torchrun would give it half a minute to end by itself.
    with suppress(ProcessLookupError):
        os.kill(int(Path(tmp_path / "pid-1").read_text()), signal.SIGKILL)
    assert process.wait(SECONDS) != 0
    assert [path.name for path in tmp_path.glob("*out*")] == [".out.npz.nodeloom-workers"]


@pytest.mark.parametrize(
    "flags",
    ["--model=node2vec", "--model=auto", "--init=x.npz", "--periods=2", "--largest-component"],
)
def test_what_needs_one_worker_says_so_before_reading_or_joining(flags, monkeypatch, capsys):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert main(["train", "absent.csv", "--out", "out.npz", flags]) == 2
    assert "runs on one worker" in capsys.readouterr().err
