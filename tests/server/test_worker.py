import threading
from concurrent.futures import Future

import pytest

from candle_ls.lsp.worker import Worker

WAIT = 60


@pytest.fixture
def worker():
    worker = Worker(lambda: 3600, lambda is_slow: None)
    worker.start()
    return worker


def endless(worker, started, until=lambda: False):
    def work():
        started.set()
        while not until():
            worker.pause()
        return "done"

    return work


@pytest.mark.parametrize(
    "stop", [lambda worker, future: future.cancel(), lambda worker, future: worker.outdate("a", OSError())]
)
def test_cancelled_or_outdated_request_stops(worker, stop):
    started = threading.Event()
    future = worker.request(endless(worker, started), "a")
    assert started.wait(WAIT)
    stop(worker, future)
    assert worker.request(lambda: 1).result(WAIT) == 1


def test_request_starts_again_after_a_change(worker):
    started, changes = threading.Event(), []
    future = worker.request(endless(worker, started, lambda: changes))
    assert started.wait(WAIT)
    worker.change(lambda: changes.append(1), 3600)
    assert future.result(WAIT) == "done"


def test_slow_request_shows_progress_and_lets_a_quick_one_pass():
    shown, quick = [], Future()
    worker = Worker(lambda: 3600, shown.append)
    worker.start()
    slow = worker.request(endless(worker, threading.Event(), quick.done))
    worker.request(lambda: quick.set_result(None))
    assert slow.result(WAIT) == "done"
    assert shown[0] is True


def test_background_work_gives_way_to_a_request():
    started, answered = threading.Event(), []
    worker = Worker(lambda: endless(worker, started, lambda: answered)() and 3600, lambda is_slow: None)
    worker.start()
    worker.change(lambda: None, 0)
    assert started.wait(WAIT)
    assert worker.request(lambda: answered.append(1) or 1).result(WAIT) == 1


def test_fault_in_one_request_is_contained(worker):
    assert isinstance(worker.request(lambda: 1 / 0).exception(WAIT), ZeroDivisionError)
    assert worker.request(lambda: 1).result(WAIT) == 1
