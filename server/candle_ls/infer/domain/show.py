"""Values as short Rust-like text."""

import math
import struct

from .values import F32, Builder, Choice, Maybe, Range, Seq, Struct, Sym, Value

MAX_TEXT = 160
_ATOM, _UNARY = 12, 11
_BINDING = {"or": 1, "and": 2, "is": 3, "==": 3, "<": 3, ">": 3, "|": 4, "^": 5, "&": 6, "<<": 7, ">>": 7}
_BINDING |= {"+": 8, "-": 8, "sum": 8, "*": 9, "/": 9, "%": 9, "product": 9, "as": 10, "either": 0}
_BINDING |= {"loads": 3, "has": 3}
_OPPOSITE = {"is": "!=", "==": "!=", "<": ">=", ">": "<="}


def show(value: Value) -> str:
    if type(value) is Sym:
        if value.text is None:
            value.text = _shortened(_symbol(value))
        return value.text
    return _shortened(_known(value))


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 1] + "…"


def show_float(value: float) -> str:
    """The shortest digits that give the value back, as Rust prints them."""
    if type(value) is F32 and math.isfinite(value):
        exact = struct.pack("f", value)
        value = next(v for digits in range(1, 10) if struct.pack("f", F32(v := float(f"{value:.{digits}g}"))) == exact)
    return repr(float(value))


def show_key(key: Value) -> str:
    """A name, with its holes in braces."""
    if type(key) is str:
        return key
    parts = key.args if type(key) is Sym and key.op == "text" else (key,)
    return "".join(part if type(part) is str else f"{{{hole_text(part)}}}" for part in parts)


def hole_text(hole: Value) -> str:
    return show(hole).replace("{", "(").replace("}", ")")


def _known(value: Value) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return show_float(value)
        case int():
            return str(value)
        case str():
            return f'"{value}"'
        case tuple():
            return f"({_listed(value)})"
        case Seq():
            return f"[{_listed(value.items)}]"
        case Range():
            return f"{_operand(value.start, 4)}..{'' if value.end is None else _operand(value.end, 4)}"
        case Choice():
            return f"if {show(value.condition)} {{ {show(value.then)} }} else {{ {show(value.otherwise)} }}"
        case Maybe():
            return "None" if value.present is False else f"Some({show(value.value)})"
        case Struct():
            name = value.variant or (value.kind if isinstance(value.kind, str) else value.kind.name).rpartition("::")[2]
            if value.names[:1] == ("0",):
                return f"{name}({_listed(value.values)})"
            fields = ", ".join(f"{n}: {show(v)}" for n, v in zip(value.names[:8], value.values, strict=False))
            return f"{name} {{ {fields} }}" if fields else name
        case Builder():
            return "vb"
    return "_"


def _listed(values: tuple[Value, ...]) -> str:
    return ", ".join(map(show, values[:12])) + ", …" * (len(values) > 12)


def _operand(value: Value, binding: int) -> str:
    own = _ATOM
    if type(value) is Sym:
        inner = value.args[0] if value.op == "not" else value
        own = _BINDING.get(inner.op, _ATOM) if inner.op in _OPPOSITE or inner is value else _UNARY
        own = 9 if value.op == "sum" and len(value.args) == 3 and not value.args[0] and value.args[1] > 0 else own
    return f"({show(value)})" if own < binding else show(value)


def _symbol(symbol: Sym) -> str:
    op, args = symbol.op, symbol.args
    match op:
        case "name" | "let" | "loop" | "counter" | "changed" | "prefix" | "given" | "maybe":
            return str(args[0])
        case "unknown":
            return "?"
        case "inner" | "format":
            return show(args[0])
        case "field":
            return f"{_operand(args[0], _ATOM)}.{args[1]}"
        case "item":
            return f"{_operand(args[0], _ATOM)}[{show(args[1])}]"
        case "call":
            return f"{args[0]}({'…' * (len(args) > 1)})"
        case "method":
            return f"{_operand(args[0], _ATOM)}.{args[1]}({_listed(args[2:])})"
        case "text":
            return f'"{show_key(symbol)}"'
        case "spread":
            return f"..{_operand(args[0], _ATOM)}"
        case "list":
            return f"[{_listed(args)}]"
        case "either":
            return f"if {show(args[0])} {{ {show(args[1])} }} else {{ {show(args[2])} }}"
        case "present":
            return f"{_operand(args[0], _ATOM)}.is_some()"
        case "loads":
            return f"{show_key(args[0])} loads"
        case "has":
            return f"the checkpoint has {show_key(args[0])}"
        case "not":
            return _negation(args[0])
        case "and" | "or":
            # `x == A` says all that `x != B` does.
            subjects = {part.args[0] for part in args if part.op == "is"} if op == "and" else set()
            kept = [p for p in args if not (p.op == "not" and p.args[0].op == "is" and p.args[0].args[0] in subjects)]
            return (" && " if op == "and" else " || ").join(_operand(part, _BINDING[op]) for part in kept[:20])
        case "sum":
            return _sum(args)
        case "product":
            return " * ".join(_operand(factor, 10) for factor in args)
        case "as":
            return f"{_operand(args[0], 10)} as {args[1]}"
    if op in _BINDING:
        return f"{_operand(args[0], _BINDING[op])} {op.replace('is', '==')} {_operand(args[1], _BINDING[op] + 1)}"
    return f"{_operand(args[0], _ATOM)}.{op}({_listed(args[1:])})"


def _negation(inner: Sym) -> str:
    if inner.op in _OPPOSITE:
        return f"{_operand(inner.args[0], 4)} {_OPPOSITE[inner.op]} {_operand(inner.args[1], 4)}"
    if inner.op == "present":
        return f"{_operand(inner.args[0], _ATOM)}.is_none()"
    if inner.op == "loads":
        return f"{show_key(inner.args[0])} fails to load"
    if inner.op == "has":
        return f"the checkpoint lacks {show_key(inner.args[0])}"
    if inner.op == "and" and all(part.op == "loads" for part in inner.args):
        return " or ".join(show_key(part.args[0]) for part in inner.args) + " fails to load"
    return f"!{_operand(inner, _UNARY)}"


def _sum(args: tuple[Value, ...]) -> str:
    terms = [
        (
            count,
            _operand(term, 9) if abs(count) == 1 else f"{abs(count)} * {_operand(term, 9 + (term.op != 'product'))}",
        )
        for count, term in zip(args[1::2], args[2::2], strict=True)
    ]
    terms += [(args[0], str(abs(args[0])))] * bool(args[0])
    terms.sort(key=lambda term: term[0] < 0)
    return "".join(f" {'-' if count < 0 else '+'} {text}" for count, text in terms).removeprefix(" + ").strip()
