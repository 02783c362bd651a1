"""Reads the typed grammar in `productions/`. README.md describes its notation."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from rust_types import Substitution, Type, parse_type, unify

_HEAD = re.compile(r"(?:([\d.]+) )?(~?)([\w<>, ]+?) = (.*)", re.DOTALL)
_HOLE = re.compile(r"(?:(\w+) = )?(.*?)(?: (with|only|pure)\b ?(.*))?")
BLOCK_HOLES = ("block", "loop", "quiet-loop", "effects", "body")
_BARE_HOLES = (*BLOCK_HOLES, "read", "label", "word", "serial", "needs-builder", "needs-loop")
_KIND = re.compile(rf"(~|&|;|[a-z-]+ |(?:{'|'.join(_BARE_HOLES)})$)?(.*)")
_BEFORE_OPERAND = re.compile(r"(\(|\[|\{ |, | = |=> |: |; |\S\| )$")
_AFTER_OPERAND = re.compile(r"[),;\]]| \}")


class Hole(NamedTuple):
    name: str | None
    kind: str
    argument: str
    access: str | None
    binders: list[str]
    is_delimited: bool  # so that its expression needs no parentheses
    is_receiver: bool


Template = list[str | Hole]


class Production(NamedTuple):
    origin: str
    weight: float
    needs_context: bool
    result: Type
    code: Template
    items: Template

    def holes(self, *kinds: str) -> list[Hole]:
        return [part for part in self.code if isinstance(part, Hole) and part.kind in kinds]


def _template(text: str) -> Template:
    parts = text.split("`")
    template: Template = list(parts)
    for index in range(1, len(parts), 2):
        before, after = parts[index - 1], parts[index + 1]
        name, head, access, binders = _HOLE.fullmatch(parts[index]).groups()
        kind, argument = _KIND.fullmatch(head).groups("")
        template[index] = Hole(
            name=name,
            kind=kind.strip(),
            argument=argument,
            access=access,
            binders=binders.split(", ") if binders else [],
            is_delimited=bool(_BEFORE_OPERAND.search(before) and _AFTER_OPERAND.match(after)),
            is_receiver=after.startswith((".", "[")),
        )
    return template


def _read(path: Path) -> list[Production]:
    text = path.read_text()
    productions = []
    for entry in re.finditer(r"(?m)^[^\s/].*(\n +.*)*", text):
        weight, tilde, result, body = _HEAD.fullmatch(re.sub(r"\n +", "\n", entry[0])).groups()
        code, _, items = body.partition("\nwhere ")
        line = text.count("\n", 0, entry.start()) + 1
        origin = f"{path.name}:{line}"
        productions.append(
            Production(origin, float(weight or 1), bool(tilde), parse_type(result), _template(code), _template(items))
        )
    return productions


PRODUCTIONS = [one for path in sorted(Path(__file__).with_name("productions").glob("*.txt")) for one in _read(path)]


@functools.cache
def productions_for(goal: Type, in_context: bool) -> tuple[list[tuple[Production, Substitution]], list[float]]:
    """Those that can make the goal, and their weights. `in_context` says that Rust knows the type from outside."""
    fitting = []
    for production in PRODUCTIONS:
        is_change = goal.name == "statement" and production.result.name == "change"
        known = {} if is_change else unify(production.result, goal, {})
        if known is not None and (in_context or not production.needs_context):
            fitting.append((production, known))
    return fitting, [production.weight for production, _ in fitting]
