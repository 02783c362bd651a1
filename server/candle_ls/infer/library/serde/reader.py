"""Reads JSON through the user's types, as serde's derived code would."""

import json

from ....project.definitions import Adt, Function
from ....syntax import ir
from ....syntax.declarations import TUPLE, FieldDecl, VariantDecl, type_in
from ... import catalog
from ...domain.arithmetic import INTEGER_BITS
from ...domain.equality import presence
from ...domain.show import show
from ...domain.values import F32, OPAQUE, UNSET, Json, Maybe, Pending, Seq, Struct, Sym, Table, Type, Value, some
from ...interpreter.calls import call_function
from ...interpreter.conversion import convert, default_of
from ...interpreter.events import ConfigProblem
from ...interpreter.frame import Diverged, Frame
from ...interpreter.registry import Use
from ...interpreter.symbols import MAX_ITEMS, field_of, json_member
from .attributes import Attributes
from .field_names import likely_name

MAX_DEPTH = 64
_HERE = ir.Located(0, 0)


def custom_deserializer(frame: Frame, declared: Type) -> Function | None:
    found = frame.evaluator.members.find(declared.head, "deserialize", frame.code.module.crate)
    return next((function for function in found if isinstance(function, Function)), None)


def _subject(document: Json) -> str:
    return f"`{document.trail}`" if document.trail else "the file"


