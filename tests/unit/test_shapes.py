"""Shapes and dtypes through `forward`. A `// name: …` after a `let` says what `shapes` gives for it."""

import re

import pytest

from candle_ls.ide.hints import HintSettings, hints_in
from candle_ls.infer import Evaluator
from candle_ls.infer.interpreter.budget import Budget
from crate_fixture import Crate

_EXPECTED = re.compile(r"// (\w+): (.*)")
_ROWS_ABOVE = """
fn above(xs: &Tensor, least: u32) -> Result<Tensor> {
    let kept: Vec<u32> = xs.to_vec1::<u32>()?.into_iter().filter(|value| *value >= least).collect();
    Tensor::new(kept.as_slice(), xs.device())
}
"""


def _text(tensor):
    sizes = ["…"] if tensor["shape"] is None else ["?" if size is None else str(size) for size in tensor["shape"]]
    return f"{tensor['dtype'] or ''}[{', '.join(sizes)}]"


def shapes_of(crate, *flags):
    values = (value for model in crate.json("shapes", *flags)["models"] for value in model["values"])
    own = (value for value in values if value["file"].endswith("src/lib.rs"))
    return {(value["line"], value["name"]): " | ".join(map(_text, value["tensors"])) for value in own}


def check_shapes(crate, *flags):
    lines = enumerate(crate.main.read_text().split("\n"), 1)
    expected = {(number, found[1]): found[2] for number, line in lines if (found := _EXPECTED.search(line))}
    shapes = shapes_of(crate, *flags)
    assert expected and {let: shapes.get(let) for let in expected} == expected


@pytest.fixture
def check_run(tmp_path):
    def check(body, *flags):
        header = "pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {\n"
        inputs = 'let xs = vb.get((batch, seq, 4), "xs")?;\nlet device = xs.device();\n'
        crate = Crate(tmp_path, f"use candle_core::IndexOp;\n{_ROWS_ABOVE}{header}{inputs}{body}\nOk(())\n}}\n")
        check_shapes(crate, "--dtype", "f32", *flags)

    return check


def test_two_calls_with_like_tensors_find_different_lengths(check_run):
    check_run("""
        let ids = Tensor::arange(0u32, seq as u32, device)?;
        let (many, few) = (above(&ids, 1)?, above(&ids.zeros_like()?, 1)?);
        let is_same = many.dim(0)? == few.dim(0)?;
        let ys = if is_same { xs.sum(0)? } else { xs.sum(1)? }; // ys: f32[seq, 4] | f32[batch, 4]
    """)


@pytest.mark.parametrize("passes", ["batch", "4"])
def test_lengths_that_depend_on_values_differ_among_the_items_of_a_list(check_run, passes):
    check_run(f"""
        let mut ids = Tensor::arange(0u32, seq as u32, device)?;
        let (mut parts, mut lengths) = (Vec::new(), Vec::new());
        for _ in 0..{passes} {{
            ids = (ids - 1.)?;
            let part = above(&ids, 1)?;
            lengths.push(part.dim(0)?);
            parts.push(part);
        }}
        let is_same = parts[0].dim(0)? == parts[1].dim(0)?;
        let a = if is_same {{ xs.sum(0)? }} else {{ xs.sum(1)? }}; // a: f32[seq, 4] | f32[batch, 4]
        let b = if lengths[0] == lengths[1] {{ xs.sum(0)? }} else {{ xs.sum(1)? }}; // b: f32[seq, 4] | f32[batch, 4]
    """)


def test_two_calls_with_like_tensors_count_different_values(check_run):
    check_run("""
        let count = |xs: &Tensor| xs.to_vec1::<u32>().unwrap().iter().fold(0, |n, x| if *x > 0 { n + 1 } else { n });
        let ids = Tensor::arange(0u32, seq as u32, device)?;
        let is_same = count(&ids) == count(&ids.zeros_like()?);
        let ys = if is_same { xs.sum(0)? } else { xs.sum(1)? }; // ys: f32[seq, 4] | f32[batch, 4]
    """)


