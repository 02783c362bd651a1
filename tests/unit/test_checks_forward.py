import pytest

from candle_ls.ide.diagnostics import findings_in

MODEL = """
    pub struct Config { hidden: usize, wide: bool }
    pub struct Net { up: Linear, gain: Tensor, hidden: usize, wide: bool }
    impl Net {
        pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
            let up = linear(8, 12, vb.pp("up"))?;
            Ok(Self { up, gain: vb.get(12, "gain")?, hidden: cfg.hidden, wide: cfg.wide })
        }
        pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
            let (b, t, _) = x.dims3()?;
            let y = self.up.forward(x)?;
            BODY
        }
    }
"""
PROGRAM = """
    fn run(vb: VarBuilder, batch: usize) -> Result<Tensor> {
        let x = Tensor::zeros((batch, 5, 8), vb.dtype(), vb.device())?;
        let w = vb.get((8, 4), "w")?;
        BODY
    }
"""


def said(demo, *flags):
    found = (one for one in demo.findings(*flags) if one["code"].startswith("op-"))
    return [f"{one['severity']} {one['code']}: {one['message']}" for one in found]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y.broadcast_mul(&self.gain)", []),
        (
            "y.reshape((b, t, 5, 2))",
            [
                "error op-shape: `reshape` fails on [b, t, 12] and the shape [b, t, 5, 2]: "
                "the tensor has 12 * b * t elements, but the new shape has 10 * b * t"
            ],
        ),
        ("y.reshape((b, t, self.hidden))", []),
        (
            "self.up.forward(&y)",
            ["error op-shape: `matmul` in `Linear::forward` fails on [b * t, 12] and [8, 12]"],
        ),
        ("y + &self.gain", ["error op-shape: `+` fails on [b, t, 12] and [12]"]),
        (
            "if self.wide { y.squeeze(7) } else { Ok(y) }",
            ["information op-shape: `squeeze` fails on [b, t, 12] when `cfg.wide`"],
        ),
        (
            "y + self.gain.reshape((1, 1, 12))?.repeat((1, t, 1))?",
            ["information op-shape: `+` on [b, t, 12] and [1, t, 12] needs `b == 1`"],
        ),
        (
            "y.broadcast_add(&Tensor::ones(12, DType::F32, x.device())?)",
            ["information op-dtype: `broadcast_add` on [b, t, 12] and [12] f32 fails unless the builder is f32"],
        ),
    ],
)
def test_model_with_open_inputs(crate, body, expected):
    found = said(crate(MODEL.replace("BODY", body)))
    assert len(found) == len(expected), found
    assert [text[: len(start)] for text, start in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize(
    "body",
    [
        "match x.dims2() { Ok(_) => x.sqr(), Err(_) => x.sqrt() }",
        "if let Ok(y) = x.matmul(&w) { return Ok(y); } Ok(x)",
        "x.matmul(&w).or_else(|_| x.broadcast_matmul(&w))",
        "let _ = x.matmul(&w); Ok(x)",
        "let inner = |x: &Tensor| -> Result<Tensor> { x.matmul(&w)?.sqr() }; Ok(inner(&x).unwrap_or(x.clone()))",
        'if std::env::var("DEBUG").is_ok() { x.matmul(&w)?; } Ok(x)',
        "if x.rank() == 2 { x.matmul(&w) } else { x.broadcast_matmul(&w) }",
        "for _ in 0..0 { x.matmul(&w)?; } Ok(x)",
        "let n = x.sum_all()?.to_scalar::<f32>()? as usize; x.narrow(1, 0, n)?.reshape((batch, 7, 8))",
    ],
)
def test_failure_that_is_caught_or_may_not_be_reached_is_no_error(crate, body):
    assert said(crate(PROGRAM.replace("BODY", body)), "--entry", "run", "--set", "batch=2", "--dtype", "f32") == []


@pytest.mark.parametrize(
    "body",
    [
        "x.matmul(&w)",
        "Ok(x.matmul(&w).unwrap())",
        "match x.matmul(&w) { Ok(y) => Ok(y), Err(error) => Err(error) }",
        "x.matmul(&w).map_err(|error| error.bt())",
        "let y = x.matmul(&w); y? * 2.",
        "let mut y = x; for _ in 0..40 { y = y.matmul(&w)?.relu()?.reshape(())?; } Ok(y)",
        "let mut y = x; for _ in 0..batch { y = y.matmul(&w)?; } Ok(y)",
        "(0..3).map(|_| x.matmul(&w)).collect::<Result<Vec<_>>>()?; Ok(x)",
    ],
)
def test_failure_that_is_handed_on_is_one_error(crate, body):
    [found] = said(crate(PROGRAM.replace("BODY", body)), "--entry", "run")
    assert found.startswith("error op-shape: `matmul` fails on [batch, 5, 8] and [8, 4]")


def test_set_and_dtype_decide_what_works_only_sometimes(crate):
    demo = crate(PROGRAM.replace("BODY", "x + Tensor::zeros((1, 5, 8), DType::F32, vb.device())?"))

    def kinds(*flags):
        return [text.partition(":")[0] for text in said(demo, "--entry", "run", *flags)]

    assert kinds() == ["information op-dtype", "information op-shape"]
    assert kinds("--set", "batch=1") == ["information op-dtype"]
    assert kinds("--set", "batch=1", "--dtype", "f32") == []
    assert kinds("--set", "batch=1", "--dtype", "f16") == ["error op-dtype"]
    assert kinds("--set", "batch=2", "--dtype", "f32") == ["error op-shape"]


def test_two_causes_are_two_findings_and_each_leads_to_its_size(crate):
    demo = crate("""
        fn run(vb: VarBuilder) -> Result<Tensor> {
            let x = vb.get((2, 8), "x")?;
            let narrow = x.narrow(1, 0, 6)?;
            let y = narrow.relu()?.matmul(&x.t()?)?.sqr()?;
            let z = x.reshape((4, 4))?;
            y + (z + x)?
        }
    """)
    first, second = demo.findings()
    assert [(one["line"], one["message"]) for one in first["related"]] == [
        (5, "the size 6 comes from here"),
        (4, "the size 8 comes from here"),
    ]
    assert (first["line"], second["line"], second["related"][0]["line"]) == (6, 8, 7)


def test_own_check_of_a_tensor_that_fails_is_an_error(crate):
    body = "check(&x)?; Ok(x) } fn check(x: &Tensor) -> Result<()> { assert_eq!(x.dims()[2], 9); Ok(())"
    [found] = said(crate(PROGRAM.replace("BODY", body)), "--entry", "run")
    assert found == "error op-shape: `check` fails on the tensors that it is given: `assert_eq!` does not hold"


def test_failing_operation_fails_the_verdict(crate):
    source = PROGRAM.replace("BODY", "x.matmul(&w)")
    assert crate(source, checkpoint={"w": [8, 4]}, entry="run").verdicts() == (1, "fails in 1 tensor operation")


def test_silenced_operation_leaves_the_verdict_to_the_load(crate):
    source = PROGRAM.replace("BODY", "x.matmul(&w) // candle-ls: allow(op-shape)\n")
    verdicts = crate(source, checkpoint={"w": [8, 4]}, entry="run").verdicts()
    assert verdicts == (0, "loads but with 1 silenced error in tensor operations")


def test_fix_of_a_loaders_shape_is_not_offered_if_it_breaks_forward(crate):
    source = """
        fn load(vb: VarBuilder) -> Result<Tensor> {
            let w = vb.get((8, 4), "w")?;
            USE
        }
    """
    stored = {"w": [4, 8]}
    harmless = crate(source.replace("USE", "w.sqr()"), checkpoint=stored).fixes()
    assert any(b"(4, 8)" in fix.result and b".t()" not in fix.result for fix in harmless)
    used = "Tensor::zeros((1, 8), vb.dtype(), vb.device())?.matmul(&w)"
    assert all(b".t()" in fix.result for fix in crate(source.replace("USE", used), checkpoint=stored).fixes())


def test_typing_a_forward_raises_no_error_on_another_line(crate):
    body = """let q = y
                .reshape((b, t, 3, 4))?
                .transpose(1, 2)?
                .contiguous()?;
            let scores = (q.matmul(&q.t()?)? / 2.)?;
            let mixed = ops::softmax_last_dim(&scores)?.matmul(&q)?;
            let y = mixed.transpose(1, 2)?.reshape((b, t, 12))?;
            y.broadcast_mul(&self.gain)"""
    demo = crate(MODEL.replace("BODY", "$0"))
    whole = demo.main.read_bytes()
    for length in range(len(body) + 1):
        typed = whole[: demo.cursor] + body[:length].encode()
        demo.session.set_text(demo.main, typed + whole[demo.cursor :])
        workspace, module = demo.located
        errors = [finding for finding, _ in findings_in(workspace, [module]) if finding.severity == "error"]
        assert {finding.place.line for finding in errors} <= {typed.count(b"\n") + 1}, body[:length]
