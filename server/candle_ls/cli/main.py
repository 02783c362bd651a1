"""The `candle-ls` command."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

from ..analysis.deep_stack import start_with_deep_stack
from .arguments import Options, parse_arguments

_INTERRUPTED, _BROKEN_PIPE = 130, 141
_OBJECTS_BETWEEN_PASSES = 5_000_000  # so that only a very large workspace pays for collecting garbage


def main() -> NoReturn:
    options = parse_arguments(None)
    gc.set_threshold(_OBJECTS_BETWEEN_PASSES, 1, 1)
    status = [2]
    try:
        if options.command == "server":
            from ..lsp.server import serve

            status[0] = serve()
        else:
            start_with_deep_stack(lambda: status.append(_run_to_the_end(options))).join()
    except KeyboardInterrupt:
        status.append(_INTERRUPTED)
    os._exit(status[-1])  # freeing every record one by one would take a tenth of the run


def _run_to_the_end(options: Options) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        return _BROKEN_PIPE
    return status


def run(options: Options) -> int:
    """The exit status."""
    from ..analysis.inputs import InputError
    from ..project.manifest import ProjectError
    from .selection import Selection
    from .terminal import Terminal

    terminal = Terminal()
    try:
        status: int = import_module(f"{__package__}.{options.command}").run(
            options, Selection(options, terminal), terminal
        )
    except (InputError, ProjectError) as error:
        terminal.note(str(error), "error")
    except BrokenPipeError:
        raise
    except Exception as fault:
        if os.environ.get("CANDLE_LS_DEBUG"):
            raise
        terminal.note(f"candle-ls failed with {fault!r}; please report it, with CANDLE_LS_DEBUG=1 for details", "error")
    else:
        return status
    return 2
