"""`train --progress`, as a reader of the folder sees it."""

import json
import os
import shutil

import numpy as np
import pytest

from networks import planted_pairs
from nodeloom.errors import ReadError
from nodeloom.runs import progress_files, progress_writer
from nodeloom.runs.progress_files import SAMPLE_FILE, STATUS_FILE
from nodeloom.runs.progress_reader import ProgressReader
from nodeloom.runs.progress_writer import ProgressWriter
from nodeloom.runs.run import Run
from nodeloom.training.loop import Progress
from nodeloom_app.cli.main import main


@pytest.fixture
def train(tmp_path):
    pairs = planted_pairs(300, 3000, n_groups=3)
    rows = "".join(f"n{a},n{b},{2020 + i % 2}-06-01\n" for i, (a, b) in enumerate(pairs))
    (edges := tmp_path / "edges.csv").write_text(f"source,target,time\n{rows}")
    (tmp_path / "job").mkdir()

    def run(*flags, out="job/out.npz", progress="job/progress"):
        watched = ["--progress", str(tmp_path / progress)] if progress else []
        common = ["--out", str(tmp_path / out), "--dim", "8", "--threads", "1"]
        return main(["train", str(edges), *common, *watched, *map(str, flags)])

    return run


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "job/progress"


def test_a_run_leaves_its_loss_its_map_and_the_way_to_its_result(train, files, folder, capsys):
    assert train("--json", "--labels", files[1]) == 0
    report, news = json.loads(capsys.readouterr().out), ProgressReader(folder).open()
    assert sorted(path.name for path in folder.iterdir()) == [STATUS_FILE, SAMPLE_FILE]
    assert news.status.state == "finished"
    assert news.status.history[-1].done == news.sample.header.done == report["samples"]
    assert news.status.history[-1].losses == pytest.approx(report["losses"], rel=1e-4)
    assert news.result == (folder.parent / "out.npz").resolve()
    nodes, vectors = news.sample.header.nodes.to_nodes(), news.sample.vectors
    groups = np.array([int(name[1:]) % 3 for name in nodes.ids])
    assert [nodes.labels.of(row) for row in range(300)] == [[f"<b>g{g}</b>"] for g in groups]
    distances = ((vectors[:, None] - vectors) ** 2).sum(axis=2) + np.diag(np.full(300, np.inf))
    assert (groups[distances.argmin(axis=1)] == groups).mean() > 0.9


