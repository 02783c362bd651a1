"""A config is read as serde reads it. What is not modelled is unknown, and never a refusal."""

import pytest

from crate_fixture import BINDING, PRELUDE

IMPORTS = "use serde::{Deserialize, Deserializer};\nuse serde_json::Value;\nuse std::collections::*;\n"
UNKNOWN = "unknown"


@pytest.fixture
def read(crate):
    """What an expression over `cfg` prints as, or else why the document is refused."""

    def run(types, document, shown):
        declared = types.replace("@", "#[derive(Deserialize)] ")
        load = f'fn load(cfg: Config, vb: VarBuilder) -> Result<Tensor> {{ vb.get(1, &format!("={{}}", {shown})) }}'
        settings = BINDING.format(entry="load") + 'config = "config.json"\n'
        demo = crate(f"{declared}\n{load}\n//- config.json\n{document}", settings=settings, prelude=PRELUDE + IMPORTS)
        if errors := [one["message"] for one in demo.findings() if one["severity"] == "error"]:
            return errors[0].partition(": ")[2]
        keys = demo.keys()
        return keys[0][1:] if len(keys) == 1 and "{" not in keys[0] else UNKNOWN

    return run


@pytest.mark.parametrize(
    ("fields", "document", "shown", "expected"),
    [
        ("n: u8", '{"n": 256}', "cfg.n", "`n` is 256, but must be a `u8`"),
        ("n: u8", '{"n": 1, "n": 2}', "cfg.n", "the file has the field `n` twice"),
        ("n: u8", '{"n": 1, "other": 1, "other": 2}', "cfg.n", "1"),
        ("n: u8", "[7]", "cfg.n", "7"),
        ("n: u8", '{"n": 200}', "cfg.n.wrapping_add(100)", "44"),
        ("n: f32", '{"n": 16777217}', "cfg.n", "16777216"),
        ("n: char", '{"n": "ab"}', "cfg.n", '`n` is "ab", but must be a `char`'),
        ("n: HashMap<u8, u8>", '{"n": {"3": 1, "3": 2}}', "cfg.n[&3]", "2"),
        ("n: BTreeMap<u8, u8>", '{"n": {"10": 1, "9": 2}}', "cfg.n.keys().next().unwrap()", "9"),
        ("n: BTreeSet<u8>", '{"n": [5, 2, 5]}', "cfg.n.len()", "2"),
        ("#[serde(skip)] n: u8", '{"n": 4}', "cfg.n", "0"),
        ('#[serde(default = "number::<6>")] n: usize', "{}", "cfg.n", "6"),
        ('#[serde(deserialize_with = "or_default")] n: u8', '{"n": null}', "cfg.n", "0"),
        ('#[serde(deserialize_with = "or_default")] n: u8', "{}", "cfg.n", "the file has no field `n`"),
        ('#[serde(with = "elsewhere::text")] n: u8', '{"n": "4"}', "cfg.n", UNKNOWN),
        ('#[serde_as(as = "DisplayFromStr")] n: u8', '{"n": "4"}', "cfg.n", UNKNOWN),
        ("#[serde_inline_default(4)] n: u8", "{}", "cfg.n", UNKNOWN),
        ("#[cfg_attr(from_a_script, serde(default))] n: u8", "{}", "cfg.n", UNKNOWN),
        ("#[serde(of_a_later_version)] m: u8, n: u8", '{"n": 3}', "cfg.n", "3"),
        ("m: elsewhere::Optional, n: u8", '{"n": 3}', "cfg.n", "3"),
    ],
)
def test_fields(read, fields, document, shown, expected):
    helpers = """
        fn number<const N: usize>() -> usize { N }
        fn or_default<'de, D, T>(d: D) -> std::result::Result<T, D::Error>
        where D: Deserializer<'de>, T: Default + Deserialize<'de> {
            Ok(Option::<T>::deserialize(d)?.unwrap_or_default())
        }
    """
    assert read(f"{helpers} @struct Config {{ {fields} }}", document, shown) == expected


@pytest.mark.parametrize(
    "attributes",
    ['@#[serde(remote = "Other")]', "#[fills_in_defaults] @", "@#[cfg_attr(from_a_script, serde(default))]"],
)
def test_type_with_an_attribute_that_is_not_modelled_is_unknown(read, attributes):
    assert read(f"{attributes} struct Config {{ n: u8, m: u8 }}", '{"n": 3}', "cfg.n") == UNKNOWN


