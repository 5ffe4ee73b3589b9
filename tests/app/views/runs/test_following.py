"""Following a progress folder in the window."""

from contextlib import suppress

import numpy as np
import pytest

from nodeloom.errors import TrainingError
from nodeloom.runs import progress_reader, progress_writer
from nodeloom.runs.progress_files import STATUS_FILE, SampledNodes
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.training.loop import Progress
from nodeloom_app.cli.main import main
from nodeloom_app.state.map import following

pytestmark = pytest.mark.usefixtures("no_umap")


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(following, "_POLL_MILLISECONDS", 20)
    monkeypatch.setattr(progress_writer, "BEAT_SECONDS", 0.02)


def report(writer, done):
    ids = tuple(map(str, range(50)))
    nodes = SampledNodes(n_nodes=10**6, ids=ids, labels=("a", "") * 25, types=("x", "y") * 25)
    writer.begin("LINE on 16 workers", nodes)
    writer.report(Progress(done, 100, "sample", {"first": 0.5}, 2.0))
    writer.sample(lambda: np.random.default_rng(done).random((50, 8), np.float32))


def test_a_run_is_followed_from_its_queue_through_a_failure_and_a_restart(user, tmp_path):
    (folder := tmp_path / "progress").mkdir()
    panel, mapper = user.window.following, user.workspace.mapper
    user.do("follow")
    user.choose_file(folder)
    user.wait(lambda: panel.isVisible() and "No run" in panel.detail.text())

    with suppress(TrainingError), ProgressWriter(folder, "edges", pytest.fail) as writer:
        report(writer, 40)
        user.wait(
            lambda: user.window.map.view.renderer.rendered and panel.title.text() == "Running"
        )
        assert (panel.rate.value.text(), list(panel.loss.curves)) == ("20", ["first"])
        assert "1,000,000" in user.window.map.caption.text()
        actions = user.window.commands.actions
        assert not any(actions[name].isEnabled() for name in ("train", "save", "labels", "table"))
        raise TrainingError("Worker 3 was lost.")
    user.wait(lambda: user.notice == "The run has failed. Worker 3 was lost.")

    with suppress(KeyboardInterrupt), ProgressWriter(folder, "edges", pytest.fail) as writer:
        report(writer, 70)
        user.wait(lambda: mapper.map_frame.done == 70 and not user.notice)
        raise KeyboardInterrupt
    user.wait(lambda: "was stopped" in user.notice)
    assert not user.workspace.has_unsaved


def test_a_run_that_writes_no_more_is_silent(user, tmp_path, monkeypatch):
    monkeypatch.setattr(progress_reader, "SILENT_SECONDS", 0.2)
    with ProgressWriter(tmp_path / "progress", "edges", pytest.fail):
        status = (tmp_path / "progress" / STATUS_FILE).read_bytes()
    (tmp_path / "progress" / STATUS_FILE).write_bytes(status)
    user.drop(tmp_path / "progress")
    user.wait(lambda: "gone silent" in user.notice)
    (tmp_path / "progress" / STATUS_FILE).write_bytes(status[:9])
    user.wait(lambda: "is damaged" in user.notice)


@pytest.mark.parametrize("name", ["out.nodeloom", "out.npz"])
def test_the_result_is_opened_or_located(user, files, tmp_path, name, monkeypatch):
    # The progress bar would leave a thread behind.
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)
    out, folder = tmp_path / name, tmp_path / "progress"
    main(["train", str(files[0]), "--dim", "8", "--out", str(out), "--progress", str(folder)])
    user.drop(folder / STATUS_FILE)
    user.wait(lambda: user.notice == "The run has finished." and user.workspace.mapper.is_settled)
    if name == "out.npz":
        moved = out.rename(tmp_path / "moved.npz")
        user.wait(lambda: "not here yet" in user.notice)
        user.click("Result")
        user.choose_file(moved)
    else:
        user.click("Result")
    user.wait(lambda: user.workspace.can_export)
    assert user.workspace.document.network.n_nodes == 300
    assert user.window.sidebar.isVisible() and not user.window.following.isVisible()


def test_open_work_survives_a_foreign_folder_and_is_asked_about(user, files, tmp_path):
    user.drop(files[0])
    user.train()
    user.session.follow(files[0].parent)
    user.wait(lambda: "holds no run's progress" in user.notice)
    (tmp_path / "empty").mkdir()
    user.session.follow(tmp_path / "empty")
    user.wait(lambda: "before following empty" in user.question)
    assert user.workspace.can_export
