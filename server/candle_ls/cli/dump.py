"""`candle-ls dump`: an entry's IR, and the events of its evaluation. The text is for people, and may change."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass

from ..infer import (
    LIBRARY,
    Builder,
    Called,
    Choice,
    Condition,
    ConfigRead,
    Doubt,
    Evaluator,
    Event,
    Guard,
    Invocation,
    LoopIndex,
    Loops,
    Lost,
    Members,
    Paths,
    Prefix,
    Probe,
    Read,
    Requirement,
    RootMade,
    Saved,
    Training,
    Value,
    World,
    conj,
    show,
    show_key,
    truth,
)
from ..project.definitions import Code, Function
from ..syntax import ir
from ..syntax.declarations import TypeRef
from .arguments import Options
from .selection import Selection
from .terminal import Terminal

_INDENT = "  "
_ONLY_FOR_TOOLS = frozenset(
    {"start", "end", "name_end", "operator_start", "ordinal", "arg_spans", "scope", "inner_slots"}
)
_SLOT_LISTS = frozenset({"captures", "writes", "appended", "slots"})


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    records = selection.records()
    for entry in dict.fromkeys(record.entry for record in records):
        terminal.print(terminal.styled(f"IR of {entry.short_name}  {_where(selection, entry)}", "bold"))
        terminal.print(*map(terminal.styled, _ir_lines(entry)))
    for record in records:
        bound_to = ", ".join(record.checkpoint_names)
        heading = f"Events of {record.entry.short_name}"
        if bound_to:
            heading += f", with {bound_to}"
        terminal.print("", terminal.styled(heading, "bold"))
        lines = _EventTree(selection).lines(_evaluated(record.entry, record.world), _INDENT)
        terminal.print(*map(terminal.styled, lines))
    return 0


def _where(selection: Selection, code: Code, offset: int = 0) -> str:
    place = code.place(offset, offset)
    return f"{selection.shown(place.file.path)}:{place.line}"


def _ir_lines(function: Function) -> Iterator[str]:
    for pattern in function.body.parameters:
        yield from _node_lines(function, "parameter: ", pattern, _INDENT)
    yield from _node_lines(function, "body: ", function.body.value, _INDENT)


def _node_lines(code: Code, label: str, node: object, indent: str) -> Iterator[str]:
    """It goes by the fields of a node, so a new kind of node needs nothing here."""
    words: list[str] = []
    children: list[tuple[str, object]] = []
    if isinstance(node, list | tuple):
        words.append("-")
        parts = [("", part) for part in node if part is not None]
    else:
        words.append(type(node).__name__)
        parts = list(_parts(node))
    for name, part in parts:
        if isinstance(part, ir.Expr | ir.Pattern):
            children.append((name, part))
        elif isinstance(part, list) and name not in _SLOT_LISTS and name != "types":
            children += [(f"{name}[{number}]", item) for number, item in enumerate(part)]
        else:
            words.append(_attribute(code, name, part))
    if isinstance(node, ir.Located):
        words.append(f" line {code.place(node.start, node.end).line}")
    yield f"{indent}{label}{' '.join(words)}"
    for name, child in children:
        yield from _node_lines(code, f"{name}: " if name else "", child, indent + _INDENT)


def _parts(node: object) -> Iterator[tuple[str, object]]:
    """Without those that are absent, empty or off."""
    if isinstance(node, ir.Const):
        yield "value", node.value
        if node.type:
            yield "type", node.type
    elif isinstance(node, ir.Bind):
        yield "slot", node.slot
        if node.inner:
            yield "inner", node.inner
        if node.is_copy:
            yield "is_copy", True
    elif is_dataclass(node):
        for field in fields(node):
            part = getattr(node, field.name)
            is_offset = field.name in _ONLY_FOR_TOOLS and not isinstance(part, ir.Expr)
            is_unwritten = isinstance(part, list) and field.name == "types" and not any(part)
            if field.name == "slot" or (part and not is_offset and not is_unwritten):
                yield field.name, part


def _attribute(code: Code, name: str, part: object) -> str:
    if name == "slot" and isinstance(part, int):
        return _variable(code, part)
    if name == "segments" and isinstance(part, tuple):
        return "::".join(part)
    if name in _SLOT_LISTS and isinstance(part, list | tuple | frozenset):
        return f"{name}=[{', '.join(_variable(code, slot) for slot in sorted(part))}]"
    if name in ("", "value"):
        return _literal(part)
    return name if part is True else f"{name}={_literal(part)}"


def _literal(part: object) -> str:
    if part is None:
        return "_"
    if isinstance(part, TypeRef):
        arguments = f"<{', '.join(map(_literal, part.args))}>" if part.args else ""
        reference = "&mut " if part.mutable else ""
        return f"{reference}{'::'.join(part.path)}{arguments}"
    if isinstance(part, list | tuple):
        return f"({', '.join(map(_literal, part))})"
    return show(part) if isinstance(part, bool | str) else str(part)


def _variable(code: Code, slot: int) -> str:
    return f"{code.body.names[slot]}#{slot}"


def _evaluated(entry: Function, world: World) -> Invocation:
    """A record is flattened already, so the entry runs again in the world that its binding came to."""
    return Evaluator(Paths(Members(entry.module.crate.project.names)), LIBRARY, world, lambda: None).run(entry)


class _EventTree:
    """A remembered call is written out once, since the tree can double with each level."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._numbers: dict[Invocation, int] = {}

    def lines(self, invocation: Invocation, indent: str) -> Iterator[str]:
        is_entry = invocation.key.args is None
        if is_entry and not invocation.events:
            # A call with no events leaves none in its caller, but it may still require something.
            for callee, _ in invocation.calls:
                if callee.code is invocation.code:
                    yield from self._call(callee, _where(self._selection, callee.code), indent)
        for guard, loops, node, event in invocation.events:
            context = [*_guard_text(guard), *_loops_text(loops), _where(self._selection, invocation.code, node.start)]
            if isinstance(event, Called):
                yield from self._call(event.invocation, "  ".join(context), indent)
            else:
                yield indent + "  ".join([_event_text(invocation.code, event), *context])
        if not is_entry:
            yield from self._ending(invocation, indent)

    def _call(self, callee: Invocation, context: str, indent: str) -> Iterator[str]:
        is_new = callee not in self._numbers
        number = self._numbers.setdefault(callee, len(self._numbers) + 1)
        name = callee.code.short_name
        if callee.key.closure:
            name += "::{closure}"
        head = f"{indent}call {number}: {name}({', '.join(map(_value_text, callee.key.args or ()))})  {context}"
        if is_new:
            yield head
            yield from self.lines(callee, indent + _INDENT)
        else:
            yield f"{head}  as above"

    def _ending(self, invocation: Invocation, indent: str) -> Iterator[str]:
        for requirement in invocation.requirements:
            yield indent + _requirement_text(requirement)
        if failure := invocation.failure:
            yield f"{indent}fails: {failure.reason}  {_where(self._selection, invocation.code, failure.node.start)}"


