import pytest

from candle_ls.analysis.forward.training import trained_keys
from candle_ls.ide.diagnostics import findings_in

PROGRAM = """
fn main() -> Result<()> {
    let dev = Device::Cpu;
    let map = VarMap::new();
    let vb = VarBuilder::from_varmap(&map, DType::F32, &dev);
    let a = linear_no_bias(4, 4, vb.pp("a"))?;
    let b = linear_no_bias(4, 4, vb.pp("b"))?;
    let x = Tensor::ones((2, 4), DType::F32, &dev)?;
    BODY
    Ok(())
}
fn fit(map: &VarMap, y: &Tensor) -> Result<()> {
    SGD::new(map.all_vars(), 0.1)?.backward_step(&y.sum_all()?)
}
fn new_map() -> VarMap { VarMap::new() }
fn train(name: &str, rounds: bool) -> Result<()> {
    let map = VarMap::new();
    let w = map.get(4, name, init::ZERO, DType::F32, &Device::Cpu)?;
    fit(&map, &if rounds { w.floor()? } else { w })
}
struct Block { norm: RmsNorm, mix: Linear }
impl Block {
    fn stack(count: usize, vb: VarBuilder) -> Result<Vec<Self>> {
        (0..count).map(|i| Self::new(vb.pp(i))).collect()
    }
    fn new(vb: VarBuilder) -> Result<Self> {
        Ok(Self { norm: rms_norm(4, 1e-5, vb.pp("norm"))?, mix: linear(4, 4, vb.pp("mix"))? })
    }
    fn forward(&self, x: &Tensor) -> Result<Tensor> { x + self.mix.forward(&self.norm.forward(x)?)? }
}
"""
A, B = "a.forward(&x)?", "b.forward(&x)?"
NORM = 'let norm = rms_norm(4, 1e-5, vb.pp("norm"))?;'
OPTIMIZER = "let mut opt = AdamW::new_lr(map.all_vars(), 0.1)?;"
CUT = f"b.forward(&{A}.detach())?"
LOSS = f"{CUT}.sum_all()?"
STACK = (
    'let blocks = Block::stack({}, vb.pp("h"))?; let mut y = a.forward(&x)?; for h in &blocks {{ y = h.forward(&y)?; }}'
)
VARS = "let w = Var::ones(4, DType::F32, &dev)?; let s = Var::ones(4, DType::F32, &dev)?;"
ON_VARS = "backward_step(&(w.floor()? * s.as_tensor())?.sum_all()?)?;"
QUANTIZED = "let q = quantized::QMatMul::from_qtensor(quantized::QTensor::quantize(&x, quantized::GgmlDType::{})?)?;"

