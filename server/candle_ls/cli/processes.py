"""Shares the files of a large workspace among the processor's cores."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")

_MIN_ITEMS = 60  # for each process; with fewer, what they all parse again outweighs the gain
_MAX_PROCESSES = 8
_RUN = 12  # neighbouring files stay together, since they call each other
_works: list[Callable[[], object]] = []  # inherited by the fork, so that nothing but results is pickled


def process_count(items: int) -> int:
    """Forking a process that has threads is safe only on Linux."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    return max(min(cores, items // _MIN_ITEMS, _MAX_PROCESSES), 1)


def in_processes(work: Callable[[list[Item]], Result], items: Sequence[Item], count: int) -> list[Result]:
    """One result for each share of the items. This process takes the first."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    _works[:] = [partial(work, [one for at, one in enumerate(items) if at // _RUN % count == n]) for n in range(count)]
    with ProcessPoolExecutor(count - 1, get_context("fork"), _end_with_parent) as pool:
        others = pool.map(_work_on, range(1, count))
        return cast(list[Result], [_work_on(0), *others])


def _work_on(share: int) -> object:
    return _works[share]()


def _end_with_parent() -> None:
    """Also when it is interrupted or killed."""
    import signal
    from multiprocessing import parent_process

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
