"""The rules for operations say what real candle does."""

import functools
import json
import re
from pathlib import Path

import pytest
from operation_cases import MAKERS
from operation_checks import disagreements, sample
from operation_runs import build_operations
from real_runs import run

from candle_ls.infer.operations.table import OPERATIONS
from candle_ls.project.candle import RELEASES

CASES_FOR_EACH = {release: 60 if release == "0.11.0" else 25 for release in RELEASES}
NEEDS_A_GPU = {"flash_attn"}
FAILS_ON_THE_CPU = {"ops::sdpa"}
NEVER_FAIL = """
    abs gelu gelu_erf erf relu silu ceil floor round sign round_to affine contiguous force_contiguous copy detach
    zeros_like ones_like empty_like zero_set one_set const_set to_dtype to_device tril2 triu2 eye flatten_all
    sum_all mean_all broadcast_left repeat
"""
MAKERS_FROM_DATA = """
    arange arange_step empty from_iter from_raw_buffer from_slice from_storage from_vec full new ones rand randn zeros
"""
QUERIES = """
    device dim dims dtype elem_count id is_contiguous is_fortran_contiguous is_variable layout normalize_axis rank shape
    storage_and_layout stride strided_blocks strided_index to_scalar to_vec0 to_vec1 to_vec2 to_vec3 track_op
"""
CALL_OTHER_CODE = """
    apply apply_t apply_op1 apply_op1_arc apply_op1_no_bwd apply_op2 apply_op2_arc apply_op2_no_bwd apply_op3
    apply_op3_arc apply_op3_no_bwd inplace_op1 inplace_op2 inplace_op3 backward sorted_nodes
"""
FILES = "read_npy read_npz read_npz_by_name save_safetensors write_bytes write_npy write_npz"


@functools.cache
def runs_on(release):
    return sample(list(RELEASES).index(release), CASES_FOR_EACH[release], release)


@pytest.mark.parametrize("how", ["exact", "hidden", "gradients"])
@pytest.mark.parametrize("release", RELEASES)
def test_rules_agree_with_candle(release, how):
    found = disagreements(runs_on(release), release, how)
    assert not found, "\n".join(found[:10])


def test_every_operation_has_cases_that_succeed_and_cases_that_fail():
    assert OPERATIONS.keys() - MAKERS.keys() == NEEDS_A_GPU
    runs = [one for release in RELEASES for one in runs_on(release)]
    assert MAKERS.keys() - {case.name for case, real in runs if real.error is None} == FAILS_ON_THE_CPU
    assert MAKERS.keys() - {case.name for case, real in runs if real.error} <= set(NEVER_FAIL.split())


def public_methods(release):
    manifest = build_operations(release) / "Cargo.toml"
    packages = json.loads(run("cargo", "metadata", "--format-version", "1", "--manifest-path", manifest))["packages"]
    source = next(Path(one["manifest_path"]).parent for one in packages if one["name"] == "candle-core") / "src"
    text = "".join(path.read_text() for path in source.rglob("*.rs"))
    bodies = "".join(re.findall(r"^impl Tensor \{$.*?^\}$", text, re.MULTILINE | re.DOTALL))
    return set(re.findall(r"^    (?:pub (?:unsafe )?fn |\w+!\()(\w+)", bodies, re.MULTILINE))


@pytest.mark.parametrize("release", RELEASES)
def test_every_public_method_has_a_rule_or_is_no_operation(release):
    methods = public_methods(release)
    assert methods - OPERATIONS.keys() <= set(f"{MAKERS_FROM_DATA} {QUERIES} {CALL_OTHER_CODE} {FILES}".split())
    no_methods = {name for name in OPERATIONS.keys() - methods if "::" not in name}
    assert no_methods == {"+", "-", "*", "/", "i", "flash_attn", "qmatmul"}