def test_a_growing_size_differs_among_the_items_of_a_list(check_run):
    check_run("""
        let (mut cache, mut copies) = (xs.clone(), Vec::new());
        for _ in 0..batch {
            copies.push(cache.clone());
            cache = Tensor::cat(&[&cache, &xs], 1)?;
        }
        let first = &copies[0]; // first: f32[batch, ?, 4]
    """)


def test_a_size_that_grows_from_a_past_is_not_that_past(check_run):
    check_run("""
        let mut cache = xs.clone();
        for _ in 0..batch {
            cache = Tensor::cat(&[&cache, &xs], 1)?;
        }
        let mut padded = cache.clone();
        while padded.dim(1)? % 8 != 0 {
            padded = padded.pad_with_zeros(1, 0, 1)?;
        }
        let added = Tensor::zeros(padded.dim(1)? - cache.dim(1)?, DType::U8, device)?; // added: u8[grown - past]
    """)


def test_what_an_earlier_pass_left_does_not_have_this_index(check_run):
    check_run("""
        let mut previous: Option<Tensor> = None;
        for step in 0..seq {
            if let Some(previous) = &previous {
                let shorter = previous.clone(); // shorter: f32[batch, ?, 4]
            }
            previous = Some(xs.narrow(1, 0, step + 1)?);
        }
    """)


def test_an_rnn_has_a_state_for_each_step(check_run):
    check_run("""
        let rnn = lstm(4, 7, LSTMConfig::default(), vb.pp("rnn"))?;
        let states = rnn.seq(&xs)?;
        let memory = states.last().unwrap().c(); // memory: f32[batch, 7]
        let outputs = rnn.states_to_tensor(&states)?; // outputs: f32[batch, seq, 7]
    """)


def test_a_list_that_grows_and_is_read_keeps_what_its_items_share(check_run):
    check_run("""
        let mut levels = vec![xs.clone()];
        for _ in 0..batch {
            levels.push(levels.last().unwrap().pad_with_zeros(1, 0, 1)?);
        }
        let count = Tensor::zeros(levels.len(), DType::U8, device)?; // count: u8[batch + 1]
        let bottom = &levels[0]; // bottom: f32[batch, ?, 4]
    """)


def test_a_generation_loop_feeds_the_prompt_and_then_one_token(check_run):
    check_run("""
        let mut tokens = vec![0u32; seq];
        for step in 0..3 {
            let context = if step > 0 { 1 } else { tokens.len() };
            let ids = Tensor::new(&tokens[tokens.len() - context..], device)?; // ids: u32[seq] | u32[1]
            tokens.push(ids.sum(0)?.to_scalar::<u32>()? % 11);
        }
        let all = Tensor::new(tokens, device)?; // all: u32[seq + 3]
    """)


def test_the_tokens_of_an_open_generation_loop_are_a_vector(check_run):
    check_run("""
        let mut tokens = vec![0u32; seq];
        for step in 0..batch {
            let context = if step > 0 { 1 } else { tokens.len() };
            let ids = Tensor::new(&tokens[tokens.len() - context..], device)?;
            let sum = ids.sum(0)?; // sum: u32[]
            tokens.push(sum.to_scalar::<u32>()? % 11);
        }
    """)


def test_a_list_of_numbers_has_the_dtype_of_its_last_cast(check_run):
    check_run("""
        let a = Tensor::from_iter(0..seq as u32, device)?; // a: u32[seq]
        let b = Tensor::from_iter((0..seq as u32).map(|i| i as i64), device)?; // b: i64[seq]
        let c = Tensor::from_iter((0..seq).map(|i| i as u32), device)?; // c: u32[seq]
        let d = Tensor::from_iter((0u32..7).map(|i| i as i64), device)?; // d: i64[7]
        let e = Tensor::new(&[a.sum(0)?.to_scalar::<u32>()? % 3], device)?; // e: u32[1]
    """)


def test_a_range_that_may_be_empty_has_no_negative_length(check_run):
    check_run("""
        let a = Tensor::from_iter((3..seq).map(|i| i as f32), device)?; // a: f32[seq.max(3) - 3]
        let b = Tensor::from_iter((1..seq).map(|i| i as f32), device)?; // b: f32[seq - 1]
        let c = Tensor::from_iter((batch..batch + seq).map(|i| i as f32), device)?; // c: f32[seq]
        let d = Tensor::from_iter((0..seq).skip(2).map(|i| i as f32), device)?; // d: f32[seq.max(2) - 2]
    """)


