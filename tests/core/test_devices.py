import pytest
import torch

from networks import planted
from nodeloom import Run
from nodeloom.errors import SettingsError
from nodeloom.training import devices, skipgram


@pytest.fixture
def machine(monkeypatch):
    def with_gpus(*kinds):
        monkeypatch.setattr(devices, "gpu_driver_present", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in kinds)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Some GPU")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in kinds)

    return with_gpus


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_auto_takes_the_gpu_unless_told_not_to(machine, kind):
    machine(kind)
    assert devices.choose_device("auto", 2).kind == kind
    assert devices.choose_device("cpu", 2).kind == "cpu"


def test_a_gpu_that_torch_cannot_use_is_reported(machine):
    machine()
    device = devices.choose_device("auto", 2)
    assert device.kind == "cpu"
    assert "Install a build of torch" in device.notes[0]
    with pytest.raises(SettingsError, match="finds no cuda device"):
        devices.choose_device("cuda", 2)


@pytest.mark.parametrize("model", ["line", "mfdw", "pme", "dhne"])
def test_a_run_too_large_for_the_gpu_goes_to_the_cpu_with_a_notice(machine, monkeypatch, model):
    machine("cuda")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (1 << 20, 1 << 30))
    monkeypatch.setattr(torch.cuda, "memory_reserved", torch.cuda.memory_allocated)
    run = Run(planted(100, 400), model)
    assert run.device.kind == "cpu"
    assert "1 MiB is free, so it trains on the CPU" in run.notes[0]
    assert next(run.train()).done


@pytest.mark.parametrize("threads", [1, 3])
def test_training_uses_the_threads_asked_for(monkeypatch, threads):
    used, on_threads = [], skipgram.on_threads
    monkeypatch.setattr(
        skipgram, "on_threads", lambda work, n: used.append(n) or on_threads(work, n)
    )
    list(Run(planted(100, 400), threads=threads, device="cpu", samples=20_000_000, dim=2).train())
    assert max(used) == threads