# Each with the source that a finding starts at, and the variables that it names.
REPORTED = {
    "detach": (f"fit(&map, &{CUT})?;", {"a.forward(&x)?.detach": "a.weight"}),
    "fused norm": (f"{NORM} fit(&map, &norm.forward(&{A})?)?;", {"norm.forward": "a.weight norm.weight"}),
    "beside a residual": (
        f"{NORM} let h = {A}; fit(&map, &(&h + norm.forward(&h)?)?)?;",
        {"norm.forward": "norm.weight"},
    ),
    "the cut that is nearest to the loss": (
        f"let h = {A}; let y = (h.floor()? + &h)?; fit(&map, &ops::softmax_last_dim(&y)?)?;",
        {"ops::softmax_last_dim": "a.weight"},
    ),
    "two causes": (
        f"fit(&map, &({A}.round()? + {B}.detach())?)?;",
        {"a.forward(&x)?.round": "a.weight", "b.forward(&x)?.detach": "b.weight"},
    ),
    "a mask is not to blame": (
        f"let h = {A}; fit(&map, &h.ge(0.)?.where_cond(&h.detach(), &h.zeros_like()?)?)?;",
        {"h.detach": "a.weight"},
    ),
    "an integer cast": (
        f"let h = {A}; fit(&map, &h.to_dtype(DType::I64)?.to_dtype(DType::F32)?)?;",
        {"h.to_dtype(DType::I64)": "a.weight"},
    ),
    "the same layer in evaluation": (
        f"{NORM} let h = {A}; let seen = h.apply(&norm)?; fit(&map, &norm.forward(&h)?)?;",
        {"norm.forward": "a.weight norm.weight"},
    ),
    "in a sequence": (
        f"{NORM} let net = seq().add(a).add(norm).add_fn(|h| h.apply(&Activation::Relu));"
        " fit(&map, &net.forward(&x)?)?;",
        {"net.forward": "a.weight norm.weight"},
    ),
    "a stack": (
        STACK.format(3) + " fit(&map, &y)?;",
        {"self.norm.forward": "h.0.norm.weight h.1.norm.weight h.2.norm.weight"},
    ),
    "a stack of unknown depth": (
        STACK.format("args::depth()") + " fit(&map, &y)?;",
        {"self.norm.forward": "h.{i}.norm.weight"},
    ),
    "a cache": (
        f"let mut cache = kv_cache::KvCache::new(0, 8); let (k, v) = cache.append(&{A}, &x)?; fit(&map, &(k * v)?)?;",
        {"cache.append": "a.weight"},
    ),
    "a write in place": (
        f"let all = x.zeros_like()?; all.slice_set(&{A}, 0, 0)?; fit(&map, &all)?;",
        {"all.slice_set": "a.weight"},
    ),
    "a new variable": (
        f"let v = Var::from_tensor(&{A})?; fit(&map, v.as_tensor())?;",
        {"Var::from_tensor": "a.weight"},
    ),
    "a quantized matrix": (QUANTIZED.format("Q4_0") + f"fit(&map, &q.forward(&{A})?)?;", {"q.forward": "a.weight"}),
    "backward and step": (
        f"{OPTIMIZER} let grads = {LOSS}.backward()?; opt.step(&grads)?;",
        {"a.forward(&x)?.detach": "a.weight"},
    ),
    "epochs with a schedule": (
        f"{OPTIMIZER} for i in 0..args::epochs() {{ opt.set_learning_rate(0.5); opt.backward_step(&{LOSS})?; }}",
        {"a.forward(&x)?.detach": "a.weight"},
    ),
    "data from another crate": (
        f"{OPTIMIZER} for batch in data::load()?.batches(8) {{ let x = batch.images.to_device(&dev)?;"
        f" opt.backward_step(&loss::mse(&{CUT}, &batch.labels)?)?; }}",
        {"a.forward(&x)?.detach": "a.weight"},
    ),
    "sizes that are not known": (
        f"let mut starts = vec![0, 1]; other::shuffle(&mut starts); let x = x.narrow(0, starts[0], 1)?;"
        f" fit(&map, &{CUT})?;",
        {"a.forward(&x)?.detach": "a.weight"},
    ),
    "one map after another from one line": ('train("u", false)?; train("v", true)?;', {"w.floor": "v"}),
    "a convolution": (
        'let c = conv1d(2, 2, 1, Default::default(), vb.pp("c"))?;'
        f" fit(&map, &c.forward(&{A}.floor()?.unsqueeze(0)?)?)?;",
        {"a.forward(&x)?.floor": "a.weight"},
    ),
    "a recurrent layer": (
        'let rnn = lstm(4, 4, Default::default(), vb.pp("rnn"))?;'
        f" let states = rnn.seq(&{A}.floor()?.unsqueeze(0)?)?; fit(&map, &rnn.states_to_tensor(&states)?)?;",
        {"a.forward(&x)?.floor": "a.weight"},
    ),
    "a custom operation with no backward": (
        f"fit(&map, &x.apply_op2_no_bwd(&{A}, &other::Op)?)?;",
        {"x.apply_op2_no_bwd": "a.weight"},
    ),
    "a list of variables": (f"{VARS} SGD::new(vec![w.clone(), s.clone()], 0.1)?.{ON_VARS}", {"w.floor": "w"}),
    "a slice of variables": (f"{VARS} SGD::from_slice(&[&w, &s], 0.1)?.{ON_VARS}", {"w.floor": "w"}),
    "a map and a list": (
        f"{VARS} let mut all = map.all_vars(); all.push(w.clone());"
        f" SGD::new(all, 0.1)?.backward_step(&{A}.broadcast_mul(&w)?.floor()?)?;",
        {"a.forward(&x)?.broadcast_mul": "a.weight w"},
    ),
    "two maps": (
        'let other = VarMap::new(); let w = other.get(4, "w", init::ZERO, DType::F32, &dev)?;'
        " let all = [map.all_vars(), other.all_vars()].concat();"
        f" SGD::new(all, 0.1)?.backward_step(&{A}.broadcast_mul(&w)?.floor()?)?;",
        {"a.forward(&x)?.broadcast_mul": "a.weight w"},
    ),
    "a backward that fails": (
        f"let h = {A}.reshape((1, 1, 2, 4))?; fit(&map, &h.upsample_bilinear2d(4, 8, false)?)?;",
        {"h.upsample_bilinear2d": "a.weight"},
    ),
}
QUIET = {
    "inference": f"let y = {CUT};",
    "straight through": f"let h = {A}; fit(&map, &(&h + (h.round()? - &h)?.detach())?)?;",
    "made after the snapshot": f"{OPTIMIZER} {NORM} opt.backward_step(&b.forward(&norm.forward(&x)?)?)?;",
    "not in the list": f"{VARS} SGD::new(vec![s.clone()], 0.1)?.{ON_VARS}",
    "a filtered list": "let some = map.all_vars().into_iter().skip(1).collect();"
    f" SGD::new(some, 0.1)?.backward_step(&{LOSS})?;",
    "running statistics": 'let bn = batch_norm(4, 1e-5, vb.pp("bn"))?; fit(&map, &bn.forward_t(&x, false)?)?;',
    "another step reaches it": f"{OPTIMIZER} opt.backward_step(&{LOSS})?; opt.backward_step(&{A})?;",
    "a later epoch reaches it": f"{OPTIMIZER} for epoch in 0..500 {{ let h = {A};"
    " opt.backward_step(&if epoch < 400 { h.detach() } else { h })?; }",
    "an undecided condition": f"let h = {A}; fit(&map, &if args::frozen() {{ h.detach() }} else {{ h }})?;",
    "an undecided layout": f"{NORM} fit(&map, &norm.forward(&data::load()?)?)?;",
    "a call that is not followed": f"let h = {A}; fit(&map, &(h.detach() + other::mix(&h)?)?)?;",
    "a call of such a result": f"let h = {A}; fit(&map, &(h.detach() + other::mix(other::wrap(&h))?)?)?;",
    "a layer that is not followed": f"fit(&map, &({A}.detach() + other::run(&a, &x)?)?)?;",
    "a list that is not known": f"let h = {A}; let mut all = vec![h.clone()]; other::shuffle(&mut all);"
    " fit(&map, &(h.detach() + &all[0])?)?;",
    "a custom operation": f"let h = {A}; fit(&map, &(h.detach() + h.apply_op1(other::Op)?)?)?;",
    "a penalty on all variables": f"let mut y = {LOSS}; for v in map.all_vars() {{ y = (y + v.sum_all()?)?; }}"
    " fit(&map, &y)?;",
    "changed gradients": f"{OPTIMIZER} let mut grads = {LOSS}.backward()?; other::fill(&mut grads); opt.step(&grads)?;",
    "a tied key": f'let w = vb.get((4, 4), "a.weight")?; fit(&map, &{A}.detach().matmul(&w)?)?;',
    "a key that is not known": f"let w = vb.get((4, 4), &args::name())?; fit(&map, &{A}.detach().matmul(&w)?)?;",
    "a codebook that is set by hand": f"let codes = Var::from_tensor(a.weight())?; codes.set(&x.t()?.matmul(&x)?)?;"
    f" fit(&map, &{CUT})?;",
    "two maps from one line": "let (one, two) = (new_map(), new_map());"
    ' let w = one.get(4, "w", init::ZERO, DType::F32, &dev)?; two.get(4, "s", init::ZERO, DType::F32, &dev)?;'
    " fit(&two, &w.detach())?;",
    "a matrix of floats": QUANTIZED.format("F32") + f"fit(&map, &q.forward(&{A})?)?;",
    "a weight of zero": f"fit(&map, &({B} + ({A} * 0.)?)?)?;",
    "no variable behind a failing backward": "let h = x.reshape((1, 1, 2, 4))?.upsample_bilinear2d(4, 4, false)?;"
    " fit(&map, &a.forward(&h)?)?;",
    "a failing backward on one path": f"let h = {A}.reshape((1, 1, 2, 4))?;"
    " fit(&map, &if args::wide() { h.upsample_bilinear2d(4, 8, false)? } else { h })?;",
}


