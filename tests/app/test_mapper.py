"""What the map shows, and when: replay, settings, samples, and the death of UMAP's process."""

import multiprocessing
import os
from dataclasses import replace

import numpy as np
import pytest

from nodeloom.projection.frames import Frame
from nodeloom.projection.settings import MapSettings
from nodeloom_app.state import mapper as mapper_module
from nodeloom_app.state.mapper import UmapState
from nodeloom_app.workers import training
from nodeloom_app.workers.helper import MOST_DEATHS, Helper, HelperError

PCA = MapSettings(method="pca")


@pytest.fixture
def mapper(user):
    user.wait(lambda: user.session.mapper.umap_state is UmapState.READY, 300)
    return user.session.mapper


def settled(user, skip=True):
    mapper = user.session.mapper
    if skip:
        mapper.skip_ahead()
    user.wait(lambda: mapper.is_settled, 120)
    return mapper.scene.frame


class Deadly:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_quick_run_is_replayed_from_pca_to_umap(user, mapper, files):
    shown, made = {}, []
    mapper.changed.connect(lambda: shown.setdefault(mapper.scene))
    mapper.made.connect(made.append)
    user.drop(*files)
    result = user.train()
    assert not mapper.is_settled
    settled(user, skip=False)
    assert [scene for scene in shown if scene] == made
    done = [scene.done for scene in made]
    assert len(made) > 10
    assert done == sorted(done)
    assert (done[0], done[-1]) == (0, result.history[-1].done)
    assert (made[0].frame.method, made[-1].frame.method) == ("PCA", "UMAP")

    mapper.look_back(made[2])
    assert mapper.scene is made[2]
    mapper.look_back(None)
    assert mapper.scene is made[-1]


def test_settings_remap_the_run_on_show_and_stay_with_it(user, mapper, files):
    session, survey = user.session, user.session.survey
    user.drop(*files)
    user.train()
    first = settled(user)
    user.wait(lambda: survey.trust)
    assert survey.frame is first
    assert sorted(survey.clusters.of_nodes.names) == [f"<b>g{group}</b>" for group in range(3)]

    mapper.choose(PCA)
    assert mapper.owes_final
    frame = settled(user)
    assert (frame.method, session.trainer.result.map) == ("PCA", frame)
    user.wait(lambda: survey.frame is frame and survey.trust)
    embedding = session.trainer.result.embedding(session.opened.network)
    assert survey.trust.share == embedding.trust.share

    mapper.choose(MapSettings(method="pca", y_component=200))
    assert settled(user).settings == mapper.settings == PCA
    assert "no component 200" in user.notice

    user.train()
    mapper.choose(MapSettings(neighbours=5))
    assert settled(user).method == "UMAP"
    session.ledger.show(0)
    assert settled(user).settings == mapper.settings == PCA


def test_a_relations_space_follows_the_settings(user, mapper, write):
    session = user.session
    rows = "".join(f"a{n % 20},{'likes' if n % 2 else 'owns'},b{n % 17}\n" for n in range(200))
    user.drop(write(f"source,relation,target\n{rows}"))
    user.pick("Model", "PME")
    user.type("dim", "8")
    user.train()
    settled(user)
    session.spaces.choose(0)
    user.wait(lambda: session.spaces.space)
    assert session.spaces.space.frame.method == "UMAP"
    mapper.choose(PCA)
    user.wait(lambda: session.spaces.space.frame.method == "PCA")


def test_a_large_network_shows_a_sample_until_it_is_trained(user, files, monkeypatch):
    monkeypatch.setattr(training, "_MOST_LIVE", 200)
    monkeypatch.setattr(training, "_N_SAMPLED", 90)
    mapper = user.session.mapper
    mapper.choose(PCA)
    user.drop(*files)
    user.start_long_run()
    user.wait(lambda: mapper.scene and mapper.scene.done)
    sample = mapper.scene.frame.nodes
    assert len(sample) == 90
    user.train("Stop")
    frame = settled(user)
    assert len(frame.nodes) == 300
    np.testing.assert_array_equal(frame.nodes[:90], sample)


def test_a_saved_sample_is_completed(user, files):
    trainer = user.session.trainer
    user.drop(*files)
    user.train()
    frame = settled(user)
    sample = Frame(frame.nodes[:100], frame.positions[:100], "UMAP")
    trainer.show(0, [replace(trainer.result, map=sample)])
    assert user.session.mapper.scene.frame is sample
    whole = settled(user)
    assert trainer.result.map is whole
    assert sorted(whole.nodes) == list(range(300))
    np.testing.assert_array_equal(whole.positions[:100], sample.positions)


def test_the_map_moves_again_as_soon_as_a_long_run_goes_on(user, files):
    mapper = user.session.mapper
    user.drop(*files)
    user.start_long_run()
    stopped_at = user.train("Stop").history[-1].done
    user.wait(lambda: mapper.is_settled)
    user.session.ledger.show(0)
    user.click("Continue")
    user.wait(lambda: mapper.scene.done > stopped_at)


def test_umap_comes_back_when_its_process_is_killed_during_training(user, mapper, files):
    user.drop(*files)
    user.start_long_run()
    user.wait(lambda: mapper.scene and mapper.scene.frame.method == "UMAP")
    (process,) = multiprocessing.active_children()
    process.kill()
    killed_at = user.session.trainer.history[-1].done
    user.wait(lambda: mapper.scene.done > killed_at, 120)
    assert (mapper.scene.frame.method, mapper.umap_state) == ("UMAP", UmapState.READY)
    assert [each.pid != process.pid for each in multiprocessing.active_children()] == [True]


def test_the_map_falls_back_on_pca_if_umap_keeps_dying(user, mapper, files, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mapper_module, "umap_layout", Deadly())
        user.drop(*files)
        assert user.train().finished
        assert (settled(user).method, mapper.umap_state) == ("PCA", UmapState.FAILED)
    mapper.choose(mapper.settings)
    user.wait(lambda: mapper.scene.frame.method == "UMAP", 120)


def test_a_helper_restarts_up_to_a_limit_and_never_once_closed(caplog):
    helper = Helper()
    with pytest.raises(HelperError, match="died"):
        helper.call(Deadly())
    assert caplog.text.count("has died") == MOST_DEATHS
    assert helper.call(abs, -2) == 2
    helper.close()
    with pytest.raises(HelperError, match="ended"):
        helper.call(abs, -2)
    assert multiprocessing.active_children() == []
