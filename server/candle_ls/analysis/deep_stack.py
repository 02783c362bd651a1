"""The evaluator recurses as deeply as the code that it follows."""

import sys
import threading
from collections.abc import Callable

_FRAMES = 12_000
_STACK_BYTES = 255 * 1024 * 1024  # address space, not memory; Windows refuses 256 MB
_SPARE_WORDS = 1 << 18


def start_with_deep_stack(work: Callable[[], object]) -> threading.Thread:
    def run() -> None:
        work()

    # CPython maps and unmaps 16 kB of frames each time a call crosses the end of the last block, which costs the
    # evaluator a tenth of its time. A first frame this large gets a block with as much again to spare.
    run.__code__ = run.__code__.replace(co_stacksize=_SPARE_WORDS)
    sys.setrecursionlimit(_FRAMES)
    usual = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=run, name="analysis", daemon=True)
    thread.start()
    threading.stack_size(usual)
    return thread
