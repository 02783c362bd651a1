"""Cargo's version requirements."""

import re

_VERSION = re.compile(r"(\d{1,18})\.(\d{1,18})\.(\d{1,18})(-[^+]+)?(\+.*)?")
_COMPARATOR = re.compile(r"\s*(\^|~|=|>=|<=|>|<)?\s*((?:\d{1,18}\.?){0,3})([*xX][.*xX]*)?(-[^+\s]+)?")

# A release sorts after its pre-releases.
Version = tuple[tuple[int, ...], bool, str]


def parse_version(text: str) -> Version | None:
    match = _VERSION.fullmatch(text)
    return (tuple(map(int, match.group(1, 2, 3))), not match[4], match[4] or "") if match else None


def satisfies(version: Version, requirement: str) -> bool:
    if version[2] and "-" not in requirement:
        return False
    return all(_holds(version, comparator) for comparator in requirement.split(","))


def _holds(version: Version, comparator: str) -> bool:
    match = _COMPARATOR.match(comparator)
    assert match is not None  # every part of the pattern is optional
    wanted = tuple(int(number) for number in match[2].split(".") if number)
    operator = match[1] or ("=" if match[3] else "^")
    have, want = (version[0][: len(wanted)], *version[1:]), (wanted, not match[4], match[4] or "")
    if operator in "^~":
        fixed = 2 if operator == "~" else next((at + 1 for at, number in enumerate(wanted) if number), len(wanted))
        return have >= want and have[0][:fixed] == wanted[:fixed]
    return {"=": have == want, ">": have > want, ">=": have >= want, "<": have < want, "<=": have <= want}[operator]


def version_text(version: Version) -> str:
    numbers, _, pre_release = version
    return ".".join(map(str, numbers)) + pre_release
