"""Random types for one program, and literals and patterns of them."""

import itertools
import random
from typing import NamedTuple

from rust_types import BOUNDS, FLOATS, INTEGERS, SIGNED, Type

WORDS = ["attn", "mlp", "Norm", "up_proj", "a.b", "q", "12", "7", "-3", "2.5", " x ", "", "layer_0", "aaa", "été"]
_CHARS = "aaqzZ07_. é"
_FLOATS = ["0.0", "0.1", "0.5", "1.0", "1.5", "2.5", "3.0", "7.25", "-0.5", "-2.5", "1e-5", "300.7", "16777217.0"]
_COMMON = ["usize"] * 9 + ["i32", "i64", "u8", "u32", "f32", "f64", "bool", "bool", "char", "str"] + ["String"] * 3
_ELEMENTS = ["usize"] * 5 + ["i32", "u8", "String", "String", "f64", "bool", "char", "str"]
_CONTAINERS = ["Vec"] * 7 + ["Option"] * 4 + ["Pair", "Pair", "Array", "Result", "Deque", "Set", "Map", "Map", "Hash"]
_COLLECTIONS = {"Deque": "VecDeque", "Set": "BTreeSet", "Map": "BTreeMap", "Hash": "HashMap"}


class Constructor(NamedTuple):
    """A struct or a variant. Its fields are numbered if it is a tuple."""

    path: str
    fields: dict[str, Type]

    def spell(self, parts: list[str]) -> str:
        if not self.fields:
            return self.path
        if "0" in self.fields:
            return f"{self.path}({', '.join(parts)})"
        named = ", ".join(f"{name}: {part}" for name, part in zip(self.fields, parts, strict=True))
        return f"{self.path} {{ {named} }}"