class Reader:
    """What cannot be read stays its symbol. `problems` lists only what serde would certainly refuse."""

    def __init__(self, frame: Frame, depth: int = 0) -> None:
        self._frame = frame
        self._depth = depth
        self._field: tuple[str, tuple[Adt, int] | None] = ("", None)
        self.problems: list[ConfigProblem] = []
        self.is_exact = True

    def read(self, document: Json, symbol: Sym) -> Value:
        declared = symbol.type
        if declared is None or self._depth > MAX_DEPTH:
            return self._unread(symbol)
        self._depth += 1
        try:
            return (
                self._adt(document, declared, symbol)
                if isinstance(declared.head, Adt)
                else self._plain(document, declared, symbol)
            )
        finally:
            self._depth -= 1

    def _unread(self, symbol: Sym) -> Sym:
        self.is_exact = False
        return symbol

    def _refuse(self, document: Json, wanted: str, symbol: Sym) -> Sym:
        given = json.dumps(document.data, ensure_ascii=False)
        given = given if len(given) < 60 else given[:57] + "…"
        name, place = self._field
        self.problems.append(
            ConfigProblem(name or show(symbol), f"{_subject(document)} is {given}, but must be {wanted}", place)
        )
        return symbol

    def _plain(self, document: Json, declared: Type, symbol: Sym) -> Value:
        data, head = document.data, str(declared.head)
        if bits := INTEGER_BITS.get(head):
            low = -(1 << bits - 1) if head[0] == "i" else 0
            return (
                data
                if type(data) is int and low <= data < low + (1 << bits)
                else self._refuse(document, f"a `{head}`", symbol)
            )
        if head in ("f32", "f64"):
            if type(data) not in (int, float) or (type(data) is int and data.bit_length() > 1000):
                return self._refuse(document, "a number", symbol)
            return F32(data) if head == "f32" else float(data)
        if head in ("bool", "String"):
            return (
                data
                if type(data) is (bool if head == "bool" else str)
                else self._refuse(document, f"a `{head}`", symbol)
            )
        if head == "Option":
            if data is None:
                return Maybe(False, UNSET, False, declared.arg(0))
            return some(self.read(document, Sym("inner", (symbol,), declared.arg(0))))
        if head in ("Vec", "HashSet", TUPLE):
            return self._list(document, declared, symbol)
        if head == "HashMap":
            return self._map(document, declared, symbol)
        if head == "candle_nn::Activation" and type(data) is str:
            named = (name for name, aliases in catalog.ENUMS[head].items() if data in (name.lower(), *aliases))
            if variant := next(named, None):
                return Struct(head, variant, (), ())
            if self._frame.code.module.crate.package.candle_nn.constructors:
                return self._refuse(document, "the name of one of candle-nn's activations", symbol)
        return document if head in ("serde_json::Value", "serde_json::Map") else self._unread(symbol)

    def _list(self, document: Json, declared: Type, symbol: Sym) -> Value:
        data, size = document.data, declared.arg(1)
        length = (
            len(declared.args)
            if declared.head == TUPLE
            else int(str(size.head))
            if size and str(size.head).isdigit()
            else None
        )
        if data is None and declared == Type(TUPLE):
            return ()
        if not isinstance(data, list) or length not in (None, len(data)):
            return self._refuse(document, "a list" if length is None else f"a list of {length}", symbol)
        if len(data) > MAX_ITEMS:
            return self._unread(symbol)
        items = tuple(
            self.read(
                json_member(document, n), Sym("item", (symbol, n), declared.arg(n if declared.head == TUPLE else 0))
            )
            for n in range(len(data))
        )
        if declared.head == "HashSet":
            return Table(tuple((item, ()) for item in dict.fromkeys(items)), True)
        return items if declared.head == TUPLE else Seq(items)

    def _map(self, document: Json, declared: Type, symbol: Sym) -> Value:
        data, keys = document.data, declared.arg(0)
        if not isinstance(data, dict):
            return self._refuse(document, "an object", symbol)
        is_numbered = (
            keys is not None
            and keys.head in INTEGER_BITS
            and all(k.isascii() and k.isdigit() and len(k) < 20 for k in data)
        )
        if not is_numbered and keys != Type("String"):
            return self._unread(symbol)
        values = (self.read(json_member(document, key), Sym("item", (symbol, key), declared.arg(1))) for key in data)
        return Table(tuple(zip(map(int, data) if is_numbered else data, values, strict=True)))

    def _adt(self, document: Json, declared: Type, symbol: Sym) -> Value:
        adt = declared.head
        assert isinstance(adt, Adt)
        if "Deserialize" not in adt.derives:
            return self._custom(custom_deserializer(self._frame, declared), document, symbol)
        attributes = Attributes(adt, adt.item.attributes)
        if "from" in attributes or "try_from" in attributes:
            return self._converted(document, declared, attributes, symbol)
        if "" in adt.variants:
            return self._fields(document, declared, adt.variants[""], attributes, attributes.get("rename_all"), symbol)
        return self._enum(document, declared, attributes, symbol)

    def _converted(self, document: Json, declared: Type, attributes: Attributes, symbol: Sym) -> Value:
        adt, name = declared.head, "from" if "from" in attributes else "try_from"
        assert isinstance(adt, Adt)
        source = self._frame.evaluator.types.resolve(type_in(attributes.get(name) or "_"), adt.module, ())
        raw = self.read(document, symbol.typed(source))
        converted = None if type(raw) is Sym else convert(self._frame, _HERE, raw, declared, name)
        return (
            self._unread(symbol)
            if converted is None
            else converted
            if name == "from"
            else self._checked(converted, symbol)
        )

    def _custom(self, function: Function | None, document: Json, symbol: Sym) -> Value:
        if function is None:
            return self._unread(symbol)
        return self._checked(self._call(function, Pending("deserializer", (document, symbol))), symbol)

    def _checked(self, result: Value, symbol: Sym) -> Value:
        maybe = presence(result)
        # Where only code that is not followed could refuse it, the load goes on with this value or not at all.
        is_taken = maybe.present is True or (type(maybe.present) is Sym and maybe.present.flags & OPAQUE)
        if not is_taken or (type(maybe.value) is Sym and maybe.value.flags & OPAQUE):
            return self._unread(symbol)
        if type(maybe.value) is Pending and symbol.type:
            return self._frame.evaluator.resolved(self._frame, _HERE, maybe.value, symbol.type)
        return maybe.value

    def _call(self, function: Function, *args: Value) -> Value:
        try:
            return call_function(self._frame, _HERE, function, args)
        except Diverged:
            return Use(self._frame, _HERE, function.name).unknown()

    def _function(self, adt: Adt, path: str) -> Function | None:
        segments = tuple(part.strip() for part in path.split("::"))
        names = adt.module.crate.project.names
        found, rest = (adt, segments[1:]) if segments[0] == "Self" else names.resolve(adt.module, segments, True)
        if isinstance(found, Adt) and rest:
            found = next(iter(self._frame.evaluator.members.find(found, rest[0], adt.module.crate)), None)
        return found if isinstance(found, Function) else None

    def _default(self, adt: Adt, attributes: Attributes, symbol: Sym) -> Value:
        path = attributes.get("default")
        if path is None or path.endswith("Default::default"):
            value = default_of(self._frame, _HERE, symbol.type)
        elif function := self._function(adt, path):
            value = self._call(function)
        else:
            value = (
                default_of(self._frame, _HERE, symbol.type)
                if path.endswith(("::default", "Vec::new", "String::new"))
                else symbol
            )
        return symbol if type(value) is Sym else value

    def _fields(
        self, document: Json, declared: Type, variant: VariantDecl, outer: Attributes, style: str | None, symbol: Sym
    ) -> Value:
        adt, fields = declared.head, variant.fields
        assert isinstance(adt, Adt)
        types = self._frame.evaluator.types.fields(declared, variant.name)
        symbols = [Sym("field", (symbol, name), one) for name, one in types.items()]
        if len(fields) == 1 and (fields[0].name == "0" or "transparent" in outer):
            return Struct(adt, variant.name, tuple(types), (self.read(document, symbols[0]),))
        if not fields or fields[0].name == "0":
            row = self._list(document, Type(TUPLE, tuple(types.values())), symbol.typed(None)) if fields else ()
            return Struct(adt, variant.name, tuple(types), row) if type(row) is tuple else symbol
        if isinstance(document.data, list):
            return self._unread(symbol)
        if not isinstance(document.data, dict):
            return self._refuse(document, "an object", symbol)
        attributes = [Attributes(adt, field.attributes) for field in fields]
        names = [
            [] if "flatten" in own else own.names(field.name, style)
            for field, own in zip(fields, attributes, strict=True)
        ]
        taken = {name for spellings in names for name in spellings}
        rest = Json({key: value for key, value in document.data.items() if key not in taken}, document.trail)
        fallback = self._default(adt, outer, symbol) if "default" in outer else None
        values, enclosing = [], self._field
        for field, own, spellings, part in zip(fields, attributes, names, symbols, strict=True):
            self._field = field.name, (adt, field.start)
            fixed = self._frame.evaluator.fixed(self._frame, part)
            values.append(
                self._field_value(document, rest, adt, field, own, spellings, fallback, part)
                if fixed is None
                else fixed
            )
        self._field = enclosing
        for key in rest.data if "deny_unknown_fields" in outer and [] not in names else ():
            self.problems.append(
                ConfigProblem(
                    key, f"`{adt.name}` denies the unknown field `{key}`", (adt, adt.item.head.find(adt.name.encode()))
                )
            )
        return Struct(adt, variant.name, tuple(types), tuple(values))

    def _field_value(
        self,
        document: Json,
        rest: Json,
        adt: Adt,
        field: FieldDecl,
        own: Attributes,
        spellings: list[str],
        fallback: Value,
        symbol: Sym,
    ) -> Value:
        is_skipped = "skip" in own or "skip_deserializing" in own
        is_optional = symbol.type is not None and symbol.type.head == "Option"
        custom = own.get("deserialize_with") or (own.get("with") and f"{own.get('with')}::deserialize")
        if any(b"serde_as" in attribute for attribute in field.attributes):
            return self._unread(symbol)
        if "flatten" in own and not custom:
            if not is_optional:
                return self.read(rest, symbol)
            attempt = Reader(self._frame, self._depth)
            value = attempt.read(rest, symbol)
            return default_of(self._frame, _HERE, symbol.type) if attempt.problems else value
        given = [] if is_skipped else [name for name in spellings if name in document.data]
        if len(given) > 1:
            self.problems.append(
                ConfigProblem(field.name, f"`{given[0]}` and `{given[1]}` are the same field twice", (adt, field.start))
            )
        if given or "flatten" in own:
            member = json_member(document, given[0]) if given else rest
            return self._custom(self._function(adt, custom), member, symbol) if custom else self.read(member, symbol)
        if "default" in own or (is_skipped and fallback is None):
            return self._default(adt, own, symbol)
        if fallback is not None:
            return field_of(self._frame, fallback, field.name)
        if is_optional and not custom:
            return default_of(self._frame, _HERE, symbol.type)
        if symbol.type is None or any(b"serde_" in attribute for attribute in field.attributes):
            return self._unread(symbol)  # an alias or a macro that is not known may make it optional
        suggestion = likely_name(spellings[0], rest.data)
        self.problems.append(
            ConfigProblem(
                field.name, f"{_subject(document)} has no field `{spellings[0]}`", (adt, field.start), suggestion
            )
        )
        return symbol

    def _enum(self, document: Json, declared: Type, outer: Attributes, symbol: Sym) -> Value:
        adt, data = declared.head, document.data
        assert isinstance(adt, Adt)
        variants = [(variant, Attributes(adt, variant.attributes)) for variant in adt.variants.values()]
        variants = [
            (variant, own) for variant, own in variants if "skip" not in own and "skip_deserializing" not in own
        ]
        untagged = [(variant, own) for variant, own in variants if "untagged" in outer or "untagged" in own]
        tag, content = outer.get("tag"), document
        if tag and isinstance(data, dict):
            name = data.get(tag)
            if key := outer.get("content"):
                content = json_member(document, key) or Json(None)
            else:
                content = Json({key: value for key, value in data.items() if key != tag}, document.trail)
        elif isinstance(data, dict) and len(data) == 1:
            content = json_member(document, name := next(iter(data)))
        else:
            name, content = None if tag else data, Json(None, document.trail)
        spelled = [
            (v, own, own.names(v.name, outer.get("rename_all"), True))
            for v, own in variants
            if (v, own) not in untagged
        ]
        chosen = [(v, own) for v, own, names in spelled if name in names] or [
            (v, own) for v, own in variants if "other" in own
        ]
        if chosen:
            return self._variant(content, declared, *chosen[0], outer, symbol)
        for variant, own in untagged:
            attempt = Reader(self._frame, self._depth)
            value = attempt._variant(document, declared, variant, own, outer, symbol)
            if not attempt.problems and (variant.fields or data is None):
                return value if attempt.is_exact or variant is untagged[-1][0] else self._unread(symbol)
        known = ", ".join(f"`{names[0]}`" for _, _, names in spelled[:12])
        if untagged:
            return self._refuse(document, f"one of the forms of `{adt.name}`", symbol)
        if not tag:
            return self._refuse(document, f"one of {known}", symbol)
        if not isinstance(data, dict):
            return self._refuse(document, "an object", symbol)
        self._field = tag, (adt, adt.item.head.find(adt.name.encode()))
        if tag in data:
            return self._refuse(json_member(document, tag), f"one of {known}", symbol)
        self.problems.append(ConfigProblem(tag, f"{_subject(document)} has no field `{tag}`", self._field[1]))
        return symbol

    def _variant(
        self, content: Json, declared: Type, variant: VariantDecl, own: Attributes, outer: Attributes, symbol: Sym
    ) -> Value:
        if "deserialize_with" in own or "with" in own:
            return self._unread(symbol)
        return self._fields(
            content, declared, variant, own, own.get("rename_all") or outer.get("rename_all_fields"), symbol
        )
