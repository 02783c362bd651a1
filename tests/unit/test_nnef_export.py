import nnef
import numpy as np
import pytest
import tract

SOURCE = """
    fn load(vb: VarBuilder) -> Result<()> {
        for i in 0..2 {
            conv1d(2, 3, 5, Default::default(), vb.pp("layers").pp(i))?;
        }
        for name in ["a.b", "a_b", "0", "graph", "input"] {
            vb.get((2, 1), name)?;
        }
        Ok(())
    }
"""


@pytest.fixture
def exported(crate):
    demo = crate(SOURCE)
    shapes = {tensor["key"]: tensor["shape"] for tensor in demo.tensors()}
    assert len(shapes) == 9
    return demo.run("keys", "--format", "nnef").out, shapes


def test_khronos_parser_gives_back_the_labels_and_shapes(exported):
    document, shapes = exported
    variables = [operation for operation in nnef.parse_string(document).operations if operation.name == "variable"]
    assert {one.attribs["label"]: one.attribs["shape"] for one in variables} == shapes


def test_tract_gives_back_each_labelled_tensor(exported, tmp_path):
    document, shapes = exported
    folder = tmp_path / "model.nnef"
    folder.mkdir()
    (folder / "graph.nnef").write_text(document)
    arrays = [np.full(shape, number, np.float32) for number, shape in enumerate(shapes.values())]
    for key, array in zip(shapes, arrays, strict=True):
        with (folder / f"{key}.dat").open("wb") as file:
            nnef.write_tensor(file, array)
    outputs = tract.nnef().load(folder).into_runnable().run([np.zeros(1, np.float32)])
    assert [output.to_numpy().tolist() for output in outputs] == [array.tolist() for array in arrays]


def test_key_that_no_label_can_hold_is_refused(crate):
    status, _, err = crate("""fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(1, "it's") }""").run(
        "keys", "--format", "nnef"
    )
    assert (status, err) == (2, "error: an NNEF label cannot hold the key `it's`\n")
