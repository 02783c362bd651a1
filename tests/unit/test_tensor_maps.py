"""A builder over a map of tensors is compared with a file only if the map is just what the file holds."""

import pytest

from proof.hollow_checkpoint import write_hollow_checkpoint

LOADER = """
    use std::collections::HashMap;
    fn load(path: &str, given: HashMap<String, Tensor>, is_pickle: bool) -> Result<Tensor> {
        let stored = candle_core::safetensors::load(PATH, &Device::Cpu)?;
        let map: HashMap<String, Tensor> = MAP;
        let vb = MAKER;
        vb.get(4, "gain")
    }
"""
FROM_TENSORS = "VarBuilder::from_tensors(map, DType::F32, &Device::Cpu)"
FROM_BACKEND = "VarBuilder::from_backend(Box::new(map), DType::F32, Device::Cpu)"
OTHER_MAPS = {
    "stripped": 'stored.iter().filter_map(|(k, v)| k.strip_prefix("tower.").map(|k| (k.into(), v.clone()))).collect()',
    "renamed": 'stored.into_iter().map(|(k, v)| (k.replace("tower.", ""), v)).collect()',
    "filtered": "stored.into_iter().filter(|(k, _)| k.len() > 4).collect()",
    "refilled": "{ let mut new = HashMap::new(); for (k, v) in stored { new.insert(k[6..].to_string(), v); } new }",
    "with an entry taken": '{ let mut own = stored; own.remove_entry("gain"); own }',
    "converted elsewhere": "other::convert(stored)",
    "given": "given",
}


def loader(tensors, maker=FROM_TENSORS, path="path"):
    return LOADER.replace("PATH", path).replace("MAP", tensors).replace("MAKER", maker)


@pytest.mark.parametrize("key", ["tower.gain", "gain"])
@pytest.mark.parametrize("maker", [FROM_TENSORS, FROM_BACKEND], ids=["tensors", "backend"])
@pytest.mark.parametrize("kind", OTHER_MAPS)
def test_other_map_is_unverified_on_a_bound_checkpoint(crate, kind, maker, key):
    demo = crate(loader(OTHER_MAPS[kind], maker), checkpoint={key: [4]})
    assert demo.verdicts() == (3, "unverified")
    assert {finding["code"] for finding in demo.findings()} == {"unverified"}


def test_other_map_is_unverified_on_a_file_that_the_code_names(crate):
    demo = crate(loader(OTHER_MAPS["stripped"], path='"tower.safetensors"'))
    write_hollow_checkpoint(demo.folder / "tower.safetensors", {"tower.gain": [4]})
    assert demo.verdicts() == (3, "unverified")
    [finding] = demo.findings()
    assert "the map of tensors is not known to be exactly what a file holds" in finding["message"]


@pytest.mark.parametrize(("key", "status"), [("gain", 0), ("tower.gain", 1)])
@pytest.mark.parametrize(
    "tensors",
    [
        "stored",
        "stored.clone()",
        "stored.into_iter().collect()",
        "if is_pickle { candle_core::pickle::read_all(path)?.into_iter().collect() } "
        "else { candle_core::safetensors::load(path, &Device::Cpu)? }",
    ],
)
def test_whole_map_is_checked(crate, tensors, key, status):
    assert crate(loader(tensors), checkpoint={key: [4]}).verdicts()[0] == status


@pytest.mark.parametrize(("key", "verdict"), [("gain", (3, "unverified")), ("tower.gain", (1, "fails"))])
@pytest.mark.parametrize("removal", ['own.remove("gain");', "for k in other::names() { own.remove(&k); }"])
def test_removal_prevents_a_pass_and_adds_no_key(crate, removal, key, verdict):
    demo = crate(loader(f"{{ let mut own = stored; {removal} own }}"), checkpoint={key: [4]})
    assert demo.verdicts() == verdict


TRANSPOSED = {
    "in a loop": 'for (name, tensor) in own.iter_mut() { if name.ends_with("gain") { *tensor = tensor.t()?; } }',
    "by name": 'if let Some(tensor) = own.get_mut("gain") { *tensor = tensor.t()?; }',
}


@pytest.mark.parametrize("edit", TRANSPOSED)
@pytest.mark.parametrize(
    ("stored", "status"),
    [
        ({"gain": [3, 2], "shift": [5, 1]}, 0),
        ({"gain": [2, 3], "shift": [5, 1]}, 3),
        ({"gain": [3, 2], "shift": [1, 5]}, 1),
    ],
)
def test_tensor_that_is_replaced_in_place_has_its_new_shape(crate, edit, stored, status):
    source = loader(f"{{ let mut own = stored; {TRANSPOSED[edit]} own }}", path='"edited.safetensors"')
    demo = crate(source.replace('vb.get(4, "gain")', 'vb.get((2, 3), "gain")?; vb.get((5, 1), "shift")'))
    write_hollow_checkpoint(demo.folder / "edited.safetensors", stored)
    assert demo.verdicts()[0] == status


def test_name_in_a_rekeyed_map_is_not_listed_as_certain(crate):
    source = """fn load() -> Result<()> {
        let stored = candle_core::safetensors::load("model.safetensors", &Device::Cpu)?;
        let renamed = stored.into_iter().map(|(key, tensor)| (key.replace("encoder.", ""), tensor)).collect();
        VarBuilder::from_tensors(renamed, DType::F32, &Device::Cpu).get(1, "w")?;
        Ok(())
    }"""
    [tensor] = crate(source, checkpoint={"encoder.w": [1]}).tensors()
    assert (tensor["key"], tensor["when"]) == ("w", "the code that makes the map of tensors keeps this name")
