"""Random well-typed loaders, derived from the grammar in `productions/`.

The borrow checker is satisfied by a rule that is stricter than its own. Each use of a variable is a loan that lasts
to the end of its statement, or to a `;` hole. A variable with any loan is not changed, and one that is lent for a
change is not used at all.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from grammar import BLOCK_HOLES, Hole, Production, Template, productions_for
from rust_data import WORDS, Data
from rust_source import is_primary, lay_out
from rust_types import BOUNDS, INTEGERS, Substitution, Type, is_copy, is_value, parse_type, unify

LINES = range(15, 51)
MOST_CHARACTERS = 2200
EXPRESSION_DEPTH = 2
BLOCK_DEPTH = 2

_STATEMENT = Type("statement")
_PLACE_HOLES = ("mut", "place")


class Place(NamedTuple):
    text: str
    type: Type
    is_mutable: bool
    root: str


class Scope(NamedTuple):
    places: tuple[Place, ...] = ()
    depth: int = EXPRESSION_DEPTH
    nesting: int = BLOCK_DEPTH
    has_builder: bool = False  # `vb` is at hand, and `?` passes its errors on
    labels: tuple[str, ...] = ()


class Loans(NamedTuple):
    """The roots of the places in use, and of those among them that may be changed."""

    used: frozenset[str] = frozenset()
    exclusive: frozenset[str] = frozenset()

    def join(self, other: "Loans") -> "Loans":
        return Loans(self.used | other.used, self.exclusive | other.exclusive)


@dataclass
class Expansion:
    """One use of a production."""

    types: Substitution
    scope: Scope
    loans_before: Loans
    released: Loans = field(default_factory=Loans)
    names: dict[str, str] = field(default_factory=dict)
    places: list[Place] = field(default_factory=list)  # for the `mut` and `place` holes that are still to fill
    pattern: list[Place] = field(default_factory=list)
    declared: list[Place] = field(default_factory=list)
    preamble: str = ""


def generate_program(seed: int, index: int) -> str:
    """The source of a module with a `load` function. It does not depend on how many others are made."""
    return derive(seed, index)[0]


def derive(seed: int, index: int) -> tuple[str, set[str]]:
    """A program, and where the productions that it uses are written."""
    source = random.Random(f"programs/{seed}/{index}")
    while True:
        writer = _Writer(source)
        body = writer.block(Scope(has_builder=True), source.randint(3, 5))
        load = f"pub fn load(vb: VarBuilder) -> candle_core::Result<()> {{{body}Ok(())\n}}"
        text = lay_out([*writer.data.items, load])
        if text.count("\n") in LINES and len(text) <= MOST_CHARACTERS:
            return text, writer.origins


class _Writer:
    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.data = Data(source)
        self.loans = Loans()
        self.origins: set[str] = set()

    def block(self, scope: Scope, length: int) -> str:
        """Statements, and then reads that show the variables which they leave."""
        before = after = self.loans
        lines, declared = [], {}
        for _ in range(length):
            self.loans = before
            text, places = self.produce(_STATEMENT, scope)
            after = after.join(self.loans)
            lines.append(text)
            new = {place.root: place for place in places}
            declared |= new
            scope = scope._replace(places=(*(old for old in scope.places if old.root not in new), *places))
        if scope.has_builder:
            self.loans = before
            shown = [place for place in declared.values() if is_value(place.type)]
            lines += [self.show(place, scope) for place in shown]
            if not shown:
                lines.append(self.produce(Type("read"), scope)[0])
        self.loans = after.join(self.loans)
        return "\n" + "\n".join(lines) + "\n"

    def show(self, place: Place, scope: Scope) -> str:
        """Reads whose keys or shapes depend on the whole of a value."""
        if fields := self.data.fields_of(place.type):
            parts = [place._replace(text=f"{place.text}.{name}", type=type_) for name, type_ in fields.items()]
            return "\n".join(self.show(part, scope) for part in parts)
        if BOUNDS["E"](place.type):
            arms = []
            for constructor in self.data.constructors[place.type]:
                parts = [self.bind(f"*p{next(self.data.serial)}", type_) for type_ in constructor.fields.values()]
                reads = [self.show(part, scope) for part in parts[-1:]] or [f'vb.get(1, "k{next(self.data.serial)}")?;']
                arms.append(f"{constructor.spell([part.root for part in parts])} => {{ {reads[0]} }}")
            return "\n".join([f"match &{place.text} {{", *arms, "}"])
        return self.produce(Type("show", (place.type,)), scope, names={"it": place.text})[0]

    def expression(self, goal: Type, scope: Scope, in_context: bool = False) -> str:
        if is_value(goal) and (scope.depth <= 0 or self.random.random() < 0.25):
            return self.leaf(goal, scope, in_context)
        return self.produce(goal, scope._replace(depth=scope.depth - 1), in_context)[0]

    def leaf(self, goal: Type, scope: Scope, in_context: bool) -> str:
        usable = list(self.usable(scope))
        fitting = [place for place in usable if place.type == goal]
        if fitting and self.random.random() < 0.85:
            text = self.borrow(self.recent(fitting)).text
            return text if is_copy(goal) else f"{text}.clone()"
        integers = [place for place in usable if place.type.name in INTEGERS]
        if goal.name in INTEGERS and integers and self.random.random() < 0.5:
            return f"{self.borrow(self.recent(integers)).text} as {goal}"
        return self.data.literal(goal, in_context)

    def recent(self, places: list[Place]) -> Place:
        """The innermost bindings are the likeliest, so that closures and functions use their parameters."""
        return places[max(self.random.randrange(len(places)) for _ in range(2))]

    def usable(self, scope: Scope, to_change: bool = False) -> Iterator[Place]:
        barred = self.loans.used if to_change else self.loans.exclusive
        for place in scope.places:
            if place.root in barred or (to_change and not place.is_mutable):
                continue
            yield place
            for name, type_ in self.data.fields_of(place.type).items():
                yield place._replace(text=f"{_auto_deref(place.text)}.{name}", type=type_)

    def borrow(self, place: Place, to_change: bool = False) -> Place:
        root = frozenset([place.root])
        self.loans = self.loans.join(Loans(root, root if to_change else frozenset()))
        return place

    def produce(
        self, goal: Type, scope: Scope, in_context: bool = False, names: dict[str, str] | None = None
    ) -> tuple[str, list[Place]]:
        """Code from one production, and the variables that it declares."""
        fitting, weights = productions_for(goal, in_context)
        while True:
            [(production, types)] = self.random.choices(fitting, weights)
            expansion = Expansion(dict(types), scope, self.loans, names=dict(names or {}))
            if self.is_allowed(production, scope) and self.take_places(production, expansion, goal == _STATEMENT):
                break
            self.loans = expansion.loans_before
        self.origins.add(production.origin)
        code = self.expand(production.code, expansion)
        self.loans = self.loans.join(expansion.released)
        if production.items != [""]:
            outside, self.loans = self.loans, Loans()
            self.data.items.append(self.expand(production.items, replace(expansion, scope=Scope(depth=1, nesting=1))))
            self.loans = outside
        return expansion.preamble + code, expansion.declared

    def is_allowed(self, production: Production, scope: Scope) -> bool:
        if production.holes("label", "needs-loop") and not scope.labels:
            return False
        if production.holes("needs-builder", "read", "body") and not scope.has_builder:
            return False
        if production.holes(*BLOCK_HOLES) and scope.nesting <= 0:
            return False
        # An iterator has no literal, so past the depth it comes from a production that needs no other iterator.
        needs_iterator = any(hole.argument.startswith(("Iter", "Seq")) for hole in production.holes(""))
        return not (needs_iterator and scope.depth < -1)

    def take_places(self, production: Production, expansion: Expansion, may_declare: bool) -> bool:
        """Lends the places first, since other holes must keep off them. A statement may declare one that it lacks."""
        for hole in production.holes(*_PLACE_HOLES):
            wanted, to_change = parse_type(hole.argument), hole.kind == "mut"
            usable = self.usable(expansion.scope, to_change)
            fitting = [place for place in usable if unify(wanted, place.type, expansion.types) is not None]
            if fitting:
                place = self.recent(fitting)
                expansion.types = unify(wanted, place.type, expansion.types)
            elif may_declare and is_value(wanted) and self.random.random() < 0.4:
                place = self.bind(f"mut v{next(self.data.serial)}", self.resolve(wanted, expansion))
                expansion.preamble += f"let mut {place.text}: {place.type} = {self.data.literal(place.type, True)};\n"
                expansion.declared.append(place)
            else:
                return False
            expansion.places.append(self.borrow(place, to_change))
        return True

    def resolve(self, pattern: Type, expansion: Expansion) -> Type:
        """A free type variable mostly takes a type that is in scope, so that values flow on."""
        if pattern.name not in BOUNDS:
            return Type(pattern.name, tuple(self.resolve(argument, expansion) for argument in pattern.arguments))
        if pattern.name not in expansion.types:
            near = [type_ for place in expansion.scope.places for type_ in (place.type, *place.type.arguments)]
            near = list(filter(BOUNDS[pattern.name], near))
            if near and self.random.random() < 0.55:
                expansion.types[pattern.name] = self.random.choice(near)
            else:
                expansion.types[pattern.name] = self.data.type_within(pattern.name)
        return expansion.types[pattern.name]

    def expand(self, template: Template, expansion: Expansion) -> str:
        pieces = []
        for part in template:
            if isinstance(part, str):
                pieces.append(self.substitute(part, expansion))
                continue
            pieces.append(self.fill(part, expansion))
            if part.name:
                expansion.names[part.name] = pieces[-1]
        return "".join(pieces)

    def substitute(self, text: str, expansion: Expansion) -> str:
        def spell(match: re.Match[str]) -> str:
            name, variable = match.groups()
            if variable:
                return str(self.resolve(Type(variable), expansion))
            if name not in expansion.names:
                expansion.names[name] = f"{name}{next(self.data.serial)}"
            return expansion.names[name]

        return re.sub(r"@([A-Za-z]+)|#([A-Z])\b", spell, text)

    def bind(self, text: str, type_: Type) -> Place:
        """From `x`, `mut x`, `*x` or `mut *x`, where x may have fields."""
        path = text.removeprefix("mut ")
        root = re.search(r"\w+", path)[0]
        return Place(f"({path})" if path.startswith("*") else path, type_, path != text, root)

    def binders(self, binders: list[str], expansion: Expansion) -> list[Place]:
        places = []
        for binder in binders:
            if binder == "mut ..":
                places += expansion.pattern
            elif binder == "..":
                places += [place._replace(is_mutable=False) for place in expansion.pattern]
            else:
                text, _, type_ = binder.partition(":")
                places.append(self.bind(self.substitute(text, expansion), self.resolve(parse_type(type_), expansion)))
        return places

    def scope_of(self, hole: Hole, expansion: Expansion) -> Scope:
        scope = expansion.scope
        outer = scope.places
        if hole.access == "only":
            outer = ()
        elif hole.access == "pure":
            outer = tuple(place._replace(is_mutable=False) for place in outer)
        scope = scope._replace(places=(*outer, *self.binders(hole.binders, expansion)))
        match hole.kind:
            case "block":
                return scope
            case "body" | "read":
                return scope._replace(has_builder=True, labels=())
            case "loop" | "quiet-loop":
                labels = (*scope.labels, self.substitute("'@label", expansion))
                return scope._replace(has_builder=scope.has_builder and hole.kind == "loop", labels=labels)
        # Anything else may be inside a closure, which a jump or a `?` cannot leave.
        return scope._replace(has_builder=False, labels=())

    def fill(self, hole: Hole, expansion: Expansion) -> str:
        scope = self.scope_of(hole, expansion)
        match hole.kind:
            case "mut" | "place":
                place = expansion.places.pop(0)
                return _auto_deref(place.text) if hole.is_receiver and not hole.name else place.text
            case ";":
                expansion.released = expansion.released.join(self.loans)
                self.loans = expansion.loans_before
                return ""
            case kind if kind in BLOCK_HOLES:
                return self.statements(hole, scope, expansion)
            case "read":
                return self.produce(Type("read"), scope)[0]
            case "needs-builder" | "needs-loop":
                return ""
            case "label":
                return self.random.choice(expansion.scope.labels)
            case "word":
                return self.random.choice(WORDS)
            case "serial":
                return f"k{next(self.data.serial)}"
            case "int":
                return str(self.random.randint(*map(int, hole.argument.split())))
            case "any":
                return self.substitute(self.random.choice(hole.argument.split(" ")), expansion)
            case "declare":
                expansion.declared += self.binders(hole.argument.split(", "), expansion)
                return ""
            case "show":
                return self.show(self.binders([hole.argument], expansion)[0], scope)
        return self.fill_typed(hole, self.resolve(parse_type(hole.argument), expansion), scope, expansion)

    def statements(self, hole: Hole, scope: Scope, expansion: Expansion) -> str:
        inner = scope._replace(nesting=scope.nesting - 1, depth=min(scope.depth, 1))
        # Without this, a block would seldom touch the one place that it was handed to change.
        lent = [place for place in self.binders(hole.binders, expansion) if place.is_mutable]
        first = self.change(self.random.choice(lent), inner) if lent else ""
        return first + self.block(inner, self.random.randint(0 if lent else 1, 1))

    def change(self, place: Place, scope: Scope) -> str:
        if place.root in self.loans.used:
            return ""
        before = self.loans
        others = (other._replace(is_mutable=False) for other in scope.places if other != place)
        narrowed = scope._replace(places=(*others, place), nesting=0)
        text = self.produce(Type("change"), narrowed)[0]
        # What the change reads stays lent, as a closure may hold it. The place itself is the block's own.
        self.loans = Loans(self.loans.used - {place.root}, before.exclusive)
        return f"\n{text}"

    def fill_typed(self, hole: Hole, type_: Type, scope: Scope, expansion: Expansion) -> str:
        match hole.kind:
            case "new":
                return self.new_variable(type_, expansion)
            case "literal":
                return self.data.literal(type_, True)
            case "pattern" | "ref-pattern" | "mut-pattern":
                bound: dict[str, Type] = {}
                text = self.data.pattern(type_, bound)
                prefix = {"pattern": "", "ref-pattern": "*", "mut-pattern": "mut *"}[hole.kind]
                expansion.pattern = [self.bind(prefix + name, inner) for name, inner in bound.items()]
                return text
            case "construct":
                constructor = self.random.choice(self.data.constructors[type_])
                return constructor.spell([self.expression(part, scope, True) for part in constructor.fields.values()])
            case "update":
                name, part = self.random.choice(list(self.data.fields_of(type_).items()))
                return f"{name}: {self.expression(part, scope, True)}"
            case "&":
                fitting = [place for place in self.usable(scope) if place.type == type_]
                if fitting and self.random.random() < 0.85:
                    text = self.borrow(self.recent(fitting)).text
                    return _auto_deref(text) if hole.is_receiver else text
        text = self.expression(type_, scope, hole.kind == "~")
        return text if hole.is_delimited or is_primary(text) else f"({text})"

    def new_variable(self, type_: Type, expansion: Expansion) -> str:
        # Only names that no template refers to can be shadowed, and not in `effects`, which an expression may follow.
        taken = {place.root for place in expansion.declared}
        visible = [place.root for place in expansion.scope.places if re.fullmatch(r"v\d+", place.root)]
        visible = [name for name in visible if name not in taken]
        if visible and expansion.scope.has_builder and self.random.random() < 0.15:
            name = self.random.choice(visible)
        else:
            name = f"v{next(self.data.serial)}"
        text = f"mut {name}" if self.random.random() < 0.75 else name
        expansion.declared.append(self.bind(text, type_))
        return text


def _auto_deref(text: str) -> str:
    """`r` for `(*r)`, as people write it before a field or a method."""
    return re.sub(r"^\(\*(\w+)\)$", r"\1", text)
