"""Random types that derive Deserialize, each with a loader that shows every value in a key or a shape.

A type also makes JSON that is meant to fit it. That need not be exact, since the real serde_json is the judge.
"""

import functools
import itertools
import random
from collections.abc import Callable
from typing import NamedTuple

from json_damage import ANY_JSON, damage, to_text
from rust_source import lay_out

# A derive takes rustc far longer than a document takes anyone.
DOCUMENTS_FOR_A_TYPE = 5
MOST_DERIVES = 4

_FIELDS = ["hidden_size", "num_heads", "act", "rope_theta", "n_ctx2", "use_bias", "vision_config", "r#ref"]
_VARIANTS = ["Gelu", "GeluNew", "SiLU", "MoeV2", "Dense"]
_WORDS = ["gelu", "a.b", "", "7", "Llama", "été"]
_CASES: dict[str, Callable[[list[str]], str]] = {
    "snake_case": lambda words: "_".join(words),
    "kebab-case": lambda words: "-".join(words),
    "SCREAMING_SNAKE_CASE": lambda words: "_".join(words).upper(),
    "SCREAMING-KEBAB-CASE": lambda words: "-".join(words).upper(),
    "PascalCase": lambda words: "".join(map(str.capitalize, words)),
    "camelCase": lambda words: words[0] + "".join(map(str.capitalize, words[1:])),
}
_RULES = [*_CASES, "lowercase", "UPPERCASE"]
_TAGGINGS = {
    "external": [],
    "internal": ['tag = "type"'],
    "adjacent": ['tag = "t"', 'content = "c"'],
    "untagged": ["untagged"],
}
_VALUE_VIEWS = [
    "{}.as_u64().unwrap_or(99)",
    "{}.as_i64().unwrap_or(99)",
    "{}.as_f64().unwrap_or(0.5)",
    '{}.as_str().unwrap_or("other")',
    "{}.is_null()",
    "{}.is_f64()",
    "{}.as_array().map_or(99, |items| items.len())",
    '{}["n"].as_u64().unwrap_or(99)',
    "{}[0].is_number()",
    '{}.get("n").is_some()',
    '{}.pointer("/n").is_some()',
    '{} == "gelu"',
    "{}.as_object().and_then(|map| map.keys().next().cloned()).unwrap_or_default()",
    "serde_json::from_value::<u8>({}.clone()).unwrap_or(99)",
]


class Model(NamedTuple):
    """A Rust type."""

    rust: str
    sample: Callable[[], object]
    show: Callable[[str], str]  # from a place of the type, statements that read tensors
    has_default: bool = True
    literal: str | None = None
    is_object: bool = False


class Field(NamedTuple):
    name: str
    model: Model
    declaration: str
    sample: Callable[[], dict]


def generate_config(seed: int, index: int) -> tuple[str, str]:
    """A module with `load(cfg: Config, vb)`, and a JSON document for it. Neighbours share the module."""
    writer = _Writer(random.Random(f"serde/{seed}/{index // DOCUMENTS_FOR_A_TYPE}"))
    config = writer.struct(2, "Config")
    reads = f'vb.get(1, "always")?;\n{config.show("cfg")}'
    load = f"pub fn load(cfg: Config, vb: VarBuilder) -> candle_core::Result<()> {{\n{reads}\nOk(())\n}}"
    writer.random.seed(f"document/{seed}/{index}")
    document = config.sample()
    if writer.random.random() < 0.45:
        document = damage(document, writer.random)
    return lay_out([*writer.items, load]), to_text(document)


def _renamed(name: str, rule: str | None) -> str:
    name = name.removeprefix("r#")
    if rule is None:
        return name
    if rule in ("lowercase", "UPPERCASE"):
        return name.lower() if rule == "lowercase" else name.upper()
    snake = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)
    return _CASES[rule](snake.lstrip("_").split("_"))


def _attribute(parts: list[str]) -> str:
    return f"#[serde({', '.join(parts)})]\n" if parts else ""