@pytest.fixture
def program(crate):
    return lambda body: crate(PROGRAM.replace("BODY", f"use candle_core::quantized; {body}"))


def reported(demo):
    lines = demo.main.read_text().split("\n")
    findings = demo.findings()
    assert not [one for one in findings if one["severity"] == "error" or one["code"] == "unverified"]
    return [
        (lines[one["line"] - 1][one["column"] - 1 :], " ".join(named["key"] for named in one["keys"]))
        for one in findings
        if one["code"] == "no-gradient"
    ]


@pytest.mark.parametrize(("body", "expected"), REPORTED.values(), ids=REPORTED)
def test_reported(program, body, expected):
    found = reported(program(body))
    assert [names for _, names in found] == list(expected.values())
    assert [text[: len(start)] for (text, _), start in zip(found, expected, strict=True)] == list(expected)


@pytest.mark.parametrize("body", QUIET.values(), ids=QUIET)
def test_quiet(program, body):
    assert reported(program(body)) == []


def test_message_folds_a_family(program):
    [finding] = program(STACK.format(32) + " fit(&map, &y)?;").findings()
    assert finding["message"] == (
        "`rms_norm` in `RmsNorm::forward` is fused and passes no gradient back, so `h.{0..32}.norm.weight` never learn"
    )


