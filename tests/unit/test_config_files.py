"""A bound config reaches the loader wherever the program puts it, and nothing is guessed."""

import pytest

from crate_fixture import BINDING

SIZES = "#[derive(serde::Deserialize)] pub struct Sizes { width: usize }\n"
DEPTHS = "#[derive(serde::Deserialize)] pub struct Depths { depth: usize }\n"
PARSE = "serde_json::from_str(text).map_err(candle_core::Error::wrap)?"


def loader(parameters, shape, before=""):
    return f'pub fn load({parameters}, vb: VarBuilder) -> Result<Tensor> {{ {before} vb.get({shape}, "w") }}\n'


def shape(demo, *flags):
    """With None for a size that is not known."""
    [tensor] = demo.tensors(*flags)
    return [size if isinstance(size, int) else None for size in tensor["shape"]]


@pytest.fixture
def bound(crate):
    def make(source, files):
        listed = ", ".join(f'"{name}"' for name in files)
        contents = "".join(f"//- {name}\n{text}\n" for name, text in files.items())
        return crate(f"{source}\n{contents}", settings=f"{BINDING.format(entry='load')}config = [{listed}]\n")

    return make


def test_config_in_a_context_struct(crate):
    context = "pub struct Context { name: String, sizes: Option<Sizes> }\n"
    source = SIZES + context + loader("context: &Context", "context.sizes.as_ref().unwrap().width")
    assert shape(crate(source, config={"width": 3})) == [3]


def test_two_parameters_take_different_members_of_one_file(crate):
    source = SIZES + DEPTHS + loader("a: &Sizes, b: &Depths", "(a.width, b.depth)")
    assert shape(crate(source, config={"width": 3, "depth": 2})) == [3, 2]


def test_two_parameters_that_want_the_same_members_stay_unknown(crate):
    source = SIZES + loader("a: &Sizes, b: &Sizes", "(a.width, b.width)")
    assert shape(crate(source, config={"width": 3})) == [None, None]


@pytest.mark.parametrize(
    ("config", "expected"), [({"width": 3}, 3), ({"depth": 2}, 20), ({"width": 3, "depth": 2}, None)]
)
def test_the_one_conversion_that_fits_is_taken(crate, config, expected):
    conversions = f"""
pub struct Plan {{ n: usize }}
mod a {{ {SIZES} impl From<Sizes> for crate::Plan {{ fn from(s: Sizes) -> Self {{ Self {{ n: s.width }} }} }} }}
mod b {{ {DEPTHS} fn plan(d: &Depths) -> crate::Plan {{ crate::Plan {{ n: d.depth * 10 }} }} }}
"""
    assert shape(crate(conversions + loader("plan: &Plan", "plan.n"), config=config)) == [expected]


@pytest.mark.parametrize(
    ("other", "expected"),
    [("", 4), (f"fn run(text: &str) -> Result<()> {{ let raw: Sizes = {PARSE}; Ok(()) }}", None)],
)
def test_change_after_parsing_counts_unless_the_program_also_parses_without_it(crate, other, expected):
    parser = f"fn sizes(text: &str) -> Result<Sizes> {{ let mut s: Sizes = {PARSE}; s.width += 1; Ok(s) }}\n"
    source = SIZES + parser + other + loader("sizes: &Sizes", "sizes.width")
    assert shape(crate(source, config={"width": 3})) == [expected]


HELPER = f"""
fn json<T: serde::de::DeserializeOwned>(path: impl AsRef<std::path::Path>) -> Result<T> {{
    let text = &std::fs::read_to_string(path)?;
    Ok({PARSE})
}}
"""


def test_generic_helper_reads_each_file_by_its_path(bound):
    parses = 'let a: Sizes = json(dir.join("text/config.json"))?; let b = json::<Sizes>(dir.join("vae/config.json"))?;'
    source = SIZES + HELPER + loader("dir: &std::path::Path", "(a.width, b.width)", parses)
    assert shape(bound(source, {"text/config.json": '{"width": 3}', "vae/config.json": '{"width": 5}'})) == [3, 5]


@pytest.mark.parametrize(("typed", "expected"), [("text", 2), ("other", None)])
def test_json_value_is_the_config_if_its_text_is(crate, typed, expected):
    parses = f"let raw: serde_json::Value = {PARSE}; let sizes: Sizes = {PARSE.replace('text', typed)};"
    source = SIZES + loader("text: &str, other: &str", '(sizes.width, raw["depth"].as_u64().unwrap() as usize)', parses)
    assert shape(crate(source, config={"width": 3, "depth": 2})) == [3, expected]


