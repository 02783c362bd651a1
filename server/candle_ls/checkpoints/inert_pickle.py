"""A pickle as plain data, with the opcodes and the rules of candle's pickle.rs. Nothing is imported or called.

The pickle module would not do even with `find_class` replaced: it allocates whatever a memo index asks for, and hashes
keys that take for ever. Here a pickle can build values of any depth, so only its strings are ever hashed or compared.
"""

from dataclasses import dataclass
from struct import Struct
from struct import error as StructError
from typing import Any

from .limits import NAME_LENGTH, PICKLE_STEPS, Budget
from .model import CheckpointError


@dataclass(slots=True, eq=False)
class Global:
    module: str
    name: str


@dataclass(slots=True, eq=False)
class Call:
    function: object
    arguments: object


@dataclass(slots=True, eq=False)
class Built:
    instance: object
    state: object


@dataclass(slots=True, eq=False)
class Persistent:
    identifier: object


# candle looks for no tensor in these, so their contents are dropped.
_LIST, _FLOAT = object(), object()

_PROTO, _STOP, _MARK, _GLOBAL, _REDUCE, _NEWOBJ, _BUILD, _BINPERSID = b"\x80.(cR\x81bQ"
_BINPUT, _LONG_BINPUT, _BINGET, _LONG_BINGET = b"qrhj"
_BININT1, _BININT2, _BININT, _LONG1, _BINFLOAT, _BINUNICODE = b"KMJ\x8aGX"
_TUPLE, _TUPLE1, _TUPLE3, _EMPTY_DICT, _SETITEM, _SETITEMS, _APPEND, _APPENDS = b"t\x85\x87}suae"
_CONSTANTS = {ord(")"): (), ord("]"): _LIST, ord("N"): None, 0x88: True, 0x89: False}
_U16, _U32, _I32 = Struct("<H"), Struct("<I"), Struct("<i")
_OPERANDS = {
    **dict.fromkeys((_PROTO, _BINPUT, _BINGET, _BININT1, _LONG1), Struct("B")),
    **dict.fromkeys((_LONG_BINPUT, _LONG_BINGET, _BINUNICODE), _U32),
    _BININT2: _U16,
    _BININT: _I32,
    _BINFLOAT: Struct("Q"),
}
_STEPS_PER_CHARGE = 1024


def load(data: bytes, budget: Budget) -> object:
    machine = _Machine(data, budget)
    try:
        while not machine.run(_STEPS_PER_CHARGE):
            budget.spend(PICKLE_STEPS, _STEPS_PER_CHARGE)
        return machine.stack.pop()
    except (LookupError, StructError, ValueError):
        raise CheckpointError("its pickle is truncated or damaged") from None


class _Machine:
    def __init__(self, data: bytes, budget: Budget) -> None:
        self._data, self._budget = data, budget
        self._at = 0
        self._memo: dict[str, object] = {}  # by text, because a file could choose integers whose hashes collide
        self._marks: list[int] = []
        self.stack: list[Any] = []

    def run(self, steps: int) -> bool:
        """Whether the pickle ends within this many opcodes."""
        for _ in range(steps):
            opcode = self._data[self._at]
            self._at += 1
            if layout := _OPERANDS.get(opcode):
                (operand,) = layout.unpack_from(self._data, self._at)
                self._at += layout.size
                self._step_with_operand(opcode, operand)
            elif opcode == _STOP:
                return True
            else:
                self._step(opcode)
        return False

    def _step_with_operand(self, opcode: int, operand: int) -> None:
        if opcode in (_LONG_BINPUT, _BINPUT):
            self._memo[hex(operand)] = self._snapshot(self.stack[-1])
        elif opcode in (_BINGET, _LONG_BINGET):
            self.stack.append(self._snapshot(self._memo[hex(operand)]))
        elif opcode in (_BININT1, _BININT2, _BININT):
            self.stack.append(operand)
        elif opcode == _BINUNICODE:
            self.stack.append(self._take(operand).decode())
        elif opcode == _LONG1:
            self.stack.append(int.from_bytes(self._take(operand), "little", signed=True))
        elif opcode == _BINFLOAT:
            self.stack.append(_FLOAT)

    def _step(self, opcode: int) -> None:
        stack = self.stack
        if opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode == _MARK:
            self._marks.append(len(stack))
        elif opcode == _TUPLE:
            stack.append(tuple(self._pop_from(self._marks.pop())))
        elif _TUPLE1 <= opcode <= _TUPLE3:
            stack.append(tuple(self._pop_from(len(stack) - (opcode - _TUPLE1 + 1))))
        elif opcode in (_REDUCE, _NEWOBJ):
            arguments, function = stack.pop(), stack.pop()
            stack.append({} if opcode == _REDUCE and _makes_dictionary(function) else Call(function, arguments))
        elif opcode == _BINPERSID:
            stack.append(Persistent(stack.pop()))
        elif opcode == _EMPTY_DICT:
            stack.append({})
        elif opcode in (_SETITEM, _SETITEMS):
            self._set_items(self._pop_from(len(stack) - 2 if opcode == _SETITEM else self._marks.pop()))
        elif opcode in (_APPEND, _APPENDS):
            self._pop_from(len(stack) - 1 if opcode == _APPEND else self._marks.pop())
            if stack[-1] is not _LIST:
                raise CheckpointError("its pickle fills a kind of list that candle does not read")
        elif opcode == _BUILD:
            self._build(stack.pop(), stack.pop())
        elif opcode == _GLOBAL:
            stack.append(Global(self._line(), self._line()))
        else:
            raise CheckpointError(
                f"its pickle has opcode {opcode:#04x}, which candle does not read; "
                "save only tensors, with torch.save's default pickle_protocol=2"
            )

    def _snapshot(self, value: object) -> object:
        """candle's memo holds copies, so a dictionary that is named a second time is still empty there."""
        if type(value) is not dict:
            return value
        self._budget.spend(PICKLE_STEPS, 1 + len(value))
        return value.copy()

    def _set_items(self, items: list[object]) -> None:
        target = self.stack[-1]
        if not isinstance(target, dict):
            raise CheckpointError("its pickle fills a kind of dictionary that candle does not read")
        for key, value in zip(items[::2], items[1::2], strict=True):
            if isinstance(key, str):
                NAME_LENGTH.check(len(key))
                target[key] = value

    def _build(self, state: object, instance: object) -> None:
        if isinstance(instance, dict) and isinstance(state, dict):
            self._budget.spend(PICKLE_STEPS, len(state))
            instance.update(state)
            self.stack.append(instance)
        else:
            self.stack.append(Built(instance, state))

    def _pop_from(self, start: int) -> list[object]:
        if not 0 <= start <= len(self.stack):
            raise IndexError
        items = self.stack[start:]
        del self.stack[start:]
        return items

    def _take(self, size: int) -> bytes:
        self._at += size
        return self._data[self._at - size : self._at]

    def _line(self) -> str:
        return self._take(self._data.index(b"\n", self._at) + 1 - self._at).decode().rstrip("\r\n")


def is_global(value: object, module: str, name: str) -> bool:
    return isinstance(value, Global) and value.name == name and value.module == module


def _makes_dictionary(function: object) -> bool:
    return is_global(function, "collections", "OrderedDict") or is_global(function, "collections", "defaultdict")