class Data:
    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.serial = itertools.count()
        self.items: list[str] = []
        self.constructors: dict[Type, list[Constructor]] = {}

    def type_within(self, variable: str) -> Type:
        """One that the type variable may stand for."""
        if variable in ("R", "E"):
            declared = [type_ for type_ in self.constructors if BOUNDS[variable](type_)]
            return self.random.choice(declared) if declared else self._declare(variable)
        if variable in ("T", "A", "B") and self.random.random() < 0.12:
            return self.type_within(self.random.choice("RE"))
        while True:
            type_ = self._std_type()
            if BOUNDS[variable](type_):
                return type_

    def _std_type(self) -> Type:
        roll = self.random.random()
        if roll < 0.1:
            return Type(self.random.choice(INTEGERS))
        if roll < 0.65:
            return Type(self.random.choice(_COMMON))
        name = self.random.choice(_CONTAINERS)
        if name in ("Set", "Map", "Hash"):
            return Type(name, (self.type_within("K"),))
        count = 2 if name == "Pair" else 1
        return Type(name, tuple(Type(self.random.choice(_ELEMENTS)) for _ in range(count)))

    def _fields(self, count: int) -> dict[str, Type]:
        names = self.random.choice(["012", ["size", "kind", "extra"]])
        return {name: self._std_type() for name in names[:count]}

    def _declare(self, variable: str) -> Type:
        def declaration(name: str, fields: dict[str, Type]) -> str:
            return Constructor(name, fields).spell(list(map(str, fields.values())))

        if variable == "R":
            name, fields = f"Record{next(self.serial)}", self._fields(self.random.randint(2, 3))
            constructors = [Constructor(name, fields)]
            item = f"struct {declaration(name, fields)}{';' if '0' in fields else ''}"
        else:
            name = f"Choice{next(self.serial)}"
            variants = {variant: self._fields(self.random.randint(0, 2)) for variant in ("Dense", "Moe", "Conv")}
            constructors = [Constructor(f"{name}::{variant}", fields) for variant, fields in variants.items()]
            item = f"enum {name} {{ {', '.join(itertools.starmap(declaration, variants.items()))} }}"
        self.items.append(f"#[derive(Clone, PartialEq)]\n{item}")
        self.constructors[Type(name)] = constructors
        return Type(name)

    def fields_of(self, type_: Type) -> dict[str, Type]:
        if type_.name == "Pair":
            return dict(zip("01", type_.arguments, strict=True))
        return self.constructors[type_][0].fields if BOUNDS["R"](type_) else {}

    def literal(self, type_: Type, in_context: bool = False) -> str:
        """With `in_context`, Rust knows the type already, so the literal need not say it."""
        name = type_.name
        suffix = "" if in_context else name
        if name in INTEGERS:
            return self._integer(name, suffix)
        if name in FLOATS:
            return self.random.choice(_FLOATS) + suffix
        if type_ in self.constructors:
            constructor = self.random.choice(self.constructors[type_])
            return constructor.spell([self.literal(field, True) for field in constructor.fields.values()])
        match name:
            case "bool":
                return self.random.choice(["true", "false"])
            case "char":
                return f"'{self.random.choice(_CHARS)}'"
            case "str":
                return f'"{self.random.choice(WORDS)}"'
            case "String":
                return self.random.choice(['"{}".to_string()', 'String::from("{}")']).format(self.random.choice(WORDS))
        return self._container(type_, in_context)

    def _integer(self, name: str, suffix: str) -> str:
        roll = self.random.random()
        if roll < 0.04:
            return f"{name}::{self.random.choice(['MAX', 'MAX', 'MIN'])}"
        if roll < 0.08:
            return self.random.choice(["0x1f", "0b101", "0o17", "1_0"]) + suffix
        sign = "-" if name in SIGNED and self.random.random() < 0.35 else ""
        return f"{sign}{self.random.randint(0, 127 if roll < 0.3 else 9)}{suffix}"

    def _container(self, type_: Type, in_context: bool) -> str:
        inner = type_.arguments[0]
        is_empty = self.random.random() < 0.15

        def element() -> str:
            text = self.literal(inner, in_context)
            return f"({text}, {self.random.randint(0, 9)}usize)" if type_.name in ("Map", "Hash") else text

        def elements(count: int) -> str:
            return ", ".join(element() for _ in range(count))

        match type_.name:
            case "Pair":
                return f"({element()}, {self.literal(type_.arguments[1], in_context)})"
            case "Array":
                return f"[{elements(3)}]"
            case "Option" if is_empty:
                return "None" if in_context else f"None::<{inner}>"
            case "Option":
                return f"Some({element()})"
            case "Result" if is_empty:
                return f'Err::<{inner}, String>("bad".into())'
            case "Result":
                return f"Ok::<{inner}, String>({element()})"
            case _ if is_empty:
                return f"<{type_}>::new()"
            case "Vec":
                return f"vec![{elements(self.random.randint(1, 4))}]"
        return f"{_COLLECTIONS[type_.name]}::from([{elements(3)}])"

    def pattern(self, type_: Type, bound: dict[str, Type], is_nested: bool = False) -> str:
        """Adds the names that it binds to `bound`."""

        def bind() -> str:
            name = f"p{next(self.serial)}"
            bound[name] = type_
            return name

        def inner(part: Type) -> str:
            return self.pattern(part, bound, True)

        if is_nested and self.random.random() < 0.7:
            return bind() if self.random.random() < 0.85 else "_"
        if type_.name in INTEGERS:
            low, high = sorted(self.random.sample(range(10), 2))
            test = self.random.choice(
                [f"{low}", f"({low} | {high})", f"{low}..={high}", f"{low}..{high}", f"(..={high})"]
            )
            return f"{bind()} @ {test}" if self.random.random() < 0.5 else test
        if type_ in self.constructors:
            constructor = self.random.choice(self.constructors[type_])
            if len(constructor.fields) > 1 and self.random.random() < 0.3:
                name, last = list(constructor.fields.items())[-1]
                rest = f"(.., {inner(last)})" if name.isdigit() else f" {{ {name}: {inner(last)}, .. }}"
                return constructor.path + rest
            return constructor.spell([inner(field) for field in constructor.fields.values()])
        match type_.name:
            case "bool":
                return self.literal(type_)
            case "char":
                return self.random.choice(["'a'..='z'", "('0'..='9' | '_')", "'a'"])
            case "Pair":
                return f"({', '.join(map(inner, type_.arguments))})"
            case "Array":
                return self.random.choice(["[{}, ..]", "[.., {}]", "[_, {}, _]"]).format(inner(type_.arguments[0]))
            case "Option":
                return f"Some({inner(type_.arguments[0])})" if self.random.random() < 0.85 else "None"
            case "Result":
                return f"Ok({inner(type_.arguments[0])})" if self.random.random() < 0.8 else "Err(_)"
        return bind()