class _Writer:
    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.serial = itertools.count()
        self.items: list[str] = []
        self.derives = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self, stem: str) -> str:
        return f"{stem}{next(self.serial)}"

    def one_of(self, values: list) -> Callable[[], object]:
        return functools.partial(self.random.choice, values)

    def in_key(self, place: str) -> str:
        return f'vb.get(1, &format!("{self.fresh("k")}.{{}}", {place}))?;'

    def in_shape(self, place: str) -> str:
        return f'vb.get({place} as usize % 1009, "{self.fresh("k")}")?;'

    def marker(self) -> str:
        return f'vb.get(1, "{self.fresh("k")}")?;'

    def model(self, depth: int) -> Model:
        if depth <= 0 or self.chance(0.4):
            return self.scalar()
        makers = [self.option, self.option, self.sequence, self.pair, self.map, self.value]
        if self.derives < MOST_DERIVES:
            makers += [self.struct, self.struct, self.enum, self.enum, self.enum, self.wrapper]
        return self.random.choice(makers)(depth - 1)

    def scalar(self) -> Model:
        name = self.random.choice(["usize"] * 5 + ["u8", "u32", "i32", "i64", "f32", "f64", "bool", "String", "char"])
        match name:
            case "usize" | "u8" | "u32":
                return Model(name, self.one_of([0, 1, 2, 8, 64, 255]), self.in_shape, literal="17")
            case "i32" | "i64":
                return Model(name, self.one_of([-1, 0, 5, 70000]), self.in_key, literal="-4")
            case "f32" | "f64":
                return Model(name, self.one_of([0.5, 1e-5, 10000, 2.0, -0.1, 16777217]), self.in_key, literal="1.5")
            case "bool":
                return Model(name, self.one_of([True, False]), self.in_key, literal="true")
            case "char":
                return Model(name, self.one_of(["x", "é"]), self.in_key, has_default=False, literal="'d'")
        return Model(name, self.one_of(_WORDS), self.in_key, literal='"silu".to_string()')

    def value(self, _: int) -> Model:
        def show(place: str) -> str:
            return "\n".join(self.in_key(view.format(place)) for view in self.random.sample(_VALUE_VIEWS, 2))

        return Model("Value", self.one_of(ANY_JSON), show)

    def option(self, depth: int) -> Model:
        return self.optional(self.model(depth))

    def optional(self, inner: Model) -> Model:
        def show(place: str) -> str:
            name = self.fresh("x")
            return f"if let Some({name}) = &{place} {{\n{inner.show(f'(*{name})')}\n}}"

        literal = inner.literal and f"Some({inner.literal})"
        return Model(
            f"Option<{inner.rust}>", lambda: inner.sample() if self.chance(0.75) else None, show, True, literal
        )

    def sequence(self, depth: int) -> Model:
        inner = self.model(depth)

        def show(place: str) -> str:
            name = self.fresh("x")
            header = f"for (i, {name}) in {place}.iter().enumerate()"
            return f"{header} {{\nlet vb = vb.pp(i);\n{inner.show(f'(*{name})')}\n}}"

        if self.chance(0.25):
            return Model(f"[{inner.rust}; 2]", lambda: [inner.sample(), inner.sample()], show, inner.has_default)
        containers = ["Vec"] * 6 + ["VecDeque"]
        if inner.rust in ("usize", "String"):
            containers += ["BTreeSet"] * 2
        rust = f"{self.random.choice(containers)}<{inner.rust}>"
        return Model(rust, lambda: [inner.sample() for _ in range(self.random.randint(0, 3))], show)

    def pair(self, depth: int) -> Model:
        first, second = self.model(depth), self.scalar()
        return Model(
            f"({first.rust}, {second.rust})",
            lambda: [first.sample(), second.sample()],
            lambda place: f"{first.show(f'{place}.0')}\n{second.show(f'{place}.1')}",
            first.has_default and second.has_default,
        )

    def map(self, depth: int, has_text_keys: bool = False) -> Model:
        inner = self.value(0) if has_text_keys and self.chance(0.7) else self.model(depth)
        key = "String" if has_text_keys or self.chance(0.7) else "usize"
        names = ["z", "a", "B", "10", "9"] if key == "String" else ["10", "9", "0"]
        container = self.random.choice(["BTreeMap", "HashMap"])

        def show(place: str) -> str:
            name = self.fresh("x")
            # Only a BTreeMap has an order that may be shown.
            prefix = "vb.pp(i).pp(key)" if container == "BTreeMap" else "vb.pp(key)"
            header = f"for (i, (key, {name})) in {place}.iter().enumerate()"
            if container == "HashMap":
                header = f"for (key, {name}) in &{place}"
            return f"{header} {{\nlet vb = {prefix};\n{inner.show(f'(*{name})')}\n}}"

        def sample() -> dict:
            return {name: inner.sample() for name in self.random.sample(names, self.random.randint(0, 3))}

        return Model(f"{container}<{key}, {inner.rust}>", sample, show, is_object=True)

    def declare(self, attributes: list[str], item: str, derives_default: bool) -> None:
        derives = "Deserialize, Default" if derives_default else "Deserialize"
        self.items.append(f"#[derive({derives})]\n{_attribute(attributes)}pub {item}")

    def wrapper(self, depth: int) -> Model:
        """A newtype, a tuple struct, or a struct that is read as another type."""
        self.derives += 1
        name = self.fresh("Wrapper")
        kind = self.random.choice(["newtype", "newtype", "tuple", "transparent", "from", "try_from"])
        if kind in ("from", "try_from"):
            self.declare([f'{kind} = "u32"'], f"struct {name}(usize);", True)
            conversion = f"From<u32> for {name} {{\nfn from(n: u32) -> Self {{ Self(n as usize + 3) }}"
            if kind == "try_from":
                body = 'if n == 0 { Err("zero".to_string()) } else { Ok(Self(n as usize * 2)) }'
                signature = "fn try_from(n: u32) -> Result<Self, String>"
                conversion = f"TryFrom<u32> for {name} {{\ntype Error = String;\n{signature} {{ {body} }}"
            self.items.append(f"impl {conversion}\n}}")
            return Model(name, self.one_of([0, 1, 4, 9, 30]), lambda place: self.in_shape(f"{place}.0"))
        if kind == "tuple":
            inner = self.pair(depth)
            self.declare([], f"struct {name}{inner.rust};", inner.has_default)
            return inner._replace(rust=name)
        inner = self.model(depth)
        if kind == "transparent":
            field = "inner"
            self.declare([kind], f"struct {name} {{ inner: {inner.rust} }}", inner.has_default)
        else:
            field = "0"
            self.declare([], f"struct {name}({inner.rust});", inner.has_default)
        return Model(name, inner.sample, lambda place: inner.show(f"{place}.{field}"), inner.has_default)

    def flattened(self, name: str, depth: int) -> Field:
        model = self.random.choice([self.struct, self.struct, self.enum, lambda _: self.map(0, True)])(depth - 1)
        if model.is_object and self.chance(0.2):
            model = self.optional(model)

        def sample() -> dict:
            value = model.sample()
            return value if isinstance(value, dict) else {}

        return Field(name, model, f"#[serde(flatten)]\n{name}: {model.rust},", sample)

    def custom_reader(self, model: Model) -> str:
        """The attribute, for a function that it declares."""
        bodies = [f"{{ <{model.rust}>::deserialize(d) }}"]
        if model.has_default:
            bodies.append(f"{{ Ok(Option::<{model.rust}>::deserialize(d)?.unwrap_or_default()) }}")
        if model.rust == "usize":
            bodies += ["{ Ok(u8::deserialize(d)? as usize + 1) }", "{ Ok(Value::deserialize(d)?.is_u64() as usize) }"]
        function = f"<'de, D: Deserializer<'de>>(d: D) -> Result<{model.rust}, D::Error> {self.random.choice(bodies)}"
        name = self.fresh("read")
        if self.chance(0.3):
            self.items.append(f"mod {name} {{\nuse super::*;\npub fn deserialize{function}\n}}")
            return f'with = "{name}"'
        self.items.append(f"fn {name}{function}")
        return f'deserialize_with = "{name}"'

    def field(self, name: str, rule: str | None, depth: int) -> Field:
        if self.derives < MOST_DERIVES and self.chance(0.08):
            return self.flattened(name, depth)
        model, attributes = self.model(depth), []
        keys = [_renamed(name, rule)]
        may_be_absent = model.rust.startswith("Option")
        if self.chance(0.15):
            keys = [self.fresh("d_model")]
            attributes.append(self.random.choice(['rename = "{}"', 'rename(deserialize = "{}")']).format(keys[0]))
        elif self.chance(0.04):
            attributes.append(self.random.choice(['rename(serialize = "out")', "skip_serializing"]))
        if self.chance(0.15):
            keys.append(self.fresh("n_embd"))
            attributes.append(f'alias = "{keys[-1]}"')
        if model.has_default and self.chance(0.25):
            attributes.append("default")
            may_be_absent = True
        elif model.literal and self.chance(0.2):
            function = self.fresh("default")
            self.items.append(f"fn {function}() -> {model.rust} {{ {model.literal} }}")
            attributes.append(f'default = "{function}"')
            may_be_absent = True
        if model.has_default and "skip_serializing" not in attributes and self.chance(0.06):
            attributes.append(self.random.choice(["skip", "skip_deserializing"]))
            may_be_absent = True
        elif self.chance(0.08):
            attributes.append(self.custom_reader(model))

        def sample() -> dict:
            if may_be_absent and self.chance(0.4):
                return {}
            # serde refuses a field that is given under two of its names.
            given = keys if self.chance(0.05) else [self.random.choice(keys)]
            return {key: model.sample() for key in given}

        return Field(name, model, f"{_attribute(attributes)}{name}: {model.rust},", sample)

    def fields(self, count: int, rule: str | None, depth: int) -> list[Field]:
        return [self.field(name, rule, depth) for name in self.random.sample(_FIELDS, count)]

    def object_of(self, fields: list[Field]) -> dict:
        members = [member for field in fields for member in field.sample().items()]
        self.random.shuffle(members)
        return dict(members)

    def rule(self, attributes: list[str], attribute: str = "rename_all", probability: float = 0.3) -> str | None:
        if not self.chance(probability):
            return None
        rule = self.random.choice(_RULES)
        attributes.append(f'{attribute}(deserialize = "{rule}")' if self.chance(0.1) else f'{attribute} = "{rule}"')
        return rule

    def struct(self, depth: int, name: str | None = None) -> Model:
        self.derives += 1
        count = self.random.randint(2, 4) if name else self.random.randint(1, 2)
        name, attributes = name or self.fresh("Section"), []
        fields = self.fields(count, self.rule(attributes), depth)
        has_default = all(field.model.has_default for field in fields)
        if self.chance(0.15):
            attributes.append("deny_unknown_fields")
        if self.chance(0.06):
            attributes.append(self.random.choice(['rename = "Other"', 'expecting = "a config"', 'tag = "type"']))
        fills_gaps = has_default and self.chance(0.2)
        if fills_gaps:
            attributes.append("default")
        writes_default = has_default and self.chance(0.4)
        body = "\n".join(field.declaration for field in fields)
        self.declare(attributes, f"struct {name} {{\n{body}\n}}", has_default and not writes_default)
        if writes_default:
            values = ", ".join(f"{field.name}: {field.model.literal or 'Default::default()'}" for field in fields)
            self.items.append(f"impl Default for {name} {{\nfn default() -> Self {{ Self {{ {values} }} }}\n}}")
        return Model(
            name,
            lambda: self.object_of([field for field in fields if not fills_gaps or self.chance(0.6)]),
            lambda place: "\n".join(field.model.show(f"{place}.{field.name}") for field in fields),
            has_default,
            is_object=True,
        )

    def payload(self, tagging: str, rule: str | None, depth: int) -> Model | None:
        """What follows a variant's name. Its `show` makes the rest of a match arm."""
        kind = self.random.choice(["unit", "unit", "newtype", "struct", "tuple"])
        if kind == "unit" or (kind == "tuple" and tagging == "internal"):
            return None
        if kind == "struct":
            fields = self.fields(self.random.randint(1, 2), rule, depth)
            body = "\n".join(field.declaration for field in fields)
            pattern = f" {{ {', '.join(field.name for field in fields)} }}"
            reads = "\n".join(field.model.show(f"(*{field.name})") for field in fields)
            return Model(f" {{\n{body}\n}}", lambda: self.object_of(fields), lambda _: f"{pattern} => {{\n{reads}\n}}")
        if kind == "tuple":
            first, second = self.scalar(), self.scalar()
            arm = f"(a, b) => {{\n{first.show('(*a)')}\n{second.show('(*b)')}\n}}"
            return Model(f"({first.rust}, {second.rust})", lambda: [first.sample(), second.sample()], lambda _: arm)
        inner = self.struct(0) if tagging == "internal" else self.model(depth)
        return Model(f"({inner.rust})", inner.sample, lambda _: f"(a) => {{\n{inner.show('(*a)')}\n}}")

    def enum(self, depth: int) -> Model:
        self.derives += 1
        name = self.fresh("Kind")
        tagging = self.random.choice(["external", "external", "internal", "adjacent", "untagged"])
        attributes = list(_TAGGINGS[tagging])
        rule = self.rule(attributes, probability=0.5)
        field_rule = self.rule(attributes, "rename_all_fields", 0.08)
        if self.chance(0.1):
            attributes.append("deny_unknown_fields")
        names = self.random.sample(_VARIANTS, self.random.randint(2, 3))
        declarations, arms, samples, has_default = [], [], [], False
        for variant in names:
            own: list[str] = []
            own_tagging, tags = tagging, [_renamed(variant, rule)]
            payload = self.payload(tagging, self.rule(own, probability=0.08) or field_rule, depth)
            if self.chance(0.15):
                tags = [self.fresh("v")]
                own.append(f'rename = "{tags[0]}"')
            if self.chance(0.15):
                tags.append(self.fresh("old"))
                own.append(f'alias = "{tags[-1]}"')
            may_catch_the_rest = variant == names[-1] and tagging != "untagged"
            if may_catch_the_rest and payload is None and self.chance(0.3):
                own.append("other")
                tags.append("unheard_of")
            elif may_catch_the_rest and self.chance(0.15):
                own.append("untagged")
                own_tagging = "untagged"
            elif variant != names[0] and self.chance(0.04):
                own.append("skip_deserializing")
            is_default = payload is None and not has_default
            has_default |= is_default
            mark = "#[default]\n" if is_default else ""
            declarations.append(f"{mark}{_attribute(own)}{variant}{payload.rust if payload else ''},")
            arms.append(f"{name}::{variant}{payload.show('') if payload else f' => {{ {self.marker()} }}'}")
            samples.append(functools.partial(self.tagged, own_tagging, tags, payload))
        self.declare(attributes, "\n".join([f"enum {name} {{", *declarations, "}"]), has_default)
        return Model(
            name,
            lambda: self.random.choice(samples)(),
            lambda place: "\n".join([f"match &{place} {{", *arms, "}"]),
            has_default,
        )

    def tagged(self, tagging: str, tags: list[str], payload: Model | None) -> object:
        tag, content = self.random.choice(tags), payload and payload.sample()
        match tagging:
            case "external":
                return {tag: content} if payload or self.chance(0.1) else tag
            case "internal":
                return {**(content or {}), "type": tag}
            case "adjacent":
                return {"t": tag, "c": content} if payload else {"t": tag}
        return content
