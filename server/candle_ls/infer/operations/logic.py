"""Answers of yes, no or unknown."""

from collections.abc import Iterable
from typing import TypeAlias

Answer: TypeAlias = bool | None


def all_of(answers: Iterable[Answer]) -> Answer:
    result: Answer = True
    for answer in answers:
        if answer is False:
            return False
        if answer is None:
            result = None
    return result


def any_of(answers: Iterable[Answer]) -> Answer:
    return negated(all_of(map(negated, answers)))


def negated(answer: Answer) -> Answer:
    return None if answer is None else not answer