def test_cause_leads_from_the_operation_outwards(program):
    workspace, module = program(STACK.format(3) + " fit(&map, &y)?;").located
    [(finding, _)] = findings_in(workspace, [module])
    assert finding.cause.operation.name == "ops::rms_norm"
    assert [step.call.code.short_name for step in finding.cause.steps] == ["RmsNorm::forward", "Block::forward", "main"]


def test_layers_of_a_stack_share_their_calls(program):
    workspace, module = program(STACK.format(32) + " fit(&map, &y)?;").located
    [(_, record)] = findings_in(workspace, [module])
    trace = record.traced().trace
    [forward] = (code for code in trace.reached if code.short_name == "Block::forward")
    assert len(trace.calls_of(forward)) <= 3


@pytest.mark.parametrize(("release", "codes"), [("0.11.0", ["op-layout"]), ("0.11.1", [])])
def test_strided_indices(program, release, codes):
    demo = program(
        "let ids = Tensor::ones((3, 2), DType::U32, &dev)?.t()?.i(0)?; fit(&map, &a.weight().index_select(&ids, 0)?)?;"
    )
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('"0.11"', f'"={release}"'))
    assert [finding["code"] for finding in demo.findings()] == codes


@pytest.mark.parametrize(("method", "codes"), [("apply_op1_no_bwd", ["no-gradient"]), ("apply_op1", [])])
def test_fused_operation_of_a_fork(crate, method, codes):
    source = f"""
        fn main() -> Result<()> {{
            let map = VarMap::new();
            let w = map.get(4, "w", init::ZERO, DType::F32, &Device::Cpu)?;
            SGD::new(map.all_vars(), 0.1)?.backward_step(&ops::softmax_last_dim(&w)?)
        }}
        //- ../fork/Cargo.toml
        package = {{ name = "candle-nn", version = "0.11.0" }}
        dependencies = {{ candle-core = "0.11" }}
        //- ../fork/src/lib.rs
        pub mod ops;
        pub mod optim;
        pub mod var_map;
        pub use optim::SGD;
        pub use var_map::VarMap;
        //- ../fork/src/ops.rs
        pub fn softmax_last_dim(x: &Tensor) -> Result<Tensor> {{ x.{method}(&Softmax) }}
        //- ../fork/src/optim.rs
        pub struct SGD;
        //- ../fork/src/var_map.rs
        pub struct VarMap;
    """
    demo = crate(source, settings='[patch.crates-io]\ncandle-nn = { path = "../fork" }\n')
    assert [finding["code"] for finding in demo.findings()] == codes


