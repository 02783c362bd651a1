"""Counts the steps of one entry, and gives the editor its chances to interrupt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..limits import MAX_PATIENT_STEPS, OverLimit

_CHECK_EVERY = 256  # steps between two chances to interrupt


class Budget:
    """`pause` is called now and then, and may raise a BaseException to give up the work."""

    def __init__(self, most: int, pause: Callable[[], None]) -> None:
        self._most = most
        self._pause = pause
        self.reset()

    def reset(self) -> None:
        self.steps = 0
        self.limit = self._most
        self._next_check = 0
        self._patience = MAX_PATIENT_STEPS

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps >= self._next_check:
            self._next_check = self.steps + _CHECK_EVERY
            self._pause()
            if self.steps > self.limit:
                raise OverLimit(f"the analysis stops after {self._most:,} steps", self.steps <= self._most)

    @contextmanager
    def allowance(self, steps: int) -> Iterator[None]:
        outer = self.limit
        self.limit = min(outer, self.steps + steps)
        try:
            yield
        finally:
            self.limit = outer

    @contextmanager
    def patiently(self) -> Iterator[None]:
        """For a second try, which has an account of its own and is dropped if that runs out."""
        steps, self.steps, self._next_check = self.steps, self.limit - self._patience, -MAX_PATIENT_STEPS
        try:
            with suppress(OverLimit):
                yield
        finally:
            self._patience, self.steps, self._next_check = self.limit - self.steps, steps, 0
