"""Projects and checkpoints of a large network: arrays on disk, and read only when needed."""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest

import nodeloom
from large import as_if_large, is_mapped
from networks import network_of, planted_pairs
from nodeloom.errors import ProjectError
from nodeloom.project.checkpoints import Checkpoints
from nodeloom.project.loading import Archive, load_project
from nodeloom.project.project import Project
from nodeloom.project.store import Store
from nodeloom.utils import scratch

SETTINGS = {"dim": 8, "threads": 1, "samples": 20_000, "device": "cpu"}
defers = pytest.mark.skipif(sys.platform == "win32", reason="Windows reads all arrays at once")


@pytest.fixture(autouse=True)
def large():
    with as_if_large() as patch:
        yield patch


@pytest.fixture
def network():
    found = network_of(planted_pairs(300, 3000, 4))
    times = np.where(np.arange(found.n_edges) % 3, np.arange(found.n_edges), np.nan)
    weights = scratch.constant(1, found.n_edges)
    return replace(found, links=replace(found.links, weights=weights, times=times))


@pytest.fixture
def saved(network, tmp_path):
    project = Project(network)
    for seed in (0, 1):
        run = nodeloom.Run(network, seed=seed, **SETTINGS)
        list(run.train())
        project.runs.append(run.record())
    project.save(path := tmp_path / "large.nodeloom")
    return project, path


def test_it_reads_back_the_same_and_saves_over_its_own_file(saved):
    project, path = saved
    assert "links/weights.npy" not in ZipFile(path).namelist()
    assert json.loads(ZipFile(path).read("project.json"))["version"] == 2
    opened = Project.open(path)
    opened.runs.reverse()
    opened.save(path)
    opened = Project.open(path)
    edges = opened.network.links
    assert (
        is_mapped(edges.sources) and is_mapped(edges.times) and scratch.is_constant(edges.weights)
    )
    assert opened.network.same_graph(project.network)
    np.testing.assert_array_equal(edges.times, project.network.links.times)
    for found, expected in zip(opened.runs[::-1], project.runs, strict=True):
        np.testing.assert_equal(dict(found.parameters), dict(expected.parameters))
        np.testing.assert_equal(found.snapshot.vectors(1), expected.snapshot.vectors(1))
    assert list(opened.resume(1).train())


@defers
def test_only_the_run_in_use_is_read(saved, large, tmp_path):
    names, read = [], Archive.array
    large.setattr(
        Archive, "array", lambda at, name, *a, **k: names.append(name) or read(at, name, *a, **k)
    )
    opened = load_project(saved[1], offload=Store(tmp_path / "store").offload)
    saved[1].unlink()
    assert opened.runs[1].snapshot.vectors(1).shape == (300, 8)
    assert [name for name in names if name.startswith("runs")] == ["runs/2/vectors"]


@defers
@pytest.mark.parametrize("part", ["links/targets.npy", "runs/1/vectors.npy"])
def test_damage_is_found_when_a_part_is_read(saved, part):
    path = saved[1]
    data = bytearray(path.read_bytes())
    data[ZipFile(path).getinfo(part).header_offset + 1000] ^= 1
    path.write_bytes(data)
    with pytest.raises(ProjectError, match=f"damaged.*{part}"):
        Project.open(path).embedding(1)


def test_a_checkpoint_has_a_checksum_in_place_of_the_edges(network, tmp_path):
    run = nodeloom.Run(network, **SETTINGS)
    next(run.train())
    with suppress(KeyboardInterrupt), Checkpoints(tmp_path / "work") as checkpoints:
        assert checkpoints.write(run)
        raise KeyboardInterrupt
    manifest = json.loads((tmp_path / "work/nodeloom-work.json").read_text())
    assert not load_project(tmp_path / "work" / manifest["network"]).network.n_edges
    with Checkpoints(tmp_path / "work") as checkpoints:
        with pytest.raises(ProjectError, match="Pass the network"):
            checkpoints.resume()
        other = replace(network.links, targets=np.roll(network.links.targets, 1))
        with pytest.raises(ProjectError, match="another network"):
            checkpoints.resume(replace(network, links=other))
        resumed = checkpoints.resume(network)
    assert resumed.history == run.history
    np.testing.assert_equal(resumed.embedding().vectors, run.embedding().vectors)