def _guard_text(guard: Guard) -> list[str]:
    return [f"when {show(conj(guard))}"] if guard else []


def _loops_text(loops: Loops) -> Iterator[str]:
    for loop in loops:
        if isinstance(loop, LoopIndex):
            end = "" if loop.end is None else show(loop.end)
            yield f"for {loop.name} in {show(loop.start)}..{end}"
        else:
            yield f"pass {loop.name} = {loop.value}"


def _requirement_text(requirement: Requirement) -> str:
    words = [f"requires {_condition_text(requirement.condition)}", *_guard_text(requirement.guard)]
    if requirement.panics:
        words.append("or panics")
    return "  ".join(words)


def _condition_text(condition: Condition) -> str:
    answer = truth(condition)
    if answer is None or isinstance(condition, bool):
        return show(condition)
    return f"{show(condition)} ({show(answer)})"


def _event_text(code: Code, event: Event) -> str:
    match event:
        case Read():
            return _read_text(event)
        case Probe():
            return f"probe {show_key(event.key)}: {_condition_text(event.answer)}"
        case Prefix():
            holder = "" if event.slot is None else f" in {_variable(code, event.slot)}"
            return f"prefix {_value_text(event.builder)}{holder}"
        case Lost():
            builders = "every builder" if event.builders is None else ", ".join(map(_value_text, event.builders))
            return f"lost {builders}: {event.reason}"
        case Doubt():
            return f"doubt {event.reason}"
        case RootMade():
            return f"root {event.root.maker or event.root.backing}"
        case Saved():
            return f"saved {', '.join(file.path for file in event.files)}"
        case Training():
            return f"training {event.action}"
        case ConfigRead():
            return "; ".join([f"config {event.type_name}", *(problem.message for problem in event.problems)])
    return type(event).__name__


def _read_text(read: Read) -> str:
    words = ["read", show_key(read.key)]
    if read.shape is not None:
        words.append(f"[{', '.join(map(show, read.shape))}]")
    words.append(f"by {read.via}")
    if read.status != "unchecked":
        words.append(f"({read.status})")
    return " ".join(words)


def _value_text(value: Value) -> str:
    """As `show` has it, but a builder says its prefix."""
    if isinstance(value, Builder):
        return f"vb[{show_key(value.prefix or '')}]"
    if isinstance(value, Choice):
        return f"if {show(value.condition)} {{ {_value_text(value.then)} }} else {{ {_value_text(value.otherwise)} }}"
    return show(value)
