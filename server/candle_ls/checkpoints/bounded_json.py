"""JSON whose cost is paid for before it is parsed."""

import json
from collections.abc import Callable
from typing import Any

from .limits import JSON_FILE_VALUES, JSON_VALUES, Budget
from .model import CheckpointError

_ALL_BUT_VALUE_STARTS = bytes(set(range(256)) - set(b",:[{"))


def parse_object(data: bytes, budget: Budget, hook: Callable[[dict[str, Any]], object] | None = None) -> dict[str, Any]:
    values = len(data.translate(None, _ALL_BUT_VALUE_STARTS))
    JSON_FILE_VALUES.check(values)
    budget.spend(JSON_VALUES, values)
    try:
        parsed = json.loads(data.decode(), object_hook=hook)
    except ValueError as error:
        raise CheckpointError(f"invalid JSON: {error}") from None
    except RecursionError:
        raise CheckpointError("its JSON is nested too deeply") from None
    if not isinstance(parsed, dict):
        raise CheckpointError("its JSON is not an object")
    return parsed