def test_skipped_field_is_unknown_to_a_struct_that_denies_such(read):
    types = "@#[serde(deny_unknown_fields)] struct Config { #[serde(skip)] n: u8 }"
    assert read(types, '{"n": 4}', "cfg.n") == "`Config` denies the unknown field `n`"


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    [
        ("@#[serde(transparent)] struct Rank(Option<u8>);", "true"),
        ("@struct Rank(Option<u8>);", "the file has no field `rank`"),
        (
            """@#[serde(from = "Option<u8>")] struct Rank(Option<u8>);
            impl From<Option<u8>> for Rank { fn from(rank: Option<u8>) -> Self { Self(rank) } }""",
            "true",
        ),
    ],
)
def test_field_may_be_absent_if_its_type_asks_for_an_option(read, wrapper, expected):
    assert read(f"{wrapper} @struct Config {{ rank: Rank }}", "{}", "cfg.rank.0.is_none()") == expected


def test_newtype_is_read_by_the_attributes_of_its_field(read):
    types = """
        fn doubled<'de, D: Deserializer<'de>>(d: D) -> std::result::Result<u8, D::Error> { Ok(u8::deserialize(d)? * 2) }
        @struct Width(#[serde(deserialize_with = "doubled")] u8);
        @struct Config { n: Width }
    """
    assert read(types, '{"n": 4}', "cfg.n.0") == "8"


@pytest.mark.parametrize(
    ("fields", "shown", "expected"),
    [
        ("#[serde(flatten)] a: Base, #[serde(flatten)] b: HashMap<String, u8>", "cfg.b.len()", "2"),
        ("#[serde(flatten)] b: HashMap<String, u8>, #[serde(flatten)] a: Base", "cfg.b.len()", "3"),
        ("#[serde(flatten)] a: Base, #[serde(flatten)] b: Base", "cfg.a.n", "the file has no field `n`"),
        ("n: u8, #[serde(flatten)] a: Option<Base>", "cfg.a.is_some()", "false"),
        ("#[serde(flatten)] a: Kind", "matches!(cfg.a, Kind::Wide(2))", "true"),
        ("#[serde(flatten)] a: elsewhere::Base, #[serde(flatten)] b: HashMap<String, u8>", "cfg.b.len()", UNKNOWN),
    ],
)
def test_flattened_fields_share_the_leftover_members(read, fields, shown, expected):
    types = f"@struct Base {{ n: u8 }} @enum Kind {{ Deep(u8), Wide(u8) }} @struct Config {{ {fields} }}"
    assert read(types, '{"n": 1, "Wide": 2, "x": 3}', shown) == expected


@pytest.mark.parametrize(
    ("attributes", "variants", "kind", "expected"),
    [
        ("", "A, B(u8)", '{"A": null}', "true"),
        ("", "A(u8), B", '"A"', '`kind` is "A", but must be an object with the key `A`'),
        ('tag = "t"', "A { n: u8 }, B", '{"n": 1, "t": "A"}', "true"),
        ('tag = "t"', "A, B", "{}", "`kind` has no field `t`"),
        ('tag = "t", content = "c"', "A(Option<u8>), B", '{"t": "A"}', "true"),
        ("untagged", "A { n: u8 }, B { n: u8, m: u8 }", '{"n": 1, "m": 2}', "true"),
        ("untagged, deny_unknown_fields", "A { n: u8 }, B { n: u8, m: u8 }", '{"n": 1, "m": 2}', "false"),
        ("untagged", "A(HashMap<u8, u8>), B(Value)", '{"1": 1}', "false"),
        ("untagged", "A {}, B", "null", "false"),
        ("untagged", "A(elsewhere::Id), B(u8)", "1", UNKNOWN),
    ],
)
def test_enums(read, attributes, variants, kind, expected):
    types = f"@#[serde({attributes})] enum Kind {{ {variants} }} @struct Config {{ kind: Kind }}"
    assert read(types, f'{{"kind": {kind}}}', "matches!(cfg.kind, Kind::A { .. })") == expected


def test_map_may_have_variants_for_keys(read):
    types = "#[derive(Deserialize, PartialEq, Eq, Hash)] enum Side { L, R } @struct Config { n: HashMap<Side, u8> }"
    assert read(types, '{"n": {"L": 1, "R": 2}}', "cfg.n[&Side::R]") == "2"


