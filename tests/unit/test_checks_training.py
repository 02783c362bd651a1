import pytest

MAIN = """
fn main() -> Result<()> {
    let dev = Device::Cpu;
    let mut map = VarMap::new();
    let vb = VarBuilder::from_varmap(&map, DType::F32, &dev);
    BODY
    Ok(())
}
fn net(vb: VarBuilder) -> Result<Linear> { linear(4, 4, vb.pp("a"))?; linear(4, 2, vb.pp("b")) }
struct Scaled { gain: Var }
fn scaled(vb: VarBuilder) -> Result<Scaled> {
    linear(4, 4, vb.pp("fit"))?;
    let gain = Var::ones(2, DType::F32, vb.device())?;
    Ok(Scaled { gain })
}
fn normed(vb: VarBuilder) -> Result<Var> {
    linear(4, 4, vb.pp("fit"))?;
    let running_mean = Var::zeros(2, DType::F32, vb.device())?;
    Ok(running_mean)
}
"""
TRAIN = "AdamW::new_lr(map.all_vars(), 0.1)?;"
ONES = "Tensor::ones((2, 4), DType::F32, &dev)?"
CASES = {
    "two layers": ('linear(4, 4, vb.pp("a"))?; linear(4, 4, vb.pp("a"))?;', ["duplicate-key"]),
    "loop without its index": ('for _ in 0..args() { net(vb.pp("block"))?; }', ["duplicate-key"]),
    "two shapes for one key": ('linear_no_bias(4, 4, vb.pp("a"))?; vb.get(3, "a.weight")?;', ["shape-mismatch"]),
    "tied head": ('embedding(9, 4, vb.pp("a"))?; linear_no_bias(4, 9, vb.pp("a"))?;', []),
    "model built twice": ("net(vb.clone())?; net(vb.clone())?;", []),
    "model built in each epoch": ("for _ in 0..5 { net(vb.clone())?; }", []),
    "either branch": ('if args() { linear(4, 4, vb.pp("a"))?; } else { linear(4, 4, vb.pp("a"))?; }', []),
    "optimizer before the model": (f"{TRAIN} net(vb)?;", ["empty-varmap"]),
    "load before the model": ("map.load(path())?; net(vb)?;", ["empty-varmap"]),
    "load after the model": ("net(vb)?; map.load(path())?;", []),
    "var outside the map": (f"scaled(vb)?; {TRAIN}", ["untracked-var"]),
    "var handed to the optimizer": (
        "let m = scaled(vb)?; let mut vars = map.all_vars(); vars.push(m.gain.clone()); AdamW::new_lr(vars, 0.1)?;",
        [],
    ),
    "running statistic": (f"normed(vb)?; {TRAIN}", []),
    "set_one": (f'net(vb)?; map.set_one("b.weight", {ONES})?;', []),
    "set_one with another name": (f'net(vb)?; map.set_one("b.weights", {ONES})?;', ["missing-tensor"]),
    "set_one with another shape": (f'net(vb)?; map.set_one("a.weight", {ONES})?;', ["shape-mismatch"]),
    "set with another shape": (f"Var::zeros(3, DType::F32, &dev)?.set(&{ONES})?;", ["shape-mismatch"]),
    "guard on a new map": ('if vb.contains_tensor("x") { vb.get(1, "x")?; }', ["conditional-tensor"]),
}


@pytest.mark.parametrize(("body", "codes"), CASES.values(), ids=CASES)
def test_training_trap(crate, body, codes):
    findings = crate(MAIN.replace("BODY", body)).findings("--entry", "main")
    assert [finding["code"] for finding in findings] == codes


def test_varmap_load_checks_only_what_was_built_before_it(crate):
    body = 'net(vb.clone())?; map.load(path())?; linear(2, 2, vb.pp("new_head"))?;'
    stored = {"a.weight": [4, 4], "a.bias": [4], "b.weight": [2, 4]}
    [finding] = crate(MAIN.replace("BODY", body), checkpoint=stored, entry="main").findings("--entry", "main")
    assert (finding["code"], finding["keys"]) == ("missing-tensor", [{"key": "b.bias"}])


def test_layer_read_twice_is_a_duplicate_only_beside_unread_tensors_that_fit(crate):
    source = 'fn load(vb: VarBuilder) { for _ in 0..2 { linear_no_bias(4, 4, vb.pp("layers.0")); } }'
    assert crate(source, checkpoint={"layers.0.weight": [4, 4]}).findings() == []
    [finding] = crate(source, checkpoint={"layers.0.weight": [4, 4], "layers.1.weight": [4, 4]}).findings()
    assert (finding["code"], finding["keys"]) == (
        "duplicate-key",
        [{"key": "layers.0.weight", "suggest": "layers.1.weight"}],
    )