def test_a_loop_that_cannot_run_has_no_error(tmp_path):
    source = """
        pub fn forward(xs: &Tensor) -> Result<()> {
            let (batch, _) = xs.dims2()?;
            for row in batch..1 {
                xs.sum_keepdim(1)?.narrow(1, 0, row + 1)?;
            }
            Ok(())
        }
        pub fn run(vb: VarBuilder, batch: usize) -> Result<()> { forward(&vb.get((batch, 4), "xs")?) }
    """
    assert [finding for finding in Crate(tmp_path, source).findings() if finding["code"].startswith("op-")] == []


def test_one_of_two_unknowns_is_listed_beside_the_tensors(check_run):
    check_run("""
        let first = |list: &[Tensor]| {
            let head = &list[0]; // head: f32[batch, seq, 4] | […]
        };
        first(&[xs.clone()]);
        first(&if seq > 2 { other::this() } else { other::that() });
    """)


def test_a_list_that_is_filtered_by_values_is_a_vector(check_run):
    check_run("let kept = above(&Tensor::arange(0u32, 9, device)?, 3)?.sum(0)?; // kept: u32[]")
    check_run("let kept = above(&Tensor::arange(0u32, 2, device)?, 3)?.sum(0)?; // kept: u32[]")


def test_the_rows_that_are_routed_to_an_expert_are_a_vector(check_run):
    check_run("""
        let mut routes = vec![vec![]; 3];
        for (row, best) in xs.flatten_to(1)?.argmax(1)?.to_vec1::<u32>()?.iter().enumerate() {
            routes[*best as usize].push(row as u32);
        }
        for route in &routes {
            let sum = Tensor::new(route.as_slice(), device)?.sum(0)?; // sum: u32[]
        }
    """)


_SCALE = """
pub struct Scale { weight: Tensor }
pub fn load(vb: VarBuilder) -> Result<Scale> { Ok(Scale { weight: vb.get(4, "weight")? }) }
impl Scale {
    pub fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        let weight = self.weight.unsqueeze(0)?;
        let doubled = xs.unsqueeze(0)?;
        Ok(doubled)
    }
}
"""
_BINDING = '\n[[package.metadata.candle-ls.models]]\nentry = "load"\n'


def by_name(crate, *flags):
    return {name: text for (_, name), text in shapes_of(crate, *flags).items()}


def test_an_input_whose_rank_is_open_is_asked_for(tmp_path):
    crate = Crate(tmp_path, _SCALE)
    assert by_name(crate)["doubled"] == "[…]"
    assert "does not decide the rank of `xs`; state it as in --input 'xs=" in crate.run("shapes").err


@pytest.mark.parametrize(
    ("stated", "expected"),
    [("xs=f16[rows, 4]", "f16[1, rows, 4]"), (" xs = [2,n] ", "[1, 2, n]"), ("xs=U8[]", "u8[1]")],
)
def test_an_input_is_stated_by_a_flag(tmp_path, stated, expected):
    assert by_name(Crate(tmp_path, _SCALE), "--input", stated)["doubled"] == expected


def test_an_input_that_no_method_has_gets_a_warning(tmp_path):
    ran = Crate(tmp_path, _SCALE).run("shapes", "--input", "ids=u32[2]")
    assert "no open input is named `ids`; there are xs" in ran.err


def test_a_binding_states_the_inputs_and_the_dtype(tmp_path):
    crate = Crate(tmp_path, _SCALE, settings=_BINDING + 'inputs = ["xs=f32[rows, 4]"]\ndtype = "bf16"\nset.rows = 3\n')
    assert by_name(crate) == {"weight": "bf16[1, 4]", "doubled": "f32[1, 3, 4]"}


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("xs", "`xs` is not written like `ids=u32[batch, seq]`"),
        ("xs=f33[2]", "`f33` is no dtype"),
        ("xs=[2, -1]", "the size `-1` is neither a number nor a name"),
        ("xs=[2,]", "the size `` is neither a number nor a name"),
    ],
)
def test_a_malformed_input_is_refused(tmp_path, stated, message):
    by_flag = Crate(tmp_path / "flag", _SCALE).run("shapes", "--input", stated)
    by_binding = Crate(tmp_path / "binding", _SCALE, settings=f'{_BINDING}inputs = ["{stated}"]\n').run("check")
    for ran in (by_flag, by_binding):
        assert ran.status == 2 and message in ran.err + ran.out


