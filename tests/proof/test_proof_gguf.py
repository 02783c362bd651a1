"""quantized_llama takes its layer and expert counts from GGUF metadata, and reads tensors without a builder."""

import gguf
import numpy as np
import pytest
from analyser_runs import check, errors, errors_and_warnings, keys, keys_named
from proof_cases import MODELS_CRATE
from real_runs import gguf_load_error

VOCABULARY, WIDTH, INNER = 50, 32, 64
LAYERS, HEADS, KV_HEADS = 2, 4, 2
HEAD_WIDTH = WIDTH // HEADS


def llama_shapes(experts=0):
    layer = {
        "attn_norm": (WIDTH,),
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (KV_HEADS * HEAD_WIDTH, WIDTH),
        "attn_v": (KV_HEADS * HEAD_WIDTH, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
    }
    mlp = {"ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
    if experts:
        layer["ffn_gate_inp"] = (experts, WIDTH)
        layer |= {f"{name}.{expert}": shape for expert in range(experts) for name, shape in mlp.items()}
    else:
        layer |= mlp
    return {
        "token_embd.weight": (VOCABULARY, WIDTH),
        "output_norm.weight": (WIDTH,),
        "output.weight": (VOCABULARY, WIDTH),
        **{f"blk.{i}.{name}.weight": shape for i in range(LAYERS) for name, shape in layer.items()},
    }


def write_llama(folder, *, experts=0, without=None):
    path = folder / "llama.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_rope_dimension_count(HEAD_WIDTH)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_token_list([f"<{token}>" for token in range(VOCABULARY)])
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
    for key, shape in llama_shapes(experts).items():
        if key != without:
            # As in published files, matrices are quantized and norms are not.
            dtype = gguf.GGMLQuantizationType.Q8_0 if len(shape) == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(key, gguf.quantize(np.ones(shape, np.float32), dtype), raw_dtype=dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def bound_to(path):
    return MODELS_CRATE, "--entry", "quantized_llama::load", "--checkpoint", path


@pytest.mark.parametrize(
    ("experts", "without"), [(0, None), (3, None), (0, "output.weight")], ids=["dense", "experts", "tied-head"]
)
def test_file_that_candle_loads_is_clean_and_wholly_read(tmp_path, experts, without):
    path = write_llama(tmp_path, experts=experts, without=without)
    assert gguf_load_error(path) is None

    findings = check(*bound_to(path))
    assert errors_and_warnings(findings) == []
    assert keys_named(findings, "unused-tensor") == set()
    assert {tensor["key"] for tensor in keys(*bound_to(path))} == llama_shapes(experts).keys() - {without}


@pytest.mark.parametrize(
    ("experts", "key"), [(0, "token_embd.weight"), (0, "blk.1.attn_k.weight"), (3, "blk.0.ffn_up.2.weight")]
)
def test_dropped_tensor_is_named_by_both(tmp_path, experts, key):
    path = write_llama(tmp_path, experts=experts, without=key)
    assert key in gguf_load_error(path)
    assert keys_named(errors(check(*bound_to(path))), "missing-tensor") == {key}
