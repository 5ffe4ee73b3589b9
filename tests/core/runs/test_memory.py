import gc
import json
import os
import re
import subprocess
import sys
import weakref
from importlib import import_module

import pytest

from networks import planted
from nodeloom import Run
from nodeloom.errors import TrainingError
from nodeloom.runs import memory
from nodeloom.utils import memory as free_memory
from prepared import described

MIB = 2**20
# One model for each way of estimating.
MODELS = ["line", "node2vec", "pte", "metapath2vec", "mfdw", "tadw", "pme", "dhne"]
MEASURE = """
import json, re, sys
from pathlib import Path
from networks import planted, planted_sets
from nodeloom import Run
from nodeloom.warm_up import warm_up_training
from prepared import described, typed

def status(name):
    return 1024 * int(re.search(rf"{name}:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

def peak_and_estimate(model, network, dim):
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    # TADW is estimated with as many features as it may keep.
    few = {"features": 12} if model == "tadw" else {}
    run = Run(network, model, dim=dim, threads=1, device="cpu", **few)
    next(run.train())
    # Pages count only once they have been written.
    run._training.engine.restore(run.checkpoint().parameters)
    run.embedding()
    return status("VmHWM") - before, run.settings.memory_estimate(network).host_peak(True)

warm_up_training()
shapes = {
    "wide": (described(typed(planted(40_000, 60_000))), 300),
    "dense": (described(typed(planted(10_000, 700_000))), 16),
    "sets": (described(planted_sets(10_000, 120_000)), 32),
}
found = {}
for model in sys.argv[1:]:
    peak_and_estimate(model, described(planted(2000, 8000)), 300)
    found[model] = {name: peak_and_estimate(model, *shape) for name, shape in shapes.items()}
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def measured():
    # Freed arrays go back to the system at once, so that one run hides nothing of the next.
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_MMAP_THRESHOLD_": "65536"}
    command = [sys.executable, "-c", MEASURE, *MODELS]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="peaks are read from /proc")
@pytest.mark.parametrize("model", MODELS)
def test_the_estimate_is_near_the_measured_peak(measured, model):
    for shape, (peak, estimate) in measured[model].items():
        assert 0.85 * peak - 30 * MIB < estimate < 1.6 * peak, (shape, peak // MIB, estimate // MIB)


def test_a_run_that_cannot_fit_is_refused_with_a_dimension_that_does(monkeypatch):
    network = planted(20_000, 40_000)
    monkeypatch.setattr(memory, "free_bytes", lambda: 50 * MIB)
    with pytest.raises(TrainingError, match=r"needs about \d+ MiB.* 50 MiB is free") as refusal:
        Run(network, dim=2048, device="cpu")
    advised = int(re.search(r"dimension to (\d+) or less", str(refusal.value))[1])
    assert Run(network, dim=advised, device="cpu").settings.dim > 128
    monkeypatch.setattr(memory, "free_bytes", lambda: MIB)
    with pytest.raises(TrainingError, match=r"Even dimension 2 needs .* smaller network"):
        Run(network, device="cpu")


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")
@pytest.mark.parametrize(
    ("cgroup", "top", "limit", "use", "stat", "none"),
    [
        ("0::/a/b", "", "memory.max", "memory.current", "inactive_file", "max"),
        (
            "5:cpu:/\n4:memory:/a/b",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
            2**63,
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_tightest_cgroup_counts(tmp_path, monkeypatch, cgroup, top, limit, use, stat, none):
    (tmp_path / "cgroup").write_text(cgroup)
    for group, maximum in (("a", 9000), ("a/b", none)):
        (folder := tmp_path / top / group).mkdir(parents=True)
        for name, text in {limit: maximum, use: 5000, "memory.stat": f"anon 1\n{stat} 700"}.items():
            (folder / name).write_text(f"{text}\n")
    monkeypatch.setattr(free_memory, "_PROC_CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr(free_memory, "_CGROUP_ROOT", tmp_path)
    assert memory.free_bytes() == 4700


@pytest.mark.parametrize("model", MODELS)
def test_a_run_is_freed_without_the_collector(model):
    """The window turns the collector off."""
    # Importing torch leaves a cycle that holds the frames above it, once.
    import_module("torch")
    gc.disable()
    try:
        run = Run(described(planted(200, 800)), model, dim=8, device="cpu")
        next(run.train())
        engine = weakref.ref(run._training.engine)
        del run
        assert engine() is None
    finally:
        gc.enable()