def test_parse_of_a_text_that_is_not_known_may_fail(crate):
    arms = 'if serde_json::from_str::<Sizes>(text).is_ok() { vb.get(1, "new") } else { vb.get(1, "old") }'
    source = f"{SIZES}pub fn load(text: &str, vb: VarBuilder) -> Result<Tensor> {{ {arms} }}"
    assert crate(source).keys() == ["new", "old"]


def test_json_value_that_is_the_only_parse(crate):
    source = loader("text: &str", 'raw["n"].as_u64().unwrap() as usize', f"let raw: serde_json::Value = {PARSE};")
    assert shape(crate(source, config={"n": 3})) == [3]


@pytest.mark.parametrize(("name", "expected"), [("config", 3), ("tokenizer", None)])
def test_json_value_as_a_parameter(crate, name, expected):
    source = loader(f"{name}: &serde_json::Value", f'{name}["n"].as_u64().unwrap() as usize')
    assert shape(crate(source, config={"n": 3})) == [expected]


def test_each_file_goes_to_the_parameter_that_it_fits(bound):
    source = SIZES + DEPTHS + loader("a: &Sizes, b: &Depths", "(a.width, b.depth)")
    assert shape(bound(source, {"one.toml": "depth = 2", "two.yaml": "width: 3"})) == [3, 2]


@pytest.mark.parametrize(("names", "expected"), [(("text", "vision"), [3, 5]), (("one", "two"), [None, None])])
def test_files_that_fit_alike_are_told_apart_by_name(bound, names, expected):
    source = SIZES + loader("text_cfg: &Sizes, vision_cfg: &Sizes", "(text_cfg.width, vision_cfg.width)")
    assert shape(bound(source, {f"{names[0]}.json": '{"width": 3}', f"{names[1]}.json": '{"width": 5}'})) == expected


def test_file_that_nothing_takes_is_reported(bound):
    demo = bound(SIZES + loader("a: &Sizes", "a.width"), {"one.json": '{"width": 3}', "two.json": "{}"})
    assert [one["message"].partition(":")[0] for one in demo.findings()] == ["two.json is not used"]


def test_flag_may_be_repeated(crate):
    files = '//- one.json\n{"width": 3}\n//- two.json\n{"depth": 2}'
    demo = crate(SIZES + DEPTHS + loader("a: &Sizes, b: &Depths", "(a.width, b.depth)") + files)
    assert shape(demo, "--config", demo.folder / "one.json", "--config", demo.folder / "two.json") == [3, 2]


@pytest.mark.parametrize(
    ("parser", "name", "text", "expected"),
    [
        ("serde_yaml", "a.yaml", "base: &n 0x10\nwidth: *n", 16),
        ("serde_yml", "a.yml", "width: 3", 3),
        ("serde_norway", "a.yaml", "{width: 3}", 3),
        ("toml", "a.toml", "width = 3\nmade = 2024-01-01", 3),
        ("serde_json", "a.toml", "width = 3", None),
    ],
)
def test_parser_reads_the_file_of_its_format(bound, parser, name, text, expected):
    parse = f"let sizes: Sizes = {PARSE.replace('serde_json', parser)};"
    assert shape(bound(SIZES + loader("text: &str", "sizes.width", parse), {name: text})) == [expected]


@pytest.mark.parametrize(("written", "key"), [("no", "no"), ("007", "007"), ("'1.5'", "1.5"), ("1.50", "{cfg.name}")])
def test_yaml_text(bound, written, key):
    source = "#[derive(serde::Deserialize)] pub struct Named { name: String }\n"
    source += "pub fn load(cfg: &Named, vb: VarBuilder) -> Result<Tensor> { vb.get(1, &cfg.name) }"
    demo = bound(source, {"a.yaml": f"name: {written}"})
    assert demo.keys() == [key]
    assert demo.run("check").status == 0


_DOUBLING = "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.toml", "width =", "as TOML: Invalid value"),
        ("a.yaml", "width: [1", "as YAML: while parsing a flow sequence"),
        ("a.yaml", "a: 1\n---\nb: 2", "expected a single document"),
        ("a.yaml", "width: !Wide 3", "line 1 has the tag `!Wide`"),
        ("a.yaml", "a: &a [*a]", "holds an alias of itself"),
        ("a.yaml", "[1]: 2", "has a list or a map as a key"),
        ("a.yaml", "a: \x01", "unacceptable character"),
        pytest.param("a.yaml", _DOUBLING, "its aliases expand to more than 250,000 values", id="aliases"),
        pytest.param("a.yaml", "#" * 250_001, "it is larger than 250 kB", id="large"),
    ],
)
def test_file_that_cannot_be_read_is_a_mistake(bound, name, text, reason):
    ran = bound(SIZES + loader("a: &Sizes", "a.width"), {name: text}).run("check")
    assert ran.status == 2
    assert reason in ran.out + ran.err