def test_long_map_keeps_its_length(read):
    labels = ", ".join(f'"{number}": "label"' for number in range(1000))
    assert (
        read("@struct Config { labels: HashMap<u32, String> }", f'{{"labels": {{{labels}}}}}', "cfg.labels.len()")
        == "1000"
    )


@pytest.mark.parametrize(
    ("value", "shown", "expected"),
    [
        ("2", "cfg.v.is_f64()", "false"),
        ("2", "cfg.v.as_f64().unwrap()", "2"),
        ("18446744073709551616", "cfg.v.is_f64()", "true"),
        ("9223372036854775808", "cfg.v.as_i64().is_some()", "false"),
        ('"x"', 'cfg.v == "x"', "true"),
        ('{"a/b": [1, 5]}', 'cfg.v.pointer("/a~1b/1").unwrap().as_u64().unwrap()', "5"),
        ("[1, 5]", 'cfg.v.pointer("/01").is_some()', "false"),
        ('{"z": 1, "a": 2}', "cfg.v.as_object().unwrap().keys().next().unwrap()", "a"),
        ("300", "serde_json::from_value::<u8>(cfg.v).unwrap_or(9)", "9"),
    ],
)
def test_json_values(read, value, shown, expected):
    assert read("@struct Config { v: Value }", f'{{"v": {value}}}', shown) == expected


@pytest.mark.parametrize(
    ("field", "members", "verdict"),
    [
        ("extra: other::Kind", {"extra": 1}, "unverified"),
        ("extra: other::Kind", {}, "unverified"),
        ("extra: Option<other::Kind>", {"extra": 1}, "unverified"),
        ("extra: Option<other::Kind>", {"extra": None}, "loads"),
        ("extra: Option<other::Kind>", {}, "loads"),
        ("extra: Vec<other::Kind>", {"extra": []}, "loads"),
        ("#[serde(default)] extra: other::Kind", {}, "loads"),
        ('#[serde(deserialize_with = "other::read")] extra: u8', {"extra": 1}, "unverified"),
        ('#[serde_as(as = "DisplayFromStr")] extra: u8', {"extra": "x"}, "unverified"),
        ('#[serde_as(as = "DisplayFromStr")] extra: u8', {}, "unverified"),
        ('#[serde_as(as = "DisplayFromStr")] #[serde(default)] extra: u8', {}, "loads"),
        ('#[serde_as(as = "Option<DisplayFromStr>")] extra: Option<u8>', {}, "loads"),
        ("#[serde_inline_default(3)] extra: u8", {}, "loads"),
        ("#[serde_inline_default(3)] extra: u8", {"extra": 4}, "loads"),
        ("#[serde_inline_default(3)] extra: u8", {"extra": "x"}, "fails"),
    ],
)
def test_field_that_no_key_uses_is_a_gap_only_if_it_may_be_refused(crate, field, members, verdict):
    source = f"""#[derive(Deserialize)] struct Config {{ size: usize, {field} }}
    fn load(cfg: Config, vb: VarBuilder) -> Result<Tensor> {{ vb.get(cfg.size, "w") }}"""
    demo = crate(source, checkpoint={"w": [2]}, config={"size": 2, **members}, prelude=PRELUDE + IMPORTS)
    assert demo.verdicts()[1] == verdict
    assert (verdict == "loads") != any("`extra`" in finding["message"] for finding in demo.findings())


@pytest.mark.parametrize(("name", "verdict"), [("relu", "loads"), ("no such", "unverified")])
def test_name_that_serde_plain_reads(crate, name, verdict):
    source = """#[derive(Deserialize)] struct Config { #[serde(deserialize_with = "plain")] act: Act }
    struct Act(candle_nn::Activation);
    fn plain<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Act, D::Error> {
        let inner = serde_plain::from_str(&String::deserialize(from)?).map_err(serde::de::Error::custom)?;
        Ok(Act(inner))
    }
    fn load(cfg: Config, vb: VarBuilder) -> Result<Tensor> { vb.get(1, "w") }"""
    assert (
        crate(source, checkpoint={"w": [1]}, config={"act": name}, prelude=PRELUDE + IMPORTS).verdicts()[1] == verdict
    )
