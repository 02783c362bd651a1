"""Readers state only a cause; these put the file's name before it."""

from collections.abc import Iterator
from contextlib import contextmanager

from .model import CheckpointError

_QUOTED_LENGTH = 120


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Report a failure inside the block as a CheckpointError about `source`."""
    try:
        yield
    except CheckpointError as error:
        raise CheckpointError(f"{source}: {error}") from None
    except FileNotFoundError:
        raise CheckpointError(f"{source}: no such file or folder") from None
    except OSError as error:
        raise CheckpointError(f"{source}: {error.strerror or error}") from None


def quoted(text: str) -> str:
    """Text from a file, cut short and with its control characters escaped."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "…")
