import threading

import pytest
from PySide6.QtCore import QObject

from nodeloom_app.workers.worker import Worker, wait_for_workers


@pytest.fixture
def replies():
    return []


@pytest.fixture
def gate():
    return threading.Event()


@pytest.fixture
def worker(qtbot, replies, gate):
    owner = QObject()
    yield Worker(owner, replies.append)
    gate.set()
    assert wait_for_workers(owner, 20)


def count_after(gate, *items):
    gate.wait()
    yield from items


def test_starting_drops_the_replies_of_the_job_before(qtbot, worker, replies, gate):
    worker.start(count_after(gate, "old"), replies.append)
    worker.start(count_after(gate, 1, 2), replies.append)
    gate.set()
    assert wait_for_workers(worker, 20)
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert replies == [1, 2]


@pytest.mark.parametrize(("keep_running", "expected"), [(False, [3]), (True, [1, 3])])
def test_calls_run_one_at_a_time_and_the_latest_wins(
    qtbot, worker, replies, gate, keep_running, expected
):
    called = []

    def answer(number):
        called.append(number)
        gate.wait()
        return number

    for number in (1, 2, 3):
        worker.call(lambda number=number: answer(number), replies.append, keep_running)
    gate.set()
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert (called, replies) == ([1, 3], expected)


def test_a_worker_is_idle_by_the_time_that_a_call_replies(qtbot, worker, replies):
    worker.call(int, lambda _: replies.append(worker.is_busy))
    qtbot.waitUntil(lambda: bool(replies))
    assert replies == [False]


def test_an_error_is_delivered_unless_the_job_was_cancelled(qtbot, worker, replies):
    worker.call(lambda: 1 / 0, replies.append)
    worker.cancel()
    worker.call(lambda: int("x"), replies.append)
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert [type(reply) for reply in replies] == [ValueError]


def test_a_paused_job_stops_at_its_next_item(qtbot, worker, replies, gate):
    worker.start(count_after(gate, 1, 2), replies.append)
    worker.pause()
    gate.set()
    qtbot.waitUntil(lambda: bool(replies))
    assert not wait_for_workers(worker, 0.02) and replies == [1]
    worker.resume()
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert replies == [1, 2]


def test_a_closed_worker_starts_no_thread_for_a_late_signal(worker, replies, gate):
    worker.close()
    worker.start(count_after(gate, 1), replies.append)
    worker.call(gate.wait, replies.append)
    assert not worker.is_busy and wait_for_workers(worker, 0)