def test_a_binding_with_an_unknown_dtype_is_refused(tmp_path):
    ran = Crate(tmp_path, _SCALE, settings=_BINDING + 'dtype = "float"\n').run("check")
    assert ran.status == 2 and "one of u8, u32" in ran.err + ran.out


def test_a_size_is_set_by_the_name_that_is_shown(tmp_path):
    crate = Crate(tmp_path, _SCALE.replace("let doubled", "let (rows, width) = xs.dims2()?;\nlet doubled"))
    assert by_name(crate)["doubled"] == "[1, rows, width]"
    assert by_name(crate, "--set", "rows=5")["doubled"] == "[1, 5, width]"
    assert "no symbol is named `row`" in crate.run("shapes", "--set", "row=5").err
    assert "no symbol" not in crate.run("shapes", "--set", "rows=5").err


def test_key_hints_do_no_tensor_work(tmp_path, monkeypatch):
    spent = []
    monkeypatch.setattr(Budget, "spend", lambda _, steps: spent.append(steps))

    def steps_for_the_loader(name, statements):
        source = _SCALE.replace("Ok(doubled)", "let doubled = doubled.relu()?;\n" * statements + "Ok(doubled)")
        crate = Crate(tmp_path / name, source)
        workspace, module = crate.located
        spent.clear()
        hints = hints_in(workspace, module, range(crate.main.read_text().index("impl Scale")), HintSettings())
        assert hints[-1].label == "weight"
        return sum(spent)

    make = Evaluator.__init__
    made = []
    monkeypatch.setattr(Evaluator, "__init__", lambda own, *args: made.append(own) or make(own, *args))
    assert steps_for_the_loader("short", 1) == steps_for_the_loader("long", 200) > 0
    assert made and not any(evaluator.follows_tensors for evaluator in made)
    assert Crate(tmp_path / "whole", _SCALE).hints()
    assert any(evaluator.follows_tensors for evaluator in made)


_ROTATING = """
    use candle_nn::kv_cache::RotatingKvCache;
    pub fn run(vb: VarBuilder, seq: usize) -> Result<()> {
        let xs = vb.get((2, seq, 4), "xs")?.contiguous()?;
        let mut cache = RotatingKvCache::new(1, 6);
        cache.append(&xs, &xs)?;
        let ahead = Tensor::zeros(cache.offset(), DType::U32, xs.device())?;
        Ok(())
    }
"""


def test_a_branch_that_earlier_comparisons_rule_out_gives_no_shape(tmp_path):
    assert "[0 | seq % 6] u32" in Crate(tmp_path, _ROTATING).run("shapes").out


_LEFT_EARLY = """
    struct Layer { kept: Tensor }
    impl Layer {
        fn forward(&mut self, xs: &Tensor) -> Result<()> {
            let longer = Tensor::cat(&[&self.kept, xs], 0)?;
            self.kept = longer;
            Ok(())
        }
    }
    fn step(layers: &mut Vec<Layer>, xs: &Tensor, stops: bool) -> Result<()> {
        for layer in layers.iter_mut() {
            if stops { break; }
            layer.forward(xs)?;
        }
        Ok(())
    }
    pub fn run(vb: VarBuilder, depth: usize, stops: bool) -> Result<()> {
        let xs = vb.get(4, "xs")?;
        let mut layers: Vec<Layer> = (0..depth).map(|_| Layer { kept: xs.clone() }).collect();
        step(&mut layers, &xs, stops)?;
        step(&mut layers, &xs, stops)
    }
"""


def test_a_stack_that_a_loop_leaves_early_is_still_called_afterwards(tmp_path):
    [model] = Crate(tmp_path, _LEFT_EARLY).json("shapes")["models"]
    [longer] = (value for value in model["values"] if value["name"] == "longer")
    assert [tensor["shape"] for tensor in longer["tensors"]] == [[8], [None]]
