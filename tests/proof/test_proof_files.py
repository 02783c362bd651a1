"""A file that has the right names and shapes loads just where candle's own readers take it."""

import gguf
import numpy as np
import pytest
from analyser_runs import verdicts
from hollow_checkpoint import write_hollow_checkpoint
from real_runs import build_on
from safetensors.numpy import save_file

from candle_ls.project.candle import RELEASES

MATRIX = np.ones((2, 3), np.float32)
UNREAD_DTYPES = ("I8", "BOOL", "F8_E5M2", "U64")
READ_DTYPES = ("U8", "U16", "U32", "I16", "I32", "I64", "F8_E4M3", "F16", "BF16", "F32", "F64")


@pytest.fixture(params=RELEASES)
def agreed(request):
    """The verdict, which must be what the real run gives."""
    batch = build_on(request.param)

    def compare(entry, path):
        real = batch.outcome(entry, path)
        assert verdicts(batch.files, "--entry", entry, "--checkpoint", path) == [real]
        return real

    return compare


@pytest.mark.parametrize("dtype", UNREAD_DTYPES + READ_DTYPES)
def test_safetensors_dtype(agreed, tmp_path, dtype):
    path = write_hollow_checkpoint(tmp_path / "w.safetensors", {"w": [2, 3]}, dtype)
    assert agreed("safetensors", path) == ("fails" if dtype in UNREAD_DTYPES else "loads")


@pytest.mark.parametrize(("entry", "verdict"), [("safetensors", "loads"), ("whole_map", "fails")])
def test_tensor_that_is_not_asked_for_matters_only_where_the_whole_file_is_read(agreed, tmp_path, entry, verdict):
    save_file({"w": MATRIX, "mask": MATRIX.astype(bool)}, tmp_path / "w.safetensors")
    assert agreed(entry, tmp_path / "w.safetensors") == verdict


@pytest.mark.parametrize(
    ("save", "array", "verdict"),
    [
        pytest.param(np.savez, MATRIX, "loads", id="plain"),
        pytest.param(np.savez_compressed, MATRIX, "fails", id="deflated"),
        pytest.param(np.savez, np.asfortranarray(MATRIX), "fails", id="fortran"),
        pytest.param(np.savez, MATRIX.astype(">f4"), "fails", id="big-endian"),
        pytest.param(np.savez, MATRIX.astype(np.int8), "fails", id="int8"),
        pytest.param(np.savez, MATRIX.astype(np.uint16), "fails", id="uint16"),
        pytest.param(np.savez, MATRIX.astype(np.int16), "loads", id="int16"),
        pytest.param(np.savez, MATRIX.astype(np.int32), "loads", id="int32"),
        pytest.param(np.savez, MATRIX.astype(bool), "loads", id="bool"),
    ],
)
def test_npz(agreed, tmp_path, save, array, verdict):
    save(tmp_path / "w.npz", w=array)
    assert agreed("npz", tmp_path / "w.npz") == verdict


@pytest.mark.parametrize(("shape", "verdict"), [([2, 4], "loads"), ([3, 6], "loads"), ([2, 5], "fails")])
def test_sharded_builder_checks_only_that_the_tensor_splits_evenly(agreed, tmp_path, shape, verdict):
    assert agreed("two_shards", write_hollow_checkpoint(tmp_path / "w.safetensors", {"w": shape})) == verdict


@pytest.mark.parametrize(
    ("has_depth", "most_in_a_part", "verdict"), [(True, 0, "loads"), (False, 0, "fails"), (True, 1, "fails")]
)
def test_gguf(agreed, tmp_path, has_depth, most_in_a_part, verdict):
    writer = gguf.GGUFWriter(tmp_path / "net.gguf", "llama", split_max_tensors=most_in_a_part)
    if has_depth:
        writer.add_block_count(2)
    for block in range(2):
        writer.add_tensor(f"blk.{block}.weight", MATRIX)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert agreed("gguf", min(tmp_path.iterdir())) == verdict
