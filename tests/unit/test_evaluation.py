"""What stays symbolic, and what a config makes of it. tests/proof holds the evaluator against real runs."""

import pytest


def rows(demo, *flags):
    return [(tensor["key"], tensor["shape"], tensor["when"]) for tensor in demo.tensors(*flags)]


def test_family_has_a_named_hole_a_symbolic_shape_and_a_condition(crate):
    demo = crate("""
        struct Config { depth: usize, width: usize, bias: bool }
        fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {
            for layer in 0..cfg.depth {
                linear_b(cfg.width, 3 * cfg.width, cfg.bias, vb.pp(format!("h.{layer}")))?;
            }
            Ok(())
        }
    """)
    assert rows(demo) == [
        ("h.{layer}.weight", ["3 * cfg.width", "cfg.width"], None),
        ("h.{layer}.bias", ["3 * cfg.width"], "cfg.bias"),
    ]
    assert rows(demo, "--set=cfg.depth=1", "--set=cfg.width=2", "--set=cfg.bias=false", "--prefix=p") == [
        ("p.h.0.weight", [6, 2], None)
    ]


@pytest.mark.parametrize(
    ("field", "config"),
    [
        ("size: usize", {"size": 7}),
        ('#[serde(rename = "n")] size: usize', {"n": 7, "size": 1}),
        ('#[serde(alias = "n")] size: usize', {"n": 7}),
        ('#[serde(default = "seven")] size: usize', {}),
        ('#[serde(default = "made")] size: usize', {}),
        ('#[serde(deserialize_with = "plus_one")] size: usize', {"size": 6}),
    ],
)
def test_config_is_read_as_serde_would(crate, field, config):
    source = f"""
        macro_rules! constant {{ ($name:ident, $value:expr) => {{ fn $name() -> usize {{ $value }} }}; }}
        constant!(made, 3 + 4);
        fn seven() -> usize {{ 7 }}
        fn plus_one<'de, D: serde::Deserializer<'de>>(d: D) -> std::result::Result<usize, D::Error> {{
            let checked: u8 = other::check().map_err(serde::de::Error::custom)?;
            Ok(usize::deserialize(d)? + 1)
        }}
        #[derive(serde::Deserialize)] struct Config {{ {field} }}
        fn load(cfg: Config, vb: VarBuilder) -> Result<Tensor> {{ vb.get(cfg.size, "x") }}
    """
    assert rows(crate(source, config=config)) == [("x", [7], None)]


def test_flattened_and_tagged_parts_of_a_config(crate):
    source = """
        #[derive(serde::Deserialize)] #[serde(tag = "type", rename_all = "snake_case")]
        enum Norm { LayerNorm, GroupNorm { groups: usize } }
        #[derive(serde::Deserialize)] #[serde(rename_all = "camelCase")] struct Sizes { hidden_size: usize }
        #[derive(serde::Deserialize)] struct Config { #[serde(flatten)] sizes: Sizes, norm: Norm, extra: Option<usize> }
        fn load(cfg: Config, vb: VarBuilder) -> Result<Tensor> {
            let groups = match cfg.norm { Norm::LayerNorm => 1, Norm::GroupNorm { groups } => groups };
            vb.get(cfg.sizes.hidden_size / groups + cfg.extra.unwrap_or(10), "x")
        }
    """
    assert rows(crate(source, config={"hiddenSize": 7, "norm": {"type": "group_norm", "groups": 2}})) == [
        ("x", [13], None)
    ]


def test_prefix_that_every_implementation_keeps_is_kept(crate):
    source = """
        pub trait Mapper { fn place<'a>(&self, vb: VarBuilder<'a>) -> VarBuilder<'a>; }
        struct Same; struct Moved(Device);
        impl Mapper for Same { fn place<'a>(&self, vb: VarBuilder<'a>) -> VarBuilder<'a> { vb } }
        impl Mapper for Moved { fn place<'a>(&self, vb: VarBuilder<'a>) -> VarBuilder<'a> { vb.set_device(self.0) } }
        fn load(mapper: &dyn Mapper, vb: VarBuilder) -> Result<Tensor> { mapper.place(vb.pp("a")).get(1, "x") }
    """
    assert crate(source).keys("--entry", "load") == ["a.x"]


def test_long_table_beside_a_load_does_not_lose_it(crate):
    source = """
        fn load(vb: VarBuilder) -> Result<Tensor> {
            let mask: Vec<_> = (0..448).flat_map(|i| (0..448).map(move |j| if j > i { 1 } else { 0 })).collect();
            vb.get(1, "x")
        }
    """
    assert rows(crate(source)) == [("x", [1], None)]


def test_long_loop_that_decides_a_shape_is_run_for_a_named_entry(crate):
    source = """
        fn load(vb: VarBuilder) -> Result<Tensor> {
            let mut offsets = std::collections::HashMap::new();
            for a in 0..60i64 {
                for b in 0..60i64 {
                    offsets.entry(((a - b).abs(), a % 2)).or_insert(0);
                }
            }
            vb.get(offsets.len(), "x")
        }
    """
    assert rows(crate(source), "--entry", "load") == [("x", [120], None)]


def test_empty_segment_stays_and_a_renamer_doubles_the_prefix(crate):
    source = (
        'fn load(vb: VarBuilder) { vb.pp("a").pp("").get(1, "w"); vb.pp("b").rename_f(|n| n.to_string()).get(1, "w"); }'
    )
    assert crate(source).keys() == ["a..w", "b.b.w"]


def test_range_is_seen_through_a_progress_bar(crate):
    source = """
        struct Shown<T>(T);
        impl<T: Iterator> IntoIterator for Shown<T> {
            fn into_iter(self) -> Self::IntoIter {
                let bar = indicatif::ProgressBar::new(self.0.len() as u64).with_message("Loading the layers");
                self.0.progress_with(bar)
            }
        }
        fn load(vb: VarBuilder) { for n in Shown(0..2) { vb.get(1, &format!("h.{n}")); } }
    """
    assert crate(source).keys() == ["h.0", "h.1"]


def test_value_of_a_break_may_stand_in_parentheses(crate):
    source = "fn load(vb: VarBuilder) -> Result<Tensor> { let n = 'size: { break 'size (1 + 2); 9 }; vb.get(n, \"x\") }"
    assert rows(crate(source)) == [("x", [3], None)]
