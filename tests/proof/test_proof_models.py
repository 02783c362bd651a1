import re

import pytest
from comparisons import with_checkpoint, with_config
from hollow_checkpoint import write_hollow_checkpoint
from proof_cases import model_cases
from real_runs import record

from crate_fixture import command

each_model = pytest.mark.parametrize("case", model_cases(), ids=lambda case: case.name)


@each_model
def test_config_gives_the_keys_that_candle_reads(case):
    assert with_config(case) == []


@each_model
def test_checkpoint_of_what_candle_reads_is_accepted(case):
    assert with_checkpoint(case) == []


@each_model
def test_real_run_fails_without_each_required_key(case):
    assert set(case.required) <= case.real.keys()
    for key in case.required:
        absent = "|".join(filter(None, [case.absent, f"^{re.escape(key)}$"]))
        assert record(case.entry, case.config, absent).error, key


def test_only_its_own_checkpoint_passes_for_each_of_ten_models(tmp_path):
    names = "bert deepseek2 encodec falcon llama mamba2 marian rwkv_v6 t5-gated-untied whisper"
    cases = [case for case in model_cases() if case.name in names.split()]
    paths = {case.name: write_hollow_checkpoint(tmp_path / f"{case.name}.safetensors", case.real) for case in cases}
    passing = [
        (case.name, name)
        for case in cases
        for name, path in paths.items()
        if command("check", case.crate, *case.flags, "--checkpoint", path).status == 0
    ]
    assert passing == [(name, name) for name in paths]
    assert len(passing) == 10
