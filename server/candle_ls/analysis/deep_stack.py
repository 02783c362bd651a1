"""The evaluator recurses as deeply as the code that it follows."""

import sys
import threading
from collections.abc import Callable

_FRAMES = 12_000
_STACK_BYTES = 255 * 1024 * 1024  # address space, not memory; Windows refuses 256 MB


def start_with_deep_stack(work: Callable[[], object]) -> threading.Thread:
    sys.setrecursionlimit(_FRAMES)
    usual = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=work, name="analysis", daemon=True)
    thread.start()
    threading.stack_size(usual)
    return thread