def test_watching_changes_no_vector(train, tmp_path, monkeypatch):
    monkeypatch.setattr(ProgressWriter, "sample_is_due", True)
    train(out="a.csv", progress=None), train(out="b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_the_result_is_found_under_another_mount_but_not_while_it_is_copied(train, tmp_path):
    train()
    laptop = (tmp_path / "job").rename(tmp_path / "laptop")
    reader, whole = ProgressReader(laptop / "progress"), (laptop / "out.npz").read_bytes()
    assert reader.open().result == (laptop / "out.npz").resolve()
    (laptop / "out.npz").write_bytes(whole[:100])
    assert reader.poll().result is None
    (laptop / "progress/out.npz").write_bytes(whole)
    assert reader.poll().result == (laptop / "progress/out.npz").resolve()


def test_a_failure_a_stop_and_a_restart_share_one_folder(train, folder, monkeypatch):
    assert train("--model", "no-such") == 2
    reader = ProgressReader(folder)
    assert reader.open().status.state == "failed"
    assert "no-such" in reader.news.status.activity

    def stop_halfway(run, steps=Run.train):
        for progress in steps(run):
            yield progress
            if progress.fraction > 0.5:
                return

    with monkeypatch.context() as patch:
        patch.setattr(Run, "train", stop_halfway)
        assert train() == 130
    stopped = reader.poll().status
    assert (stopped.state, stopped.attempt, stopped.result) == ("stopped", 2, None)
    assert train("--resume") == 0
    status = reader.poll().status
    assert (status.state, status.attempt, reader.news.sample.header.final) == ("finished", 3, True)
    assert status.history[0] == stopped.history[0]


def test_periods_are_followed_one_by_one(train, folder):
    assert train("--time-column", "time", "--periods", "year") == 0
    news = ProgressReader(folder).open()
    assert "2021" in news.status.description
    assert news.result.name == "out-1.npz"


def test_an_unusable_folder_is_refused_before_any_work(train, tmp_path, capsys):
    assert train(progress="edges.csv") == 1
    assert "not a folder that progress can be written to" in capsys.readouterr().err
    assert train(tmp_path / "job") == 2
    assert "is read as the network" in capsys.readouterr().err


def test_a_disk_that_fails_costs_one_note_and_not_the_run(train, monkeypatch, capsys):
    def fail(*_):
        raise OSError("No space left")

    monkeypatch.setattr(progress_files, "write_sample", fail)
    monkeypatch.setattr(progress_writer, "BEAT_SECONDS", 0.001)
    assert train() == 0
    assert capsys.readouterr().err.count("No space left") == 1


def test_an_earlier_run_that_still_lives_leaves_the_folder_to_the_later(folder):
    notes = []
    with ProgressWriter(folder, "old", notes.append), ProgressWriter(folder, "new", notes.append):
        pass
    assert progress_files.read_status(folder).title == "new"
    assert len(notes) == 1


def test_the_files_stay_small_whatever_the_run(folder):
    ids = tuple(map(str, range(progress_files.MAX_NODES)))
    losses = {f"relation {number}": 1 / 3 for number in range(500)}
    with ProgressWriter(folder, "\udcff" * 5000, pytest.fail) as writer:
        writer.begin("PME", progress_files.SampledNodes(n_nodes=10**9, ids=ids))
        for done in range(1, 20_000):
            writer.report(Progress(done, 20_000, "sample", losses, done, {"relation 499": 1}))
        writer.sample(lambda: np.full((len(ids), 1024), 1e8, np.float32))
    assert sum(path.stat().st_size for path in folder.iterdir()) < 3_000_000
    news = ProgressReader(folder).open()
    assert (news.problem, news.status.history[-1].done) == ("", 19_999)
    assert next(iter(news.status.history[-1].losses)) == "relation 499"


def test_silence_is_timed_by_the_readers_clock_and_the_usual_gap(folder):
    folder.mkdir(parents=True)
    now = [0.0]
    reader = ProgressReader(folder, lambda: now[0])
    assert reader.open().status is None

    def after(seconds, beat, **fields):
        now[0] += seconds
        progress_files.write_status(
            folder,
            progress_files.Status(version=1, run_id="a", attempt=1, title="", beat=beat, **fields),
        )
        os.utime(folder / STATUS_FILE, (beat, beat))
        reader.poll()
        return reader.silent_seconds

    assert (after(500, 1), reader.news.is_live) == (0, False)
    assert (after(2, 2), reader.news.is_live) == (0, True)
    assert [after(29, 2), after(2, 2), after(1, 3)] == [0, 31, 0]
    # A folder that is synced once a minute.
    assert [after(60, beat) for beat in range(4, 8)] == [0] * 4
    assert [after(170, 7), after(20, 7)] == [0, 190]
    assert [after(1, 8, state="finished"), after(900, 8, state="finished")] == [0, 0]


@pytest.mark.parametrize("name", [STATUS_FILE, SAMPLE_FILE])
def test_a_damaged_file_is_named_and_read_once_it_is_whole(train, folder, name):
    train()
    whole, reader = (folder / name).read_bytes(), ProgressReader(folder)
    cuts = [whole[:length] for length in range(0, len(whole), len(whole) // 20)]
    others = [b"[]", b"{}", b'{"version": "1"}', b"[" * 100_000, b"\x80\x04N."]
    np.save(folder / "bare.npy", np.zeros(3))
    for damaged in (*cuts, *others, (folder / "bare.npy").read_bytes()):
        (folder / name).write_bytes(damaged)
        assert f"{name} is damaged" in reader.poll().problem
    (folder / name).write_bytes(whole)
    assert reader.poll().sample and not reader.news.problem


def test_a_sample_of_an_earlier_attempt_is_not_shown(train, folder, tmp_path):
    train()
    shutil.copy(folder / SAMPLE_FILE, tmp_path)
    train()
    shutil.copy(tmp_path / SAMPLE_FILE, folder)
    assert ProgressReader(folder).open().sample is None


def test_a_folder_that_was_emptied_shows_its_next_run(train, folder):
    train()
    (reader := ProgressReader(folder)).open()
    shutil.rmtree(folder)
    assert "cannot be read" in reader.poll().problem
    train("--dim", 4)
    assert reader.poll().sample.vectors.shape == (300, 4)


def test_foreign_folders_are_refused(train, tmp_path):
    with pytest.raises(ReadError, match="holds no run's progress"):
        ProgressReader(tmp_path).open()
    with pytest.raises(ReadError, match="is not a folder"):
        ProgressReader(tmp_path / "absent").open()
    (tmp_path / STATUS_FILE).write_text('{"version": 2}')
    with pytest.raises(ReadError, match="newer Nodeloom"):
        ProgressReader(tmp_path).open()
