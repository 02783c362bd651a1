"""Which functions are listed as entries."""

import json

from candle_ls.analysis.session import Session
from crate_fixture import command


def entries_of(demo):
    ran = command("keys", demo.folder, "--format", "json")
    return [model["entry"] for model in json.loads(ran.out)["models"]]


def test_a_method_is_not_taken_for_a_function_that_returns_a_builder(crate):
    demo = crate("""
        fn unwrap() -> VarBuilder<'static> { VarBuilder::zeros(DType::F32, &Device::Cpu) }
        fn load() -> Result<Tensor> { unwrap().get(1, "a") }
        fn other(found: Option<u8>) -> u8 { found.unwrap() }
    """)
    workspace, module = Session(None).locate(demo.main)
    assert [loader.name for loader in workspace.entries.loaders_in(module)] == ["unwrap", "load"]


def test_forward_is_no_entry(crate):
    demo = crate("""
        struct Lazy { vb: VarBuilder<'static> }
        impl Lazy { fn forward(&self) -> Result<Tensor> { self.vb.pp("a").get(1, "b") } }
        fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(1, "a") }
    """)
    assert entries_of(demo) == ["load"]


def test_module_file_that_is_a_link_is_named_by_its_real_path(crate):
    demo = crate("""
        mod linked;
        //- shared/real.rs
        fn load(vb: candle_nn::VarBuilder) { vb.get(1, "a"); }
    """)
    (demo.folder / "src/linked.rs").symlink_to("../shared/real.rs")
    assert [(tensor["key"], tensor["file"]) for tensor in demo.tensors()] == [("a", "shared/real.rs")]
