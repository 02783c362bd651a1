import re

import pytest
from comparisons import with_checkpoint, with_config
from proof_cases import model_cases
from real_runs import record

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
