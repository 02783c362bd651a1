import re
import shutil

import pytest
from analyser_runs import check, errors, errors_and_warnings, keys
from comparisons import exact, with_checkpoint
from hollow_checkpoint import write_hollow_checkpoint
from proof_cases import BI_LSTM, EXAMPLE_CASES, LSTM_PROBE, MINILM, TRANSFORMER
from real_runs import EXAMPLES, run


def test_lock_file_fits_the_manifests():
    tree = run("cargo", "tree", "--locked", "--depth", "1", "--manifest-path", EXAMPLES / "Cargo.toml")
    assert "candle-nn v0.11.0" in tree


@pytest.mark.parametrize("case", EXAMPLE_CASES, ids=lambda case: case.name)
def test_checkpoint_of_what_candle_reads_is_accepted(case):
    assert with_checkpoint(case) == []


def test_transformer_is_exact_from_its_manifest_alone():
    assert exact(TRANSFORMER.real, keys(TRANSFORMER.crate)) == []
    assert check(TRANSFORMER.crate) == []


@pytest.mark.parametrize("case", [BI_LSTM, LSTM_PROBE], ids=lambda case: case.name)
def test_lstm_is_exact_with_a_config(case):
    assert exact(case.real, keys(case.crate, *case.flags)) == []


def test_resolved_lstm_needs_no_config_for_its_names():
    assert {tensor["key"] for tensor in keys(BI_LSTM.crate, "--entry", BI_LSTM.entry)} == BI_LSTM.real.keys()


def test_only_the_unresolved_lstm_is_warned_of():
    lines = (LSTM_PROBE.crate / "src/lib.rs").read_text().splitlines()
    [finding] = errors_and_warnings(check(LSTM_PROBE.crate))
    assert finding["code"] == "config-named"
    assert "options" in lines[finding["line"] - 1]


def test_minilm_mistake_is_reported_as_its_readme_says(tmp_path):
    right, wrong = re.search(r"(?m)^-(.*)\n\+(.*)$", (MINILM.crate / "README.md").read_text()).groups()
    crate = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("target")) / "minilm"
    source = crate / "src/lib.rs"
    source.write_text(source.read_text().replace(right, wrong))
    checkpoint = write_hollow_checkpoint(tmp_path / "model.safetensors", MINILM.real)

    [finding] = errors(check(crate, *MINILM.flags, "--checkpoint", checkpoint))

    meant = {key.replace(".self.", ".self_attn."): key for key in MINILM.real if ".self." in key}
    assert len(meant) == 36
    assert finding["code"] == "missing-tensor"
    assert {named["key"]: named.get("suggest") for named in finding["keys"]} == meant
