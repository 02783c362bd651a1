"""Bounds on the work for one entry. docs/limits.md lists them."""

MAX_STEPS = 150_000  # statements and passes of loops
STEPS_PER_STORED_TENSOR = 4  # more, since a checkpoint can make every loop unroll
KEYS_PER_STEP = 4  # what the members of a family cost
MAX_VALUE_PARTS = 20_000  # in one tuple, array or struct, counted through all that it holds
MAX_PATIENT_STEPS = 400_000  # more, for long loops that decide a shape
MAX_DATA_STEPS = 10_000  # in one call that only computes data
MAX_CALL_DEPTH = 200
MAX_RECURSION = 64
MAX_OPEN_RECURSION = 1  # under a condition that is not known


class OverLimit(Exception):
    """A local limit ends one call, whose result is then unknown. Any other ends the entry."""

    def __init__(self, reason: str, is_local: bool = False) -> None:
        self.reason = reason
        self.is_local = is_local
