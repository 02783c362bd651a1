"""What the code lens, the status bar and the tree say of a checkpoint."""

from candle_ls.analysis.views.rows import rows_of
from candle_ls.ide.summary import fit_of
from candle_ls.ide.tree import tree_of
from proof.hollow_checkpoint import write_hollow_checkpoint


def record_of(demo):
    workspace, module = demo.located
    [record] = workspace.records(workspace.entries.loader_at(module, demo.cursor))
    return record


def test_key_with_a_hole_is_not_counted_as_read(crate):
    source = 'fn load(n: usize, vb: VarBuilder) -> Result<()> { $0for i in 0..n { vb.pp(i).get(4, "w")?; } Ok(()) }'
    demo = crate(source, checkpoint={"0.w": [4], "1.w": [4]})
    assert fit_of(record_of(demo)).summary == "unverified, 0 of 2 tensors read"


def test_verdict_with_no_ledger_names_the_file_that_the_code_opens(crate):
    demo = crate("""
        fn load() -> Result<Tensor> {
            $0let vb = VarBuilder::from_pth("cut.pth", DType::F32, &Device::Cpu)?;
            vb.get(4, "w")
        }
    """)
    (demo.folder / "cut.pth").write_bytes(b"PK")
    assert fit_of(record_of(demo)) == ("cut.pth", "unverified", "unverified", "checked")


def test_tensor_that_candle_cannot_read_is_marked_in_the_tree(crate):
    demo = crate('fn load(vb: VarBuilder) -> Result<Linear> { $0linear(2, 2, vb.pp("a")) }', checkpoint={})
    write_hollow_checkpoint(demo.folder / "model.safetensors", {"a.weight": [2, 2], "a.bias": [2]}, "I8")
    [module] = tree_of(rows_of(record_of(demo)))
    assert [node.status for node in (module, *module.children)] == ["unreadable"] * 3
