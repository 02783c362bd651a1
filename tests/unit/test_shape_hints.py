import re

from candle_ls.analysis.session import Session
from candle_ls.ide.hints import HintSettings, hints_in

ONLY_SHAPES = HintSettings(loads=False, builders=False)
ATTENTION = """
    #[derive(serde::Deserialize)]
    pub struct Config { hidden: usize, heads: usize, layers: usize }
    struct Attention { qkv: Linear, heads: usize, head_dim: usize, cache: Option<Tensor> }
    impl Attention {
        fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
            let qkv = linear(cfg.hidden, cfg.hidden, vb.pp("qkv"))?;
            Ok(Self { qkv, heads: cfg.heads, head_dim: cfg.hidden / cfg.heads, cache: None })
        }
        fn forward(&mut self, xs: &Tensor) -> Result<Tensor> {
            let (b, seq, _) = xs.dims3()?;
            let q = self.qkv.forward(xs)?;
            let q = q
                .reshape((b, seq, self.heads, self.head_dim))?
                .transpose(1, 2)?;
            let k = match &self.cache {
                Some(old) => Tensor::cat(&[old, &q], 2)?,
                None => q.clone(),
            };
            self.cache = Some(k.clone());
            let scores = q.contiguous()?.matmul(&k.contiguous()?.t()?)?.to_dtype(DType::F32)?; // why not
            let mixed = scores.to_dtype(q.dtype())?.matmul(&k.contiguous()?)?;
            mixed.transpose(1, 2)?.reshape((b, seq, self.heads * self.head_dim))
        }
    }
    pub struct Model { words: Embedding, layers: Vec<Attention> }
    impl Model {
        pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
            let layers = (0..cfg.layers).map(|i| Attention::load(cfg, vb.pp(i))).collect::<Result<_>>()?;
            Ok(Self { words: embedding(100, cfg.hidden, vb.pp("words"))?, layers })
        }
        pub fn forward(&mut self, ids: &Tensor) -> Result<Tensor> {
            let mut xs = ids.apply(&self.words)?;
            for layer in self.layers.iter_mut() {
                xs = layer.forward(&xs)?;
            }
            Ok(xs)
        }
    }
"""


def shown(demo, session=None):
    """The end of each line that has a hint, with the hint."""
    workspace, module = (session or demo.session).locate(demo.main)
    text = module.file.text
    hints = hints_in(workspace, module, range(len(text)), ONLY_SHAPES)
    return [(re.split(r"\s", text[: hint.offset].decode())[-1][-24:], hint.label) for hint in hints]


def test_sizes_have_the_codes_names_and_a_cache_has_a_past(crate):
    assert shown(crate(ATTENTION)) == [
        ("self.qkv.forward(xs)?;", "[b, seq, hidden]"),
        ("self.head_dim))?", "[b, seq, heads, head_dim]"),
        ("2)?;", "[b, heads, seq, head_dim]"),
        ("2)?,", "[b, heads, past + seq, head_dim]"),
        ("};", "[b, heads, past + seq, head_dim]"),
        ("?.to_dtype(DType::F32)?;", "[b, heads, seq, past + seq] f32"),
        ("tmul(&k.contiguous()?)?;", "[b, heads, seq, head_dim]"),
        ("self.head_dim))", "[b, seq, hidden]"),
        ("ids.apply(&self.words)?;", "[b, seq, hidden]"),
        ("layer.forward(&xs)?;", "[b, seq, hidden]"),
    ]


def test_bound_config_gives_numbers(crate):
    demo = crate(ATTENTION, config={"hidden": 768, "heads": 12, "layers": 32}, entry="Model::load")
    assert [label for _, label in shown(demo)][:3] == ["[b, seq, 768]", "[b, seq, 12, 64]", "[b, 12, seq, 64]"]


def test_setting_turns_them_off(crate):
    assert crate(ATTENTION).hints(HintSettings(loads=False, builders=False, shapes=False)) == []