def test_finding_follows_edits(program):
    demo = program(STACK.format(3) + " fit(&map, &y)?;")
    text = demo.main.read_bytes()

    def marked_after(old, new):
        edited = text.replace(old, new)
        demo.session.set_text(demo.main, edited)
        workspace, module = demo.located
        return [edited[one.place.start : one.place.end] for one, _ in findings_in(workspace, [module])]

    assert marked_after(b"", b"") == [b"self.norm.forward(x)"]
    assert marked_after(b"{ x + self", b"{ let y = 1; x + self") == [b"self.norm.forward(x)"]
    assert marked_after(b"norm.forward(x)", b"norm.forward_diff(x)") == []
    assert marked_after(b"let dev =", b"let  dev =") == [b"self.norm.forward(x)"]


def test_allow_comment(program):
    assert program(f"fit(&map, &{CUT})?; // candle-ls: allow(no-gradient)").findings() == []


HOVERS = {
    "load that learns": (
        'let c = lin$0ear_no_bias(4, 4, vb.pp("c"))?; fit(&map, &c.forward(&x)?)?;',
        "**Learns**: `c.weight`.",
    ),
    "load that is cut off": (
        'let c = lin$0ear_no_bias(4, 4, vb.pp("c"))?;\nfit(&map, &c.forward(&x)?.detach())?;',
        "**Never learns**: `c.weight`. The gradient stops at `detach`, at [lib.rs, line 11]",
    ),
    "load that is not held": (
        f'{OPTIMIZER} let c = lin$0ear_no_bias(4, 4, vb.pp("c"))?; opt.backward_step(&c.forward(&x)?)?;',
        "**Frozen**: `c.weight`. No optimizer holds it.",
    ),
    "load that is not used": (
        f'let c = lin$0ear_no_bias(4, 4, vb.pp("c"))?; fit(&map, &{A})?;',
        "**Never learns**: `c.weight`. No gradient from the loss gets to it.",
    ),
    "call that is cut off": (
        "fit(&map, &b.forward(&a.for$0ward(&x)?.detach())?)?;",
        "**Never learns**: `a.weight`. The gradient stops at `detach`",
    ),
    "call that learns": (f"fit(&map, &{A}.app$0ly(&b)?)?;", "**Learns**: `b.weight`."),
    "call under a condition": (
        "let h = a.for$0ward(&x)?; fit(&map, &if args::frozen() { h.detach() } else { h })?;",
        "**Can learn**: `a.weight`.",
    ),
}


@pytest.mark.parametrize(("body", "expected"), HOVERS.values(), ids=HOVERS)
def test_hover(program, body, expected):
    assert program(body).hover().split("\n\n")[-1].startswith(expected)


@pytest.mark.parametrize("rest", ["", "fit(&map, &other::mix(&c.forward(&x)?)?)?;"])
def test_hover_says_nothing_of_what_is_not_known(program, rest):
    assert "earn" not in program(f'let c = lin$0ear_no_bias(4, 4, vb.pp("c"))?; {rest}').hover()


def test_trained_keys(program):
    workspace, module = program(f"{OPTIMIZER} {NORM} opt.backward_step(&{LOSS})?;").located
    [(_, record)] = findings_in(workspace, [module])
    trained = {key: is_trained for (_, key), is_trained in trained_keys(record.traced().trace).items()}
    assert trained == {"a.weight": True, "b.weight": True, "norm.weight": False}
