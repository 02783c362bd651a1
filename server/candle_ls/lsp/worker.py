"""The one thread that touches the analysis. Requests go first, and work that is no longer wanted stops."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..analysis.deep_stack import start_with_deep_stack
from ..analysis.inputs import NotYet

_log = logging.getLogger(__name__)
_SLOW_SECONDS = 0.4  # after which work shows progress, and lets other requests pass


class _Interrupted(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a fault."""


@dataclass(eq=False)
class Job:
    work: Callable[[], Any]
    subject: object = None  # the document whose positions it holds
    future: "Future[Any]" = field(default_factory=Future)
    has_given_way: bool = False


class Worker:
    """`idle` runs when nothing waits, and returns the seconds until it wants to run again."""

    def __init__(self, idle: Callable[[], float], on_slow: Callable[[bool], None]) -> None:
        self._idle = idle
        self._on_slow = on_slow
        self._changes: deque[Callable[[], None]] = deque()
        self._jobs: deque[Job] = deque()
        self._awaiting_fetch: list[Job] = []  # tried again after each change, one of which delivers the checkpoint
        self._running: Job | None = None
        self._wake = threading.Condition()
        self._idle_at = float("inf")
        self._slow_at = float("inf")
        self._is_slow = False

    def start(self) -> None:
        start_with_deep_stack(self._loop)

    def change(self, apply: Callable[[], None], settle: float) -> None:
        """Runs before any request is answered. `idle` follows once the changes have rested."""
        with self._wake:
            self._changes.append(apply)
            self._idle_at = time.monotonic() + settle
            self._wake.notify()

    def request(self, work: Callable[[], Any], subject: object = None) -> "Future[Any]":
        job = Job(work, subject)
        with self._wake:
            self._jobs.append(job)
            self._wake.notify()
        return job.future

    def outdate(self, subject: object, error: Exception) -> None:
        with self._wake:
            outdated = [job for job in (self._running, *self._jobs) if job and job.subject == subject]
        for job in outdated:
            with suppress(InvalidStateError):
                job.future.set_exception(error)

    def pause(self) -> None:
        """The analysis calls this often."""
        job = self._running
        if self._changes or (job.future.done() if job else self._jobs):
            raise _Interrupted
        if time.monotonic() >= self._slow_at:
            if not self._is_slow:
                self._is_slow = True
                self._on_slow(True)
            if job and any(not other.has_given_way for other in list(self._jobs)):
                job.has_given_way = True
                raise _Interrupted

    def _loop(self) -> None:
        while True:
            with self._wake:
                while not (self._changes or self._jobs) and (wait := self._idle_at - time.monotonic()) > 0:
                    self._wake.wait(min(wait, 60))
                change = self._changes.popleft() if self._changes else None
                job = self._running = self._jobs.popleft() if self._jobs and not change else None
            self._slow_at = time.monotonic() + _SLOW_SECONDS
            try:
                self._step(change, job)
            except _Interrupted:
                if job:
                    with self._wake:
                        self._jobs.append(job)
                continue
            except Exception:
                _log.exception("a fault in the analysis")
            if self._is_slow:
                self._is_slow = False
                self._on_slow(False)

    def _step(self, change: Callable[[], None] | None, job: Job | None) -> None:
        if change:
            change()
            with self._wake:
                self._jobs += self._awaiting_fetch
            self._awaiting_fetch = []
        elif job and not job.future.done():
            with suppress(InvalidStateError):
                try:
                    result = job.work()
                except NotYet:
                    self._awaiting_fetch.append(job)
                except Exception as error:
                    job.future.set_exception(error)
                else:
                    job.future.set_result(result)
        elif job is None:
            due, delay = self._idle_at, 1.0
            try:
                delay = self._idle()
            except _Interrupted:
                delay = 0
                raise
            finally:
                with self._wake:
                    if self._idle_at == due:
                        self._idle_at = time.monotonic() + delay