def test_helper_shows_what_its_calls_share_and_hover_lists_them(crate):
    source = """
        fn double(x: &Tensor) -> Result<Tensor> {
            let $0y = x.affine(2., 0.)?;
            Ok(y)
        }
        fn run(vb: VarBuilder) -> Result<()> {
            for width in WIDTHS { double(&vb.get((2, width), "w")?)?; }
            Ok(())
        }
    """
    assert shown(crate(source.replace("WIDTHS", "[3, 4]")))[0][1] == "[2, 3|4]"
    demo = crate(source.replace("WIDTHS", "[3, 4, 5]"))
    assert shown(demo)[0][1] == "[2, ?]"
    assert "- `[2, 3]`, contiguous\n- `[2, 4]`, contiguous\n- `[2, 5]`, contiguous" in demo.hover()


def test_function_that_no_model_calls_stands_on_its_own(crate):
    demo = crate("""
        fn split(x: &Tensor, parts: usize) -> Result<Tensor> {
            let (rows, width) = x.dims2()?;
            x.reshape((rows, parts, width / parts))?.transpose(0, 1)
        }
        fn any_rank(x: &Tensor) -> Result<Tensor> {
            x.relu()?.sqr()
        }
    """)
    assert shown(demo) == [("1)", "[parts, rows, width / parts]")]


def test_hover_gives_the_layout_and_the_line_of_each_size(crate):
    demo = crate(ATTENTION.replace(".transpose(1, 2)?;", ".trans$0pose(1, 2)?;"))
    assert demo.hover().split("\n") == [
        "**Tensor** `[b, heads, seq, head_dim]`",
        "",
        "| Axis | Size | Comes from |",
        "| :- | :- | :- |",
        "| 0 | `b` | line 33: `ids` |",
        "| 1 | `heads` | line 15: `reshape((b, seq, self.heads, self.head_dim))` |",
        "| 2 | `seq` | line 33: `ids` |",
        "| 3 | `head_dim` | line 15: `reshape((b, seq, self.heads, self.head_dim))` |",
    ]


def test_half_typed_line_keeps_the_shapes_above_it(crate):
    demo = crate(ATTENTION.replace("let mixed =", "$0\n            let mixed ="))
    whole, line = demo.main.read_bytes(), b"let probs = ops::softmax(&scores.affine(2., 0.)?, 3)?;"
    above = shown(demo)[:6]
    for length in range(len(line) + 1):
        demo.session.set_text(demo.main, whole[: demo.cursor] + line[:length] + whole[demo.cursor :])
        assert shown(demo)[:6] == above, line[:length]


def test_shapes_after_edits_equal_those_of_a_new_session(crate):
    demo = crate(ATTENTION)
    text = demo.main.read_text()
    edits = [
        ("xs.dims3()", "xs.dims4()"),
        ("xs.dims4()", "xs.dims3()"),
        (".transpose(1, 2)?;", ".transpose(2, 3)?;"),
        ("linear(cfg.hidden, cfg.hidden", "linear(cfg.hidden, 2 * cfg.hidden"),
        (".transpose(2, 3)?;", ".transpose(1, 2)?;"),
        ("(b, seq, _)", "(b, seq, width)"),
        ("self.cache = Some(k.clone());", ""),
        ("2 * cfg.hidden", "cfg.hidden"),
        ("xs = layer.forward(&xs)?;", "xs = xs.sqr()?;"),
        ("xs = xs.sqr()?;", "xs = layer.forward(&xs)?;"),
        ("heads: cfg.heads, head_dim: cfg.hidden / cfg.heads", "heads: 4, head_dim: cfg.hidden / 4"),
    ]
    for old, new in edits:
        shown(demo)
        text = text.replace(old, new, 1)
        fresh = Session(fetch=None)
        for session in (demo.session, fresh):
            session.set_text(demo.main, text.encode())
        assert shown(demo) == shown(demo, fresh), new
