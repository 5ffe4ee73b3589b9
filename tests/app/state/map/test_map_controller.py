"""What the map shows, and when: replay, settings, samples, and the death of UMAP's process."""

import multiprocessing
import os

import numpy as np
import pytest

from nodeloom.projection.layout import Layout
from nodeloom.projection.settings import MapSettings
from nodeloom_app.state.map import controller as mapper_module
from nodeloom_app.state.map.controller import UmapState
from nodeloom_app.workers import training
from nodeloom_app.workers.helper import MAX_DEATHS, HelperError, HelperProcess

PCA = MapSettings(method="pca")


@pytest.fixture
def mapper(user):
    user.wait(lambda: user.workspace.mapper.umap_state is UmapState.READY, 300)
    return user.workspace.mapper


def settled(user, skip=True):
    mapper = user.workspace.mapper
    if skip:
        mapper.skip_replay()
    user.wait(lambda: mapper.is_settled, 120)
    return mapper.map_frame.layout


class Deadly:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


@pytest.mark.slow
def test_a_quick_run_is_replayed_from_pca_to_umap(user, mapper, files):
    shown, made = {}, []
    mapper.changed.connect(lambda: shown.setdefault(mapper.map_frame))
    mapper.made.connect(made.append)
    user.drop(*files)
    result = user.train()
    assert not mapper.is_settled
    settled(user, skip=False)
    assert [map_frame for map_frame in shown if map_frame] == made
    done = [map_frame.done for map_frame in made]
    assert len(made) > 10
    assert done == sorted(done)
    assert (done[0], done[-1]) == (0, result.history[-1].done)
    assert (made[0].layout.method, made[-1].layout.method) == ("PCA", "UMAP")

    first, refined = (map_frame.layout for map_frame in made if map_frame.final)
    assert user.workspace.trainer.result.map is refined
    assert not np.allclose(first.positions, refined.positions, atol=0.01)

    mapper.show_past(made[2])
    assert mapper.map_frame is made[2]
    mapper.show_past(None)
    assert mapper.map_frame is made[-1]


@pytest.mark.slow
def test_only_the_refined_map_is_kept_and_it_is_shown_again_as_it_was(user, mapper, files):
    trainer, while_refining = user.workspace.trainer, []
    mapper.made.connect(lambda _: mapper.is_refining and while_refining.append(trainer.result))
    user.drop(*files)
    user.train()
    layout = settled(user)
    assert while_refining and not any(result and result.map for result in while_refining)
    trainer.show(0)
    assert settled(user) is layout and not mapper.is_refining


@pytest.mark.slow
def test_settings_remap_the_current_run_and_stay_with_it(user, mapper, files):
    workspace, diagnostics = user.workspace, user.workspace.diagnostics
    user.drop(*files)
    user.train()
    first = settled(user)
    user.wait(lambda: diagnostics.trust)
    assert diagnostics.layout is first
    assert sorted(diagnostics.clusters.of_nodes.names) == [f"<b>g{group}</b>" for group in range(3)]

    mapper.choose(PCA)
    assert mapper.is_finalising
    layout = settled(user)
    assert (layout.method, workspace.trainer.result.map) == ("PCA", layout)
    user.wait(lambda: diagnostics.layout is layout and diagnostics.trust)
    embedding = workspace.trainer.result.embedding(workspace.document.network)
    assert diagnostics.trust.share == embedding.trust.share

    mapper.choose(MapSettings(method="pca", y_component=200))
    assert settled(user).settings == mapper.settings == PCA
    assert "no component 200" in user.notice

    user.train()
    mapper.choose(MapSettings(neighbours=5))
    assert settled(user).method == "UMAP"
    workspace.run_list.show(0)
    assert settled(user).settings == mapper.settings == PCA


@pytest.mark.slow
def test_a_relations_space_follows_the_settings(user, mapper, write):
    workspace = user.workspace
    rows = "".join(f"a{n % 20},{'likes' if n % 2 else 'owns'},b{n % 17}\n" for n in range(200))
    user.drop(write(f"source,relation,target\n{rows}"))
    user.pick("Model", "PME")
    user.type("dim", "8")
    user.train()
    settled(user)
    workspace.spaces.choose(0)
    user.wait(lambda: workspace.spaces.space)
    assert workspace.spaces.layout.method == "UMAP"
    mapper.choose(PCA)
    user.wait(lambda: workspace.spaces.layout.method == "PCA")


def test_a_large_network_shows_a_sample_until_it_is_trained(user, files, monkeypatch):
    monkeypatch.setattr(training, "_MAX_LIVE_NODES", 200)
    monkeypatch.setattr(training, "_N_SAMPLED_NODES", 90)
    mapper = user.workspace.mapper
    mapper.choose(PCA)
    user.drop(*files)
    user.start_long_run()
    user.wait(lambda: mapper.map_frame and mapper.map_frame.done)
    sample = mapper.map_frame.layout.nodes
    assert len(sample) == 90
    user.train("Stop")
    layout = settled(user)
    assert len(layout.nodes) == 300
    np.testing.assert_array_equal(layout.nodes[:90], sample)


def test_a_saved_sample_is_completed(user, files):
    trainer = user.workspace.trainer
    user.drop(*files)
    user.train()
    layout = settled(user)
    sample = Layout(layout.nodes[:100], layout.positions[:100], "UMAP")
    trainer.set_map(trainer.result.snapshot, sample)
    trainer.show(0)
    assert user.workspace.mapper.map_frame.layout is sample
    whole = settled(user)
    assert trainer.result.map is whole
    assert sorted(whole.nodes) == list(range(300))
    np.testing.assert_array_equal(whole.positions[:100], sample.positions)


def test_the_map_moves_again_as_soon_as_a_long_run_goes_on(user, files):
    mapper = user.workspace.mapper
    user.drop(*files)
    user.start_long_run()
    stopped_at = user.train("Stop").history[-1].done
    user.wait(lambda: mapper.is_settled)
    user.workspace.run_list.show(0)
    user.click("Continue")
    user.wait(lambda: mapper.map_frame.done > stopped_at)


@pytest.mark.slow
def test_umap_comes_back_when_its_process_is_killed_during_training(user, mapper, files):
    user.drop(*files)
    user.start_long_run()
    user.wait(lambda: mapper.map_frame and mapper.map_frame.layout.method == "UMAP")
    (process,) = multiprocessing.active_children()
    process.kill()
    killed_at = user.workspace.trainer.history[-1].done
    user.wait(lambda: mapper.map_frame.done > killed_at, 120)
    assert (mapper.map_frame.layout.method, mapper.umap_state) == ("UMAP", UmapState.READY)
    assert [child.pid != process.pid for child in multiprocessing.active_children()] == [True]


@pytest.mark.slow
def test_the_map_falls_back_on_pca_if_umap_keeps_dying(user, mapper, files, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mapper_module, "umap_layout", Deadly())
        user.drop(*files)
        assert user.train().finished
        assert (settled(user).method, mapper.umap_state) == ("PCA", UmapState.FAILED)
    mapper.choose(mapper.settings)
    user.wait(lambda: mapper.map_frame.layout.method == "UMAP", 120)


def test_a_helper_restarts_up_to_a_limit_and_never_once_closed(caplog):
    helper = HelperProcess()
    with pytest.raises(HelperError, match="died"):
        helper.call(Deadly())
    assert caplog.text.count("has died") == MAX_DEATHS
    assert helper.call(abs, -2) == 2
    helper.close()
    with pytest.raises(HelperError, match="ended"):
        helper.call(abs, -2)
    assert multiprocessing.active_children() == []
